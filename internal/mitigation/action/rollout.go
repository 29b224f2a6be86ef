package action

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/evidence"
)

// +kubebuilder:rbac:groups=apps,resources=deployments;statefulsets,verbs=get;patch

var (
	deploymentKind  = appsv1.SchemeGroupVersion.WithKind("Deployment")
	statefulSetKind = appsv1.SchemeGroupVersion.WithKind("StatefulSet")
	replicaSetKind  = appsv1.SchemeGroupVersion.WithKind("ReplicaSet")
	podKind         = corev1.SchemeGroupVersion.WithKind("Pod")
)

func typed[T any](fields map[string]any) (*T, error) {
	out := new(T)
	return out, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, out)
}

func (p *planner) isDeployment() bool { return p.target.GroupVersionKind() == deploymentKind }

func (p *planner) replicas() int64 { return int64(p.fleet.Target.DesiredReplicas.V) }

const undoAtAGoodTime = ", and nobody is watching; run whyslow undo at a good time"

// beginRollout goes with a change of the pod template.
func (p *planner) beginRollout(inPlace v1alpha1.InPlace) error {
	switch {
	case at[bool](p.target, "spec", "paused"):
		return refuse("RolloutPaused", "%s is paused and would replace no pod; run kubectl rollout resume first", referenceTo(p.target))
	case at[string](p.target, "spec", "updateStrategy", "type") == string(appsv1.OnDeleteStatefulSetStrategyType):
		return refuse("RolloutPaused", "%s has the OnDelete strategy and would replace no pod; make the change by hand", referenceTo(p.target))
	case p.isGroups() && !p.undoing && at[int64](p.target, "status", "observedGeneration") == 0:
		return refuse("Unsupported", "the controller of %s reports no observedGeneration, so its rollout cannot be followed; upgrade it, or make the change by hand", referenceTo(p.target))
	}
	if unprobed := p.isReadyBeforeItServes(); p.Unattended && (unprobed || p.endsEveryReplica() || p.undoing && p.needsTheLastReplicasGPU(inPlace)) {
		harm, cure := fmt.Sprintf("the rollout of %s would take its last replica down", referenceTo(p.target)), "a replica"
		if unprobed {
			harm, cure = harm+" while the model loads", "a readiness probe"
		}
		if !p.undoing {
			return refuse("LastWorkingReplica", "%s, and nobody is watching; approve it yourself with whyslow approve, or add %s first", harm, cure)
		}
		p.Postponed = harm + undoAtAGoodTime
	}
	for _, pod := range p.workload.Pods() {
		if pod.DeletionTimestamp == nil && pod.Spec.NodeName != "" {
			p.Restarts = append(p.Restarts, pod.Name)
		}
	}
	if inPlace == v1alpha1.InPlaceAlways {
		p.replaceInPlace()
	}
	return nil
}

// isReadyBeforeItServes reports a template with nothing to hold a rollout back while a new pod loads its model.
func (p *planner) isReadyBeforeItServes() bool {
	pod := at[map[string]any](p.target, p.podSpecPath()...)
	return p.countReady() > 0 && at[int64](p.target, "spec", "minReadySeconds") == 0 && pod["readinessGates"] == nil &&
		!slices.ContainsFunc(at[[]any](pod, "containers"), func(c any) bool { return at[any](c, "readinessProbe") != nil || at[any](c, "startupProbe") != nil })
}

// endsEveryReplica reports that the target's own strategy may end all ready pods before a new one is ready.
func (p *planner) endsEveryReplica() bool {
	ready, unavailable := p.countReady(), intstr.FromInt32(1)
	switch {
	case ready == 0 || p.fleet.Target.SurgesFirst:
		return false
	case at[string](p.target, "spec", "strategy", "type") == string(appsv1.RecreateDeploymentStrategyType):
		return true
	}
	if given := cmp.Or(at[any](p.target, "spec", "strategy", "rollingUpdate", "maxUnavailable"),
		at[any](p.target, "spec", "updateStrategy", "rollingUpdate", "maxUnavailable"),
		at[any](p.target, "spec", "rolloutStrategy", "rollingUpdateConfiguration", "maxUnavailable")); given != nil {
		unavailable = intstr.Parse(fmt.Sprint(given))
	}
	n, err := intstr.GetScaledValueFromIntOrPercent(&unavailable, int(p.replicas()), !p.isDeployment())
	if p.isDeployment() {
		ready = p.replicas() // It alone counts the pods that are down already among the unavailable.
	}
	return err != nil || int64(max(n, 1)) >= min(ready, p.replicas())
}

// needsTheLastReplicasGPU reports a lone pod that the change itself replaced in place. An undo that may not do so would never roll out.
func (p *planner) needsTheLastReplicasGPU(inPlace v1alpha1.InPlace) bool {
	switched := slices.ContainsFunc(p.Request.Record.Fields, func(f v1alpha1.ReplacedField) bool { return f.Purpose == forRollout })
	return p.replicas() <= 1 && p.countReady() > 0 && (inPlace == v1alpha1.InPlaceAlways || switched)
}

// replaceInPlace changes a strategy that cannot end an old pod before a new one is ready.
func (p *planner) replaceInPlace() {
	if endsTheLast := p.replicas() <= 1 && p.countReady() > 0; p.fleet.Target.SurgesFirst && (!p.Unattended || !endsTheLast) {
		p.replace(p.target, forRollout, map[string]any{"maxSurge": int64(0), "maxUnavailable": int64(1)}, "spec", "strategy", "rollingUpdate")
	}
}

// followRollout sees a changed template through, and restores the strategy once no old pod is left.
func (p *planner) followRollout(ctx context.Context, inPlace v1alpha1.InPlace) error {
	count := func(name string) int64 { return at[int64](p.target, "status", name) }
	stuck, available := p.unschedulable(), count("availableReplicas")
	if p.isGroups() {
		available = count("readyReplicas")
	}
	switch {
	case !p.hasSeenTemplate():
		p.waitFor("the rollout of %s to begin", referenceTo(p.target))
		return nil
	case p.hasOldPods():
		p.waitFor("the rollout of %s: %d of %d pods are new%s", referenceTo(p.target), count("updatedReplicas"), p.replicas(), stuck)
		return p.unblock(ctx, inPlace)
	case available < p.replicas():
		p.waitFor("the new pods of %s: %d of %d are available%s", referenceTo(p.target), available, p.replicas(), stuck)
		if err := p.evictOutdated(ctx); err != nil {
			return err
		}
	default:
		p.InEffect = true
	}
	return p.restore(ctx, forRollout)
}

func (p *planner) hasSeenTemplate() bool {
	return at[int64](p.target, "status", "observedGeneration") >= p.target.GetGeneration()
}

func (p *planner) hasOldPods() bool {
	return at[int64](p.target, "status", "updatedReplicas") < at[int64](p.target, "status", "replicas")
}

// unschedulable is a clause about a pod of the current template that finds no room, or "".
func (p *planner) unschedulable() string {
	current := p.fleet.Revisions[len(p.fleet.Revisions)-1].Name
	i := slices.IndexFunc(p.fleet.Replicas, func(r evidence.Replica) bool { return r.State == evidence.PodUnschedulable && r.Revision == current })
	if i < 0 {
		return ""
	}
	return "; " + p.fleet.Replicas[i].Name + " finds no room: " + p.fleet.Replicas[i].StateReason
}
