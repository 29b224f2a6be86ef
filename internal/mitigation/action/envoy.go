package action

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
)

// +kubebuilder:rbac:groups=gateway.envoyproxy.io,resources=backendtrafficpolicies,verbs=get;list;create;patch;delete

var trafficPolicyKind = schema.GroupVersionKind{Group: "gateway.envoyproxy.io", Version: "v1alpha1", Kind: "BackendTrafficPolicy"}

// inEnvoy edits the policy that a route already has, since of two only the older counts, and adds one for the other routes.
func (a rateLimit) inEnvoy(ctx context.Context, p *planner, fronts []front) error {
	proxies, err := a.countProxies(ctx, p, fronts, func(f front) (string, labels.Set) {
		return "", labels.Set{"gateway.envoyproxy.io/owning-gateway-name": f.gateway.GetName(), "gateway.envoyproxy.io/owning-gateway-namespace": f.gateway.GetNamespace()}
	})
	if errors.Is(err, errProxiesUnknown) { // With mergeGateways, the proxies belong to the class.
		proxies, err = a.countProxies(ctx, p, fronts, func(f front) (string, labels.Set) {
			return "", labels.Set{"gateway.envoyproxy.io/owning-gatewayclass": at[string](f.gateway, "spec", "gatewayClassName")}
		})
	}
	if err != nil {
		return err
	}
	all, err := p.list(ctx, trafficPolicyKind)
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, p.isOurs)
	slices.SortStableFunc(all, func(a, b *object) int { return a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time) })

	var inUse []*object
	var bare []any
	for _, f := range slices.CompactFunc(slices.Clone(fronts), func(a, b front) bool { return a.route == b.route }) {
		if err := p.requireDedicated(f.route); err != nil {
			return err
		}
		attached := func(policy *object) bool { return attachesTo(policy, f.route) }
		// A policy for one rule wins over the route's.
		i := slices.IndexFunc(all, func(policy *object) bool {
			return attached(policy) && strings.Contains(encode(targetsOf(policy)), `"sectionName"`)
		})
		if i < 0 {
			i = slices.IndexFunc(all, attached)
		}
		if i < 0 {
			bare = append(bare, map[string]any{"group": gatewayAPI.Group, "kind": httpRouteKind.Kind, "name": f.route.GetName()})
		} else if !slices.Contains(inUse, all[i]) {
			inUse = append(inUse, all[i])
		}
	}
	for _, policy := range inUse {
		if err := a.editEnvoyPolicy(p, policy, proxies); err != nil {
			return err
		}
	}
	field, limit, each := a.envoyLimit(proxies)
	if len(bare) > 0 {
		// Without a merge type, a route's policy replaces the Gateway's, timeouts included.
		ours, err := p.add(ctx, trafficPolicyKind, map[string]any{"targetRefs": bare, "mergeType": "StrategicMerge", field: limit},
			v1alpha1.Change{Field: "spec.targetRefs", To: encode(bare)}, v1alpha1.Change{Field: "spec.mergeType", To: "StrategicMerge"},
			v1alpha1.Change{Field: "spec." + field, To: encode(limit)})
		if inUse = append(inUse, ours); err != nil {
			return err
		}
	}
	if err := p.requireNoGatewayLimit(ctx, fronts); err != nil {
		return err
	}
	p.concludeLimit("Envoy Gateway", each, proxies)
	for _, policy := range inUse {
		if p.InEffect {
			p.awaitAcceptance(policy, "ancestors")
		}
	}
	return nil
}

// requireNoGatewayLimit refuses to merge with a Gateway's own limit of the same sort: some clients would escape ours, and ours would replace a stricter one.
func (p *planner) requireNoGatewayLimit(ctx context.Context, fronts []front) error {
	var written []string
	for _, w := range p.drafts {
		for _, change := range w.Changes {
			written = append(written, strings.Split(change.Field, ".")[1])
		}
	}
	for _, f := range fronts {
		policies, err := p.list(ctx, trafficPolicyKind, client.InNamespace(f.gateway.GetNamespace()))
		if err != nil {
			return err
		}
		for _, policy := range policies {
			for _, field := range []string{"rateLimit", "circuitBreaker"} {
				if slices.Contains(written, field) && at[any](policy, "spec", field) != nil && attachesTo(policy, f.gateway) {
					return refuse("LimitExists", "%s sets %s for the whole Gateway, and a route's own would override it in part; %s", referenceTo(policy), field, limitByHand)
				}
			}
		}
	}
	return nil
}

// breakerDefault is what the CRD fills in for each field of a circuit breaker that is not given.
const breakerDefault = 1024

// dropBreakerDefaults removes a circuit breaker that the limit brought into a user's policy, unless it has been given other values.
func (p *planner) dropBreakerDefaults() {
	for _, f := range p.Request.Record.Fields {
		for _, w := range p.drafts {
			if f.Purpose == forDefaults && f.Object == w.Object && !slices.ContainsFunc(slices.Collect(maps.Values(at[map[string]any](w.After, f.Path...))),
				func(value any) bool { return value != int64(breakerDefault) }) {
				put(w.After, nil, f.Path...)
			}
		}
	}
}

func (a rateLimit) envoyLimit(proxies int64) (field string, limit map[string]any, each string) {
	rate := a.rateEach(proxies)
	if rate == 0 {
		return "circuitBreaker", map[string]any{"maxParallelRequests": a.inFlightEach(proxies)}, fmt.Sprintf("%d requests in flight", a.inFlightEach(proxies))
	}
	// A minute's allowance can be spent at once, so that unit is only for what a second cannot express to within a fifth.
	requests, unit := atLeastOne(rate), "Second"
	if rate < 1 || float64(requests) < 0.8*rate {
		requests, unit = atLeastOne(rate*60), "Minute"
	}
	rule := map[string]any{"limit": map[string]any{"requests": requests, "unit": unit}}
	// The type is required up to v1.5, and accepted since.
	return "rateLimit", map[string]any{"type": "Local", "local": map[string]any{"rules": []any{rule}}}, fmt.Sprintf("%d requests a %s", requests, unit)
}

func (a rateLimit) editEnvoyPolicy(p *planner, policy *object, proxies int64) error {
	if len(at[[]any](policy, "spec", "targetSelectors")) > 0 || slices.ContainsFunc(targetsOf(policy), func(ref any) bool {
		return at[string](ref, "kind") != httpRouteKind.Kind || !slices.Contains(p.workload.Scope().HTTPRoutes, at[string](ref, "name"))
	}) {
		return refuse("SharedRoute", "%s covers other routes too, and a second policy would not count; give the target's route a policy of its own, or set via: Engine", referenceTo(policy))
	}
	if slices.ContainsFunc(targetsOf(policy), func(ref any) bool { return at[string](ref, "sectionName") != "" }) {
		return refuse("LimitWouldMiss", "%s is for one rule of the route, so no one policy can limit them all; %s", referenceTo(policy), limitByHand)
	}
	field, limit, _ := a.envoyLimit(proxies)
	present := encode(at[any](policy, "spec", field))
	isOurs := slices.ContainsFunc(p.Request.Record.Fields, func(f v1alpha1.ReplacedField) bool { return f.Written == present })
	switch {
	case field == "rateLimit" && (present == "" || present == encode(limit) || isOurs):
		p.tighten(policy, limit, "spec", field)
	case a.RequestsInFlight > 0:
		if path := []string{"spec", "circuitBreaker"}; at[any](policy, path...) == nil {
			p.remember(v1alpha1.ReplacedField{Object: referenceTo(policy), Path: path, Purpose: forDefaults})
		}
		p.tightenCount(policy, a.inFlightEach(proxies), "spec", "circuitBreaker", "maxParallelRequests")
	default:
		return refuse("LimitExists", "%s has rate limits of its own, which are kept; set requestsInFlight to limit beside them", referenceTo(policy))
	}
	return nil
}

func targetsOf(policy *object) []any {
	targets := at[[]any](policy, "spec", "targetRefs")
	if single := at[any](policy, "spec", "targetRef"); single != nil {
		targets = append(slices.Clone(targets), single)
	}
	return targets
}

// attachesTo takes a route or a Gateway.
func attachesTo(policy, o *object) bool {
	return slices.ContainsFunc(targetsOf(policy), func(ref any) bool {
		return at[string](ref, "kind") == o.GetKind() && at[string](ref, "name") == o.GetName()
	}) || slices.ContainsFunc(at[[]any](policy, "spec", "targetSelectors"), func(fields any) bool {
		written, unreadable := typed[metav1.LabelSelector](at[map[string]any](fields))
		selector, invalid := metav1.LabelSelectorAsSelector(written)
		return at[string](fields, "kind") == o.GetKind() && (unreadable != nil || invalid != nil || selector.Matches(labels.Set(o.GetLabels())))
	})
}
