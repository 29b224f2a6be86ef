// Package experiment carries out a LatencyExperiment on copies of its target.
// It keeps no state: each step follows from the experiment's status and the Jobs that exist, so it resumes after any restart.
package experiment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/experiment/compare"
	"whyslow.dev/whyslow/internal/mitigation/approval"
)

// +kubebuilder:rbac:groups=whyslow.dev,resources=latencyexperiments,verbs=get;list;watch
// +kubebuilder:rbac:groups=whyslow.dev,resources=latencyexperiments/status;latencyinvestigations/status,verbs=patch
// +kubebuilder:rbac:groups=whyslow.dev,resources=latencyinvestigations,verbs=get
// +kubebuilder:rbac:groups=batch,resources=jobs,verbs=list;create;delete
// +kubebuilder:rbac:groups=networking.k8s.io,resources=networkpolicies,verbs=create
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=create
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=list
// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create
// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=mutatingwebhookconfigurations,resourceNames=whyslow-experiments,verbs=get;update

// maxInterruptions ends an experiment that never gets to finish a run.
const maxInterruptions = 10

// Runner takes experiments forward.
type Runner struct {
	// Client is uncached. It reads, and deletes an experiment's Jobs; whatever is created, is created for the requester.
	Client client.Client
	Stamps *approval.Stamps
	// Image is whyslow's own, which the load Jobs run.
	Image Image
}

// Activity says what an unfinished experiment is doing.
type Activity struct{ Reason, Message string }

// An ending gives an experiment a verdict before its runs are done.
type ending struct {
	verdict v1alpha1.ExperimentVerdict
	evidence.Problem
}

// An interruption makes a run begin again.
type interruption struct{ why string }

func (i *interruption) Error() string { return i.why }

// Advance takes one step, and records it in exp.Status, which the caller must store before the next.
// The experiment is over once its ConcludedAt is set. An error is one that may pass.
func (r *Runner) Advance(ctx context.Context, exp *v1alpha1.LatencyExperiment, now time.Time) (Activity, error) {
	status, cleaning := &exp.Status, Activity{"CleaningUp", "Removing the experiment's pods."}
	owned, err := listChildren(ctx, r.Client, exp)
	if err != nil {
		return Activity{}, err
	}
	if status.Verdict != "" {
		if gone, err := owned.keepOnly(ctx, r.Client, nil); err != nil || !gone {
			return cleaning, err
		}
		if err := r.tellInvestigation(ctx, exp); err != nil {
			return cleaning, err
		}
		status.ConcludedAt = &metav1.Time{Time: now}
		return Activity{}, nil
	}

	activity, err := r.step(ctx, exp, owned, now)
	if again, ok := errors.AsType[*interruption](err); ok {
		if status.Interruptions++; status.Interruptions <= maxInterruptions {
			return Activity{"Interrupted", "The run begins again: " + again.why + "."}, nil
		}
		err = refusal("TooManyInterruptions", "runs were interrupted %d times; the last time, %s", status.Interruptions, again.why)
	}
	if end := endingOf(err); end != nil {
		status.Verdict, status.Reason, status.Summary, err = end.verdict, end.Reason, end.Message, nil
	}
	if status.Verdict != "" {
		return cleaning, nil
	}
	return activity, err
}

func endingOf(err error) *ending {
	if problem, ok := errors.AsType[*evidence.Problem](err); ok {
		return &ending{v1alpha1.ExperimentInvalid, *problem}
	}
	end, _ := errors.AsType[*ending](err)
	return end
}

func (r *Runner) step(ctx context.Context, exp *v1alpha1.LatencyExperiment, owned children, now time.Time) (Activity, error) {
	requester, err := r.Stamps.Verify(ctx, exp)
	if err != nil {
		return Activity{}, err
	}
	p, err := readPlan(ctx, r.Client, exp)
	if err != nil {
		return Activity{}, err
	}
	if exp.Status.StartedAt == nil {
		return Activity{"Starting", "The target can be copied."}, r.begin(ctx, p, requester, now)
	}
	if p.hash() != exp.Status.BaselineHash {
		return Activity{}, refusal("TargetChanged", "the target's pod template, or a ConfigMap that the runs depend on, changed during the experiment; create it again")
	}
	runs, err := compare.RunsOf(exp)
	if err != nil {
		return Activity{}, err
	}
	slots := p.nextSlots(runs)
	if len(slots) == 0 {
		return Activity{}, p.conclude(runs)
	}
	current := p.jobNames(slots)
	gone, err := owned.keepOnly(ctx, r.Client, current)
	switch {
	case err != nil:
		return Activity{}, err
	case p.NeedsRoom && slices.ContainsFunc(current, func(name string) bool { return owned.jobs[name] != nil }):
		return Activity{}, &interruption{"the target needed room for a pod"}
	case p.NeedsRoom:
		return Activity{"GivingWay", "Waiting until the target's rollout is done, and all its pods have a node."}, nil
	case !gone:
		return Activity{"Running", "Waiting for the pods of the last run to go."}, nil
	}
	creator, err := r.Stamps.ClientFor(requester)
	if err != nil {
		return Activity{}, err
	}
	return (&round{plan: p, Runner: r, owned: owned, creator: creator, now: now}).advance(ctx, slots)
}

// begin checks all that can be checked without a pod, and freezes the baseline.
func (r *Runner) begin(ctx context.Context, p *plan, requester v1alpha1.Requester, now time.Time) error {
	// A copy shows the target's template to whoever can read Jobs.
	ref := p.target.Ref
	for _, needed := range []authorizationv1.ResourceAttributes{
		{Namespace: ref.Namespace, Verb: "create", Group: "batch", Resource: "jobs"},
		{Namespace: ref.Namespace, Verb: "get", Group: ref.APIGroup, Resource: strings.ToLower(ref.Kind) + "s", Name: ref.Name},
	} {
		if err := r.Stamps.Allow(ctx, requester, needed); err != nil {
			return err
		}
	}
	if err := p.checkInputs(); err != nil {
		return err
	}
	if err := p.checkIsolation(ctx, r.Client); err != nil {
		return err
	}
	p.Status.StartedAt, p.Status.BaselineHash, p.Status.Progress = &metav1.Time{Time: now}, p.hash(), p.progress()
	if p.Spec.Change != nil {
		p.Status.Change = &v1alpha1.Change{Field: p.change.Field, From: p.change.From, To: p.change.To}
	}
	return nil
}

func (p *plan) progress() string {
	if p.Spec.Capacity != nil {
		return fmt.Sprint(len(p.Status.Runs))
	}
	return fmt.Sprintf("%d/%d", len(p.Status.Runs), 2*p.Spec.Repetitions)
}
