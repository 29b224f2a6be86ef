package node

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"k8s.io/client-go/util/cert"
)

// serve answers the two kubelet routes that the API server forwards to.
func (a *Agent) serve(ctx context.Context) error {
	chain, key, err := cert.GenerateSelfSignedCertKey(a.address.Addr().String(), nil, nil)
	if err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", a.serveLog)
	mux.HandleFunc("/portForward/{namespace}/{pod}", a.servePortForward)
	server := &http.Server{
		Handler: mux, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0),
		TLSConfig: &tls.Config{
			Certificates: []tls.Certificate{pair},
			ClientAuth:   tls.RequireAnyClientCert,
			VerifyConnection: func(state tls.ConnectionState) error {
				if !bytes.Equal(state.PeerCertificates[0].Raw, a.APIServerCertificate) {
					return errors.New("only the API server may call a node")
				}
				return nil
			},
		},
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	a.running.Go(func() { _ = server.ServeTLS(a.Listener, "", "") }) // It returns when it is closed.
	return nil
}

func (a *Agent) serveLog(w http.ResponseWriter, r *http.Request) {
	opts := r.URL.Query() // The API server has validated them.
	c, err := a.container(r.PathValue("namespace"), r.PathValue("pod"), r.PathValue("container"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	inst, previous := c.instances()
	missing := "container %q in pod %q is waiting to start"
	if opts.Has("previous") {
		inst, missing = previous, "previous terminated container %q in pod %q not found"
	}
	if inst == nil {
		http.Error(w, fmt.Sprintf(missing, c.spec.Name, c.worker.pod.Name), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	streamLog(r.Context(), w, inst.log, opts)
}

func streamLog(ctx context.Context, w http.ResponseWriter, source *containerLog, opts url.Values) {
	number := func(name string) int {
		if n, err := strconv.Atoi(opts.Get(name)); err == nil {
			return n
		}
		return math.MaxInt32
	}
	since, err := time.Parse(time.RFC3339, opts.Get("sinceTime"))
	if err != nil {
		since = time.Now().Add(-seconds(int64(number("sinceSeconds"))))
	}
	room := number("limitBytes")
	lines, next, more := source.from(0)
	lines = lines[max(0, len(lines)-number("tailLines")):]
	for {
		out := format(lines, since, opts.Has("timestamps"))
		n, err := w.Write(out[:min(len(out), room)])
		if room -= n; err != nil || room == 0 || !opts.Has("follow") || more == nil || http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-more:
			lines, next, more = source.from(next)
		case <-ctx.Done():
			return
		}
	}
}

func format(lines []logLine, since time.Time, timestamps bool) []byte {
	var out []byte
	for _, line := range lines {
		if line.at.Before(since) {
			continue
		}
		if timestamps {
			out = line.at.UTC().AppendFormat(out, "2006-01-02T15:04:05.000000000Z ")
		}
		out = append(out, line.text...)
	}
	return out
}
