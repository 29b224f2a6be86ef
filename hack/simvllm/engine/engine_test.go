package engine

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func start(t *testing.T, change func(*Config)) *Engine {
	t.Helper()
	config := Default()
	if change != nil {
		change(&config)
	}
	e, err := New(config, 1)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func submit(e *Engine, count int, template Request) []*Request {
	requests := make([]*Request, count)
	for i := range requests {
		r := template
		requests[i] = &r
		e.Submit(&r)
	}
	return requests
}

func TestOneRequestCostsWhatTheFormulaSays(t *testing.T) {
	e := start(t, nil)
	submit(e, 1, Request{Prompt: 1000, Answer: 3})
	e.Advance(time.Second)
	const frontEnd, prefill, decode = 0.004, 0.120, 2*0.02025 + 2001*150e-9
	m := &e.Metrics
	got := []float64{m.TTFT.Sum, m.Queue.Sum, m.Prefill.Sum, m.Decode.Sum, m.ITL.Sum, m.TPOT.Sum, m.E2E.Sum, m.StepTokens.Sum, m.KVUsage}
	want := []float64{frontEnd + prefill, 0, prefill, decode, decode, decode / 2, frontEnd + prefill + decode, 1003, 0}
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		t.Error(diff)
	}
}

func TestAbortsReachNoFinishTimeMetric(t *testing.T) {
	e := start(t, func(c *Config) { c.MaxSequences = 1 })
	requests := submit(e, 2, Request{Prompt: 100, Answer: 1000})
	e.Advance(time.Second)
	if m := e.Metrics; m.Running != 1 || m.Waiting != 1 {
		t.Fatalf("running %d, waiting %d; want one of each", m.Running, m.Waiting)
	}
	e.Abort(requests[0])
	e.Abort(requests[1])
	e.Advance(time.Minute)
	m := e.Metrics
	if m.TTFT.Count != 1 || m.PromptTokens != 100 || m.E2E.Count+m.Queue.Count+m.FinishedAtStop+m.Running+m.Waiting != 0 || m.KVUsage != 0 {
		t.Errorf("got %+v", m)
	}
}

func TestAHangFreezesTheGauges(t *testing.T) {
	e := start(t, nil)
	submit(e, 3, Request{Prompt: 100, Answer: 500})
	e.Advance(time.Second)
	e.SetHung(true)
	tokens := e.Metrics.GeneratedTokens
	submit(e, 5, Request{Prompt: 100, Answer: 5})
	e.Advance(time.Minute)
	if m := e.Metrics; m.Running != 3 || m.Waiting != 0 || m.GeneratedTokens != tokens {
		t.Errorf("hung: running %d, waiting %d, %d new tokens", m.Running, m.Waiting, m.GeneratedTokens-tokens)
	}
	e.SetHung(false)
	e.Advance(2 * time.Minute)
	if m := e.Metrics; m.FinishedAtStop != 8 || m.ITL.Counts[m.ITL.bucket(59)] != 3 {
		t.Errorf("resumed: %d finished, gaps %v", m.FinishedAtStop, m.ITL.Counts)
	}
}

func TestSettingsActThroughTheirMechanism(t *testing.T) {
	run := func(change func(*Config)) *Metrics {
		e := start(t, change)
		for i := range 40 {
			e.Advance(time.Duration(i) * 250 * time.Millisecond)
			submit(e, 1, Request{Prompt: 1500, Answer: 300, Prefix: []Segment{{Hash: 1, Blocks: 50}}})
		}
		e.Advance(time.Hour)
		if m := e.Metrics; m.FinishedAtStop != 40 || m.GeneratedTokens != 40*300 || m.PromptTokens != 40*1500 {
			t.Fatalf("tokens were lost or counted twice: %+v", m)
		}
		return &e.Metrics
	}
	base := run(nil)
	if base.Preemptions != 0 || base.Queue.Mean() > 0.01 || base.PrefixHits != 39*800 {
		t.Fatalf("the base case is not healthy: %+v", base)
	}
	for name, test := range map[string]struct {
		change func(*Config)
		holds  func(*Metrics) bool
	}{
		"few slots queue, and decode faster": {
			func(c *Config) { c.MaxSequences = 4 },
			func(m *Metrics) bool { return m.Queue.Mean() > 5 && m.ITL.Mean() < base.ITL.Mean() }},
		"a small cache preempts": {
			func(c *Config) { c.KVBlocks, c.ContextLimit = 500, 2000 },
			func(m *Metrics) bool { return m.Preemptions > 0 && m.E2E.Mean() > base.E2E.Mean() }},
		"no prefix cache slows prefill": {
			func(c *Config) { c.PrefixCaching = false },
			func(m *Metrics) bool { return m.PrefixQueries == 0 && m.Prefill.Mean() > 1.5*base.Prefill.Mean() }},
		"a small budget trades first tokens for short gaps": {
			func(c *Config) { c.TokenBudget = 256 },
			func(m *Metrics) bool {
				return m.Prefill.Mean() > base.Prefill.Mean() && m.ITL.Counts[5] < base.ITL.Counts[5]
			}},
		"eager mode slows every step": {
			func(c *Config) { c.Eager = true },
			func(m *Metrics) bool { return m.ITL.Mean() > base.ITL.Mean()+0.02 }},
		"accepted drafts help": {
			func(c *Config) { c.DraftTokens, c.Acceptance = 3, 0.9 },
			func(m *Metrics) bool { return m.TPOT.Mean() < base.TPOT.Mean() && m.ITL.Count < base.ITL.Count/2 }},
		"rejected drafts hurt": {
			func(c *Config) { c.DraftTokens, c.Acceptance = 5, 0.05 },
			func(m *Metrics) bool { return m.TPOT.Mean() > base.TPOT.Mean() && m.AcceptedTokens*20 < m.DraftTokens }},
	} {
		if m := run(test.change); !test.holds(m) {
			t.Errorf("%s: got %+v", name, m)
		}
	}
}

func TestAnIdlePrefixIsLostOnceItsBlocksAreReused(t *testing.T) {
	for others, wantHits := range map[int]int{2: 320, 10: 0} {
		e := start(t, func(c *Config) { c.KVBlocks, c.ContextLimit = 200, 1000 })
		shared := Request{Prompt: 400, Answer: 1, Prefix: []Segment{{Hash: 1, Blocks: 20}}}
		submit(e, 1, shared)
		e.Advance(time.Minute)
		submit(e, others, Request{Prompt: 800, Answer: 1})
		e.Advance(2 * time.Minute)
		submit(e, 1, shared)
		e.Advance(3 * time.Minute)
		if e.Metrics.PrefixHits != wantHits {
			t.Errorf("after %d other prompts: %d tokens hit, want %d", others, e.Metrics.PrefixHits, wantHits)
		}
	}
}

// Advancing by less than a step at a time rules out skipping, so the two runs compare skipped steps with single ones.
func TestSkippingChangesNothingAndNoBlockLeaks(t *testing.T) {
	for seed := range uint64(20) {
		run := func(stride time.Duration) Metrics {
			random := rand.New(rand.NewPCG(seed, 0))
			e := start(t, func(c *Config) {
				c.MaxSequences, c.KVBlocks, c.ContextLimit = 2+random.IntN(40), 150+random.IntN(2000), 2048
				c.ChunkedPrefill, c.DraftTokens = seed%3 != 0, int(seed%5/4*3)
			})
			var now time.Duration
			advance := func(by time.Duration) {
				for end := now + by; now < end; {
					now = min(end, now+stride)
					e.Advance(now)
				}
			}
			var requests []*Request
			for range 60 {
				advance(time.Duration(random.ExpFloat64() * float64(time.Second)))
				prefix := []Segment{{Hash: random.Uint64N(3), Blocks: 5}, {Hash: random.Uint64(), Blocks: 1}}
				requests = append(requests, submit(e, 1, Request{Prompt: 96 + random.IntN(1500), Answer: 1 + random.IntN(600), Prefix: prefix})...)
				if random.IntN(8) == 0 {
					e.Abort(requests[random.IntN(len(requests))])
				}
			}
			advance(10 * time.Minute)
			if e.Load() != 0 || e.cache.free != e.cache.size {
				t.Fatalf("seed %d: %d requests and %d blocks left", seed, e.Load(), e.cache.size-e.cache.free)
			}
			return e.Metrics
		}
		if diff := cmp.Diff(run(15*time.Millisecond), run(math.MaxInt64/2), cmpopts.EquateApprox(1e-9, 0)); diff != "" {
			t.Errorf("seed %d: %s", seed, diff)
		}
	}
}

func TestValidateRefusesWhatVLLMRefuses(t *testing.T) {
	for want, change := range map[string]func(*Config){
		"greater than or equal to max_num_seqs": func(c *Config) { c.TokenBudget = 100 },
		"smaller than max_model_len":            func(c *Config) { c.ChunkedPrefill = false },
		"No available memory":                   func(c *Config) { c.KVBlocks = 0 },
		"To serve at least one request":         func(c *Config) { c.KVBlocks = 100 },
	} {
		config := Default()
		change(&config)
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
