// Package compat holds this release to what each earlier one wrote and offered. Every folder in testdata is one release,
// and is never written again. `go test ./test/compat -freeze NAME` adds one.
package compat

import (
	"encoding/json"
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

const root = "../.."

var freeze = flag.String("freeze", "", "first write this release's formats to a new folder of this `name` in testdata")

// eachRelease calls check for every release, after write has made the file if the release is being frozen.
func eachRelease(t *testing.T, name string, write func(path string), check func(t *testing.T, path string)) {
	t.Helper()
	if *freeze != "" {
		path := filepath.Join("testdata", *freeze, name)
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			t.Fatalf("%s is frozen already", path)
		}
		must(t, os.MkdirAll(filepath.Dir(path), 0o750))
		write(path)
	}
	paths, _ := filepath.Glob(filepath.Join("testdata", "*", name))
	if len(paths) == 0 {
		t.Fatalf("no release has %s", name)
	}
	for _, path := range paths {
		t.Run(path, func(t *testing.T) { check(t, path) })
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func writeJSON(t *testing.T, path string, value any) {
	t.Helper()
	data, err := json.MarshalIndent(value, "", " ")
	must(t, err)
	must(t, os.WriteFile(path, append(data, '\n'), 0o600))
}
