package scenario

import (
	"context"
	"fmt"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/hack/cluster"
)

// AwaitMitigation returns the named Mitigation once it is as wanted.
func AwaitMitigation(ctx context.Context, c *cluster.Cluster, namespace, name string, wanted func(*v1alpha1.Mitigation) bool) (*v1alpha1.Mitigation, error) {
	return await(ctx, c, "mitigations", namespace, name, func(m *v1alpha1.Mitigation) error {
		if !wanted(m) {
			return fmt.Errorf("mitigation %s is %q, with the conditions %v", name, m.Status.Phase, m.Status.Conditions)
		}
		return nil
	})
}

// Settled reports that a Mitigation has reached a final phase.
func Settled(m *v1alpha1.Mitigation) bool { return m.Status.Phase.Ended() }
