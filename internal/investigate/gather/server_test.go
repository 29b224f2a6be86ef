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
func backfill(t testing.TB, data, folder string) {
	t.Helper()
	packed := must(os.Open(filepath.Join(folder, recording.MetricsFile)))
	defer packed.Close()
	plain := must(os.CreateTemp(data, "metrics"))
	defer os.Remove(plain.Name())
	_, err := io.Copy(plain, recording.Decompress(packed))
	if err := errors.Join(err, plain.Close()); err != nil {
		t.Fatal(err)
	}
	promtool := exec.CommandContext(t.Context(), must(tools.Path(t.Context(), "promtool")), "tsdb", "create-blocks-from", "openmetrics", plain.Name(), data)
	if out, err := promtool.CombinedOutput(); err != nil {
		t.Fatalf("promtool on %s: %v\n%s", folder, err, out)
	}
}

// startPrometheus runs a real Prometheus on loopback until the test ends, and returns its URL.
func startPrometheus(t testing.TB, data, config string) string {
	t.Helper()
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	address := listener.Addr().String()
	_ = listener.Close()
	server := must(process.Start(exec.CommandContext(t.Context(), must(tools.Path(t.Context(), "prometheus")),
		"--config.file="+save(t, config)[0], "--storage.tsdb.path="+data, "--storage.tsdb.retention.time=100y",
		"--web.listen-address="+address, "--web.enable-remote-write-receiver", "--scrape.discovery-reload-interval=100ms", "--log.level=error",
	), t.Output()))
	t.Cleanup(server.Kill)
	await(t, func() error {
		response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+"/-/ready", nil)))
		if err != nil {
			return err
		}
		if _ = response.Body.Close(); response.StatusCode != http.StatusOK {
			return fmt.Errorf("readiness is %s", response.Status)
		}
		return nil
	})
	return "http://" + address
}

func await(t testing.TB, check func() error) {
	t.Helper()
	if err := cluster.Await(t.Context(), check); err != nil {
		t.Fatal(err)
	}
}

func sourceAt(url string) *prometheus.Sources {
	return must(prometheus.New("", prometheus.Config{Name: "main", URL: url, Timeout: "2m"}))
}
