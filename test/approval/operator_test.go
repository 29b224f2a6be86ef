package approval

import (
	"context"
	"errors"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/controllers"
	"whyslow.dev/whyslow/internal/collect"
	"whyslow.dev/whyslow/internal/history/recorder"
	"whyslow.dev/whyslow/internal/mitigation/approval"
)

// patience is for two busy cores.
const patience = 90 * time.Second

var errKilled = errors.New("killed")

// operator is one life of the operator's process, under its shipped ServiceAccount.
type operator struct {
	// lastReview is the latest question about what a user may do.
	lastReview string
	reconciler *controllers.MitigationReconciler
	advance    *controllers.AdvanceApprovals
	next       http.RoundTripper
	// writes holds the method and resource of each write that reached the API server, and "snapshot" for each snapshot taken.
	writes []string
	// dieAfter, unless 0, is the number of the last write that it makes. It does not hear the answer.
	dieAfter int
	// beforePatch, if set, runs just before its first patch of a Deployment is sent.
	beforePatch func()
	// afterPatch, if set, runs before each further patch of a Deployment in the pass that makes the first.
	afterPatch func()
	patched    bool
}

func (o *operator) dead() bool { return o.dieAfter > 0 && len(o.writes) >= o.dieAfter }

func (o *operator) RoundTrip(r *http.Request) (*http.Response, error) {
	if o.beforePatch != nil && r.Method == http.MethodPatch && strings.Contains(r.URL.Path, "/deployments/") && !r.URL.Query().Has("dryRun") {
		o.beforePatch()
		o.beforePatch = nil
	}
	if o.dead() {
		return nil, errKilled
	}
	if r.Method == http.MethodPatch && strings.Contains(r.URL.Path, "/deployments/") && !r.URL.Query().Has("dryRun") {
		if o.patched && o.afterPatch != nil {
			o.afterPatch()
		}
		o.patched = true
	}
	if strings.HasSuffix(r.URL.Path, "/subjectaccessreviews") {
		review, err := httputil.DumpRequest(r, true)
		if o.lastReview = string(review); err != nil {
			return nil, err
		}
	}
	response, err := o.next.RoundTrip(r)
	if err != nil || r.Method == http.MethodGet || r.URL.Query().Has("dryRun") || strings.HasSuffix(r.URL.Path, "reviews") {
		return response, err
	}
	_, path, _ := strings.Cut(r.URL.Path, "/namespaces/")
	_, path, _ = strings.Cut(path, "/")
	if o.writes = append(o.writes, r.Method+" "+path); o.dead() {
		return nil, errors.Join(errKilled, response.Body.Close())
	}
	return response, nil
}

// workloadWrites leaves out what it wrote to whyslow's own kinds.
func (o *operator) workloadWrites() []string {
	return slices.DeleteFunc(slices.Clone(o.writes), func(w string) bool {
		return w == "snapshot" || strings.Contains(w, " mitigations") || strings.Contains(w, " latencypolicies")
	})
}

func (s *site) restartOperator() {
	s.Helper()
	o, config := &operator{}, as(operatorUser)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		o.next = next
		return o
	})
	own, err := approval.New(s.Context(), config, kinds, mapper, feature)
	s.must(err)
	c, err := client.New(config, client.Options{Scheme: kinds, Mapper: mapper})
	s.must(err)
	o.advance = &controllers.AdvanceApprovals{Clock: clock.RealClock{}, Client: c, Stamps: own}
	o.reconciler = &controllers.MitigationReconciler{
		Clock: clock.RealClock{}, Client: c, Stamps: own, Sources: collect.Live{Reader: c}, Events: &events.FakeRecorder{}, Interval: time.Nanosecond,
		// It is never started: these pods serve no metrics.
		Recorder: recorder.New(nil, recorder.InCluster(c), recorder.Options{}),
		Snapshot: func(_ context.Context, pod *corev1.Pod, _ metav1.Object) (string, error) {
			o.writes = append(o.writes, "snapshot")
			return pod.Name, nil
		},
	}
	s.operator = o
}

// step reconciles once, and returns the Mitigation, or nil if it is gone.
func (s *site) step(name string) (*v1alpha1.Mitigation, error) {
	s.Helper()
	key, m := client.ObjectKey{Namespace: s.namespace, Name: name}, &v1alpha1.Mitigation{}
	result, failure := s.reconciler.Reconcile(s.Context(), ctrl.Request{NamespacedName: key})
	s.requeueAfter = result.RequeueAfter
	if s.patched {
		s.patched, s.afterPatch = false, nil
	}
	s.rollOut()
	if err := admin.Get(s.Context(), key, m); apierrors.IsNotFound(err) {
		return nil, failure
	} else if err != nil {
		s.Fatal(err)
	}
	if text, _ := yaml.Marshal(m); strings.Contains(string(text), apiKey) {
		s.Fatalf("the Mitigation holds the API key:\n%s", text)
	}
	return m, failure
}

func (s *site) until(name string, wanted func(*v1alpha1.Mitigation) bool) *v1alpha1.Mitigation {
	s.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		m, err := s.step(name)
		s.must(err)
		if wanted(m) {
			return m
		}
		if time.Now().After(deadline) || m != nil && m.Status.Phase == v1alpha1.PhaseRefused {
			text, _ := yaml.Marshal(m)
			s.Fatalf("the Mitigation is not as wanted:\n%s", text)
		}
	}
}

func ended(m *v1alpha1.Mitigation) bool   { return m.Status.Phase.Ended() }
func applied(m *v1alpha1.Mitigation) bool { return m.Status.AppliedAt != nil }
func gone(m *v1alpha1.Mitigation) bool    { return m == nil }

func in(phase v1alpha1.MitigationPhase) func(*v1alpha1.Mitigation) bool {
	return func(m *v1alpha1.Mitigation) bool { return m.Status.Phase == phase }
}

// wantUntouched reconciles some more, and checks the phase, its reason, and that no workload was written.
// Only a refusal may keep the Mitigation from being Ready, since that would block a sync.
func (s *site) wantUntouched(name string, phase v1alpha1.MitigationPhase, reason string) *v1alpha1.Mitigation {
	s.Helper()
	var m *v1alpha1.Mitigation
	for range 3 {
		m = s.until(name, func(*v1alpha1.Mitigation) bool { return true })
	}
	ready := meta.FindStatusCondition(m.Status.Conditions, v1alpha1.ConditionReady)
	if m.Status.Phase != phase || ready.Reason != reason || (ready.Status == metav1.ConditionTrue) == (phase == v1alpha1.PhaseRefused) {
		s.Fatalf("%s is %s with %+v, want %s for the reason %s", name, m.Status.Phase, ready, phase, reason)
	}
	if writes := s.workloadWrites(); len(writes) > 0 {
		s.Fatalf("the operator wrote %v", writes)
	}
	return m
}
