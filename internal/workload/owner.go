package workload

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"whyslow.dev/whyslow/internal/evidence"
)

const (
	lwsName     = "leaderworkerset.sigs.k8s.io/name"
	lwsWorker   = "leaderworkerset.sigs.k8s.io/worker-index"
	lwsRevision = "leaderworkerset.sigs.k8s.io/template-revision-hash"
)

// kind is a kind of controller that can be a target.
type kind struct {
	schema.GroupVersionKind
	shortName string
	// revisionLabel, on a pod, names its template.
	revisionLabel string
	// revisionNumber is the annotation that numbers a ReplicaSet. It is empty for kinds that keep ControllerRevisions.
	revisionNumber string
	// ordinals matches what follows the name in the names of pods that are numbered.
	ordinals string
}

var (
	deployment = &kind{
		GroupVersionKind: appsv1.SchemeGroupVersion.WithKind("Deployment"), shortName: "deploy",
		revisionLabel: appsv1.DefaultDeploymentUniqueLabelKey, revisionNumber: "deployment.kubernetes.io/revision",
	}
	rollout = &kind{
		GroupVersionKind: schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "Rollout"}, shortName: "ro",
		revisionLabel: "rollouts-pod-template-hash", revisionNumber: "rollout.argoproj.io/revision",
	}
	statefulSet = &kind{
		GroupVersionKind: appsv1.SchemeGroupVersion.WithKind("StatefulSet"), shortName: "sts",
		revisionLabel: appsv1.StatefulSetRevisionLabel, ordinals: `-[0-9]+`,
	}
	leaderWorkerSet = &kind{
		GroupVersionKind: schema.GroupVersionKind{Group: "leaderworkerset.x-k8s.io", Version: "v1", Kind: "LeaderWorkerSet"}, shortName: "lws",
		revisionLabel: lwsRevision, ordinals: `-[0-9]+(?:-[0-9]+)?`,
	}
	kinds = []*kind{deployment, rollout, statefulSet, leaderWorkerSet}
)

// kindNamed accepts the spellings that kubectl does. It returns nil for any other kind.
func kindNamed(group, name string) *kind {
	group, _, _ = strings.Cut(group, "/")
	for _, k := range kinds {
		lower := strings.ToLower(k.Kind)
		if slices.Contains([]string{lower, lower + "s", k.shortName}, strings.ToLower(cmp.Or(name, deployment.Kind))) && (group == "" || group == k.Group) {
			return k
		}
	}
	return nil
}

// IsKind reports one of kubectl's spellings of a kind that can be a target.
func IsKind(name string) bool { return name != "" && kindNamed("", name) != nil }

// SpelledOut gives a target's kind for any of kubectl's spellings, such as Deployment for deploy. Other names stay as they are.
func SpelledOut(group, name string) string {
	if k := kindNamed(group, name); k != nil {
		return k.Kind
	}
	return name
}

// ownerSpec covers the specs of all the kinds.
type ownerSpec struct {
	Replicas             *int32                  `json:"replicas,omitempty"`
	Selector             *metav1.LabelSelector   `json:"selector,omitempty"`
	Template             *corev1.PodTemplateSpec `json:"template,omitempty"`
	Strategy             strategy                `json:"strategy,omitzero"`
	WorkloadRef          *objectRef              `json:"workloadRef,omitempty"`
	LeaderWorkerTemplate *groupTemplate          `json:"leaderWorkerTemplate,omitempty"`
}

type groupTemplate struct {
	Leader *corev1.PodTemplateSpec `json:"leaderTemplate,omitempty"`
	Worker *corev1.PodTemplateSpec `json:"workerTemplate,omitempty"`
}

type objectRef struct {
	Kind      string `json:"kind,omitempty"`
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
}

// servingTemplate is the template of the pods that serve HTTP.
func (s ownerSpec) servingTemplate() *corev1.PodTemplateSpec {
	if group := s.LeaderWorkerTemplate; group != nil {
		return cmp.Or(group.Leader, group.Worker, &corev1.PodTemplateSpec{})
	}
	return cmp.Or(s.Template, &corev1.PodTemplateSpec{})
}

// owner is a controller of pods.
type owner struct {
	object[ownerSpec]
	kind     *kind
	replicas int32
	selector labels.Selector
	// revisions is never empty. The last is the current one.
	revisions  []*revision
	autoscaler *object[autoscalerSpec]
	// partial marks an owner of which a selector picks only some pods.
	partial bool
}

func (r *reader) findOwner(ctx context.Context) error {
	k := kindNamed(r.Ref.APIGroup, r.Ref.Kind)
	switch {
	case r.Ref.Name == "":
		return &evidence.Problem{Reason: "InvalidTarget", Message: "no target: name a workload or give a label selector"}
	case k == nil:
		return &evidence.Problem{Reason: "InvalidTarget", Message: fmt.Sprintf(
			"%s cannot be a target: name a Deployment, StatefulSet, LeaderWorkerSet or Argo Rollout, or select its pods by label",
			schema.GroupKind{Group: r.Ref.APIGroup, Kind: r.Ref.Kind})}
	}
	r.Ref.APIGroup, r.Ref.Kind = k.Group, k.Kind
	o, err := r.readOwner(ctx, k, r.Ref.Name)
	if IsAbsent(err) {
		return &evidence.Problem{Reason: ReasonTargetNotFound, Message: fmt.Sprintf(
			"there is no %s %q%s; check the kind, name and namespace with kubectl get %ss", k.Kind, r.Ref.Name, r.inNamespace(), strings.ToLower(k.Kind))}
	} else if err != nil {
		return r.required(err, fmt.Sprintf("get %ss.%s", strings.ToLower(k.Kind), k.Group))
	}
	r.owners, r.selector = []*owner{o}, o.selector
	pods, err := r.listPods(ctx, o.selector)
	for _, p := range pods {
		if o.owns(p.Pod) {
			p.owner, r.pods = o, append(r.pods, p)
		}
	}
	return err
}

func (r *reader) readOwner(ctx context.Context, k *kind, name string) (*owner, error) {
	found, err := getObject[ownerSpec](ctx, r, k.GroupVersionKind, name)
	if err != nil {
		return nil, err
	}
	if from := found.Spec.WorkloadRef; from != nil {
		source, err := getObject[ownerSpec](ctx, r, deployment.GroupVersionKind, from.Name)
		r.optional(err, "get deployments.apps", "the Rollout's template is")
		found.Spec.Template, found.Spec.Selector = source.Spec.Template, cmp.Or(found.Spec.Selector, source.Spec.Selector)
	}
	o := &owner{object: found, kind: k, replicas: *cmp.Or(found.Spec.Replicas, new(int32(1)))}
	selector := cmp.Or(found.Spec.Selector, &metav1.LabelSelector{MatchLabels: found.Spec.servingTemplate().Labels})
	if k == leaderWorkerSet {
		selector = &metav1.LabelSelector{MatchLabels: map[string]string{lwsName: name}}
	}
	if o.selector, err = metav1.LabelSelectorAsSelector(selector); err != nil {
		return nil, invalidObjects("the selector of %s %q is not valid: %v", k.Kind, name, err)
	}
	r.readRevisions(ctx, o)
	return o, nil
}

// controls reports whether o is the controller of a revision. Selectors overlap, so labels do not tell.
func (o *owner) controls(child metav1.Object) bool {
	ref := metav1.GetControllerOfNoCopy(child)
	if ref == nil {
		return strings.HasPrefix(child.GetName(), o.Name+"-") && !strings.Contains(child.GetName()[len(o.Name)+1:], "-")
	}
	return ref.Kind == o.kind.Kind && ref.Name == o.Name && (ref.UID == "" || o.UID == "" || ref.UID == o.UID)
}

func (o *owner) owns(p *corev1.Pod) bool {
	ref := metav1.GetControllerOfNoCopy(p)
	switch {
	case !o.selector.Matches(labels.Set(p.Labels)):
		return false
	case o.kind == leaderWorkerSet:
		return true
	case ref == nil:
		return matcher(PodPattern(o.kind.Kind, o.Name))(p.Name)
	case o.kind == statefulSet:
		return o.controls(p)
	}
	return ref.Kind == "ReplicaSet" && (o.revision(ref.Name) != nil || ref.Name == o.Name+"-"+p.Labels[o.kind.revisionLabel])
}

func (r *reader) listPods(ctx context.Context, selector labels.Selector) ([]*pod, error) {
	var list corev1.PodList
	if err := r.listMatching(ctx, &list, selector); err != nil {
		return nil, r.required(err, "list pods")
	}
	pods := make([]*pod, len(list.Items))
	for i := range list.Items {
		pods[i] = &pod{Pod: &list.Items[i]}
	}
	slices.SortFunc(pods, func(a, b *pod) int { return cmp.Compare(a.Name, b.Name) })
	return pods, nil
}
