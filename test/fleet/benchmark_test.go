package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/hack/simvllm/engine"
	"whyslow.dev/whyslow/internal/recorder"
	"whyslow.dev/whyslow/internal/replay"
	"whyslow.dev/whyslow/internal/snapshot"
)

// BenchmarkWebhook deletes pods that each have a busy engine's full half hour of history and its log, first with
// the override annotation, which skips the webhook, and then without. The API server and etcd share the cores.
func BenchmarkWebhook(b *testing.B) {
	const fleet, fastInterval = 50, 100 * time.Millisecond
	pages, log := halfHourOfPages(b)
	var origin atomic.Int64
	s := newSite(b, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, pages[min(len(pages)-1, int(time.Since(time.Unix(0, origin.Load()))/fastInterval))])
	}))
	for _, pod := range s.run(s.pods(0, fleet)...) {
		s.logs.Store(pod.Name, log)
	}

	// One replica records the half hour a hundred times as fast, and hands it to the one that is measured.
	const peerIP = "127.0.0.2"
	origin.Store(time.Now().UnixNano())
	peer := startManager(b, peerIP, "--record-interval="+fastInterval.String())
	s.govern("mode: Enforce")
	origin.Store(time.Now().UnixNano())
	time.Sleep(time.Duration(len(pages)) * fastInterval)
	announce(b, peerIP)
	measured := startManager(b, servingIP)
	peer.Kill()
	s.each(s.pods(0, fleet), 1, s.remove)

	for _, atOnce := range []int{1, 8, fleet} {
		b.Run(fmt.Sprint(atOnce, "-at-once"), func(b *testing.B) {
			var without, with []time.Duration
			before := cpuTime(b, measured.PID())
			for b.Loop() {
				without, with = append(without, s.timeDeletions(fleet, atOnce, true)...), append(with, s.timeDeletions(fleet, atOnce, false)...)
			}
			b.ReportMetric((cpuTime(b, measured.PID())-before).Seconds()*1000/float64(len(with)), "manager-cpu-ms/deletion")
			b.ReportMetric(percentile(with, 0.5)-percentile(without, 0.5), "added-p50-ms")
			b.ReportMetric(percentile(with, 0.99)-percentile(without, 0.99), "added-p99-ms")
			kept := s.snapshotsOf(s.awaitEntries(func(e []snapshot.Entry) bool { return len(e) <= 20 })[0].Pod)[0]
			recording, err := snapshot.Open(&kept)
			must(b, err)
			stored, err := json.Marshal(kept)
			if must(b, err); len(stored) > snapshot.MaxPodBytes || len(recording.Logs) == 0 || recording.Series[0].Len() < len(pages)/4 {
				b.Fatalf("the snapshot has %d bytes, %d logs and %d readings", len(stored), len(recording.Logs), recording.Series[0].Len())
			}
			b.ReportMetric(float64(len(stored))/1024, "snapshot-KiB")
			b.ReportMetric(float64(recording.Series[0].Len()), "readings")
		})
	}
}

// announce makes the pod object by which a replica is found.
func announce(b *testing.B, ip string) {
	b.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "whyslow-system", Name: "whyslow-manager-peer", Labels: map[string]string{"app.kubernetes.io/name": "whyslow", "app.kubernetes.io/component": "manager"},
		},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "manager", Image: "whyslow", SecurityContext: &corev1.SecurityContext{
			RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		}}}},
	}
	must(b, admin.Create(b.Context(), pod))
	b.Cleanup(func() { must(b, admin.Delete(context.WithoutCancel(b.Context()), pod, client.GracePeriodSeconds(0))) })
	pod.Status = corev1.PodStatus{PodIP: ip, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	must(b, admin.Status().Update(b.Context(), pod))
}

// timeDeletions makes the pods anew, under the names that have a history, and returns how long each deletion took.
func (s *site) timeDeletions(count, atOnce int, skip bool) (took []time.Duration) {
	pods := s.pods(0, count)
	for _, pod := range pods {
		pod.Annotations = map[string]string{v1alpha1.SkipSnapshotAnnotation: fmt.Sprint(skip)}
	}
	s.run(pods...)
	time.Sleep(2 * time.Second) // for the work that making them caused
	var mu sync.Mutex
	s.each(pods, atOnce, func(pod *corev1.Pod) error {
		began := time.Now()
		err := s.remove(pod)
		elapsed := time.Since(began)
		mu.Lock()
		defer mu.Unlock()
		took = append(took, elapsed)
		return err
	})
	return took
}

// cpuTime does not depend on how busy the machine is, as the latencies do.
func cpuTime(b *testing.B, pid int) time.Duration {
	b.Helper()
	process, err := procfs.NewProc(pid)
	must(b, err)
	stat, err := process.Stat()
	must(b, err)
	return time.Duration(stat.CPUTime() * float64(time.Second))
}

func percentile(times []time.Duration, q float64) float64 {
	slices.Sort(times)
	return times[int(q*float64(len(times)))].Seconds() * 1000
}

// halfHourOfPages returns the /metrics of a simulated engine under 4 requests a second, one per record interval, and its log.
func halfHourOfPages(b *testing.B) (pages []string, log string) {
	b.Helper()
	began := time.Now().Add(-recorder.DefaultRetention)
	var lines strings.Builder
	clock := clocktesting.NewFakeClock(began)
	simulated := newEngine(b, clock, &lines)
	load := replay.Workload{Rate: 4, Duration: recorder.DefaultRetention, Prompt: replay.Length{Mean: 800, Spread: 0.8, Max: 16000}, Output: replay.Length{Mean: 200, Spread: 0.8}}
	for request := range load.Requests() {
		clock.SetTime(began.Add(request.Due))
		simulated.Submit(&engine.Request{Prompt: request.PromptTokens, Answer: request.OutputTokens, MaxTokens: 2000})
		fmt.Fprintln(&lines, `INFO:     127.0.0.1:50000 - "POST /v1/completions HTTP/1.1" 200 OK`)
		if request.Due >= time.Duration(len(pages))*recorder.DefaultInterval {
			w := httptest.NewRecorder()
			simulated.Handler().ServeHTTP(w, httptest.NewRequestWithContext(b.Context(), http.MethodGet, "/metrics", nil))
			pages = append(pages, w.Body.String())
		}
	}
	// The node would send only the tail that was asked for.
	all := strings.SplitAfter(lines.String(), "\n")
	return pages, strings.Join(all[len(all)-1000:], "")
}
