// Package workload reads what Kubernetes knows about a target: its pods, revisions, events, autoscaler
// and routes. It reads through a client.Reader that is live or filled from objects.yaml, and never reads a Secret.
package workload

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/vllm/cmdline"
)

// +kubebuilder:rbac:groups="",resources=pods;services;events,verbs=list
// +kubebuilder:rbac:groups="",resources=configmaps;nodes,verbs=get
// +kubebuilder:rbac:groups=apps,resources=deployments;statefulsets,verbs=get
// +kubebuilder:rbac:groups=apps,resources=replicasets;controllerrevisions,verbs=list
// +kubebuilder:rbac:groups=argoproj.io,resources=rollouts,verbs=get
// +kubebuilder:rbac:groups=leaderworkerset.x-k8s.io,resources=leaderworkersets,verbs=get
// +kubebuilder:rbac:groups=autoscaling,resources=horizontalpodautoscalers,verbs=list
// +kubebuilder:rbac:groups=keda.sh,resources=scaledobjects,verbs=list
// +kubebuilder:rbac:groups=autoscaling.aibrix.ai,resources=podautoscalers,verbs=list
// +kubebuilder:rbac:groups=traefik.io,resources=ingressroutes,verbs=list
// +kubebuilder:rbac:groups=gateway.networking.k8s.io,resources=gateways;gatewayclasses,verbs=get
// +kubebuilder:rbac:groups=networking.k8s.io,resources=ingresses,verbs=list
// +kubebuilder:rbac:groups=gateway.networking.k8s.io,resources=httproutes,verbs=list
// +kubebuilder:rbac:groups=inference.networking.k8s.io;inference.networking.x-k8s.io,resources=inferencepools,verbs=list

// ReasonTargetNotFound is the reason of the problem that a missing target gives.
const ReasonTargetNotFound = "TargetNotFound"

// Ref names a target: an object by Kind and Name, or pods by Selector.
type Ref struct {
	Namespace, APIGroup, Kind, Name string
	Selector                        *metav1.LabelSelector
	// Container and Port override detection.
	Container string
	Port      int
}

// RefOf returns the workload that an investigation names.
func RefOf(inv *v1alpha1.LatencyInvestigation) Ref {
	ref := Ref{Namespace: inv.Namespace, Selector: inv.Spec.Selector, Container: inv.Spec.Container, Port: int(inv.Spec.Port)}
	if target := inv.Spec.TargetRef; target != nil {
		ref.APIGroup, ref.Kind, ref.Name = target.APIGroup, target.Kind, target.Name
	}
	return ref
}

// Workload is a target as it was at one moment.
type Workload struct {
	// Ref is the reference with its kind and group spelled out.
	Ref Ref

	selector labels.Selector
	// owners holds the target, or for a selector every controller of a matching pod.
	owners     []*owner
	lineages   []lineage
	pods       []*pod
	events     []event
	routes     routes
	rateLimits []rateLimit
	// limits says what could not be read.
	limits []string
}

// Read reads a target. A live reader should be uncached: a cached one would watch every kind that is read here.
// An error that the user can mend is a *evidence.Problem.
func Read(ctx context.Context, c client.Reader, ref Ref) (*Workload, error) {
	w, err := Locate(ctx, c, ref)
	if err != nil {
		return nil, err
	}
	r := &reader{Reader: c, Workload: w}
	r.readNodes(ctx)
	r.readAutoscalers(ctx)
	r.readEvents(ctx)
	r.readRoutes(ctx)
	r.readRateLimits(ctx)
	for _, o := range r.owners {
		r.dateRevisions(o)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return r.Workload, nil
}

// Locate reads only as much of a target as Endpoints, Pods and Selector need.
func Locate(ctx context.Context, c client.Reader, ref Ref) (*Workload, error) {
	r := &reader{Reader: c, Workload: &Workload{Ref: ref}}
	find := r.findOwner
	if ref.Selector != nil {
		find = r.findBySelector
	}
	if err := find(ctx); err != nil {
		return nil, err
	}
	return r.located(ctx)
}

// UIDOf returns the UID of a named target, and "" where there is none or it may not be read.
func UIDOf(ctx context.Context, c client.Reader, ref Ref) (types.UID, error) {
	k := kindNamed(ref.APIGroup, ref.Kind)
	if k == nil {
		return "", nil
	}
	o, err := getObject[struct{}](ctx, &reader{Reader: c, Workload: &Workload{Ref: ref}}, k.GroupVersionKind, ref.Name)
	if IsAbsent(err) || apierrors.IsForbidden(err) {
		return "", nil
	}
	return o.UID, err
}

// LocateAmong is Locate for pods that the caller has already. It reads only the ConfigMaps that they name.
func LocateAmong(ctx context.Context, c client.Reader, namespace string, selector labels.Selector, pods []*corev1.Pod) (*Workload, error) {
	r := &reader{Reader: c, Workload: &Workload{Ref: Ref{Namespace: namespace}, selector: selector}}
	for _, p := range pods {
		r.pods = append(r.pods, &pod{Pod: p})
	}
	return r.located(ctx)
}

func (r *reader) located(ctx context.Context) (*Workload, error) {
	if err := cmp.Or(r.readLaunches(ctx), ctx.Err()); err != nil {
		return nil, err
	}
	r.lineages = lineagesOf(r.owners)
	return r.Workload, nil
}

// Evidence returns the Target, Routes, Limits, Replicas (without metrics), Revisions, Drift, Events and the "kubernetes" Source.
// Its slices are the caller's own; the maps in each Launch are shared and must not be changed.
func (w *Workload) Evidence() *evidence.Evidence {
	ev := &evidence.Evidence{Target: w.target(), Routes: w.routes.evidence(), Limits: w.rateLimitEvidence(), Events: w.reducedEvents()}
	for _, p := range w.pods {
		replica := p.replica()
		replica.Workload = w.nameAmongSeveral(p.owner)
		ev.Replicas = append(ev.Replicas, replica)
	}
	for _, line := range w.lineages {
		o := line[len(line)-1]
		name := w.nameAmongSeveral(o)
		for _, revision := range line.history() {
			revision.Workload = name
			ev.Revisions = append(ev.Revisions, revision)
		}
		for _, change := range w.drift(o) {
			change.Workload = name
			ev.Drift = append(ev.Drift, change)
		}
		if name != "" {
			ev.Workloads = append(ev.Workloads, (&Workload{Ref: Ref{Namespace: w.Ref.Namespace, Kind: o.kind.Kind, Name: name}, owners: []*owner{o}}).target())
		}
	}
	if len(w.lineages) > 1 {
		slices.SortStableFunc(ev.Revisions, func(a, b evidence.Revision) int { return a.At.Compare(b.At) })
	}
	state := evidence.SourceComplete
	if len(w.limits) > 0 {
		state = evidence.SourcePartial
	}
	ev.Sources = []evidence.Source{{Name: "kubernetes", State: state, Message: strings.Join(w.limits, "; ")}}
	return ev
}

// nameAmongSeveral is empty unless a selector has matched the pods of several workloads.
func (w *Workload) nameAmongSeveral(o *owner) string {
	for _, line := range w.lineages {
		if len(w.lineages) > 1 && slices.Contains(line, o) {
			return line[len(line)-1].Name
		}
	}
	return ""
}

func (w *Workload) target() evidence.Target {
	target := evidence.Target{Namespace: w.Ref.Namespace, Kind: w.Ref.Kind, Name: w.Ref.Name}
	if w.Ref.Selector != nil {
		target.Kind, target.Name = "Selector", w.selector.String()
	}
	if slices.ContainsFunc(w.owners, func(o *owner) bool { return o.partial }) {
		return target
	}
	ceiling := evidence.Of(0)
	for _, o := range w.owners {
		desired := evidence.Of(float64(o.replicas))
		target.DesiredReplicas = target.DesiredReplicas.PlusKnown(desired)
		target.SurgesFirst, target.Unscalable = target.SurgesFirst || o.surgesFirst(), cmp.Or(target.Unscalable, o.unscalable())
		if parent := metav1.GetControllerOfNoCopy(o); parent != nil && (o.replicas > 0 || target.Parent == "") {
			target.Parent = parent.Kind + "/" + parent.Name
			if service := o.Labels[knativeService]; service != "" {
				target.Parent = "the Knative Service " + service
			}
		}
		if o.autoscaler != nil {
			target.MinReplicas = target.MinReplicas.PlusKnown(evidence.Of(float64(o.autoscaler.Spec.MinReplicas + o.autoscaler.Spec.MinReplicaCount)))
			target.Autoscaler, desired = cmp.Or(target.Autoscaler, o.autoscaler.Kind+"/"+o.autoscaler.Name), o.autoscaler.Spec.ceiling()
		}
		ceiling = ceiling.Plus(desired)
	}
	if target.Autoscaler != "" {
		target.MaxReplicas = ceiling
	}
	return target
}

// Scope says which series belong to the target.
func (w *Workload) Scope() evidence.Scope {
	scope := evidence.Scope{
		Namespace: w.Ref.Namespace, PodPattern: w.podPattern(),
		Services: names(w.routes.services), HTTPRoutes: names(w.routes.httpRoutes),
		Ingresses: names(w.routes.ingresses), InferencePools: names(w.routes.pools), IngressRoutePattern: w.routes.ingressRoutePattern,
	}
	var containers []string
	for _, spec := range w.servingSpecs() {
		containers = append(containers, spec.Container)
		scope.Models = append(scope.Models, spec.ServedNames...)
		if len(spec.ServedNames) == 0 && spec.Model != "" && spec.Engine != "" {
			scope.Models = append(scope.Models, spec.Model)
		}
	}
	if containers = distinct(containers); len(containers) == 1 {
		scope.Container = containers[0]
	}
	scope.Models = distinct(scope.Models)
	return scope
}

func (w *Workload) servingSpecs() []*cmdline.Spec {
	var specs []*cmdline.Spec
	for _, p := range w.pods {
		if !p.isWorker() {
			specs = append(specs, p.spec)
		}
	}
	for _, o := range w.owners {
		specs = append(specs, o.current().spec)
	}
	return specs
}

// Selector selects the target's pods. Other workloads' pods may match it too.
func (w *Workload) Selector() labels.Selector { return w.selector }

// Pods returns the target's pods as they were read, by name. They are not masked.
func (w *Workload) Pods() []*corev1.Pod {
	pods := make([]*corev1.Pod, len(w.pods))
	for i, p := range w.pods {
		pods[i] = p.Pod
	}
	return pods
}

// Template returns the launch of a revision, which tells where to edit it, or nil for an unknown revision.
func (w *Workload) Template(revisionName string) *cmdline.Spec {
	for _, o := range w.owners {
		if rev := o.revision(revisionName); rev != nil {
			return rev.spec
		}
	}
	return nil
}

func distinct(values []string) []string {
	slices.Sort(values)
	return slices.Compact(values)
}

func names[T any, P interface {
	*T
	GetName() string
}](objects []T) []string {
	var out []string
	for i := range objects {
		out = append(out, P(&objects[i]).GetName())
	}
	return distinct(out)
}
