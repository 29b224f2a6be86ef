package workload

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	gpuModelLabel  = "nvidia.com/gpu.product"
	gpuDriverLabel = "nvidia.com/cuda.driver-version.full"

	concurrentNodeReads = 8
)

var nodeKind = corev1.SchemeGroupVersion.WithKind("Node")

type gpu struct{ model, driver string }

// readNodes fetches only the metadata of only the nodes in use.
func (r *reader) readNodes(ctx context.Context) {
	type result struct {
		node metav1.PartialObjectMetadata
		err  error
	}
	results := map[string]*result{"": {}}
	var group errgroup.Group
	group.SetLimit(concurrentNodeReads)
	for _, p := range r.pods {
		if name := p.Spec.NodeName; results[name] == nil {
			found := &result{}
			found.node.SetGroupVersionKind(nodeKind)
			results[name] = found
			group.Go(func() error {
				found.err = r.Get(ctx, client.ObjectKey{Name: name}, &found.node)
				return nil
			})
		}
	}
	_ = group.Wait()
	for _, p := range r.pods {
		if found := results[p.Spec.NodeName]; r.optional(found.err, "get nodes", "GPU models and drivers are") {
			p.gpu = gpuOf(found.node.Labels)
		}
	}
}

func gpuOf(labels map[string]string) gpu {
	found := gpu{
		model: cmp.Or(labels[gpuModelLabel], labels["cloud.google.com/gke-accelerator"], labels["karpenter.k8s.aws/instance-gpu-name"],
			labels["eks.amazonaws.com/instance-gpu-name"], labels["amd.com/gpu.product-name"]),
		driver: cmp.Or(labels[gpuDriverLabel], labels["amd.com/gpu.driver-version"]),
	}
	// Older releases of GPU feature discovery give the driver's version only in parts.
	if major := labels["nvidia.com/cuda.driver.major"]; found.driver == "" && major != "" {
		found.driver = major
		for _, part := range []string{labels["nvidia.com/cuda.driver.minor"], labels["nvidia.com/cuda.driver.rev"]} {
			if part != "" {
				found.driver += "." + part
			}
		}
	}
	return found
}
