package controllers

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/history/policy"
	"whyslow.dev/whyslow/internal/history/snapshot"
)

// expiryInterval is how late a snapshot may be deleted for its age. The caps are checked after every new snapshot.
const expiryInterval = time.Minute

var (
	storedSnapshots = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "whyslow_snapshots_kept", Help: "Snapshots that are within the retention. Only the leader counts them.",
	})
	storedBytes = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "whyslow_snapshots_kept_bytes", Help: "Their size.",
	})
)

// RetentionReconciler deletes the snapshots that are past a limit. It never stands in the way of a new one.
type RetentionReconciler struct {
	Clock clock.PassiveClock
	// Client reads from the cache.
	Client   client.Client
	Policies policy.Policies
	Events   events.EventRecorder
}

// SetupWithManager starts the reconciler with the manager. All snapshots share the caps, and so one request.
func (r *RetentionReconciler) SetupWithManager(manager ctrl.Manager) error {
	all := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request { return []reconcile.Request{{}} })
	return ctrl.NewControllerManagedBy(manager).Named("retention").
		WatchesMetadata(snapshot.Metadata(), all).
		Watches(&v1alpha1.ClusterLatencyPolicy{}, all).
		WithEventFilter(predicate.GenerationChangedPredicate{}).
		Complete(r)
}

// Reconcile deletes the surplus.
func (r *RetentionReconciler) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	entries, err := snapshot.List(ctx, r.Client)
	if err != nil {
		return ctrl.Result{}, err
	}
	var limits snapshot.Limits
	if limits.ClusterBytes, limits.Of, err = r.Policies.Retention(ctx); err != nil {
		return ctrl.Result{}, err
	}
	if limits.Cited, err = r.cited(ctx); err != nil {
		return ctrl.Result{}, err
	}
	spent, early := snapshot.Surplus(entries, limits, r.Clock.Now())
	surplus, bytes := slices.Concat(spent, early), 0
	for _, e := range entries {
		bytes += e.Bytes
	}
	var deletions errgroup.Group
	deletions.SetLimit(2 * workers)
	failures := make([]error, len(surplus))
	for i, e := range surplus {
		bytes -= e.Bytes
		deletions.Go(func() error {
			s := snapshot.Metadata()
			s.Namespace, s.Name = e.Namespace, e.Name
			failures[i] = client.IgnoreNotFound(r.Client.Delete(ctx, s))
			return failures[i]
		})
	}
	storedSnapshots.Set(float64(len(entries) - len(surplus)))
	storedBytes.Set(float64(bytes))
	err = deletions.Wait()
	r.tellOfDropped(early, failures[len(spent):])
	if err != nil {
		return ctrl.Result{}, fmt.Errorf("deleting a snapshot: %w", err)
	}
	return ctrl.Result{RequeueAfter: expiryInterval}, nil
}

// tellOfDropped raises one event for each workload, so that a large rollout does not bring a flood of them.
func (r *RetentionReconciler) tellOfDropped(early []snapshot.Entry, failures []error) {
	byWorkload := map[[2]string][]snapshot.Entry{}
	for i, e := range early {
		if key := [2]string{e.Namespace, e.Workload}; failures[i] == nil {
			byWorkload[key] = append(byWorkload[key], e)
		}
	}
	for _, dropped := range byWorkload {
		// The last to go was worth the most.
		e, s := dropped[len(dropped)-1], snapshot.Metadata()
		s.Namespace, s.Name = e.Namespace, e.Name
		r.Events.Eventf(s, nil, corev1.EventTypeWarning, "SnapshotDropped", "Retain",
			"A retention cap cost %s %d of its snapshots before their time, among them this one (%s). "+
				"To keep more, raise maxPerWorkload or maxClusterSize in a ClusterLatencyPolicy.", e.Workload, len(dropped), e.Reason)
	}
}

func (r *RetentionReconciler) cited(ctx context.Context) (map[types.NamespacedName]bool, error) {
	var list v1alpha1.LatencyInvestigationList
	if err := r.Client.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing investigations: %w", err)
	}
	cited := map[types.NamespacedName]bool{}
	for i := range list.Items {
		inv := &list.Items[i]
		for _, name := range append([]string{inv.Status.Snapshot}, inv.Status.CitedSnapshots...) {
			cited[types.NamespacedName{Namespace: inv.Namespace, Name: name}] = true
		}
	}
	return cited, nil
}
