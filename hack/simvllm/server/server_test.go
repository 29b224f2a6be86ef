package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/utils/clock"
)

// harness runs a server in the virtual time of a synctest bubble.
type harness struct {
	t       *testing.T
	server  *Server
	log     bytes.Buffer
	stopped chan error
}

func launch(t *testing.T, commandLine string) *harness {
	t.Helper()
	options, err := parse(commandLine, nil)
	if err != nil {
		t.Fatal(err)
	}
	h := &harness{t: t, stopped: make(chan error, 1)}
	if h.server, err = New(options, clock.RealClock{}, &h.log); err != nil {
		t.Fatal(err)
	}
	go func() { h.stopped <- h.server.Run(t.Context()) }()
	return h
}

func (h *harness) call(ctx context.Context, request, body string, header ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(request, " ")
	r := httptest.NewRequestWithContext(ctx, method, path, strings.NewReader(body))
	if header != nil {
		r.Header.Set(header[0], header[1])
	}
	w := httptest.NewRecorder()
	h.server.Handler().ServeHTTP(w, r)
	return w
}

func (h *harness) complete(body string) (text, finishReason string, tokens int) {
	h.t.Helper()
	w := h.call(h.t.Context(), "POST /v1/completions", body)
	var answer struct {
		Choices []struct {
			Text         string
			FinishReason string `json:"finish_reason"`
		}
		Usage struct {
			CompletionTokens int `json:"completion_tokens"`
		}
	}
	if err := json.Unmarshal(w.Body.Bytes(), &answer); err != nil || len(answer.Choices) != 1 {
		h.t.Fatalf("%d %s", w.Code, w.Body)
	}
	return answer.Choices[0].Text, answer.Choices[0].FinishReason, answer.Usage.CompletionTokens
}

func (h *harness) expectMetrics(lines ...string) {
	h.t.Helper()
	page := h.call(h.t.Context(), "GET /metrics", "").Body.String()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	if _, err := parser.TextToMetricFamilies(strings.NewReader(page)); err != nil {
		h.t.Fatal(err)
	}
	page = strings.ReplaceAll(page, `engine="0",model_name="m"`, "")
	for _, line := range lines {
		if !strings.Contains(page, line) {
			h.t.Errorf("/metrics lacks %s", line)
		}
	}
}

func TestAnswersDependOnPromptModelAndQuantizationAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plain, again, other, quantized := launch(t, "m"), launch(t, "m --enforce-eager"), launch(t, "n"), launch(t, "m -q fp8")
		changed := 0
		for i := range 40 {
			ask := func(h *harness) string {
				text, _, _ := h.complete(fmt.Sprintf(`{"prompt":"question %d"}`, i))
				return text
			}
			if want := ask(plain); ask(again) != want || ask(other) == want {
				t.Fatalf("question %d: the answer must follow the model and nothing else", i)
			} else if ask(quantized) != want {
				changed++
			}
		}
		if changed < 4 || changed > 18 {
			t.Errorf("quantization changed %d of 40 answers, want about 10", changed)
		}
	})
}

func TestLengthLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, test := range []struct {
			flags, body, reason string
			tokens              int
		}{
			{"", `{"prompt":[1,2,3]}`, "length", 16},
			{"", `{"prompt":"a","max_tokens":500,"ignore_eos":true}`, "length", 500},
			{"", `{"prompt":"a","max_tokens":500,"min_tokens":300}`, "stop", 300},
			{`--override-generation-config {"max_new_tokens":7}`, `{"prompt":"a","max_tokens":500}`, "length", 7},
		} {
			text, reason, tokens := launch(t, "m "+test.flags).complete(test.body)
			if reason != test.reason || tokens != test.tokens || len(strings.Fields(text)) != tokens {
				t.Errorf("%+v: got %s after %d tokens", test, reason, tokens)
			}
		}
	})
}

func TestRefusals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := launch(t, "m --api-key k1 k2 --max-model-len 20")
		for body, want := range map[string]int{
			`{"prompt":"a"}`:                     http.StatusOK,
			`{"prompt":"a","model":"other"}`:     http.StatusNotFound,
			`{"prompt":"a","max_tokens":20}`:     http.StatusBadRequest,
			`{"prompt":"a","max_tokens":0}`:      http.StatusBadRequest,
			`{"prompt":"a","stream_options":{}}`: http.StatusBadRequest,
			`{"prompt":""}`:                      http.StatusBadRequest,
			`{`:                                  http.StatusBadRequest,
		} {
			if w := h.call(t.Context(), "POST /v1/completions", body, "Authorization", "Bearer k2"); w.Code != want {
				t.Errorf("%s: got %d, want %d", body, w.Code, want)
			}
		}
		for request, want := range map[string]int{"GET /v1/models": 401, "GET /health": 200, "GET /version": 200, "POST /sim/fault?melt=1": 400} {
			if w := h.call(t.Context(), request, ""); w.Code != want {
				t.Errorf("%s without a key: got %d, want %d", request, w.Code, want)
			}
		}
		h.expectMetrics(`http_requests_total{handler="/v1/completions",method="POST",status="4xx"} 6.0`)
	})
}

func TestTheCacheSaltSeparatesEqualPrompts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := launch(t, "m --num-gpu-blocks-override 4096")
		for _, salt := range []string{"a", "b", "a"} {
			h.complete(fmt.Sprintf(`{"prompt":%q,"cache_salt":%q}`, strings.Repeat("word ", 100), salt))
		}
		h.expectMetrics("vllm:prefix_cache_queries_total{} 300.0", "vllm:prefix_cache_hits_total{} 96.0",
			`vllm:e2e_request_latency_seconds_bucket{,le="1.0"} 3.0`, `kv_cache_size_tokens="65536"`)
	})
}

func TestAHungServerIsHealthyFullAndSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := launch(t, "m --max-num-queued-reqs 1")
		client, leave := context.WithCancel(t.Context())
		go h.call(client, "POST "+chatPath, `{"messages":[{"role":"user","content":[{"text":"hi"}]}],"ignore_eos":true,"stream":true}`)
		time.Sleep(5 * time.Second)
		h.call(t.Context(), "POST /sim/fault?hang=true", "")
		time.Sleep(time.Minute)
		synctest.Wait()
		if lines := strings.Count(h.log.String(), "Running: 1 reqs, Waiting: 0 reqs"); lines != 2 {
			t.Errorf("want one busy and one idle line of statistics, got:\n%s", &h.log)
		}
		if health, second := h.call(t.Context(), "GET /health", ""), h.call(t.Context(), "POST /v1/completions", `{"prompt":"a"}`); health.Code != 200 || second.Code != 503 {
			t.Errorf("/health %d, second request %d", health.Code, second.Code)
		}
		leave()
		h.call(t.Context(), "POST /sim/fault?hang=false", "")
		time.Sleep(time.Second)
		h.expectMetrics("vllm:num_requests_running{} 0.0", "vllm:time_to_first_token_seconds_count{} 1.0",
			"vllm:e2e_request_latency_seconds_count{} 0.0", `finished_reason="abort"} 0.0`)
	})
}

func TestFaults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := launch(t, "m --disable-log-stats")
		took := func(request, body string) time.Duration {
			start := time.Now()
			h.call(t.Context(), request, body)
			return time.Since(start)
		}
		normal := took("POST /v1/completions", `{"prompt":"a"}`)
		took("POST /sim/fault?slowdown=3", "")
		took("POST /sim/fault?health-delay=5s", "")
		if slow, health := took("POST /v1/completions", `{"prompt":"a"}`), took("GET /health", ""); slow < normal*29/10 || health != 5*time.Second {
			t.Errorf("a request took %v after %v, and /health %v", slow, normal, health)
		}
		if page := h.call(t.Context(), "GET /metrics", "").Body.String(); strings.Contains(page, "vllm:") {
			t.Error("--disable-log-stats left engine metrics")
		}
		took("POST /sim/fault?crash=cuda-oom", "")
		if err := <-h.stopped; !errors.Is(err, ErrEngineDead) || !strings.Contains(h.log.String(), "CUDA out of memory") {
			t.Errorf("stopped with %v after:\n%s", err, &h.log)
		}
	})
}
