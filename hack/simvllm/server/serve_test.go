package server

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/cert"
	clocktesting "k8s.io/utils/clock/testing"
)

// lines hands each log line to the test.
type lines chan string

func (l lines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func TestServeWaitsOutItsStartUpSpeaksTLSAndCutsStreamsAtShutdown(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(err)
	pem := filepath.Join(t.TempDir(), "tls.pem")
	must(os.WriteFile(pem, append(key, certificate...), 0o600))
	options, err := parse("m --port 0 --ssl-certfile "+pem+" --ssl-keyfile "+pem, map[string]string{"SIMVLLM_STARTUP_DELAY": "3m"})
	must(err)
	clock, log := clocktesting.NewFakeClock(time.Date(2026, 10, 1, 10, 0, 0, 0, time.UTC)), make(lines, 100)
	s, err := New(options, clock, log)
	must(err)
	ctx, terminate := context.WithCancel(t.Context())
	defer terminate()
	stopped := make(chan error)
	go func() { stopped <- s.Serve(ctx) }()

	for !clock.HasWaiters() {
		time.Sleep(time.Millisecond)
	}
	clock.Step(3 * time.Minute)
	var stamp, url string
	for url == "" {
		stamp, url, _ = strings.Cut(<-log, "Starting vLLM server on ")
	}
	if !strings.Contains(stamp, "10-01 10:03:00") || !strings.HasPrefix(url, "https://127.0.0.1:") {
		t.Fatalf("started at %q on %q", stamp, url)
	}

	trusting, err := transport.New(&transport.Config{TLS: transport.TLSConfig{CAData: certificate}})
	must(err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, strings.TrimSpace(url)+"/v1/completions", strings.NewReader(`{"prompt":"a","stream":true}`))
	must(err)
	response, err := trusting.RoundTrip(request)
	must(err)
	defer response.Body.Close()
	terminate()
	must(<-stopped)
	if body, err := io.ReadAll(response.Body); err == nil {
		t.Errorf("the stream ended cleanly with %q", body)
	}
}
