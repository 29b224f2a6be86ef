package e2e

import (
	"strings"
	"testing"

	"whyslow.dev/whyslow/hack/scenario"
)

func TestDiagnosisFromTheCommandLine(t *testing.T) {
	s := newSite(t)
	s.deploy(scenario.Service{Flags: []string{"--max-num-seqs=3"}, Scraped: true})
	s.clients.Send(scenario.Load{Rate: 7, Prompt: 100, Output: 20})
	const objective = "--objective=ttft=250ms"
	ask := func(wanted []string, args ...string) {
		t.Helper()
		out := string(s.whyslow(append(args, "-n", s.Name, objective)...))
		for _, want := range wanted {
			if !strings.Contains(out, want) {
				t.Errorf("whyslow %v does not say %q:\n%s", args, want, out)
			}
		}
	}
	ask([]string{"is DEGRADED", "Cause: AdmissionLimit"}, "http://"+s.AwaitReady("", 1)[0].Status.PodIP+":8000")
	ask([]string{"AdmissionLimit prometheus/prometheus"}, "deploy/chat", "--prometheus", prometheusURL,
		"-o", `jsonpath={.status.findings[0].cause} {.status.sources[?(@.name=="prometheus/prometheus")].name}`)
	if opened := s.Kubectl("get", "latencyinvestigations", "-o", "name"); opened != "" {
		t.Errorf("a local diagnosis made %s", opened)
	}
	// The report of an investigation that the operator ran is drawn from its snapshot.
	s.investigate("kept", ttftObjective)
	ask([]string{"AdmissionLimit", "Time to first token, mean", "<svg"}, "investigation/kept", "-o", "html")
}
