package mitigation

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/mitigation/action"
	"whyslow.dev/whyslow/internal/mitigation/verify"
)

// limitIntervals is how many intervals pass between two looks at whether a limit is still needed.
const limitIntervals = 3

func (s *machine) holdsLimit() bool {
	return s.m.Spec.Action.RateLimit != nil && s.status.Undo == nil && s.status.Phase == v1alpha1.PhaseCompleted
}

// awaitsLoad reports a limit that is to end once the load fits.
func (s *machine) awaitsLoad() bool {
	return s.holdsLimit() && s.m.Spec.Action.RateLimit.LiftWhenLoadFits
}

// isOthersLimit reports a limit that came from Git, or from anyone but whyslow.
func (s *machine) isOthersLimit() bool { return s.m.Spec.Action.RateLimit != nil && !hasWritten(s.m) }

func (s *machine) askForLoad() Step {
	return Step{Op: Measure, From: s.Now.Add(-2 * verify.LoadFitsAfter(s.m))}
}

func (s *machine) watchLimit() Step {
	if s.Evidence == nil {
		return s.askForLoad()
	}
	s.noteEffect()
	if verify.LoadFits(s.m, s.Evidence) {
		return s.undoUnlessPostponed(v1alpha1.UndoLoadFits, loadFits)
	}
	return s.keepLimit("", "")
}

// watchOthersLimit writes nothing. It says when the limit is due to go, and ends once it has gone, so that no diagnosis names it any more.
func (s *machine) watchOthersLimit() Step {
	const unsure = " Whether the limit is still in place cannot be told. If it was reverted, delete this Mitigation."
	plan, revert := s.Plans[""], " "+notOurs
	isUnsure := plan == nil || plan.State != action.Applied
	if isUnsure {
		revert += unsure
	}
	switch {
	case s.Refusal != nil && action.IsTargetGone(s.Refusal):
		return s.waitIn(v1alpha1.PhaseStale, s.Refusal.Reason, s.Refusal.Message, 0)
	case s.Refusal == nil && plan == nil:
		return s.askForPlan("")
	case s.Refusal == nil && isGone(s.m.Spec.Action.RateLimit, plan):
		return s.waitIn(v1alpha1.PhaseStale, string(v1alpha1.UndoReverted), "The limit is no longer in place.", 0)
	case s.isPastExpiry():
		return s.keepLimit(reasonPostponed, timeIsUp+revert)
	case s.status.Verification.Result == v1alpha1.ResultHarmful:
		return s.keepLimit("", s.status.Verification.Message+revert)
	case s.awaitsLoad() && s.Refusal == nil && s.Evidence == nil:
		return s.askForLoad()
	case s.awaitsLoad() && s.Refusal == nil && verify.LoadFits(s.m, s.Evidence):
		return s.keepLimit(reasonPostponed, loadFits+revert)
	case isUnsure:
		return s.keepLimit("", s.status.Verification.Message+unsure)
	}
	return s.keepLimit("", "")
}

// isGone tells a limit that has gone from one that would only be divided anew, among more pods or proxies:
// its field is empty, or lets one of them take more than the whole.
func isGone(limit *v1alpha1.RateLimit, plan *action.Plan) bool {
	return slices.ContainsFunc(plan.Summary(), func(w v1alpha1.Write) bool {
		return slices.ContainsFunc(w.Changes, func(c v1alpha1.Change) bool {
			present, err := strconv.ParseInt(c.From, 10, 32)
			// A breaker is also planned beside a rate that only differs.
			isBreaker, isFloor := strings.Contains(c.Field, "circuitBreaker"), strings.Contains(c.Field, "Replica") || c.Field == "spec.replicas"
			return !isFloor && (!isBreaker || limit.RequestsPerSecond == "") && (c.From == "" || err == nil && int32(present) > limit.RequestsInFlight)
		})
	})
}

// keepLimit looks again later. With no reason given, the status tells of the verification.
func (s *machine) keepLimit(reason, message string) Step {
	v := &s.status.Verification
	return s.waitIn(v1alpha1.PhaseCompleted, cmp.Or(reason, string(v.Result)), cmp.Or(message, v.Message), limitIntervals*s.Interval)
}
