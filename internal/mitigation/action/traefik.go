package action

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"whyslow.dev/whyslow/api/v1alpha1"
)

// +kubebuilder:rbac:groups=traefik.io,resources=middlewares,verbs=get;create;patch;delete

const middlewaresAnnotation = "traefik.ingress.kubernetes.io/router.middlewares"

var middlewareKind = traefikAPI.WithKind("Middleware")

func (a rateLimit) inTraefik(ctx context.Context, p *planner, fronts []front) error {
	pods, err := p.traefikPods(ctx)
	if err != nil {
		return err
	}
	proxies, err := a.countTraefik(pods)
	if err != nil {
		return err
	}
	// Traefik's default is a limit for each client address.
	kind, each := "inFlightReq", fmt.Sprintf("%d requests in flight", a.inFlightEach(proxies))
	limit := map[string]any{"amount": a.inFlightEach(proxies)}
	if rate := a.rateEach(proxies); rate > 0 {
		// The burst is a second's worth: the default of 1 would reject much of a steady stream that is within the limit.
		kind, each = "rateLimit", fmt.Sprintf("%.3g requests a second", rate)
		limit = map[string]any{"average": atLeastOne(rate * 60), "period": "1m", "burst": atLeastOne(rate + 1)}
	}
	limit["sourceCriterion"] = map[string]any{"requestHost": true}
	middleware, err := p.add(ctx, middlewareKind, map[string]any{kind: limit}, v1alpha1.Change{Field: "spec." + kind, To: encode(limit)})
	if err != nil {
		return err
	}
	for _, f := range fronts {
		if err := p.requireDedicatedRules(f.route); err != nil {
			return err
		}
		if w := p.setMiddleware(f.route, true); w != nil {
			if err := p.requireResolvable(f.route, pods); err != nil {
				return err
			}
			w.later = middleware == nil || p.Now.Sub(middleware.GetCreationTimestamp().Time) < propagation
		}
	}
	p.concludeLimit("Traefik", each, proxies)
	// Only an HTTPRoute has a status in which Traefik reports.
	for _, f := range fronts {
		if p.InEffect && f.gateway != nil {
			p.awaitAcceptance(f.route, "parents")
		}
	}
	return nil
}

// requireDedicatedRules checks what a Middleware is attached to: a whole Ingress, or one rule of another route.
func (p *planner) requireDedicatedRules(route *object) error {
	if route.GroupVersionKind() == ingressKind {
		return p.requireDedicated(route)
	}
	for _, rule := range slices.Concat(at[[]any](route, "spec", "rules"), at[[]any](route, "spec", "routes")) {
		if backends := slices.Concat(at[[]any](rule, "backendRefs"), at[[]any](rule, "services")); slices.ContainsFunc(backends, p.leadsToTarget) {
			if err := p.requireOnlyTarget(route, backends); err != nil {
				return err
			}
		}
	}
	return nil
}

// traefikPods are those of the target's namespace or, where that has none, of all.
func (p *planner) traefikPods(ctx context.Context) ([]corev1.Pod, error) {
	for _, namespace := range []string{p.namespace(), ""} {
		for _, key := range []string{"app.kubernetes.io/name", "app"} {
			if pods, err := p.proxies(ctx, namespace, labels.Set{key: "traefik"}); len(pods) > 0 || err != nil && !apierrors.IsForbidden(err) {
				return pods, err
			}
		}
	}
	return nil, nil
}

func (a rateLimit) countTraefik(pods []corev1.Pod) (int64, error) {
	installs := map[string]bool{}
	for _, pod := range pods {
		installs[pod.Namespace+"/"+pod.Labels["app.kubernetes.io/instance"]] = true
	}
	if len(installs) == 1 {
		options := providerOptions(pods[0])
		if len(options) > 0 && (options["kubernetescrd"] == "false" || !slices.ContainsFunc(slices.Collect(maps.Keys(options)), func(name string) bool {
			return strings.HasPrefix(name, "kubernetescrd")
		})) {
			return 0, refuse("NoGateway", "Traefik in %s reads no Middleware; start it with --providers.kubernetescrd, or set via: Engine", pods[0].Namespace)
		}
	}
	switch {
	case a.ProxyReplicas > 0:
		return int64(a.ProxyReplicas), nil
	case len(installs) != 1:
		return 0, errProxiesUnknown
	}
	return int64(len(pods)), nil
}

// providerOptions reads Traefik's providers.* options, in lower case, from its arguments and variables.
func providerOptions(pod corev1.Pod) map[string]string {
	options, traefik := map[string]string{}, pod.Spec.Containers[0]
	for _, variable := range traefik.Env {
		if name, ok := strings.CutPrefix(strings.ToLower(variable.Name), "traefik_providers_"); ok {
			options[strings.ReplaceAll(name, "_", ".")] = strings.ToLower(variable.Value)
		}
	}
	for _, arg := range traefik.Args {
		if option, ok := strings.CutPrefix(strings.ToLower(arg), "--providers."); ok {
			name, value, _ := strings.Cut(option, "=")
			options[name] = value
		}
	}
	return options
}

// requireResolvable refuses a reference that Traefik would not resolve: it then drops the route, and clients get 404.
func (p *planner) requireResolvable(route *object, pods []corev1.Pod) error {
	const harm = "Traefik would drop %s, since %s; " + limitByHand
	isIngress := route.GroupVersionKind() == ingressKind
	if isIngress && strings.Contains(p.namespace()+"-"+p.id(), "--") {
		return refuse("WouldBreakRoute", harm, referenceTo(route), "it spells a Middleware otherwise where the namespace or the Mitigation has -- in its name")
	}
	for _, pod := range pods {
		options := providerOptions(pod)
		if namespaces, isSet := options["kubernetescrd.namespaces"]; isSet && !isListed(p.namespace(), namespaces) {
			return refuse("WouldBreakRoute", harm, referenceTo(route), "it reads no Middleware in this namespace")
		}
		if safe, isSet := options["kubernetescrd.safenaming"]; isIngress && isSet && safe != "false" {
			return refuse("WouldBreakRoute", harm, referenceTo(route), "it spells a Middleware otherwise under safeNaming")
		}
		if namespaces, isSet := options["kubernetesingress.crossprovidernamespaces"]; isIngress && isSet && !isListed(p.namespace(), namespaces) {
			return refuse("WouldBreakRoute", harm, referenceTo(route), "its crossProviderNamespaces does not list this namespace")
		}
	}
	return nil
}

// isListed gives a list with a variable in it the benefit of the doubt.
func isListed(namespace, list string) bool {
	return strings.Contains(list, "$(") || slices.Contains(strings.Split(list, ","), namespace)
}

func (p *planner) detachMiddleware(ctx context.Context) error {
	for _, ref := range p.Request.Record.Objects {
		if !slices.Contains([]string{ingressKind.Kind, ingressRouteKind.Kind, httpRouteKind.Kind}, ref.Kind) {
			continue
		}
		if route, err := p.lookUp(ctx, ref); err != nil {
			return err
		} else if route != nil {
			p.setMiddleware(route, false)
		}
	}
	return nil
}

// setMiddleware makes the action's Middleware the last of a route, or takes it out. It returns nil where that is so already.
// Coming last, it counts no request that authentication turns away.
func (p *planner) setMiddleware(route *object, attached bool) *Write {
	if route.GroupVersionKind() == ingressKind {
		ours := p.namespace() + "-" + p.id() + "@kubernetescrd"
		names := strings.FieldsFunc(route.GetAnnotations()[middlewaresAnnotation], func(r rune) bool { return r == ',' })
		names, changed := withElement(names, attached, ours, func(name string) bool { return strings.TrimSpace(name) == ours })
		switch {
		case !changed:
			return nil
		case len(names) == 0:
			return p.change(route, nil, "metadata", "annotations", middlewaresAnnotation)
		}
		return p.change(route, strings.Join(names, ","), "metadata", "annotations", middlewaresAnnotation)
	}

	list, backends, references := "routes", "services", "middlewares"
	ours := map[string]any{"name": p.id()}
	if route.GroupVersionKind() == httpRouteKind {
		list, backends, references = "rules", "backendRefs", "filters"
		ours = map[string]any{"type": "ExtensionRef", "extensionRef": map[string]any{"group": traefikAPI.Group, "kind": middlewareKind.Kind, "name": p.id()}}
	}
	var w *Write
	rules := at[[]any](route.DeepCopy(), "spec", list)
	for i, rule := range rules {
		if attached && !slices.ContainsFunc(at[[]any](rule, backends), p.leadsToTarget) {
			continue
		}
		all, changed := withElement(at[[]any](rule, references), attached, any(ours), func(r any) bool { return encode(r) == encode(ours) })
		if !changed {
			continue
		}
		change := v1alpha1.Change{Field: fmt.Sprintf("spec.%s[%d].%s", list, i, references), To: "Middleware/" + p.id()}
		if !attached {
			change.From, change.To = change.To, ""
		}
		if at[map[string]any](rule)[references] = all; len(all) == 0 {
			delete(at[map[string]any](rule), references)
		}
		w = p.edit(route, change)
		put(w.After, rules, "spec", list)
	}
	return w
}

// withElement appends an element to a list or removes it, and reports whether that changed anything.
func withElement[T any](list []T, wanted bool, element T, isIt func(T) bool) ([]T, bool) {
	switch {
	case slices.ContainsFunc(list, isIt) == wanted:
		return list, false
	case wanted:
		return append(list, element), true
	}
	return slices.DeleteFunc(list, isIt), true
}
