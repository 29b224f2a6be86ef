package main

import (
	"testing"
	"time"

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

func TestOnlyAVerifiedRecoveryPasses(t *testing.T) {
	for name, c := range map[string]struct {
		spoil  func(*v1alpha1.MitigationStatus)
		ttft   time.Duration
		passes bool
	}{
		"right":              {func(*v1alpha1.MitigationStatus) {}, objective / 10, true},
		"clients still wait": {func(*v1alpha1.MitigationStatus) {}, 2 * objective, false},
		"nothing written":    {func(s *v1alpha1.MitigationStatus) { s.Writes = nil }, 0, false},
		"a pod not kept":     {func(s *v1alpha1.MitigationStatus) { s.Snapshots = s.Snapshots[1:] }, 0, false},
		"inconclusive":       {func(s *v1alpha1.MitigationStatus) { s.Verification.Result = v1alpha1.ResultInconclusive }, 0, false},
	} {
		m := &v1alpha1.Mitigation{Status: v1alpha1.MitigationStatus{
			Phase: v1alpha1.PhaseCompleted, Verification: v1alpha1.Verification{Result: v1alpha1.ResultEffective}, Snapshots: []string{"a", "b"},
			Writes: []v1alpha1.Write{{Changes: []v1alpha1.Change{{Field: mistake.Field, From: mistake.To, To: mistake.From}}}},
		}}
		c.spoil(&m.Status)
		if err := checkFix(m, 30, c.ttft); (err == nil) != c.passes {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
