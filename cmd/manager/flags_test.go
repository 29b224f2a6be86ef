package main

import (
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func parse(commandLine string, usage io.Writer) (*settings, error) {
	return parseFlags(strings.Fields(commandLine), func(string) string { return "operators" }, usage)
}

func TestFlagsReachTheirParts(t *testing.T) {
	s, err := parse("--namespaces=a,b --recorder-memory=1Gi", io.Discard)
	if err != nil || !slices.Equal(s.namespaces, []string{"a", "b"}) || s.recorder.MaxBytes != 1<<30 || s.scraper.Namespace != "operators" {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for commandLine, want := range map[string]string{
		"--sample-interval=0":   "--sample-interval is 0s",
		"--record-after=-1s":    "--record-after",
		"--recorder-memory=192": "with a unit",
		"--namespaces=a,,b":     `"" is not the name of a namespace`,
		"--leader-elect false":  "--name=false",
	} {
		if _, err := parse(commandLine, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", commandLine, err, want)
		}
	}
}

func TestEveryFlagIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/operator.md")
	if err != nil {
		t.Fatal(err)
	}
	var usage strings.Builder
	_, _ = parse("--help", &usage)
	flags := regexp.MustCompile(`(?m)^  -([a-z-]+)`).FindAllStringSubmatch(usage.String(), -1)
	if len(flags) == 0 {
		t.Fatalf("no flags in %q", &usage)
	}
	for _, flag := range flags {
		if !strings.Contains(string(manual), "`--"+flag[1]+"`") {
			t.Errorf("docs/operator.md lacks --%s", flag[1])
		}
	}
}
