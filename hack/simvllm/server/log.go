package server

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"whyslow.dev/whyslow/hack/simvllm/engine"
)

const (
	apiProcess  = "(APIServer pid=1)"
	coreProcess = "(EngineCore pid=2)"
)

var crashLines = map[string]string{
	"error":    "RuntimeError: CUDA error: an illegal memory access was encountered",
	"cuda-oom": "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 1.47 GiB. GPU 0 has a total capacity of 45.00 GiB of which 0.25 GiB is free.",
}

// logger writes vLLM's log lines.
type logger struct {
	clock clock.Clock
	mu    sync.Mutex
	out   io.Writer
}

func (l *logger) write(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = fmt.Fprintln(l.out, text) // there is nowhere else to say it
}

func (l *logger) line(process, level, place, format string, args ...any) {
	l.write(fmt.Sprintf("%s %s %s [%s] ", process, level, l.clock.Now().UTC().Format("01-02 15:04:05"), place) + fmt.Sprintf(format, args...))
}

func (l *logger) plain(text string) { l.write(apiProcess + " INFO:     " + text) }

func (l *logger) loading(o Options) {
	c := o.Engine
	l.line(apiProcess, "INFO", "api_server.py:1", "vLLM API server version %s", o.Version)
	// Like most releases, this prints the keys in clear, so that tests can show that whyslow does not.
	l.line(apiProcess, "INFO", "api_utils.py:273", "non-default args: %s", pythonDict(o.arguments))
	l.line(apiProcess, "INFO", "model.py:1725", "Using max model len %d", c.ContextLimit)
	if c.ChunkedPrefill {
		l.line(apiProcess, "INFO", "scheduler.py:222", "Chunked prefill is enabled with max_num_batched_tokens=%d.", c.TokenBudget)
	}
	if c.Eager {
		l.line(apiProcess, "WARNING", "vllm.py:848", "Enforce eager set, disabling torch.compile and CUDAGraphs.")
	}
	l.line(coreProcess, "INFO", "core.py:105", "Initializing a V1 LLM engine (v%s) with config: model='%s', max_seq_len=%d, enforce_eager=%s, enable_prefix_caching=%s, enable_chunked_prefill=%s",
		o.Version, o.Model, c.ContextLimit, pythonBool(c.Eager), pythonBool(c.PrefixCaching), pythonBool(c.ChunkedPrefill))
}

func (l *logger) ready(o Options, address fmt.Stringer) {
	c := o.Engine
	tokens := c.KVBlocks * engine.BlockSize
	l.line(coreProcess, "INFO", "gpu_worker.py:508", "Available KV cache memory: %.2f GiB", float64(tokens*o.kvTokenBytes)/gib)
	l.line(coreProcess, "INFO", "kv_cache_utils.py:2146", "GPU KV cache size: %s tokens", withCommas(tokens))
	l.line(coreProcess, "INFO", "kv_cache_utils.py:2147", "Maximum concurrency for %s tokens per request: %.2fx",
		withCommas(c.ContextLimit), float64(tokens)/float64(c.ContextLimit))
	l.line(coreProcess, "INFO", "core.py:337", "init engine (profile, create kv cache, warmup model) took %.2f s", o.StartUpDelay.Seconds())
	scheme := "http"
	if o.CertFile != "" {
		scheme = "https"
	}
	l.line(apiProcess, "INFO", "api_server.py:581", "Starting vLLM server on %s://%s", scheme, address)
	l.plain("Application startup complete.")
}

func (l *logger) crash(kind string) {
	l.line(coreProcess, "ERROR", "core.py:842", "EngineCore encountered a fatal error.")
	l.line(coreProcess, "ERROR", "core.py:842", "%s", crashLines[kind])
	l.line(apiProcess, "ERROR", "async_llm.py:525", "vllm.v1.engine.exceptions.EngineDeadError: EngineCore encountered an issue. See stack trace (above) for the root cause.")
	l.plain("Shutting down")
}

// statsLog writes the periodic statistics from the growth of the counters.
type statsLog struct {
	last   time.Duration
	before engine.Metrics
	// flowing is true if tokens came in the last interval. vLLM logs one idle interval, and then falls silent.
	flowing bool
}

func (s *statsLog) write(l *logger, m *engine.Metrics, now time.Duration) {
	seconds, before := (now - s.last).Seconds(), &s.before
	computed := m.PromptTokens - m.CachedTokens - (before.PromptTokens - before.CachedTokens)
	generated := m.GeneratedTokens - before.GeneratedTokens
	if generated > 0 || s.flowing {
		var preemptions string
		if n := m.Preemptions - before.Preemptions; n > 0 {
			preemptions = fmt.Sprintf(" Preemptions: %d,", n)
		}
		l.line(apiProcess, "INFO", "loggers.py:273", "Engine 000: Avg prompt throughput: %.1f tokens/s, Avg generation throughput: %.1f tokens/s, "+
			"Running: %d reqs, Waiting: %d reqs,%s GPU KV cache usage: %.1f%%, Prefix cache hit rate: %.1f%%",
			float64(computed)/seconds, float64(generated)/seconds, m.Running, m.Waiting, preemptions,
			100*m.KVUsage, 100*float64(m.PrefixHits)/float64(max(1, m.PrefixQueries)))
	}
	if drafts := m.Drafts - before.Drafts; drafts > 0 {
		accepted, drafted := m.AcceptedTokens-before.AcceptedTokens, m.DraftTokens-before.DraftTokens
		l.line(apiProcess, "INFO", "metrics.py:100", "SpecDecoding metrics: Mean acceptance length: %.2f, Accepted: %d tokens, Drafted: %d tokens, Avg Draft acceptance rate: %.1f%%",
			1+float64(accepted)/float64(drafts), accepted, drafted, 100*float64(accepted)/float64(drafted))
	}
	*s = statsLog{last: now, before: *m, flowing: generated > 0}
}

func pythonDict(given arguments) string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(given)) {
		value := "'" + strings.Join(given[name], "', '") + "'"
		_, notNumber := strconv.ParseFloat(given[name][0], 64)
		switch {
		case knownFlags[name] == noValue:
			value = pythonBool(given[name][0] == "true")
		case knownFlags[name] == manyValues:
			value = "[" + value + "]"
		case notNumber == nil:
			value = given[name][0]
		}
		entries = append(entries, fmt.Sprintf("'%s': %s", strings.ReplaceAll(name, "-", "_"), value))
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

func withCommas(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}
