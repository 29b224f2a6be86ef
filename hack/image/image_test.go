package main

import (
	"archive/tar"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func imageFor(arch string) v1.Image {
	return must(assemble(map[string][]byte{"manager": []byte("for " + arch), "whyslow": nil}, arch, "v1.2.3"))
}

func TestEachPlatformPullsItsOwnImage(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	tag := must(name.NewTag(server.Listener.Addr().String() + "/whyslow:v1.2.3"))
	if err := publish(t.Context(), tag, []v1.Image{imageFor("amd64"), imageFor("arm64")}); err != nil {
		t.Fatal(err)
	}

	for _, arch := range []string{"amd64", "arm64"} {
		pulled := must(remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch})))
		if err := validate.Image(pulled); err != nil {
			t.Error(err)
		}
		if config := must(pulled.ConfigFile()).Config; config.User != "65532:65532" || config.Entrypoint[0] != "/manager" {
			t.Errorf("%s runs %q as %q", arch, config.Entrypoint, config.User)
		}
		if must(pulled.Digest()) != must(imageFor(arch).Digest()) {
			t.Errorf("%s: a second build has another digest", arch)
		}
		files, modes := unpack(pulled)
		if got := string(files["manager"]); got != "for "+arch || modes["manager"] != 0o755 {
			t.Errorf("%s holds the manager %q with mode %o", arch, got, modes["manager"])
		}
		if !x509.NewCertPool().AppendCertsFromPEM(files["etc/ssl/certs/ca-certificates.crt"]) {
			t.Errorf("%s has no root certificates", arch)
		}
	}
}

func unpack(image v1.Image) (files map[string][]byte, modes map[string]int64) {
	files, modes = map[string][]byte{}, map[string]int64{}
	for r := tar.NewReader(mutate.Extract(image)); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return files, modes
		}
		files[must(header, err).Name], modes[header.Name] = must(io.ReadAll(r)), header.Mode
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for want, err := range map[string]error{
		"the name must be like":      run(t.Context(), "Not A Name", []string{"amd64"}, "dev", false),
		`unknown architecture "x86"`: run(t.Context(), "whyslow:dev", []string{"x86"}, "dev", false),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
