package gather_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"whyslow.dev/whyslow/hack/cluster"
	"whyslow.dev/whyslow/hack/cluster/process"
	"whyslow.dev/whyslow/hack/tools"
	"whyslow.dev/whyslow/internal/source/prometheus"
	"whyslow.dev/whyslow/internal/source/recording"
)

// backfill loads a recording's metrics into a Prometheus data folder with promtool.
func backfill(tb testing.TB, data, folder string) {
	tb.Helper()
	packed := must(os.Open(filepath.Join(folder, recording.MetricsFile)))
	defer packed.Close()
	plain := must(os.CreateTemp(data, "metrics"))
	defer os.Remove(plain.Name())
	_, err := io.Copy(plain, recording.Decompress(packed))
	if err := errors.Join(err, plain.Close()); err != nil {
		tb.Fatal(err)
	}
	promtool := exec.CommandContext(tb.Context(), must(tools.Path(tb.Context(), "promtool")), "tsdb", "create-blocks-from", "openmetrics", plain.Name(), data)
	if out, err := promtool.CombinedOutput(); err != nil {
		tb.Fatalf("promtool on %s: %v\n%s", folder, err, out)
	}
}

// startPrometheus runs a real Prometheus on loopback until the test ends, and returns its URL.
func startPrometheus(tb testing.TB, data, config string) string {
	tb.Helper()
	listener := must(new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0"))
	address := listener.Addr().String()
	_ = listener.Close()
	server := must(process.Start(exec.CommandContext(tb.Context(), must(tools.Path(tb.Context(), "prometheus")),
		"--config.file="+save(tb, config)[0], "--storage.tsdb.path="+data, "--storage.tsdb.retention.time=100y",
		"--web.listen-address="+address, "--web.enable-remote-write-receiver", "--scrape.discovery-reload-interval=100ms", "--log.level=error",
	), tb.Output()))
	tb.Cleanup(server.Kill)
	await(tb, func() error {
		_, err := send(tb, http.MethodGet, "http://"+address+"/-/ready", nil)
		return err
	})
	return "http://" + address
}

func send(tb testing.TB, method, url string, body io.Reader) ([]byte, error) {
	tb.Helper()
	response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(tb.Context(), method, url, body)))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, answer)
	}
	return answer, err
}

func await(tb testing.TB, check func() error) {
	tb.Helper()
	if err := cluster.Await(tb.Context(), check); err != nil {
		tb.Fatal(err)
	}
}

func sourceAt(url string) *prometheus.Sources {
	return must(prometheus.New("", prometheus.Config{Name: "main", URL: url, Timeout: "2m"}))
}
