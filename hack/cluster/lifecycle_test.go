package cluster_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"whyslow.dev/whyslow/hack/cluster/node"
	"whyslow.dev/whyslow/hack/cluster/services"
)

func TestCrashRestartsTheContainerAndKeepsItsLog(t *testing.T) {
	ns := namespace(t)
	ns.Apply(pod("crasher",
		`command: [sh, -c, 'if [ -e /state/ran ]; then echo second; exec sleep 3600; fi; touch /state/ran; echo first; exit 3'],
  volumeMounts: [{name: state, mountPath: /state}]`, `volumes: [{name: state, emptyDir: {}}]`))

	last := ns.AwaitPod("crasher", restarted).Status.ContainerStatuses[0].LastTerminationState.Terminated
	if last.ExitCode != 3 || last.Reason != "Error" {
		t.Errorf("last state: %v", last)
	}
	if current, previous := ns.AwaitLog("second", "crasher"), ns.Kubectl("logs", "crasher", "--previous"); current != "second\n" || previous != "first\n" {
		t.Errorf("the log is %q and the previous one %q", current, previous)
	}
}

func TestFailedLivenessProbeRestartsTheContainer(t *testing.T) {
	ns := namespace(t)
	ns.Apply(pod("web", webContainer+`, startupProbe: {tcpSocket: {port: http}, failureThreshold: 100},
  livenessProbe: {httpGet: {path: /health, port: 8000}, periodSeconds: 1, failureThreshold: 2, timeoutSeconds: 30}`, ""))
	_, err := ns.Request(http.MethodPost, "http://"+ns.AwaitPod("web", services.Serving).Status.PodIP+":8000/health")
	ns.Must(err)

	if last := ns.AwaitPod("web", restarted).Status.ContainerStatuses[0].LastTerminationState.Terminated; last.ExitCode != 143 {
		t.Errorf("last state: %v, want death by SIGTERM", last)
	}
	ns.AwaitEvent("Unhealthy", "Liveness probe failed: HTTP probe failed with statuscode: 500")
	ns.AwaitEvent("Killing", "Container main failed liveness probe, will be restarted")
	ns.AwaitPod("web", services.Serving)
}

func TestFailedStartupProbeKillsTheContainerBeforeItIsReady(t *testing.T) {
	ns := namespace(t)
	ns.Apply(pod("slow", `command: [sleep, "3600"], startupProbe: {exec: {command: ["false"]}, failureThreshold: 1}`, "restartPolicy: Never"))
	ns.AwaitPod("slow", func(p *corev1.Pod) bool {
		if services.Serving(p) {
			t.Error("the pod was ready")
		}
		return p.Status.Phase == corev1.PodFailed
	})
	ns.AwaitEvent("Killing", "failed startup probe")
}

func TestOutOfMemoryKills(t *testing.T) {
	ns := namespace(t)
	ns.Apply(pod("over-limit", `command: [hog], resources: {limits: {memory: 64Mi}}`, "") +
		pod("on-demand", webContainer+`, resources: {limits: {memory: 64Mi}}`, ""))
	if restarted(ns.AwaitPod("on-demand", services.Serving)) {
		t.Error("a container within its limit was restarted")
	}
	ns.Must(shared.Agent.OOMKill(ns.Name, "on-demand", "main"))

	for _, name := range []string{"over-limit", "on-demand"} {
		last := ns.AwaitPod(name, restarted).Status.ContainerStatuses[0].LastTerminationState.Terminated
		if last.Reason != "OOMKilled" || last.ExitCode != 137 {
			t.Errorf("%s: last state: %v", name, last)
		}
	}
}

func TestDeletionRunsTheHookThenSignalsThenKills(t *testing.T) {
	ns := namespace(t)
	// The finalizer keeps the pod, so that its last status can be read.
	ns.Apply(strings.Replace(pod("stubborn",
		`command: [sh, -c, 'trap "echo signal >>/dev/termination-log" TERM; echo up; while :; do sleep 0.1; done'],
  lifecycle: {preStop: {exec: {command: [sh, -c, 'echo hook >>/dev/termination-log']}}}`,
		"terminationGracePeriodSeconds: 5"), "labels:", "finalizers: [whyslow.dev/test], labels:", 1))
	ns.AwaitLog("up", "stubborn")
	ns.Kubectl("delete", "pod/stubborn", "--wait=false")

	ended := ns.AwaitPod("stubborn", inPhase(corev1.PodFailed)).Status.ContainerStatuses[0].State.Terminated
	if ended.ExitCode != 137 || ended.Message != "hook\nsignal\n" {
		t.Errorf("the container ended as %v", ended)
	}
	ns.Kubectl("patch", "pod/stubborn", "--patch", `{"metadata": {"finalizers": null}}`)
	ns.Kubectl("wait", "pod/stubborn", "--for=delete", "--timeout=2m")
}

func TestJobsCompleteAndFail(t *testing.T) {
	ns := namespace(t)
	for _, job := range []struct{ name, limits, script, condition string }{
		{"works", "completions: 2", "true", "Complete"},
		{"breaks", "backoffLimit: 0", "false", "Failed"},
		{"hangs", "activeDeadlineSeconds: 1", "exec sleep 3600", "Failed"},
	} {
		ns.Apply(fmt.Sprintf(`
apiVersion: batch/v1
kind: Job
metadata: {name: %s}
spec: {%s, template: {spec: {restartPolicy: Never, nodeName: gpu, containers: [{name: main, image: busybox, command: [sh, -c, %q]}]}}}`,
			job.name, job.limits, job.script))
		defer ns.Kubectl("wait", "job/"+job.name, "--for=condition="+job.condition, "--timeout=2m")
	}
}

func TestPodDeadline(t *testing.T) {
	ns := namespace(t)
	ns.Apply(pod("late", `command: [sleep, "3600"]`, "activeDeadlineSeconds: 1"))
	if reason := ns.AwaitPod("late", inPhase(corev1.PodFailed)).Status.Reason; reason != "DeadlineExceeded" {
		t.Errorf("reason: %q", reason)
	}
}

func TestPodWaitsForAFreeGPU(t *testing.T) {
	ns := namespace(t)
	const needsGPUs = `command: [sleep, "3600"], resources: {limits: {nvidia.com/gpu: 2}}`
	ns.Apply(pod("first", needsGPUs, ""))
	ns.AwaitPod("first", services.Serving)
	ns.Apply(pod("second", needsGPUs, ""))
	ns.AwaitEvent("FailedScheduling", "Insufficient nvidia.com/gpu")
	ns.Kubectl("delete", "pod/first")
	ns.AwaitPod("second", services.Serving)
	ns.Kubectl("delete", "pod/second")

	if got := ns.Kubectl("get", "nodes", "--selector=nvidia.com/gpu.product="+node.GPUProduct, "--output=name"); got != "node/gpu\n" {
		t.Errorf("nodes with GPU labels: %q", got)
	}
}

func TestRolloutAutoscalerAndDrain(t *testing.T) {
	ns := namespace(t)
	ns.Apply(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 100, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [drained]}]}}
      containers: [{name: main, image: "fixture:1", ` + strings.ReplaceAll(webContainer, "\n", "") + `}]`)
	old := ns.AwaitReady("app=web", 1)[0]
	ns.Kubectl("set", "image", "deployment/web", "main=fixture:2")
	ns.Kubectl("rollout", "status", "deployment/web", "--timeout=2m")
	current := ns.AwaitReady("app=web", 1)[0]
	if was, is := old.Status.ContainerStatuses[0].ImageID, current.Status.ContainerStatuses[0].ImageID; was == is {
		t.Errorf("two tags have the digest %s", is)
	}
	if current.Spec.NodeName != "drained" {
		t.Fatalf("the pod is on node %s, so a drain would not move it", current.Spec.NodeName)
	}

	defer ns.Kubectl("uncordon", "drained")
	ns.Kubectl("drain", "drained", "--pod-selector=app=web", "--timeout=2m")
	ns.Kubectl("autoscale", "deployment/web", "--min=2", "--max=3")
	for _, p := range ns.AwaitReady("app=web", 2) {
		if p.Spec.NodeName != "gpu" {
			t.Errorf("pod %s is on the drained node", p.Name)
		}
	}
}
