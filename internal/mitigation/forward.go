package mitigation

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/analysis"
	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/investigation"
	"whyslow.dev/whyslow/internal/mitigation/action"
	"whyslow.dev/whyslow/internal/mitigation/verify"
)

func (s *machine) forward() Step {
	status, plan := s.status, s.Plans[""]
	if status.AppliedAt == nil && s.Situation == nil {
		return Step{Op: ReadSituation}
	}
	if plan == nil {
		return s.askForForwardPlan()
	}
	status.TargetUID = plan.TargetUID
	s.markPause(plan.Paused)
	settleWrites(status, plan)
	if status.AppliedAt == nil && !hasWritten(s.m) && plan.State != action.Stale {
		if overlap := s.situation().overlap(plan); overlap != nil {
			return s.refuse(overlap)
		}
	}
	switch {
	case s.m.Spec.DryRun:
		return s.preview(plan)
	case plan.State == action.Applied:
		return s.applied(plan)
	case plan.State == action.NotApplied:
		return s.notApplied(plan)
	case writable(plan) && status.Intent != nil:
		return s.write(plan, v1alpha1.WriteCleanUp)
	}
	return s.waitIn(v1alpha1.PhaseStale, "Stale", plan.Message, 0)
}

func writable(plan *action.Plan) bool { return len(plan.Writes) > 0 && !plan.ManagedByGitOps }

func (s *machine) situation() Situation {
	situation := *s.Situation
	situation.Mitigation, situation.Now = s.m, s.Now
	return situation
}

func (s *machine) askForHistory() Step { return Step{Op: Measure, From: s.Now.Add(-analysis.Lookback)} }

func (s *machine) askForForwardPlan() Step {
	step := s.askForPlan("")
	if !step.Request.Unfinished {
		return step
	}
	step.Request.Inherited = s.situation().inherited()
	if a := s.m.Spec.Action; a.Restart != nil || a.Isolate != nil {
		if s.Evidence == nil {
			return s.askForHistory()
		}
		step.Request.Stalled = action.StalledPods(investigation.Judge(verify.Question(s.m), s.Evidence).Status.Findings)
	}
	return step
}

func (s *machine) preview(plan *action.Plan) Step {
	s.status.PlannedWrites = plan.Summary()
	notes := []string{"A dry run: nothing was changed.", sentenceOf(plan.Message)}
	if plan.State == action.Stale {
		return s.waitIn(v1alpha1.PhaseStale, "Stale", strings.Join(notes, " "), 0)
	}
	if !plan.ManagedByGitOps {
		switch hold := Check(s.situation()); {
		case hold != nil && isFinal(hold):
			return s.refuse(hold)
		case !s.DryRunPassed:
			return Step{Op: DryRun, Plan: plan}
		case hold != nil:
			notes = append(notes, "It would not begin now. "+hold.Message)
		}
	}
	return s.waitIn(v1alpha1.PhasePreviewed, "DryRun", strings.Join(notes, " "), 0)
}

// notApplied makes the change, unless it has been made once already: making it again would start a fight.
func (s *machine) notApplied(plan *action.Plan) Step {
	status := s.status
	switch {
	case status.AppliedAt != nil || repeats(plan, status.Writes):
		return s.beginUndo(v1alpha1.UndoReverted, "Someone else took the change back, and a Mitigation acts only once. If Git did, make the change there.")
	case mayRepeat(plan.Unconfirmed(), status.Unconfirmed):
		return s.beginUndo(v1alpha1.UndoReverted, fmt.Sprintf("The answer to a write was lost, and %s has changed since, so someone may have taken the change back. "+
			"A Mitigation acts only once. If it is still wanted, delete this one and approve again.", status.Unconfirmed.Object))
	case plan.ManagedByGitOps:
		status.PlannedWrites = plan.Summary()
		return s.waitIn(v1alpha1.PhaseWaitingForGit, "WaitingForGit", plan.Message, idleIntervals*s.Interval)
	case status.Intent == nil && s.Now.Sub(s.m.CreationTimestamp.Time) > ApprovalTTL:
		return s.waitIn(v1alpha1.PhaseExpired, "Lapsed",
			fmt.Sprintf("It could not begin within %s of its approval, and changed nothing. Investigate and approve again.", ApprovalTTL), 0)
	case status.Intent != nil && s.Now.Sub(status.Intent.Time.Time) > verify.TimesOf(s.m).Timeout:
		return s.beginUndo(v1alpha1.UndoAbandoned, "The change could not be made within spec.verification.timeout: "+plan.Message)
	case writable(plan):
		return s.act(plan, v1alpha1.WriteAction)
	}
	return s.waitIn(v1alpha1.PhaseApplying, "Applying", plan.Message, s.Interval)
}

// act makes a plan's writes once nothing stands against them. The first also need a measurement, and the target's turn.
func (s *machine) act(plan *action.Plan, purpose v1alpha1.WritePurpose) Step {
	if s.Situation == nil {
		return Step{Op: ReadSituation}
	}
	status := s.status
	switch hold := Check(s.situation()); {
	case hold != nil && isFinal(hold):
		return s.refuse(hold)
	case hold != nil && status.Intent == nil:
		return s.waitIn(v1alpha1.PhasePending, hold.Reason, hold.Message, s.Interval)
	case hold != nil:
		return s.waitIn(v1alpha1.PhaseApplying, hold.Reason, hold.Message, s.Interval)
	case !s.DryRunPassed:
		return Step{Op: DryRun, Plan: plan}
	case status.Intent != nil:
		return s.write(plan, purpose)
	case s.Evidence == nil:
		return s.askForHistory()
	case !s.HasTurn:
		return Step{Op: TakeTurn}
	case status.AppliedAt == nil:
		begun := verify.Begin(s.m, s.Evidence, s.Now)
		if !verify.Measurable(begun.Before) && s.Now.Sub(s.m.CreationTimestamp.Time) < min(sampleLimit, 3*s.Interval) {
			return s.waitIn(v1alpha1.PhasePending, v1alpha1.ReasonSampling, "Measuring the service, to have something to compare the outcome with.", min(s.Interval, rolloutPoll))
		}
		status.Verification = begun
	}
	s.mark(v1alpha1.PhaseApplying, "Applying", "Making the change.")
	return s.write(plan, purpose)
}

// applied keeps the times at which the target was first seen to hold the change, and to have rolled it out.
func (s *machine) applied(plan *action.Plan) Step {
	status := s.status
	if status.AppliedAt == nil && status.Verification.Before == nil {
		switch {
		case s.Evidence == nil:
			return s.askForHistory()
		case !s.HasTurn: // The change may be that of a Mitigation which began after the neighbours were read.
			return Step{Op: TakeTurn}
		}
		status.Verification = verify.Begin(s.m, s.Evidence, s.arrivedAt())
	}
	status.AppliedAt, status.PlannedWrites, status.Unconfirmed = cmp.Or(status.AppliedAt, &metav1.Time{Time: s.Now}), nil, nil
	if plan.ManagedByGitOps {
		status.PlannedWrites = plan.Summary()
	}
	if at := expiry(s.m); !at.IsZero() {
		if status.ExpiresAt = (&metav1.Time{Time: at}); at.After(s.Now) {
			s.requeueAfter(max(soon, at.Sub(s.Now)))
		}
	}
	if plan.InEffect {
		status.RolledOutAt = cmp.Or(status.RolledOutAt, status.InEffectAt, &metav1.Time{Time: s.Now})
	}
	switch {
	case writable(plan) && status.Intent != nil:
		return s.write(plan, v1alpha1.WriteCleanUp)
	case writable(plan):
		return s.act(plan, v1alpha1.WriteCleanUp)
	}
	return s.verify(plan)
}

// arrivedAt estimates when someone else, such as Git, made the change.
func (s *machine) arrivedAt() time.Time {
	a, revisions := s.m.Spec.Action, s.Evidence.Revisions
	switch proposer := s.Situation.Proposer; {
	case s.status.Phase == v1alpha1.PhaseWaitingForGit:
		return s.Now.Add(-idleIntervals * s.Interval)
	case proposer != nil && proposer.Status.ConcludedAt != nil:
		return proposer.Status.ConcludedAt.Time
	case len(revisions) > 1 && (a.Rollback != nil || a.Reconfigure != nil):
		return cmp.Or(revisions[len(revisions)-1].At, s.Now)
	}
	return s.Now
}

func (s *machine) verify(plan *action.Plan) Step {
	status, v := s.status, &s.status.Verification
	if v.Result == "" {
		from, a := status.AppliedAt.Add(-verify.TimesOf(s.m).Window), s.m.Spec.Action
		switch {
		case s.Evidence == nil:
			return Step{Op: Measure, From: from}
		case SetsPodsApart(a) && s.Apart == nil:
			return Step{Op: MeasureApart, From: from}
		}
		effect := s.noteEffect()
		if *v = verify.Advance(s.m, s.Evidence); a.Isolate != nil {
			*v = verify.WithIsolation(s.m, *v, effect, s.Now)
		} else if a.SeparateTraffic != nil {
			*v = verify.WithPool(s.m, *v, s.Evidence, s.Apart)
		}
	}
	switch {
	case v.Result == "" && status.RolledOutAt == nil:
		return s.waitIn(v1alpha1.PhaseApplying, "RollingOut", plan.Message, min(s.Interval, rolloutPoll))
	case v.Result == "":
		return s.waitIn(v1alpha1.PhaseVerifying, "Verifying", v.Message, s.Interval)
	case v.Result != v1alpha1.ResultHarmful:
		s.mark(v1alpha1.PhaseCompleted, string(v.Result), v.Message)
	case whyKept(s.m) != "":
		s.mark(v1alpha1.PhaseCompleted, string(v.Result), v.Message+" "+whyKept(s.m))
	default:
		return s.beginUndo(v1alpha1.UndoHarmful, v.Message)
	}
	if s.needsCleanup() || s.awaitsLoad() || s.isOthersLimit() {
		s.requeueAfter(idleIntervals * s.Interval)
	}
	return Step{}
}

// SetsPodsApart reports an action with pods of its own, which the target's evidence lacks: an isolated one, or a pool.
func SetsPodsApart(a v1alpha1.Action) bool { return a.Isolate != nil || a.SeparateTraffic != nil }

// noteEffect sets inEffectAt once the effect has been seen. An isolated pod that gets requests again takes it away.
func (s *machine) noteEffect() (effect evidence.Switch) {
	status := s.status
	if status.RolledOutAt == nil || status.InEffectAt != nil && s.m.Spec.Action.Isolate == nil {
		return effect
	}
	switch effect = verify.EffectSeen(s.m, s.Evidence, s.Apart); effect {
	case evidence.On:
		status.InEffectAt = cmp.Or(status.InEffectAt, &metav1.Time{Time: s.Now})
	case evidence.Off:
		status.InEffectAt = nil
	}
	return effect
}

// expiry returns when an applied change is to be undone, or the zero time.
func expiry(m *v1alpha1.Mitigation) time.Time {
	lifetime := action.Lifetime(m.Spec.Action)
	if m.Spec.ExpiresAfter != nil {
		lifetime = m.Spec.ExpiresAfter.Duration
	}
	if lifetime == 0 || m.Status.AppliedAt == nil {
		return time.Time{}
	}
	return m.Status.AppliedAt.Add(lifetime)
}

// whyKept says why a Harmful change stays in place, or returns "" if it is to be undone.
func whyKept(m *v1alpha1.Mitigation) string {
	switch {
	case !action.Reversible(m.Spec.Action):
		return "A rollback or a restart is never undone."
	case m.Spec.Action.Scale != nil && m.Spec.Action.Scale.From == 0:
		return "It stays, since an undo could leave no replica."
	case m.Spec.Verification.KeepIfHarmful:
		return "It stays, as keepIfHarmful asks."
	case !hasWritten(m):
		return notOurs
	}
	return ""
}
