package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"net/http"
	"slices"
	"time"

	"whyslow.dev/whyslow/hack/simvllm/engine"
)

const (
	chatPath     = "/v1/chat/completions"
	maxBodyBytes = 16 << 20
	// completionTokens is the output limit of /v1/completions where the request names none.
	completionTokens = 16
)

func (s *Server) complete(w http.ResponseWriter, r *http.Request) *apiError {
	var body completionRequest
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes)).Decode(&body); err != nil {
		return &apiError{http.StatusBadRequest, "The body is not a completion request: " + err.Error()}
	}
	reply := reply{chat: r.URL.Path == chatPath, model: cmp.Or(body.Model, s.options.ServedNames[0]), created: s.clock.Now().Unix()}
	if !slices.Contains(s.options.ServedNames, reply.model) {
		return &apiError{http.StatusNotFound, fmt.Sprintf("The model `%s` does not exist.", body.Model)}
	}
	request, answer, err := s.plan(&body, reply.chat)
	if err != nil {
		return &apiError{http.StatusBadRequest, err.Error()}
	}

	stream := &stream{request: request, progress: make(chan struct{}, 1)}
	s.withEngine(func(e *engine.Engine, _ time.Duration) {
		if s.options.MaxQueued == 0 || e.Load() < s.options.MaxQueued {
			e.Submit(request)
			s.streams[stream] = struct{}{}
			s.requests++
			reply.number = s.requests
		}
	})
	if reply.number == 0 {
		return &apiError{http.StatusServiceUnavailable, "The server has reached --max-num-queued-reqs. Try again later."}
	}
	signal(s.wake)
	defer s.withEngine(func(e *engine.Engine, _ time.Duration) {
		e.Abort(request)
		delete(s.streams, stream)
	})

	reply.promptTokens = request.Prompt
	outputs := s.follow(r.Context(), stream, answer)
	if body.Stream {
		reply.stream(w, outputs, body.StreamOptions != nil && body.StreamOptions.IncludeUsage)
	} else {
		reply.whole(w, outputs)
	}
	return nil
}

func (s *Server) plan(body *completionRequest, chat bool) (*engine.Request, answer, error) {
	if body.StreamOptions != nil && !body.Stream {
		return nil, answer{}, errors.New("stream options can only be defined when `stream=True`")
	}
	tokens, err := body.tokens(chat)
	if err != nil {
		return nil, answer{}, err
	}
	said := newAnswer(&s.options, tokens)
	request := &engine.Request{Prompt: len(tokens), Answer: max(said.length, body.MinTokens), Prefix: blockHashes(body.CacheSalt, tokens)}
	if body.IgnoreEOS {
		request.Answer = math.MaxInt
	}
	asked := cmp.Or(body.MaxCompletionTokens, body.MaxTokens)
	switch {
	case asked != nil && *asked < 1:
		return nil, answer{}, fmt.Errorf("max_tokens must be at least 1, got %d", *asked)
	case asked != nil:
		request.MaxTokens = *asked
	case !chat:
		request.MaxTokens = completionTokens
	}
	if limit := s.options.Engine.ContextLimit; max(1, request.MaxTokens) > limit-request.Prompt {
		return nil, answer{}, fmt.Errorf("this model's maximum context length is %d tokens, but the request has %d input tokens and asks for %d more",
			limit, request.Prompt, request.MaxTokens)
	}
	if limit := s.options.MaxNewTokens; limit > 0 {
		request.MaxTokens = min(cmp.Or(request.MaxTokens, limit), limit)
	}
	return request, said, nil
}

// output is what a request produced since its handler last looked. As in vLLM, a slow reader gets several tokens at once.
type output struct {
	text string
	// total counts all tokens so far. finishReason is empty until the last output.
	total        int
	finishReason string
}

func (s *Server) follow(ctx context.Context, stream *stream, said answer) iter.Seq[output] {
	return func(yield func(output) bool) {
		for sent := 0; ; {
			select {
			case <-ctx.Done():
				return
			case <-stream.progress:
			}
			s.mu.Lock()
			total, done, atLimit := stream.request.Generated(), stream.request.Done(), stream.request.AtLimit()
			s.mu.Unlock()
			if total == sent {
				continue
			}
			out := output{text: said.next(total - sent), total: total}
			switch {
			case done && atLimit:
				out.finishReason = "length"
			case done:
				out.finishReason = "stop"
			}
			if sent = total; !yield(out) || done {
				return
			}
		}
	}
}
