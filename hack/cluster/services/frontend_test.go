package services

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestAStreamThatBeginsAtOnceIsNotCut(t *testing.T) {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_ = http.NewResponseController(w).Flush()
		time.Sleep(2 * time.Millisecond)
		_, _ = io.WriteString(w, "token")
	}))
	defer backend.Close()
	f, err := listen(t.Context(), "127.0.0.1:0", func() []string { return []string{backend.Listener.Addr().String()} })
	if err != nil {
		t.Fatal(err)
	}
	whole := func() bool {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+f.Addr().String(), strings.NewReader(strings.Repeat("word ", 1500)))
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		return err == nil && string(answer) == "token"
	}
	var cut atomic.Int64
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for range 500 {
				if !whole() {
					cut.Add(1)
				}
			}
		})
	}
	if clients.Wait(); cut.Load() > 0 {
		t.Errorf("%d of 2000 answers were cut", cut.Load())
	}
}
