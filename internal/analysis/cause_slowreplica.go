package analysis

import (
	"fmt"
	"slices"
)

// SlowReplica is a replica that is slower at the same work, with nothing to say why.
const SlowReplica Cause = "SlowReplica"

var slowReplica = rule{SlowReplica, Guide{
	RefutedIf:   "a replacement on another node is as slow",
	NextTest:    "Check the GPU's clocks, its PCIe link and other processes with nvidia-smi, then CPU throttling and NUMA placement.",
	Mitigations: takeOutOfRouting,
}, assessSlowReplica}

func assessSlowReplica(c *incident) (*Finding, string) {
	slowed := c.slowed()
	if len(slowed) == 0 {
		return nil, c.notSlower()
	}
	f := &Finding{
		Confidence: Medium, impact: worstSlowdown(slowed).V, Pods: podNames(slowed, speed.replica), MaxSaving: c.engineSaving(),
		For:      []Observation{c.sameWorkSlower(slowed), c.siblingsSeen(slowed), c.arrivalsHeld()},
		explains: congestion,
	}
	f.Summary = fmt.Sprintf("the same work takes %s as long on %s, and nothing says why", times(worstSlowdown(slowed)), listed(f.Pods))
	if !c.arrivals.rose(largeShift) {
		f.explains = append([]Cause{Overload}, congestion...)
	}
	if slices.ContainsFunc(slowed, func(s speed) bool { return len(s.pod.GPUs) == 0 }) {
		f.doubt(Medium, "without GPU metrics, throttling, a bad link and a neighbour look alike")
	}
	if c.workChanged(slowed) {
		f.explains = nil
		f.doubt(Low, "its work changed too, and the cost of a step was learnt on other work")
	}
	return f, ""
}

// workChanged reports that these replicas do work unlike the baseline's, for which the learnt cost may not hold.
func (c *incident) workChanged(speeds []speed) bool {
	var engines []*engine
	for _, s := range speeds {
		engines = append(engines, s.engine)
	}
	each := func(v view) Value { return v.admitted().Over(v.replicas()) }
	reference := c.before
	if !c.compared {
		reference = c.reference(c.speeds)
	}
	hits := c.shiftOf(view.prefixHitShare)
	return c.demandGrew() || c.now.preempting() && !c.lengthsUsual() || compare(reference, c.now.only(engines...), each).rose(largeShift) || hits.before.Minus(hits.now).Above(standingQueueShare)
}

func (c *incident) lengthsUsual() bool {
	return !c.prompts.rose(demandShift) && !c.outputs.rose(demandShift)
}
