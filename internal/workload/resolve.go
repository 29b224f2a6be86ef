package workload

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/internal/evidence"
)

const mostSuggested = 5

// A handle is something that a page may name in place of the workload. Its find returns the engines behind a name, and
// the labels of pods that may have no such controller. With neither, there is no such thing.
type handle struct {
	spellings []string
	find      func(r *resolver, ctx context.Context, name string) ([]Engine, labels.Set)
}

// handles are in the order in which a name without a kind is tried.
var handles = []handle{
	{[]string{"service", "svc"}, (*resolver).behindService},
	{[]string{"model"}, (*resolver).serving},
	{[]string{"pod", "po"}, (*resolver).owningPod},
	{[]string{"inferenceservice", "isvc"}, func(r *resolver, _ context.Context, name string) ([]Engine, labels.Set) {
		return r.labelled(labels.Set{"serving.kserve.io/inferenceservice": name}), nil
	}},
	{[]string{"llminferenceservice", "llmisvc"}, func(r *resolver, _ context.Context, name string) ([]Engine, labels.Set) {
		return r.labelled(labels.Set{"app.kubernetes.io/name": name, "app.kubernetes.io/part-of": "llminferenceservice"}), nil
	}},
	{[]string{"inferencepool", "infpool"}, (*resolver).behindPool},
	{[]string{"httproute"}, (*resolver).behindRoute},
}

type resolver struct {
	*reader
	engines []Engine
}

// Resolve returns the workload that a name stands for: its own, or that of a Service, a pod, a route, a pool, an InferenceService or a model.
// Several workloads give a selector. A name that stands for none gives an error with the nearest that do.
func Resolve(ctx context.Context, c client.Reader, ref Ref) (Ref, error) {
	if ref.Selector != nil || ref.Name == "" {
		return ref, nil
	}
	r := &resolver{reader: &reader{Reader: c, Workload: &Workload{Ref: ref}}}
	name, k := ref.Name, kindNamed(ref.APIGroup, ref.Kind)
	if k != nil {
		if _, err := getObject[struct{}](ctx, r.reader, k.GroupVersionKind, name); !IsAbsent(err) {
			return ref, nil // Read words any other error.
		}
	}
	var err error
	if r.engines, err = Engines(ctx, c, ref.Namespace); err != nil && k == nil {
		return ref, err
	}
	tried := slices.DeleteFunc(slices.Clone(handles), func(h handle) bool {
		return ref.Kind != "" && !slices.Contains(h.spellings, strings.TrimSuffix(strings.ToLower(ref.Kind), "s"))
	})
	switch {
	case ref.Kind == "":
		tried = slices.Insert(tried, 0, handle{find: (*resolver).named})
	case k == nil && len(tried) == 0:
		// A model's name has a slash too.
		name, tried = strings.TrimSuffix(ref.Kind+"."+ref.APIGroup, ".")+"/"+name, []handle{{find: (*resolver).serving}}
	}
	for _, h := range tried {
		if found, selector := h.find(r, ctx, name); len(found)+len(selector) > 0 {
			return r.choose(found, selector, name)
		}
	}
	return ref, r.notFound(ctx, name)
}

func (r *resolver) where(keep func(Engine) bool) []Engine {
	return slices.DeleteFunc(slices.Clone(r.engines), func(e Engine) bool { return !keep(e) })
}

func (r *resolver) labelled(set labels.Set) []Engine {
	return r.where(func(e Engine) bool { return len(set) > 0 && labels.SelectorFromValidatedSet(set).Matches(e.Labels) })
}

func (r *resolver) named(_ context.Context, name string) ([]Engine, labels.Set) {
	return r.where(func(e Engine) bool { return e.Ref.Name == name }), nil
}

func (r *resolver) serving(_ context.Context, name string) ([]Engine, labels.Set) {
	return r.where(func(e Engine) bool {
		return slices.ContainsFunc(e.Models, func(model string) bool {
			return strings.EqualFold(model, name) || strings.EqualFold(path.Base(model), name)
		})
	}), nil
}

// owningPod also knows a pod that is gone, as the one in a page often is.
func (r *resolver) owningPod(ctx context.Context, name string) ([]Engine, labels.Set) {
	var p corev1.Pod
	if r.Get(ctx, r.key(name), &p) != nil {
		return r.where(func(e Engine) bool { return matcher(PodPattern(e.Ref.Kind, e.Ref.Name))(name) }), nil
	}
	ref, owner := Of(&p)
	return []Engine{{Ref: ref, Name: owner}}, nil
}

func (r *resolver) behindService(ctx context.Context, name string) ([]Engine, labels.Set) {
	service, err := getObject[selectingSpec](ctx, r.reader, serviceKind, name)
	r.optional(err, "get services", "Services are")
	return r.labelled(service.Spec.labels()), service.Spec.labels()
}

func (r *resolver) behindPool(ctx context.Context, name string) ([]Engine, labels.Set) {
	for _, kind := range poolKinds {
		if pool, err := getObject[selectingSpec](ctx, r.reader, kind, name); r.optional(err, "get inferencepools."+kind.Group, "pools are") {
			return r.labelled(pool.Spec.labels()), pool.Spec.labels()
		}
	}
	return nil, nil
}

func (r *resolver) behindRoute(ctx context.Context, name string) (found []Engine, _ labels.Set) {
	route, err := getObject[httpRouteSpec](ctx, r.reader, httpRouteKind, name)
	r.optional(err, "get httproutes."+httpRouteKind.Group, "routes are")
	for _, rule := range route.Spec.Rules {
		for _, backend := range rule.BackendRefs {
			var behind []Engine
			switch {
			case cmp.Or(backend.Namespace, r.Ref.Namespace) != r.Ref.Namespace:
				r.limit(fmt.Sprintf("the route leads to %s in namespace %q", backend.Name, backend.Namespace))
			case backend.Kind == "InferencePool":
				behind, _ = r.behindPool(ctx, backend.Name)
			default:
				behind, _ = r.behindService(ctx, backend.Name)
			}
			found = append(found, behind...)
		}
	}
	return r.where(func(e Engine) bool {
		return slices.ContainsFunc(found, func(f Engine) bool { return f.Name == e.Name })
	}), nil
}

// choose takes several workloads by the labels that they share, if no other has those.
func (r *resolver) choose(found []Engine, selector labels.Set, name string) (Ref, error) {
	ref := Ref{Namespace: r.Ref.Namespace, Container: r.Ref.Container, Port: r.Ref.Port}
	if len(found) == 1 {
		own := found[0].Ref
		ref.APIGroup, ref.Kind, ref.Name, ref.Selector = own.APIGroup, own.Kind, own.Name, own.Selector
		return ref, nil
	}
	if len(selector) == 0 {
		selector = maps.Clone(found[0].Labels)
		maps.DeleteFunc(selector, func(key, value string) bool {
			return slices.ContainsFunc(found, func(e Engine) bool { return e.Labels[key] != value })
		})
	}
	if ref.Selector = (&metav1.LabelSelector{MatchLabels: selector}); len(r.labelled(selector)) == len(found) {
		return ref, nil
	}
	var names []string
	for _, e := range found[:min(len(found), maxOwners)] {
		names = append(names, e.Name)
	}
	return ref, &evidence.Problem{Reason: "AmbiguousTarget", Message: fmt.Sprintf("%q stands for %s; name one of them, or compare them with whyslow top", name, strings.Join(names, ", "))}
}

func (r *resolver) notFound(ctx context.Context, name string) error {
	message := fmt.Sprintf("no workload, Service, pod, route, pool or model%s has the name %q", r.inNamespace(), name)
	if r.Ref.Kind != "" && !strings.Contains(name, "/") {
		message = fmt.Sprintf("there is no %s %q%s", SpelledOut(r.Ref.APIGroup, r.Ref.Kind), name, r.inNamespace())
	}
	engines := r.engines
	if everywhere, err := Engines(ctx, r.Reader, metav1.NamespaceAll); err == nil {
		engines = everywhere
	}
	advice := "; whyslow top -A lists what there is"
	if nearest := nearestTo(name, r.Ref.Namespace, engines); len(nearest) > 0 {
		advice = ". Did you mean:\n  " + strings.Join(nearest, "\n  ")
	}
	return &evidence.Problem{Reason: ReasonTargetNotFound, Message: strings.Join(append([]string{message}, r.limits...), "; ") + advice}
}

// nearestTo gives arguments for the engines whose own name or model's is within a few typing errors, or holds the name.
func nearestTo(name, namespace string, engines []Engine) (nearest []string) {
	const longestName = 253
	name = strings.ToLower(name[:min(len(name), longestName)])
	distance := func(e Engine) int {
		least := longestName
		for _, known := range append([]string{e.Ref.Name}, e.Models...) {
			known = strings.ToLower(known)
			if least = min(least, levenshtein.ComputeDistance(name, known), levenshtein.ComputeDistance(name, path.Base(known))); strings.Contains(known, name) {
				least = min(least, 2)
			}
		}
		return least
	}
	engines = slices.DeleteFunc(slices.Clone(engines), func(e Engine) bool { return distance(e) > max(2, len(name)/4) })
	slices.SortStableFunc(engines, func(a, b Engine) int { return cmp.Compare(distance(a), distance(b)) })
	for _, e := range engines[:min(len(engines), mostSuggested)] {
		words := strings.ToLower(e.Ref.Kind) + "/" + e.Ref.Name
		if e.Ref.Namespace != namespace {
			words += " -n " + e.Ref.Namespace
		}
		nearest = append(nearest, words)
	}
	return nearest
}
