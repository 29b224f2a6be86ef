// Command dist builds a release into a folder: the plugin's archives, their checksums, a krew manifest,
// the chart and one install.yaml. Arguments after the flags are passed to `go build`.
package main

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"whyslow.dev/whyslow/hack/tools"
)

type release struct {
	root, out, version, image, url string
	buildFlags                     []string
	// sums holds the SHA-256 of each file that has been written, by its name.
	sums  map[string]string
	files []string
}

func main() {
	r := &release{sums: map[string]string{}}
	platforms := flag.String("platforms", "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64", "the plugin's platforms")
	flag.StringVar(&r.out, "out", "dist", "the folder to write to")
	flag.StringVar(&r.version, "version", "dev", "the version to stamp in")
	flag.StringVar(&r.image, "image", defaultImage, "the operator's image, for the chart and install.yaml")
	flag.StringVar(&r.url, "url", "https://whyslow.dev/releases", "where the archives will be published, for the krew manifest")
	flag.Parse()
	r.buildFlags = flag.Args()
	if err := r.build(context.Background(), strings.Split(*platforms, ",")); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func (r *release) build(ctx context.Context, platforms []string) (err error) {
	if r.root, err = tools.Root(ctx); err != nil {
		return err
	}
	if r.out, err = filepath.Abs(r.out); err != nil {
		return err
	}
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}
	r.version = semantic(r.version)
	var archives []archive
	for _, platform := range platforms {
		a, err := r.packPlugin(ctx, platform)
		if err != nil {
			return err
		}
		archives = append(archives, a)
	}
	for _, step := range []func() error{
		func() error { return r.writeKrewManifest(archives) }, func() error { return r.packChart(ctx) }, func() error { return r.writeInstall(ctx) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	var sums strings.Builder
	for _, name := range r.files {
		fmt.Fprintf(&sums, "%s  %s\n", r.sums[name], name)
	}
	return r.write("checksums.txt", []byte(sums.String()))
}

// semantic makes a version that krew and Helm accept out of what git describe gives in a clone with no tag.
func semantic(version string) string {
	if regexp.MustCompile(`^v?\d+\.\d+\.\d+`).MatchString(version) {
		return "v" + strings.TrimPrefix(version, "v")
	}
	return "v0.0.0-g" + version
}

func (r *release) write(name string, content []byte) error {
	r.files, r.sums[name] = append(r.files, name), fmt.Sprintf("%x", sha256.Sum256(content))
	fmt.Println("Wrote", name)
	return os.WriteFile(filepath.Join(r.out, name), content, 0o644)
}

// run runs a program in the clone, and returns its standard output.
func (r *release) run(ctx context.Context, env []string, program string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = r.root, append(os.Environ(), env...), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", filepath.Base(program), args[0], err)
	}
	return out, nil
}
