package approval

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"

	"whyslow.dev/whyslow/api/v1alpha1"
)

func lasting(d time.Duration) func(*v1alpha1.Mitigation) {
	return func(m *v1alpha1.Mitigation) { m.Spec.ExpiresAfter = &metav1.Duration{Duration: d} }
}

// skip moves the operator's clock on, and stops it there.
func (s *site) skip(d time.Duration) {
	s.reconciler.Clock = clocktesting.NewFakePassiveClock(s.reconciler.Clock.Now().Add(d))
}

// complete takes a Mitigation to its result. These pods serve no metrics, so that takes three windows.
func (s *site) complete(name string) {
	s.Helper()
	s.until(name, applied)
	s.until(name, func(m *v1alpha1.Mitigation) bool {
		if !ended(m) {
			s.skip(8 * time.Minute)
		}
		return ended(m)
	})
}

// replaceTarget deletes the Deployment, and makes another of its name.
func (s *site) replaceTarget(change func(*appsv1.Deployment)) {
	s.Helper()
	old := s.deployment()
	s.must(admin.Delete(s.Context(), old))
	d := &appsv1.Deployment{ObjectMeta: s.named("chat"), Spec: old.Spec}
	change(d)
	s.must(admin.Create(s.Context(), d))
}

func (s *site) wantUndo(m *v1alpha1.Mitigation, result v1alpha1.UndoResult, says string) {
	s.Helper()
	if message := meta.FindStatusCondition(m.Status.Conditions, v1alpha1.ConditionReady).Message; m.Status.Undo.Result != result || !strings.Contains(message, says) {
		s.Errorf("the undo is %s: %s\nwant %s, with %q", m.Status.Undo.Result, message, result, says)
	}
}

func (s *site) wantReplicas(want int32) {
	s.Helper()
	if got := *s.deployment().Spec.Replicas; got != want {
		s.Errorf("there are %d replicas, want %d", got, want)
	}
}

func TestAnApprovalCoversOneObject(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.approve(admin, "unseen", reconfigure)
	s.replaceTarget(replicas(2))
	s.wantUntouched("unseen", v1alpha1.PhaseStale, "TargetReplaced")

	s.approve(admin, "temporary", scaleUp, lasting(time.Hour))
	s.until("temporary", applied)
	s.replaceTarget(replicas(3))
	s.skip(2 * time.Hour)
	s.wantUndo(s.until("temporary", ended), v1alpha1.UndoSkipped, "deleted or replaced")
	s.wantReplicas(3)
}

func TestAnUndoTakesBackOnlyWhatWasWritten(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	args := func() string { return fmt.Sprint(s.deployment().Spec.Template.Spec.Containers[0].Args[3:]) }
	s.edit(func(d *appsv1.Deployment) {
		c := &d.Spec.Template.Spec.Containers[0]
		c.Args = append(c.Args, "--max-num-batched-tokens=8192")
	})
	before := args()
	s.approve(admin, "fix", v1alpha1.Action{Reconfigure: &v1alpha1.Reconfigure{Settings: []v1alpha1.Setting{
		{Field: "--max-num-seqs", From: "3", To: "64"}, {Field: "--max-num-batched-tokens", From: "2048", To: "8192"},
	}}}, expiring)
	s.wantUndo(s.until("fix", ended), v1alpha1.UndoMade, "The undo was made.")
	if got := args(); got != before {
		t.Errorf("the arguments went from %s to %s", before, got)
	}

	// Someone else makes the same change a moment sooner.
	s.beforePatch = func() { s.edit(replicas(3)) }
	s.approve(admin, "scale", scaleUp, expiring)
	s.wantUndo(s.until("scale", ended), v1alpha1.UndoSkipped, "whyslow changed nothing")
	s.wantReplicas(3)
}

func TestASecondChangeToATemporaryValueIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.approve(admin, "first", scaleUp, lasting(time.Hour))
	s.complete("first")
	s.writes = nil
	s.approve(admin, "permanent", scaleUp)
	s.wantUntouched("permanent", v1alpha1.PhaseRefused, "Overlap")
	s.approve(admin, "stacked", v1alpha1.Action{Scale: &v1alpha1.Scale{From: 3, Replicas: 4}}, lasting(2*time.Hour))
	s.wantUntouched("stacked", v1alpha1.PhaseRefused, "Overlap")
	s.approve(admin, "elsewhere", reconfigure)
	s.complete("elsewhere")
	s.skip(time.Hour)
	s.wantUndo(s.until("first", in(v1alpha1.PhaseExpired)), v1alpha1.UndoMade, "")
	s.wantReplicas(2)
}

func TestARollbackOverATemporarySettingIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	asBefore := v1alpha1.Action{Reconfigure: &v1alpha1.Reconfigure{Settings: []v1alpha1.Setting{{Field: "--max-num-seqs", From: "3", To: "128"}}}}
	s.approve(admin, "first", asBefore, lasting(time.Hour))
	s.complete("first")
	s.writes = nil
	s.approve(admin, "permanent", rollBack)
	s.wantUntouched("permanent", v1alpha1.PhaseRefused, "Overlap")
}

func TestALimitThatCannotBeLiftedOutlastsItsDeletion(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	m := s.approve(admin, "limit", v1alpha1.Action{RateLimit: &v1alpha1.RateLimit{RequestsInFlight: 8, Via: v1alpha1.LimiterEngine}})
	s.complete("limit")
	s.must(admin.Patch(t.Context(), s.deployment(), merge(`{"spec": {"paused": true}}`)))
	s.must(admin.Delete(t.Context(), m))
	s.until("limit", func(m *v1alpha1.Mitigation) bool {
		return m != nil && meta.IsStatusConditionTrue(m.Status.Conditions, v1alpha1.ConditionStalled)
	})
	s.must(admin.Patch(t.Context(), s.deployment(), merge(`{"spec": {"paused": false}}`)))
	s.until("limit", gone)
	if args := s.deployment().Spec.Template.Spec.Containers[0].Args; strings.Contains(strings.Join(args, " "), "queued") {
		t.Errorf("the arguments are %v", args)
	}
}

func TestALimitAndAScaleOutShareAnAutoscalerInEitherOrder(t *testing.T) {
	t.Parallel()
	for _, order := range [][]string{{"limit", "scale"}, {"scale", "limit"}} {
		s := newSite(t)
		s.apply(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: chat},
			spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: chat}, minReplicas: 1, maxReplicas: 9}}`)
		minimum := func() int32 {
			hpa := &autoscalingv2.HorizontalPodAutoscaler{}
			s.get("chat", hpa)
			return *hpa.Spec.MinReplicas
		}
		s.approve(admin, "limit", v1alpha1.Action{RateLimit: &v1alpha1.RateLimit{RequestsInFlight: 8, Via: v1alpha1.LimiterEngine}}, lasting(3*time.Hour))
		s.complete("limit")
		s.approve(admin, "scale", v1alpha1.Action{Scale: &v1alpha1.Scale{From: 2, Replicas: 4}}, lasting(3*time.Hour))
		if s.complete("scale"); minimum() != 4 {
			t.Fatalf("the minimum is %d", minimum())
		}
		s.skip(4 * time.Hour)
		for _, name := range order {
			s.until(name, in(v1alpha1.PhaseExpired))
		}
		if minimum() != 1 {
			t.Errorf("after %q the minimum is %d", order, minimum())
		}
	}
}

func TestAnIsolatedPodKeepsItsGPUUntilItsNodeIsCordoned(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}
	s.must(admin.Create(t.Context(), node))
	s.approve(admin, "fix", v1alpha1.Action{Isolate: &v1alpha1.Isolate{PodReference: s.pod}})
	s.until("fix", applied)
	set := &appsv1.ReplicaSet{}
	s.get("chat-bad", set)
	s.addPod(set, "ccccc")
	s.complete("fix")
	s.writes = nil
	s.skip(2 * time.Hour)
	s.wantUntouched("fix", v1alpha1.PhaseCompleted, "UndoPostponed")

	s.must(admin.Patch(t.Context(), node, merge(`{"spec": {"unschedulable": true}}`)))
	s.until("fix", in(v1alpha1.PhaseExpired))
	if got := fmt.Sprint(s.workloadWrites()); got != "[POST pods/"+s.pod.Pod+"/eviction]" {
		t.Errorf("it wrote %s", got)
	}
}

func TestAnIsolationThatExpiresWhileItIsVerifiedIsLookedAtAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.must(admin.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}))
	s.approve(admin, "fix", v1alpha1.Action{Isolate: &v1alpha1.Isolate{PodReference: s.pod, KeepFor: &metav1.Duration{Duration: time.Minute}}})
	s.until("fix", applied)
	set := &appsv1.ReplicaSet{}
	s.get("chat-bad", set)
	s.addPod(set, "ccccc")
	if s.complete("fix"); s.requeueAfter == 0 {
		t.Error("nothing would notice that the node was cordoned")
	}
}

func TestAnIsolatedPodKeepsItsGPUWhenItsTargetIsReplaced(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.must(admin.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}))
	s.approve(admin, "fix", v1alpha1.Action{Isolate: &v1alpha1.Isolate{PodReference: s.pod}})
	s.until("fix", applied)
	s.replaceTarget(replicas(2))
	s.writes = nil
	s.wantUndo(s.until("fix", ended), v1alpha1.UndoSkipped, "kubectl cordon")
	if writes := s.workloadWrites(); len(writes) > 0 {
		t.Errorf("it wrote %s", writes)
	}
}

func TestALimitFromGitIsFollowedUntilItIsReverted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	setArgs := func(args ...string) {
		s.edit(func(d *appsv1.Deployment) {
			d.Spec.Template.Spec.Containers[0].Args = slices.Concat(templateWith(3).Spec.Containers[0].Args, args)
		})
	}
	setArgs("--max-num-queued-reqs=4")
	s.approve(admin, "limit", v1alpha1.Action{RateLimit: &v1alpha1.RateLimit{RequestsInFlight: 8, Via: v1alpha1.LimiterEngine}}, lasting(3*time.Hour))
	s.complete("limit")
	s.edit(replicas(4))
	s.skip(4 * time.Hour)
	if s.wantUntouched("limit", v1alpha1.PhaseCompleted, "UndoPostponed"); s.requeueAfter == 0 {
		t.Error("nothing would notice the revert")
	}
	setArgs("--max-num-queued-reqs=100")
	s.wantUntouched("limit", v1alpha1.PhaseStale, "Reverted")
}
