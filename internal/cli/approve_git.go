package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/mitigation/action"
	"whyslow.dev/whyslow/internal/mitigation/gitops"
	"whyslow.dev/whyslow/internal/mitigation/gitops/checkout"
)

// gitFlags say where in a checkout an approval goes.
type gitFlags struct {
	dir, values string
	paths       []string
}

func (g *gitFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&g.dir, "git", "", "write the change and its Mitigation into this folder of a checkout, for you to commit")
	flags.StringVar(&g.values, "git-values", "", "with --git: the file in that folder that holds the chart's values")
	flags.StringArrayVar(&g.paths, "git-path", nil, "with --git-values: where a change goes, as PATH or FIELD=PATH, such as vllm.extraArgs; repeatable")
}

func (g *gitFlags) isGiven() bool { return g.dir != "" || g.values != "" || len(g.paths) > 0 }

// commit writes into the checkout. A chart has no place for the Mitigation, which is then created in the cluster and waits there.
func (a *approve) commit(ctx context.Context, c client.Client, m *v1alpha1.Mitigation) error {
	if a.git.dir == "" || (a.git.values == "") != (len(a.git.paths) == 0) {
		return errors.New("give --git DIR alone, or for a chart all of --git DIR --git-values FILE --git-path PATH")
	}
	folder, err := checkout.Open(a.git.dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	writes, exists, err := writesFor(ctx, c, m)
	if err != nil {
		return err
	}
	if a.git.values != "" {
		err = a.git.setValues(folder, writes)
	} else {
		err = editManifests(folder, m, writes)
	}
	if err != nil {
		return err
	}
	files, diff, err := folder.Save(a.dryRun)
	if err != nil {
		return err
	}
	creates, next := a.git.values != "" && !exists, "The change is verified once it has been synced."
	waits := m.Spec.GitOps == "" || m.Spec.GitOps == v1alpha1.GitOpsWait
	if creates && waits && len(writes) > 0 && !slices.ContainsFunc(writes, isOwned) {
		creates, next = false, "No Mitigation was created: with no Argo CD, Flux or Helm release to wait for, it would change the cluster at once.\n"+
			"To have the change verified, approve it again without --git once it is deployed."
	}
	switch list := strings.Join(files, "\n  "); {
	case len(files) == 0:
		_, _ = fmt.Fprintf(a.streams.Err, "%s holds the change already.\n", a.git.dir)
	case a.dryRun:
		_, _ = fmt.Fprintf(a.streams.Err, "Would write, in %s:\n  %s\n", a.git.dir, list)
	default:
		_, _ = fmt.Fprintf(a.streams.Err, "Wrote, in %s:\n  %s\nReview and commit them. %s\n", a.git.dir, list, next)
	}
	if a.dryRun || folder.Unrendered {
		_, _ = fmt.Fprint(a.streams.Out, diff)
	}
	if folder.Unrendered && len(files) > 0 {
		_, _ = fmt.Fprintln(a.streams.Err, "The folder could not be rendered here, so check the result with your own tools before you commit.")
	}
	if !creates || a.dryRun {
		return nil
	}
	_, _ = fmt.Fprintln(a.streams.Err, "Values have no place for the Mitigation, so it is created in the cluster, to verify the change.")
	return a.submit(ctx, c, m)
}

// isOwned reports whether a Mitigation would leave the write to an owner.
func isOwned(w action.Write) bool {
	return w.Before != nil && gitops.OwnerOf(w.Before.GroupVersionKind().GroupKind(), w.Before) != gitops.Owner{}
}

// writesFor takes over the spec of a Mitigation that exists already, as one that paused a sync does: a spec cannot change.
func writesFor(ctx context.Context, c client.Client, m *v1alpha1.Mitigation) (writes []action.Write, exists bool, err error) {
	var live v1alpha1.Mitigation
	var record v1alpha1.UndoRecord
	if err = c.Get(ctx, client.ObjectKeyFromObject(m), &live); client.IgnoreNotFound(err) != nil {
		return nil, false, fmt.Errorf("reading the Mitigation: %w", err)
	}
	m.Spec.DryRun = false
	if exists = err == nil; exists {
		m.Spec = live.Spec
	}
	if intent := live.Status.Intent; intent != nil {
		record = intent.Record
		action.Migrate(&record, m.Spec.Action, live.Status.Writes)
	}
	writes, err = action.ForSource(ctx, c, action.Request{Mitigation: m, Target: m.Spec.TargetRef, Container: m.Spec.Container, Action: m.Spec.Action, Record: record, Now: time.Now()})
	return writes, exists, err
}

func editManifests(folder *checkout.Checkout, m *v1alpha1.Mitigation, writes []action.Write) error {
	name := "whyslow-" + m.Name
	var added []*unstructured.Unstructured
	for _, w := range writes {
		if w.Before == nil {
			added = append(added, w.After)
		} else if err := folder.Edit(name, w.Before, w.After); err != nil {
			return err
		}
	}
	metav1.SetMetaDataAnnotation(&m.ObjectMeta, v1alpha1.InGitAnnotation, "true")
	manifest, err := runtime.DefaultUnstructuredConverter.ToUnstructured(m)
	if err != nil {
		return err
	}
	return folder.Add(name, &unstructured.Unstructured{Object: manifest}, added...)
}

func (g *gitFlags) setValues(folder *checkout.Checkout, writes []action.Write) error {
	paths := map[string]string{}
	for _, given := range g.paths {
		field, path, isNamed := strings.Cut(given, "=")
		if !isNamed || strings.Contains(field, "[") {
			field, path = "", given
		}
		paths[field] = path
	}
	var changes []v1alpha1.Change
	// A setting in a ConfigMap shows in the launch of the workload, whose write comes last.
	objects := map[v1alpha1.Change]*unstructured.Unstructured{}
	for _, w := range writes {
		if w.Before == nil {
			return fmt.Errorf("the action adds %s, which no chart value can; use --git with a folder of manifests", w.Object)
		}
		for _, change := range w.Changes {
			// The chart makes the template, and restarts its pods, in its own way.
			if !strings.HasPrefix(change.Field, "spec.template") && !strings.HasPrefix(change.Field, "spec.strategy") && !slices.Contains(changes, change) {
				changes, objects[change] = append(changes, change), w.Before
				if w.Object.Kind == "ConfigMap" {
					objects[change] = writes[len(writes)-1].Before
				}
			}
		}
	}
	onlyFlags := !slices.ContainsFunc(changes, func(c v1alpha1.Change) bool { return !strings.HasPrefix(c.Field, "--") })
	for _, change := range changes {
		path, isNamed := paths[change.Field]
		if !isNamed && (len(changes) == 1 || onlyFlags) {
			path = paths[""]
		}
		if path == "" {
			return fmt.Errorf("say where %s goes: --git-path=%s=PATH", change.Field, change.Field)
		}
		if err := folder.SetValue(g.values, path, objects[change], change); err != nil {
			return err
		}
	}
	return nil
}
