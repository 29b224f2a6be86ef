// Package scenario stages incidents in the local cluster, for the demo and the
// end-to-end tests: the operator, a simulated vLLM service, and load on it.
package scenario

import (
	"context"
	"path/filepath"

	"whyslow.dev/whyslow/hack/cluster"
	"whyslow.dev/whyslow/hack/tools"
)

// Where config/default puts the operator. Its ServiceAccount has its Deployment's name.
const (
	OperatorNamespace = "whyslow-system"
	OperatorName      = "whyslow-manager"
)

// InstallOperator installs whyslow with every feature, and waits until it is ready.
func InstallOperator(ctx context.Context, c *cluster.Cluster) error {
	root, err := tools.Root(ctx)
	if err != nil {
		return err
	}
	if _, err := c.Kubectl(ctx, "", "apply", "--kustomize", filepath.Join(root, "config", "full")); err != nil {
		return err
	}
	if _, err := c.Kubectl(ctx, "", "wait", "crd", "--all", "--for=condition=Established", "--timeout=2m"); err != nil {
		return err
	}
	return c.AwaitRollout(ctx, OperatorNamespace, OperatorName)
}
