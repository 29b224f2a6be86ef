// Package pods scrapes an engine's /metrics straight from its pod.
package pods

import (
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/prometheus/prometheus/model/labels"

	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/source"
	"whyslow.dev/whyslow/internal/source/assemble"
	"whyslow.dev/whyslow/internal/source/exposition"
)

// Reading is one scrape, reduced to the series that are read. That of a failed scrape has no Layout and no Values.
type Reading struct {
	At   time.Time
	Took time.Duration
	// Layout names the series of each of Values.
	Layout Layout
	Values []float64
}

// Layout is a list of series. Equal lists are one in memory, among all pods, and compare equal with ==.
type Layout struct{ lines unique.Handle[string] }

// NewLayout returns the layout whose String is text.
func NewLayout(text string) Layout {
	if text == "" {
		return Layout{}
	}
	return Layout{unique.Make(text)}
}

// String returns the series as the pod wrote them, each on a line of its own.
func (l Layout) String() string {
	if l == (Layout{}) {
		return ""
	}
	return l.lines.Value()
}

// History is what was scraped from one pod.
type History struct {
	Pod string
	// Version is what the pod last said of itself; see Scraper.Version.
	Version string
	// Readings are in time order.
	Readings []Reading
	// Problem is that of the newest scrape.
	Problem *evidence.Problem
}

// Series returns the readings as Prometheus would have stored them: labelled with their pod, with up and the scrape's duration.
func (h History) Series(namespace string) []source.Series {
	target := labels.FromStrings("namespace", namespace, "pod", h.Pod)
	up, took := &source.Series{Name: assemble.UpName, Labels: target}, &source.Series{Name: assemble.ScrapeTimeName, Labels: target}
	all := []*source.Series{up, took}
	byText, columns := map[string]*source.Series{}, map[Layout][]*source.Series{}
	rows := map[Layout]int{}
	for _, r := range h.Readings {
		rows[r.Layout]++
	}
	for _, r := range h.Readings {
		at := r.At.UnixMilli()
		took.Append(at, r.Took.Seconds())
		if r.Layout == (Layout{}) {
			up.Append(at, 0)
			continue
		}
		up.Append(at, 1)
		if columns[r.Layout] == nil {
			for text := range strings.Lines(r.Layout.String()) {
				if byText[text] == nil {
					byText[text] = newSeries(text, namespace, h.Pod)
					all = append(all, byText[text])
				}
				s := byText[text]
				s.T, s.V = slices.Grow(s.T, rows[r.Layout]), slices.Grow(s.V, rows[r.Layout])
				columns[r.Layout] = append(columns[r.Layout], s)
			}
		}
		column := columns[r.Layout]
		for i := range min(len(column), len(r.Values)) {
			column[i].Append(at, r.Values[i])
		}
	}
	series := make([]source.Series, 0, len(all))
	for _, s := range all {
		if s.Name != "" {
			series = append(series, *s)
		}
	}
	return series
}

// newSeries returns a nameless series where the text is malformed.
func newSeries(line, namespace, pod string) *source.Series {
	name, l, _ := exposition.ParseSeries([]byte(strings.TrimSuffix(line, "\n")))
	return &source.Series{Name: name, Labels: assemble.WithPod(l, namespace, pod)}
}
