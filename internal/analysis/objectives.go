package analysis

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"whyslow.dev/whyslow/internal/evidence"
)

var (
	histogramFor = map[Metric]evidence.Signal{TTFT: evidence.TTFT, ITL: evidence.ITL, TPOT: evidence.TPOT, E2E: evidence.E2E}
	spanFieldFor = map[Metric]spanField{TTFT: spanTTFT, TPOT: spanTPOT, E2E: spanE2E}
)

// observationsNeeded is the rule of three: with fewer, even a flawless sample does not show that the tail is small enough.
func observationsNeeded(quantile float64) float64 {
	return max(minRequests, math.Round(3/(1-quantile)))
}

func isMissed(r ObjectiveResult) bool { return r.Outcome == Missed }

func (v view) judgeObjectives(objectives []Objective) []ObjectiveResult {
	var results []ObjectiveResult
	for i, o := range objectives {
		if v.g.role == "prefill" && (o.Metric == ITL || o.Metric == TPOT) {
			continue // A prefill replica produces one token.
		}
		r := v.judgeObjective(o)
		r.Objective, r.Index, r.Group = o, i, v.g.name
		results = append(results, r)
	}
	return results
}

func (v view) judgeObjective(o Objective) ObjectiveResult {
	if o.Metric == ErrorRate {
		return v.judgeErrorRate(o)
	}
	r := judgeDistribution(v.distribution(histogramFor[o.Metric]), o)
	if o.Metric == ITL && r.Outcome == Met && v.firstTokens() < minRequests {
		r.Outcome, r.tooFew, r.Message = Undecidable, true, fmt.Sprintf("the gaps come from only %.0f requests", v.firstTokens())
	}
	if o.Metric == E2E && v.gatewayDisagrees() {
		atGateway := judgeDistribution(v.gatewayDurations(), o)
		// What is too slow at the engine is too slow further out.
		if atGateway.Outcome == Missed || r.Outcome != Missed {
			atGateway.Message = joinClauses("measured at the gateway", atGateway.Message)
			return atGateway
		}
	}
	if r.Outcome == Undecidable {
		if exact, ok := v.judgeSpans(o); ok {
			return exact
		}
	}
	return r
}

// gatewayDisagrees reports that the gateway's mean is clearly longer than the engine's, whose buckets are otherwise better.
func (v view) gatewayDisagrees() bool {
	outer, inner := v.gatewayMean(evidence.GatewayDuration), v.mean(evidence.E2E)
	return outer.Known && (!inner.Known || outer.V > gatewayAgreement*inner.V)
}

func judgeDistribution(d evidence.Distribution, o Objective) ObjectiveResult {
	n := d.Bucketed()
	r := ObjectiveResult{Outcome: Undecidable, Observations: n, Observed: bracket(d.Quantile(o.Quantile))}
	certainly, possibly := d.Exceeding(o.Max)
	allowed := (1 - o.Quantile) * n
	enough := n >= observationsNeeded(o.Quantile)
	switch {
	case len(d.Parts) == 0:
		r.Message = fmt.Sprintf("there is no %s histogram; traces or a newer engine release would give one", o.Metric)
	case certainly > allowed && (enough || beyondChance(certainly, n, 1-o.Quantile)):
		r.Outcome = Missed
	case !enough:
		r.tooFew = true
		r.Message = fmt.Sprintf("%.0f observations are too few for %s, which needs %.0f; sample for longer", n, percentile(o.Quantile), observationsNeeded(o.Quantile))
	case possibly <= allowed:
		r.Outcome = Met
	case d.Count.V == n && d.Sum.Above(largestSumIfMet(d, o)):
		r.Outcome, r.Message = Missed, "the limit lies inside the percentile's bucket, but the mean of "+duration(d.Mean())+" is too high for it to hold"
	default:
		r.Message = "the limit and the percentile share the bucket " + r.Observed + "; set the limit to one of its bounds, or send traces"
	}
	return r
}

// largestSumIfMet puts every observation at the top of its bucket, but lets only the allowed share pass the limit.
func largestSumIfMet(d evidence.Distribution, o Objective) float64 {
	if len(d.Parts) != 1 {
		return math.Inf(1)
	}
	bounds, counts := d.Parts[0].Bounds, d.Parts[0].Counts
	if len(bounds) == 0 || counts[len(bounds)] > counts[len(bounds)-1] {
		return math.Inf(1)
	}
	var sum float64
	mayPass := (1 - o.Quantile) * d.Bucketed()
	for i := range slices.Backward(bounds) {
		n := counts[i]
		if i > 0 {
			n -= counts[i-1]
		}
		passing := min(n, mayPass)
		mayPass -= passing
		sum += passing*bounds[i] + (n-passing)*min(bounds[i], o.Max)
	}
	return sum
}

// beyondChance reports that k or more hits in n tries are very unlikely at a hit rate of p.
func beyondChance(k, n, p float64) bool {
	return k >= minFailures/2 && k <= n && p > 0 && p < 1 && mathext.RegIncBeta(k, n-k+1, p) < chance
}

// judgeSpans gives the exact percentile, where nearly every request was traced: a sample may be biased to the slow ones.
func (v view) judgeSpans(o Objective) (ObjectiveResult, bool) {
	field, ok := spanFieldFor[o.Metric]
	if !ok {
		return ObjectiveResult{}, false
	}
	values := valuesOf(v.spans(), field)
	exact := exactQuantile(values, o.Quantile)
	if !exact.Known || float64(len(values)) < tracedShare*v.count(evidence.E2E) {
		return ObjectiveResult{}, false
	}
	r := ObjectiveResult{Outcome: Met, Observed: duration(exact), Observations: float64(len(values)), Message: "measured from traces"}
	if exact.V > o.Max {
		r.Outcome = Missed
	}
	return r, true
}

func (v view) judgeErrorRate(o Objective) ObjectiveResult {
	failed, n := v.failures()
	r := ObjectiveResult{Outcome: Undecidable, Observations: n}
	if n > 0 {
		r.Observed = percent(evidence.Of(failed / n))
	}
	needed := observationsNeeded(1 - max(o.Max, smallestErrorRate))
	switch {
	// The engine's count of failures is a difference of counters and a gauge, and can be off by a request or two.
	case failed > o.Max*n && failed >= minFailures/2 && (n >= needed || beyondChance(failed, n, max(o.Max, smallestErrorRate))):
		r.Outcome = Missed
	case n < needed || failed > o.Max*n+1:
		r.tooFew, r.Message = true, fmt.Sprintf("%.0f requests with %.0f failures are too few to tell; sample for longer", n, failed)
	default:
		r.Outcome = Met
	}
	return r
}
