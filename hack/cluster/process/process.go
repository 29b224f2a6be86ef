// Package process starts programs that cannot outlive the one that started them,
// however it ends: by a panic, a test's timeout or SIGKILL.
package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// Process is a running program and all that it starts.
type Process struct {
	cmd   *exec.Cmd
	group *guard
	done  chan struct{}
}

// Start starts cmd in a process group of its own, with both of its outputs going
// to out. The whole group is killed when cmd exits, as a container's would be.
func Start(cmd *exec.Cmd, out io.Writer) (*Process, error) {
	group, err := newGuard("kill -KILL 0")
	if err != nil {
		return nil, err
	}
	// With a pipe of our own, Wait returns when the program exits and not when its children do.
	reader, writer, err := os.Pipe()
	if err != nil {
		group.release()
		return nil, err
	}
	defer writer.Close()
	cmd.Stdout, cmd.Stderr = writer, writer
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group.pid}
	if err := cmd.Start(); err != nil {
		group.release()
		return nil, errors.Join(err, reader.Close())
	}

	p := &Process{cmd: cmd, group: group, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		defer reader.Close()
		var copying sync.WaitGroup
		copying.Go(func() { _, _ = io.Copy(out, reader) })
		_ = cmd.Wait() // ExitCode reports the result.
		group.release()
		copying.Wait()
	}()
	return p, nil
}

// PID returns the id of the program itself.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the program has exited and its output is written.
func (p *Process) Done() <-chan struct{} { return p.done }

// ExitCode waits for the program and returns its status as a shell does: 128+n after signal n.
func (p *Process) ExitCode() int {
	<-p.done
	if status, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return p.cmd.ProcessState.ExitCode()
}

// Terminate asks the program, and not its children, to stop.
func (p *Process) Terminate() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // It fails only if the program has exited.
}

// Kill ends the whole group and waits for it.
func (p *Process) Kill() {
	p.group.release()
	<-p.done
}

// TempDir makes a folder that goes when remove is called or this process ends.
func TempDir(pattern string) (dir string, remove func(), err error) {
	dir, err = os.MkdirTemp("", pattern)
	if err != nil {
		return "", nil, err
	}
	// The second try is for files that programs wrote while they were being killed.
	g, err := newGuard(`rm -rf "$1" || { sleep 1; rm -rf "$1"; }`, dir)
	if err != nil {
		return "", nil, errors.Join(err, os.Remove(dir))
	}
	return dir, g.release, nil
}

// A guard is a shell that leads a process group, and runs a script once its input
// closes. Only this process holds the other end, and the kernel closes it at exit.
type guard struct {
	pid int
	// release runs the script now and waits for it.
	release func()
}

func newGuard(script string, args ...string) (*guard, error) {
	cmd := exec.Command("/bin/sh", append([]string{"-c", "read _; " + script, "guard"}, args...)...) //nolint:noctx // No context may cut the clean-up short.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting a clean-up shell: %w", err)
	}
	return &guard{pid: cmd.Process.Pid, release: sync.OnceFunc(func() {
		_ = input.Close()
		_ = cmd.Wait() // A guard that kills its group dies of that signal.
	})}, nil
}
