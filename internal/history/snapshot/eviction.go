package snapshot

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
)

const (
	// attemptLasts is how long the snapshot of one attempt to evict a pod stands for the retries that a disruption budget refuses.
	attemptLasts = 10 * time.Minute
	// unopposedLasts is the same where something else refuses, such as another webhook. It is short, since any retry may be the last.
	unopposedLasts = 30 * time.Second
)

// TakeBeforeEviction is Take, except for a retry that needs no new snapshot. A drain retries every few seconds.
// The budget is asked after the webhook, so it is read here: the attempt that it lets through gets the final counters.
func (t *Taker) TakeBeforeEviction(ctx context.Context, pod *corev1.Pod, trigger Trigger) error {
	refused := t.budgetRefuses(ctx, pod)
	if _, isRetry := t.unopposed.Get(pod.UID); isRetry && !refused || refused && t.hasAttempt(ctx, pod) {
		return nil
	}
	_, err := t.Take(ctx, pod, trigger)
	if err == nil && !refused {
		t.unopposed.Set(pod.UID, nil, unopposedLasts)
	}
	return err
}

func (t *Taker) hasAttempt(ctx context.Context, pod *corev1.Pod) bool {
	entries, _ := List(ctx, t.store.Client, client.InNamespace(pod.Namespace), client.MatchingLabels{podUIDLabel: string(pod.UID)})
	return slices.ContainsFunc(entries, func(e Entry) bool {
		return e.Reason == v1alpha1.SnapshotEvicted && time.Since(e.TakenAt) < attemptLasts
	})
}

func (t *Taker) budgetRefuses(ctx context.Context, pod *corev1.Pod) bool {
	var budgets policyv1.PodDisruptionBudgetList
	return t.store.Client.List(ctx, &budgets, client.InNamespace(pod.Namespace)) == nil && slices.ContainsFunc(budgets.Items, func(budget policyv1.PodDisruptionBudget) bool {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		return err == nil && selector.Matches(labels.Set(pod.Labels)) && budget.Status.DisruptionsAllowed == 0
	})
}
