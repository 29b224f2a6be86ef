package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/collect"
	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/history/policy"
	"whyslow.dev/whyslow/internal/history/recorder"
	"whyslow.dev/whyslow/internal/report/conditions"
	"whyslow.dev/whyslow/internal/server/webhook"
	"whyslow.dev/whyslow/internal/text/shorten"
)

// maxNamedPods is the CRD's bound.
const maxNamedPods = 20

// PolicyReconciler reports what each policy of either kind covers, and opens its investigations.
// Recording does not wait for it: the tracker does that on every replica.
type PolicyReconciler struct {
	Clock clock.PassiveClock
	// Client reads policies and investigations from the cache.
	Client   client.Client
	Policies *policy.Tracker
	Recorder *recorder.Recorder
	// Sources is where the evidence on objectives comes from. Its Reader is not cached.
	Sources  collect.Live
	Events   events.EventRecorder
	Enforcer *webhook.Enforcer
	Census   *policy.Census
	// Interval is the time between two looks at a policy.
	Interval time.Duration

	// workloads spares the API server the reading of each workload at every check of its objectives.
	workloads *cache.Expiring
}

// SetupWithManager starts the reconciler with the manager, once for each kind.
func (r *PolicyReconciler) SetupWithManager(manager ctrl.Manager) error {
	r.workloads = cache.NewExpiring()
	start := func(kind client.Object, pass reconcile.Func) error {
		return ctrl.NewControllerManagedBy(manager).For(kind, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
			WithOptions(controller.Options{MaxConcurrentReconciles: workers}).Complete(pass)
	}
	// A policy may have been deleted while no operator ran, so pruning also runs at the start.
	atStart := source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		queue.Add(reconcile.Request{})
		return nil
	})
	prune := reconcile.Func(func(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
		return result(0, r.Enforcer.Prune(ctx))
	})
	return errors.Join(start(&v1alpha1.LatencyPolicy{}, r.reconcileOwn), start(&v1alpha1.ClusterLatencyPolicy{}, r.reconcileCluster),
		ctrl.NewControllerManagedBy(manager).Named("webhook-entries").WatchesRawSource(atStart).
			For(&v1alpha1.ClusterLatencyPolicy{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).Complete(prune))
}

func (r *PolicyReconciler) reconcileCluster(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	p := &v1alpha1.ClusterLatencyPolicy{}
	if err := r.Client.Get(ctx, request.NamespacedName, p); err != nil || !p.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	before := p.DeepCopy()
	pods, known, err := r.updateCoverage(ctx, p, p.Spec.NamespaceSelector, p.Spec.RecordingSpec, &p.Status)
	if !known {
		return result(primePoll, err)
	}
	next := r.evaluateObjectives(ctx, anyPolicy{p, "ClusterLatencyPolicy", policy.IncidentSpec{Objectives: p.Spec.Objectives, Investigations: p.Spec.Investigations}, &p.Status}, pods)
	_, err = patchStatus(ctx, r.Client, before, p)
	return result(soonerIfWaiting(&p.Status, next), err)
}

func (r *PolicyReconciler) reconcileOwn(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	p := &v1alpha1.LatencyPolicy{}
	if err := r.Client.Get(ctx, request.NamespacedName, p); err != nil || !p.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	before := p.DeepCopy()
	pods, known, err := r.updateCoverage(ctx, p, nil, p.Spec.RecordingSpec, &p.Status.PolicyStatus)
	if !known {
		return result(primePoll, err)
	}
	next := r.evaluateObjectives(ctx, anyPolicy{p, "LatencyPolicy", policy.IncidentSpec{Objectives: p.Spec.Objectives, Investigations: p.Spec.Investigations}, &p.Status.PolicyStatus}, pods)
	_, err = patchStatus(ctx, r.Client, before, p)
	return result(soonerIfWaiting(&p.Status.PolicyStatus, next), err)
}

// soonerIfWaiting looks again soon at a policy whose webhook does not answer yet, as is usual just after a start.
func soonerIfWaiting(status *v1alpha1.PolicyStatus, next time.Duration) time.Duration {
	if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReconciling) {
		return min(next, 2*minRetry)
	}
	return next
}

// updateCoverage fills in the status, and returns the selected pods. It changes nothing while they are still being listed,
// or while the API server is taking up new webhook entries.
func (r *PolicyReconciler) updateCoverage(ctx context.Context, p client.Object, namespaces *metav1.LabelSelector, spec v1alpha1.RecordingSpec,
	status *v1alpha1.PolicyStatus,
) (pods []*corev1.Pod, known bool, err error) {
	fresh := v1alpha1.PolicyStatus{Conditions: status.Conditions, ObservedGeneration: p.GetGeneration(), Incidents: status.Incidents, OpenedAt: status.OpenedAt}
	mark := func(holds, reason, message string) {
		conditions.Mark(&fresh.Conditions, p.GetGeneration(), holds, reason, shorten.Text(message, maxNoteBytes))
		*status = fresh
	}
	rule, err := policy.RuleOf(p.GetNamespace(), namespaces, spec)
	if err != nil {
		mark(v1alpha1.ConditionStalled, "InvalidSelector", err.Error())
		return nil, true, nil
	}
	if pods, known = r.Policies.Covered(ctx, rule); !known {
		return nil, false, nil
	}
	if policy.Intercepts(spec.Mode) {
		err = r.Enforcer.Check(ctx, p, pods)
	}
	problem := asProblem(err)
	if problem == nil && err != nil {
		return nil, false, err
	} else if problem != nil && problem.Reason == webhook.ReasonArming {
		return nil, false, nil
	}
	missed, err := r.Census.Missed(ctx, rule, r.Clock.Now())
	if err != nil {
		return nil, false, err
	}
	fresh.MissedPods, fresh.Missed = int32(len(missed)), missed[:min(len(missed), maxNamedPods)]
	r.count(ctx, pods, problem == nil || problem.Reason == webhook.ReasonBlocking, &fresh)
	switch {
	case problem == nil:
		mark(v1alpha1.ConditionReady, "InForce", fmt.Sprintf("Running pods that it covers: %d, of which %d cannot be scraped, "+
			"and %d could go without a snapshot while the operator is down. vLLM pods that it misses: %d.",
			fresh.CoveredPods, fresh.UnscrapablePods, fresh.FailOpenPods, fresh.MissedPods))
	case problem.Reason == webhook.ReasonMissing:
		fresh.FailOpenPods = fresh.CoveredPods
		mark(v1alpha1.ConditionStalled, problem.Reason, problem.Message)
	default:
		mark(v1alpha1.ConditionReconciling, problem.Reason, problem.Message)
	}
	return pods, true, nil
}

func (r *PolicyReconciler) count(ctx context.Context, pods []*corev1.Pod, armed bool, status *v1alpha1.PolicyStatus) {
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	problems := map[string]map[string]*evidence.Problem{}
	for _, pod := range pods {
		if pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil {
			continue
		}
		status.CoveredPods++
		if !r.Policies.FailsClosed(ctx, pod, armed) {
			status.FailOpenPods++
		}
		owner := policy.RecorderName(pod)
		if problems[owner] == nil {
			problems[owner] = r.Recorder.Problems(owner)
		}
		if problem := problems[owner][pod.Name]; problem != nil {
			if status.UnscrapablePods++; status.UnscrapablePods <= maxNamedPods {
				status.Unscrapable = append(status.Unscrapable, v1alpha1.UnscrapablePod{
					Namespace: pod.Namespace, Name: pod.Name, Reason: problem.Reason, Message: problem.Message,
				})
			}
		}
	}
}
