package services

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"sync/atomic"
	"time"
)

// tlsHandshake is the first byte of a TLS connection.
const tlsHandshake = 0x16

// A frontend listens on one address and takes its backends in turn.
type frontend struct {
	net.Listener
	backends func() []string
	turn     atomic.Uint64
	// plain carries the connections that are not TLS to Accept.
	plain chan net.Conn
	done  <-chan struct{}
	close func()
}

func listen(ctx context.Context, address string, backends func() []string) (*frontend, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	f := &frontend{Listener: listener, backends: backends, plain: make(chan net.Conn), done: ctx.Done(), close: cancel}
	transport := &http.Transport{MaxIdleConnsPerHost: 256, IdleConnTimeout: time.Minute, DisableCompression: true}
	server := &http.Server{Handler: f.handler(transport), ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() {
		_, _ = listener.Close(), server.Close()
		transport.CloseIdleConnections()
	})
	go server.Serve(f) //nolint:errcheck // It returns when it is closed.
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go f.dispatch(ctx, conn)
		}
	}()
	return f, nil
}

func (f *frontend) next() (address string, ok bool) {
	all := f.backends()
	if len(all) == 0 {
		return "", false
	}
	return all[f.turn.Add(1)%uint64(len(all))], true
}

func (f *frontend) handler(transport http.RoundTripper) http.Handler {
	quiet := log.New(io.Discard, "", 0) // Clients that give up and pods that die are what tests are about.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		backend, ok := f.next()
		if !ok {
			http.Error(w, "the Service has no ready pod", http.StatusServiceUnavailable)
			return
		}
		// The server closes a request's body when the answer begins. If the transport is still reading it, the answer is cut.
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		(&httputil.ReverseProxy{
			Transport: transport, FlushInterval: -1, ErrorLog: quiet,
			Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", backend },
		}).ServeHTTP(w, r)
	})
}

// Accept gives the HTTP server the connections that are not TLS.
func (f *frontend) Accept() (net.Conn, error) {
	select {
	case conn := <-f.plain:
		return conn, nil
	case <-f.done:
		return nil, net.ErrClosed
	}
}

func (f *frontend) dispatch(ctx context.Context, raw net.Conn) {
	conn := peekedConn{raw, bufio.NewReader(raw)}
	first, err := conn.reader.Peek(1)
	if err == nil && first[0] != tlsHandshake {
		select {
		case f.plain <- conn:
			return
		case <-f.done:
		}
	}
	defer conn.Close()
	if backend, ok := f.next(); ok && err == nil {
		if pod, err := new(net.Dialer).DialContext(ctx, "tcp", backend); err == nil {
			Splice(conn, pod)
		}
	}
}

type peekedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// Splice copies both ways until the pod has sent everything, and closes its connection.
func Splice(client io.ReadWriter, pod net.Conn) {
	defer pod.Close()
	go func() {
		_, _ = io.Copy(pod, client)
		if tcp, ok := pod.(*net.TCPConn); ok {
			_ = tcp.CloseWrite()
		}
	}()
	_, _ = io.Copy(client, pod)
}
