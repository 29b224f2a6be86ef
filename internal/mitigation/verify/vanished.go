package verify

import (
	"cmp"
	"math"
	"slices"
	"time"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/evidence"
)

const (
	// stretches is how many parts the window before a write is cut into, to see how low traffic got by itself.
	stretches = 4
	// Where a route is broken, callers that do not use it go on. No more than trickle requests, in place of trickleOf, is no chance.
	trickle, trickleOf = 8, 50
)

// trafficVanished reports ready engines that stand idle, or nearly, where a write to a route or a limit should have left them requests.
func trafficVanished(m *v1alpha1.Mitigation, ev *evidence.Evidence) bool {
	a, v := m.Spec.Action, &m.Status.Verification
	if a.RateLimit == nil && a.SeparateTraffic == nil || v.Before == nil || !number(v.Before.CompletedRate).Known {
		return false
	}
	limit := cmp.Or(a.RateLimit, &v1alpha1.RateLimit{})
	rate := number(v.Before.CompletedRate).Min(number(limit.RequestsPerSecond)).V
	// A cap on the requests in flight admits none while the engines hold a backlog.
	if started, from, seen := startedInPlaceOf(m, ev, missedArrivals, rate); seen && started == 0 {
		if _, running := ends(ev, evidence.Running, from, ev.Now); running == 0 {
			return true
		}
	}
	// A pool takes traffic by design.
	return a.RateLimit != nil && fellToATrickle(m, ev, rate)
}

// fellToATrickle allows for a surge that has just ended: only far less than was ever usual counts.
func fellToATrickle(m *v1alpha1.Mitigation, ev *evidence.Evidence, rate float64) bool {
	v, inFlight := &m.Status.Verification, m.Spec.Action.RateLimit.RequestsInFlight
	usual := number(v.Usual.AdmittedRate)
	if v.Before.Verdict == v1alpha1.VerdictHealthy {
		usual = usual.OrValue(number(v.Before.AdmittedRate))
	}
	quietest, known := quietestBefore(m, ev, TimesOf(m).Window/stretches)
	if !usual.Known || !known {
		return false
	}
	started, from, seen := startedInPlaceOf(m, ev, trickleOf, min(rate, usual.V, quietest.rate))
	return seen && started <= trickle && most(ev, evidence.Waiting, from) < shortestBacklog &&
		(inFlight == 0 || most(ev, evidence.Running, from) < nearLimit*float64(inFlight))
}

// startedInPlaceOf counts the requests of the latest time in which so many would have come at that rate. All of it must follow the write.
// Where that is shorter than a silence can be, the count is scaled to it.
func startedInPlaceOf(m *v1alpha1.Mitigation, ev *evidence.Evidence, expected, rate float64) (started float64, from time.Time, seen bool) {
	seconds := max(shortestSilence.Seconds(), expected/rate)
	if seconds > ev.Now.Sub(m.Status.AppliedAt.Time).Seconds() {
		return 0, from, false
	}
	from = ev.Now.Add(-time.Duration(seconds * float64(time.Second)))
	started, seen = startedSince(ev, from)
	return started * expected / (rate * seconds), from, seen && readySince(ev, from)
}

// WithPool holds the result of separating traffic to what the pool's counter showed. The target also recovers if that traffic is lost.
func WithPool(m *v1alpha1.Mitigation, v v1alpha1.Verification, ev, pool *evidence.Evidence) v1alpha1.Verification {
	if v.Result == v1alpha1.ResultHarmful || m.Status.InEffectAt != nil {
		return v
	}
	served, until := hasServed(pool, m.Status.AppliedAt.Time)
	switch {
	case served == evidence.Off && (leftAtOnce(m, ev, until) || leftOverTheWindow(m, v, ev)):
		v.Result, v.Message = v1alpha1.ResultHarmful, "Traffic left the target, and none reached the pool."
	case v.Result == v1alpha1.ResultEffective && served != evidence.On:
		v.Result, v.Message = v1alpha1.ResultInconclusive, "The pool was not seen to get a request. "+v.Message
	}
	return v
}

func leftAtOnce(m *v1alpha1.Mitigation, ev *evidence.Evidence, until time.Time) bool {
	_, last := scrapedBetween(ev)
	until = earliest(until, last)
	from := latest(m.Status.AppliedAt.Add(shortestSilence/2), until.Add(-TimesOf(m).Window))
	if until.Sub(from) < shortestSilence || !readySince(ev, from) {
		return false
	}
	since := arrivals(ev, from, until)
	quietest, known := quietestBefore(m, ev, min(until.Sub(from), TimesOf(m).Window/stretches))
	return known && quietest.rate > rateChange*since.rate && since.beyondChance(quietest) && (quietest.rate-since.rate)*since.seconds >= missedArrivals
}

// leftOverTheWindow finds a loss that is too small to tell from chance sooner. Where the target has recovered, any that is beyond chance counts.
func leftOverTheWindow(m *v1alpha1.Mitigation, v v1alpha1.Verification, ev *evidence.Evidence) bool {
	if v.Result == "" || v.After == nil {
		return false
	}
	// The pool took minutes to start, and a batch may have ended meanwhile, so v.Before is too early.
	before := Measure(m, ev, m.Status.AppliedAt.Add(-TimesOf(m).Window), m.Status.AppliedAt.Time)
	high, low := number(before.AdmittedRate), number(v.After.AdmittedRate)
	return fell(high, low, before, v.After) || v.Result == v1alpha1.ResultEffective && differs(high, low, before, v.After)
}

// flow is a rate of requests, with the time over which it was counted.
type flow struct{ rate, seconds float64 }

// beyondChance reports a rate that is below the earlier one by more than Poisson arrivals vary.
func (f flow) beyondChance(earlier flow) bool {
	return earlier.rate-f.rate > standardErrors*math.Sqrt(earlier.rate/earlier.seconds+f.rate/f.seconds)
}

// quietestBefore is the least traffic of any stretch in the window before the write.
// Beside it, traffic that comes in waves, or that ended before the write, is not missed.
func quietestBefore(m *v1alpha1.Mitigation, ev *evidence.Evidence, stretch time.Duration) (quietest flow, known bool) {
	first, _ := scrapedBetween(ev)
	flows := inStretches(ev, latest(first, m.Status.AppliedAt.Add(-TimesOf(m).Window)), m.Status.AppliedAt.Time, stretch)
	if len(flows) == 0 {
		return quietest, false
	}
	return slices.MinFunc(flows, func(a, b flow) int { return cmp.Compare(a.rate, b.rate) }), true
}

// inStretches gives the arrivals of each whole stretch between two times, counted back from the second.
func inStretches(ev *evidence.Evidence, from, to time.Time, stretch time.Duration) (flows []flow) {
	stretch = max(stretch, shortestSilence)
	for end := to; !end.Add(-stretch).Before(from); end = end.Add(-stretch) {
		flows = append(flows, arrivals(ev, end.Add(-stretch), end))
	}
	return flows
}

// arrivals counts those that queue too, since engines with a backlog go on starting requests after the last has come.
func arrivals(ev *evidence.Evidence, from, to time.Time) flow {
	growth := func(s evidence.Series) float64 {
		if s.Len() == 0 {
			return 0
		}
		return s.At(to.UnixMilli()) - s.At(from.UnixMilli())
	}
	var count float64
	for _, pod := range ev.Replicas {
		for _, engine := range pod.Engines {
			count += max(0, growth(engine.Histograms[evidence.TTFT].Count)) + growth(engine.Series[evidence.Waiting])
		}
	}
	seconds := to.Sub(from).Seconds()
	return flow{max(0, count) / seconds, seconds}
}

// scrapedBetween is the time through which every ready pod was scraped. It ends at the zero time where one never was.
func scrapedBetween(ev *evidence.Evidence) (first, last time.Time) {
	last = ev.Now
	for _, pod := range ev.Replicas {
		if pod.State != evidence.PodReady || pod.Worker {
			continue
		}
		if len(pod.Engines) == 0 {
			return first, time.Time{}
		}
		for _, engine := range pod.Engines {
			count := engine.Histograms[evidence.TTFT].Count
			if count.Len() == 0 {
				return first, time.Time{}
			}
			first, last = latest(first, time.UnixMilli(count.T[0])), earliest(last, time.UnixMilli(count.T[count.Len()-1]))
		}
	}
	return first, last
}

// readySince reports ready pods, none of which became so after that time.
func readySince(ev *evidence.Evidence, since time.Time) bool {
	return readyPods(ev) > 0 && !slices.ContainsFunc(ev.Replicas, func(pod evidence.Replica) bool {
		return pod.State == evidence.PodReady && pod.StateSince.After(since)
	})
}

// most sums each engine's highest value of a gauge.
func most(ev *evidence.Evidence, gauge evidence.Signal, since time.Time) (sum float64) {
	for _, pod := range ev.Replicas {
		for _, engine := range pod.Engines {
			sum += engine.Series[gauge].Between(since.UnixMilli(), ev.Now.UnixMilli()).Max().OrFloat(0)
		}
	}
	return sum
}
