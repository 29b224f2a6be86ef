package engine

import (
	"math"
	"time"
)

// Metrics holds what vLLM exports. Each value changes at the moment at which vLLM's does.
type Metrics struct {
	// The gauges are set when a step ends.
	Running, Waiting int
	KVUsage          float64

	FinishedAtStop, FinishedAtLimit, Preemptions int
	// PromptTokens grows by the whole prompt at the first token; CachedTokens is the part that was not computed.
	PromptTokens, CachedTokens, GeneratedTokens int
	PrefixQueries, PrefixHits                   int
	Drafts, DraftTokens, AcceptedTokens         int
	// CPU is the time that the API process has used.
	CPU time.Duration

	// TTFT, ITL and StepTokens are recorded as tokens come, the others only when a request finishes.
	TTFT, ITL, StepTokens                                 Histogram
	E2E, Queue, Prefill, Decode, Inference, TPOT          Histogram
	PromptLength, ComputedLength, OutputLength, MaxTokens Histogram
}

func newMetrics(contextLimit int) Metrics {
	firstToken := []float64{0.001, 0.005, 0.01, 0.02, 0.04, 0.06, 0.08, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10, 20, 40, 80, 160, 640, 2560}
	gap := []float64{0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1, 2.5, 5, 7.5, 10, 20, 40, 80}
	phase := []float64{0.3, 0.5, 0.8, 1, 1.5, 2, 2.5, 5, 10, 15, 20, 30, 40, 50, 60, 120, 240, 480, 960, 1920, 7680}
	step := []float64{1, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384}
	var length []float64
	for decade := 1; decade <= contextLimit; decade *= 10 {
		for _, bound := range []int{decade, 2 * decade, 5 * decade} {
			if bound <= contextLimit {
				length = append(length, float64(bound))
			}
		}
	}
	h := NewHistogram
	return Metrics{
		TTFT: h(firstToken), ITL: h(gap), TPOT: h(gap), StepTokens: h(step),
		E2E: h(phase), Queue: h(phase), Prefill: h(phase), Decode: h(phase), Inference: h(phase),
		PromptLength: h(length), ComputedLength: h(length), OutputLength: h(length), MaxTokens: h(length),
	}
}

// Histogram counts observations by bucket.
type Histogram struct {
	Bounds []float64
	// Counts is not cumulative, and has a last entry for +Inf.
	Counts []int
	Sum    float64
	Count  int
}

// NewHistogram returns an empty histogram with these rising upper bounds.
func NewHistogram(bounds []float64) Histogram {
	return Histogram{Bounds: bounds, Counts: make([]int, len(bounds)+1)}
}

// Observe records a value a number of times.
func (h *Histogram) Observe(value float64, times int) {
	h.Counts[h.bucket(value)] += times
	h.Sum += value * float64(times)
	h.Count += times
}

// Mean returns the mean observation, which is NaN where there is none.
func (h *Histogram) Mean() float64 { return h.Sum / float64(h.Count) }

func (h *Histogram) bucket(value float64) int {
	i := 0
	for i < len(h.Bounds) && value > h.Bounds[i] {
		i++
	}
	return i
}

func (h *Histogram) boundAbove(value float64) float64 {
	if i := h.bucket(value); i < len(h.Bounds) {
		return h.Bounds[i]
	}
	return math.Inf(1)
}
