package main

import (
	"testing"

	"whyslow.dev/whyslow/api/v1alpha1"
)

func TestOnlyTheRightDiagnosisPasses(t *testing.T) {
	right := v1alpha1.Finding{Cause: "AdmissionLimit", Changes: []v1alpha1.Change{mistake}}
	for name, c := range map[string]struct {
		verdict  v1alpha1.Verdict
		findings []v1alpha1.Finding
		passes   bool
	}{
		"right":            {v1alpha1.VerdictDegraded, []v1alpha1.Finding{right}, true},
		"inconclusive":     {v1alpha1.VerdictInconclusive, []v1alpha1.Finding{right}, false},
		"no cause":         {v1alpha1.VerdictDegraded, nil, false},
		"second place":     {v1alpha1.VerdictDegraded, []v1alpha1.Finding{{Cause: "Overload"}, right}, false},
		"sure of another":  {v1alpha1.VerdictDegraded, []v1alpha1.Finding{right, {Cause: "Overload", Confidence: v1alpha1.ConfidenceHigh}}, false},
		"no change blamed": {v1alpha1.VerdictDegraded, []v1alpha1.Finding{{Cause: "AdmissionLimit"}}, false},
	} {
		if err := check(v1alpha1.LatencyInvestigationStatus{Verdict: c.verdict, Findings: c.findings}); (err == nil) != c.passes {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
