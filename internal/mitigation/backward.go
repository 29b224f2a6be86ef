package mitigation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/mitigation/action"
	"whyslow.dev/whyslow/internal/mitigation/verify"
	"whyslow.dev/whyslow/internal/text/shorten"
	"whyslow.dev/whyslow/internal/workload"
)

const (
	timeIsUp, loadFits = "Its time is up.", "The load fits again."
	notOurs            = "whyslow did not make the change: revert it where it was made."
	reasonPostponed    = "UndoPostponed"
	// maxUndoBytes bounds the message of an undo, which each later message repeats.
	maxUndoBytes = 1024
)

// undoings says how far each reason goes back, and in which phase it ends.
var undoings = map[v1alpha1.UndoReason]struct {
	why action.UndoReason
	end v1alpha1.MitigationPhase
}{
	v1alpha1.UndoHarmful:   {action.Harmful, v1alpha1.PhaseUndone},
	v1alpha1.UndoRequested: {action.Harmful, v1alpha1.PhaseUndone},
	v1alpha1.UndoExpired:   {action.Expired, v1alpha1.PhaseExpired},
	v1alpha1.UndoLoadFits:  {action.LoadFits, v1alpha1.PhaseExpired},
	v1alpha1.UndoDeleted:   {action.Deleted, v1alpha1.PhaseDeleted},
	v1alpha1.UndoReverted:  {action.Deleted, v1alpha1.PhaseStale},
	v1alpha1.UndoAbandoned: {action.Deleted, v1alpha1.PhaseRefused},
}

// beginUndo only notes the decision. It is stored, at the latest, with the intent before the next write.
func (s *machine) beginUndo(reason v1alpha1.UndoReason, message string) Step {
	s.status.Undo = &v1alpha1.Undo{Reason: reason, Message: shorten.Text(sentenceOf(message), maxUndoBytes), Time: metav1.Time{Time: s.Now}}
	return s.waitIn(v1alpha1.PhaseUndoing, string(reason), message, soon)
}

// undoUnlessPostponed leaves the change in place, and the target free for other actions, while an undo would do harm.
func (s *machine) undoUnlessPostponed(reason v1alpha1.UndoReason, message string) Step {
	plan := s.Plans[undoings[reason].why]
	switch {
	case plan == nil:
		return s.askForPlan(undoings[reason].why)
	case plan.Postponed == "":
		s.beginUndo(reason, message)
		return s.backward()
	case !s.status.Phase.Ended():
		s.requeueAfter(idleIntervals * s.Interval) // The pass that ends the verification asks for no other.
		return s.forward()
	}
	return s.waitIn(s.status.Phase, reasonPostponed, message+" But "+plan.Postponed, idleIntervals*s.Interval)
}

// backward waits for the rollout of an undo no longer than for any other, and for a deletion only where it lifts a limit.
// After that it only clears up, as a deletion does.
func (s *machine) backward() Step {
	status, undo := s.status, s.status.Undo
	why, ended := undoings[undo.Reason].why, status.Phase.Ended()
	if ended {
		why = action.Deleted
	} else if undo.Reason == v1alpha1.UndoDeleted && s.m.Spec.Action.RateLimit != nil {
		why = action.Withdrawn
	}
	plan := s.Plans[why]
	if plan == nil {
		return s.askForPlan(why)
	}
	settleWrites(status, plan)
	outcome := *plan
	patient := (s.m.DeletionTimestamp.IsZero() || s.m.Spec.Action.RateLimit != nil) && s.Now.Sub(undo.Time.Time) < verify.TimesOf(s.m).Timeout
	if !plan.InEffect && len(plan.Writes) == 0 && !patient {
		if plan = s.Plans[action.Deleted]; plan == nil {
			return s.askForPlan(action.Deleted)
		}
	}
	s.markPause(plan.Paused)
	switch {
	case plan.ManagedByGitOps:
		status.PlannedWrites, undo.Result = plan.Summary(), v1alpha1.UndoSkipped
		s.mark(v1alpha1.PhaseCompleted, string(undo.Reason), undo.Message+" It is not undone: "+plan.Message)
		return s.release()
	case len(plan.Writes) > 0 && plan.TakesBack:
		return s.write(plan, v1alpha1.WriteUndo)
	case len(plan.Writes) > 0:
		return s.write(plan, v1alpha1.WriteCleanUp)
	case ended:
		return s.release()
	case !plan.InEffect:
		return s.waitIn(v1alpha1.PhaseUndoing, string(undo.Reason), undo.Message+" Undoing it: "+plan.Message, min(s.Interval, rolloutPoll))
	case !outcome.InEffect && why == action.Withdrawn:
		outcome.Skipped = append(slices.Clone(outcome.Skipped), "pods with the limit remain, since it was still "+outcome.Message)
	case !outcome.InEffect:
		undo.Message += " The undo's rollout was not seen to end: it was " + sentenceEnd(outcome.Message)
	}
	return s.endUndo(plan.Message, outcome.Skipped)
}

func sentenceEnd(clause string) string { return strings.TrimSuffix(clause, ".") + "." }

// endUndo tells from the record of writes what was taken back. why is the reason for an undo that had nothing to write.
func (s *machine) endUndo(why string, skipped []string) Step {
	undo, phase := s.status.Undo, undoings[s.status.Undo.Reason].end
	made := slices.ContainsFunc(s.status.Writes, func(w v1alpha1.Write) bool { return w.Purpose == v1alpha1.WriteUndo && !w.Unconfirmed })
	var note string
	switch left := strings.Join(skipped, "; "); {
	case made && left == "":
		undo.Result, note = v1alpha1.UndoMade, "The undo was made."
	case made:
		undo.Result, note = v1alpha1.UndoPartial, "The undo was made in part: "+left
	default:
		undo.Result, note = v1alpha1.UndoSkipped, "Nothing was undone: "+cmp.Or(left, why, "the earlier values were back already")
		if phase == v1alpha1.PhaseUndone {
			phase = v1alpha1.PhaseStale
		}
	}
	s.mark(phase, string(undo.Reason), undo.Message+" "+note)
	return s.release()
}

// refuse deals with a definite no, in a way that depends on how much has been done.
func (s *machine) refuse(refusal *evidence.Problem) Step {
	status, gone := s.status, action.IsTargetGone(refusal)
	neverSeen := refusal.Reason == workload.ReasonTargetNotFound && cmp.Or(s.ApprovedTarget, status.TargetUID) == ""
	switch {
	case status.Undo != nil && (gone || !s.m.DeletionTimestamp.IsZero() && !s.limitStays(refusal) || status.Undo.Reason == v1alpha1.UndoAbandoned):
		// A deletion is let go: the permissions may have left with the namespace, which would then hang.
		s.markPause("")
		return s.endUndo("", []string{fmt.Sprintf("it could not be made. %s Check %s", sentenceOf(refusal.Message), touched(status.Intent))})
	case status.Intent == nil && neverSeen && s.Now.Sub(s.m.CreationTimestamp.Time) < ApprovalTTL:
		// Git may apply the target after its Mitigation.
		return s.waitIn(v1alpha1.PhasePending, refusal.Reason, refusal.Message, idleIntervals*s.Interval)
	case gone && status.Intent != nil:
		return s.beginUndo(v1alpha1.UndoReverted, refusal.Message)
	case gone:
		return s.waitIn(v1alpha1.PhaseStale, refusal.Reason, refusal.Message, 0)
	case status.Intent == nil:
		return s.waitIn(v1alpha1.PhaseRefused, refusal.Reason, refusal.Message, 0)
	case status.Undo == nil && status.AppliedAt == nil:
		return s.beginUndo(v1alpha1.UndoAbandoned, refusal.Message)
	}
	s.markBlocked(refusal)
	s.requeueAfter(idleIntervals * s.Interval)
	return Step{}
}

// limitStays reports a limit that its object refuses to give up for now. Its Mitigation is the only record of it, and so outlasts a deletion.
func (s *machine) limitStays(refusal *evidence.Problem) bool {
	return s.m.Spec.Action.RateLimit != nil && hasWritten(s.m) && (refusal.Reason == "RolloutPaused" || refusal.Reason == "Rejected")
}

func touched(intent *v1alpha1.Intent) string {
	if intent == nil || len(intent.Record.Objects) == 0 {
		return "the target"
	}
	var names []string
	for _, object := range intent.Record.Objects {
		names = append(names, object.String())
	}
	return strings.Join(names, ", ")
}
