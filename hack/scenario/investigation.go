package scenario

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/hack/cluster"
)

// AwaitInvestigation returns the named investigation once its current run is as wanted.
func AwaitInvestigation(ctx context.Context, c *cluster.Cluster, namespace, name string,
	wanted func(*v1alpha1.LatencyInvestigation) bool,
) (inv *v1alpha1.LatencyInvestigation, err error) {
	err = cluster.Await(ctx, func() error {
		body, err := c.Client.Discovery().RESTClient().Get().AbsPath("/apis", v1alpha1.GroupVersion.String()).
			Namespace(namespace).Resource("latencyinvestigations").Name(name).DoRaw(ctx)
		if err != nil {
			return err
		}
		inv = &v1alpha1.LatencyInvestigation{}
		if err := json.Unmarshal(body, inv); err != nil {
			return err
		}
		current := inv.Status.ObservedGeneration == inv.Generation && inv.Status.ObservedRerun == inv.Annotations[v1alpha1.RerunAnnotation]
		if !current || !wanted(inv) {
			return fmt.Errorf("investigation %s is %q (%s), with the conditions %v", name, inv.Status.Verdict, inv.Status.Summary, inv.Status.Conditions)
		}
		return nil
	})
	return inv, err
}

// Ready reports that an investigation has its final answer.
func Ready(inv *v1alpha1.LatencyInvestigation) bool {
	return meta.IsStatusConditionTrue(inv.Status.Conditions, v1alpha1.ConditionReady)
}

// Stalled reports that an investigation can reach no answer.
func Stalled(inv *v1alpha1.LatencyInvestigation) bool {
	return meta.IsStatusConditionTrue(inv.Status.Conditions, v1alpha1.ConditionStalled)
}

// Ended reports that an investigation is Ready or Stalled.
func Ended(inv *v1alpha1.LatencyInvestigation) bool { return Ready(inv) || Stalled(inv) }
