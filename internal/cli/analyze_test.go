package cli

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const examples = "../../examples/"

func TestTheExamplesPrintAsTheyDid(t *testing.T) {
	asked := func(name string) string { return examples + name + " -f " + examples + name + "/investigation.yaml" }
	for golden, line := range map[string]string{
		"admission-limit.txt": asked("admission-limit"),
		"overload.txt":        examples + "overload",
		"healthy-busy.txt":    asked("healthy-busy"),
		"gpu-throttling.txt":  asked("gpu-throttling") + " -v",
		"gpu-throttling.md":   asked("gpu-throttling") + " -o markdown",
	} {
		got, status := whyslow(t, "analyze "+line)
		path := filepath.Join("testdata", golden)
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, _ := os.ReadFile(path)
		if diff := cmp.Diff(string(want), got); diff != "" || status != exitOK {
			t.Errorf("%s: exit status %d; if the change is meant, run with -update\n%s", golden, status, diff)
		}
		const screen = 30
		if lines := strings.Count(got, "\n"); !strings.Contains(line, " -v") && !strings.Contains(line, " -o") && lines > screen {
			t.Errorf("%s has %d lines, more than a screen", golden, lines)
		}
	}
}
