package compare

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/replay"
)

type guideMetric struct {
	Successful struct {
		Mean, Median float64
		Percentiles  struct{ P95, P99 float64 }
	}
}

func (m guideMetric) stats(unit float64) replay.Stats {
	s := m.Successful
	return replay.Stats{replay.Mean: s.Mean * unit, replay.P50: s.Median * unit, replay.P95: s.Percentiles.P95 * unit, replay.P99: s.Percentiles.P99 * unit}
}

// readGuideLLM reads a benchmarks.json. What GuideLLM calls the inter-token latency is a request's mean gap, our TPOT.
// Its own time per output token includes the first token, and is not read. It has no measure of single gaps.
func readGuideLLM(document []byte) ([]replay.Summary, error) {
	var file struct {
		Benchmarks []struct {
			Start    float64 `json:"start_time"`
			Duration float64
			Config   struct {
				Strategy struct {
					Type          string `json:"type_"`
					Rate, Streams any
				}
			}
			Metrics struct {
				Totals       *struct{ Successful, Errored, Incomplete int } `json:"request_totals"`
				Rate         guideMetric                                    `json:"requests_per_second"`
				Latency      guideMetric                                    `json:"request_latency"`
				TTFT         guideMetric                                    `json:"time_to_first_token_ms"`
				MeanGap      guideMetric                                    `json:"inter_token_latency_ms"`
				PromptTokens guideMetric                                    `json:"prompt_token_count"`
				OutputTokens guideMetric                                    `json:"output_token_count"`
			}
		}
	}
	if err := json.Unmarshal(document, &file); err != nil {
		return nil, fmt.Errorf("reading it as a result of GuideLLM: %w", err)
	}
	var runs []replay.Summary
	for _, b := range file.Benchmarks {
		m, totals := b.Metrics, b.Metrics.Totals
		if totals == nil {
			return nil, errors.New("a GuideLLM benchmark has no metrics.request_totals; save it with GuideLLM 0.7")
		}
		run := replay.Summary{
			Tool: "GuideLLM", Duration: b.Duration, Load: fmt.Sprint(b.Config.Strategy), Backlog: totals.Incomplete,
			Measures: replay.Measures{
				Requests: totals.Successful + totals.Errored + totals.Incomplete,
				Outcomes: map[replay.Outcome]int{replay.Completed: totals.Successful, replay.Failed: totals.Errored, replay.Unfinished: totals.Incomplete},
				Goodput:  m.Rate.Successful.Mean, PromptTokens: m.PromptTokens.Successful.Mean, OutputTokens: m.OutputTokens.Successful.Mean,
				Latency: map[v1alpha1.Metric]replay.Stats{
					v1alpha1.MetricTTFT: m.TTFT.stats(millisecond), v1alpha1.MetricTPOT: m.MeanGap.stats(millisecond), v1alpha1.MetricE2E: m.Latency.stats(1),
				},
			},
		}
		if b.Start > 0 {
			run.Started = time.UnixMilli(int64(b.Start / millisecond)).UTC()
		}
		runs = append(runs, run)
	}
	return runs, nil
}
