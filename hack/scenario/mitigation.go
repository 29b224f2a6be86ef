package scenario

import (
	"context"
	"encoding/json"
	"fmt"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/hack/cluster"
)

// AwaitMitigation returns the named Mitigation once it is as wanted.
func AwaitMitigation(ctx context.Context, c *cluster.Cluster, namespace, name string, wanted func(*v1alpha1.Mitigation) bool) (m *v1alpha1.Mitigation, err error) {
	err = cluster.Await(ctx, func() error {
		body, err := c.Client.Discovery().RESTClient().Get().AbsPath("/apis", v1alpha1.GroupVersion.String()).
			Namespace(namespace).Resource("mitigations").Name(name).DoRaw(ctx)
		if err != nil {
			return err
		}
		m = &v1alpha1.Mitigation{}
		if err := json.Unmarshal(body, m); err != nil {
			return err
		}
		if !wanted(m) {
			return fmt.Errorf("mitigation %s is %q, with the conditions %v", name, m.Status.Phase, m.Status.Conditions)
		}
		return nil
	})
	return m, err
}

// Settled reports that a Mitigation has reached a final phase.
func Settled(m *v1alpha1.Mitigation) bool { return m.Status.Phase.Ended() }
