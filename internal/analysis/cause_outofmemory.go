package analysis

import (
	"fmt"
	"slices"

	"whyslow.dev/whyslow/internal/evidence"
)

// OutOfMemory is an engine that ran out of GPU memory, or a container that was OOMKilled.
const OutOfMemory Cause = "OutOfMemory"

var outOfMemory = rule{OutOfMemory, Guide{
	RefutedIf: "the engine crashes again with more memory to spare",
	NextTest:  "Send the largest requests to one replica that has more memory to spare.",
	Mitigations: []string{
		"For GPU memory, lower --gpu-memory-utilization: raising it leaves less room for activations, and makes this worse.",
		"For OOMKilled, raise the container's memory limit.", "Roll back the change that brought it.",
	},
}, assessOutOfMemory}

func (r restart) gpuOutOfMemory() bool { return r.log.Find(evidence.LogGPUOutOfMemory) != nil }

func (c *incident) hostOutOfMemory(r restart) bool {
	return r.Reason == "OOMKilled" || r.Reason == "" && c.window.increase(r.pod.Process.Series[evidence.OOMKills]).Above(0)
}

func assessOutOfMemory(c *incident) (*Finding, string) {
	crashes := c.restartsWhere(func(r restart) bool { return r.gpuOutOfMemory() || c.hostOutOfMemory(r) })
	if len(crashes) == 0 {
		return nil, ""
	}
	f := c.crashFinding(crashes)
	f.explains = append(f.explains, EngineCrash, ProbeFailure)
	if i := slices.IndexFunc(crashes, restart.gpuOutOfMemory); i >= 0 {
		f.Summary = fmt.Sprintf("%s ran out of GPU memory", whoIs(f.Pods))
		f.For = append(f.For, Observation{Text: "its log says: " + crashes[i].log.Find(evidence.LogGPUOutOfMemory).Text})
		f.Changes = c.blame(raised(evidence.LeverKVMemory), raised(evidence.LeverSequences), raised(evidence.LeverTokenBudget), raised(evidence.LeverContextLimit), raised(evidence.LeverSpeculation))
	} else {
		f.Summary = fmt.Sprintf("%s was OOMKilled: it ran out of host memory, not the GPU's", whoIs(f.Pods))
		f.Changes = c.blame(lowered(evidence.LeverMemory))
	}
	f.Changes = c.orElse(f.Changes, changed(evidence.LeverModel), changed(evidence.LeverImage), changed(evidence.LeverExecution))
	return f, ""
}
