package node

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// reportStatus patches, so that conditions which others set, such as DisruptionTarget, stay.
func (w *podWorker) reportStatus(ctx context.Context) error {
	// The UID keeps the patch from a later pod of the same name.
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"uid": w.pod.UID}, "status": w.status()})
	if err != nil {
		return err
	}
	_, err = w.agent.client.CoreV1().Pods(w.pod.Namespace).Patch(ctx, w.pod.Name, types.StrategicMergePatchType, patch,
		metav1.PatchOptions{FieldManager: "kubelet"}, "status")
	return err
}

func (w *podWorker) status() corev1.PodStatus {
	w.mu.Lock()
	defer w.mu.Unlock()
	status := corev1.PodStatus{
		HostIP: w.pod.Status.HostIP, PodIP: w.pod.Status.PodIP, PodIPs: []corev1.PodIP{{IP: w.pod.Status.PodIP}},
		StartTime: w.pod.Status.StartTime,
	}
	initialized, launched, ready, succeeded := true, true, true, true
	for _, c := range w.containers {
		completed := c.status.State.Terminated != nil && c.status.State.Terminated.ExitCode == 0
		if c.init {
			status.InitContainerStatuses = append(status.InitContainerStatuses, *c.status.DeepCopy())
			initialized = initialized && completed
			continue
		}
		status.ContainerStatuses = append(status.ContainerStatuses, *c.status.DeepCopy())
		launched, ready, succeeded = launched && c.current != nil, ready && c.status.Ready, succeeded && completed
	}

	switch {
	case w.finished && w.deadlineExceeded:
		status.Phase, status.Reason = corev1.PodFailed, "DeadlineExceeded"
	case w.finished && succeeded:
		status.Phase = corev1.PodSucceeded
	case w.finished:
		status.Phase = corev1.PodFailed
	case launched:
		status.Phase = corev1.PodRunning
	default:
		status.Phase = corev1.PodPending
	}
	status.Conditions = []corev1.PodCondition{
		w.condition(corev1.PodInitialized, initialized), w.condition(corev1.ContainersReady, ready), w.condition(corev1.PodReady, ready),
	}
	return status
}

// condition keeps the time of the last transition.
func (w *podWorker) condition(kind corev1.PodConditionType, holds bool) corev1.PodCondition {
	status := corev1.ConditionFalse
	if holds {
		status = corev1.ConditionTrue
	}
	if w.conditions[kind].Status != status {
		w.conditions[kind] = corev1.PodCondition{Type: kind, Status: status, LastTransitionTime: metav1.Now()}
	}
	return w.conditions[kind]
}
