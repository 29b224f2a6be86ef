//go:build soak && linux

package limits

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/investigate"
	"whyslow.dev/whyslow/internal/investigate/gather"
	"whyslow.dev/whyslow/internal/source/prometheus"
)

func TestScrapes(t *testing.T) {
	t.Parallel()
	page := func(in input) string { return serve(t, func(*http.Request) input { return in }) + " --timeout=5s -v" }
	try(t, map[string]trial{
		"size":   {args: page(repeat("# a comment\n", 10*16*mib)), partial: true, want: "16 MiB"},
		"series": {args: page(numbered(`vllm:num_requests_running{engine="%d"} 1`+"\n", 10*20_000)), partial: true, want: "20000 engine series"},
	})
}

// fromPrometheus investigates that much of the past, in a Prometheus that answers each query with these series.
func fromPrometheus(t *testing.T, past time.Duration, result func(until int64) input) *evidence.Evidence {
	t.Helper()
	address := serve(t, func(r *http.Request) input {
		if strings.HasSuffix(r.URL.Path, "/values") {
			return text(`{"status":"success","data":["vllm:num_requests_running"]}`)
		}
		until, _ := strconv.ParseFloat(r.FormValue("time"), 64)
		return join(text(`{"status":"success","data":{"resultType":"matrix","result":[`), result(int64(until)), text(`{}]}}`))
	})
	sources, err := prometheus.New("", prometheus.Config{Name: "main", URL: address, Timeout: "10m"})
	must(t, err)
	now := time.Now()
	ev, err := gather.Live{Reader: readerOf(t, objects(1, plainArgs)), Prometheus: sources}.Gather(t.Context(), gather.Request{Ref: chat, From: now.Add(-past), To: now})
	must(t, err)
	investigate.Judge(investigate.New(), ev)
	return ev
}

// quarterHour is that many series with a sample each second. Each is padded with that many bytes.
func quarterHour(series, padding int) func(int64) input {
	return func(until int64) input {
		var values []string
		for at := until - 899; at <= until; at++ {
			values = append(values, fmt.Sprintf(`[%d,"1"]`, at))
		}
		tail := `"},` + strings.Repeat(" ", padding) + `"values":[` + strings.Join(values, ",") + "]},"
		return func(w io.Writer) (err error) {
			for i := 0; i < series && err == nil; i++ {
				_, err = fmt.Fprintf(w, `{"metric":{"__name__":"vllm:num_requests_running","namespace":"serving","pod":%q,"engine":"%d%s`, podName(0), i, tail)
			}
			return err
		}
	}
}

func TestPrometheusRange(t *testing.T) {
	if inOperator(t) {
		says(t, fromPrometheus(t, 10*7*24*time.Hour, quarterHour(1, 0)).Sources, "more than 7 days")
	}
}

func TestPrometheusSamples(t *testing.T) {
	if !inOperator(t) {
		return
	}
	// 336 queries of 900,000 samples each.
	ev := fromPrometheus(t, 84*time.Hour, quarterHour(1000, 0))
	says(t, ev.Sources, "samples of the target; shorten the window")
	if len(ev.Replicas[0].Engines) == 0 {
		t.Error("the newest samples were not kept")
	}
}

func TestPrometheusAnswer(t *testing.T) {
	if inOperator(t) {
		// Few samples, or their limit would come first.
		says(t, fromPrometheus(t, time.Hour, quarterHour(10*256, mib)).Sources, "more than 256 MiB")
	}
}
