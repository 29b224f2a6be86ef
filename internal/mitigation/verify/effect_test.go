package verify

import (
	"math"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/hack/simvllm/fleet"
	"whyslow.dev/whyslow/internal/evidence"
)

// begun is the story's Mitigation at the moment of its action.
func (s story) begun(seed uint64) *v1alpha1.Mitigation {
	m := &v1alpha1.Mitigation{Spec: v1alpha1.MitigationSpec{Action: s.action}}
	if !s.noObjectives {
		m.Spec.Verification.Objectives = []v1alpha1.Objective{{Metric: v1alpha1.MetricTTFT, Max: "1s"}}
	}
	ev := s.until(seed, actionAt)
	m.Status.Verification = Begin(m, ev, ev.Now)
	m.Status.AppliedAt, m.Status.RolledOutAt = &metav1.Time{Time: ev.Now}, &metav1.Time{Time: ev.Now}
	return m
}

func limited(after float64, fix func(*fleet.Fleet)) story {
	return story{rates: [3]float64{4, 9, after}, trouble: nothing, fix: fix, action: limitTo("5")}
}

func TestALimitIsInEffectOnlyWhereItIsSeenToCap(t *testing.T) {
	for admitted, want := range map[float64]evidence.Switch{5: evidence.On, 9: evidence.Off, 1: unknown} {
		s := limited(admitted, nothing)
		if got := EffectSeen(s.begun(0), s.until(0, actionAt+10*time.Minute), nil); got != want {
			t.Errorf("with %v admitted it is %q, want %q", admitted, got, want)
		}
	}
	if v := limited(9, nothing).verify(t, 0); v.Result != v1alpha1.ResultIneffective || !strings.Contains(v.Message, "not in effect") {
		t.Errorf("a limit that does nothing is %s: %s", v.Result, v.Message)
	}
}

func TestAGatewayThatCountsNoRejectionsDoesNotHideAWorkingLimit(t *testing.T) {
	s := limited(5, nothing)
	m, ev := s.begun(0), s.until(0, actionAt+10*time.Minute)
	after := Measure(m, ev, ev.Now.Add(-2*time.Minute), ev.Now)
	after.RejectionRate = "0"
	if result, why := Compare(s.action, v1alpha1.Figures{}, m.Status.Verification.Before, after); result != v1alpha1.ResultEffective || !strings.Contains(why, "rejections cannot be seen") {
		t.Errorf("%s: %s", result, why)
	}
}

func TestTrafficThatVanishesAfterAWriteToARouteIsHarmAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		action v1alpha1.Action
		after  float64
		want   v1alpha1.VerificationResult
	}{
		"a limit":             {limitTo("5"), 1e-9, v1alpha1.ResultHarmful},
		"a new rule":          {v1alpha1.Action{SeparateTraffic: &v1alpha1.SeparateTraffic{}}, 1e-9, v1alpha1.ResultHarmful},
		"a trickle is left":   {limitTo("5"), 0.3, v1alpha1.ResultHarmful},
		"a limit that works":  {limitTo("3"), 3, ""},
		"a very low limit":    {limitTo("0.01"), 1e-9, ""},
		"no write to a route": {setting, 1e-9, ""},
	} {
		s := story{rates: [3]float64{4, 4, c.after}, trouble: nothing, fix: nothing, action: c.action}
		if v := Advance(s.begun(0), s.until(0, actionAt+45*time.Second)); v.Result != c.want {
			t.Errorf("%s: got %q, want %q: %s", name, v.Result, c.want, v.Message)
		}
	}
}

func TestALimitEndsOnceTheLoadFits(t *testing.T) {
	const end = actionAt + 15*time.Minute
	m, held := limited(5, nothing).begun(0), limited(5, nothing).until(0, end)
	m.Status.Verification.After = Measure(m, held, held.Now.Add(-2*time.Minute), held.Now)
	for name, c := range map[string]struct {
		ev   *evidence.Evidence
		want bool
	}{
		"it still holds requests back":   {held, false},
		"the surge has passed":           {limited(2, nothing).until(0, end), true},
		"to a usual load near the limit": {limited(4, nothing).until(0, end), true},
		"but only just":                  {limited(2, nothing).until(0, actionAt+time.Minute), false},
		"replicas were added":            {limited(5, func(f *fleet.Fleet) { f.Scale(5) }).until(0, end), true},
		"but too few":                    {limited(5, func(f *fleet.Fleet) { f.Scale(3) }).until(0, end), false},
		"nothing can be seen":            {&evidence.Evidence{Now: held.Now, Replicas: []evidence.Replica{{State: evidence.PodReady}}}, false},
	} {
		if got := LoadFits(m, c.ev); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestAnIsolatedPodIsOutOfRoutingOnceItsCounterStops(t *testing.T) {
	for after, want := range map[float64]evidence.Switch{1e-9: evidence.On, 4: evidence.Off} {
		s := story{rates: [3]float64{4, 4, after}, trouble: nothing, fix: nothing, action: v1alpha1.Action{Isolate: &v1alpha1.Isolate{PodReference: v1alpha1.PodReference{Pod: fleet.PodName(1, 0)}}}}
		m, ev := s.begun(0), s.until(0, actionAt+time.Minute)
		// Its sibling serves in either case.
		s.rates[2] = 4
		ev.Replicas[1] = s.until(0, actionAt+time.Minute).Replicas[1]
		if got := EffectSeen(m, ev, ev); got != want {
			t.Errorf("at %v requests a second it is %q, want %q", after, got, want)
		}
		if got := EffectSeen(m, ev, &evidence.Evidence{Now: ev.Now, Replicas: []evidence.Replica{{Name: fleet.PodName(1, 0), State: evidence.PodReady}}}); got != unknown {
			t.Errorf("a pod that was not scraped is %q", got)
		}
	}
	for effect, want := range map[evidence.Switch]v1alpha1.VerificationResult{evidence.On: "Effective", evidence.Off: "Ineffective", unknown: "Inconclusive"} {
		if got := WithIsolation(&v1alpha1.Mitigation{}, v1alpha1.Verification{Result: v1alpha1.ResultEffective}, effect, time.Time{}).Result; got != want {
			t.Errorf("with %q it is %s, want %s", effect, got, want)
		}
	}
}

func TestTheForecastStandsBesideWhatHappened(t *testing.T) {
	raised := v1alpha1.Action{Reconfigure: &v1alpha1.Reconfigure{Settings: []v1alpha1.Setting{{Field: "--max-num-seqs", From: "8", To: "48"}}}}
	for name, s := range map[string]story{
		"more replicas": {rates: [3]float64{4, 9, 9}, trouble: nothing, fix: func(f *fleet.Fleet) { f.Scale(5) }, action: v1alpha1.Action{Scale: &v1alpha1.Scale{Replicas: 5}}},
		"a higher cap":  {rates: [3]float64{4, 4, 4}, trouble: sequences(8), fix: sequences(48), action: raised},
		"a rate limit":  limited(5, nothing),
	} {
		m, ev := s.begun(0), s.until(0, actionAt+20*time.Minute)
		expected, after := m.Status.Verification.Forecast, Measure(m, ev, ev.Now.Add(-5*time.Minute), ev.Now)
		if expected == nil || expected.MeanE2E == nil {
			t.Fatalf("%s: the forecast is %+v", name, expected)
		}
		for happened, r := range map[string]v1alpha1.Range{after.MeanITL: expected.MeanITL, after.MeanE2E: *expected.MeanE2E} {
			if got := number(happened); got.Below(number(r.Low).V) || !got.Below(number(r.High).V) {
				t.Errorf("%s: %s is outside %+v", name, happened, r)
			}
		}
	}
}

// withCancels has clients stop one request in fifty.
func withCancels(ev *evidence.Evidence) *evidence.Evidence {
	for _, pod := range ev.Replicas {
		for i, engine := range pod.Engines {
			var aborted evidence.Series
			for j, count := range engine.Histograms[evidence.E2E].Count.V {
				aborted.Append(engine.Histograms[evidence.E2E].Count.T[j], math.Floor(count/50))
			}
			pod.Engines[i].Series[evidence.Aborted] = aborted
		}
	}
	return ev
}

func TestACancelledStreamIsNoRejection(t *testing.T) {
	const end = actionAt + 15*time.Minute
	m := limited(5, nothing).begun(0)
	m.Spec.Action.RateLimit.RequestsInFlight = 20
	if !LoadFits(m, withCancels(limited(1, nothing).until(0, end))) {
		t.Error("a limit that nobody reaches stays")
	}
	if got := EffectSeen(m, withCancels(limited(9, nothing).until(0, end)), nil); got != evidence.Off {
		t.Errorf("a limit that lets all through is %q", got)
	}
}

func TestALimitEndsAfterAScaleOutThatCameWhileItWasVerified(t *testing.T) {
	for pods, want := range map[int]bool{5: true, 3: false} {
		s := limited(5, func(f *fleet.Fleet) { f.Scale(pods) })
		m := s.begun(0)
		if m.Status.Verification = s.verify(t, 0); LoadFits(m, s.until(0, actionAt+15*time.Minute)) != want {
			t.Errorf("with %d pods it should be %t", pods, want)
		}
	}
}

// Envoy Gateway turns a limit of 4.9 a second into 2 on each of two proxies.
func TestALimitThatCapsAtTheUsualLoadStays(t *testing.T) {
	m, ev := limited(4, nothing).begun(0), limited(4, nothing).until(0, actionAt+15*time.Minute)
	m.Spec.Action = limitTo("4.9")
	for _, pod := range ev.Replicas {
		count := pod.Engines[0].Histograms[evidence.TTFT].Count
		for i := 1; i < count.Len(); i++ {
			count.V[i] = count.V[i-1] + 2*float64(count.T[i]-count.T[i-1])/1000
		}
	}
	if m.Status.Verification.After = Measure(m, ev, ev.Now.Add(-2*time.Minute), ev.Now); LoadFits(m, ev) {
		t.Error("traffic that never rises above its mean was taken to be under the limit")
	}
}
