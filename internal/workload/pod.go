package workload

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/vllm/cmdline"
)

// defaultPort is tried where nothing tells a pod's port.
const defaultPort = 8000

var (
	roles      = []string{"prefill", "decode"}
	roleLabels = []string{"llm-d.ai/role", "nvidia.com/dynamo-sub-component-type", "role", "role-name", "component", "app.kubernetes.io/component"}
	// The first match in the scheduler's message is kept; the rest names other people's nodes and taints.
	schedulingReasons = []*regexp.Regexp{
		regexp.MustCompile(`Insufficient [\w.-]+/[\w.-]*\w`),
		regexp.MustCompile(`Insufficient [\w-]+`),
		regexp.MustCompile(`untolerated taint|didn't match Pod's node affinity/selector|were unschedulable|unbound immediate PersistentVolumeClaims`),
	}
)

type pod struct {
	*corev1.Pod
	// owner is nil for a pod whose controller is of no known kind.
	owner *owner
	spec  *cmdline.Spec
	gpu   gpu
}

// Endpoint is where a pod's engine serves its metrics.
type Endpoint struct {
	Pod, IP, Scheme string
	// Port is the first of Ports consecutive ones, or the only one.
	Port, Ports int
	HostNetwork bool
}

// Endpoints lists the pods that have an address and are expected to serve, ready or not.
func (w *Workload) Endpoints() []Endpoint {
	var endpoints []Endpoint
	for _, p := range w.pods {
		if p.Status.PodIP == "" || p.isWorker() || p.hasEnded() {
			continue
		}
		endpoints = append(endpoints, Endpoint{
			Pod: p.Name, IP: p.Status.PodIP, Scheme: cmp.Or(p.spec.Scheme, "http"), Port: cmp.Or(p.spec.Port, defaultPort),
			Ports: p.spec.Ports, HostNetwork: p.Spec.HostNetwork,
		})
	}
	return endpoints
}

func (p *pod) hasEnded() bool {
	return p.Status.Phase == corev1.PodFailed || p.Status.Phase == corev1.PodSucceeded
}

func (p *pod) replica() evidence.Replica {
	status := p.status()
	replica := evidence.Replica{
		Name: p.Name, UID: string(p.UID), Node: p.Spec.NodeName, Revision: p.revisionName(),
		Role: roleOf(p.Labels, p.spec), Worker: p.isWorker(), Ended: p.hasEnded(), Created: p.CreationTimestamp.UTC(),
		Restarts: int(status.RestartCount), Launch: p.spec.Launch, GPUModel: p.gpu.model, GPUDriver: p.gpu.driver,
	}
	replica.State, replica.StateSince, replica.StateReason = p.state()
	for _, end := range []*corev1.ContainerStateTerminated{status.LastTerminationState.Terminated, status.State.Terminated} {
		if end != nil {
			replica.Terminations = append(replica.Terminations, evidence.Termination{
				Started: end.StartedAt.UTC(), At: end.FinishedAt.UTC(), Reason: end.Reason, ExitCode: int(end.ExitCode),
			})
		}
	}
	replica.Terminations = slices.Compact(replica.Terminations)
	return replica
}

func (p *pod) state() (state evidence.PodState, since time.Time, reason string) {
	ready, scheduled := p.condition(corev1.PodReady), p.condition(corev1.PodScheduled)
	disruption := p.condition(corev1.DisruptionTarget).Reason
	switch {
	case p.DeletionTimestamp != nil:
		// The deletion timestamp is the end of the grace period.
		grace := time.Duration(*cmp.Or(p.DeletionGracePeriodSeconds, new(int64))) * time.Second
		return evidence.PodTerminating, p.DeletionTimestamp.Add(-grace).UTC(), disruption
	case scheduled.Status == corev1.ConditionFalse:
		return evidence.PodUnschedulable, scheduled.LastTransitionTime.UTC(), cmp.Or(schedulingReason(scheduled.Message), scheduled.Reason)
	case ready.Status == corev1.ConditionTrue:
		return evidence.PodReady, ready.LastTransitionTime.UTC(), ""
	case p.Status.Phase == "" && ready.Status == "":
		return evidence.PodUnknown, time.Time{}, ""
	}
	reason = p.Status.Reason
	if container := p.status().State; container.Waiting != nil {
		reason = cmp.Or(reason, container.Waiting.Reason)
	} else if container.Terminated != nil {
		reason = cmp.Or(reason, container.Terminated.Reason)
	}
	return evidence.PodNotReady, cmp.Or(ready.LastTransitionTime.UTC(), p.CreationTimestamp.UTC()), cmp.Or(reason, disruption, ready.Reason)
}

func schedulingReason(message string) string {
	for _, pattern := range schedulingReasons {
		if reason := pattern.FindString(message); reason != "" {
			return reason
		}
	}
	return ""
}

func (p *pod) condition(kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range p.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// status is that of the engine's container.
func (p *pod) status() corev1.ContainerStatus {
	for _, status := range p.Status.ContainerStatuses {
		if status.Name == p.spec.Container {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

// started is when the engine's container last started.
func (p *pod) started() time.Time {
	status := p.status()
	if status.State.Running != nil {
		return status.State.Running.StartedAt.UTC()
	}
	if end := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); end != nil {
		return end.StartedAt.UTC()
	}
	return time.Time{}
}

func (p *pod) revisionName() string {
	if ref := metav1.GetControllerOfNoCopy(p.Pod); ref != nil && ref.Kind == "ReplicaSet" {
		return ref.Name
	}
	if p.owner == nil {
		return ""
	}
	label := p.owner.kind.revisionLabel
	for _, rev := range p.owner.revisions {
		if hash := p.Labels[label]; hash != "" && (rev.Name == hash || rev.Labels[label] == hash) {
			return rev.Name
		}
	}
	return ""
}

// isWorker reports whether the pod is a part of a replica that serves no HTTP.
// Under data parallelism the workers of a LeaderWorkerSet do serve.
func (p *pod) isWorker() bool {
	launch := p.spec.Launch
	if index, inGroup := p.Labels[lwsWorker]; !inGroup || index == "0" {
		return launch.Flags["headless"] == "true"
	}
	return launch.Engine == "" || launch.Port == 0 || launch.Flags["nnodes"] != "" && launch.Ports == 0 ||
		slices.Contains(launch.Unresolved, "headless") || slices.Contains(launch.Unresolved, "nnodes")
}

func roleOf(labels map[string]string, spec *cmdline.Spec) string {
	if role := LabelledRole(labels); role != "" {
		return role
	}
	switch transfer := spec.Flags["kv-transfer-config"]; {
	case slices.Contains(roles, spec.Flags["disaggregation-mode"]):
		return spec.Flags["disaggregation-mode"]
	case strings.Contains(transfer, `"kv_role":"kv_producer"`):
		return "prefill"
	case strings.Contains(transfer, `"kv_role":"kv_consumer"`):
		return "decode"
	}
	return ""
}

// LabelledRole is "prefill" or "decode" where a pod's labels say so.
func LabelledRole(labels map[string]string) string {
	for _, key := range roleLabels {
		for _, role := range roles {
			if labels[key] == role || strings.HasSuffix(labels[key], "-"+role) {
				return role
			}
		}
	}
	return ""
}
