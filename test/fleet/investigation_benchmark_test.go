package fleet

import (
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
)

// BenchmarkInvestigations applies investigations of different Deployments. Each has two pods that have been recorded
// for half an hour and overloaded for five minutes, with their logs. The API server and etcd share the cores.
func BenchmarkInvestigations(b *testing.B) {
	const deployments, replicas = 200, 2
	l := newTimeline(b, fullHalfHour, 5*time.Minute)
	s := newSite(b, l)
	var fleet []*corev1.Pod
	for n := range deployments {
		fleet = append(fleet, s.runDeployment(fmt.Sprint("chat-", n), replicas)...)
	}
	for _, pod := range fleet {
		s.logs.Store(pod.Name, l.log)
	}
	manager := s.startWithHistory(l, fleet)
	s.govern("mode: Record")
	time.Sleep(settleFor)

	for _, atOnce := range []int{1, deployments} {
		b.Run(fmt.Sprint(atOnce, "-at-once"), func(b *testing.B) {
			var took []time.Duration
			cpu, requests := cpuMeter{}, manager.metric("rest_client_requests_total")
			for b.Loop() {
				// One alone is timed twenty times.
				for first := 0; first < max(atOnce, 20); first += atOnce {
					cpu.measure(manager, func() { took = append(took, s.within(b).timeVerdicts(first, atOnce)...) })
					must(b, admin.DeleteAllOf(b.Context(), &v1alpha1.LatencyInvestigation{}, client.InNamespace(s.name)))
				}
			}
			cpu.report(b, len(took))
			b.ReportMetric((manager.metric("rest_client_requests_total")-requests)/float64(len(took)), "requests/each")
			b.ReportMetric(percentile(took, 0.5), "p50-ms")
			b.ReportMetric(percentile(took, 0.99), "p99-ms")
		})
	}
}

// timeVerdicts returns, for each investigation, the time from the call that creates it until a watch shows its verdict.
// It waits for the final answers, which must name the cause.
func (s *site) timeVerdicts(first, count int) (took []time.Duration) {
	round := map[string]string{"round": strings.ToLower(rand.Text())}
	open := func() watch.Interface {
		w, err := admin.Watch(s.Context(), &v1alpha1.LatencyInvestigationList{}, &client.ListOptions{
			Namespace: s.name, LabelSelector: labels.SelectorFromSet(round), Raw: &metav1.ListOptions{ResourceVersion: "0"},
		})
		must(s, err)
		return w
	}
	changes := open()
	defer func() { changes.Stop() }()
	var applied sync.Map
	var applying errgroup.Group
	for n := range count {
		name := fmt.Sprint("chat-", first+n)
		applying.Go(func() error {
			applied.Store(name, time.Now())
			return admin.Create(s.Context(), &v1alpha1.LatencyInvestigation{
				ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: name, Labels: round},
				Spec:       v1alpha1.LatencyInvestigationSpec{TargetRef: &v1alpha1.TargetReference{Kind: "Deployment", Name: name}},
			})
		})
	}
	for concluded := map[string]bool{}; len(concluded) < count; {
		inv, ok := (<-changes.ResultChan()).Object.(*v1alpha1.LatencyInvestigation)
		if !ok {
			changes.Stop() // The API server ends a watch that lags.
			changes = open()
			continue
		}
		if status := &inv.Status; status.Verdict != "" {
			if at, waiting := applied.LoadAndDelete(inv.Name); waiting {
				took = append(took, time.Since(at.(time.Time)))
			}
			if len(status.Findings) == 0 || status.Findings[0].Cause != "Overload" {
				s.Fatalf("%s is %s: %s", inv.Name, status.Verdict, status.Summary)
			}
			if status.ConcludedAt != nil {
				concluded[inv.Name] = true
			}
		}
	}
	must(s, applying.Wait())
	return took
}
