package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/internal/evidence"
)

// ReasonForbidden is the reason of the problem that a missing permission gives.
const ReasonForbidden = "Forbidden"

// reader fills a Workload.
type reader struct {
	client.Reader
	*Workload
}

// object holds the few fields that are used of a kind, so that no project's API module has to be linked,
// and so that writing it out gives those fields alone.
type object[Spec any] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec   `json:"spec"`
	Status            status `json:"status,omitzero"`
}

// status is what an Argo Rollout says of an update that was given up.
type status struct {
	Abort     bool         `json:"abort,omitempty"`
	AbortedAt *metav1.Time `json:"abortedAt,omitempty"`
	StableRS  string       `json:"stableRS,omitempty"`
}

func (r *reader) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: r.Ref.Namespace, Name: name}
}

func (r *reader) listMatching(ctx context.Context, list client.ObjectList, selector labels.Selector) error {
	return r.List(ctx, list, client.InNamespace(r.Ref.Namespace), client.MatchingLabelsSelector{Selector: selector})
}

func getObject[Spec any](ctx context.Context, r *reader, kind schema.GroupVersionKind, name string) (object[Spec], error) {
	var out object[Spec]
	var u unstructured.Unstructured
	u.SetGroupVersionKind(kind)
	if err := r.Get(ctx, r.key(name), &u); err != nil {
		return out, err
	}
	raw, err := u.MarshalJSON()
	if err != nil {
		return out, err
	}
	err = decode(raw, &out, kind.GroupKind())
	return out, err
}

// listOptional lists a kind that the cluster may lack or forbid. What is lost without it goes into the limits.
func listOptional[Spec any](ctx context.Context, r *reader, kind schema.GroupVersionKind, lost string) []object[Spec] {
	return listAs[object[Spec]](ctx, r, kind, lost)
}

func listAs[T any](ctx context.Context, r *reader, kind schema.GroupVersionKind, lost string) []T {
	objects, err := list[T](ctx, r, kind)
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	r.optional(err, "list "+resource.GroupResource().String(), lost)
	return objects
}

func list[T any](ctx context.Context, r *reader, kind schema.GroupVersionKind) (objects []T, err error) {
	var found unstructured.UnstructuredList
	found.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	err = r.List(ctx, &found, client.InNamespace(r.Ref.Namespace))
	for _, item := range found.Items {
		var o T
		item.SetGroupVersionKind(kind)
		if runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &o) == nil {
			objects = append(objects, o)
		}
	}
	return objects, err
}

// IsAbsent reports that the cluster has no such object, or does not serve its kind.
func IsAbsent(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }

// optional reports whether a read succeeded. A failure other than absence is noted, and the reading goes on.
func (r *reader) optional(err error, action, lost string) bool {
	var problem *evidence.Problem
	switch {
	case err == nil, IsAbsent(err):
	case apierrors.IsForbidden(err):
		r.limit(fmt.Sprintf("%s unknown: grant %q", lost, action))
	case errors.As(err, &problem):
		r.limit(fmt.Sprintf("%s unknown: %s", lost, problem.Message))
	default:
		r.limit(fmt.Sprintf("%s unknown: the API server did not answer %q", lost, action))
	}
	return err == nil
}

func (r *reader) limit(message string) {
	if !slices.Contains(r.limits, message) {
		r.limits = append(r.limits, message)
	}
}

// required explains the failure of a read that nothing can be done without.
func (r *reader) required(err error, action string) error {
	var problem *evidence.Problem
	switch {
	case errors.As(err, &problem):
		return problem
	case apierrors.IsForbidden(err):
		return &evidence.Problem{Reason: ReasonForbidden, Message: fmt.Sprintf("not allowed to %s%s; grant that permission", action, r.inNamespace())}
	}
	return fmt.Errorf("%s: %w", strings.TrimSpace(action+r.inNamespace()), err)
}

func (r *reader) inNamespace() string {
	if r.Ref.Namespace == "" {
		return ""
	}
	return fmt.Sprintf(" in namespace %q", r.Ref.Namespace)
}
