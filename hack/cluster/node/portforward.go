package node

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"whyslow.dev/whyslow/hack/cluster/services"
)

// servePortForward speaks SPDY only: the API server translates for WebSocket clients.
func (a *Agent) servePortForward(w http.ResponseWriter, r *http.Request) {
	worker, err := a.worker(r.PathValue("namespace"), r.PathValue("pod"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	if _, err := httpstream.Handshake(r, w, []string{"portforward.k8s.io"}); err != nil {
		return // Handshake has answered.
	}
	// For each connection a client opens an error stream, and then a data stream with the same id.
	errorStreams := map[string]httpstream.Stream{}
	conn := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replySent <-chan struct{}) error {
		worker.mu.Lock()
		defer worker.mu.Unlock()
		id := stream.Headers().Get(corev1.PortForwardRequestIDHeader)
		errorStream, paired := errorStreams[id]
		if !paired {
			errorStreams[id] = stream
			return nil
		}
		delete(errorStreams, id)
		go func() {
			defer errorStream.Close()
			<-replySent
			port := stream.Headers().Get(corev1.PortHeader)
			if err := forward(r.Context(), stream, net.JoinHostPort(worker.pod.Status.PodIP, port)); err != nil {
				_, _ = fmt.Fprintf(errorStream, "error forwarding port %s to pod %s: %v", port, worker.pod.Name, err)
			}
		}()
		return nil
	})
	if conn != nil {
		defer conn.Close()
		<-conn.CloseChan()
	}
}

func forward(ctx context.Context, stream io.ReadWriteCloser, address string) error {
	defer stream.Close()
	pod, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	services.Splice(stream, pod)
	return nil
}
