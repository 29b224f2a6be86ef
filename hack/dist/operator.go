package main

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"

	"whyslow.dev/whyslow/hack/tools"
)

// defaultImage is the image that the manifests and the chart's values name.
const defaultImage = "whyslow.dev/whyslow:dev"

func (r *release) withImage(text []byte) []byte {
	return bytes.ReplaceAll(text, []byte(defaultImage), []byte(r.image))
}

func (r *release) packChart(ctx context.Context) error {
	helm, err := tools.Path(ctx, "helm")
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "whyslow-chart-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	chart, version := filepath.Join(scratch, "whyslow"), strings.TrimPrefix(r.version, "v")
	if err := os.CopyFS(chart, os.DirFS(filepath.Join(r.root, "charts", "whyslow"))); err != nil {
		return err
	}
	valuesFile := filepath.Join(chart, "values.yaml")
	values, err := os.ReadFile(valuesFile)
	if err != nil {
		return err
	}
	if err := os.WriteFile(valuesFile, r.withImage(values), 0o644); err != nil {
		return err
	}
	if _, err := r.run(ctx, nil, helm, "package", chart, "--destination", scratch, "--version", version, "--app-version", r.version); err != nil {
		return err
	}
	name := "whyslow-" + version + ".tgz"
	packed, err := os.ReadFile(filepath.Join(scratch, name))
	if err != nil {
		return err
	}
	return r.write(name, packed)
}

// writeInstall writes the read-only install as one file.
func (r *release) writeInstall(ctx context.Context) error {
	kubectl, err := tools.Path(ctx, "kubectl")
	if err != nil {
		return err
	}
	manifests, err := r.run(ctx, nil, kubectl, "kustomize", "config/default")
	if err != nil {
		return err
	}
	return r.write("install.yaml", append([]byte("# whyslow "+r.version+", read-only.\n"), r.withImage(manifests)...))
}
