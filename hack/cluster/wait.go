package cluster

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// awaitTimeout is generous, since it is reached only when something is wrong.
	awaitTimeout  = 2 * time.Minute
	awaitInterval = 400 * time.Millisecond
)

// Await calls check until it returns nil. After two minutes, or when ctx ends,
// it returns check's last error, which should therefore say what was seen.
func Await(ctx context.Context, check func() error) error {
	timeout := time.After(awaitTimeout)
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		case <-timeout:
			return fmt.Errorf("still, after %s: %w", awaitTimeout, err)
		case <-time.After(awaitInterval):
		}
	}
}

// AwaitRollout waits until a Deployment's pods are all current and ready. It builds
// their images first, which may take longer than a rollout is given.
func (c *Cluster) AwaitRollout(ctx context.Context, namespace, name string) error {
	deployment, err := c.Client.AppsV1().Deployments(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	for _, container := range deployment.Spec.Template.Spec.Containers {
		if _, err := c.Pull(ctx, container.Image); err != nil {
			return err
		}
	}
	if _, err := c.Kubectl(ctx, "", "rollout", "status", "deployment/"+name, "--namespace", namespace, "--timeout", awaitTimeout.String()); err != nil {
		logs, _ := c.Kubectl(ctx, "", "logs", "deployment/"+name, "--namespace", namespace, "--all-pods", "--tail=20") // logs holds any error.
		return fmt.Errorf("%w\n%s", err, logs)
	}
	return nil
}
