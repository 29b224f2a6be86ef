//go:build lab

package server

import (
	"slices"
	"testing"

	"whyslow.dev/whyslow/hack/lab"
)

func TestLabFlagsAreTheReleases(t *testing.T) {
	release := lab.Ask(t)
	for name, takes := range knownFlags {
		want := []string{oneValue: "one", noValue: "none", manyValues: "several"}[takes]
		if flag, _ := release.Flag("--" + name); flag.Takes != want {
			t.Errorf("--%s takes %q, and in the simulator %s", name, flag.Takes, want)
		}
	}
	for short, long := range shortFlags {
		if flag, _ := release.Flag(short); !slices.Contains(flag.Spellings, "--"+long) {
			t.Errorf("%s is not --%s but %v", short, long, flag.Spellings)
		}
	}
}
