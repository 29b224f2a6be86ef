// Package flux keeps a cluster in step with a folder through Flux's own apply library, for tests.
package flux

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"whyslow.dev/whyslow/hack/tools"
)

// quietPasses is how many passes in a row must change nothing for the cluster to count as settled.
const quietPasses = 4

// Build compiles the loop into the clone's bin folder, once. Start calls it; a test that runs in real time calls it earlier.
var Build = sync.OnceValues(func() (string, error) {
	ctx := context.Background()
	root, err := tools.Root(ctx)
	if err != nil {
		return "", err
	}
	program := filepath.Join(root, "bin", "flux-loop")
	cmd := exec.CommandContext(ctx, "go", "build", "-o", program, ".")
	cmd.Dir, cmd.Env = filepath.Join(root, "hack", "flux", "loop"), append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the Flux loop: %w\n%s", err, out)
	}
	return program, nil
})

// Loop applies a folder five times a second.
type Loop struct {
	dir    string
	passes chan string
}

// Start runs the loop until ctx ends.
func Start(ctx context.Context, kubeconfig, dir string) (*Loop, error) {
	program, err := Build()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program, kubeconfig, dir)
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	l := &Loop{dir: dir, passes: make(chan string, 1<<14)}
	go func() {
		defer close(l.passes)
		for lines := bufio.NewScanner(out); lines.Scan(); {
			l.passes <- lines.Text()
		}
		_ = cmd.Wait() // It only ever ends by being killed.
	}()
	return l, nil
}

// BetweenPasses calls do while no pass runs. A pass that began before a pause would not heed it, in Flux itself too.
func (l *Loop) BetweenPasses(do func()) error {
	folder, err := os.Open(l.dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	do()
	return nil
}

// Settle waits until nothing is left to apply, and returns what each pass has changed since the last call.
func (l *Loop) Settle() (changes []string, err error) {
	for earlier, quiet := len(l.passes), 0; quiet < quietPasses; earlier-- {
		switch pass, isRunning := <-l.passes; {
		case !isRunning:
			return changes, errors.New("the Flux loop has ended")
		case strings.HasPrefix(pass, "error: "):
			return changes, errors.New(pass)
		case pass != "unchanged":
			changes, quiet = append(changes, pass), 0
		case earlier <= 0:
			quiet++
		}
	}
	return changes, nil
}
