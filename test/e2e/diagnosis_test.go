package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/hack/cluster/node"
	"whyslow.dev/whyslow/hack/scenario"
)

const (
	// How long a service is well before an incident, and how long the incident has lasted when someone asks.
	calmTime    = 25 * time.Second
	troubleTime = 20 * time.Second

	fromPods = "source: pods"
	// Limits are bounds of vLLM's buckets, so that an objective is always decidable.
	ttftObjective = "objectives: [{metric: TTFT, max: 250ms}]"
)

var usualLoad = scenario.Load{Rate: 8, Prompt: 100, Output: 20}

// beWell runs the service under load, and has it judged Healthy. The operator
// goes on recording a target that it has judged, which gives the next investigation a baseline.
func (s *site) beWell(service scenario.Service, load scenario.Load, objective string) {
	s.T.Helper()
	s.deploy(service)
	s.clients.Send(load)
	s.open("before", fromPods, objective)
	s.run(calmTime)
	wantHealthy(s.T, s.await("before", scenario.Ended).Status)
}

// Each case changes only the load or the flags, and the engine's own mechanism does the rest.
func TestDiagnosisFindsTheCause(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		cause, symptom string
		service        scenario.Service
		load           scenario.Load
		objective      string
		// The incident is a new load, or a rollout that adds flags.
		newLoad  scenario.Load
		newFlags []string
		blames   []string
	}{{
		cause: "Overload", symptom: "SlowFirstToken",
		service: scenario.Service{Flags: []string{"--max-num-seqs=16"}}, load: usualLoad, objective: ttftObjective,
		newLoad: scenario.Load{Rate: 32, Prompt: 100, Output: 20},
	}, {
		cause: "AdmissionLimit", symptom: "SlowFirstToken",
		service: scenario.Service{Flags: []string{"--max-num-seqs=128"}}, load: usualLoad, objective: ttftObjective,
		newFlags: []string{"--max-num-seqs=3", "--seed=7"}, blames: []string{"--max-num-seqs: 128 to 3"},
	}, {
		cause: "LongPrompts", symptom: "SlowFirstToken",
		service: scenario.Service{Replicas: 2, Flags: []string{"--max-num-batched-tokens=8192"}},
		load:    scenario.Load{Rate: 4, Prompt: 100, Output: 4}, objective: ttftObjective,
		newLoad: scenario.Load{Rate: 4, Prompt: 2400, Output: 4},
	}, {
		cause: "DecodePressure", symptom: "SlowStreaming",
		service: scenario.Service{Env: map[string]string{"SIMVLLM_STEP_COST": "20ms,100us,3ms,150ns"}},
		load:    scenario.Load{Rate: 3, Prompt: 20, Output: 30}, objective: "objectives: [{metric: ITL, max: 50ms}]",
		newLoad: scenario.Load{Rate: 8.5, Prompt: 20, Output: 30},
	}, {
		cause: "KVCachePressure", symptom: "SlowFirstToken",
		service: scenario.Service{Flags: []string{"--max-model-len=256", "--num-gpu-blocks-override=2000"}},
		load:    scenario.Load{Rate: 6, Prompt: 40, Output: 80}, objective: ttftObjective,
		newFlags: []string{"--num-gpu-blocks-override=52"}, blames: []string{"--num-gpu-blocks-override: 2000 to 52"},
	}} {
		t.Run(c.cause, func(t *testing.T) {
			s := newSite(t)
			s.beWell(c.service, c.load, c.objective)
			changed := time.Now()
			if c.newFlags != nil {
				s.addFlags(c.newFlags...)
			} else {
				s.clients.Send(c.newLoad)
			}
			s.run(troubleTime)

			status := s.investigate("during", fromPods, c.objective)
			if got := blamed(wantCause(t, status, c.cause)); !slices.Equal(got, c.blames) {
				t.Errorf("the finding blames %q, want %q", got, c.blames)
			}
			if !slices.Contains(status.Symptoms, c.symptom) {
				t.Errorf("the symptoms are %v, want %s among them", status.Symptoms, c.symptom)
			}
			if got := status.Objectives[0].Result; got != "Missed" {
				t.Errorf("the objective is %s", got)
			}
			if status.Onset == nil || status.Onset.Sub(changed).Abs() > troubleTime/2 {
				t.Errorf("the onset is %v, and the change was at %v", status.Onset, changed)
			}
		})
	}
}

func TestDiagnosisBusyServerIsHealthy(t *testing.T) {
	s := newSite(t)
	s.deploy(scenario.Service{Flags: []string{"--max-model-len=1024", "--num-gpu-blocks-override=450"}})
	s.clients.Send(scenario.Load{Rate: 10, Prompt: 300, Output: 30})
	status := s.investigate("busy", fromPods, "objectives: [{metric: TTFT, percentile: p99, max: 1s}, {metric: ITL, max: 150ms}]")

	wantHealthy(t, status)
	if running := number(t, signal(t, status, "Running").Window); running < 5 {
		t.Errorf("%v requests ran at once, so the server was not busy", running)
	}
	for _, o := range status.Objectives {
		if o.Result != "Met" {
			t.Errorf("the %s objective is %s", o.Metric, o.Result)
		}
	}
}

func TestDiagnosisIsProvisionalUntilThereAreEnoughRequests(t *testing.T) {
	s := newSite(t)
	s.deploy(scenario.Service{})
	s.clients.Send(scenario.Load{Rate: 2, Prompt: 100, Output: 5})
	s.open("first", fromPods, ttftObjective)

	early := s.await("first", func(inv *v1alpha1.LatencyInvestigation) bool { return inv.Status.Verdict != "" })
	if scenario.Ended(early) || early.Status.Verdict == v1alpha1.VerdictHealthy || early.Status.ConcludedAt != nil {
		t.Fatalf("the first verdict is %s, with the conditions %v", early.Status.Verdict, early.Status.Conditions)
	}
	s.clients.Send(usualLoad)
	s.Kubectl("wait", "latencyinvestigation/first", "--for=condition=Ready", "--timeout=3m")
	final := s.await("first", scenario.Ready).Status
	wantHealthy(t, final)
	if n := final.Objectives[0].Observations; n < 60 || final.ConcludedAt == nil {
		t.Errorf("it concluded at %v, on %d requests", final.ConcludedAt, n)
	}
	if row := strings.Join(strings.Fields(s.Kubectl("get", "latencyinvestigations")), " "); !strings.Contains(row, "chat Healthy") {
		t.Errorf("kubectl get shows %q", row)
	}
}

// Someone installs whyslow during the incident: it has seen neither the good time nor the rollout.
func TestDiagnosisWithNoHistory(t *testing.T) {
	s := newSite(t)
	const key = "sk-e2e-1f9c7a2b"
	service := scenario.Service{Flags: []string{"--max-num-seqs=128"}, Env: map[string]string{"HF_TOKEN": key}}
	s.deploy(service)
	s.addFlags("--max-num-seqs=3")
	s.clients.Send(usualLoad)
	s.run(troubleTime / 2)

	status := s.investigate("cold", fromPods, ttftObjective)
	if got, want := blamed(wantCause(t, status, "AdmissionLimit")), []string{"--max-num-seqs: 128 to 3"}; !slices.Equal(got, want) {
		t.Errorf("the finding blames %q, want %q", got, want)
	}

	config, running := status.Configuration, s.AwaitReady("app="+chat, 1)[0]
	if config == nil || len(config.Pods) != 1 {
		t.Fatalf("the configuration is %+v", config)
	}
	if config.Model != scenario.Model || config.Version != "0.29.0" || config.Revision != 2 || config.Flags["max-num-seqs"] != "3" ||
		config.Resources["limits.nvidia.com/gpu"] != "1" || !strings.HasSuffix(running.Status.ContainerStatuses[0].ImageID, "@"+config.Digest) {
		t.Errorf("the configuration is %+v", config)
	}
	if pod := config.Pods[0]; pod.Name != running.Name || pod.Node != running.Spec.NodeName || pod.GPUModel != node.GPUProduct ||
		pod.GPUDriver != node.GPUDriver || pod.KVCacheTokens == nil || pod.Counters == nil {
		t.Errorf("the pod's record is %+v", pod)
	}
	if strings.Contains(s.Kubectl("get", "latencyinvestigations,events", "--output=yaml"), key) {
		t.Error("the status or an event holds the token")
	}
}

func TestDiagnosisRunsAgainOnlyWhenAsked(t *testing.T) {
	s := newSite(t)
	s.beWell(scenario.Service{Flags: []string{"--max-num-seqs=128"}}, usualLoad, ttftObjective)
	concluded := s.await("before", scenario.Ready)
	s.addFlags("--max-num-seqs=3")
	s.run(troubleTime)
	if now := s.await("before", scenario.Ready); now.ResourceVersion != concluded.ResourceVersion {
		t.Errorf("a concluded investigation was written again, and is %s", now.Status.Verdict)
	}

	s.Kubectl("annotate", "latencyinvestigation/before", v1alpha1.RerunAnnotation+"=again")
	wantCause(t, s.await("before", scenario.Ready).Status, "AdmissionLimit")
}
