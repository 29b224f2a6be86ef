package action

import (
	"context"
	"fmt"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/evidence"
)

// +kubebuilder:rbac:groups=autoscaling,resources=horizontalpodautoscalers,verbs=get;patch
// +kubebuilder:rbac:groups=keda.sh,resources=scaledobjects,verbs=get;patch
// +kubebuilder:rbac:groups=argoproj.io,resources=rollouts,verbs=get;patch
// +kubebuilder:rbac:groups=leaderworkerset.x-k8s.io,resources=leaderworkersets,verbs=get;patch

var (
	hpaKind          = autoscalingv2.SchemeGroupVersion.WithKind("HorizontalPodAutoscaler")
	scaledObjectKind = schema.GroupVersionKind{Group: "keda.sh", Version: "v1alpha1", Kind: "ScaledObject"}
)

// floor is the field that says how few replicas there may be: an autoscaler's minimum, or the count itself.
type floor struct {
	object *object
	// ceiling is empty for the count itself.
	field, ceiling string
	value          int64
}

func (p *planner) readFloor(ctx context.Context) (floor, error) {
	// Taking an unreadable autoscaler for none would start a fight with it.
	if source := p.fleet.Sources[0]; strings.Contains(source.Message, "the autoscaler is unknown") {
		return floor{}, refuse("AutoscalerUnknown", "%s", source.Message)
	}
	if why := p.fleet.Target.Unscalable; why != "" && !p.undoing {
		return floor{}, refuse("AutoscalerUnsupported", "%s", why)
	}
	kindName, name, isAutoscaled := strings.Cut(p.fleet.Target.Autoscaler, "/")
	if !isAutoscaled {
		return floor{object: p.target, field: "replicas", value: p.replicas()}, nil
	}
	f, kind := floor{field: "minReplicas", ceiling: "maxReplicas"}, hpaKind
	if kindName == scaledObjectKind.Kind {
		f, kind = floor{field: "minReplicaCount", ceiling: "maxReplicaCount"}, scaledObjectKind
	}
	var err error
	if f.object, err = p.get(ctx, kind, name); err == nil && f.object == nil {
		err = refuse("AutoscalerUnknown", "%s was just deleted", p.fleet.Target.Autoscaler)
	}
	f.value = at[int64](f.object, "spec", f.field)
	return f, err
}

func (p *planner) raise(f floor, replicas int64) {
	p.replace(f.object, forAction, replicas, "spec", f.field)
	if f.ceiling != "" && p.fleet.Target.MaxReplicas.Below(float64(replicas)) {
		p.replace(f.object, forAction, replicas, "spec", f.ceiling)
	}
}

type scale v1alpha1.Scale

func (a scale) forward(ctx context.Context, p *planner) error {
	f, err := p.readFloor(ctx)
	switch {
	case err != nil:
		return err
	case f.value >= int64(a.Replicas):
		p.conclude(Applied, "spec.%s of %s is %d", f.field, referenceTo(f.object), f.value)
		if p.InEffect = true; p.countReady() < int64(a.Replicas) {
			p.waitFor("%d pods to be ready: %d are%s", a.Replicas, p.countReady(), p.unschedulable())
		}
	case f.value == int64(a.From):
		p.conclude(NotApplied, "raise spec.%s of %s from %d to %d", f.field, referenceTo(f.object), a.From, a.Replicas)
		p.raise(f, int64(a.Replicas))
	default:
		p.conclude(Stale, "spec.%s of %s is now %d, not %d as when this change was made; investigate again", f.field, referenceTo(f.object), f.value, a.From)
	}
	return nil
}

func (a scale) backward(ctx context.Context, p *planner, why UndoReason) error {
	if p.target == nil {
		return nil
	}
	f, err := p.readFloor(ctx)
	switch {
	case err != nil:
		return err
	case len(p.Request.Record.Objects) == 0: // ForSource turns round what others wrote.
		p.change(f.object, int64(a.From), "spec", f.field)
		return nil
	case !p.wrote(referenceTo(f.object)):
		p.skip(forAction, "%s sets the replica count now", referenceTo(f.object))
		return nil
	case why == Deleted:
		p.keepsChange, p.Message = f.value == int64(a.Replicas), "the replicas stay"
		return nil
	}
	if f.value != int64(a.Replicas) {
		// The maximum stays too: the earlier one could be below someone's new minimum.
		_, err := p.stillReplaced(ctx, forAction)
		return err
	}
	if p.Message = "put the replica count back"; p.Unattended && a.From == 0 && f.ceiling == "" && p.countReady() > 0 {
		p.Postponed = fmt.Sprintf("%s would have no replica left", referenceTo(p.target)) + undoAtAGoodTime
	}
	return p.restore(ctx, forAction)
}

func (p *planner) countReady() (ready int64) {
	for _, r := range p.fleet.Replicas {
		if r.State == evidence.PodReady && !r.Worker {
			ready++
		}
	}
	return ready
}
