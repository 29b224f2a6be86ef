package verify

import (
	"testing"
	"time"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/hack/simvllm/fleet"
	"whyslow.dev/whyslow/internal/evidence"
)

func separated(rates [3]float64) story {
	return story{rates: rates, trouble: nothing, fix: nothing, action: v1alpha1.Action{SeparateTraffic: &v1alpha1.SeparateTraffic{}}}
}

// poolWith has one pod, whose counter goes from the first value to the second between the write and now.
func poolWith(m *v1alpha1.Mitigation, now time.Time, counts ...float64) *evidence.Evidence {
	var engine evidence.Engine
	engine.SetHistogram(evidence.TTFT, evidence.Histogram{Count: evidence.Series{T: []int64{m.Status.AppliedAt.UnixMilli(), now.UnixMilli()}[:len(counts)], V: counts}})
	return &evidence.Evidence{Now: now, Replicas: []evidence.Replica{{Name: fleet.PodName(2, 0), State: evidence.PodReady, Engines: []evidence.Engine{engine}}}}
}

func TestTrafficThatNeverReachesThePoolIsHarmAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		rates [3]float64
		pool  []float64
		want  v1alpha1.VerificationResult
	}{
		"it is lost":                {[3]float64{2, 6, 2}, []float64{0, 0}, v1alpha1.ResultHarmful},
		"behind a backlog":          {[3]float64{4, 12, 4}, []float64{0, 0}, v1alpha1.ResultHarmful},
		"the pool only warmed up":   {[3]float64{2, 6, 2}, []float64{3, 3}, v1alpha1.ResultHarmful},
		"it reaches the pool":       {[3]float64{2, 6, 2}, []float64{0, 90}, ""},
		"the pool is not scraped":   {[3]float64{2, 6, 2}, nil, ""},
		"no client asks to go over": {[3]float64{2, 6, 6}, []float64{0, 0}, ""},
	} {
		for seed := range uint64(3) {
			s := separated(c.rates)
			m, ev := s.begun(seed), s.until(seed, actionAt+45*time.Second)
			if v := WithPool(m, Advance(m, ev), ev, poolWith(m, ev.Now, c.pool...)); v.Result != c.want {
				t.Errorf("%s, seed %d: got %q: %s", name, seed, v.Result, v.Message)
			}
		}
	}
}

// The operator looks again and again, and each look is a chance for a false alarm.
func TestSteadyTrafficNeverCountsAsLost(t *testing.T) {
	for seed := range uint64(10) {
		s := separated([3]float64{3, 3, 3})
		m, ev := s.begun(seed), s.until(seed, actionAt+3*time.Minute)
		for at := m.Status.AppliedAt.Time; at.Before(ev.Now); at = at.Add(2 * time.Second) {
			if leftAtOnce(m, ev, at) {
				t.Errorf("seed %d: lost after %s", seed, at.Sub(m.Status.AppliedAt.Time))
			}
		}
	}
}

func TestATargetThatRecoversNeedsAPoolThatServes(t *testing.T) {
	s := separated([3]float64{4, 9, 9})
	m, ev := s.begun(0), s.until(0, actionAt)
	for _, c := range []struct {
		pool  []float64
		share float64
		want  v1alpha1.VerificationResult
	}{
		{[]float64{0, 30}, 0.2, v1alpha1.ResultEffective},
		{[]float64{0, 0}, 0.2, v1alpha1.ResultHarmful},
		{[]float64{0, 0}, 0.82, v1alpha1.ResultHarmful},
		{[]float64{0, 0}, 1, v1alpha1.ResultInconclusive},
		{nil, 0.2, v1alpha1.ResultInconclusive},
	} {
		after := *m.Status.Verification.Before
		after.AdmittedRate = decimal(number(after.AdmittedRate).Scale(c.share))
		if got := WithPool(m, v1alpha1.Verification{Result: v1alpha1.ResultEffective, After: &after}, ev, poolWith(m, ev.Now.Add(time.Minute), c.pool...)); got.Result != c.want {
			t.Errorf("%+v: %s", c, got.Result)
		}
	}
}
