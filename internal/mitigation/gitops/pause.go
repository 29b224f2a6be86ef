package gitops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/workload"
)

// +kubebuilder:rbac:groups=argoproj.io,resources=applications,verbs=get;list;patch

// pausedAtRevision, on an Application, holds the Git revision that lacked the fix.
const pausedAtRevision = "whyslow.dev/paused-at-revision"

// ApplicationKind is Argo CD's.
var ApplicationKind = schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "Application"}

var fluxSwitches = map[Tool]string{
	FluxKustomization: "kustomize.toolkit.fluxcd.io/reconcile",
	FluxHelmRelease:   "helm.toolkit.fluxcd.io/driftDetection",
}

// Switch is a field that pauses a sync while it holds Value. A nil Value is the field's absence.
type Switch struct {
	Object *unstructured.Unstructured
	Path   []string
	Value  any
}

// Pause lists what to set so that the owner leaves an object alone. It lists nothing where the owner already does.
// A refusal is a *evidence.Problem.
func (o Owner) Pause(ctx context.Context, r client.Reader, object *unstructured.Unstructured) ([]Switch, error) {
	switch o.Tool {
	case Helm:
		return nil, nil
	case FluxKustomization, FluxHelmRelease:
		name := fluxSwitches[o.Tool]
		if object.GetAnnotations()[name] == "disabled" || object.GetLabels()[name] == "disabled" {
			return nil, nil
		}
		// An annotation would be copied to the ReplicaSet, and come back with kubectl rollout undo.
		return []Switch{{object, []string{"metadata", "labels", name}, "disabled"}}, nil
	case ArgoCD:
		return o.pauseApplication(ctx, r)
	}
	return nil, cannotPause("%s writes %s/%s and cannot be paused; make the change in it", o, object.GetKind(), object.GetName())
}

func cannotPause(format string, args ...any) error {
	return &evidence.Problem{Reason: "CannotPause", Message: fmt.Sprintf(format, args...)}
}

func (o Owner) pauseApplication(ctx context.Context, r client.Reader) ([]Switch, error) {
	byHand := fmt.Sprintf("pause the whole app with `argocd app set %s --sync-policy none`, then approve with gitOps: Direct", o.Name)
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(ApplicationKind.GroupVersion().WithKind("ApplicationList"))
	if err := r.List(ctx, &list, client.InNamespace(o.Namespace), client.MatchingFields{"metadata.name": o.Name}); err != nil &&
		!workload.IsAbsent(err) && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("looking for %s: %w", o, err)
	}
	if len(list.Items) != 1 {
		return nil, cannotPause("%s is not to be found in this cluster; %s", o, byHand)
	}
	app := &list.Items[0]
	if !deploysHere(app) {
		return nil, cannotPause("%s of this cluster seems to deploy to another one; find the right one, %s", o, byHand)
	}
	automated, isAutomated, _ := unstructured.NestedMap(app.Object, "spec", "syncPolicy", "automated")
	if !isAutomated || automated["enabled"] == false {
		return nil, nil
	}
	if above := OwnerOf(ApplicationKind.GroupKind(), app); above.Tool != "" || len(app.GetOwnerReferences()) > 0 {
		return nil, cannotPause("%s belongs to %s, which would undo a pause; stop that first, %s", o, cmp.Or(above.String(), "another resource"), byHand)
	}
	return []Switch{
		{app, []string{"metadata", "annotations", pausedAtRevision}, revisionOf(app)},
		{app, []string{"spec", "syncPolicy", "automated"}, nil},
	}, nil
}

// deploysHere is false for an Application of the same name that manages another cluster.
func deploysHere(app *unstructured.Unstructured) bool {
	server, _, _ := unstructured.NestedString(app.Object, "spec", "destination", "server")
	name, _, _ := unstructured.NestedString(app.Object, "spec", "destination", "name")
	return strings.HasPrefix(server, "https://kubernetes.default.svc") || name == "in-cluster"
}

func revisionOf(app *unstructured.Unstructured) string {
	one, _, _ := unstructured.NestedString(app.Object, "status", "sync", "revision")
	several, _, _ := unstructured.NestedStringSlice(app.Object, "status", "sync", "revisions")
	return cmp.Or(one, fmt.Sprint(several))
}

// HoldsChange reports whether Argo CD has compared a newer revision than the paused one,
// and found those of the objects that it tracks to match.
func HoldsChange(app *unstructured.Unstructured, objects []v1alpha1.ObjectReference) bool {
	if app.GroupVersionKind() != ApplicationKind || revisionOf(app) == app.GetAnnotations()[pausedAtRevision] {
		return false
	}
	resources, _, _ := unstructured.NestedSlice(app.Object, "status", "resources")
	matched := false
	for _, entry := range resources {
		resource, _ := entry.(map[string]any)
		if slices.ContainsFunc(objects, func(o v1alpha1.ObjectReference) bool {
			return resource["kind"] == o.Kind && resource["namespace"] == o.Namespace && resource["name"] == o.Name
		}) {
			if matched = resource["status"] == "Synced"; !matched {
				return false
			}
		}
	}
	return matched
}
