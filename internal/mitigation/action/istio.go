package action

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
)

// +kubebuilder:rbac:groups=networking.istio.io,resources=destinationrules,verbs=get;list;create;patch;delete

var (
	destinationRuleKind = istioAPI.WithKind("DestinationRule")
	// maxRequests caps active HTTP/1.1 requests too, despite its name.
	maxRequests = []string{"spec", "trafficPolicy", "connectionPool", "http", "http2MaxRequests"}
)

// inIstio edits the rules that the target's Services have, since a second rule's traffic policy would be dropped, or else adds one.
func (a rateLimit) inIstio(ctx context.Context, p *planner, fronts []front) error {
	if a.RequestsInFlight == 0 {
		return refuse("Unsupported", "Istio can limit only the requests in flight; set requestsInFlight")
	}
	proxies, err := a.countProxies(ctx, p, fronts, func(f front) (string, labels.Set) {
		if f.gateway != nil {
			return f.gateway.GetNamespace(), labels.Set{"gateway.networking.k8s.io/gateway-name": f.gateway.GetName()}
		} else if len(at[[]any](f.route, "spec", "gateways")) > 0 {
			return "", labels.Set{"istio": "ingressgateway"}
		}
		return "", nil // Each calling sidecar counts for itself, and they are not known.
	})
	if err != nil {
		return err
	}
	rules, err := p.list(ctx, destinationRuleKind)
	if err != nil {
		return err
	}
	rules = slices.DeleteFunc(rules, func(rule *object) bool { return !p.isTargetHost(at[string](rule, "spec", "host")) })
	each := a.inFlightEach(proxies)
	for _, rule := range rules {
		if !p.isOurs(rule) {
			p.tightenCount(rule, each, maxRequests...)
		}
	}
	if len(rules) == 0 {
		if err := p.addDestinationRule(ctx, fronts, each); err != nil {
			return err
		}
	}
	if len(p.drafts) > 0 {
		if err := p.requirePlainIstio(ctx, fronts); err != nil {
			return err
		}
	}
	p.concludeLimit("Istio", fmt.Sprintf("%d requests in flight", each), proxies)
	// Istio reports only errors, and only where its analysis is switched on.
	for _, rule := range rules {
		for _, message := range at[[]any](rule, "status", "validationMessages") {
			if p.InEffect && at[string](message, "level") == "ERROR" {
				p.waitFor("Istio to accept %s: it reports %s", referenceTo(rule), at[string](message, "type", "code"))
			}
		}
	}
	return nil
}

// requirePlainIstio refuses the setups in which the limit would do nothing, or would hide settings such as TLS.
func (p *planner) requirePlainIstio(ctx context.Context, fronts []front) error {
	for _, f := range fronts {
		if strings.Contains(encode(at[any](f.route, "spec")), `"InferencePool"`) {
			return refuse("LimitWouldMiss", "%s leads to an InferencePool, which Istio serves through a Service of its own; %s", referenceTo(f.route), limitByHand)
		}
	}
	rules, err := p.list(ctx, destinationRuleKind, client.InNamespace(""))
	if apierrors.IsForbidden(err) {
		return refuse("LimitWouldMiss", "a DestinationRule in another namespace could win over this one or be hidden by it, and those may not be listed; %s", limitByHand)
	} else if err != nil {
		return err
	}
	edits := slices.ContainsFunc(p.drafts, func(w *Write) bool { return w.Verb == verbPatch })
	for _, rule := range rules {
		host, own := at[string](rule, "spec", "host"), rule.GetNamespace() == p.namespace()
		suffix, isWildcard := strings.CutPrefix(host, "*")
		covers := isWildcard && strings.HasSuffix("."+p.namespace()+".svc.cluster.local", suffix)
		named := p.isTargetHost(host) && (own || strings.Contains(host, "."))
		switch spec := encode(at[any](rule, "spec")); {
		case named && !own, covers && (!edits || !own):
			return refuse("LimitWouldMiss", "the DestinationRule %s/%s covers the same host, and one of the two would hide the other; %s", rule.GetNamespace(), rule.GetName(), limitByHand)
		case named && (strings.Contains(spec, `"portLevelSettings"`) || strings.Contains(encode(at[any](rule, "spec", "subsets")), `"connectionPool"`)):
			return refuse("LimitWouldMiss", "%s has settings for a port or a subset, which replace the limit; %s", referenceTo(rule), limitByHand)
		}
	}
	return nil
}

func (p *planner) addDestinationRule(ctx context.Context, fronts []front, limit int64) error {
	services := routed(p.workload.Scope().Services, fronts)
	if len(services) != 1 {
		return refuse("NoGateway", "%d Services lead to %s, and a limit in Istio is for one; add a DestinationRule for the one that clients use", len(services), referenceTo(p.target))
	}
	// Istio completes a short name with the rule's namespace and the cluster's own domain.
	rule := &object{Object: map[string]any{"spec": map[string]any{"host": services[0]}}}
	put(rule, limit, maxRequests...)
	_, err := p.add(ctx, destinationRuleKind, at[map[string]any](rule, "spec"),
		v1alpha1.Change{Field: "spec.host", To: services[0]}, v1alpha1.Change{Field: strings.Join(maxRequests, "."), To: fmt.Sprint(limit)})
	return err
}
