package snapshot

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/analysis"
	"whyslow.dev/whyslow/internal/collect"
	"whyslow.dev/whyslow/internal/collect/scrape"
	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/history/recorder"
	"whyslow.dev/whyslow/internal/workload"
)

const (
	// podTimeout is how long a snapshot waits for the pod's counters and, at the same time, for its log.
	podTimeout = 2 * time.Second
	// eventTimeout is how long the kubelet's queue of events may lag behind a pod's status.
	eventTimeout = 10 * time.Second
	// logLines holds a crash's traceback and some minutes of statistics.
	logLines = 1000
)

// Trigger says why a pod's snapshot is taken.
type Trigger struct {
	Reason v1alpha1.SnapshotReason
	By     string
	// Key tells this trigger from others of the same pod. A second snapshot with the same key is not stored.
	Key string
	// End is the end of the container that the snapshot is about. Unset, it is about the newest container.
	End *corev1.ContainerStateTerminated
}

// Name returns the name that the pod's snapshot gets.
func (o Trigger) Name(pod metav1.Object) string { return nameOf(pod.GetName(), pod.GetUID(), o.Key) }

// Request returns the trigger that a value of the request annotation makes.
func Request(value string) Trigger {
	return Trigger{Reason: v1alpha1.SnapshotRequested, Key: "request " + value}
}

// Taker takes snapshots of pods. It is safe for concurrent use.
type Taker struct {
	store   *Store
	flight  collect.Recorder
	scraper recorder.Scraper
	logs    collect.Logs
	shared  client.Reader
	// unopposed holds the pods that were just saved before an eviction which no disruption budget refuses.
	unopposed *cache.Expiring
}

// NewTaker returns a Taker. Without logs, snapshots have none.
func NewTaker(store *Store, flight collect.Recorder, scraper recorder.Scraper, logs collect.Logs) *Taker {
	return &Taker{store: store, flight: flight, scraper: scraper, logs: logs, shared: workload.Shared(store.Client, readTimeout), unopposed: cache.NewExpiring()}
}

// BeforeMitigation takes the snapshot that must precede a Mitigation's restart of a pod, once, and returns its name.
func (t *Taker) BeforeMitigation(ctx context.Context, pod *corev1.Pod, mitigation metav1.Object) (string, error) {
	return t.Take(ctx, pod, Trigger{Reason: v1alpha1.SnapshotMitigation, By: "Mitigation/" + mitigation.GetName(), Key: string(mitigation.GetUID())})
}

// Take stores a snapshot of the pod, and returns its name. The pod must be as the API server told it, since its address is scraped.
// A pod that does not answer is no error: the snapshot then holds what the recorder has, and says so.
func (t *Taker) Take(ctx context.Context, pod *corev1.Pod, trigger Trigger) (string, error) {
	began, status := time.Now(), workload.EngineStatus(pod)
	reader := t.shared
	if trigger.End != nil {
		reader = t.store.Client // the event that tells a probe's kill from a crash is only a moment old
	}
	w, err := readPod(ctx, reader, pod)
	if err != nil {
		return "", err
	}
	patient, cancel := context.WithTimeout(ctx, podTimeout)
	defer cancel()
	history := t.historyOf(patient, pod, w, lifeOf(pod, status, trigger.End))
	live := collect.Live{Recorder: history}
	if t.logs != nil && pod.Spec.NodeName != "" {
		live.Logs = func(_ context.Context, namespace, pod string, options *corev1.PodLogOptions) (io.ReadCloser, error) {
			return t.logs(patient, namespace, pod, options)
		}
	}
	g, err := live.About(ctx, w, collect.Request{TailLines: logLines, Period: collect.Period{From: began.Add(-analysis.Lookback), To: began}})
	if err != nil {
		return "", err
	}

	_, owner := workload.Of(pod)
	s := &v1alpha1.EvidenceSnapshot{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: trigger.Name(pod), Labels: map[string]string{podUIDLabel: string(pod.UID)}},
		Spec: v1alpha1.EvidenceSnapshotSpec{
			Reason: trigger.Reason, RequestedBy: trigger.By, Workload: owner, Pod: pod.Name, Container: status.Name,
			TakenAt: metav1.MicroTime{Time: began}, Notes: notesOn(g.Evidence(), history()),
		},
	}
	if end := cmp.Or(trigger.End, status.State.Terminated); end != nil {
		s.Spec.ExitCode = &end.ExitCode
		if logsBeganAfter(g.Evidence(), end) {
			s.Spec.Notes = append(s.Spec.Notes, "The log is of later containers: the node no longer had this one's.")
		}
		if trigger.Reason == v1alpha1.SnapshotCrashed && t.probeKilled(ctx, g.Evidence(), pod, end) {
			s.Spec.Reason = v1alpha1.SnapshotProbeFailed
		}
	}
	return s.Name, t.store.save(ctx, s, g, g.Evidence(), MaxPodBytes)
}

// life is when one container ran. It has no end while it runs.
type life struct{ start, end time.Time }

func lifeOf(pod *corev1.Pod, status corev1.ContainerStatus, end *corev1.ContainerStateTerminated) life {
	running := status.State.Running
	if end == nil && running != nil {
		return life{start: running.StartedAt.Time}
	}
	if end = cmp.Or(end, status.State.Terminated, status.LastTerminationState.Terminated); end == nil || end.FinishedAt.IsZero() {
		return life{start: pod.CreationTimestamp.Time}
	}
	// Kubernetes cuts these times to the second.
	l := life{end.StartedAt.Time, end.FinishedAt.Add(time.Second)}
	if running != nil && running.StartedAt.Time.Before(l.end) && running.StartedAt.After(l.start) {
		l.end = running.StartedAt.Time
	}
	return l
}

// podHistory is a collect.Recorder of one container's life. A call waits for the last scrape.
type podHistory func() scrape.History

func (h podHistory) History(string, func(string) bool, time.Time, time.Time) []scrape.History {
	return []scrape.History{h()}
}

// historyOf begins a last scrape, if the container still runs, so that it overlaps with the reading of the logs.
func (t *Taker) historyOf(ctx context.Context, pod *corev1.Pod, w *workload.Workload, l life) podHistory {
	history := sync.OnceValue(func() scrape.History {
		now, h := time.Now(), scrape.History{Pod: pod.Name}
		from := slices.MaxFunc([]time.Time{l.start, cmp.Or(l.end, now).Add(-analysis.Lookback)}, time.Time.Compare)
		if recorded := t.flight.History(pod.Namespace, func(name string) bool { return name == pod.Name }, from, cmp.Or(l.end, now)); len(recorded) > 0 {
			h.Version, h.Readings = recorded[0].Version, recorded[0].Readings
		}
		if endpoints := recorder.Endpoints(w); l.end.IsZero() && len(endpoints) > 0 {
			var last scrape.Reading
			last, h.Problem = t.scraper.Scrape(ctx, endpoints[0])
			// The recorder's scrape of the same millisecond would shadow this one.
			h.Readings = append(slices.DeleteFunc(h.Readings, func(r scrape.Reading) bool { return r.At.UnixMilli() >= last.At.UnixMilli() }), last)
		}
		return h
	})
	go history()
	return history
}

func notesOn(ev *evidence.Evidence, h scrape.History) (notes []string) {
	if h.Problem != nil {
		notes = append(notes, "The last scrape failed ("+h.Problem.Reason+"), so any counters are the recorder's.")
	}
	if countersAt(ev) == nil {
		notes = append(notes, "No counters of this container were recorded.")
	}
	for _, s := range ev.Sources {
		switch {
		case s.State == evidence.SourceComplete:
		case s.Name == "logs":
			notes = append(notes, "The log could not be read, or not in time.")
		case s.Name == "kubernetes":
			notes = append(notes, "Some objects are missing: "+s.Message)
		}
	}
	return notes
}

// logsBeganAfter reports that the container had restarted twice by the time that its logs were read.
func logsBeganAfter(ev *evidence.Evidence, end *corev1.ContainerStateTerminated) bool {
	return slices.ContainsFunc(ev.Replicas, func(r evidence.Replica) bool {
		oldest := cmp.Or(r.PreviousLog, r.Log)
		return oldest != nil && !end.FinishedAt.IsZero() && oldest.First.After(end.FinishedAt.Add(time.Second))
	})
}

// probeKilled waits a little for the kubelet's event where a signal may have ended the container: the pod's status can overtake it.
func (t *Taker) probeKilled(ctx context.Context, ev *evidence.Evidence, pod *corev1.Pod, end *corev1.ContainerStateTerminated) bool {
	probed := slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.LivenessProbe != nil || c.StartupProbe != nil })
	mayBe := probed && slices.Contains([]int32{0, 137, 143}, end.ExitCode)
	for began := time.Now(); !killedByProbe(ev, pod, end); {
		if !mayBe || time.Since(began) > eventTimeout || began.Sub(end.FinishedAt.Time) > time.Minute {
			return false
		}
		time.Sleep(time.Second)
		w, err := readPod(ctx, t.store.Client, pod)
		if err != nil {
			return false
		}
		nothing := podHistory(func() scrape.History { return scrape.History{Pod: pod.Name} })
		g, err := collect.Live{Recorder: nothing}.About(ctx, w, collect.Request{Period: collect.Period{From: end.StartedAt.Time, To: time.Now()}})
		if err != nil {
			return false
		}
		ev = g.Evidence()
	}
	return true
}

func killedByProbe(ev *evidence.Evidence, pod *corev1.Pod, end *corev1.ContainerStateTerminated) bool {
	return slices.ContainsFunc(ev.Events, func(e evidence.Event) bool {
		return e.Kind == evidence.KilledByProbe && e.Pod == pod.Name && !e.Last.Before(end.StartedAt.Time) &&
			!e.First.After(end.FinishedAt.Time) && end.FinishedAt.Sub(e.Last) <= gracePeriod(pod)
	})
}
