// Package action works out, from live objects, what an action must write next, and how to take it back.
// Planning only reads. A caller plans, stores the record, applies the writes and plans again, until the action is in effect.
// No plan, message or error holds a secret.
package action

import (
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/analysis"
)

// Request is an approved action, and what is known of its progress.
type Request struct {
	// Mitigation gives the namespace, the name of any object that the action adds, and v1alpha1.InGitAnnotation.
	Mitigation metav1.Object
	Target     v1alpha1.TargetReference
	// TargetUID, if set, is the only object that counts as the target.
	TargetUID types.UID
	Container string
	Action    v1alpha1.Action
	GitOps    v1alpha1.GitOpsMode
	// Record is that of the last plan whose writes were begun.
	Record v1alpha1.UndoRecord
	// Unfinished means that the target has not been seen to hold the change yet, so no later action has had its turn.
	Unfinished bool
	// Stalled names the pods that do no work although they may be Ready.
	Stalled []string
	// Unattended means that nobody watches, so no step may take the last replica down.
	Unattended bool
	// Inherited are fields that another Mitigation holds for now. Whoever writes one takes over its earlier value.
	Inherited []v1alpha1.ReplacedField
	// BegunAt, if set, is when the action began. It stands in for a TargetUID that 10cac72 did not store.
	BegunAt, Now time.Time
}

// State compares the live objects with what an action was made for.
type State string

// The states.
const (
	// NotApplied means that the change is still to be made.
	NotApplied State = "NotApplied"
	// Applied means that it has been made, by anyone.
	Applied State = "Applied"
	// Stale means that something else has happened. Any writes only clean up.
	Stale State = "Stale"
)

// UndoReason is the reason for taking an action back.
type UndoReason string

// The reasons.
const (
	Harmful UndoReason = "Harmful"
	Expired UndoReason = "Expired"
	// LoadFits lifts a limit at a time that nobody chose.
	LoadFits UndoReason = "LoadFits"
	// Withdrawn is the deletion of a limit. Its rollout is followed, since old pods go on refusing.
	Withdrawn UndoReason = "Withdrawn"
	// Deleted removes what the action added, and keeps what it changed.
	Deleted UndoReason = "Deleted"
)

// Plan is the next step.
type Plan struct {
	State State
	// Message says what the writes do, what is waited for, or why the action is stale.
	Message string
	// Writes are due now, in order. Later are those that follow once these have taken effect.
	Writes, Later []Write
	// Record must be stored before any of the writes is applied.
	Record v1alpha1.UndoRecord
	// Restarts names the pods that the writes end.
	Restarts []string
	// ManagedByGitOps means that the writes belong in another source: they are to be published, and none applied.
	ManagedByGitOps bool
	// InEffect means that nothing is left to write or to wait for, except to resume a sync.
	InEffect bool
	// Paused is a reminder, for as long as a sync that the action paused has not been resumed.
	Paused string
	// TargetUID is that of the target, unless it is gone.
	TargetUID types.UID
	// Of an undo: TakesBack means that its writes do more than clear up. Skipped names what others have changed
	// since the action wrote it. Postponed says why it should not begin yet.
	TakesBack bool
	Skipped   []string
	Postponed string
}

// Summary describes all the writes, with secrets masked.
func (p *Plan) Summary() []v1alpha1.Write {
	var summary []v1alpha1.Write
	for _, w := range slices.Concat(p.Writes, p.Later) {
		summary = append(summary, w.Write)
	}
	return summary
}

// Unconfirmed is what to remember of the last write until it is answered. It is nil for a plan that does not
// make the change, and for an object that has no generation.
func (p *Plan) Unconfirmed() *v1alpha1.UnconfirmedWrite {
	if p.State != NotApplied || len(p.Writes) == 0 {
		return nil
	}
	last := p.Writes[len(p.Writes)-1]
	if last.Verb != verbPatch || last.Before.GetGeneration() == 0 {
		return nil
	}
	return &v1alpha1.UnconfirmedWrite{Object: last.Object, Generation: last.Before.GetGeneration()}
}

// action is one kind of change. Its methods fill in the planner's plan.
type action interface {
	forward(ctx context.Context, p *planner) error
	backward(ctx context.Context, p *planner, why UndoReason) error
}

func actionOf(a v1alpha1.Action) (action, error) {
	switch a.Type() {
	case v1alpha1.ActionRollback:
		return rollback(*a.Rollback), nil
	case v1alpha1.ActionRateLimit:
		return rateLimit(*a.RateLimit), nil
	case v1alpha1.ActionScale:
		return scale(*a.Scale), nil
	case v1alpha1.ActionReconfigure:
		return reconfigure(*a.Reconfigure), nil
	case v1alpha1.ActionIsolate:
		return isolate(a.Isolate.PodReference), nil
	case v1alpha1.ActionRestart:
		return restart(*a.Restart), nil
	case v1alpha1.ActionSeparateTraffic:
		return separateTraffic(*a.SeparateTraffic), nil
	}
	return nil, refuse("InvalidAction", "no action is set")
}

// Forward plans the next step of an action. The reader must be uncached. A refusal is a *evidence.Problem.
func Forward(ctx context.Context, r client.Reader, req Request) (*Plan, error) {
	a, err := actionOf(req.Action)
	if err != nil {
		return nil, err
	}
	p := newPlanner(r, req)
	if err := p.readTarget(ctx); err != nil {
		return nil, err
	}
	if err := a.forward(ctx, p); err != nil {
		return nil, err
	}
	if err := p.respectOwners(ctx); err != nil {
		return nil, err
	}
	if err := p.resume(ctx, false); err != nil {
		return nil, err
	}
	return p.finish(ctx)
}

// Backward plans the next step of taking an action back. It leaves alone whatever has changed since,
// and works without the target. It is done once the plan is InEffect.
func Backward(ctx context.Context, r client.Reader, req Request, why UndoReason) (*Plan, error) {
	a, err := actionOf(req.Action)
	if err != nil {
		return nil, err
	}
	p := newPlanner(r, req)
	p.State, p.InEffect = Applied, true
	if len(req.Record.Objects) == 0 {
		p.Message = "whyslow changed nothing"
		return &p.Plan, nil
	}
	p.undoing, p.Unattended = true, why == LoadFits || why == Expired
	if err := p.readTarget(ctx); IsTargetGone(err) {
		p.Message = "the target was deleted or replaced"
	} else if err != nil {
		return nil, err
	}
	if err := a.backward(ctx, p, why); err != nil {
		return nil, err
	}
	if err := p.respectOwnersInUndo(ctx, why); err != nil {
		return nil, err
	}
	p.TakesBack = slices.ContainsFunc(p.drafts, func(w *Write) bool {
		return w.Verb != verbPatch || slices.ContainsFunc(w.Changes, func(c v1alpha1.Change) bool { return !strings.HasPrefix(c.Field, "spec.strategy") })
	})
	if err := p.resume(ctx, !p.keepsChange); err != nil {
		return nil, err
	}
	return p.finish(ctx)
}

// Lifetime is how long an action lasts by its nature, and 0 for one that has no end.
func Lifetime(a v1alpha1.Action) time.Duration {
	switch {
	case a.Isolate == nil:
		return 0
	case a.Isolate.KeepFor == nil:
		return time.Hour
	}
	return a.Isolate.KeepFor.Duration
}

// Reversible reports whether Backward can restore what was there before.
func Reversible(a v1alpha1.Action) bool { return a.Rollback == nil && a.Restart == nil }

// StalledPods gives Request.Stalled from an investigation's findings.
func StalledPods(findings []v1alpha1.Finding) []string {
	var pods []string
	for _, f := range findings {
		if f.Cause == string(analysis.EngineStall) {
			pods = append(pods, f.Pods...)
		}
	}
	return pods
}
