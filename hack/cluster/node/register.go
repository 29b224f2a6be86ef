package node

import (
	"context"
	"runtime"
	"strconv"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// GPUResource is the resource under which nodes offer their GPUs to the scheduler.
const GPUResource corev1.ResourceName = "nvidia.com/gpu"

// What GPU nodes say of their cards, in the labels of NVIDIA's GPU feature discovery.
const (
	GPUProduct = "NVIDIA-L40S"
	GPUDriver  = "580.95.05"
)

const leaseRenewal = 10 * time.Second

// register creates a ready Node, and keeps its lease fresh until ctx ends.
func (a *Agent) register(ctx context.Context, n Node) error {
	if _, err := a.client.CoreV1().Nodes().Create(ctx, a.describe(n), metav1.CreateOptions{}); err != nil {
		return err
	}
	leases := a.client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	_, err := leases.Create(ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: n.Name},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: &n.Name, RenewTime: new(metav1.NowMicro())},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	a.running.Go(func() {
		for pause(ctx.Done(), leaseRenewal) {
			// A node may miss a few renewals in a row. A patch, unlike an update, does not mind that the last one's answer was lost.
			renewal := `{"spec": {"renewTime": "` + time.Now().UTC().Format(metav1.RFC3339Micro) + `"}}`
			_, _ = leases.Patch(ctx, n.Name, types.MergePatchType, []byte(renewal), metav1.PatchOptions{})
		}
	})
	return nil
}

func (a *Agent) describe(n Node) *corev1.Node {
	labels := map[string]string{corev1.LabelHostname: n.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: runtime.GOARCH}
	// CPU and memory are ample, so that only GPUs decide what fits.
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("1000"),
		corev1.ResourceMemory: resource.MustParse("4Ti"),
		corev1.ResourcePods:   resource.MustParse("500"),
	}
	if n.GPUs > 0 {
		capacity[GPUResource] = *resource.NewQuantity(n.GPUs, resource.DecimalSI)
		labels["nvidia.com/gpu.present"] = "true"
		labels["nvidia.com/gpu.count"] = strconv.FormatInt(n.GPUs, 10)
		labels["nvidia.com/gpu.product"] = GPUProduct
		labels["nvidia.com/gpu.memory"] = "46068"
		labels["nvidia.com/cuda.driver-version.full"] = GPUDriver
	}
	now := metav1.Now()
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: labels},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: capacity,
			Conditions: []corev1.NodeCondition{{
				Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady",
				LastHeartbeatTime: now, LastTransitionTime: now,
			}},
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: a.address.Addr().String()}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(a.address.Port())}},
			NodeInfo:        corev1.NodeSystemInfo{OperatingSystem: "linux", Architecture: runtime.GOARCH, ContainerRuntimeVersion: "process://1"},
		},
	}
}

// pause waits for d, and reports whether it passed before stop was closed.
func pause(stop <-chan struct{}, d time.Duration) bool {
	select {
	case <-stop:
		return false
	case <-time.After(d):
		return !closed(stop)
	}
}

func closed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

func seconds[T int32 | int64](n T) time.Duration { return time.Duration(n) * time.Second }
