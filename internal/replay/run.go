package replay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

// API is the path of an OpenAI-compatible call.
type API string

// The supported calls.
const (
	Chat        API = "/v1/chat/completions"
	Completions API = "/v1/completions"
)

// idleConnections is large enough that a burst reuses connections instead of running out of ports.
const idleConnections = 4096

// Endpoint is where, and how, requests are sent.
type Endpoint struct {
	// URL is the server's root, with or without a trailing /v1.
	URL string
	// API is Chat unless set.
	API           API
	Model, APIKey string
	// Header is added to every request; a Host entry sets the host that is asked for.
	Header http.Header
	// CacheSalt separates these requests from other entries in the server's prefix cache.
	CacheSalt string
	// Timeout limits each request, from when it was due; 0 is no limit.
	Timeout time.Duration
	// Client replaces the default client, which follows no redirect.
	Client *http.Client
}

// Run sends each request when it is due, and calls report, one call at a time, as each ends.
// It returns when all have ended. Cancelling ctx ends the run early: open requests are reported as Unfinished.
// The error is about the endpoint's settings; what the server does is in the results.
func Run(ctx context.Context, endpoint Endpoint, requests iter.Seq[Request], report func(Result)) error {
	if u, err := url.Parse(endpoint.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("the endpoint is not an HTTP URL: give one such as http://localhost:8000")
	}
	endpoint.API = cmp.Or(endpoint.API, Chat)
	endpoint.URL = strings.TrimSuffix(strings.TrimSuffix(endpoint.URL, "/"), "/v1") + string(endpoint.API)
	if endpoint.Client == nil {
		endpoint.Client = &http.Client{
			Transport:     &http.Transport{MaxIdleConnsPerHost: idleConnections, DisableCompression: true},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
		defer endpoint.Client.CloseIdleConnections()
	}

	var open sync.WaitGroup
	defer open.Wait()
	var reporting sync.Mutex
	start := time.Now()
	for request := range requests {
		due := start.Add(request.Due)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Until(due)):
		}
		open.Go(func() {
			result := endpoint.send(ctx, request, due)
			reporting.Lock()
			defer reporting.Unlock()
			report(result)
		})
	}
	return nil
}

func (e Endpoint) send(run context.Context, request Request, due time.Time) Result {
	ctx := run
	if e.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(run, due.Add(e.Timeout))
		defer cancel()
	}
	result := Result{Request: request}
	result.Err = e.exchange(ctx, &result, due)
	result.E2E = time.Since(due)
	switch {
	case result.Err == nil:
		result.Outcome = Completed
	case result.Status == http.StatusTooManyRequests || result.Status == http.StatusServiceUnavailable:
		result.Outcome = Rejected
	case run.Err() != nil:
		result.Outcome = Unfinished
	case ctx.Err() != nil:
		result.Outcome = TimedOut
	default:
		result.Outcome = Failed
	}
	return result
}

func (e Endpoint) exchange(ctx context.Context, result *Result, due time.Time) error {
	request, err := e.build(ctx, result.Request)
	if err != nil {
		return err
	}
	result.Lateness = time.Since(due)
	response, err := e.Client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	result.Status = response.StatusCode
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return ErrNotStreaming
	}
	return readStream(response.Body, result, func() time.Duration { return time.Since(due) })
}

func (e Endpoint) build(ctx context.Context, r Request) (*http.Request, error) {
	fields := map[string]any{
		"max_tokens": r.OutputTokens, "ignore_eos": true, "temperature": 0,
		"stream": true, "stream_options": map[string]bool{"include_usage": true},
	}
	if e.API == Chat {
		fields["messages"] = []map[string]string{{"role": "user", "content": r.Prompt()}}
	} else {
		fields["prompt"] = r.Prompt()
	}
	if e.Model != "" {
		fields["model"] = e.Model
	}
	if e.CacheSalt != "" {
		fields["cache_salt"] = e.CacheSalt
	}
	body, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if e.Header != nil {
		request.Header = e.Header.Clone()
		request.Host = e.Header.Get("Host")
	}
	request.Header.Set("Content-Type", "application/json")
	if e.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+e.APIKey)
	}
	return request, nil
}
