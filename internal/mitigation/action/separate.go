package action

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/workload"
)

// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=create;delete
// +kubebuilder:rbac:groups="",resources=services,verbs=get;create;patch;delete
// +kubebuilder:rbac:groups=gateway.networking.k8s.io,resources=backendtlspolicies;httproutes,verbs=list
// +kubebuilder:rbac:groups=networking.gke.io,resources=gcpbackendpolicies,verbs=list

const separateByHand = "copy the Deployment and its Service by hand, extend your policies to them, and add the rule last"

var (
	serviceKind = corev1.SchemeGroupVersion.WithKind("Service")
	// servicePolicyKinds attach to a Service by its name.
	servicePolicyKinds = []schema.GroupVersionKind{
		destinationRuleKind, gatewayAPI.WithKind("BackendTLSPolicy"),
		{Group: "security.istio.io", Version: "v1", Kind: "AuthorizationPolicy"}, {Group: "security.istio.io", Version: "v1", Kind: "RequestAuthentication"},
		{Group: "networking.gke.io", Version: "v1", Kind: "GCPBackendPolicy"},
	}
	harmlessAnnotation = regexp.MustCompile(`^([^/]*|([^/]*\.)?(kubernetes\.io|helm\.sh|argoproj\.io|fluxcd\.io|prometheus\.io)/.*|cloud\.google\.com/neg.*)$`)
)

// separateTraffic adds its rules to the user's own route. A second route would escape the policies, such as
// authentication, that are attached to the first.
type separateTraffic v1alpha1.SeparateTraffic

func (a separateTraffic) forward(ctx context.Context, p *planner) error {
	if !p.isDeployment() {
		return refuse("Unsupported", "only a Deployment can be copied as a pool")
	}
	route, err := p.get(ctx, httpRouteKind, a.HTTPRoute)
	if err != nil {
		return err
	}
	rules := at[[]any](route, "spec", "rules")
	if slices.ContainsFunc(rules, p.leadsToPool) {
		p.conclude(Applied, "%s sends %s to %s", referenceTo(route), a, p.id())
		p.awaitAcceptance(route, "parents")
		return nil
	}
	added, backend, err := a.rules(p, rules)
	if err != nil {
		return err
	} else if len(added) == 0 {
		p.conclude(Stale, "no rule of HTTPRoute/%s sends %s to a Service of %s", a.HTTPRoute, a, referenceTo(p.target))
		return nil
	}
	original, err := p.get(ctx, serviceKind, backend)
	if err != nil {
		return err
	}
	if err := cmp.Or(a.requireSamePrecedence(ctx, p, route, backend), p.requireBareService(ctx, backend, original), p.requireOwnDevices(ctx)); err != nil {
		return err
	}
	p.conclude(NotApplied, "start %d more pods as %s, and send them %s", a.Replicas, p.id(), a)
	pool, err := a.addPool(ctx, p, backend, original)
	if err != nil {
		return err
	}
	w := p.edit(route, v1alpha1.Change{Field: "spec.rules", To: fmt.Sprintf("first, %s to Service/%s", a, p.id())})
	put(w.After, slices.Concat(added, rules), "spec", "rules")
	if w.later = at[int64](pool, "status", "availableReplicas") < int64(a.Replicas); w.later && pool != nil {
		p.waitFor("%d pods of %s to be available", a.Replicas, referenceTo(pool))
	}
	return nil
}

// requireBareService refuses a Service whose policies the pool's own Service would lack.
func (p *planner) requireBareService(ctx context.Context, service string, original *object) error {
	if at[string](original, "metadata", "labels", "istio.io/use-waypoint") != "" {
		return refuse("WouldEscapePolicy", "Service/%s is behind a waypoint, whose policies would miss the pool's; %s", service, separateByHand)
	}
	keys := slices.Sorted(maps.Keys(at[map[string]any](original, "metadata", "annotations")))
	if keys = slices.DeleteFunc(keys, harmlessAnnotation.MatchString); len(keys) > 0 {
		fronts, err := p.httpRouteFronts(ctx)
		if err != nil {
			return err
		}
		// Envoy Gateway, Traefik and Istio take no authentication from a Service's annotations. Others, such as Kong, do.
		if len(fronts) == 0 || slices.ContainsFunc(fronts, func(f front) bool { return f.limiter == "" }) {
			return refuse("WouldEscapePolicy", "the gateway may act on the annotation %s of Service/%s, which the pool's would lack; %s", keys[0], service, separateByHand)
		}
	}
	for _, kind := range servicePolicyKinds {
		policies, err := p.list(ctx, kind)
		if err != nil {
			return err
		}
		for _, policy := range policies {
			if p.isTargetHost(at[string](policy, "spec", "host")) || slices.ContainsFunc(targetsOf(policy), func(ref any) bool {
				return at[string](ref, "kind") == serviceKind.Kind && at[string](ref, "name") == service
			}) {
				return refuse("WouldEscapePolicy", "%s is attached to Service/%s, and would miss the pool's; %s", referenceTo(policy), service, separateByHand)
			}
		}
	}
	return nil
}

func (a separateTraffic) backward(ctx context.Context, p *planner, _ UndoReason) error {
	route, err := p.get(ctx, httpRouteKind, a.HTTPRoute)
	if err != nil {
		return err
	}
	if rules := at[[]any](route, "spec", "rules"); slices.ContainsFunc(rules, p.leadsToPool) {
		p.Message = "send all requests to the target again, and remove the pool"
		w := p.edit(route, v1alpha1.Change{Field: "spec.rules", From: fmt.Sprintf("%s to Service/%s", a, p.id())})
		put(w.After, slices.DeleteFunc(slices.Clone(rules), p.leadsToPool), "spec", "rules")
	}
	return p.retire(ctx, serviceKind, deploymentKind)
}

func (a separateTraffic) String() string {
	text := "requests"
	if a.PathPrefix != "" {
		text += " below " + a.PathPrefix
	}
	if a.Header != nil {
		text += fmt.Sprintf(" with the header %s: %s", a.Header.Name, a.Header.Value)
	}
	return text
}

func (p *planner) leadsToPool(rule any) bool {
	backends := at[[]any](rule, "backendRefs")
	return len(backends) == 1 && at[string](backends[0], "name") == p.id()
}

// rules narrows a copy of each rule that leads to the target, filters and timeouts included, and names the Service that it led to.
func (a separateTraffic) rules(p *planner, existing []any) (added []any, service string, err error) {
	for _, rule := range existing {
		backends := at[[]any](rule, "backendRefs")
		i := slices.IndexFunc(backends, func(b any) bool { return p.isTargetService(b) && (service == "" || at[string](b, "name") == service) })
		if i < 0 {
			continue
		}
		copied := runtime.DeepCopyJSON(at[map[string]any](rule))
		var matches []any
		for _, original := range at[[]any](copied, "matches") {
			narrowed := map[string]any(a.narrowed(at[map[string]any](original)))
			if narrowed == nil {
				continue
			}
			if path := at[string](original, "path", "value"); path != at[string](narrowed, "path", "value") && strings.Contains(encode(copied["filters"]), "ReplacePrefixMatch") {
				return nil, "", refuse("Unsupported", "HTTPRoute/%s rewrites the prefix %s, which a longer one would change; match a header instead", a.HTTPRoute, path)
			}
			matches = append(matches, narrowed)
		}
		if name := at[string](rule, "name"); name != "" && len(matches) > 0 {
			return nil, "", refuse("WouldEscapePolicy", "a policy can attach to the rule %s of HTTPRoute/%s by its name, and would miss a copy; %s", name, a.HTTPRoute, separateByHand)
		}
		if len(matches) > 0 {
			backend := at[map[string]any](at[[]any](copied, "backendRefs")[i])
			service, backend["name"], backend["weight"] = at[string](backend, "name"), p.id(), int64(1)
			copied["matches"], copied["backendRefs"] = matches, []any{backend}
			added = append(added, copied)
		}
	}
	return added, service, nil
}

// requireSamePrecedence refuses a copy that would take requests from another rule, and so past that rule's filters or backend.
func (a separateTraffic) requireSamePrecedence(ctx context.Context, p *planner, route *object, service string) error {
	routes, err := p.list(ctx, httpRouteKind, client.InNamespace(""))
	if err != nil {
		return err
	}
	var entries []placed
	for _, r := range slices.DeleteFunc(routes, func(r *object) bool { return r.GetUID() != route.GetUID() && !sharesAHost(r, route) }) {
		for i, rule := range at[[]any](r, "spec", "rules") {
			isCopied := r.GetUID() == route.GetUID() && slices.ContainsFunc(at[[]any](rule, "backendRefs"), func(b any) bool { return at[string](b, "name") == service })
			for _, m := range at[[]any](rule, "matches") {
				e := placed{route: r, rule: i, original: at[map[string]any](m)}
				if isCopied {
					e.copied = a.narrowed(e.original)
				}
				entries = append(entries, e)
			}
		}
	}
	for _, e := range entries {
		for _, rival := range entries {
			if e.overtakes(rival) {
				return refuse("WouldEscapePolicy", "a copy of spec.rules[%d] would take requests from spec.rules[%d] of the HTTPRoute %s, and pass its filters; %s",
					e.rule, rival.rule, client.ObjectKeyFromObject(rival.route), separateByHand)
			}
		}
	}
	return nil
}

// addPool adds a Deployment and a Service, and returns the live Deployment once both exist.
func (a separateTraffic) addPool(ctx context.Context, p *planner, backend string, original *object) (*object, error) {
	template := templateOf(p.target)
	removed := p.labelsThatSelect(template.GetLabels())
	if err := p.requireSamePolicies(ctx, template.GetLabels(), removed, separateByHand); err != nil {
		return nil, err
	}
	for _, key := range removed {
		put(template, nil, "metadata", "labels", key)
	}
	put(template, p.id(), "metadata", "labels", AddedByLabel)
	selector := map[string]any{AddedByLabel: p.id()}
	pool, err := p.add(ctx, deploymentKind,
		map[string]any{"replicas": int64(a.Replicas), "selector": map[string]any{"matchLabels": selector}, "template": template.Object},
		v1alpha1.Change{Field: "spec.replicas", To: fmt.Sprint(a.Replicas)},
		v1alpha1.Change{Field: "spec.template", To: "a copy from " + referenceTo(p.target).String()})
	if err != nil {
		return nil, err
	}
	ports := at[[]any](original, "spec", "ports")
	for _, port := range ports {
		delete(at[map[string]any](port), "nodePort")
	}
	service, err := p.add(ctx, serviceKind, map[string]any{"selector": selector, "ports": ports}, v1alpha1.Change{Field: "spec.ports", To: "a copy from Service/" + backend})
	if service == nil {
		return nil, err
	}
	return pool, nil
}

func (p *planner) requireOwnDevices(ctx context.Context) error {
	pod, err := typed[corev1.PodSpec](at[map[string]any](p.target, p.podSpecPath()...))
	if err != nil {
		return err
	}
	return workload.RequireOwnDevices(ctx, p.reader, p.namespace(), pod)
}

// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get
