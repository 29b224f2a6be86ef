package approval

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/mitigation/approval"
)

var (
	onlyRollback = []v1alpha1.ActionType{v1alpha1.ActionRollback}
	objectives   = []v1alpha1.Objective{{Metric: v1alpha1.MetricTTFT, Max: "500ms"}}
)

func (s *site) investigation(name string) *v1alpha1.LatencyInvestigation {
	return &v1alpha1.LatencyInvestigation{ObjectMeta: s.named(name), Spec: v1alpha1.LatencyInvestigationSpec{
		TargetRef: &v1alpha1.TargetReference{Name: "chat"}, Objectives: objectives,
	}}
}

// conclude hands the operator a diagnosis that proposes scaling and then a rollback, and returns what came of it.
func (s *site) conclude(inv *v1alpha1.LatencyInvestigation, confidence v1alpha1.Confidence) v1alpha1.AdvanceApproval {
	s.Helper()
	inv.Status.Verdict, inv.Status.Proposals = v1alpha1.VerdictDegraded, []v1alpha1.Proposal{
		{Name: "scale", Confidence: confidence, Action: &scaleUp}, {Name: "rollback", Confidence: confidence, Action: &rollBack},
	}
	s.must(s.advance.Use(s.Context(), inv))
	if inv.Status.Approval == nil {
		return v1alpha1.AdvanceApproval{}
	}
	return *inv.Status.Approval
}

func (s *site) wantMitigations(count int) {
	s.Helper()
	var list v1alpha1.MitigationList
	s.must(admin.List(s.Context(), &list, client.InNamespace(s.namespace)))
	if len(list.Items) != count {
		s.Fatalf("there are %d Mitigations, want %d", len(list.Items), count)
	}
}

func TestAnInvestigationActsOnlyAsApprovedAndOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	ada, inv := s.user("ada", patchDeployments), s.investigation("chat")
	s.must(ada.Create(t.Context(), inv))
	s.conclude(inv, v1alpha1.ConfidenceHigh)
	s.must(ada.Patch(t.Context(), inv, merge(`{"spec": {"approvedActions": ["Rollback"]}}`)))
	doubtful := inv.DeepCopy()
	s.conclude(doubtful, v1alpha1.ConfidenceMedium)
	// The approval was for that run, not for a later one.
	s.conclude(doubtful, v1alpha1.ConfidenceHigh)
	s.wantMitigations(0)

	// The first conclusion is lost, as in a kill before the status is stored.
	s.conclude(inv.DeepCopy(), v1alpha1.ConfidenceHigh)
	m := s.until(s.conclude(inv, v1alpha1.ConfidenceHigh).Mitigation, applied)
	s.wantMitigations(1)
	s.wantSequences(128)
	if m.Status.ApprovedBy != "ada" || len(m.OwnerReferences) > 0 || !m.Spec.Unattended {
		t.Errorf("it is approved by %s, owned by %v, and unattended: %t", m.Status.ApprovedBy, m.OwnerReferences, m.Spec.Unattended)
	}

	s.must(admin.Delete(t.Context(), m))
	s.until(m.Name, gone)
	s.conclude(inv, v1alpha1.ConfidenceHigh)
	s.wantMitigations(0)
}

func TestApprovedActionsLendNoPermission(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	inv := s.investigation("chat")
	inv.Spec.ApprovedActions = onlyRollback
	s.must(s.user("bob").Create(t.Context(), inv))
	s.wantUntouched(s.conclude(inv, v1alpha1.ConfidenceHigh).Mitigation, v1alpha1.PhaseRefused, approval.ReasonForbidden)
}

func TestAPolicyApprovesItsOwnQuestionWithinItsBudget(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	policy := &v1alpha1.LatencyPolicy{ObjectMeta: s.named("chat"), Spec: v1alpha1.LatencyPolicySpec{
		RecordingSpec: v1alpha1.RecordingSpec{Selector: metav1.LabelSelector{MatchLabels: map[string]string{"app": "chat"}}},
		Objectives:    objectives, ApprovedActions: onlyRollback,
	}}
	s.must(s.user("ada", patchDeployments).Create(t.Context(), policy))
	open := func(name string, objectives []v1alpha1.Objective) v1alpha1.AdvanceApproval {
		inv := s.investigation(name)
		inv.Spec.Objectives = objectives
		s.must(ctrl.SetControllerReference(policy, inv, kinds))
		s.must(admin.Create(t.Context(), inv))
		return s.conclude(inv, v1alpha1.ConfidenceHigh)
	}
	if got := open("stricter", []v1alpha1.Objective{{Metric: v1alpha1.MetricTTFT, Max: "1ms"}}); !strings.Contains(got.Message, "does not ask what the policy") {
		t.Errorf("with other objectives: %+v", got)
	}
	m := &v1alpha1.Mitigation{}
	s.get(open("first", objectives).Mitigation, m)
	s.wantApprover(m, "ada")

	// Deleting the Mitigation gives nothing back.
	s.must(admin.Delete(t.Context(), m))
	if got := open("second", objectives); !strings.Contains(got.Message, "daily budget of 1") {
		t.Errorf("past the budget: %+v", got)
	}
	s.wantMitigations(0)
}
