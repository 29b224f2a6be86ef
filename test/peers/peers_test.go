// Package peers measures whyslow beside other tools, which hack/lab/peers.sh installs. It has only benchmarks.
package peers

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// root is the checkout, seen from where go test runs this package.
const root = "../.."

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func inCheckout(path string) string { return must(filepath.Abs(filepath.Join(root, path))) }

func installed(b *testing.B, path string) string {
	b.Helper()
	full := inCheckout(filepath.Join(".lab", path))
	if _, err := os.Stat(full); err != nil {
		b.Fatalf(".lab/%s is missing; run hack/lab/peers.sh", path)
	}
	return full
}

// isolated prepares a program that sees none of the user's settings, proxies or keys, and neither fetches nor reports anything.
func isolated(b *testing.B, program string, args ...string) *exec.Cmd {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), program, args...)
	cmd.Dir = b.TempDir()
	cmd.Env = []string{
		"HOME=" + cmd.Dir, "PATH=" + os.Getenv("PATH"), "PYTHONPYCACHEPREFIX=" + inCheckout(".lab/cache/python"),
		"HF_HUB_OFFLINE=1", "HF_HUB_DISABLE_TELEMETRY=1", "HF_HUB_DISABLE_UPDATE_CHECK=1", "VLLM_NO_USAGE_STATS=1", "DO_NOT_TRACK=1",
		// Idle thread pools spin, which would count against the peers.
		"OMP_NUM_THREADS=1", "TOKENIZERS_PARALLELISM=false",
	}
	return cmd
}
