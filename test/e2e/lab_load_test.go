//go:build lab

package e2e

import (
	"regexp"
	"syscall"
	"testing"
	"time"

	"whyslow.dev/whyslow/api/v1alpha1"
	released "whyslow.dev/whyslow/hack/lab"
	"whyslow.dev/whyslow/hack/scenario"
)

var (
	// With these, the engine completes about 7 requests a second of labCalm's lengths.
	loadCost  = stepCost("0.05,250e-6,0.005,150e-9")
	loadFlags = []string{"--max-num-seqs=32", "--max-num-batched-tokens=8192"}
	labCalm   = scenario.Load{Rate: 2, Prompt: 40, Output: 20}
)

// One engine has every incident that needs no change of flags.
func TestLabLoad(t *testing.T) {
	l := newLab(t, loadCost)
	l.govern(v1alpha1.ModeRecord)
	l.serve(append([]string{"--otlp-traces-endpoint=" + l.traces}, loadFlags...)...)
	l.step("Metrics", checkMetrics)
	l.step("Healthy", checkBusyAndTraced)

	for _, c := range []struct {
		cause, objective string
		before, during   scenario.Load
	}{
		{"DecodePressure", "objectives: [{metric: ITL, percentile: p90, max: 100ms}]", labCalm, scenario.Load{Rate: 5.5, Prompt: 40, Output: 20}},
		{"LongPrompts", labTTFT, scenario.Load{Rate: 2, Prompt: 100, Output: 4}, scenario.Load{Rate: 2, Prompt: 1200, Output: 4}},
		{"PrefixCacheLoss", labTTFT, scenario.Load{Rate: 2, Prompt: 1200, SharedPrefix: 1100, Output: 4}, scenario.Load{Rate: 2, Prompt: 1200, Output: 4}},
		{"Overload", labTTFT, labCalm, scenario.Load{Rate: 10, Prompt: 40, Output: 20}},
	} {
		l.step(c.cause, func(l *lab) {
			released.AwaitIdle(l.T, l.ServiceURL(chat))
			baseline := l.phase(c.before, labPhase)
			l.diagnose(c.cause, c.objective, "baseline: "+baseline, "window: "+l.phase(c.during, labPhase))
		})
	}

	l.step("EngineStall", func(l *lab) {
		baseline, core := l.beforeFault()
		l.Must(syscall.Kill(core, syscall.SIGSTOP))
		defer func() { l.Must(syscall.Kill(core, syscall.SIGCONT)) }()
		// A silence of under a minute never settles, so the answer comes at the timeout.
		l.diagnose("EngineStall", labTTFT, "timeout: 10s", "baseline: "+baseline, "window: "+l.phase(labCalm, labPhase))
	})
	l.step("EngineCrash", checkCrash)
}

func checkBusyAndTraced(l *lab) {
	window := l.phase(scenario.Load{Rate: 4.5, Prompt: 40, Output: 20}, labPhase)
	status := l.diagnose("Healthy", "window: "+window, "objectives: [{metric: TTFT, max: 1s}, {metric: ITL, max: 300ms}]")
	if running := number(l.T, signal(l.T, status, "Running").Window); running < 5 {
		l.T.Errorf("%v requests ran at once, so the server was not busy", running)
	}
	if sourceState(status, "traces") == "" || len(status.SlowestRequests) == 0 {
		l.T.Errorf("no request was traced; the sources are %+v", status.Sources)
	}
	if c := status.Configuration; c.Version == "" || c.Pods[0].KVCacheTokens == nil || sourceState(status, "logs") != "Complete" {
		l.T.Errorf("the release, the cache's size or the log was not read: %+v, %+v", c, status.Sources)
	}
}

var coreProcess = regexp.MustCompile(`\(EngineCore\w* pid=(\d+)\)`)

// beforeFault runs a baseline, and returns it with the id of the engine's process. Pods share the host's ids.
func (l *lab) beforeFault() (baseline string, core int) {
	l.T.Helper()
	released.AwaitIdle(l.T, l.ServiceURL(chat))
	match := coreProcess.FindStringSubmatch(l.Kubectl("logs", "deployment/"+chat))
	if match == nil {
		l.T.Fatal("the log names no engine process")
	}
	return l.phase(labCalm, labPhase*2/3), int(number(l.T, match[1]))
}

func checkCrash(l *lab) {
	pod := l.AwaitReady("app="+chat, 1)[0].Name
	baseline, core := l.beforeFault()
	var killed time.Time
	func() {
		starting.Lock()
		defer starting.Unlock()
		killed = time.Now()
		l.Must(syscall.Kill(core, syscall.SIGKILL))
		l.Kubectl("wait", "pod/"+pod, "--for=jsonpath={.status.containerStatuses[0].restartCount}=1", "--timeout=2m")
		l.Kubectl("wait", "pod/"+pod, "--for=condition=Ready", "--timeout=8m")
	}()
	l.clients.Observe(labPhase / 3)
	l.awaitSnapshot(pod, v1alpha1.SnapshotCrashed, killed.Add(-oneInterval))
	l.diagnose("EngineCrash", labTTFT, "timeout: 10s", "baseline: "+baseline, "window: "+since(killed))
}
