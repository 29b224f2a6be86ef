package verify

import (
	"cmp"
	"time"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/investigation/proposal"
)

const (
	// strayErrors is the share of errors that a service gives by chance, and that is no sign of a limit.
	strayErrors = 0.01
	// fitWindows is how many windows the load must fit for before a limit is lifted.
	fitWindows = 2
	// usualLoad is the most that traffic may be of the usual, belowLimit of its limit, and fewRefused the share refused, once a surge has passed.
	usualLoad, belowLimit, fewRefused = 1.15, 0.9, 0.05
)

func comparisonWith(m *v1alpha1.Mitigation, after *v1alpha1.Measurement) comparison {
	v := &m.Status.Verification
	return comparison{action: m.Spec.Action, usual: v.Usual, before: v.Before, after: after}
}

func errorShare(f v1alpha1.Figures) float64 {
	return number(f.FailedShare).OrFloat(0) - number(f.CancelledShare).OrFloat(0)
}

// rejectsWithErrors reports a limit that answers 503, as vLLM's and a circuit breaker do. Metrics count those as failures.
func (c comparison) rejectsWithErrors() bool {
	limit := c.action.RateLimit
	return limit != nil && limit.RequestsInFlight > 0 && limit.Via != v1alpha1.LimiterTraefik &&
		!number(c.after.RejectionRate).Above(0) && errorShare(c.after.Figures) > clearChange*errorShare(c.usual)+strayErrors
}

// rejections is unknown, and never 0, where the admissions stand at the limit: not every gateway counts what its limit refuses.
func (c comparison) rejections() evidence.Value {
	if failed := evidence.Of(errorShare(c.after.Figures)); c.rejectsWithErrors() {
		return number(c.after.CompletedRate).Times(failed).Over(evidence.Of(1).Minus(failed))
	}
	if rejected := number(c.after.RejectionRate); rejected.Above(0) || !c.nearLimit() {
		return rejected
	}
	return evidence.Value{}
}

// limitUse is the admitted traffic as a share of each bound that is set. Only the limiter knows which of them it enforces.
func (c comparison) limitUse() (byRate, inFlight evidence.Value) {
	limit := cmp.Or(c.action.RateLimit, &v1alpha1.RateLimit{})
	return number(c.after.AdmittedRate).Over(number(limit.RequestsPerSecond)),
		number(c.after.Running).PlusKnown(number(c.after.Waiting)).Over(evidence.Of(float64(limit.RequestsInFlight)))
}

func (c comparison) nearLimit() bool {
	byRate, inFlight := c.limitUse()
	return byRate.Max(inFlight).AtLeast(nearLimit)
}

// limitHolds is On where requests are refused or admissions are capped, and Off where more gets through than any bound allows.
func (c comparison) limitHolds() evidence.Switch {
	if c.action.RateLimit == nil {
		return unknown
	}
	var refusedBefore evidence.Value
	if c.before != nil {
		refusedBefore = number(c.before.RejectionRate)
	}
	byRate, inFlight := c.limitUse()
	capped := func(use evidence.Value) bool { return use.AtLeast(nearLimit) && !use.Above(rateChange) }
	switch {
	case c.rejections().Above(rateChange * refusedBefore.OrFloat(0)):
		return evidence.On
	case !number(c.after.Requests).AtLeast(fewestRequests):
		return unknown
	case byRate.Min(inFlight).Above(rateChange):
		return evidence.Off
	case (capped(byRate) || capped(inFlight)) && c.before != nil && c.heldBack():
		return evidence.On
	}
	return unknown
}

// heldBack reports that less gets through than before, or that a queue has gone. Traffic that was at the limit all along shows no cap.
func (c comparison) heldBack() bool {
	queued := number(c.before.Waiting)
	return fell(demand(c.before), number(c.after.AdmittedRate), c.before, c.after) ||
		queued.AtLeast(shortestBacklog) && number(c.after.Waiting).Below(queued.V/clearChange)
}

func (c comparison) limiting() bool { return c.limitHolds() == evidence.On }

// LoadFits reports that the service could take all its requests again, so that a limit may go.
func LoadFits(m *v1alpha1.Mitigation, ev *evidence.Evidence) bool {
	from := ev.Now.Add(-LoadFitsAfter(m))
	if _, seen := startedSince(ev, from.Add(TimesOf(m).Window/2)); !seen || from.Before(m.Status.AppliedAt.Time) || readyPods(ev) == 0 {
		return false
	}
	verified := m.Status.Verification.After
	var passed evidence.Value
	for _, stretch := range inStretches(ev, from, ev.Now, TimesOf(m).Window/stretches) {
		passed = passed.Max(evidence.Of(stretch.rate))
	}
	if verified != nil {
		passed = passed.Max(number(verified.AdmittedRate))
	}
	// The end is judged alone too, so that calm does not hide a surge that has just come back.
	for _, since := range []time.Time{from, ev.Now.Add(-TimesOf(m).Window / 2)} {
		c := comparisonWith(m, Measure(m, ev, since, ev.Now))
		if c.after.Verdict == v1alpha1.VerdictDegraded && !c.rejectsWithErrors() || !number(c.after.AdmittedRate).Known {
			return false
		}
		if holdsBack := c.nearLimit() || c.rejections().Above(0); holdsBack && !c.surgePassed(passed) && !c.scaledOut(verified) {
			return false
		}
	}
	return true
}

// LoadFitsAfter is the time that LoadFits looks back.
func LoadFitsAfter(m *v1alpha1.Mitigation) time.Duration { return fitWindows * TimesOf(m).Window }

// surgePassed reports the usual traffic. That can be near a limit, and lose a few requests to it, for ever.
// passed is the most that the limit was seen to let through: a gateway that rounds each proxy's share down caps below what was asked.
func (c comparison) surgePassed(passed evidence.Value) bool {
	usual, admitted := number(c.usual.AdmittedRate), number(c.after.AdmittedRate)
	if c.before == nil || !demand(c.before).Over(usual).Above(rateChange) {
		return false
	}
	if rejected := c.rejections(); rejected.Above(0) {
		return admitted.Plus(rejected).Over(usual).Below(usualLoad) && rejected.Over(admitted).Below(fewRefused)
	}
	byRate, inFlight := c.limitUse()
	return admitted.Over(usual).Below(usualLoad) && byRate.Max(inFlight).Below(belowLimit) && admitted.Over(passed).Below(belowLimit)
}

// scaledOut reports enough new replicas for the requests that the limit holds back. verified is the measurement with the limit just set.
func (c comparison) scaledOut(verified *v1alpha1.Measurement) bool {
	if c.before == nil || verified == nil {
		return false
	}
	pods, carried := verified.ReadyPods, number(verified.AdmittedRate)
	if earlier := c.before.ReadyPods; earlier > 0 && earlier < pods {
		pods, carried = earlier, carried.Min(number(c.before.CompletedRate).Scale(proposal.Headroom))
	}
	wanted := demand(c.before)
	if rejected := c.rejections(); rejected.Above(0) {
		wanted = number(c.after.AdmittedRate).Plus(rejected)
	}
	return c.after.ReadyPods > pods && carried.Scale(float64(c.after.ReadyPods)/float64(pods)).Minus(wanted).AtLeast(0)
}
