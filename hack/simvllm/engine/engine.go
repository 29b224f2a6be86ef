// Package engine models vLLM's V1 scheduler: continuous batching under a token budget, KV blocks, preemption
// with recompute, a prefix cache and speculation. Only the duration of a step is a formula; every symptom follows from it.
//
// An Engine is deterministic. It has no goroutine and reads no clock: times are offsets from any origin that the caller likes.
package engine

import (
	"math/rand/v2"
	"slices"
	"time"
)

// The API process handles requests one at a time, at these costs in CPU time.
const (
	requestCPU     = 2 * time.Millisecond
	promptTokenCPU = 2 * time.Microsecond
	outputCPU      = 60 * time.Microsecond
)

// Request is one completion. The caller fills the exported fields, and leaves them alone after Submit.
type Request struct {
	// Prompt is in tokens, and must be below the context limit.
	Prompt int
	// Answer is the number of tokens after which the model would stop by itself; MaxTokens cuts it short, unless 0.
	Answer, MaxTokens int
	// Prefix names the leading blocks of the prompt that another request may share.
	Prefix []Segment

	state                                            state
	limit, generated                                 int
	arrived, ready, queued, scheduled, first, latest time.Duration
	// computed counts the tokens in the KV cache, and planned those that the step in flight adds to it.
	computed, planned int
	cached            int
	// held is the number of segments of Prefix that the request refers to; they make up shared of its blocks.
	held, shared, blocks int
	recomputing          bool
	unreported           int
}

type state uint8

const (
	inFrontEnd state = iota
	waiting
	running
	finished
	aborted
)

// Generated returns the number of tokens produced so far.
func (r *Request) Generated() int { return r.generated }

// Done reports whether the request finished or was aborted.
func (r *Request) Done() bool { return r.state >= finished }

// AtLimit reports whether a length limit, and not the model, ends the answer.
func (r *Request) AtLimit() bool { return r.limit < r.Answer }

func (r *Request) tokens() int    { return r.Prompt + r.generated }
func (r *Request) decoding() bool { return r.generated > 0 && !r.recomputing }

// Engine is one scheduler with the API process in front of it.
type Engine struct {
	// Metrics is for reading only.
	Metrics Metrics

	config Config
	cost   Cost
	random *rand.Rand
	cache  cache

	now, frontEndFree          time.Duration
	frontEnd, waiting, running []*Request
	// stepping is true while a step that ends at stepEnd is on the device.
	stepping bool
	stepEnd  time.Duration
	// steady is true while the next step would decode the same sequences as the last, and do nothing else.
	steady bool
	hung   bool
}

// New returns an idle engine at time 0. The seed decides which draft tokens are accepted.
func New(config Config, seed uint64) (*Engine, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	return &Engine{
		Metrics: newMetrics(config.ContextLimit),
		config:  config,
		cost:    config.Cost,
		random:  rand.New(rand.NewPCG(seed, 0)),
		cache:   cache{size: config.KVBlocks, free: config.KVBlocks, entries: map[uint64]*entry{}},
	}, nil
}

// Submit hands over a request at the time that the engine was last advanced to.
func (e *Engine) Submit(r *Request) {
	r.limit = e.config.ContextLimit - r.Prompt
	if r.MaxTokens > 0 {
		r.limit = min(r.limit, r.MaxTokens)
	}
	if !e.config.PrefixCaching {
		r.Prefix = nil
	}
	work := requestCPU + time.Duration(r.Prompt)*promptTokenCPU
	e.Metrics.CPU += work
	e.frontEndFree = max(e.frontEndFree, e.now) + work
	r.arrived, r.ready = e.now, e.frontEndFree
	e.frontEnd = append(e.frontEnd, r)
}

// Abort drops a request whose client went away. As in vLLM, no finish-time metric records it.
func (e *Engine) Abort(r *Request) {
	switch r.state {
	case inFrontEnd:
		e.frontEnd = without(e.frontEnd, r)
	case waiting:
		e.waiting = without(e.waiting, r)
	case running:
		e.running = without(e.running, r)
		e.cache.release(r)
	case finished, aborted:
		return
	}
	r.state, e.steady = aborted, false
	if !e.stepping && !e.hung {
		e.publishGauges()
	}
}

func without(queue []*Request, r *Request) []*Request {
	i := slices.Index(queue, r)
	if i == 0 {
		return queue[1:] // timeouts take the oldest, so a long queue is not copied
	}
	return slices.Delete(queue, i, i+1)
}

// Load returns the number of unfinished requests. Unlike the gauges, it is never stale.
func (e *Engine) Load() int { return len(e.frontEnd) + len(e.waiting) + len(e.running) }

// SetSlowdown makes every later step take factor times its configured cost.
func (e *Engine) SetSlowdown(factor float64) { e.cost = e.config.Cost.Scale(factor) }

// SetHung stops or resumes the device. A hung engine accepts requests, and its gauges keep their last values.
func (e *Engine) SetHung(hung bool) { e.hung = hung }

// Next returns when the engine next has something to do, if it has.
func (e *Engine) Next() (at time.Duration, ok bool) {
	switch {
	case e.hung:
		return 0, false
	case e.stepping:
		return max(e.now, e.stepEnd), true
	case len(e.running)+len(e.waiting) > 0:
		return e.now, true
	case len(e.frontEnd) > 0:
		return max(e.now, e.frontEnd[0].ready), true
	}
	return 0, false
}

// Advance runs the engine up to a time. The outcome does not depend on how that time is cut into calls.
func (e *Engine) Advance(until time.Duration) {
	for at, ok := e.Next(); ok && at <= until; at, ok = e.Next() {
		e.now = at
		if e.stepping {
			e.completeStep()
			continue
		}
		if e.steady {
			e.skipDecodeSteps(until)
		}
		e.planStep()
	}
	e.now = max(e.now, until)
}

func (e *Engine) publishGauges() {
	e.Metrics.Running, e.Metrics.Waiting = len(e.running), len(e.waiting)
	e.Metrics.KVUsage = 1 - float64(e.cache.free)/float64(e.cache.size)
}
