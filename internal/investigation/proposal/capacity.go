package proposal

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/analysis"
	"whyslow.dev/whyslow/internal/analysis/episode"
	"whyslow.dev/whyslow/internal/analysis/facts"
	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/text/shorten"
	"whyslow.dev/whyslow/internal/vllm/cmdline"
)

const (
	// Headroom is the share of the measured capacity to use. At the whole of it, a queue never drains.
	Headroom = 0.85
	// scaledLoad is the share to plan replicas for. Arrivals that no limit smooths queue well before a fleet is full.
	scaledLoad = 0.6
	// longestDrain is the time, in seconds, in which a rate limit must clear the backlog to be proposed.
	longestDrain = 60
	// mostGrowth bounds how far one step multiplies the fleet.
	mostGrowth = 4
)

// sustained is the rate that the saturated fleet can serve.
func (c *incident) sustained() evidence.Value {
	if c.isDemandAlone() {
		return c.now.Sustained(c.normal.Output).Max(c.normal.Completed)
	}
	return c.now.Sustained(c.normal.Output)
}

// isDemandAlone reports that the fleet is as able as it was in the baseline.
func (c *incident) isDemandAlone() bool {
	return c.Cause == analysis.Overload || c.Cause == analysis.TrafficBurst || c.Cause == analysis.RetryStorm
}

// limitRate holds arrivals under the sustained rate.
func limitRate(c *incident) *proposal {
	completed, waiting := c.sustained(), c.now.Waiting
	inFlight := c.now.Running.Scale(Headroom)
	if !completed.Above(0) || !inFlight.Known || !waiting.AtLeast(1) {
		return nil
	}
	rate := completed.V * Headroom
	if c.isDemandAlone() {
		rate = max(rate, c.normal.Completed.OrFloat(0))
	}
	rate = max(math.Floor(rate*100+1e-9)/100, 0.01)
	limit := v1alpha1.RateLimit{RequestsInFlight: bounded(math.Round(inFlight.V))}
	basis := fmt.Sprintf("%.0f%% of the %s a second that the replicas sustain", 100*rate/completed.V, figure(completed.V))
	change := fmt.Sprintf("Admit %d requests at a time, which comes to %g a second: %s.", limit.RequestsInFlight, rate, basis)
	// A rate leaves the backlog to the spare capacity. A cap on the requests in flight admits none until it is gone.
	if 2*waiting.V/(completed.V-rate) <= longestDrain && c.hasGateway() && completed.V > rate {
		limit.RequestsPerSecond = strconv.FormatFloat(min(rate, 999999), 'f', -1, 64)
		change = fmt.Sprintf("Admit %g requests a second: %s.", rate, basis)
	}
	return c.limit(limit, change, evidence.Of(rate))
}

// limitInFlight lets in as many requests as the engines were seen to run at once.
func limitInFlight(c *incident) *proposal {
	peak := c.now.MostRunning.OrValue(c.now.Running)
	if !peak.AtLeast(1) {
		return nil
	}
	limit := v1alpha1.RateLimit{RequestsInFlight: bounded(math.Round(peak.V * Headroom))}
	return c.limit(limit, fmt.Sprintf("Admit %d requests at a time: %.0f%% of the most that the engines ran at once.", limit.RequestsInFlight, 100*Headroom),
		c.sustained().Scale(Headroom))
}

func bounded(n float64) int32 { return int32(min(max(n, 1), 10000)) }

func (c *incident) hasGateway() bool {
	return c.ev.Routes.CanLimit == evidence.On || c.ev.Routes.CanLimit == "" && len(c.ev.Routes.HTTPRoutes) > 0 ||
		slices.ContainsFunc(c.ev.Gateways, func(g evidence.Gateway) bool { return g.Kind == "traefik" || g.Kind == "istio" })
}

// refusedShare says what a limit costs that admits that many requests a second.
func (c *incident) refusedShare(admitted evidence.Value) string {
	switch demand := c.now.Arrivals; {
	case !demand.Over(admitted).Known:
		return "The share of requests that it rejects is unknown, since their rate was not seen."
	case demand.Above(admitted.V):
		return fmt.Sprintf("About %.0f%% of the requests are rejected, at the present %s a second.", 100*(1-admitted.V/demand.V), figure(demand.V))
	}
	return "Requests are rejected only in bursts: on average, all fit."
}

// limit proposes none beside one that is in place.
func (c *incident) limit(limit v1alpha1.RateLimit, change string, admitted evidence.Value) *proposal {
	if len(c.ev.Limits) > 0 {
		return nil
	}
	change += " " + c.refusedShare(admitted)
	limit.LiftWhenLoadFits = true
	p := &proposal{
		Name: "rate-limit", Change: change, Cost: "Rejected requests get an error at once.", Effect: "The queue drains, and admitted requests are as fast as before.",
		WayBack: "It ends by itself once the load fits again, or when the Mitigation is deleted. One that is set in Git says when to revert it.", Action: &v1alpha1.Action{RateLimit: &limit},
	}
	if c.intended = p.Action; c.ev.Target.Autoscaler != "" {
		p.Cost += " " + c.ev.Target.Autoscaler + " cannot scale in while the limit lasts."
	}
	switch {
	case c.canAct() && c.hasGateway():
		switch {
		case c.ev.Routes.CanLimit == evidence.On:
		case cmdline.HasQueueLimit(c.template()) == evidence.On:
			p.Cost += " Unless the gateway is Envoy Gateway, Traefik or Istio, vLLM's own queue limit is set, which restarts every pod."
		default:
			p.Cost += " The gateway must be Envoy Gateway, Traefik or Istio; its class was not seen."
		}
	case c.canEdit("Deployment", "StatefulSet") && cmdline.HasQueueLimit(c.running) == evidence.On:
		var restart string
		limit.Via = v1alpha1.LimiterEngine
		limit.InPlace, restart = c.rollout()
		p.Cost += " No gateway that can limit was seen, so vLLM's own queue limit is set. " + restart
	case len(c.ev.Routes.Controllers) > 0:
		p.Action, p.WayBack = nil, "Remove the limit."
		p.Steps = []v1alpha1.Step{{Description: fmt.Sprintf("whyslow can set no limit in %s. In that gateway's own policy, allow %d requests at a time, divided by the number of proxies.",
			strings.Join(c.ev.Routes.Controllers, " or "), limit.RequestsInFlight)}}
	default:
		p.Action, p.WayBack = nil, "Remove the limit."
		p.Steps = []v1alpha1.Step{c.envoyStep("Limit the whole service at its gateway, and divide the limit by the number of proxies.",
			map[string]any{"circuitBreaker": map[string]any{"maxParallelRequests": limit.RequestsInFlight}})}
	}
	return p
}

func scaleToDemand(c *incident) *proposal {
	demand, completed := c.now.Arrivals, c.sustained()
	if !c.now.Waiting.AtLeast(1) || !demand.Over(completed).Known {
		return scaleByOne(c)
	}
	serving := max(1, c.now.Replicas.OrFloat(c.replicas()))
	return c.scale(serving*demand.V/(completed.V*scaledLoad),
		fmt.Sprintf("%s requests a second arrive, and each replica sustains %s but should be only %.0f%% busy", figure(demand.V), figure(completed.V/serving), 100*scaledLoad))
}

// figure keeps two significant digits, as the diagnosis does.
func figure(v float64) string { return strconv.FormatFloat(shorten.Number(v, 2), 'f', -1, 64) }

// scalingOut reports that more replicas are wanted than serve, and that nothing keeps them from starting.
func (c *incident) scalingOut() bool {
	return c.ev.Target.DesiredReplicas.Minus(c.now.Replicas.Max(c.normal.Replicas)).AtLeast(0.9) && !c.lacksRoom() && c.Role == "" && len(c.Pods) == 0
}

func scaleToBatch(c *incident) *proposal {
	if !c.contended() {
		return nil
	}
	if growth := c.now.Generation.Over(c.normal.Generation); growth.Above(1) {
		return c.scale(c.normal.Replicas.OrFloat(c.replicas())*growth.V, fmt.Sprintf("%.2g times as many tokens are generated as before", growth.V))
	}
	return scaleByOne(c)
}

func scaleByOne(c *incident) *proposal {
	if !c.contended() {
		return nil
	}
	return c.scale(0, "one more gives headroom")
}

// contended reports that requests hold each other up. Otherwise each is as slow on a replica of its own.
func (c *incident) contended() bool {
	onlyLonger := c.Slow == [facts.Latencies]bool{facts.Whole: true} && c.now.Token.Over(c.normal.Token).Below(episode.Perceptible)
	return c.now.Queued() || !c.now.Batch().Below(2) && !onlyLonger
}

func restoreReplicas(c *incident) *proposal {
	before := math.Round(c.normal.Replicas.OrFloat(0))
	if c.ev.Target.DesiredReplicas == evidence.Of(0) {
		before = max(1, before, math.Round(c.now.Replicas.OrFloat(0)))
	}
	if !c.ev.Target.DesiredReplicas.Below(before) {
		return nil
	}
	return c.scale(before, "there were that many before")
}

func (c *incident) scale(wanted float64, why string) *proposal {
	present := c.replicas() * min(1, c.ev.Target.DesiredReplicas.OrFloat(1))
	if c.scalingOut() && present >= wanted {
		return nil
	}
	to := bounded(min(max(math.Ceil(wanted), present+1), max(mostGrowth*present, c.normal.Replicas.Max(c.now.Replicas).OrFloat(0))))
	p := &proposal{
		Name: "scale", Change: fmt.Sprintf("Scale to %d replica%s: %s.", to, map[bool]string{true: "s"}[to > 1], why), Effect: "Each replica has less to do, once the new ones have loaded the model.",
		Cost:    c.moreGPUs(float64(to) - present),
		WayBack: "The count is put back if this proves harmful, or when the Mitigation expires.",
	}
	if c.lacksRoom() {
		p.Cost += " A pod already finds no room, so nodes must be added first."
	}
	from := c.ev.Target.DesiredReplicas
	if autoscaler := c.ev.Target.Autoscaler; autoscaler != "" {
		from = c.ev.Target.MinReplicas
		p.Change += " This raises the minimum of " + autoscaler + "."
	}
	c.intended = &v1alpha1.Action{Scale: &v1alpha1.Scale{Replicas: to, From: int32(from.V)}}
	if why := c.ev.Target.Unscalable; why != "" {
		p.WayBack, p.Steps = "Put the count back.", []v1alpha1.Step{{Description: why + "."}}
	} else if c.canEdit() && from.Below(float64(to)) {
		p.Action = c.intended
	} else {
		p.Change, p.WayBack = p.Change+c.inParent(), "Put the count back."
		p.Steps = []v1alpha1.Step{{Description: "Set the count in the workload, or as its autoscaler's minimum.", YAML: yamlOf(map[string]any{"spec": map[string]any{"replicas": to}})}}
	}
	return p
}

func (c *incident) moreGPUs(replicas float64) string {
	if n := replicas * c.template().GPUs.OrFloat(1); n != 1 {
		return fmt.Sprintf("%.0f more GPUs.", n)
	}
	return "One more GPU."
}

// findRoom is for replicas that are wanted already, and do not run.
func findRoom(c *incident) *proposal {
	if restoreReplicas(c) != nil || len(c.Changes) > 0 {
		return nil
	}
	return &proposal{
		Name: "find-room", Change: "Get the missing replicas running: free or add a GPU, or let them preempt less urgent pods.",
		Effect: "Capacity returns.", Cost: "Other pods may be preempted, and naming the class restarts these.", WayBack: "Remove priorityClassName.",
		Steps: []v1alpha1.Step{
			{Description: "See why they do not run.", Command: c.kubectl("get events --field-selector type=Warning")},
			{Description: "Create this class, and name it as priorityClassName in the pod template.", YAML: yamlOf(map[string]any{
				"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": map[string]any{"name": "serving"}, "value": 100000,
			})},
		},
	}
}
