// Command image builds the operator's container image without Docker, and writes
// it as a tarball for `docker load` or pushes it to a registry. Arguments after
// the flags are passed to `go build`.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"whyslow.dev/whyslow/hack/tools"
)

func main() {
	reference := flag.String("name", "whyslow.dev/whyslow:dev", "the image's name and tag")
	archs := flag.String("arch", "amd64", "architectures, separated by commas: amd64, arm64")
	version := flag.String("version", "dev", "the version to stamp into the programs and the image")
	push := flag.Bool("push", false, "push to the registry in -name, with Docker's credentials, in place of writing to dist/")
	flag.Parse()
	if err := run(context.Background(), *reference, strings.Split(*archs, ","), *version, *push, flag.Args()...); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, reference string, archs []string, version string, push bool, buildFlags ...string) error {
	tag, err := name.NewTag(reference)
	if err != nil {
		return fmt.Errorf("the name must be like registry.example.com/whyslow:v1: %w", err)
	}
	root, err := tools.Root(ctx)
	if err != nil {
		return err
	}
	images := make([]v1.Image, len(archs))
	for i, arch := range archs {
		programs, err := compile(ctx, root, arch, version, buildFlags)
		if err != nil {
			return err
		}
		if images[i], err = assemble(programs, arch, version); err != nil {
			return err
		}
	}
	if push {
		return publish(ctx, tag, images)
	}
	if err := os.MkdirAll(filepath.Join(root, "dist"), 0o755); err != nil {
		return err
	}
	for i, arch := range archs {
		path := filepath.Join("dist", "whyslow-image-"+arch+".tar")
		if err := tarball.WriteToFile(filepath.Join(root, path), tag, images[i]); err != nil {
			return err
		}
		fmt.Println("Wrote", tag, "to", path)
	}
	return nil
}

func publish(ctx context.Context, tag name.Tag, images []v1.Image) error {
	all, err := index(images)
	if err != nil {
		return err
	}
	if err := remote.WriteIndex(tag, all, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("pushing %s (set IMAGE to a registry that you are logged in to): %w", tag, err)
	}
	digest, err := all.Digest()
	if err == nil {
		fmt.Printf("Pushed %s@%s\n", tag, digest)
	}
	return err
}

// compile builds the image's programs, and returns them by name.
func compile(ctx context.Context, root, arch, version string, buildFlags []string) (map[string][]byte, error) {
	if arch != "amd64" && arch != "arm64" {
		return nil, fmt.Errorf("unknown architecture %q: use amd64, arm64, or both with a comma between", arch)
	}
	dir, err := os.MkdirTemp("", "whyslow-image-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	args := append([]string{"build", "-ldflags", "-s -w -X main.version=" + version, "-o", dir}, buildFlags...)
	cmd := exec.CommandContext(ctx, "go", append(args, "./cmd/manager", "./cmd/whyslow")...)
	cmd.Dir, cmd.Stderr, cmd.Env = root, os.Stderr, append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("building for linux/%s: %w", arch, err)
	}
	programs := map[string][]byte{}
	for _, program := range []string{"manager", "whyslow"} {
		if programs[program], err = os.ReadFile(filepath.Join(dir, program)); err != nil {
			return nil, err
		}
	}
	return programs, nil
}
