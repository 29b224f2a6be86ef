package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/hack/scenario"
	"whyslow.dev/whyslow/internal/report"
)

const investigation = `apiVersion: whyslow.dev/v1alpha1
kind: LatencyInvestigation
metadata: {name: %s}
spec:
  targetRef: {kind: Deployment, name: chat}
  objectives: [{metric: TTFT, percentile: p95, max: 500ms}]
`

// mistake is the change that slows the service down.
var mistake = v1alpha1.Change{Field: "--max-num-seqs", From: "128", To: "3"}

// tell plays the incident, and fails if whyslow is wrong before it, during it or about the fix.
func (s stage) tell(ctx context.Context) error {
	s.observeClients(3 * time.Second)
	step("Asking whyslow while all is well")
	before, err := s.investigate(ctx, "chat-before")
	if err != nil {
		return err
	}
	step("%s: %s", before.Status.Verdict, before.Status.Summary)
	if before.Status.Verdict != v1alpha1.VerdictHealthy {
		return fmt.Errorf("the verdict should have been %s", v1alpha1.VerdictHealthy)
	}

	step("Rolling out a mistake: %s=%s", mistake.Field, mistake.To)
	slow := chat
	slow.Flags = []string{mistake.Field + "=" + mistake.To}
	if _, err := slow.Deploy(ctx, s.Cluster); err != nil {
		return err
	}
	s.observeClients(6 * time.Second)
	s.observeClients(6 * time.Second)

	step("Asking whyslow why, with kubectl apply:")
	show(fmt.Sprintf(investigation, "chat"))
	after, err := s.investigate(ctx, "chat")
	if err != nil {
		return err
	}
	if err := s.print(ctx, after); err != nil {
		return err
	}
	if err := check(after.Status); err != nil {
		return err
	}
	step("That is the mistake that was rolled out")
	if err := s.fix(ctx); err != nil {
		return err
	}
	step("The service has recovered. `make dev` leaves this cluster up for you to try.")
	return nil
}

func (s stage) observeClients(d time.Duration) (answers int, ttft time.Duration) {
	answers, ttft = s.clients.Observe(d)
	step("Clients got %d answers in %s, with a median wait of %s for the first token", answers, d, ttft.Round(time.Millisecond))
	return answers, ttft
}

func (s stage) investigate(ctx context.Context, name string) (*v1alpha1.LatencyInvestigation, error) {
	if _, err := s.Kubectl(ctx, fmt.Sprintf(investigation, name), "apply", "--filename=-"); err != nil {
		return nil, err
	}
	var shown v1alpha1.Verdict
	return scenario.AwaitInvestigation(ctx, s.Cluster, chat.Namespace, name, func(inv *v1alpha1.LatencyInvestigation) bool {
		if verdict := inv.Status.Verdict; verdict != shown && !scenario.Ended(inv) {
			shown = verdict
			step("So far: %s. Sampling goes on", verdict)
		}
		return scenario.Ended(inv)
	})
}

func (s stage) print(ctx context.Context, inv *v1alpha1.LatencyInvestigation) error {
	table, err := s.Kubectl(ctx, "", "get", "latencyinvestigations")
	if err != nil {
		return err
	}
	step("kubectl get latencyinvestigations")
	show(table)
	var text strings.Builder
	if err := report.Text(&text, inv, report.Options{}); err != nil {
		return err
	}
	step("The diagnosis:")
	show(text.String())
	return nil
}

// check passes only a diagnosis that puts the mistake first, and is sure of nothing else.
func check(status v1alpha1.LatencyInvestigationStatus) error {
	const cause = "AdmissionLimit"
	if status.Verdict != v1alpha1.VerdictDegraded || len(status.Findings) == 0 || status.Findings[0].Cause != cause {
		return fmt.Errorf("the diagnosis is wrong: it should be %s, by %s", v1alpha1.VerdictDegraded, cause)
	}
	if !slices.ContainsFunc(status.Findings[0].Changes, func(c v1alpha1.Change) bool {
		return c.Field == mistake.Field && c.From == mistake.From && c.To == mistake.To
	}) {
		return fmt.Errorf("the diagnosis does not blame the change of %s from %s to %s", mistake.Field, mistake.From, mistake.To)
	}
	for _, other := range status.Findings[1:] {
		if other.Confidence == v1alpha1.ConfidenceHigh {
			return fmt.Errorf("the diagnosis is also sure of %s, which did not happen", other.Cause)
		}
	}
	return nil
}
