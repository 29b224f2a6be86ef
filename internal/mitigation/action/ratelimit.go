package action

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/vllm/cmdline"
)

// limitByHand ends each refusal of a gateway's limit.
const limitByHand = "set the limit there by hand, or set via: Engine"

// rateLimit hands the limit to whatever can enforce it, and keeps an autoscaler from taking the emptied queue for idleness.
type rateLimit v1alpha1.RateLimit

func (a rateLimit) forward(ctx context.Context, p *planner) error {
	fronts, err := p.readFronts(ctx)
	if err != nil && a.Via != v1alpha1.LimiterEngine {
		return err
	}
	via := a.Via
	for _, f := range fronts {
		via = cmp.Or(via, f.limiter)
	}
	if via == "" && cmdline.HasQueueLimit(p.fleet.Revisions[len(p.fleet.Revisions)-1].Launch) == evidence.On {
		via = v1alpha1.LimiterEngine
	}
	fronts = slices.DeleteFunc(fronts, func(f front) bool { return f.limiter != via })
	switch {
	case via == v1alpha1.LimiterEngine:
		err = a.inEngine(ctx, p)
	case via == v1alpha1.LimiterIstio:
		err = a.inIstio(ctx, p, fronts)
	case len(fronts) == 0:
		return refuse("NoGateway", "no route of %s leads to %s; with vLLM 0.29 or later, set via: Engine and requestsInFlight",
			cmp.Or(string(via), "Envoy Gateway, Traefik or Istio"), referenceTo(p.target))
	case via == v1alpha1.LimiterTraefik:
		err = a.inTraefik(ctx, p, fronts)
	default:
		err = a.inEnvoy(ctx, p, fronts)
	}
	if err != nil || p.State != NotApplied {
		return err
	}
	if via != v1alpha1.LimiterEngine {
		if err := p.requireOwnBackends(ctx, fronts); err != nil {
			return err
		}
	}
	return p.holdReplicas(ctx)
}

func (p *planner) holdReplicas(ctx context.Context) error {
	f, err := p.readFloor(ctx)
	if err == nil && f.value < p.replicas() {
		limits := len(p.drafts)
		p.raise(f, p.replicas())
		p.drafts = slices.Concat(p.drafts[limits:], p.drafts[:limits])
	}
	return err
}

func (a rateLimit) backward(ctx context.Context, p *planner, why UndoReason) error {
	if setting, ok := engineLimitOf(p.Request.Record); ok {
		if err := (reconfigure{Settings: []v1alpha1.Setting{setting}, InPlace: a.InPlace}).revert(ctx, p, why); err != nil {
			return err
		}
	}
	if err := p.detachMiddleware(ctx); err != nil {
		return err
	}
	if err := p.restore(ctx, forAction); err != nil {
		return err
	}
	p.dropBreakerDefaults()
	if len(p.drafts) > 0 {
		p.Message = "lift the limit"
	}
	return p.retire(ctx, middlewareKind, trafficPolicyKind, destinationRuleKind)
}

// engineLimitOf is the queue limit as it was first worked out. It must not move with the replica count.
func engineLimitOf(record v1alpha1.UndoRecord) (v1alpha1.Setting, bool) {
	for _, f := range record.Fields {
		if f.Purpose == forFlag {
			return v1alpha1.Setting{Field: cmdline.QueueLimitFlag, From: f.Previous, To: f.Written}, true
		}
	}
	return v1alpha1.Setting{}, false
}

func (a rateLimit) inEngine(ctx context.Context, p *planner) error {
	if a.RequestsInFlight == 0 {
		return refuse("Unsupported", "vLLM can limit only the requests in flight; set requestsInFlight")
	}
	setting, isBegun := engineLimitOf(p.Request.Record)
	if !isBegun {
		l, err := p.readLaunch(ctx)
		if err != nil {
			return err
		}
		each := a.inFlightEach(max(p.replicas(), 1))
		present, _ := l.Value(cmdline.QueueLimitFlag)
		if n, err := strconv.ParseInt(present, 10, 64); err == nil {
			each = min(each, n)
		}
		if setting = (v1alpha1.Setting{Field: cmdline.QueueLimitFlag, From: present, To: fmt.Sprint(each)}); setting.From != setting.To {
			p.remember(v1alpha1.ReplacedField{Object: referenceTo(p.target), Path: []string{setting.Field}, Purpose: forFlag, Previous: setting.From, Written: setting.To})
		}
	}
	return reconfigure{Settings: []v1alpha1.Setting{setting}, InPlace: a.InPlace}.forward(ctx, p)
}

func (a rateLimit) inFlightEach(among int64) int64 { return max(1, int64(a.RequestsInFlight)/among) }

// rateEach is 0 where no rate is set.
func (a rateLimit) rateEach(among int64) float64 {
	rate, _ := strconv.ParseFloat(a.RequestsPerSecond, 64)
	return rate / float64(among)
}

func atLeastOne(x float64) int64 { return max(1, int64(math.Floor(x+1e-9))) }

// proxies are the running pods of a gateway.
func (p *planner) proxies(ctx context.Context, namespace string, selector labels.Set) ([]corev1.Pod, error) {
	var list corev1.PodList
	if err := p.reader.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabels(selector)); err != nil {
		return nil, fmt.Errorf("counting the gateway's pods, which proxyReplicas would spare: %w", err)
	}
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || pod.Status.Phase != corev1.PodRunning
	}), nil
}

// countProxies gives the number of proxies that each count requests for themselves.
func (a rateLimit) countProxies(ctx context.Context, p *planner, fronts []front, selectorOf func(front) (namespace string, selector labels.Set)) (int64, error) {
	if a.ProxyReplicas > 0 {
		return int64(a.ProxyReplicas), nil
	}
	seen := map[string]bool{}
	for _, f := range fronts {
		namespace, selector := selectorOf(f)
		if selector == nil {
			continue
		}
		pods, err := p.proxies(ctx, namespace, selector)
		if apierrors.IsForbidden(err) {
			return 0, errProxiesUnknown
		} else if err != nil {
			return 0, err
		}
		for _, pod := range pods {
			seen[pod.Namespace+"/"+pod.Name] = true
		}
	}
	if len(seen) == 0 {
		return 0, errProxiesUnknown
	}
	return int64(len(seen)), nil
}

var errProxiesUnknown = refuse("ProxiesUnknown", "each proxy counts requests for itself, and the proxies of this target cannot be counted; set proxyReplicas")

// tighten sets a limit in a policy of the user's, unless that holds what an earlier step wrote.
func (p *planner) tighten(policy *object, value any, path ...string) {
	if !slices.ContainsFunc(p.Request.Record.Fields, func(f v1alpha1.ReplacedField) bool {
		return f.Object == referenceTo(policy) && f.Written == encode(at[any](policy, f.Path...))
	}) {
		p.replace(policy, forAction, value, path...)
	}
}

// tightenCount is tighten for a number, which stays where it is lower already.
func (p *planner) tightenCount(policy *object, limit int64, path ...string) {
	if present := at[int64](policy, path...); present == 0 || present > limit {
		p.tighten(policy, limit, path...)
	}
}

// concludeLimit goes by whether anything is left to write.
func (p *planner) concludeLimit(limiter, each string, proxies int64) {
	if len(p.drafts) > 0 {
		where := fmt.Sprintf("each of %d proxies", proxies)
		if proxies == 1 {
			where = "its one proxy"
		}
		p.conclude(NotApplied, "have %s admit %s on %s", limiter, each, where)
		return
	}
	p.conclude(Applied, "%s has the limit", limiter)
	p.InEffect = true
}
