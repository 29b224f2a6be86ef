package peers

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"time"
)

// asOf serves a Prometheus with now as its present. That shifts a recording in time, and holds it there while a slow client asks.
func asOf(prometheus string, now time.Time) *httptest.Server {
	return httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(must(url.Parse(prometheus)))
		query := r.Out.URL.Query()
		query.Set("time", now.Format(time.RFC3339Nano))
		r.Out.URL.RawQuery = query.Encode()
	}})
}
