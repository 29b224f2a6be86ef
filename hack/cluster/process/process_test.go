package process_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"whyslow.dev/whyslow/hack/cluster/process"
)

func TestExitEndsTheChildrenAndKeepsTheOutput(t *testing.T) {
	var out strings.Builder
	// The sleep holds the output open, so ExitCode returns only if it was killed.
	p, err := process.Start(exec.CommandContext(t.Context(), "sh", "-c", "sleep 3600 & echo out; echo err >&2; exit 7"), &out)
	if err != nil {
		t.Fatal(err)
	}
	if code := p.ExitCode(); code != 7 || out.String() != "out\nerr\n" {
		t.Errorf("got status %d and output %q", code, out.String())
	}
}

func TestSignalsGiveAShellsExitCodes(t *testing.T) {
	for want, stop := range map[int]func(*process.Process){143: (*process.Process).Terminate, 137: (*process.Process).Kill} {
		p, err := process.Start(exec.CommandContext(t.Context(), "sleep", "3600"), io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		stop(p)
		if got := p.ExitCode(); got != want {
			t.Errorf("got status %d, want %d", got, want)
		}
	}
}

// The test runs itself as the parent that is killed. That parent's grandchild
// inherits a pipe, which reaches its end only when every holder is dead.
func TestNothingOutlivesAKilledParent(t *testing.T) {
	const parentEnv = "PROCESS_TEST_PARENT"
	if os.Getenv(parentEnv) != "" {
		dir, _, err := process.TempDir("whyslow-test-")
		if err != nil {
			t.Fatal(err)
		}
		cmd := exec.CommandContext(t.Context(), "sh", "-c", fmt.Sprintf("sleep 3600 & echo %q >&3; wait", dir))
		cmd.ExtraFiles = []*os.File{os.Stdout}
		p, err := process.Start(cmd, io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		<-p.Done()
		return
	}

	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env, parent.Stdout = append(os.Environ(), parentEnv+"=1"), writer
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	deadline := time.Now().Add(time.Minute)
	_, _ = writer.Close(), reader.SetDeadline(deadline)
	line, _ := bufio.NewReader(reader).ReadString('\n')
	dir := strings.TrimSpace(line)
	if _, err := os.Stat(dir); err != nil {
		t.Fatalf("the parent's folder: %v", err)
	}

	_, _ = parent.Process.Kill(), parent.Wait()
	if _, err := io.ReadAll(reader); err != nil {
		t.Errorf("the grandchild is still running: %v", err)
	}
	for _, err := os.Stat(dir); err == nil; _, err = os.Stat(dir) {
		if time.Now().After(deadline) {
			t.Fatalf("%s is still there", dir)
		}
		time.Sleep(10 * time.Millisecond)
	}
}
