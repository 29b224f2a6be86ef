package snapshot

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"whyslow.dev/whyslow/api/v1alpha1"
)

// Limits say how much is kept.
type Limits struct {
	// Of returns the limits of one namespace.
	Of           func(namespace string) (maxAge time.Duration, perWorkload int)
	ClusterBytes int
	// Cited holds the snapshots that an investigation's status names.
	Cited map[types.NamespacedName]bool
}

// worth orders snapshots at a cap: the lowest goes first and, among equals, the oldest.
type worth int

const (
	// worthLeast is the middle of a crash loop.
	worthLeast worth = iota
	worthUsual
	// worthCited is what an investigation cites or owns, and what a Mitigation or a person asked for.
	worthCited
	// worthMost is a pod's only crash, or the first and the latest of a loop.
	worthMost
)

type workloadKey struct{ namespace, workload string }

type valued struct {
	Entry
	worth worth
}

// Surplus returns the entries, given oldest first, that must go for the rest to be within the limits.
// The spent ones are past their age or replaced. The early ones go only because of a cap.
func Surplus(entries []Entry, limits Limits, now time.Time) (spent, early []Entry) {
	// Of several attempts to remove a pod, only the last has the final counters.
	lastRemoval := map[types.UID]string{}
	for _, e := range entries {
		if e.isRemoval() {
			lastRemoval[e.PodUID] = e.Name
		}
	}
	var alive []Entry
	for _, e := range entries {
		maxAge, _ := limits.Of(e.Namespace)
		if now.Sub(e.TakenAt) > maxAge || e.isRemoval() && lastRemoval[e.PodUID] != e.Name {
			spent = append(spent, e)
		} else {
			alive = append(alive, e)
		}
	}
	counts, newest := map[workloadKey]int{}, map[workloadKey]string{}
	for _, e := range alive {
		key := workloadKey{e.Namespace, e.Workload}
		counts[key]++
		newest[key] = e.Name
	}
	var kept []Entry
	for _, e := range byWorth(alive, limits.Cited) {
		key := workloadKey{e.Namespace, e.Workload}
		// A workload's newest stays, or one whose snapshots are all cited could get no other.
		if _, most := limits.Of(e.Namespace); counts[key] > most && newest[key] != e.Name {
			counts[key]--
			early = append(early, e.Entry)
		} else {
			kept = append(kept, e.Entry)
		}
	}
	return spent, append(early, overClusterCap(kept, limits.ClusterBytes)...)
}

// overClusterCap takes from whichever namespace holds the most, so that one within its fair share loses nothing.
// The entries are given in the order in which they may go.
func overClusterCap(entries []Entry, limit int) (over []Entry) {
	queues, held, total := map[string][]Entry{}, map[string]int{}, 0
	for _, e := range entries {
		queues[e.Namespace] = append(queues[e.Namespace], e)
		held[e.Namespace] += e.Bytes
		total += e.Bytes
	}
	namespaces := slices.Sorted(maps.Keys(held))
	for total > limit {
		largest := slices.MaxFunc(namespaces, func(a, b string) int { return cmp.Compare(held[a], held[b]) })
		e := queues[largest][0]
		over, queues[largest] = append(over, e), queues[largest][1:]
		held[largest] -= e.Bytes
		total -= e.Bytes
	}
	return over
}

func byWorth(entries []Entry, cited map[types.NamespacedName]bool) []valued {
	// One kill for memory among many plain crashes is no part of their loop.
	loopOf := func(e Entry) string { return string(e.PodUID) + " " + string(e.Reason) }
	firstCrash, lastCrash := map[string]string{}, map[string]string{}
	for _, e := range entries {
		if e.isCrash() {
			firstCrash[loopOf(e)], lastCrash[loopOf(e)] = cmp.Or(firstCrash[loopOf(e)], e.Name), e.Name
		}
	}
	all := each(entries, func(e Entry) valued {
		first, last := firstCrash[loopOf(e)], lastCrash[loopOf(e)]
		switch {
		case e.isCrash() && e.Name != first && e.Name != last:
			// An investigation of a crash loop cites all of it, which must not cost the loop its ends.
			return valued{e, worthLeast}
		case e.isCrash():
			return valued{e, worthMost}
		case cited[types.NamespacedName{Namespace: e.Namespace, Name: e.Name}], e.Reason == v1alpha1.SnapshotMitigation, e.Reason == v1alpha1.SnapshotRequested:
			return valued{e, worthCited}
		default:
			return valued{e, worthUsual}
		}
	})
	slices.SortStableFunc(all, func(a, b valued) int { return cmp.Compare(a.worth, b.worth) })
	return all
}
