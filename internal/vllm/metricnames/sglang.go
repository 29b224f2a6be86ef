package metricnames

import (
	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/source"
)

var sglang = []source.Family{
	{Name: "num_running_reqs", Kind: source.Gauge, Signal: evidence.Running},
	{Name: "num_queue_reqs", Kind: source.Gauge, Signal: evidence.Waiting},
	{Name: "token_usage", Kind: source.Gauge, Signal: evidence.KVUsage},
	{Name: "cache_hit_rate", Kind: source.Gauge, Signal: evidence.PrefixHitShare},
	{Name: "max_total_num_tokens", Kind: source.Gauge, Signal: CacheTokens},

	{Name: "num_requests_total", Kind: source.Counter, Signal: evidence.Finished},
	{Name: "num_retracted_requests_total", Kind: source.Counter, Signal: evidence.Preemptions},
	{Name: "prompt_tokens_total", Kind: source.Counter, Signal: evidence.PromptTokens},
	{Name: "prompt_tokens_total", Kind: source.Counter, Signal: evidence.PrefixQueries},
	{Name: "cached_tokens_total", Kind: source.Counter, Signal: evidence.PrefixHits},
	{Name: "generation_tokens_total", Kind: source.Counter, Signal: evidence.GeneratedTokens},

	{Name: "time_to_first_token_seconds", Kind: source.Histogram, Signal: evidence.TTFT},
	{Name: "inter_token_latency_seconds", Kind: source.Histogram, Signal: evidence.ITL},
	{Name: "time_per_output_token_seconds", Kind: source.Histogram, Signal: evidence.TPOT},
	{Name: "e2e_request_latency_seconds", Kind: source.Histogram, Signal: evidence.E2E},
	{Name: "queue_time_seconds", Kind: source.Histogram, Signal: evidence.QueueTime},
	{Name: "prompt_tokens_histogram", Kind: source.Histogram, Signal: evidence.PromptLength},
	{Name: "generation_tokens_histogram", Kind: source.Histogram, Signal: evidence.OutputLength},
}
