// Package mitigation is the state machine of a Mitigation, in both directions, and decides what approvedActions approve.
// It is pure: Next says what to read or to write, and the reconciler does that.
package mitigation

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/mitigation/action"
)

const (
	// sampleLimit is the longest that an action waits for a measurement to compare its outcome with.
	sampleLimit = 15 * time.Second
	// rolloutPoll is how soon the end of a rollout is noticed, and soon the pause between two steps that follow each other.
	rolloutPoll = 2 * time.Second
	soon        = 500 * time.Millisecond
	// idleIntervals is how many intervals pass between two looks at something that takes people or Git to change.
	idleIntervals = 2
)

// Facts are what one pass has read so far. Each begins unset, and is filled in once Next has asked for it.
type Facts struct {
	Now time.Time
	// Interval is the time between two looks at a target.
	Interval time.Duration

	// Approver is in whose name writes are made. ApprovedTarget is the UID that the target had at the approval, if that is known.
	Approver       *v1alpha1.Requester
	ApprovedTarget types.UID
	Situation      *Situation
	// Plans has the plan for each reason to go back, and for "" the one that goes forward.
	Plans map[action.UndoReason]*action.Plan
	// Evidence is the target's, and Apart that of an isolated pod or a pool.
	Evidence, Apart *evidence.Evidence
	DryRunPassed    bool
	// HasTurn means that no other Mitigation can begin until this status is stored.
	HasTurn bool
	// Refusal is the definite no that the last step met.
	Refusal *evidence.Problem
}

// Op is what the reconciler does next.
type Op int

// After the first three the status is stored, and the pass is over. The others add a fact, and Next is asked again.
const (
	Wait Op = iota
	// Write stores the intent, and then sends the plan's writes.
	Write
	// Release takes the finalizer off.
	Release

	Identify
	ReadSituation
	Plan
	Measure
	MeasureApart
	DryRun
	// TakeTurn drops the Situation, which must be read again with the turn held.
	TakeTurn
)

// Step is an Op with its arguments.
type Step struct {
	Op Op
	// Request and Undo say what to plan.
	Request action.Request
	Undo    action.UndoReason
	// From is where a measurement begins.
	From time.Time
	// Plan is what to write, or to send as a dry run.
	Plan    *action.Plan
	Purpose v1alpha1.WritePurpose
	// Record is the way back as it stands before the write.
	Record v1alpha1.UndoRecord
	// RequeueAfter is when to look again, and 0 for never.
	RequeueAfter time.Duration
}

type machine struct {
	Facts
	m      *v1alpha1.Mitigation
	status *v1alpha1.MitigationStatus
	wait   time.Duration
}

// Next returns the next step, and the status to store if that step ends the pass. It changes neither argument.
func Next(m *v1alpha1.Mitigation, facts Facts) (Step, v1alpha1.MitigationStatus) {
	s := &machine{Facts: facts, m: m.DeepCopy()}
	s.status = &s.m.Status
	s.status.ObservedGeneration, s.status.Action = m.Generation, m.Spec.Action.Type()
	step := s.next()
	step.RequeueAfter = s.wait
	return step, *s.status
}

func (s *machine) next() Step {
	status, deleted := s.status, !s.m.DeletionTimestamp.IsZero()
	if status.Undo != nil && status.Phase.Ended() && !s.syncPaused() || deleted && status.Intent == nil {
		return s.release()
	}
	if s.holdsLimit() && s.isOthersLimit() && !deleted {
		return s.watchOthersLimit()
	}
	expired := status.Undo == nil && s.isPastExpiry() && !s.isOthersLimit()
	switch {
	case deleted && status.Undo == nil:
		s.beginUndo(v1alpha1.UndoDeleted, "The Mitigation was deleted.")
	case s.undoRequested():
		s.beginUndo(v1alpha1.UndoRequested, "The user "+s.m.Annotations[v1alpha1.UndoAnnotation]+" asked for it to be undone.")
	case expired && !hasWritten(s.m):
		s.beginUndo(v1alpha1.UndoExpired, timeIsUp)
	case status.Undo == nil && status.ExpiresAt != nil && !s.isPastExpiry():
		s.requeueAfter(status.ExpiresAt.Sub(s.Now))
	}
	switch {
	case s.Refusal != nil:
		return s.refuse(s.Refusal)
	case status.Undo != nil && status.Intent == nil:
		return s.endUndo("whyslow made no change", nil)
	case status.Phase.Ended() && !expired && !s.needsCleanup() && !s.awaitsLoad():
		return Step{}
	case s.Approver == nil:
		return Step{Op: Identify}
	}
	status.ApprovedBy, status.TargetUID = s.Approver.Username, cmp.Or(s.record().TargetUID, s.ApprovedTarget, status.TargetUID)
	switch {
	case status.Undo != nil:
		return s.backward()
	case expired:
		return s.undoUnlessPostponed(v1alpha1.UndoExpired, timeIsUp)
	case status.Phase.Ended() && !s.needsCleanup():
		return s.watchLimit()
	}
	return s.forward()
}

func (s *machine) isPastExpiry() bool {
	return s.status.ExpiresAt != nil && !s.Now.Before(s.status.ExpiresAt.Time)
}

func (s *machine) undoRequested() bool {
	return s.m.Annotations[v1alpha1.UndoAnnotation] != "" && s.status.Undo == nil && WhyNotUndone(s.m) == ""
}

// WhyNotUndone says why a request to undo a Mitigation would do nothing, or returns "".
func WhyNotUndone(m *v1alpha1.Mitigation) string {
	switch {
	case m.Status.Undo != nil:
		return "It was taken back already: " + m.Status.Undo.Message
	case m.Spec.Action.Rollback != nil:
		return "whyslow never rolls forward. kubectl rollout undo does."
	case !action.Reversible(m.Spec.Action):
		return "A restart cannot be undone."
	case !hasWritten(m) && m.Status.AppliedAt != nil:
		return notOurs
	case !hasWritten(m):
		return "It has changed nothing. To withdraw it, delete it."
	}
	return ""
}

// Sampling says whether the target's metrics are needed, and whether at the fast pace.
func Sampling(m *v1alpha1.Mitigation, now time.Time) (needed, fast bool) {
	phase := m.Status.Phase
	if phase.Ended() {
		return (&machine{m: m, status: &m.Status}).awaitsLoad(), false
	}
	return true, phase.Active() || now.Sub(m.CreationTimestamp.Time) < sampleLimit
}

func (s *machine) record() v1alpha1.UndoRecord {
	if s.status.Intent == nil {
		return v1alpha1.UndoRecord{}
	}
	record := *s.status.Intent.Record.DeepCopy()
	action.Migrate(&record, s.m.Spec.Action, s.status.Writes)
	return record
}

func (s *machine) askForPlan(undo action.UndoReason) Step {
	spec := &s.m.Spec
	step := Step{Op: Plan, Undo: undo, Request: action.Request{
		Mitigation: s.m, Target: spec.TargetRef, TargetUID: s.status.TargetUID, Container: spec.Container, Action: spec.Action, GitOps: spec.GitOps,
		Record: s.record(), Unfinished: s.status.AppliedAt == nil, Unattended: spec.Unattended, Now: s.Now,
	}}
	if intent := s.status.Intent; intent != nil {
		step.Request.BegunAt = intent.Time.Time
	}
	return step
}

func (s *machine) write(plan *action.Plan, purpose v1alpha1.WritePurpose) Step {
	s.requeueAfter(soon)
	return Step{Op: Write, Plan: plan, Purpose: purpose, Record: s.record()}
}

// release lets the Mitigation be deleted at once. One that keeps a sync paused stays, since it is the reminder.
func (s *machine) release() Step {
	if s.syncPaused() {
		return Step{}
	}
	return Step{Op: Release}
}

// needsCleanup reports that a sync is still to be resumed, or a rollout strategy may be to restore.
func (s *machine) needsCleanup() bool {
	return s.status.Intent != nil && (s.syncPaused() || s.status.Phase == v1alpha1.PhaseCompleted && s.status.RolledOutAt == nil && s.status.InEffectAt == nil)
}

func (s *machine) requeueAfter(d time.Duration) {
	if s.wait == 0 || d < s.wait {
		s.wait = d
	}
}

// waitIn sets the phase, and ends the pass.
func (s *machine) waitIn(phase v1alpha1.MitigationPhase, reason, message string, d time.Duration) Step {
	if s.mark(phase, reason, message); d > 0 {
		s.requeueAfter(d)
	}
	return Step{}
}
