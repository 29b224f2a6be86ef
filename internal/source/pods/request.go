package pods

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"

	"whyslow.dev/whyslow/internal/evidence"
)

// get returns the pod's answer if it is 200 OK.
func (s *Scraper) get(ctx context.Context, e Endpoint, path string) (*http.Response, *evidence.Problem) {
	address, ok := e.address()
	if !ok {
		return nil, noAddress(e)
	}
	if e.HostNetwork && !s.options.AllowHostNetwork {
		return nil, hostNetwork(e)
	}
	target := &url.URL{Scheme: "http", Host: address, Path: path}
	if strings.EqualFold(e.Scheme, "https") {
		target.Scheme = "https"
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(context.WithValue(ctx, endpointKey{}, e), &httptrace.ClientTrace{
		GotConn:           func(httptrace.GotConnInfo) { connected.Store(true) },
		TLSHandshakeStart: func() { connected.Store(true) },
	})
	header := http.Header{"Accept": {"text/plain;version=0.0.4,*/*;q=0.1"}, "User-Agent": {"whyslow"}}
	response, err := s.transport.RoundTrip((&http.Request{Method: http.MethodGet, URL: target, Header: header}).WithContext(ctx))
	if err != nil {
		return nil, s.explain(ctx, e, err, connected.Load())
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, s.badStatus(e, response.StatusCode)
	}
	return response, nil
}

// explain names the cause of a failed request. Once connected, err may quote what the pod sent, so it is not passed on.
func (s *Scraper) explain(ctx context.Context, e Endpoint, err error, connected bool) *evidence.Problem {
	var timeout interface{ Timeout() bool }
	timedOut := ctx.Err() != nil || errors.As(err, &timeout) && timeout.Timeout()
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return refused(e)
	case !connected && (timedOut || errors.Is(err, syscall.EHOSTUNREACH) || errors.Is(err, syscall.EPERM)):
		return s.blocked(e)
	case !connected:
		return unreachable(e, err)
	case timedOut:
		return s.tooSlow(e)
	case errors.As(err, &tls.RecordHeaderError{}):
		return notTLS(e)
	default:
		return s.dropped(e)
	}
}
