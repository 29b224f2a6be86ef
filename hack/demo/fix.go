package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/hack/scenario"
	"whyslow.dev/whyslow/internal/report"
)

// objective is the investigation's limit on the time to first token.
const objective = 500 * time.Millisecond

// fix approves the rollback, and fails unless whyslow verifies a recovery that the clients see too.
func (s stage) fix(ctx context.Context) error {
	// The defaults are for services that take minutes to warm up.
	args := []string{"approve", "chat", "rollback", "--warm-up=1s", "--window=10s", "--output=name"}
	step("Approving the fix: whyslow %s", strings.Join(args[:5], " "))
	image, err := s.Pull(ctx, "whyslow")
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, image.Programs["whyslow"], args...)
	var complaints strings.Builder
	cmd.Env, cmd.Stderr = []string{"KUBECONFIG=" + s.Kubeconfig, "HOME=" + s.Dir}, &complaints
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("whyslow approve: %w: %s", err, &complaints)
	}
	_, name, _ := strings.Cut(strings.TrimSpace(string(out)), "/")

	snapshots, err := s.Kubectl(ctx, "", "get", "evidencesnapshots")
	if err != nil {
		return err
	}
	step("Before it replaced the slow pods, whyslow kept their evidence: kubectl get evidencesnapshots")
	show(snapshots)

	var shown v1alpha1.MitigationPhase
	m, err := scenario.AwaitMitigation(ctx, s.Cluster, chat.Namespace, name, func(m *v1alpha1.Mitigation) bool {
		if phase := m.Status.Phase; phase != shown && !phase.Ended() {
			shown = phase
			step("%s", phase)
		}
		return scenario.Settled(m)
	})
	if err != nil {
		return err
	}
	var text strings.Builder
	if err := report.Mitigation(&text, m); err != nil {
		return err
	}
	step("The outcome:")
	show(text.String())
	answers, ttft := s.observeClients(2 * time.Second)
	return checkFix(m, answers, ttft)
}

// checkFix passes only a rollback of the mistake, after a snapshot of every pod, with a recovery on both accounts.
func checkFix(m *v1alpha1.Mitigation, answers int, ttft time.Duration) error {
	status := &m.Status
	reverted := slices.ContainsFunc(status.Writes, func(w v1alpha1.Write) bool {
		return slices.Contains(w.Changes, v1alpha1.Change{Field: mistake.Field, From: mistake.To, To: mistake.From})
	})
	switch {
	case !reverted:
		return fmt.Errorf("the rollback did not put %s back to %s", mistake.Field, mistake.From)
	case len(status.Snapshots) < chat.Replicas:
		return fmt.Errorf("%d of %d pods have a snapshot", len(status.Snapshots), chat.Replicas)
	case status.Phase != v1alpha1.PhaseCompleted || status.Verification.Result != v1alpha1.ResultEffective:
		return fmt.Errorf("the rollback should have been %s", v1alpha1.ResultEffective)
	case answers == 0 || ttft > objective:
		return errors.New("whyslow reports a recovery that the clients do not see")
	}
	return nil
}
