package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"whyslow.dev/whyslow/api/v1alpha1"
)

// Options say how much to print.
type Options struct {
	// Verbose adds what does not fit on one screen.
	Verbose bool
}

// What one screen shows of the longer lists.
const (
	evidenceShown, ruledOutShown, adviceShown = 3, 3, 2
	barWidth                                  = 20
)

var stageLabels = map[string]string{"BeforeEngine": "before engine", "Queue": "queue", "Prefill": "prefill", "Decode": "decode", "FrontEnd": "front end"}

// Text writes the diagnosis as plain text, the answer first.
func Text(w io.Writer, inv *v1alpha1.LatencyInvestigation, options Options) error {
	var p page
	s := &inv.Status
	p.paragraph("", headline(inv)+" "+s.Summary)
	writeStages(&p, s)
	if options.Verbose || s.Verdict != v1alpha1.VerdictDegraded {
		writeObjectives(&p, s.Objectives)
	}
	writeFindings(&p, s, options)
	if options.Verbose {
		writeDetails(&p, s)
	} else {
		writeFooter(&p, s)
	}
	_, err := io.WriteString(w, p.String())
	return err
}

func headline(inv *v1alpha1.LatencyInvestigation) string {
	s := &inv.Status
	subject := s.Target
	if _, name, found := strings.Cut(subject, "/"); found && inv.Spec.Selector == nil {
		subject = name
	}
	if subject != "" && inv.Namespace != "" {
		subject = inv.Namespace + "/" + subject
	}
	subject = cmp.Or(subject, "The server")
	switch {
	case s.Verdict == v1alpha1.VerdictHealthy:
		return subject + " is HEALTHY."
	case s.Verdict != v1alpha1.VerdictDegraded:
		return subject + ": INCONCLUSIVE."
	case s.Trend == "Over" && s.Onset != nil:
		return fmt.Sprintf("%s was DEGRADED from %s UTC, and has recovered.", subject, clock(s.Onset))
	}
	line := subject + " is DEGRADED"
	if s.Onset != nil {
		line += " since " + clock(s.Onset) + " UTC"
	}
	if s.Trend == "Worsening" {
		line += ", and getting worse"
	}
	return line + "."
}

func writeStages(p *page, s *v1alpha1.LatencyInvestigationStatus) {
	if len(s.Stages) == 0 {
		return
	}
	compared := slices.ContainsFunc(s.Stages, func(stage v1alpha1.Stage) bool { return stage.Baseline != nil })
	rows := [][]string{{"", "mean"}}
	if compared {
		rows[0] = []string{"", "before", "now", ""}
	}
	for _, stage := range s.Stages {
		label := cmp.Or(stageLabels[stage.Name], stage.Name)
		outer := stage.Name == "BeforeEngine" || stage.Name == "FrontEnd"
		switch {
		case outer && (stage.Window == nil || seconds(stage.Window) == "0.00s"):
		case !compared:
			rows = append(rows, []string{label, seconds(stage.Window)})
		case stage.SlowdownPercent == nil || *stage.SlowdownPercent == 0 || s.Verdict == v1alpha1.VerdictHealthy:
			rows = append(rows, []string{label, seconds(stage.Baseline), seconds(stage.Window), ""})
		default:
			share := int(min(100, max(0, *stage.SlowdownPercent)))
			rows[0][3] = "share of the slowdown"
			bar := strings.TrimSpace(fmt.Sprintf("%s %d%%", strings.Repeat("█", (share*barWidth+50)/100), share))
			rows = append(rows, []string{label, seconds(stage.Baseline), seconds(stage.Window), bar})
		}
	}
	p.line("")
	p.table(rows)
}

func writeObjectives(p *page, results []v1alpha1.ObjectiveResult) {
	if len(results) == 0 {
		return
	}
	var rows [][]string
	for _, r := range results {
		name := string(r.Metric)
		if r.Metric != v1alpha1.MetricErrorRate {
			name += " " + cmp.Or(r.Percentile, "p95")
		}
		rows = append(rows, []string{strings.TrimSpace(r.Group + " " + name + " ≤ " + r.Max), r.Result, r.Observed})
	}
	p.line("")
	p.table(rows)
}

func writeFindings(p *page, s *v1alpha1.LatencyInvestigationStatus, options Options) {
	if len(s.Findings) == 0 && s.Verdict == v1alpha1.VerdictDegraded {
		p.line("")
		p.paragraph("", "No cause fits the evidence. The signals that were missing may tell.")
	}
	for i, f := range s.Findings {
		if i > 0 && f.Confidence == v1alpha1.ConfidenceLow && !options.Verbose {
			p.paragraph("Less likely: ", fmt.Sprintf("%s, %s", f.Cause, f.Summary))
			continue
		}
		p.line("")
		of := strings.TrimSpace(f.Model + " " + f.Role)
		if of != "" {
			of = " of " + of
		}
		p.paragraph("", fmt.Sprintf("Cause%s: %s (%s confidence): %s", of, f.Cause, strings.ToLower(string(f.Confidence)), f.Summary))
		writeEvidence(p, "  + ", f.EvidenceFor, options)
		writeEvidence(p, "  - ", f.EvidenceAgainst, options)
		if len(f.Consequences) > 0 {
			p.paragraph("  Led to: ", strings.Join(f.Consequences, "; "))
		}
		if i == 0 && !options.Verbose {
			writeShortRuledOut(p, s)
		}
		p.paragraph("  Wrong if: ", f.RefutedIf)
		if options.Verbose || f.Confidence != v1alpha1.ConfidenceHigh {
			p.paragraph("  Next test: ", f.NextTest)
		}
		for _, fix := range first(f.Mitigations, 1, options) {
			p.paragraph("  Fix: ", fix)
		}
		if options.Verbose {
			if f.MaxSaving != nil {
				p.paragraph("  A fix saves at most: ", seconds(f.MaxSaving)+" of the mean request")
			}
			p.paragraph("  See: ", f.Docs)
		}
	}
}

func first[T any](items []T, shown int, options Options) []T {
	if options.Verbose {
		return items
	}
	return items[:min(len(items), shown)]
}

func writeEvidence(p *page, mark string, observations []v1alpha1.Observation, options Options) {
	for _, o := range first(observations, evidenceShown, options) {
		p.paragraph(mark, o.Message)
		if options.Verbose && o.Query != "" {
			p.line("      " + o.Query)
		}
	}
}

func writeShortRuledOut(p *page, s *v1alpha1.LatencyInvestigationStatus) {
	var causes []string
	for _, r := range first(s.RuledOut, ruledOutShown, Options{}) {
		causes = append(causes, r.Cause+": "+r.Reason)
	}
	if len(causes) > 0 {
		p.paragraph("  Ruled out: ", strings.Join(causes, "; "))
	}
	if len(s.CoincidentChanges) > 0 {
		var fields []string
		for _, change := range s.CoincidentChanges {
			fields = append(fields, change.Field)
		}
		p.paragraph("  Changed at the same time, but not to blame: ", strings.Join(fields, ", "))
	}
}

func writeFooter(p *page, s *v1alpha1.LatencyInvestigationStatus) {
	if len(s.Advice)+len(s.Caveats)+len(s.MissingSignals) > 0 {
		p.line("")
	}
	for _, advice := range first(s.Advice, adviceShown, Options{}) {
		p.paragraph("Risk: ", advice.Message)
	}
	for _, caveat := range first(s.Caveats, adviceShown, Options{}) {
		p.paragraph("Note: ", caveat)
	}
	var missing []string
	for _, m := range s.MissingSignals {
		missing = append(missing, m.Signal)
	}
	if len(missing) > 0 {
		p.paragraph("Not seen: ", strings.Join(missing, ", ")+". -v says how to get them, and shows the rest.")
	}
}
