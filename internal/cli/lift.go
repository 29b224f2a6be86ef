package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
)

func newLift(streams Streams) *cobra.Command {
	var cluster clusterFlags
	var everywhere bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "lift",
		Short: "Lift every rate limit that whyslow set, as before an uninstall",
		Long: `Delete the Mitigation of each rate limit, wait until the operator has taken the limit back, and list it.
Also list what stays: limits that came from Git, isolated pods, separated pools and paused syncs.

The operator must be running. The Helm chart runs this by itself before an uninstall.`,
		Example: "  kubectl whyslow lift --all-namespaces",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, namespace, err := cluster.load()
			if err != nil {
				return err
			}
			if everywhere {
				namespace = metav1.NamespaceAll
			}
			scheme := runtime.NewScheme()
			if err := v1alpha1.AddToScheme(scheme); err != nil {
				return err
			}
			c, err := client.NewWithWatch(config, client.Options{Scheme: scheme})
			if err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			return liftAll(ctx, c, namespace, streams.Out)
		},
	}
	cmd.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "in every namespace")
	cmd.Flags().DurationVar(&timeout, "timeout", 2*time.Minute, "how long to wait for the operator")
	cluster.addFlags(cmd)
	return cmd
}

func liftAll(ctx context.Context, c client.WithWatch, namespace string, out io.Writer) error {
	var list v1alpha1.MitigationList
	if err := c.List(ctx, &list, client.InNamespace(namespace)); err != nil && !meta.IsNoMatchError(err) {
		return err
	}
	lines, failures := make([]string, len(list.Items)), make([]error, len(list.Items))
	var lifting errgroup.Group
	for i := range list.Items {
		switch m := &list.Items[i]; {
		case m.Spec.Action.RateLimit != nil && (holdsOwnChange(m) || m.Status.AppliedAt == nil && !m.Status.Phase.Ended()):
			lifting.Go(func() error {
				lines[i], failures[i] = lift(ctx, c, m, list.ResourceVersion)
				return nil
			})
		default:
			lines[i] = whatStays(m)
		}
	}
	_ = lifting.Wait()
	_, _ = io.WriteString(out, cmp.Or(strings.Join(lines, ""), "No rate limit was lifted.\n"))
	return errors.Join(failures...)
}

// lift watches the deletion, since only the Mitigation's last status says whether the undo was made.
func lift(ctx context.Context, c client.WithWatch, m *v1alpha1.Mitigation, version string) (string, error) {
	name, objects := describeMitigation(m), objectsOf(m)
	changes, err := c.Watch(ctx, &v1alpha1.MitigationList{}, client.InNamespace(m.Namespace), client.MatchingFields{"metadata.name": m.Name},
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: version}})
	if err != nil {
		return "", err
	}
	defer changes.Stop()
	if err := c.Delete(ctx, m, client.Preconditions{UID: &m.UID}); client.IgnoreNotFound(err) != nil {
		return "", fmt.Errorf("lifting %s: %w", name, err)
	}
	conditions := m.Status.Conditions
	for change := range changes.ResultChan() {
		last, ok := change.Object.(*v1alpha1.Mitigation)
		if ok {
			conditions = last.Status.Conditions
		}
		if !ok || change.Type != watch.Deleted && !isUndone(last) {
			continue
		}
		ready := cmp.Or(meta.FindStatusCondition(last.Status.Conditions, v1alpha1.ConditionReady), &metav1.Condition{})
		switch {
		case last.Status.Intent == nil:
			return fmt.Sprintf("Withdrew %s, which had not begun.\n", name), nil
		case isUndone(last) && last.Status.Undo.Result == v1alpha1.UndoMade:
			return fmt.Sprintf("Lifted the rate limit %s.\n", name), nil
		}
		return "", fmt.Errorf("%s is deleted, but its limit may remain in %s. %s", name, objects, ready.Message)
	}
	if stalled := meta.FindStatusCondition(conditions, v1alpha1.ConditionStalled); stalled != nil && stalled.Status == metav1.ConditionTrue {
		return "", fmt.Errorf("%s is not lifted. %s", name, stalled.Message)
	}
	if busy := meta.FindStatusCondition(conditions, v1alpha1.ConditionReconciling); busy != nil && busy.Status == metav1.ConditionTrue {
		return "", fmt.Errorf("%s is still being lifted; run this again later. %s", name, busy.Message)
	}
	return "", fmt.Errorf("%s was not lifted in time; check that the operator runs, and run this again", name)
}

func whatStays(m *v1alpha1.Mitigation) string {
	var what string
	switch action := m.Spec.Action; {
	case meta.IsStatusConditionTrue(m.Status.Conditions, v1alpha1.ConditionSyncPaused):
		what = "a paused sync. Commit its change, or resume the sync by hand"
	case action.RateLimit != nil && m.Status.Intent == nil && m.Status.AppliedAt != nil && m.Status.Phase != v1alpha1.PhaseStale:
		what = "a rate limit that came from Git. Revert its commit"
	case (action.Isolate != nil || action.SeparateTraffic != nil) && holdsOwnChange(m):
		what = "its change to " + objectsOf(m) + ". To take that back, delete the Mitigation while the operator runs"
	default:
		return ""
	}
	return fmt.Sprintf("Stays: of %s, %s.\n", describeMitigation(m), what)
}

func isUndone(m *v1alpha1.Mitigation) bool { return m.Status.Undo != nil && m.Status.Phase.Ended() }

// holdsOwnChange reports a change that whyslow wrote and has not taken back.
func holdsOwnChange(m *v1alpha1.Mitigation) bool {
	return m.Status.Intent != nil && len(m.Status.Intent.Record.Objects) > 0 && !isUndone(m)
}

func describeMitigation(m *v1alpha1.Mitigation) string {
	return fmt.Sprintf("%s/%s on %s", m.Namespace, m.Name, m.Spec.TargetRef.Name)
}

func objectsOf(m *v1alpha1.Mitigation) string {
	var names []string
	for _, object := range cmp.Or(m.Status.Intent, &v1alpha1.Intent{}).Record.Objects {
		names = append(names, object.String())
	}
	return strings.Join(names, ", ")
}
