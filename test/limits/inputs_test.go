//go:build soak && linux

package limits

import (
	"archive/tar"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
)

const (
	// podSeries is all that a recording needs in order to have the workload serving/chat.
	podSeries = `vllm:num_requests_running{namespace="serving",pod="chat-6749879547-dcjmj"} 1 1791846636` + "\n" +
		`vllm:num_requests_running{namespace="serving",pod="chat-6749879547-dcjmj"} 1 1791846696` + "\n"
	statsLine = "INFO 10-12 23:10:42 [loggers.py:1] Engine 000: Avg prompt throughput: 0.4 tokens/s, Avg generation throughput: 6.5 tokens/s, " +
		"Running: 1 reqs, Waiting: 0 reqs, GPU KV cache usage: 0%, Prefix cache hit rate: 0%\n"
)

func text(s string) input { return repeat(s, len(s)) }

// repeat writes exactly size bytes.
func repeat(s string, size int) input {
	return func(w io.Writer) (err error) {
		block := []byte(strings.Repeat(s, 1+min(size, 64*kib)/len(s)))
		for left := size; left > 0 && err == nil; left -= len(block) {
			_, err = w.Write(block[:min(left, len(block))])
		}
		return err
	}
}

// numbered writes a format count times, with the numbers from 1.
func numbered(format string, count int) input {
	return func(w io.Writer) (err error) {
		for i := 1; i <= count && err == nil; i++ {
			_, err = fmt.Fprintf(w, format, i)
		}
		return err
	}
}

func join(parts ...input) input {
	return func(w io.Writer) error {
		for _, part := range parts {
			if err := part(w); err != nil {
				return err
			}
		}
		return nil
	}
}

func (in input) String() string {
	var s strings.Builder
	_ = in(&s) // A Builder takes everything.
	return s.String()
}

func gzipped(in input) input {
	return func(w io.Writer) error {
		packed := gzip.NewWriter(w)
		if err := in(packed); err != nil {
			return err
		}
		return packed.Close()
	}
}

// entry is a file in a tar archive, which has size bytes of one text over and over.
func entry(name, content string, size int) input {
	return func(w io.Writer) error {
		archive := tar.NewWriter(w)
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: int64(size)}); err != nil {
			return err
		}
		if err := repeat(content, size)(archive); err != nil {
			return err
		}
		return archive.Flush()
	}
}

// recordingOf is an archive with one pod's metrics, and count more entries.
func recordingOf(count int, next func(i int) input) input {
	return func(w io.Writer) error {
		err := entry("metrics.om", podSeries, len(podSeries))(w)
		for i := 0; i < count && err == nil; i++ {
			err = next(i)(w)
		}
		return err
	}
}

func recordingWith(name, content string, size int) input {
	return recordingOf(1, func(int) input { return entry(name, content, size) })
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// serve returns the address of a server that answers each request with what answer gives.
func serve(t *testing.T, answer func(*http.Request) input) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = answer(r).writeTo(w) // The client is meant to hang up.
	}))
	t.Cleanup(server.Close)
	return server.URL
}
