package controlplane_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"whyslow.dev/whyslow/hack/cluster/controlplane"
	"whyslow.dev/whyslow/hack/tools"
)

func TestAPIServerServesItsAdministratorUntilStopped(t *testing.T) {
	plane, err := controlplane.Start(t.Context(), controlplane.Options{APIServerOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	defer plane.Stop()
	listNamespaces := func(config *rest.Config) error {
		_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Namespaces().List(t.Context(), metav1.ListOptions{})
		return err
	}

	if err := listNamespaces(plane.Config); err != nil {
		t.Errorf("as the administrator: %v", err)
	}
	if err := listNamespaces(rest.AnonymousClientConfig(plane.Config)); !apierrors.IsForbidden(err) {
		t.Errorf("with no credentials: got %v, want Forbidden", err)
	}
	plane.Stop()
	if err := listNamespaces(plane.Config); err == nil {
		t.Error("the API server still answers after Stop")
	}
	if _, err := os.Stat(plane.Dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the state folder after Stop: %v", err)
	}
}

func TestStartQuotesAServerThatExits(t *testing.T) {
	dir := t.TempDir()
	t.Setenv(tools.OverrideEnv, dir)
	if err := os.WriteFile(filepath.Join(dir, "kube-apiserver"), []byte("#!/bin/sh\necho unknown flag >&2\nexit 3\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	_, err := controlplane.Start(t.Context(), controlplane.Options{APIServerOnly: true})
	if err == nil || !strings.Contains(err.Error(), "status 3") || !strings.Contains(err.Error(), "unknown flag") {
		t.Errorf("got %v, want the server's status and last words", err)
	}
}
