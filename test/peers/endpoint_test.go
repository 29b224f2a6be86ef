package peers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const (
	model           = "demo/chat-8b"
	firstTokenAfter = 100 * time.Millisecond
	tokensPerSecond = 50
	tokenGap        = time.Second / tokensPerSecond
)

// endpoint streams vLLM's chat chunks, one to a write, at a pace that no prompt changes.
// The tools make different prompts, so an engine would give each different latencies.
type endpoint struct {
	*httptest.Server
	// inStep sends the tokens of all streams together, as an engine's step does, which moves a first token by up to a gap.
	inStep bool
	sent   atomic.Int64
}

func startEndpoint(b *testing.B, inStep bool) *endpoint {
	b.Helper()
	e, mux := &endpoint{inStep: inStep}, http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", e.chat)
	mux.HandleFunc("GET /health", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"object":"list","data":[{"id":%[1]q,"object":"model","root":%[1]q}]}`, model)
	})
	e.Server = httptest.NewServer(mux)
	b.Cleanup(e.Close)
	return e
}

func (e *endpoint) chat(w http.ResponseWriter, r *http.Request) {
	due := time.Now().Add(firstTokenAfter)
	if e.inStep {
		due = due.Truncate(tokenGap)
	}
	var request struct {
		Tokens           int `json:"max_tokens"`
		CompletionTokens int `json:"max_completion_tokens"`
	}
	body, err := io.ReadAll(r.Body)
	if err = cmp.Or(err, json.Unmarshal(body, &request)); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	flush := http.NewResponseController(w).Flush
	event := func(rest string) {
		fmt.Fprintf(w, `data: {"id":"chatcmpl-5f1d3c0a9b7e4d2f","object":"chat.completion.chunk","created":1790849700,"model":%q,%s}`+"\n\n", model, rest)
	}
	choice := func(delta, finish string) {
		event(`"choices":[{"index":0,"delta":{` + delta + `},"logprobs":null,"finish_reason":` + finish + `,"token_ids":null}]`)
	}
	tokens, words := cmp.Or(request.CompletionTokens, request.Tokens), []string{" amber", " quay", "."}
	for n := range tokens {
		if flush() != nil {
			return
		}
		time.Sleep(time.Until(due.Add(time.Duration(n) * tokenGap)))
		if n == 0 {
			choice(`"role":"assistant","content":""`, "null")
		}
		finish := "null"
		if n == tokens-1 {
			finish = `"length"`
		}
		choice(`"content":"`+words[n%len(words)]+`"`, finish)
		e.sent.Add(1)
	}
	prompt := len(strings.Fields(string(body)))
	event(fmt.Sprintf(`"choices":[],"usage":{"prompt_tokens":%d,"total_tokens":%d,"completion_tokens":%d}`, prompt, prompt+tokens, tokens))
	fmt.Fprint(w, "data: [DONE]\n\n")
}
