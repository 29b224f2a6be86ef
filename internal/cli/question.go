package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/investigate"
)

// questionFlags give an investigation's spec.
type questionFlags struct {
	manifest   string
	objectives []string
}

func (q *questionFlags) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&q.manifest, "filename", "f", "", "a LatencyInvestigation that gives the target, window and objectives; - reads standard input")
	cmd.Flags().StringSliceVar(&q.objectives, "objective", nil, "what counts as slow, such as ttft.p95=800ms or errorRate=1%; may be repeated")
}

func (q *questionFlags) read(stdin io.Reader) (*v1alpha1.LatencyInvestigation, error) {
	inv, err := readInvestigation(q.manifest, stdin)
	if err != nil {
		return nil, err
	}
	for _, text := range q.objectives {
		objective, err := parseObjective(text)
		if err != nil {
			return nil, err
		}
		inv.Spec.Objectives = append(inv.Spec.Objectives, objective)
	}
	return inv, inv.Spec.Validate()
}

// parseObjective reads METRIC[.PERCENTILE]=MAX, in any case.
func parseObjective(text string) (v1alpha1.Objective, error) {
	name, limit, found := strings.Cut(text, "=")
	if !found {
		return v1alpha1.Objective{}, fmt.Errorf("--objective %q is not of the form ttft.p95=800ms", text)
	}
	metric, percentile, _ := strings.Cut(strings.TrimSpace(name), ".")
	o := v1alpha1.Objective{Metric: v1alpha1.Metric(strings.ToUpper(metric)), Percentile: strings.ToLower(percentile), Max: strings.TrimSpace(limit)}
	if strings.EqualFold(metric, string(v1alpha1.MetricErrorRate)) {
		o.Metric = v1alpha1.MetricErrorRate
	}
	if _, _, err := o.Parse(); err != nil {
		return o, fmt.Errorf("--objective %q: %w", text, err)
	}
	return o, nil
}

func readInvestigation(path string, stdin io.Reader) (*v1alpha1.LatencyInvestigation, error) {
	if path == "" {
		return investigate.New(), nil
	}
	in := stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		in = file
	}
	inv, err := investigate.ReadManifest(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return inv, nil
}
