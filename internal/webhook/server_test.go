package webhook

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"whyslow.dev/whyslow/hack/cluster"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// An API server that is late by anything under trustFor must accept what is served, day after day.
func TestRotationNeverServesWhatIsNotYetTrusted(t *testing.T) {
	hosts, served := []string{"whyslow-webhook.whyslow-system.svc", "127.0.0.1"}, map[string]bool{}
	var ring keyring
	var trusted []byte
	for day := range 600 {
		now := time.Now().AddDate(0, 0, day)
		var err error
		ring, err = ring.renewed(hosts, now)
		must(t, err)
		if day == 0 {
			trusted = ring.bundle(now)
		}
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(trusted)
		leaf := ring.serving(hosts, now).Leaf
		if _, err := leaf.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: now, DNSName: hosts[day%2]}); err != nil || len(ring) > 2 {
			t.Fatalf("day %d, with %d certificates: %v", day, len(ring), err)
		}
		trusted, served[leaf.SerialNumber.String()] = ring.bundle(now), true
	}
	if len(served) != 3 {
		t.Errorf("served %d certificates in 600 days, want 3", len(served))
	}
}

func TestADamagedSecretOrANewHostGetsANewCertificateAtOnce(t *testing.T) {
	ring := keyring{"1.pem": []byte("damaged")}
	for i, host := range []string{"old.svc", "new.svc"} {
		now := time.Now().Add(time.Duration(i) * time.Second)
		var err error
		ring, err = ring.renewed([]string{host}, now)
		must(t, err)
		must(t, ring.serving([]string{host}, now).Leaf.VerifyHostname(host))
	}
}

// certDir is what cert-manager would mount.
func certDir(t *testing.T) string {
	t.Helper()
	ring, err := keyring{}.renewed(nil, time.Now())
	must(t, err)
	dir := t.TempDir()
	for _, pem := range ring {
		must(t, os.WriteFile(filepath.Join(dir, "tls.crt"), pem, 0o600))
		must(t, os.WriteFile(filepath.Join(dir, "tls.key"), pem, 0o600))
	}
	return dir
}

func TestOnlyReplicasShareHistory(t *testing.T) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	address, shared := listener.Addr().String(), certDir(t)
	must(t, listener.Close())
	replica := func(dir string) *Server {
		s, err := NewServer(nil, Options{Address: address, CertDir: dir})
		must(t, err)
		return s
	}
	serving := replica(shared)
	serving.ServePeers("/history", func(w io.Writer) error {
		_, err := fmt.Fprint(w, "readings")
		return err
	})
	go func() { _ = serving.Start(t.Context()) }()
	must(t, cluster.Await(t.Context(), func() error { return serving.Ready(nil) }))

	var got strings.Builder
	read := func(r io.Reader) error {
		_, err := io.Copy(&got, r)
		return err
	}
	if err := replica(shared).AskPeer(t.Context(), "127.0.0.1", "/history", read); err != nil || got.String() != "readings" {
		t.Errorf("a peer got %q, %v", &got, err)
	}
	stranger := replica(certDir(t))
	if err := stranger.AskPeer(t.Context(), "127.0.0.1", "/history", read); err == nil || !strings.Contains(err.Error(), "this operator's certificate") {
		t.Errorf("another operator trusted this one: %v", err)
	}
	foreign, err := stranger.certificates.GetCertificate(nil)
	must(t, err)
	for _, certificates := range [][]tls.Certificate{nil, {*foreign}} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+address+"/history", nil)
		must(t, err)
		response, err := (&http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true, Certificates: certificates}}).RoundTrip(request)
		must(t, err)
		if must(t, response.Body.Close()); response.StatusCode != http.StatusForbidden {
			t.Errorf("with %d certificates: status %d", len(certificates), response.StatusCode)
		}
	}
}
