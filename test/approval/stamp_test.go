package approval

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/mitigation/approval"
)

const patchDeployments = "patch apps deployments"

func (s *site) wantApprover(obj client.Object, want string) {
	s.Helper()
	if got, err := stamps.Verify(s.Context(), obj); err != nil || got.Username != want {
		s.Fatalf("the approver is %q (%v), want %s", got.Username, err, want)
	}
}

func carrying(from client.Object) func(*v1alpha1.Mitigation) {
	return func(m *v1alpha1.Mitigation) {
		m.Annotations = map[string]string{v1alpha1.ApprovalAnnotation: from.GetAnnotations()[v1alpha1.ApprovalAnnotation]}
	}
}

func TestTheStampNamesWhoeverLastChangedTheSpec(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	ada, bob := s.user("ada", patchDeployments), s.user("bob")
	inv := &v1alpha1.LatencyInvestigation{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, GenerateName: "chat-"}, Spec: v1alpha1.LatencyInvestigationSpec{
		TargetRef: &v1alpha1.TargetReference{Name: "chat"}, ApprovedActions: []v1alpha1.ActionType{v1alpha1.ActionRollback},
	}}
	s.must(ada.Create(t.Context(), inv))
	s.wantApprover(inv, "ada")
	for _, patch := range []string{
		`{"metadata": {"labels": {"team": "chat"}}}`,
		`{"metadata": {"annotations": {"whyslow.dev/approval": null}}}`,
		`{"metadata": {"annotations": {"whyslow.dev/approval": "{\"username\": \"root\"}"}}}`,
	} {
		s.must(bob.Patch(t.Context(), inv, merge(patch)))
		s.wantApprover(inv, "ada")
	}
	s.must(bob.Patch(t.Context(), inv, merge(`{"spec": {"targetRef": {"name": "other"}}}`)))
	s.wantApprover(inv, "bob")

	s.wantApprover(s.approve(bob, "copy", scaleUp, carrying(s.approve(ada, "original", scaleUp))), "bob")
	s.wantUntouched("copy", v1alpha1.PhaseRefused, approval.ReasonForbidden)
}

func TestAStampFitsOnlyTheObjectItWasIssuedFor(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	original := s.approve(s.user("ada"), "fix", scaleUp)
	s.wantApprover(original, "ada")
	for name, change := range map[string]func(*v1alpha1.Mitigation){
		"another name":        func(m *v1alpha1.Mitigation) { m.Name = "other" },
		"another namespace":   func(m *v1alpha1.Mitigation) { m.Namespace = "other" },
		"another spec":        func(m *v1alpha1.Mitigation) { m.Spec.Action.Scale.Replicas = 9 },
		"another generation":  func(m *v1alpha1.Mitigation) { m.Generation += 2 },
		"created again later": func(m *v1alpha1.Mitigation) { m.CreationTimestamp.Time = m.CreationTimestamp.AddDate(0, 0, 1) },
		"not a stamp":         func(m *v1alpha1.Mitigation) { m.Annotations[v1alpha1.ApprovalAnnotation] = "ada" },
		"another user": func(m *v1alpha1.Mitigation) {
			m.Annotations[v1alpha1.ApprovalAnnotation] = strings.Replace(m.Annotations[v1alpha1.ApprovalAnnotation], `"ada"`, `"root"`, 1)
		},
	} {
		m := original.DeepCopy()
		change(m)
		_, err := stamps.Verify(t.Context(), m)
		if _, refused := errors.AsType[*evidence.Problem](err); !refused {
			t.Errorf("%s: got %v, want a refusal", name, err)
		}
	}
}

// This test is not parallel: it removes the webhook.
func TestNothingMadeWithoutTheWebhookActs(t *testing.T) {
	s := newSite(t)
	original := s.approve(admin, "again", scaleUp)
	s.must(admin.Delete(t.Context(), original))

	s.must(uninstallWebhook(t.Context()))
	s.approve(admin, "meanwhile", scaleUp)
	s.approve(admin, "unstamped", scaleUp)
	s.approve(admin, "again", scaleUp, carrying(original))
	s.wantUntouched("meanwhile", v1alpha1.PhaseRefused, approval.ReasonNotApproved)
	s.must(installWebhook(t.Context()))

	for _, name := range []string{"unstamped", "again"} {
		// A label from someone who may do anything is no approval.
		s.must(admin.Patch(t.Context(), mitigationOf(s.namespace, name, scaleUp), merge(`{"metadata": {"labels": {"seen": "yes"}}}`)))
		s.wantUntouched(name, v1alpha1.PhaseRefused, approval.ReasonNotApproved)
	}
}

func TestTheOperatorApprovesNothingInItsOwnName(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	if err := s.reconciler.Client.Create(t.Context(), mitigationOf(s.namespace, "own", scaleUp)); !apierrors.IsForbidden(err) {
		t.Errorf("got %v, want it forbidden", err)
	}
}

func TestAnEditedStatusIsNotActedOn(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	bob := s.user("bob")
	m := s.approve(bob, "fix", scaleUp)
	s.must(bob.Status().Patch(t.Context(), m, merge(`{"status": {"phase": "Applying", "intent": {"time": "2026-10-01T10:00:00Z", "seal": "none",
		"requester": {"username": "root", "groups": ["system:masters"]}}}}`)))
	s.until("fix", ended)
	s.wantUntouched("fix", v1alpha1.PhaseRefused, string(v1alpha1.UndoAbandoned))
}

func TestAMitigationIsValidatedAndImmutable(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	m := s.approve(admin, "fix", scaleUp)
	if err := admin.Patch(t.Context(), m, merge(`{"spec": {"action": {"scale": {"replicas": 9}}}}`)); err == nil || !strings.Contains(err.Error(), "cannot be changed") {
		t.Errorf("changing the spec: %v", err)
	}
	for want, spoil := range map[string]func(*v1alpha1.MitigationSpec){
		"cannot expire":             func(s *v1alpha1.MitigationSpec) { s.ExpiresAfter = &metav1.Duration{Duration: patience} },
		"only be required for":      func(s *v1alpha1.MitigationSpec) { s.Experiment = "test" },
		"window must be a duration": func(s *v1alpha1.MitigationSpec) { s.Verification.Window = &metav1.Duration{} },
	} {
		bad := mitigationOf(s.namespace, "bad", rollBack)
		spoil(&bad.Spec)
		if err := admin.Create(t.Context(), bad); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnApproversClaimsAreUsedButNotShown(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const claim = "PRIVATE-ASSERTION"
	s.user("ada", patchDeployments)
	config := as("ada")
	config.Impersonate.Extra = map[string][]string{"example.com/assertion": {claim}}
	ada, err := client.New(config, client.Options{Scheme: kinds, Mapper: mapper})
	s.must(err)
	s.approve(ada, "fix", scaleUp)
	stored, err := json.Marshal(s.until("fix", applied))
	if err != nil || strings.Contains(string(stored), claim) || !strings.Contains(s.lastReview, claim) {
		t.Errorf("the API server was asked %q, and the Mitigation is %s: %v", s.lastReview, stored, err)
	}
}
