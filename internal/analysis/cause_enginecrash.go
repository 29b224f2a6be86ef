package analysis

import (
	"fmt"
	"slices"

	"whyslow.dev/whyslow/internal/evidence"
)

// EngineCrash is restarts for a reason other than memory or a probe.
const EngineCrash Cause = "EngineCrash"

var engineCrash = rule{EngineCrash, Guide{
	RefutedIf:   "someone restarted the container on purpose",
	NextTest:    "Read the end of the previous container's log: kubectl logs --previous.",
	Mitigations: []string{"Roll back, if a change came just before. If only one node is affected, cordon it."},
}, assessEngineCrash}

func assessEngineCrash(c *incident) (*Finding, string) {
	if len(c.restarts) == 0 {
		if slices.ContainsFunc(c.g.pods, func(pod *evidence.Replica) bool { return pod.State != evidence.PodUnknown }) {
			return nil, "no container restarted"
		}
		return nil, ""
	}
	f := c.crashFinding(c.restarts)
	f.impact--
	f.Summary = whoIs(f.Pods) + " crashed"
	f.Changes = c.orElse(
		c.blame(changed(evidence.LeverImage), changed(evidence.LeverModel), changed(evidence.LeverExecution), raised(evidence.LeverSpeculation), changed(evidence.LeverKVTransfer)),
		changed(evidence.LeverUnknown), changed(evidence.LeverKVMemory), raised(evidence.LeverContextLimit), changed(evidence.LeverTokenBudget),
	)
	for _, r := range c.restarts {
		if event := fatalEvent(r.log); event != nil {
			f.For = append(f.For, Observation{Text: "its log says: " + event.Text})
			return f, ""
		}
	}
	f.doubt(Medium, "the previous container's log was not seen, or names no error; GPU memory or a probe may be the reason")
	return f, ""
}

func (c *incident) restartsWhere(keep func(restart) bool) []restart {
	return slices.DeleteFunc(slices.Clone(c.restarts), func(r restart) bool { return !keep(r) })
}

// crashFinding states what all causes of a restart share.
func (c *incident) crashFinding(restarts []restart) *Finding {
	f := &Finding{
		Confidence: High, impact: breakdownImpact, Pods: podNames(restarts, func(r restart) *evidence.Replica { return r.pod }),
		explains: slices.Concat([]Cause{PrefixCacheLoss, SlowReplica}, afterBreakdown),
	}
	latest := slices.MaxFunc(restarts, func(a, b restart) int { return a.At.Compare(b.At) })
	if !latest.At.IsZero() {
		text := fmt.Sprintf("%s last went down at %s", whoIs(podNames([]restart{latest}, func(r restart) *evidence.Replica { return r.pod })), clock(latest.At))
		if latest.Reason != "" {
			text += fmt.Sprintf(" (%s, exit code %d; %s in all)", latest.Reason, latest.ExitCode, plural(latest.pod.Restarts, "restart"))
		}
		f.For = append(f.For, Observation{text, c.g.gaugeQuery(evidence.ProcessStart)})
	}
	if failed := c.shiftOf(view.failureShare); failed.now.AtLeast(preemptedShare) {
		f.For = append(f.For, Observation{Text: "requests that fail: " + failed.text(percent)})
	}
	return f
}

func whoIs(pods []string) string {
	if len(pods) == 0 {
		return "the server"
	}
	return listed(pods)
}
