package v1alpha1

import (
	"fmt"
	"strings"
)

// ParseObjective reads the short form METRIC[.PERCENTILE]=MAX, in any case, such as ttft.p95=800ms or errorRate=1%.
func ParseObjective(text string) (Objective, error) {
	name, limit, found := strings.Cut(text, "=")
	if !found {
		return Objective{}, fmt.Errorf("%q is not of the form ttft.p95=800ms", text)
	}
	metric, percentile, _ := strings.Cut(strings.TrimSpace(name), ".")
	o := Objective{Metric: Metric(strings.ToUpper(metric)), Percentile: strings.ToLower(percentile), Max: strings.TrimSpace(limit)}
	if strings.EqualFold(metric, string(MetricErrorRate)) {
		o.Metric = MetricErrorRate
	}
	if _, _, err := o.Parse(); err != nil {
		return o, fmt.Errorf("%q: %w", text, err)
	}
	return o, nil
}
