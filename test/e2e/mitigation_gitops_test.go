package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/hack/flux"
	"whyslow.dev/whyslow/hack/scenario"
)

const syncedService = `apiVersion: apps/v1
kind: Deployment
metadata: {name: chat, namespace: NAMESPACE}
spec:
  selector: {matchLabels: {app: chat}}
  template:
    metadata: {labels: {app: chat}}
    spec:
      containers:
        - name: vllm
          image: vllm/vllm-openai:v0.29.0
          args:
            - ` + scenario.Model + `
            - --max-num-seqs=128 # Tuned in May.

          readinessProbe: {httpGet: {path: /health, port: 8000}, timeoutSeconds: 10}
          lifecycle: {preStop: {sleep: {seconds: 3}}}
---
{apiVersion: v1, kind: Service, metadata: {name: chat, namespace: NAMESPACE}, spec: {selector: {app: chat}, ports: [{port: 8000}]}}
`

func TestMitigationThroughGit(t *testing.T) {
	if _, err := flux.Build(); err != nil {
		t.Fatal(err)
	}
	s := newSite(t)
	checkout := t.TempDir()
	file, good := filepath.Join(checkout, "chat.yaml"), strings.ReplaceAll(syncedService, "NAMESPACE", s.Name)
	s.Must(os.WriteFile(file, []byte(good), 0o600))
	loop, err := flux.Start(t.Context(), shared.Kubeconfig, checkout)
	s.Must(err)
	sync := func() string {
		changes, err := loop.Settle()
		s.Must(err)
		s.Must(shared.AwaitRollout(t.Context(), s.Name, chat))
		return strings.Join(changes, ", ")
	}
	sync()
	s.clients = scenario.NewClients(t.Context(), s.ServiceURL(chat))
	t.Cleanup(s.clients.Stop)
	s.clients.Send(usualLoad)
	s.open("before", fromPods, ttftObjective)
	s.run(calmTime)
	s.Must(os.WriteFile(file, []byte(strings.Replace(good, "=128", "=3", 1)), 0o600))
	sync()
	s.run(troubleTime)
	wantCause(t, s.investigate("during", fromPods, ttftObjective), "AdmissionLimit")

	name := s.approve("during", "rollback")
	_, err = scenario.AwaitMitigation(t.Context(), shared, s.Name, name, func(m *v1alpha1.Mitigation) bool { return m.Status.Phase == v1alpha1.PhaseWaitingForGit })
	s.Must(err)
	if changes := sync(); changes != "" {
		t.Fatalf("Flux had to correct %s", changes)
	}

	// Flux also reports a change when a controller writes between its read and its dry run. The generation counts real ones.
	generation := func() float64 {
		return number(t, s.Kubectl("get", "deployment", chat, "--output=jsonpath={.metadata.generation}"))
	}
	before := generation()
	s.whyslow("approve", "during", "rollback", "--namespace", s.Name, "--git", checkout)
	if written, _ := os.ReadFile(file); string(written) != good {
		t.Errorf("the manifest is now:\n%s", written)
	}
	m := s.awaitMitigation(name)
	s.wantRecovery(m)
	if changes := sync(); generation() != before+1 || !strings.Contains(changes, "Deployment/") || !strings.Contains(changes, "Mitigation/") || len(m.Status.Writes) > 0 {
		t.Errorf("Flux changed %s, whyslow wrote %v, and the generation went from %v to %v; want one change, by Flux", changes, m.Status.Writes, before, generation())
	}
	if changes := sync(); changes != "" {
		t.Errorf("afterwards, Flux had to correct %s", changes)
	}
}
