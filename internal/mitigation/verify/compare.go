package verify

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/analysis"
	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/text/shorten"
)

const (
	// fewestRequests is the least count whose mean says anything, as in the analysis.
	fewestRequests = 20
	// clearChange is the factor by which a latency must move to be clearly better or worse.
	clearChange = 2
	// rateChange is the factor by which a rate must move, beyond standardErrors of chance, to have changed.
	rateChange     = 1.25
	standardErrors = 2.5
	// largestError bounds the standard error of a mean latency, as a share of it.
	largestError = 0.5
	// moreFailures is the rise in the share of failed requests that is harm.
	moreFailures = 0.05
	// nearLimit is the share of a limit from which it is taken to be what holds the traffic back.
	nearLimit = 0.7
)

// Measurable reports that a measurement is fit to be compared with.
func Measurable(m *v1alpha1.Measurement) bool {
	return m != nil && (m.Verdict == v1alpha1.VerdictDegraded || number(m.Requests).AtLeast(fewestRequests))
}

// Compare says whether an action helped, and why. before is nil where nothing was recorded.
func Compare(action v1alpha1.Action, usual v1alpha1.Figures, before, after *v1alpha1.Measurement) (v1alpha1.VerificationResult, string) {
	if !Measurable(after) {
		return v1alpha1.ResultInconclusive, "Too few requests arrived after the change to judge it."
	}
	if !Measurable(before) {
		return v1alpha1.ResultInconclusive, fmt.Sprintf("Too little was recorded before the change to compare with. The service is now %s. %s", after.Verdict, after.Summary)
	}
	c := comparison{action: action, usual: usual, before: before, after: after}
	result, why := c.decide()
	return result, strings.Join(strings.Fields(why+" "+c.recovery()+" "+c.figures()), " ")
}

type comparison struct {
	action        v1alpha1.Action
	usual         v1alpha1.Figures
	before, after *v1alpha1.Measurement
}

func (c comparison) decide() (v1alpha1.VerificationResult, string) {
	if harm := c.harm(); harm != "" {
		return v1alpha1.ResultHarmful, harm
	}
	recovered, known := c.recovered()
	switch {
	case c.limitHolds() == evidence.Off:
		return v1alpha1.ResultIneffective, "The limit is not in effect: more requests reach the engines than it allows."
	case !known:
		return v1alpha1.ResultInconclusive, c.after.Summary
	case !recovered && c.after.Verdict == v1alpha1.VerdictDegraded:
		return v1alpha1.ResultIneffective, "The service is still degraded. " + c.after.Summary
	case !recovered:
		return v1alpha1.ResultIneffective, "Latency is not back to what it was."
	case c.trafficLeft():
		return v1alpha1.ResultInconclusive, "The service is well, but its traffic went away, which would explain that too."
	case c.action.RateLimit != nil && !c.limiting():
		return v1alpha1.ResultInconclusive, "The service is well, but the limit was not seen to refuse or cap anything."
	case c.before.Verdict != v1alpha1.VerdictDegraded && !c.latencyFell():
		return v1alpha1.ResultInconclusive, "The service is well, but it was not degraded just before the change either."
	case c.action.SeparateTraffic != nil:
		return v1alpha1.ResultEffective, "The traffic that stayed has recovered. The new pool was not judged."
	case len(c.after.Objectives) == 0:
		return v1alpha1.ResultEffective, "Latency has recovered."
	case c.action.RateLimit != nil:
		return v1alpha1.ResultEffective, "Admitted requests meet the objectives, and goodput did not fall."
	}
	return v1alpha1.ResultEffective, "Every objective is met."
}

func (c comparison) harm() string {
	failed := number(c.after.FailedShare).Minus(evidence.Of(number(c.before.FailedShare).OrFloat(0)))
	busier := fell(demand(c.after), demand(c.before), c.after, c.before)
	switch {
	case c.limiting() && fell(number(c.before.Goodput), number(c.after.Goodput), c.before, c.after):
		return "The limit rejects requests that the service could have answered in time: goodput fell."
	case busier || c.after.Verdict != v1alpha1.VerdictDegraded && !c.latencyRose():
		return ""
	case failed.Above(moreFailures) && !c.rejectsWithErrors() && !growing(c.before):
		return "More requests fail than before."
	case c.action.RateLimit == nil && c.action.SeparateTraffic == nil && growing(c.after) &&
		fell(number(c.before.CompletedRate), number(c.after.CompletedRate).Scale(longerAnswers(c.before.Figures, c.after.Figures)), c.before, c.after):
		return "The service completes fewer requests than before, and falls behind."
	case c.latencyRose() && !c.latencyFell() && !growing(c.before) && (len(c.after.Objectives) == 0 || c.after.Verdict == v1alpha1.VerdictDegraded):
		return "Latency is clearly worse than before, under no more traffic."
	}
	return ""
}

// growing reports a queue that was getting longer, so that things would have got worse with no action at all.
func growing(m *v1alpha1.Measurement) bool {
	const surplus = 1.05
	return number(m.Waiting).AtLeast(shortestBacklog) && number(m.AdmittedRate).Above(surplus*number(m.CompletedRate).OrFloat(0))
}

func (c comparison) recovered() (recovered, known bool) {
	degraded := c.after.Verdict == v1alpha1.VerdictDegraded && !c.rejectsWithErrors()
	if len(c.after.Objectives) == 0 {
		if c.usual.MeanTTFT == "" {
			return !degraded && c.latencyFell(), degraded || c.latencyFell()
		}
		return !degraded && !rose(c.usual, c.after.Figures), true
	}
	has := func(outcome analysis.Outcome) bool {
		return slices.ContainsFunc(c.after.Objectives, func(o v1alpha1.ObjectiveResult) bool {
			return o.Result == string(outcome) && (o.Metric != v1alpha1.MetricErrorRate || !c.rejectsWithErrors())
		})
	}
	if degraded || has(analysis.Missed) {
		return false, true
	}
	return true, !has(analysis.Undecidable) && c.after.Verdict != v1alpha1.VerdictInconclusive
}

func (c comparison) trafficLeft() bool {
	if c.action.SeparateTraffic != nil || c.limiting() {
		return false
	}
	return fell(demand(c.before), demand(c.after), c.before, c.after)
}

// demand is the rate at which clients sent requests: the gateway's count where there is one.
func demand(m *v1alpha1.Measurement) evidence.Value {
	return number(m.OfferedRate).Max(number(m.AdmittedRate))
}

// fell reports a rate that is clearly lower in the second measurement, by more than the chance of Poisson arrivals.
func fell(high, low evidence.Value, first, second *v1alpha1.Measurement) bool {
	return high.V > rateChange*low.V && differs(high, low, first, second)
}

// differs is fell for a fall of any size.
func differs(high, low evidence.Value, first, second *v1alpha1.Measurement) bool {
	if !high.Known || !low.Known || first.Window == nil || second.Window == nil {
		return false
	}
	seconds := func(m *v1alpha1.Measurement) float64 { return m.Window.End.Sub(m.Window.Start.Time).Seconds() }
	return flow{low.V, seconds(second)}.beyondChance(flow{high.V, seconds(first)})
}

func (c comparison) figures() string {
	var parts []string
	for _, l := range []latency{firstToken, perToken, whole} {
		if before, after := l.mean(c.before.Figures), l.mean(c.after.Figures); before.Known && after.Known {
			parts = append(parts, fmt.Sprintf("%s %s → %s", l.name, duration(before), duration(after)))
		}
	}
	if len(parts) > 0 {
		parts[0] = "Mean " + parts[0]
	}
	add := func(name, unit string, before, after evidence.Value) {
		if before.Known && after.Known {
			parts = append(parts, fmt.Sprintf("%s %s%s → %s%s", name, rounded(before), unit, rounded(after), unit))
		}
	}
	add("traffic", "/s", demand(c.before), demand(c.after))
	add("goodput", "/s", number(c.before.Goodput), number(c.after.Goodput))
	if rejected := c.rejections(); c.action.RateLimit != nil && rejected.Known {
		parts = append(parts, fmt.Sprintf("%s requests a second are rejected", rounded(rejected)))
	} else if turnedAway := demand(c.before).Minus(demand(c.after)); c.limiting() && turnedAway.Above(0) {
		parts = append(parts, fmt.Sprintf("rejections cannot be seen; %s requests a second are rejected if traffic is as before", rounded(turnedAway)))
	} else if c.action.RateLimit != nil {
		parts = append(parts, "rejections cannot be seen")
	}
	if len(parts) == 0 {
		return ""
	}
	return strings.Join(parts, ", ") + "."
}

// rounded gives three significant digits.
func rounded(v evidence.Value) string {
	short := shorten.Number(v.V, 3)
	return strconv.FormatFloat(short, 'f', -1, 64)
}
