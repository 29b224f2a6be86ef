package cluster_test

import (
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

const settings = `
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {MODE: fast, LEVEL: "3"}
---
apiVersion: v1
kind: Secret
metadata: {name: keys}
stringData: {key: s3cret}
`

func TestContainerGetsItsArgumentsEnvironmentAndFiles(t *testing.T) {
	ns := namespace(t)
	ns.Apply(settings + pod("reader", `
  command: [sh, -c], args: ['echo $(GREETING) $KEY $ALL_LEVEL $MILLICORES; cat /etc/settings/MODE /etc/key /scratch/left; echo bye >/dev/termination-log'],
  envFrom: [{prefix: ALL_, configMapRef: {name: settings}}],
  env: [
    {name: WHO, valueFrom: {fieldRef: {fieldPath: metadata.name}}},
    {name: GREETING, value: "hello $(WHO)"},
    {name: KEY, valueFrom: {secretKeyRef: {name: keys, key: key}}},
    {name: ABSENT, valueFrom: {configMapKeyRef: {name: absent, key: key, optional: true}}},
    {name: MILLICORES, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}],
  resources: {limits: {cpu: 1500m}},
  volumeMounts: [{name: settings, mountPath: /etc/settings}, {name: keys, mountPath: /etc/key, subPath: renamed}, {name: scratch, mountPath: /scratch}]`, `
  restartPolicy: Never,
  initContainers: [{name: init, image: busybox, command: [sh, -c, 'printf behind >/work/left'], volumeMounts: [{name: scratch, mountPath: /work}]}],
  volumes: [
    {name: settings, configMap: {name: settings}},
    {name: keys, secret: {secretName: keys, items: [{key: key, path: renamed}]}},
    {name: scratch, emptyDir: {}}]`))

	status := ns.AwaitPod("reader", inPhase(corev1.PodSucceeded)).Status.ContainerStatuses[0]
	if got, want := ns.Kubectl("logs", "reader", "-c", "main"), "hello reader s3cret 3 1500\nfasts3cretbehind"; got != want {
		t.Errorf("the container printed %q, want %q", got, want)
	}
	if got := status.State.Terminated.Message; got != "bye\n" {
		t.Errorf("termination message: %q", got)
	}
	if !strings.HasPrefix(status.ImageID, "fixture@sha256:") {
		t.Errorf("image id: %q", status.ImageID)
	}
}

func TestPodWaitsForItsConfigMapAndSeesItChange(t *testing.T) {
	ns := namespace(t)
	ns.Apply(pod("watcher",
		`command: [sh, -c, 'while sleep 0.2; do cat /conf/MODE; echo; done'], volumeMounts: [{name: v, mountPath: /conf}]`,
		`volumes: [{name: v, configMap: {name: settings}}]`))
	ns.AwaitEvent("FailedMount", `"settings" not found`)
	ns.Apply(settings)
	ns.AwaitLog("fast", "watcher")
	ns.Kubectl("patch", "configmap/settings", "--patch", `{"data": {"MODE": "careful"}}`)
	ns.AwaitLog("careful", "watcher")
}

func TestPodActsAsItsOwnServiceAccount(t *testing.T) {
	ns := namespace(t)
	ns.Kubectl("create", "serviceaccount", "reader")
	ns.Kubectl("create", "role", "reader", "--verb=list", "--resource=configmaps")
	ns.Kubectl("create", "rolebinding", "reader", "--role=reader", "--serviceaccount="+ns.Name+":reader")
	ns.Apply(pod("allowed", "command: [list-config-maps]", "restartPolicy: OnFailure, serviceAccountName: reader") +
		pod("refused", "command: [list-config-maps]", "restartPolicy: Never"))

	ns.AwaitPod("allowed", inPhase(corev1.PodSucceeded))
	ns.AwaitPod("refused", inPhase(corev1.PodFailed))
	ns.AwaitLog(`User "system:serviceaccount:`+ns.Name+`:default" cannot list`, "refused")
}

func TestUnknownImageIsNotPulled(t *testing.T) {
	ns := namespace(t)
	ns.Kubectl("run", "stranger", "--image=example.invalid/stranger")
	ns.AwaitPod("stranger", func(p *corev1.Pod) bool {
		all := p.Status.ContainerStatuses
		return len(all) == 1 && all[0].State.Waiting != nil && all[0].State.Waiting.Reason == "ErrImagePull"
	})
}

func TestEveryWayToLaunchVLLMRunsTheSimulator(t *testing.T) {
	ns := namespace(t)
	launches := []string{
		`args: [--model, demo/model]`,
		`command: [vllm, serve, demo/model, --host, 0.0.0.0]`,
		`command: [/bin/sh, -c], args: ["exec vllm serve demo/model --port 8000"]`,
		`command: [/usr/bin/python3, -m, vllm.entrypoints.openai.api_server, --model, demo/model]`,
	}
	var pods strings.Builder
	for i, launch := range launches {
		pods.WriteString(pod(string(rune('a'+i)), launch+", readinessProbe: {httpGet: {path: /health, port: 8000}, timeoutSeconds: 30}", ""))
	}
	ns.Apply(strings.ReplaceAll(pods.String(), "fixture:1", "vllm/vllm-openai:latest"))
	for _, p := range ns.AwaitReady("app=web", len(launches)) {
		if metrics, err := ns.Request(http.MethodGet, "http://"+p.Status.PodIP+":8000/metrics"); !strings.Contains(metrics, `model_name="demo/model"`) {
			t.Errorf("pod %s has no metrics of its model: %v", p.Name, err)
		}
	}
}
