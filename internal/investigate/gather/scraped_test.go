package gather_test

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/prompb"

	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/investigate"
	"whyslow.dev/whyslow/internal/investigate/gather"
	"whyslow.dev/whyslow/internal/source"
	"whyslow.dev/whyslow/internal/source/assemble"
	"whyslow.dev/whyslow/internal/source/exposition"
	"whyslow.dev/whyslow/internal/source/prometheus"
	"whyslow.dev/whyslow/internal/workload"
)

func liveOf(namespace string, sources *prometheus.Sources) (gather.Live, gather.Request) {
	live := gather.Live{Reader: must(workload.ParseObjects(statefulSet(namespace, "chat"))), Prometheus: sources}
	now := time.Now()
	return live, gather.Request{Ref: workload.Ref{Namespace: namespace, Kind: "StatefulSet", Name: "chat"}, From: now.Add(-time.Hour), To: now}
}

// A real Prometheus scrapes one engine under many labels. Of every four requests, three take 0.2 s and one takes 3 s.
func TestPodsAsPrometheusScrapesThem(t *testing.T) {
	var scrapes atomic.Int64
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		n := scrapes.Add(1)
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		_, _ = io.WriteString(w, strings.ReplaceAll(fmt.Sprintf(`vllm:num_requests_running 5
# TYPE TTFT histogram
TTFT_bucket{le="0.1"} 0
TTFT_bucket{le="0.25"} %[1]d
TTFT_bucket{le="1.0"} %[1]d
TTFT_bucket{le="5.0"} %[2]d
TTFT_bucket{le="+Inf"} %[2]d
TTFT_count %[2]d
TTFT_sum %[3]g
`, 3*n, 4*n, 3.6*float64(n)), "TTFT", "vllm:time_to_first_token_seconds"))
	}))
	defer engine.Close()
	config := []byte("global: {scrape_interval: 200ms}\nscrape_configs:\n")
	for i, job := range []struct {
		labels string
		native bool
	}{
		{"namespace: a, pod: chat-0, cluster: x", false}, {"namespace: a, pod: chat-0, cluster: x", false},
		{"namespace: a, pod: chat-1, cluster: x", true}, {"ns: a, member: chat-2, cluster: x", false},
		{"namespace: a, pod: chat-v2-0, cluster: x", false}, {"namespace: b, pod: chat-3, cluster: x", false},
		{"namespace: a, pod: chat-4, cluster: other", false},
	} {
		config = fmt.Appendf(config, "- {job_name: j%d, convert_classic_histograms_to_nhcb: %t, static_configs: [{targets: [%q], labels: {%s}}]}\n",
			i, job.native, engine.Listener.Addr(), job.labels)
	}
	url := startPrometheus(t, t.TempDir(), string(config))
	await(t, func() error {
		if scraped := query(t, url, "sum_over_time(up[1h]) >= 2", time.Now()); len(scraped) < 7 {
			return fmt.Errorf("only these were scraped twice: %v", scraped)
		}
		return nil
	})

	live, request := liveOf("a", must(prometheus.New("", prometheus.Config{
		Name: "main", URL: url, NamespaceLabel: "ns", PodLabel: "member", MatchLabels: map[string]string{"cluster": "x"},
	})))
	var got []string
	for _, r := range must(live.Gather(t.Context(), request)).Replicas {
		for _, e := range r.Engines {
			ttft := e.Histograms[evidence.TTFT].Between(0, math.MaxInt64)
			p50, p95 := ttft.Quantile(0.5), ttft.Quantile(0.95)
			got = append(got, fmt.Sprintf("%s running %v mean %.3f p50 %v-%v p95 %v-%v native %t", r.Name, e.Series[evidence.Running].Max().V,
				ttft.Mean().V, p50.Low.V, p50.High.V, p95.Low.V, p95.High.V, e.Selectors[evidence.TTFT].Native))
		}
	}
	const each = " running 5 mean 0.900 p50 0.1-0.25 p95 1-5 native "
	if got, want := strings.Join(got, "\n"), "chat-0"+each+"false\nchat-1"+each+"true\nchat-2"+each+"false"; got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func remoteWrite(tb testing.TB, url string, series []source.Series) {
	tb.Helper()
	var request prompb.WriteRequest
	for _, s := range series {
		out := prompb.TimeSeries{Labels: prompb.FromLabels(labels.NewBuilder(s.Labels).Set("__name__", s.Name).Labels(), nil)}
		for i, at := range s.T {
			out.Samples = append(out.Samples, prompb.Sample{Timestamp: at, Value: s.V[i]})
		}
		request.Timeseries = append(request.Timeseries, out)
	}
	body := bytes.NewReader(snappy.Encode(nil, must(request.Marshal())))
	must(send(tb, http.MethodPost, url+"/api/v1/write", body))
}

// countQueries returns how many requests of its query API Prometheus has answered.
func countQueries(t *testing.T, url string) (total float64) {
	t.Helper()
	metrics := bytes.NewReader(must(send(t, http.MethodGet, url+"/metrics", nil)))
	for _, s := range must(exposition.Read(metrics, func(name string) bool { return name == "prometheus_http_requests_total" })).Series {
		if strings.HasPrefix(s.Labels.Get("handler"), "/api/v1/") {
			total += s.V[0]
		}
	}
	return total
}

func TestALargeFleetHasCoarserBucketsAndNoMoreQueries(t *testing.T) {
	url := startPrometheus(t, t.TempDir(), "")
	live, request := liveOf("bench", sourceAt(url))
	// Every pod stopped ten minutes ago, which is twice the time for which a range query would repeat its last value.
	end := request.To.Add(-10 * time.Minute)
	var queries []float64
	var ev *evidence.Evidence
	pods := 0
	for series := range fleet(t, 24, 50, end) {
		remoteWrite(t, url, slices.DeleteFunc(series, func(s source.Series) bool { return !assemble.Wanted(s.Name) }))
		if pods++; pods == 1 || pods == 24 {
			before := countQueries(t, url)
			ev = must(live.Gather(t.Context(), request))
			queries = append(queries, countQueries(t, url)-before)
		}
	}
	if queries[1] > queries[0] || len(ev.Replicas) != 24 {
		t.Errorf("1 pod took %v queries, and %d pods took %v", queries[0], len(ev.Replicas), queries[1])
	}
	ttft := ev.Replicas[0].Engines[0].Histograms[evidence.TTFT]
	bucket := ttft.Buckets[0]
	if ttft.Count.Len() != 200 || bucket.Len() < 100 || bucket.Len() > 102 || len(slices.Compact(slices.Clone(bucket.V))) != bucket.Len() {
		t.Errorf("got %d counts and buckets %v; want 200, and every other one with none repeated", ttft.Count.Len(), bucket.V)
	}
	request.To = end
	ttft = must(live.Gather(t.Context(), request)).Replicas[0].Engines[0].Histograms[evidence.TTFT]
	if got := ttft.Buckets[0].Last(); got != bucket.Last() {
		t.Errorf("a window that ends between two steps has %v as its newest bucket, want %v", got, bucket.Last())
	}
}

// BenchmarkPrometheus investigates 100 pods over one hour. The target is 3 s.
func BenchmarkPrometheus(b *testing.B) {
	url := startPrometheus(b, b.TempDir(), "")
	live, request := liveOf("bench", sourceAt(url))
	for series := range fleet(b, 100, 60, request.To) {
		remoteWrite(b, url, series)
	}
	b.ReportAllocs()
	for b.Loop() {
		ev := must(live.Gather(b.Context(), request))
		if len(ev.Replicas) != 100 || ev.Sources[1].State != evidence.SourceComplete {
			b.Fatalf("got %d pods from %v", len(ev.Replicas), ev.Sources)
		}
		investigate.Judge(investigate.New(), ev)
	}
}
