//go:build lab

// Package lab lets tests ask the released vLLM, which install.sh puts in .lab, about itself.
package lab

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"whyslow.dev/whyslow/hack/tools"
)

// Command is what follows `vllm serve`, and the content of its --config file if it has one.
type Command struct {
	Args   []string `json:"args"`
	Config string   `json:"config"`
}

// Flag is an option of `vllm serve`. It takes "none", "one" or "several" values.
type Flag struct {
	Name, Takes string
	Spellings   []string
	Default     any
}

// Parsed holds the values that differ from the defaults, by the flag's name, or why the parser refused.
type Parsed struct {
	Values map[string]any
	Error  string
}

// Release is the answer of describe.py. Parsed has an entry for each command.
type Release struct {
	Version   string
	Flags     []Flag
	Variables []string
	Parsed    []Parsed
}

// Ask has vLLM's own parser read the commands. Importing vLLM is slow, so answers are kept.
func Ask(t *testing.T, commands ...Command) Release {
	t.Helper()
	root, _ := installed(t)
	script := filepath.Join(root, "hack/lab/describe.py")
	question, err := json.Marshal(commands)
	must(t, err)
	key := sha256.Sum256(bytes.Join([][]byte{question, read(t, script), read(t, filepath.Join(root, "hack/lab/plugin/pyproject.toml"))}, nil))
	answer := filepath.Join(root, ".lab/cache", fmt.Sprintf("%x.json", key[:8]))
	if _, err := os.Stat(answer); err != nil {
		cmd := exec.CommandContext(t.Context(), filepath.Join(root, ".lab/venv/bin/python"), script, answer)
		cmd.Env = []string{
			"HOME=" + t.TempDir(), "PYTHONPYCACHEPREFIX=" + filepath.Join(root, ".lab/cache/python"),
			"HF_HUB_OFFLINE=1", "VLLM_NO_USAGE_STATS=1", "DO_NOT_TRACK=1",
		}
		cmd.Stdin = bytes.NewReader(question)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("describe.py: %v\n%s", err, out)
		}
	}
	var release Release
	decoder := json.NewDecoder(bytes.NewReader(read(t, answer)))
	decoder.UseNumber()
	must(t, decoder.Decode(&release))
	return release
}

// Flag finds a flag by a spelling such as "-tp" or "--no-enforce-eager".
func (r Release) Flag(spelling string) (Flag, bool) {
	for _, flag := range r.Flags {
		if slices.Contains(flag.Spellings, spelling) {
			return flag, true
		}
	}
	return Flag{}, false
}

var literalBreak = regexp.MustCompile(`"\s*\n\s*f?"`)

// Source returns all of vLLM's Python, with string literals that span lines joined.
func Source(t *testing.T) string {
	t.Helper()
	_, folder := installed(t)
	var all strings.Builder
	must(t, filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".py") {
			all.Write(literalBreak.ReplaceAll(read(t, path), nil))
		}
		return err
	}))
	return all.String()
}

func installed(t *testing.T) (root, vllm string) {
	t.Helper()
	root, err := tools.Root(t.Context())
	must(t, err)
	folders, err := filepath.Glob(filepath.Join(root, ".lab/venv/lib/python*/site-packages/vllm"))
	if err != nil || len(folders) == 0 {
		t.Fatal("vLLM is not installed in .lab; run make lab")
	}
	return root, folders[0]
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
