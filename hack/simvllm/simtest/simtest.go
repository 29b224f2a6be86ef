// Package simtest serves HTTP over pipes in memory, which lets a test run it in virtual time.
package simtest

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/utils/clock"

	"whyslow.dev/whyslow/hack/simvllm/server"
)

type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }

// Serve returns a client whose every request, whatever its host, goes to the handler.
func Serve(t *testing.T, handler http.Handler) *http.Client {
	t.Helper()
	listener, web := make(pipes), &http.Server{Handler: handler, ReadHeaderTimeout: time.Hour}
	go func() { _ = web.Serve(listener) }()
	t.Cleanup(func() { _ = web.Close() })
	return &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000, DialContext: func(context.Context, string, string) (net.Conn, error) {
		ours, theirs := net.Pipe()
		listener <- theirs
		return ours, nil
	}}}
}

// Engine runs a simulated engine with that command line until the test ends.
func Engine(t *testing.T, commandLine string) http.Handler {
	t.Helper()
	options, err := server.ParseOptions(strings.Fields(commandLine), func(string) string { return "" })
	if err != nil {
		t.Fatal(err)
	}
	s, err := server.New(options, clock.RealClock{}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = s.Run(t.Context()) }()
	return s.Handler()
}
