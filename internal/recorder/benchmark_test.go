//go:build unix

package recorder

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"whyslow.dev/whyslow/hack/simvllm/engine"
	"whyslow.dev/whyslow/hack/simvllm/server"
	"whyslow.dev/whyslow/internal/replay"
	"whyslow.dev/whyslow/internal/source/pods"
	"whyslow.dev/whyslow/internal/workload"
)

// BenchmarkThousandPods fills a day of history for 1,000 busy pods, and then records them for real, over TCP, for 30 s
// per iteration. The figures include the server that stands in for the pods, which runs in the same process.
func BenchmarkThousandPods(b *testing.B) {
	const fleet, span = 1000, 30 * time.Second
	defer debug.SetGCPercent(debug.SetGCPercent(GCPercent))
	pages, offsets := dayOfPages(b)
	address, show := servePages(b)
	scraper := pods.NewScraper(pods.Options{})
	endpoints := make([]pods.Endpoint, fleet)
	for i := range endpoints {
		endpoints[i] = pods.Endpoint{Namespace: "serving", Pod: fmt.Sprintf("chat-5d8f7c9b4-%05d", i), IP: address.IP.String(), Port: address.Port}
	}
	r := New(scraper, func(workload.Ref) func(context.Context) ([]pods.Endpoint, error) {
		return func(context.Context) ([]pods.Endpoint, error) { return endpoints, nil }
	}, Options{})

	// The last three pages are kept for the live part.
	past := len(pages) - 3
	origin := time.Now().Add(-offsets[past])
	for i, page := range pages[:past] {
		show(page)
		reading, problem := scraper.Scrape(b.Context(), endpoints[0])
		if problem != nil {
			b.Fatal(problem)
		}
		reading.At = origin.Add(offsets[i])
		for _, e := range endpoints {
			r.store.add(podKey{e.Namespace, e.Pod, e.Port}, reading, nil, "")
		}
	}
	series, live := strings.Count(pages[past], "\n")-strings.Count(pages[past], "\n#")-1, pages[past:]
	clear(pages[:past])
	debug.FreeOSMemory()

	go func() { _ = r.Start(b.Context()) }()
	r.Watch("benchmark", Interest{Ref: workload.Ref{Namespace: "serving"}})
	before := cpuTime(b)
	var peak uint64
	for b.Loop() {
		for second := range int(span / time.Second) {
			show(live[second*len(live)/int(span/time.Second)])
			time.Sleep(time.Second)
			var m runtime.MemStats
			runtime.ReadMemStats(&m)
			peak = max(peak, m.Sys-m.HeapReleased)
		}
	}
	cores := (cpuTime(b) - before).Seconds() / b.Elapsed().Seconds()
	if !r.Primed("benchmark") || !r.EvictedUntil().IsZero() {
		b.Fatal("not every pod was scraped, or the history did not fit")
	}
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	b.ReportMetric(cores, "cores")
	b.ReportMetric(float64(r.store.bytes)/(1<<20), "history-MiB")
	b.ReportMetric(float64(peak)/(1<<20), "process-MiB")
	b.ReportMetric(float64(series), "series/pod")
}

// dayOfPages returns the /metrics of one simulated engine under 4 requests a second, at the times that full retention keeps.
func dayOfPages(b *testing.B) (pages []string, offsets []time.Duration) {
	b.Helper()
	options, err := server.ParseOptions([]string{"meta-llama/Llama-3.1-8B-Instruct"}, func(string) string { return "" })
	if err != nil {
		b.Fatal(err)
	}
	clock := clocktesting.NewFakeClock(epoch)
	s, err := server.New(options, clock, io.Discard)
	if err != nil {
		b.Fatal(err)
	}
	// A tier expires a chunk at a time, so it may hold that much more than its retention.
	const total = DefaultCoarseRetention + chunkRows*coarseInterval
	const fineFrom = total - DefaultRetention - chunkRows*DefaultInterval
	random := rand.New(rand.NewPCG(1, 0))
	var next time.Duration
	load := replay.Workload{Rate: 4, Duration: total, Prompt: replay.Length{Mean: 800, Spread: 0.8, Max: 16000}, Output: replay.Length{Mean: 200, Spread: 0.8}}
	for request := range load.Requests() {
		clock.SetTime(epoch.Add(request.Due))
		s.Submit(&engine.Request{
			Prompt: request.PromptTokens, Answer: request.OutputTokens, MaxTokens: 100 << random.IntN(6),
			Prefix: []engine.Segment{{Hash: random.Uint64N(50), Blocks: 8}},
		})
		if request.Due < next {
			continue
		}
		w := httptest.NewRecorder()
		s.Handler().ServeHTTP(w, httptest.NewRequestWithContext(b.Context(), http.MethodGet, "/metrics", nil))
		// vLLM also has the interpreter's and more of the web server's series, which bring it to about 430.
		for i := range 40 {
			fmt.Fprintf(w.Body, "python_gc_objects_collected_total{generation=\"%d\"} %d.0\n", i, len(pages)*i)
		}
		pages, offsets = append(pages, w.Body.String()), append(offsets, next)
		if next += DefaultInterval; next < fineFrom {
			next += coarseInterval - DefaultInterval
		}
	}
	return pages, offsets
}

// servePages answers every connection with the page last shown, at as little cost as it can.
func servePages(b *testing.B) (address *net.TCPAddr, show func(page string)) {
	b.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = listener.Close() })
	var answer atomic.Pointer[[]byte]
	go func() {
		request := bufio.NewReader(nil)
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			request.Reset(conn)
			if _, err := http.ReadRequest(request); err == nil {
				_, _ = conn.Write(*answer.Load())
			}
			_ = conn.Close()
		}
	}()
	address, _ = listener.Addr().(*net.TCPAddr)
	return address, func(page string) {
		answer.Store(new(fmt.Appendf(nil, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(page), page)))
	}
}

func cpuTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
