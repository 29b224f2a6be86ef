//go:build unix

package replay

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"whyslow.dev/whyslow/api/v1alpha1"
)

const (
	streams         = 2000
	tokensPerSecond = 50
	tokensPerAnswer = 250
	sourceVariable  = "REPLAY_TOKEN_SOURCE"
)

func TestMain(m *testing.M) {
	if os.Getenv(sourceVariable) != "" {
		serveTokens()
		return
	}
	m.Run()
}

// serveTokens streams vLLM's chunks, one to a write, until its input ends. The simulated engine would need a core for far fewer.
func serveTokens() {
	listener, err := (&net.ListenConfig{}).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr())
	event := func(delta, finish string) []byte {
		data := `data: {"id":"chatcmpl-5f1d3c0a9b7e4d2f8a6c1e3b5d7f9a0c","object":"chat.completion.chunk","created":1790849700,"model":"demo/chat-8b",` +
			`"choices":[{"index":0,"delta":{"content":"` + delta + `"},"logprobs":null,"finish_reason":` + finish + `,"token_ids":null}]}` + "\n\n"
		return fmt.Appendf(nil, "%x\r\n%s\r\n", len(data), data)
	}
	var mu sync.Mutex
	sent := map[net.Conn]int{}
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, _ = io.Copy(io.Discard, r.Body); r.Method != http.MethodPost {
				return
			}
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n")
			mu.Lock()
			defer mu.Unlock()
			sent[conn] = 0
		}))
	}()
	go func() {
		// Like an engine's step, each tick gives every open request one token.
		words, last := [][]byte{event(" amber", "null"), event(" quay", "null"), event(".", "null")}, append(event(".", `"length"`), "0\r\n\r\n"...)
		for range time.Tick(time.Second / tokensPerSecond) {
			mu.Lock()
			for conn, n := range sent {
				if sent[conn]++; n < tokensPerAnswer-1 {
					_, _ = conn.Write(words[n%len(words)])
					continue
				}
				_, _ = conn.Write(last)
				_ = conn.Close()
				delete(sent, conn)
			}
			mu.Unlock()
		}
	}()
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkStreams has one core hold 2,000 streams of 50 tokens a second over TCP. The server is another process, and needs a core of its own.
func BenchmarkStreams(b *testing.B) {
	source := exec.CommandContext(b.Context(), os.Args[0])
	source.Env = append(os.Environ(), sourceVariable+"=1", "GOMAXPROCS=1")
	stop, _ := source.StdinPipe()
	out, _ := source.StdoutPipe()
	if err := source.Start(); err != nil {
		b.Fatal(err)
	}
	defer func() { _, _ = stop.Close(), source.Wait() }()
	address, _ := bufio.NewReader(out).ReadString('\n')
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))

	const answerTime = tokensPerAnswer * time.Second / tokensPerSecond
	rate := v1alpha1.Decimal(fmt.Sprint(streams / answerTime.Seconds()))
	schedule, err := Load{Duration: 4 * answerTime, Classes: []v1alpha1.LoadClass{class("chat", rate, 200, tokensPerAnswer)}}.Schedule(1)
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		var open []int
		var results []Result
		before := cpuTime()
		s, err := Protocol{Observe: func(r Result) { r.Gaps = nil; results = append(results, r) }}.Measure(b.Context(), Endpoint{URL: "http://" + strings.TrimSpace(address)}, schedule)
		if err != nil || s.Outcomes[Completed] != s.Requests {
			b.Fatal(err, s.Outcomes, s.FirstError)
		}
		for at := answerTime; at < schedule.Duration; at += time.Second {
			open = append(open, len(slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return r.Request.Due > at || r.Request.Due+r.E2E < at })))
		}
		slices.Sort(open)
		b.ReportMetric(float64(open[len(open)/2]), "streams")
		b.ReportMetric(1/s.Latency[v1alpha1.MetricTPOT][Mean], "tokens/s/stream")
		b.ReportMetric(100*s.AchievedRate/s.OfferedRate, "%-of-offered")
		b.ReportMetric(1000*s.Lateness[P50], "ms-late-p50")
		b.ReportMetric(1000*s.Lateness[P99], "ms-late-p99")
		b.ReportMetric(float64((cpuTime()-before).Microseconds())/float64(s.Requests*tokensPerAnswer), "µs-CPU/token")
	}
}
