package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/collect/scrape"
	"whyslow.dev/whyslow/internal/history/snapshot"
	"whyslow.dev/whyslow/internal/investigation"
	"whyslow.dev/whyslow/internal/workload"
)

// operatorPatience is how long an operator may take to pick up an investigation before it counts as absent.
const operatorPatience = 5 * time.Second

// keepFor lets an investigation of Friday night be read on Monday.
const keepFor = "72h"

// errNoOperator says that an investigation could be created, and nothing took it up.
var errNoOperator = errors.New("the operator does not answer in this namespace")

// create opens an investigation, and waits until the operator has begun it. It leaves none behind that it has not.
func create(ctx context.Context, c client.Client, asked *v1alpha1.LatencyInvestigation, annotations map[string]string) (*v1alpha1.LatencyInvestigation, error) {
	const longestPrefix = 50
	inv := &v1alpha1.LatencyInvestigation{Spec: asked.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: asked.Namespace, GenerateName: strings.TrimRight(asked.Name[:min(len(asked.Name), longestPrefix)], ".-") + "-", Annotations: annotations,
	}}
	if err := c.Create(ctx, inv); err != nil {
		return nil, err
	}
	err := wait.PollUntilContextTimeout(ctx, pollInterval/2, operatorPatience, true, func(ctx context.Context) (bool, error) {
		err := c.Get(ctx, client.ObjectKeyFromObject(inv), inv)
		return inv.Status.StartedAt != nil, err
	})
	if err != nil {
		discard(ctx, c, inv)
		return nil, cmp.Or(ctx.Err(), errNoOperator)
	}
	return inv, nil
}

// discard deletes an investigation of the plugin's own. If it stays, it expires.
func discard(ctx context.Context, c client.Client, inv *v1alpha1.LatencyInvestigation) {
	_ = c.Delete(context.WithoutCancel(ctx), inv)
}

// forOwnUse are the annotations of an investigation that is no answer to anyone.
var forOwnUse = map[string]string{v1alpha1.KeepForAnnotation: "5m", v1alpha1.QuietAnnotation: "true"}

// openInvestigation asks the operator. It returns nil where there is none, or the user may not use it.
func (d *diagnose) openInvestigation(ctx context.Context, asked *v1alpha1.LatencyInvestigation) (inquiry, error) {
	annotations, ownUse := map[string]string{v1alpha1.KeepForAnnotation: keepFor}, d.leastRequests > 0
	if ownUse {
		annotations = forOwnUse
	}
	inv, err := create(ctx, d.connected, asked, annotations)
	switch {
	case errors.Is(err, errNoOperator):
		d.note("The operator does not answer in this namespace, so the pods are sampled from here.")
		fallthrough
	case workload.IsAbsent(err) || apierrors.IsForbidden(err):
		return nil, nil //nolint:nilnil // no operator is no error
	case err != nil:
		return nil, fmt.Errorf("opening an investigation: %w; --local does without the operator", err)
	case !ownUse:
		d.note("Opened investigation/%s, which is kept for %s.", inv.Name, keepFor)
	}
	return d.followInvestigation(inv.Namespace, inv.Name), nil
}

// unseen are the reasons for which the operator has no metrics, where a user's own connection may have some.
var unseen = []string{scrape.ReasonBlocked, scrape.ReasonHostNetwork, "NoData"}

// orElse turns to another inquiry once the operator has said that it cannot see the target.
func (d *diagnose) orElse(current inquiry, begin func() (inquiry, error)) inquiry {
	return func(ctx context.Context) (answer, bool, error) {
		a, final, err := current(ctx)
		if err != nil || begin == nil || a.LatencyInvestigation == nil {
			return a, final, err
		}
		ready := meta.FindStatusCondition(a.Status.Conditions, v1alpha1.ConditionReady)
		if blind := ready != nil && slices.Contains(unseen, ready.Reason); !blind && (!final || d.leastRequests == 0 || a.evidence != nil) {
			return a, final, nil
		} else if blind {
			d.note("The operator has no metrics of it (%s), so they are read from here. whyslow doctor says how to mend that.", ready.Reason)
		}
		discard(ctx, d.connected, a.LatencyInvestigation)
		current, err = begin()
		begin = nil
		return answer{}, false, err
	}
}

var errAlreadyJudged = errors.New("an investigation is shown as it was judged; name the workload to ask with other times or objectives")

// hasOtherObjectives is false for an investigation that cannot be read, which followInvestigation explains.
func hasOtherObjectives(ctx context.Context, c client.Reader, key client.ObjectKey, asked []v1alpha1.Objective) bool {
	var stored v1alpha1.LatencyInvestigation
	return c.Get(ctx, key, &stored) == nil && !slices.EqualFunc(stored.Spec.Objectives, asked, sameObjective)
}

// sameObjective takes two that are valid, however each is written.
func sameObjective(a, b v1alpha1.Objective) bool {
	quantileA, limitA, _ := a.Parse()
	quantileB, limitB, _ := b.Parse()
	return a.Metric == b.Metric && quantileA == quantileB && limitA == limitB
}

// followInvestigation reads the operator's answer. With --watch it has a finished investigation run again.
func (d *diagnose) followInvestigation(namespace, name string) inquiry {
	cluster := d.connected
	return func(ctx context.Context) (answer, bool, error) {
		inv := &v1alpha1.LatencyInvestigation{}
		if err := cluster.Get(ctx, types.NamespacedName{Namespace: namespace, Name: name}, inv); meta.IsNoMatchError(err) {
			return answer{}, false, fmt.Errorf("the operator is not installed, so there is no investigation/%s; name a workload, such as deploy/chat", name)
		} else if err != nil {
			return answer{}, false, err
		}
		inv.TypeMeta, inv.ManagedFields = investigation.New().TypeMeta, nil
		s := &inv.Status
		if !inv.StatusIsCurrent() || s.Verdict == "" && s.ConcludedAt == nil {
			return answer{}, false, nil
		}
		if ready := meta.FindStatusCondition(s.Conditions, v1alpha1.ConditionReady); ready != nil {
			s.Summary = cmp.Or(s.Summary, ready.Message)
		}
		a, final := answer{LatencyInvestigation: inv}, s.ConcludedAt != nil
		if final && d.wantsEvidence {
			addRecords(ctx, cluster, &a)
		}
		if final && d.watch && time.Since(s.ConcludedAt.Time) > watchInterval {
			patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.RerunAnnotation, time.Now().UTC().Format(time.RFC3339))
			return a, true, cluster.Patch(ctx, inv.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
		}
		return a, final, nil
	}
}

// addRecords adds what a report shows beyond the status. A record that cannot be read costs only its part of the report.
func addRecords(ctx context.Context, cluster client.Reader, a *answer) {
	var err error
	if a.evidence, err = snapshot.Judged(ctx, cluster, a.LatencyInvestigation); err != nil {
		a.Status.Caveats = append(a.Status.Caveats, fmt.Sprintf("There are no charts: %v. With --local, they are drawn from new samples.", err))
	}
	var list v1alpha1.MitigationList
	if err := cluster.List(ctx, &list, client.InNamespace(a.Namespace)); apierrors.IsForbidden(err) {
		a.Status.Caveats = append(a.Status.Caveats, "You may not list Mitigations, so any fix that was applied is left out.")
	}
	a.mitigations = slices.DeleteFunc(list.Items, func(m v1alpha1.Mitigation) bool { return m.Spec.Investigation != a.Name })
}

// addAftermath lets a report run on past its diagnosis, through each action to the recovery. Where that cannot be read, the charts end early.
func (d *diagnose) addAftermath(ctx context.Context, a *answer) {
	// lead and tail are what is shown before the trouble, and after the last that was done about it.
	const lead, tail, justNow = 15 * time.Minute, 45 * time.Minute, 10 * time.Second
	s := &a.Status
	if s.ConcludedAt == nil || time.Since(s.ConcludedAt.Time) < justNow && len(a.mitigations) == 0 || s.Verdict != v1alpha1.VerdictDegraded || s.Window == nil {
		return
	}
	last := s.Window.End.Time
	for _, m := range a.mitigations {
		if at := cmp.Or(m.Status.EndedAt, m.Status.AppliedAt); at != nil && at.After(last) {
			last = at.Time
		}
	}
	later := &v1alpha1.LatencyInvestigation{ObjectMeta: a.ObjectMeta, Spec: *a.Spec.DeepCopy()}
	later.Spec.ApprovedActions, later.Spec.Baseline, later.Spec.Timeout = nil, nil, &metav1.Duration{Duration: shortestTimeout}
	if later.Spec.Window = (&v1alpha1.TimeRange{Start: stamp(cmp.Or(s.Onset, s.Window.Start).Add(-lead))}); time.Since(last) > tail {
		later.Spec.Window.End = stamp(last.Add(tail))
	}
	again := *d
	again.streams.Err, again.leastRequests, again.watch = io.Discard, 1, false
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ask, err := again.ask(ctx, later)
	if err != nil {
		return
	}
	whole, _ := again.follow(ctx, ask)
	if whole.LatencyInvestigation != nil && whole.Status.StartedAt != nil {
		discard(ctx, d.connected, whole.LatencyInvestigation)
	}
	// A sample taken from here just now does not hold the incident.
	if whole.evidence != nil {
		if t := investigation.TimelineOf(a.LatencyInvestigation, whole.evidence); t.Span != nil {
			a.evidence = whole.evidence
		}
	}
}
