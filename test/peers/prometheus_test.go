package peers

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/prompb"

	"whyslow.dev/whyslow/hack/cluster"
	"whyslow.dev/whyslow/hack/cluster/process"
	"whyslow.dev/whyslow/hack/tools"
	"whyslow.dev/whyslow/internal/source"
)

func freeAddress(b *testing.B) string {
	b.Helper()
	listener := must(new(net.ListenConfig).Listen(b.Context(), "tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

// startPrometheus runs an empty Prometheus on loopback.
func startPrometheus(b *testing.B) (url string, stop func()) {
	b.Helper()
	address := freeAddress(b)
	server := must(process.Start(exec.CommandContext(b.Context(), must(tools.Path(b.Context(), "prometheus")),
		"--config.file="+os.DevNull, "--storage.tsdb.path="+b.TempDir(), "--web.listen-address="+address,
		"--web.enable-remote-write-receiver", "--log.level=error",
	), b.Output()))
	b.Cleanup(server.Kill)
	awaitOK(b, "http://"+address+"/-/ready")
	return "http://" + address, server.Kill
}

func awaitOK(b *testing.B, url string) {
	b.Helper()
	if err := cluster.Await(b.Context(), func() error { return send(b, http.MethodGet, url, nil) }); err != nil {
		b.Fatal(err)
	}
}

func send(b *testing.B, method, url string, body io.Reader) error {
	b.Helper()
	response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(b.Context(), method, url, body)))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s: %s: %s", url, response.Status, answer)
	}
	return err
}

func remoteWrite(b *testing.B, url string, series []source.Series) {
	b.Helper()
	var request prompb.WriteRequest
	for _, s := range series {
		out := prompb.TimeSeries{Labels: prompb.FromLabels(labels.NewBuilder(s.Labels).Set("__name__", s.Name).Labels(), nil)}
		for i, at := range s.T {
			out.Samples = append(out.Samples, prompb.Sample{Timestamp: at, Value: s.V[i]})
		}
		request.Timeseries = append(request.Timeseries, out)
	}
	if err := send(b, http.MethodPost, url+"/api/v1/write", bytes.NewReader(snappy.Encode(nil, must(request.Marshal())))); err != nil {
		b.Fatal(err)
	}
}

// asOf serves a Prometheus with now as its present. That shifts a recording in time, and holds it there while a slow client asks.
func asOf(prometheus string, now time.Time) *httptest.Server {
	return httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(must(url.Parse(prometheus)))
		query := r.Out.URL.Query()
		query.Set("time", now.Format(time.RFC3339Nano))
		r.Out.URL.RawQuery = query.Encode()
	}})
}
