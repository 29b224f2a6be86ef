package server

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"whyslow.dev/whyslow/hack/simvllm/engine"
)

type httpSeries struct {
	handler, method string
	statusClass     int
}

func (s *Server) metrics(w http.ResponseWriter, _ *http.Request) {
	page := page{started: float64(s.started.UnixMilli()) / 1000}
	s.withEngine(func(e *engine.Engine, _ time.Duration) {
		page.single("process_start_time_seconds", "gauge", "", page.started)
		page.single("process_cpu_seconds_total", "counter", "", e.Metrics.CPU.Seconds())
		page.single("process_resident_memory_bytes", "gauge", "", gib)
		if s.options.Stats {
			page.engine(&s.options, &e.Metrics)
			page.cacheConfig(&s.options)
		}
		answered := map[string]int{}
		for series, count := range s.answered {
			answered[fmt.Sprintf(`handler=%q,method=%q,status="%dxx"`, series.handler, series.method, series.statusClass)] = count
		}
		page.counters("http_requests", answered)
		page.histogram("http_request_duration_highr_seconds", "", &s.durations)
	})
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = page.WriteTo(w) // the scraper may have gone
}

// page writes the text format as Python's client does, with bounds such as "1.0" and _created series.
type page struct {
	bytes.Buffer
	started float64
}

func (p *page) engine(o *Options, m *engine.Metrics) {
	own := fmt.Sprintf(`engine="0",model_name=%q`, o.ServedNames[0])
	by := func(label string, counts map[string]int) map[string]int {
		series := map[string]int{}
		for value, count := range counts {
			series[fmt.Sprintf("%s,%s=%q", own, label, value)] = count
		}
		return series
	}
	p.single("vllm:num_requests_running", "gauge", own, float64(m.Running))
	p.single("vllm:num_requests_waiting", "gauge", own, float64(m.Waiting))
	p.family("vllm:num_requests_waiting_by_reason", "gauge", by("reason", map[string]int{"capacity": m.Waiting, "deferred": 0}))
	p.family("vllm:engine_sleep_state", "gauge", by("sleep_state", map[string]int{"awake": 1, "weights_offloaded": 0, "discard_all": 0}))
	p.single("vllm:kv_cache_usage_perc", "gauge", own, m.KVUsage)
	p.counters("vllm:request_success", by("finished_reason", map[string]int{
		"stop": m.FinishedAtStop, "length": m.FinishedAtLimit, "abort": 0, "error": 0, "repetition": 0,
	}))
	p.counters("vllm:prompt_tokens_by_source", by("source", map[string]int{
		"local_compute": m.PromptTokens - m.CachedTokens, "local_cache_hit": m.CachedTokens, "external_kv_transfer": 0,
	}))

	counters := map[string]int{
		"num_preemptions": m.Preemptions, "prompt_tokens": m.PromptTokens, "prompt_tokens_cached": m.CachedTokens,
		"generation_tokens": m.GeneratedTokens, "prefix_cache_queries": m.PrefixQueries, "prefix_cache_hits": m.PrefixHits,
		// Features that are off publish their counters all the same.
		"external_prefix_cache_queries": 0, "external_prefix_cache_hits": 0, "mm_cache_queries": 0, "mm_cache_hits": 0,
		"estimated_flops_per_gpu": 0, "estimated_read_bytes_per_gpu": 0, "estimated_write_bytes_per_gpu": 0,
	}
	if o.Engine.DraftTokens > 0 {
		counters["spec_decode_num_drafts"] = m.Drafts
		counters["spec_decode_num_draft_tokens"] = m.DraftTokens
		counters["spec_decode_num_accepted_tokens"] = m.AcceptedTokens
	}
	for _, name := range slices.Sorted(maps.Keys(counters)) {
		p.counters("vllm:"+name, map[string]int{own: counters[name]})
	}

	samples := engine.NewHistogram([]float64{1, 2, 5, 10, 20})
	samples.Observe(1, m.E2E.Count)
	histograms := map[string]*engine.Histogram{
		"time_to_first_token_seconds": &m.TTFT, "inter_token_latency_seconds": &m.ITL, "iteration_tokens_total": &m.StepTokens,
		"request_time_per_output_token_seconds": &m.TPOT, "e2e_request_latency_seconds": &m.E2E,
		"request_queue_time_seconds": &m.Queue, "request_prefill_time_seconds": &m.Prefill,
		"request_decode_time_seconds": &m.Decode, "request_inference_time_seconds": &m.Inference,
		"request_prompt_tokens": &m.PromptLength, "request_prefill_kv_computed_tokens": &m.ComputedLength,
		"request_generation_tokens": &m.OutputLength, "request_max_num_generation_tokens": &m.OutputLength,
		"request_params_max_tokens": &m.MaxTokens, "request_params_n": &samples,
	}
	for _, name := range slices.Sorted(maps.Keys(histograms)) {
		p.histogram("vllm:"+name, own, histograms[name])
	}
}

func (p *page) cacheConfig(o *Options) {
	given := func(flag, fallback string) string {
		if values := o.arguments[flag]; values != nil {
			return values[0]
		}
		return fallback
	}
	c := o.Engine
	tokens := c.KVBlocks * engine.BlockSize
	p.single("vllm:cache_config_info", "gauge", fmt.Sprintf(
		`block_size="%d",cache_dtype=%q,enable_prefix_caching=%q,engine="0",gpu_memory_utilization="%g",kv_cache_max_concurrency="%g",`+
			`kv_cache_size_tokens="%d",num_gpu_blocks="%d",num_gpu_blocks_override=%q,sliding_window="None"`,
		engine.BlockSize, given("kv-cache-dtype", "auto"), pythonBool(c.PrefixCaching), o.memoryShare,
		float64(tokens)/float64(c.ContextLimit), tokens, c.KVBlocks, given("num-gpu-blocks-override", "None")), 1)
}

func (p *page) header(name, kind string) {
	fmt.Fprintf(p, "# HELP %s Simulated.\n# TYPE %s %s\n", name, name, kind)
}

func (p *page) sample(name, labels string, value float64) {
	if labels != "" {
		labels = "{" + labels + "}"
	}
	fmt.Fprintf(p, "%s%s %s\n", name, labels, pythonFloat(value))
}

func (p *page) single(name, kind, labels string, value float64) {
	p.header(name, kind)
	p.sample(name, labels, value)
}

func (p *page) family(name, kind string, series map[string]int) {
	p.header(name, kind)
	for _, labels := range slices.Sorted(maps.Keys(series)) {
		p.sample(name, labels, float64(series[labels]))
	}
}

func (p *page) counters(name string, series map[string]int) {
	p.family(name+"_total", "counter", series)
	p.header(name+"_created", "gauge")
	for _, labels := range slices.Sorted(maps.Keys(series)) {
		p.sample(name+"_created", labels, p.started)
	}
}

func (p *page) histogram(name, labels string, h *engine.Histogram) {
	p.header(name, "histogram")
	total := 0
	for i, count := range h.Counts {
		bound := "+Inf"
		if i < len(h.Bounds) {
			bound = pythonFloat(h.Bounds[i])
		}
		total += count
		p.sample(name+"_bucket", strings.TrimPrefix(labels+`,le="`+bound+`"`, ","), float64(total))
	}
	p.sample(name+"_count", labels, float64(h.Count))
	p.sample(name+"_sum", labels, h.Sum)
	p.single(name+"_created", "gauge", labels, p.started)
}

func pythonFloat(v float64) string {
	text := strconv.FormatFloat(v, 'g', -1, 64)
	if v < 1e6 {
		text = strconv.FormatFloat(v, 'f', -1, 64)
	}
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return text
}

func pythonBool(on bool) string {
	if on {
		return "True"
	}
	return "False"
}
