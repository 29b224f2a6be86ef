package cli

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"whyslow.dev/whyslow/api/v1alpha1"
)

func TestApproveTakesOnlyAFinalProposalWithAnAction(t *testing.T) {
	for want, c := range map[string]struct {
		proposal string
		change   func(*v1alpha1.LatencyInvestigation)
	}{
		"":                    {"Scale", func(*v1alpha1.LatencyInvestigation) {}},
		"scale: add replicas": {"rollback", func(*v1alpha1.LatencyInvestigation) {}},
		"for a person":        {"retries", func(*v1alpha1.LatencyInvestigation) {}},
		"no final answer":     {"scale", func(inv *v1alpha1.LatencyInvestigation) { inv.Status.ConcludedAt = nil }},
		"kubectl wait":        {"scale", func(inv *v1alpha1.LatencyInvestigation) { inv.Generation++ }},
		"proposes nothing":    {"scale", func(inv *v1alpha1.LatencyInvestigation) { inv.Status.Proposals = nil }},
	} {
		inv := &v1alpha1.LatencyInvestigation{Spec: v1alpha1.LatencyInvestigationSpec{TargetRef: &v1alpha1.TargetReference{Name: "chat"}}}
		inv.Status.ConcludedAt, inv.Status.Proposals = new(metav1.Now()), []v1alpha1.Proposal{
			{Name: "scale", Change: "add replicas", Action: &v1alpha1.Action{Scale: &v1alpha1.Scale{}}}, {Name: "retries"},
		}
		c.change(inv)
		_, err := (&approve{}).mitigation(inv, c.proposal, func(string) bool { return false })
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestApproveExitsWithOneUnlessAllWentWell(t *testing.T) {
	for _, c := range []struct {
		flags    approve
		phase    v1alpha1.MitigationPhase
		result   v1alpha1.VerificationResult
		negative bool
	}{
		{approve{}, v1alpha1.PhaseWaitingForGit, "", false},
		{approve{}, v1alpha1.PhaseRefused, "", true},
		{approve{dryRun: true}, v1alpha1.PhaseStale, "", true},
		{approve{dryRun: true, wait: true}, v1alpha1.PhasePreviewed, "", false},
		{approve{wait: true}, v1alpha1.PhaseVerifying, "", true},
		{approve{wait: true}, v1alpha1.PhaseCompleted, v1alpha1.ResultInconclusive, true},
		{approve{wait: true}, v1alpha1.PhaseCompleted, v1alpha1.ResultEffective, false},
	} {
		if err := c.flags.outcome(&v1alpha1.MitigationStatus{Phase: c.phase, Verification: v1alpha1.Verification{Result: c.result}}); (err != nil) != c.negative {
			t.Errorf("%s %s: got %v", c.phase, c.result, err)
		}
	}
}
