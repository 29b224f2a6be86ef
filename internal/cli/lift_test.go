package cli

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"whyslow.dev/whyslow/api/v1alpha1"
)

func TestLiftListsWhatStays(t *testing.T) {
	limit, isolate := v1alpha1.Action{RateLimit: &v1alpha1.RateLimit{}}, v1alpha1.Action{Isolate: &v1alpha1.Isolate{}}
	written := &v1alpha1.Intent{Record: v1alpha1.UndoRecord{Objects: []v1alpha1.ObjectReference{{Kind: "Pod", Name: "chat-0"}}}}
	for name, c := range map[string]struct {
		action v1alpha1.Action
		status v1alpha1.MitigationStatus
		want   string
	}{
		"a limit from Git":   {limit, v1alpha1.MitigationStatus{AppliedAt: &metav1.Time{}, Phase: v1alpha1.PhaseCompleted}, "Revert its commit"},
		"one since reverted": {limit, v1alpha1.MitigationStatus{AppliedAt: &metav1.Time{}, Phase: v1alpha1.PhaseStale}, ""},
		"an isolated pod":    {isolate, v1alpha1.MitigationStatus{Intent: written, Phase: v1alpha1.PhaseCompleted}, "Pod/chat-0"},
		"one since evicted":  {isolate, v1alpha1.MitigationStatus{Intent: written, Phase: v1alpha1.PhaseExpired, Undo: &v1alpha1.Undo{}}, ""},
	} {
		got := whatStays(&v1alpha1.Mitigation{Spec: v1alpha1.MitigationSpec{Action: c.action}, Status: c.status})
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: %q", name, got)
		}
	}
}
