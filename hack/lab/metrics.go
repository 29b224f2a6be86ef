//go:build lab

package lab

import (
	"io"
	"net/http"
	"regexp"
	"strconv"
	"testing"
	"time"
)

var sampleLine = regexp.MustCompile(`(?m)^([\w:]+)(\{.*\})? (\S+)$`)

// Metrics returns the text of a server's /metrics.
func Metrics(t *testing.T, url string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/metrics", nil)
	must(t, err)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return string(text)
}

// Scrape sums each metric over its labels. It shares no code with the reader that the lab checks.
func Scrape(t *testing.T, url string) map[string]float64 {
	t.Helper()
	sums := map[string]float64{}
	for _, match := range sampleLine.FindAllStringSubmatch(Metrics(t, url), -1) {
		value, err := strconv.ParseFloat(match[3], 64)
		must(t, err)
		sums[match[1]] += value
	}
	return sums
}

// AwaitIdle returns a Scrape once the server holds no request.
func AwaitIdle(t *testing.T, url string) map[string]float64 {
	t.Helper()
	for range 120 {
		time.Sleep(time.Second)
		if sums := Scrape(t, url); sums["vllm:num_requests_running"]+sums["vllm:num_requests_waiting"] == 0 {
			return sums
		}
	}
	t.Fatal("the server still holds requests after two minutes")
	return nil
}
