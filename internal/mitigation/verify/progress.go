package verify

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/evidence"
)

const (
	// patientWindows is how many windows are spent waiting for enough requests. Meanwhile no other action can run.
	patientWindows = 3
	// A queue is a backlog from this length on, and from this share of the running requests.
	shortestBacklog = 3
	backlogShare    = 0.1
	// crashLoop is the number of restarts of a new pod that is no accident.
	crashLoop = 2
)

// Times are the durations of a verification, with their defaults.
type Times struct{ WarmUp, Window, Timeout time.Duration }

// TimesOf reads a Mitigation's spec.
func TimesOf(m *v1alpha1.Mitigation) Times {
	or := func(d *metav1.Duration, fallback time.Duration) time.Duration {
		if d == nil {
			return fallback
		}
		return d.Duration
	}
	v := &m.Spec.Verification
	return Times{WarmUp: or(v.WarmUp, 30*time.Second), Window: or(v.Window, 2*time.Minute), Timeout: or(v.Timeout, 30*time.Minute)}
}

// Advance returns the verification of an applied Mitigation as of ev.Now. Until it has a result, its message says what it waits for.
func Advance(m *v1alpha1.Mitigation, ev *evidence.Evidence) v1alpha1.Verification {
	v, times, now := *m.Status.Verification.DeepCopy(), TimesOf(m), ev.Now
	if pod := crashing(m, ev); pod != nil {
		v.Result, v.Message = v1alpha1.ResultHarmful, fmt.Sprintf("The new pod %s keeps crashing: it has restarted %d times.", pod.Name, pod.Restarts)
		return v
	}
	if trafficVanished(m, ev) {
		v.Result, v.Message = v1alpha1.ResultHarmful, "Next to no request has reached the engines since soon after the change: the route may be broken."
		return v
	}
	if m.Status.RolledOutAt == nil {
		return rollingOut(v, ev, m.Status.AppliedAt.Time, times)
	}
	warm := m.Status.RolledOutAt.Add(times.WarmUp)
	if now.Before(warm) {
		v.Message = "Letting the pods warm up."
		return v
	}
	if v.MeasuringSince == nil {
		v.MeasuringSince = &metav1.Time{Time: warm}
	}
	if draining(ev, v.MeasuringSince.Time) {
		if now.Sub(warm) < times.Timeout {
			v.MeasuringSince, v.After, v.Message = &metav1.Time{Time: now}, nil, "Waiting for the backlog to drain."
			return v
		}
		v.After = Measure(m, ev, now.Add(-times.Window), now)
		v.Result, v.Message = v1alpha1.ResultInconclusive, fmt.Sprintf("The backlog was still draining after %s.", times.Timeout)
		return v
	}
	v.Message = fmt.Sprintf("Measuring for %s.", times.Window)
	measured := now.Sub(v.MeasuringSince.Time)
	if measured < times.Window {
		return v
	}
	v.After = Measure(m, ev, v.MeasuringSince.Time, now)
	if measured < patientWindows*times.Window && needsMore(v.After, times.Window) {
		v.Message = "Measuring until there are enough requests to judge."
		return v
	}
	v.Result, v.Message = Compare(m.Spec.Action, v.Usual, v.Before, v.After)
	if m.Spec.Action.RateLimit != nil && !comparisonWith(m, v.After).rejections().Known {
		v.After.RejectionRate = ""
	}
	return v
}

// needsMore reports a measurement that more time could decide, or one that a restart of the operator cut short.
func needsMore(after *v1alpha1.Measurement, window time.Duration) bool {
	if after.Window == nil || after.Window.End.Sub(after.Window.Start.Time) < window/2 {
		return true
	}
	return after.Verdict != v1alpha1.VerdictDegraded && (!Measurable(after) || len(after.Objectives) > 0 && after.Verdict == v1alpha1.VerdictInconclusive)
}

func rollingOut(v v1alpha1.Verification, ev *evidence.Evidence, applied time.Time, times Times) v1alpha1.Verification {
	switch ready := readyPods(ev); {
	case ev.Now.Sub(applied) < times.Timeout:
	case v.Before != nil && ready < v.Before.ReadyPods:
		v.Result, v.Message = v1alpha1.ResultHarmful, fmt.Sprintf("After %s the change is still not in effect, and ready pods fell from %d to %d.", times.Timeout, v.Before.ReadyPods, ready)
	default:
		v.Result, v.Message = v1alpha1.ResultIneffective, fmt.Sprintf("After %s the change is still not in effect.", times.Timeout)
	}
	return v
}

// crashing returns a pod that the action brought and that keeps crashing, unless the old ones crashed too.
func crashing(m *v1alpha1.Mitigation, ev *evidence.Evidence) *evidence.Replica {
	before := m.Status.Verification.Before
	if before == nil || before.Window == nil || before.Crashes > 0 {
		return nil
	}
	for i, pod := range ev.Replicas {
		if pod.Restarts >= crashLoop && !pod.Created.Before(before.Window.End.Time) {
			return &ev.Replicas[i]
		}
	}
	return nil
}

// draining reports that there was a backlog at since, and that it is shorter now.
func draining(ev *evidence.Evidence, since time.Time) bool {
	waited, waiting := ends(ev, evidence.Waiting, since, ev.Now)
	ran, _ := ends(ev, evidence.Running, since, ev.Now)
	return waited >= max(shortestBacklog, backlogShare*ran) && waiting < waited
}

// WithIsolation holds an isolation's result to what its pod's counter showed. The target's own figures no longer include that pod.
func WithIsolation(m *v1alpha1.Mitigation, v v1alpha1.Verification, outOfRouting evidence.Switch, now time.Time) v1alpha1.Verification {
	switch {
	case v.Result == "" || v.Result == v1alpha1.ResultHarmful || outOfRouting == evidence.On:
	case outOfRouting == evidence.Off:
		v.Result, v.Message = v1alpha1.ResultIneffective, "The isolated pod still gets requests: a router finds it by a label that it kept, or by its address. Cordon its node, and delete this Mitigation."
	case v.MeasuringSince != nil && now.Sub(v.MeasuringSince.Time) < patientWindows*TimesOf(m).Window:
		v.Result, v.Message = "", "Waiting to see that the isolated pod gets no requests."
	case v.Result == v1alpha1.ResultEffective:
		v.Result, v.Message = v1alpha1.ResultInconclusive, "Whether the isolated pod still gets requests is unknown, since it could not be scraped. For the others: "+v.Message
	}
	return v
}
