package action

import (
	"context"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/workload/podpolicy"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=get;patch
// +kubebuilder:rbac:groups="",resources=nodes,verbs=get
// +kubebuilder:rbac:groups="",resources=pods/eviction,verbs=create

// pinnedPod returns the pod if it is still the pinned one and not on its way out.
func (p *planner) pinnedPod(ctx context.Context, ref v1alpha1.PodReference) (*object, error) {
	pod, err := p.get(ctx, podKind, ref.Pod)
	if pod == nil || string(pod.GetUID()) != ref.UID || pod.GetDeletionTimestamp() != nil {
		return nil, err
	}
	return pod, nil
}

// concludeGone is for a pod that no longer serves: by this action's doing, or not.
func (p *planner) concludeGone(name, outcome string) {
	if !p.wrote(v1alpha1.ObjectReference{APIVersion: podKind.Version, Kind: podKind.Kind, Namespace: p.namespace(), Name: name}) {
		p.conclude(Stale, "the pod %s for which this was made is gone", name)
		return
	}
	p.conclude(Applied, "%s %s", name, outcome)
	// A replacement that finds no GPU may never come, and the fleet is then judged without it.
	if p.InEffect = true; p.countReady() < p.replicas() && p.unschedulable() == "" {
		p.waitFor("the replacement of %s", name)
	}
}

// requireDispensable refuses a pod that is not the target's, or is its last working replica.
func (p *planner) requireDispensable(name string) error {
	i := slices.IndexFunc(p.fleet.Replicas, func(r evidence.Replica) bool { return r.Name == name })
	if i < 0 {
		return refuse("NotOfTarget", "the pod %s does not belong to %s", name, referenceTo(p.target))
	}
	if evidence.IsLastWorking(p.fleet.Replicas, p.fleet.Replicas[i], p.Stalled) {
		return refuse("LastWorkingReplica", "%s is the last working replica of %s; add one first", name, referenceTo(p.target))
	}
	return nil
}

// restart evicts, so that a disruption budget has its say.
type restart v1alpha1.PodReference

func (a restart) forward(ctx context.Context, p *planner) error {
	pod, err := p.pinnedPod(ctx, v1alpha1.PodReference(a))
	if err != nil {
		return err
	} else if pod == nil {
		p.concludeGone(a.Pod, "was evicted")
		return nil
	}
	p.conclude(NotApplied, "evict %s", a.Pod)
	p.draft(verbEvict, pod, nil)
	p.Restarts = []string{a.Pod}
	return p.requireDispensable(a.Pod)
}

func (restart) backward(_ context.Context, p *planner, _ UndoReason) error {
	p.Message = "a restart cannot be undone"
	return nil
}

// isolate takes labels off a pod, so that its Services drop it and its ReplicaSet replaces it.
type isolate v1alpha1.PodReference

func (a isolate) forward(ctx context.Context, p *planner) error {
	pod, err := p.pinnedPod(ctx, v1alpha1.PodReference(a))
	if err != nil {
		return err
	} else if pod == nil || p.isOurs(pod) {
		p.concludeGone(a.Pod, "has lost the labels that routes select by")
		return nil
	}
	if err := p.requireDispensable(a.Pod); err != nil {
		return err
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner == nil || owner.Kind != replicaSetKind.Kind {
		return refuse("Unsupported", "only a ReplicaSet replaces a pod that is still there; cordon the node of %s and restart it instead", a.Pod)
	}
	p.conclude(NotApplied, "take %s out of routing; capacity falls until it is replaced. To keep other pods off its node: kubectl cordon %s",
		a.Pod, at[string](pod, "spec", "nodeName"))
	removed := p.labelsThatSelect(pod.GetLabels())
	if err := p.requireSamePolicies(ctx, pod.GetLabels(), removed, fmt.Sprintf("kubectl cordon %s, then restart the pod", at[string](pod, "spec", "nodeName"))); err != nil {
		return err
	}
	for _, key := range removed {
		p.replace(pod, forAction, nil, "metadata", "labels", key)
	}
	p.replace(pod, forAction, p.id(), "metadata", "labels", AddedByLabel)
	return nil
}

// backward brings the pod back only after harm. Otherwise it is still the bad one, and is evicted.
func (a isolate) backward(ctx context.Context, p *planner, why UndoReason) error {
	pod, err := p.pinnedPod(ctx, v1alpha1.PodReference(a))
	switch {
	case err != nil || !p.isOurs(pod):
		p.Message = "the pod is gone, or was no longer isolated"
		return err
	case why == Harmful:
		p.Message = "return " + a.Pod + " to routing"
		return p.restore(ctx, forAction)
	}
	if name := at[string](pod, "spec", "nodeName"); p.Mitigation.GetDeletionTimestamp() == nil && name != "" {
		node, err := p.lookUp(ctx, v1alpha1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: name})
		if err != nil {
			return err
		}
		switch {
		case node == nil || at[bool](node, "spec", "unschedulable"):
		case why == Expired:
			p.Postponed = fmt.Sprintf("%s keeps its GPU from other pods until its node is cordoned: kubectl cordon %s. If the GPU is sound, delete the Mitigation", a.Pod, name)
		default:
			p.skip(forAction, "%s stays, to keep its GPU from other pods; kubectl cordon %s, then delete the pod", a.Pod, name)
			return nil
		}
	}
	p.Message, p.Restarts = "evict the isolated "+a.Pod, []string{a.Pod}
	p.draft(verbEvict, pod, nil)
	return nil
}

// labelsThatSelect gives the keys to remove so that neither the target nor a route to it selects a pod.
// All of the target's own go, since a router may watch pods by any of them.
func (p *planner) labelsThatSelect(podLabels map[string]string) []string {
	left := labels.Set(maps.Clone(podLabels))
	delete(left, appsv1.DefaultDeploymentUniqueLabelKey)
	own, _ := p.workload.Selector().Requirements()
	for _, requirement := range own {
		delete(left, requirement.Key())
	}
	for _, selector := range p.workload.RouteSelectors() {
		requirements, _ := selector.Requirements()
		for _, requirement := range requirements {
			if selector.Matches(left) {
				delete(left, requirement.Key())
			}
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(podLabels)), left.Has)
}

// requireSamePolicies refuses to take labels off a pod by which a policy guards it.
func (p *planner) requireSamePolicies(ctx context.Context, podLabels labels.Set, removed []string, instead string) error {
	left := labels.Merge(podLabels, labels.Set{AddedByLabel: p.id()})
	for _, key := range removed {
		delete(left, key)
	}
	escaped, err := podpolicy.Escapes(ctx, p.reader, p.namespace(), podLabels, left)
	if err == nil && len(escaped) > 0 {
		return refuse("WouldEscapePolicy", "%s selects by a label that this action takes away, so the pod would keep its Secrets and could lose that guard; instead: %s",
			escaped[0], instead)
	}
	return err
}
