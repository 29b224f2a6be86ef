package verify

import (
	"slices"
	"time"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/evidence"
)

const (
	// missedArrivals is how many requests must fail to come before chance is ruled out: one time in 22,000.
	missedArrivals = 10
	// shortestSilence lets a gateway reload, and the requests that were on their way arrive.
	shortestSilence = 6 * time.Second
)

// EffectSeen says whether the traffic shows that a rolled-out change works. added is the evidence of an isolated pod, or of a pool.
// Unknown is not Off: a limit that nobody reaches, or a pod that cannot be scraped, shows nothing.
func EffectSeen(m *v1alpha1.Mitigation, ev, added *evidence.Evidence) evidence.Switch {
	since := latest(m.Status.RolledOutAt.Time, ev.Now.Add(-TimesOf(m).Window))
	switch a := m.Spec.Action; {
	case a.RateLimit != nil:
		return comparisonWith(m, Measure(m, ev, since, ev.Now)).limitHolds()
	case a.Isolate != nil:
		// The evidence of a pod with no owner holds its siblings' series too, since their names begin alike.
		alone := *added
		alone.Replicas = slices.DeleteFunc(slices.Clone(added.Replicas), func(r evidence.Replica) bool { return r.Name != a.Isolate.Pod })
		return outOfRouting(&alone, latest(since, m.Status.RolledOutAt.Add(shortestSilence/2)), silenceNeeded(m, 1/float64(readyPods(ev)+1)))
	case a.SeparateTraffic != nil:
		served, _ := hasServed(added, m.Status.AppliedAt.Time)
		return served
	}
	return evidence.On
}

// hasServed leaves out what a pool served before the route led to it, such as a warm-up. Off holds up to the time that it returns.
func hasServed(pool *evidence.Evidence, routed time.Time) (served evidence.Switch, until time.Time) {
	until, unseen := pool.Now, false
	for _, pod := range pool.Replicas {
		unseen = unseen || pod.State == evidence.PodReady && len(pod.Engines) == 0
		for _, engine := range pod.Engines {
			count := engine.Histograms[evidence.TTFT].Count.Between(routed.UnixMilli(), pool.Now.UnixMilli())
			switch running := engine.Series[evidence.Running].Between(routed.UnixMilli(), pool.Now.UnixMilli()); {
			case count.Increase().Above(0) || running.Max().Above(0):
				return evidence.On, until
			case count.Increase().Known:
				served, until = evidence.Off, earliest(until, time.UnixMilli(count.T[count.Len()-1]))
			default:
				unseen = unseen || pod.State == evidence.PodReady
			}
		}
	}
	if unseen {
		return unknown, until
	}
	return served, until
}

func outOfRouting(ev *evidence.Evidence, since time.Time, silence time.Duration) evidence.Switch {
	if !slices.ContainsFunc(ev.Replicas, func(r evidence.Replica) bool { return r.State == evidence.PodReady }) {
		return evidence.On
	}
	from := ev.Now.Add(-silence)
	switch started, seen := startedSince(ev, from); {
	case from.Before(since) || !seen, started > 0 && countedFrom(ev, from).Before(since):
		return unknown
	case started > 0:
		return evidence.Off
	}
	return evidence.On
}

// countedFrom is the earliest sample that a count from that time begins with. It may still hold requests from before the change.
func countedFrom(ev *evidence.Evidence, from time.Time) time.Time {
	first := from.UnixMilli()
	for _, pod := range ev.Replicas {
		for _, engine := range pod.Engines {
			if earlier := engine.Histograms[evidence.TTFT].Count.Between(0, from.UnixMilli()); earlier.Len() > 0 {
				first = min(first, earlier.T[earlier.Len()-1])
			}
		}
	}
	return time.UnixMilli(first)
}

var unknown evidence.Switch

// silenceNeeded is how long that share of the earlier traffic must stay away to be missed. Half a window will do where traffic is thin.
func silenceNeeded(m *v1alpha1.Mitigation, share float64) time.Duration {
	longest := TimesOf(m).Window / 2
	if before := m.Status.Verification.Before; before != nil && number(before.AdmittedRate).Above(0) {
		longest = min(longest, time.Duration(missedArrivals/(share*number(before.AdmittedRate).V)*float64(time.Second)))
	}
	return max(longest, shortestSilence)
}

// startedSince counts the requests that the engines began. It is not seen unless each ready pod was scraped through most of that time.
func startedSince(ev *evidence.Evidence, from time.Time) (started float64, seen bool) {
	for _, pod := range ev.Replicas {
		covered := pod.State != evidence.PodReady || pod.Worker
		for _, engine := range pod.Engines {
			count := engine.Histograms[evidence.TTFT].Count
			// The last sample before the time is where the count begins.
			if i, _ := slices.BinarySearch(count.T, from.UnixMilli()+1); i > 0 && i < count.Len() {
				started += count.Between(count.T[i-1], ev.Now.UnixMilli()).Increase().OrFloat(0)
				covered, seen = true, seen || count.T[count.Len()-1]-count.T[i-1] >= ev.Now.Sub(from).Milliseconds()*2/3
			}
		}
		if !covered {
			return started, false
		}
	}
	return started, seen
}

func latest(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

func earliest(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }
