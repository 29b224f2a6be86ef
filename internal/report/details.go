package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"whyslow.dev/whyslow/api/v1alpha1"
)

// section writes a titled table, if there is anything to put in it.
func section[T any](p *page, title string, header []string, items []T, row func(T) []string) {
	if len(items) == 0 {
		return
	}
	var rows [][]string
	if header != nil {
		rows = append(rows, header)
	}
	for _, item := range items {
		rows = append(rows, row(item))
	}
	p.line("")
	p.line(title)
	p.table(rows)
}

// notes writes a titled list of sentences, if there are any.
func notes[T any](p *page, title string, items []T, text func(T) string) {
	if len(items) > 0 {
		p.line("")
		p.line(title)
	}
	for _, item := range items {
		p.paragraph("  - ", text(item))
	}
}

func writeDetails(p *page, s *v1alpha1.LatencyInvestigationStatus) {
	notes(p, "Ruled out", s.RuledOut, func(r v1alpha1.RuledOut) string { return r.Cause + ": " + r.Reason })
	section(p, "Changed at the same time, but not to blame", nil, s.CoincidentChanges, changeRow)
	section(p, "Signals"+periods(s), []string{"", "before", "now"}, s.Signals, func(m v1alpha1.Signal) []string {
		return []string{m.Name, quantity(m.Baseline, m.Unit), quantity(m.Window, m.Unit)}
	})
	section(p, "Parts of the traffic", []string{"", "requests", "E2E", "TTFT", "queue"}, s.Breakdowns, func(b v1alpha1.Breakdown) []string {
		return []string{b.By + " " + b.Value, strconv.FormatInt(b.Requests, 10), seconds(b.MeanE2E), seconds(b.MeanTTFT), seconds(b.MeanQueue)}
	})
	section(p, "Slowest traced requests", nil, s.SlowestRequests, func(r v1alpha1.TracedRequest) []string { return []string{r.TraceID, seconds(&r.E2E), r.Pod} })
	if s.Configuration != nil {
		writeConfiguration(p, s.Configuration)
	}
	notes(p, "Risks", s.Advice, func(a v1alpha1.Advice) string { return a.Message })
	notes(p, "Not seen", s.MissingSignals, func(m v1alpha1.MissingSignal) string { return m.Signal + ": " + m.Message })
	notes(p, "Notes", s.Caveats, func(caveat string) string { return caveat })
}

func periods(s *v1alpha1.LatencyInvestigationStatus) string {
	span := func(r *v1alpha1.TimeRange) string {
		if r == nil || r.Start == nil || r.End == nil {
			return "none"
		}
		return r.Start.UTC().Format(time.DateTime) + " to " + clock(r.End)
	}
	if s.Window == nil {
		return ""
	}
	return fmt.Sprintf(" (before: %s; now: %s UTC)", span(s.Baseline), span(s.Window))
}

func changeRow(c v1alpha1.Change) []string {
	return []string{c.Field, cmp.Or(c.From, "(unset)") + " → " + cmp.Or(c.To, "(unset)")}
}

func writeConfiguration(p *page, c *v1alpha1.Configuration) {
	settings := [][]string{
		{"engine", c.Engine}, {"version", c.Version}, {"image", c.Image}, {"digest", c.Digest}, {"model", c.Model}, {"model revision", c.ModelRevision},
	}
	for _, group := range []struct {
		prefix string
		values map[string]string
	}{{"--", c.Flags}, {"env.", c.Env}, {"resources.", c.Resources}, {"configMap.", c.ConfigMaps}} {
		for _, name := range slices.Sorted(maps.Keys(group.values)) {
			settings = append(settings, []string{group.prefix + name, group.values[name]})
		}
	}
	for _, name := range c.Unresolved {
		settings = append(settings, []string{name, v1alpha1.Unknown})
	}
	section(p, "Configuration", nil, settings, func(row []string) []string { return row })
	section(p, fmt.Sprintf("Changes that led to revision %d", c.Revision), nil, c.Changes, changeRow)
	count := func(n *int64) string {
		if n == nil {
			return "-"
		}
		return strconv.FormatInt(*n, 10)
	}
	section(p, "Pods", []string{"", "state", "node", "restarts", "running", "waiting", "KV tokens", "GPU"}, c.Pods, func(pod v1alpha1.PodRecord) []string {
		counters := cmp.Or(pod.Counters, &v1alpha1.Counters{})
		return []string{pod.Name, pod.State, pod.Node, strconv.Itoa(int(pod.Restarts)), count(counters.Running), count(counters.Waiting), count(pod.KVCacheTokens), pod.GPUModel}
	})
}
