package report

import (
	"strings"
	"testing"

	"whyslow.dev/whyslow/api/v1alpha1"
)

func TestADryRunDoesNotReadAsIfAnotherToolHadToWrite(t *testing.T) {
	for dryRun, want := range map[bool]string{true: "The change would be:", false: "Not written by whyslow:"} {
		m := &v1alpha1.Mitigation{Spec: v1alpha1.MitigationSpec{DryRun: dryRun}}
		m.Status.PlannedWrites = []v1alpha1.Write{{Verb: "patch"}}
		var text strings.Builder
		if err := Mitigation(&text, m); err != nil || !strings.Contains(text.String(), want) {
			t.Errorf("got %v and %q, want %q", err, &text, want)
		}
	}
}
