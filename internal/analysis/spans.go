package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"whyslow.dev/whyslow/internal/evidence"
)

const slowestShown = 5

// spans returns the traced requests that started in the view. Where groups are judged apart, only those that name one of its pods.
func (v view) spans() []evidence.Span {
	if v.sinceStart || v.empty() {
		return nil
	}
	all := v.g.spans
	startsAt := func(t int64) int {
		i, _ := slices.BinarySearchFunc(all, t, func(s evidence.Span, t int64) int { return cmp.Compare(s.Start.UnixMilli(), t) })
		return i
	}
	return all[startsAt(v.from):startsAt(v.to)]
}

func (g *group) chooseSpans() {
	ours := map[string]bool{}
	for _, pod := range g.pods {
		ours[pod.Name] = true
	}
	for _, s := range g.ev.Spans {
		if g.name == "" || ours[s.Pod] {
			g.spans = append(g.spans, s)
		}
	}
	slices.SortStableFunc(g.spans, func(a, b evidence.Span) int { return a.Start.Compare(b.Start) })
}

// spanField reads one duration from a span.
type spanField func(evidence.Span) Value

func spanQueue(s evidence.Span) Value   { return s.Queue }
func spanPrefill(s evidence.Span) Value { return s.Prefill }
func spanTTFT(s evidence.Span) Value    { return s.TTFT }
func spanE2E(s evidence.Span) Value     { return s.E2E }
func spanBefore(s evidence.Span) Value  { return s.Before }

func spanTPOT(s evidence.Span) Value {
	return s.E2E.Minus(s.TTFT).Over(s.OutputTokens.Minus(evidence.Of(1)))
}

func valuesOf(spans []evidence.Span, field spanField) []float64 {
	var values []float64
	for _, s := range spans {
		if v := field(s); v.Known {
			values = append(values, v.V)
		}
	}
	return values
}

func spanMean(spans []evidence.Span, field spanField) Value {
	return evidence.Series{V: valuesOf(spans, field)}.Mean()
}

// exactQuantile is the nearest-rank quantile, unknown where there are too few values for it.
func exactQuantile(values []float64, q float64) Value {
	if float64(len(values)) < observationsNeeded(q) {
		return Value{}
	}
	slices.Sort(values)
	return evidence.Of(values[int(math.Ceil(q*float64(len(values))))-1])
}

// applicationTime is the mean time that the application spent before it called the engine.
func (v view) applicationTime() Value { return spanMean(v.spans(), spanBefore) }

func (v view) slowestSpans() []evidence.Span {
	spans := slices.DeleteFunc(slices.Clone(v.spans()), func(s evidence.Span) bool { return !s.E2E.Known })
	slices.SortStableFunc(spans, func(a, b evidence.Span) int { return cmp.Compare(b.E2E.V, a.E2E.V) })
	return spans[:min(len(spans), slowestShown)]
}

func (v view) breakdowns() []Breakdown {
	return slices.Concat(
		v.gatewayBreakdowns(),
		byLength("PromptTokens", v.spans(), func(s evidence.Span) Value { return s.PromptTokens }),
		byLength("OutputTokens", v.spans(), func(s evidence.Span) Value { return s.OutputTokens }),
	)
}

// byLength sorts requests into classes that are each four times as long as the one before.
func byLength(by string, spans []evidence.Span, length spanField) []Breakdown {
	const shortest, factor = 64, 4
	classes := map[float64][]evidence.Span{}
	for _, s := range spans {
		if n := length(s); n.Known {
			limit := float64(shortest)
			for limit <= n.V {
				limit *= factor
			}
			classes[limit] = append(classes[limit], s)
		}
	}
	var all []Breakdown
	for _, limit := range sortedKeys(classes) {
		class, low := classes[limit], limit/factor
		if limit == shortest {
			low = 0
		}
		all = append(all, Breakdown{
			By: by, Part: fmt.Sprintf("%.0f–%.0f", low, limit-1), Requests: float64(len(class)),
			E2E: spanMean(class, spanE2E), TTFT: spanMean(class, spanTTFT), Queue: spanMean(class, spanQueue),
		})
	}
	return all
}
