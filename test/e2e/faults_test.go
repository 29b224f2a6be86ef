package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"time"
)

// faultyImage looks like vLLM's, and holds this test binary, which then calls serveFault.
const faultyImage = "faulty.test/vllm-openai"

const engineSeries = "vllm:num_requests_running{engine=\"0\",model_name=\"m\"} 1\n"

// faults are the ways in which the pod answers /metrics.
var faults = map[string]http.HandlerFunc{
	"not-vllm": func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "nginx_connections_active 1") },
	"empty":    func(http.ResponseWriter, *http.Request) {},
	"garbage": func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.Copy(w, io.MultiReader(strings.NewReader(engineSeries), io.LimitReader(rand.Reader, 1<<16)))
	},
	"slow": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	"truncated": func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100000")
		_, _ = fmt.Fprint(w, engineSeries)
	},
	"enormous": func(w http.ResponseWriter, r *http.Request) {
		for chunk := strings.Repeat("# padding\n", 10000); r.Context().Err() == nil; {
			_, _ = fmt.Fprint(w, chunk)
		}
	},
	// A sidecar that demands mutual TLS drops a plain request.
	"mesh": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
}

func serveFault(name string) error {
	address := netip.AddrPortFrom(netip.MustParseAddr(os.Getenv("POD_IP")), 8000)
	if name == "network-policy" {
		return ignoreConnections(address)
	}
	http.Handle("/metrics", faults[name])
	return http.ListenAndServe(address.String(), nil)
}

// ignoreConnections has the kernel drop every attempt to connect, as a NetworkPolicy
// does. It listens with the shortest backlog, fills that itself, and accepts nothing.
func ignoreConnections(address netip.AddrPort) error {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(syscall.Bind(fd, &syscall.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}), syscall.Listen(fd, 0)); err != nil {
		return err
	}
	conn, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(address))
	if err != nil {
		return err
	}
	time.Sleep(time.Hour)
	return conn.Close()
}
