package tools

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func writeProgram(t *testing.T, name, script string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestEveryToolHasAModuleToBeBuiltFrom(t *testing.T) {
	for name, pin := range pins {
		build, err := pin.module.resolve(t.Context())
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if !exists(filepath.Join(build.dir, "go.sum")) {
			t.Errorf("%s: %s has no go.sum", name, build.dir)
		}
	}
}

func TestUnknownToolListsTheKnownOnes(t *testing.T) {
	if _, err := Path(t.Context(), "kubelet"); err == nil || !strings.Contains(err.Error(), "kube-apiserver, ") {
		t.Errorf("got %v", err)
	}
}

func TestOverrideIsUsedAtAnyVersion(t *testing.T) {
	dir := writeProgram(t, "helm", "echo v0.0.1")
	t.Setenv(OverrideEnv, dir)
	if got, err := Path(t.Context(), "helm"); got != filepath.Join(dir, "helm") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestPATHIsUsedOnlyAtAPinnedVersion(t *testing.T) {
	pinned := []source{condaPackage{release: "4.2.0"}}
	for reported, want := range map[string]bool{"v4.2.0+gabc": true, "Version: 4.2.0": true, "v4.2.01": false, "v14.2.0": false, "v3.9.0": false} {
		t.Setenv("PATH", writeProgram(t, "helm", "echo '"+reported+"'"))
		if _, got := onPath(t.Context(), "helm", nil, pinned); got != want {
			t.Errorf("a helm that reports %q is used: %t, want %t", reported, got, want)
		}
	}
}

// countingSource writes a program, and then fails with err if there is one.
type countingSource struct {
	condaPackage
	fetches atomic.Int32
	err     error
}

func (s *countingSource) fetch(_ context.Context, name, dir string) error {
	s.fetches.Add(1)
	return errors.Join(os.WriteFile(filepath.Join(dir, name), nil, 0o755), s.err)
}

func TestConcurrentInstallsFetchOnce(t *testing.T) {
	cache, s := t.TempDir(), &countingSource{}
	var installs sync.WaitGroup
	for range 8 {
		installs.Go(func() {
			if err := install(t.Context(), cache, s, "helm"); err != nil || !exists(cachedPath(cache, s, "helm")) {
				t.Errorf("no program after the install: %v", err)
			}
		})
	}
	installs.Wait()
	if n := s.fetches.Load(); n != 1 {
		t.Errorf("fetched %d times", n)
	}
}

func TestFailedInstallLeavesNoProgram(t *testing.T) {
	cache, s := t.TempDir(), &countingSource{err: errors.New("disk full")}
	if err := install(t.Context(), cache, s, "helm"); !errors.Is(err, s.err) || exists(cachedPath(cache, s, "helm")) {
		t.Errorf("got %v; the program exists: %t", err, exists(cachedPath(cache, s, "helm")))
	}
}
