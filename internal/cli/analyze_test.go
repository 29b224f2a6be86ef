package cli

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const examples = "../../examples/"

func whyslow(t *testing.T, line string) (out string, status int) {
	t.Helper()
	var text bytes.Buffer
	status = Run(t.Context(), "test", append([]string{"whyslow"}, strings.Fields(line)...), Streams{Out: &text, Err: &text})
	return text.String(), status
}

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

func TestExitStatusAndMessages(t *testing.T) {
	slow, well := "analyze "+examples+"overload ", "analyze "+examples+"healthy-busy "
	for line, want := range map[string]struct {
		status int
		says   string
	}{
		slow + "--exit-code": {exitNegative, "DEGRADED"},
		well + "--exit-code": {exitOK, "HEALTHY"},
		well + "--objective TTFT.P50=10ms -o jsonpath={.status.verdict}": {exitOK, "Degraded"},
		slow + "-o go-template={{.status.trend}}":                        {exitOK, "Worsening"},
		slow + "-o name":              {exitOK, "latencyinvestigation.whyslow.dev/"},
		slow + "-o yaml":              {exitOK, "kind: LatencyInvestigation"},
		slow + "-o xml":               {exitBadInput, "use one of"},
		slow + "--objective ttft=800": {exitBadInput, "with a unit"},
		slow + "-f absent.yaml":       {exitBadInput, "absent.yaml"},
		"analyze":                     {exitBadInput, "name a recording"},
		"analyse x":                   {exitBadInput, `did you mean "analyze"`},
		"deploy/chat --watch -o html": {exitBadInput, "one document"},
		"http://user:pw@127.0.0.1:1":  {exitBadInput, "no credentials"},
		"http://127.0.0.1:1/chat/v1":  {exitBadInput, "has a path"},
		"":                            {exitOK, "Examples:"},
		"version":                     {exitOK, "whyslow version"},
	} {
		if got, status := whyslow(t, line); status != want.status || !strings.Contains(got, want.says) || strings.Contains(got, "\x1b") {
			t.Errorf("whyslow %s: exit status %d and %q, want %d and %q", line, status, got, want.status, want.says)
		}
	}
}

func TestEveryCommandsHelpHasExamples(t *testing.T) {
	for _, command := range commands {
		cmd := command(Streams{})
		for _, c := range append(cmd.Commands(), cmd) {
			if c.Example == "" {
				t.Errorf("%s has no example", c.CommandPath())
			}
		}
	}
}
