package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
)

func newDetach(streams Streams) *cobra.Command {
	var cluster clusterFlags
	var everywhere bool
	cmd := &cobra.Command{
		Use:   "detach",
		Short: "Remove whyslow's finalizers, once the operator is uninstalled",
		Long: `Remove whyslow's finalizers from Mitigations and LatencyExperiments. With no operator, they would block the deletion
of a namespace. The Helm chart runs this by itself.

Nothing is undone: a rate limit that a Mitigation added stays. To lift it, delete the Mitigation while the operator runs.`,
		Example: "  kubectl whyslow detach --all-namespaces",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, namespace, err := cluster.client()
			if err != nil {
				return err
			}
			if everywhere {
				namespace = metav1.NamespaceAll
			}
			for _, kind := range []string{"Mitigation", "LatencyExperiment"} {
				if err == nil {
					err = retry.RetryOnConflict(retry.DefaultBackoff, func() error { return detach(cmd.Context(), c, namespace, kind, streams.Out) })
				}
			}
			return err
		},
	}
	cmd.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "in every namespace")
	cluster.addFlags(cmd)
	return cmd
}

func detach(ctx context.Context, c client.Client, namespace, kind string, out io.Writer) error {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind + "List"))
	if err := c.List(ctx, &list, client.InNamespace(namespace)); meta.IsNoMatchError(err) {
		return nil
	} else if err != nil {
		return err
	}
	for _, before := range list.Items {
		before.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
		after := before.DeepCopy()
		after.Finalizers = slices.DeleteFunc(after.Finalizers, func(name string) bool { return strings.HasPrefix(name, v1alpha1.GroupVersion.Group+"/") })
		if len(after.Finalizers) == len(before.Finalizers) {
			continue
		}
		if err := c.Patch(ctx, after, client.MergeFromWithOptions(&before, client.MergeFromWithOptimisticLock{})); client.IgnoreNotFound(err) != nil {
			return err
		}
		_, _ = fmt.Fprintf(out, "Detached %s %s/%s.\n", kind, before.Namespace, before.Name)
	}
	return nil
}
