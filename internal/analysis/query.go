package analysis

import (
	"fmt"
	"time"

	"whyslow.dev/whyslow/internal/evidence"
)

// selector finds how the source names a signal, wherever in the group it occurs.
func (g *group) selector(signal evidence.Signal) (evidence.Selector, bool) {
	for _, e := range g.engines {
		if s, ok := e.Selectors[signal]; ok {
			return s, true
		}
	}
	for _, pod := range g.pods {
		if s, ok := pod.Process.Selectors[signal]; ok {
			return s, true
		}
		for _, gpu := range pod.GPUs {
			if s, ok := gpu.Selectors[signal]; ok {
				return s, true
			}
		}
	}
	for _, gw := range g.gateways {
		if s, ok := gw.Selectors[signal]; ok {
			return s, true
		}
	}
	s, ok := g.ev.Fleet.Selectors[signal]
	return s, ok
}

// rated writes the rate of a selector over four scrape intervals, in whole minutes.
func (g *group) rated(s evidence.Selector, suffix string) string {
	minutes := (4*g.interval + time.Minute.Milliseconds() - 1) / time.Minute.Milliseconds()
	return fmt.Sprintf("rate(%s%s{%s}[%dm])", s.Name, suffix, s.Matchers, max(1, minutes))
}

// histogramPart writes the rate of a histogram's "sum" or "count".
func (g *group) histogramPart(s evidence.Selector, part string) string {
	if s.Native {
		return fmt.Sprintf("histogram_%s(%s)", part, g.rated(s, ""))
	}
	return g.rated(s, "_"+part)
}

func (g *group) query(signal evidence.Signal, write func(evidence.Selector) string) string {
	if s, ok := g.selector(signal); ok {
		return write(s)
	}
	return ""
}

func (g *group) gaugeQuery(signal evidence.Signal) string {
	return g.query(signal, func(s evidence.Selector) string { return s.Name + "{" + s.Matchers + "}" })
}

func (g *group) rateQuery(signal evidence.Signal) string {
	return g.query(signal, func(s evidence.Selector) string { return g.rated(s, "") })
}

func (g *group) countQuery(signal evidence.Signal) string {
	return g.query(signal, func(s evidence.Selector) string { return g.histogramPart(s, "count") })
}

func (g *group) meanQuery(signal evidence.Signal) string {
	return g.query(signal, func(s evidence.Selector) string {
		return divided(summedQuery(g.histogramPart(s, "sum")), summedQuery(g.histogramPart(s, "count")))
	})
}

// meanPerPodQuery keeps the replicas apart.
func (g *group) meanPerPodQuery(signal evidence.Signal) string {
	return g.query(signal, func(s evidence.Selector) string {
		return divided(g.histogramPart(s, "sum"), g.histogramPart(s, "count"))
	})
}

func (g *group) quantileQuery(signal evidence.Signal, q float64) string {
	return g.query(signal, func(s evidence.Selector) string {
		if s.Native {
			return fmt.Sprintf("histogram_quantile(%g, sum(%s))", q, g.rated(s, ""))
		}
		return fmt.Sprintf("histogram_quantile(%g, sum by (le) (%s))", q, g.rated(s, "_bucket"))
	})
}

func (g *group) shareQuery(part, of evidence.Signal) string {
	return divided(summedQuery(g.rateQuery(part)), summedQuery(g.rateQuery(of)))
}

func (g *group) arrivalsQuery() string {
	if q := g.rateQuery(evidence.GatewayRequests); q != "" {
		return summedQuery(q)
	}
	return summedQuery(g.countQuery(evidence.TTFT))
}

func summedQuery(query string) string {
	if query == "" {
		return ""
	}
	return "sum(" + query + ")"
}

func divided(a, b string) string {
	if a == "" || b == "" {
		return ""
	}
	return a + " / " + b
}
