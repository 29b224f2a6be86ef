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
	if slices.ContainsFunc(slowed, func(s speed) bool { return len(s.pod.GPUs) == 0 }) {
		f.doubt(Medium, "without GPU metrics, throttling, a bad link and a neighbour look alike")
	}
	c.doubtStepCost(f, slowed)
	return f, ""
}
