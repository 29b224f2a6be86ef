package fleet

import (
	"fmt"
	"testing"

	"whyslow.dev/whyslow/api/v1alpha1"
)

func TestRecordingAsksTheAPIServerNothingForEachWorkload(t *testing.T) {
	const workloads, rounds = 30, 15
	s := newSite(t, nil)
	for n := range workloads {
		s.runDeployment(fmt.Sprint("chat-", n), 1)
	}
	manager := startManager(t, "--record-interval=200ms")
	s.govern("mode: Record")
	s.awaitPolicy(func(status v1alpha1.PolicyStatus) bool { return status.CoveredPods == workloads })
	scrapes := func() float64 { return manager.metric("whyslow_recorder_scrapes_total", `result="Success"`) }
	requests, goal := manager.metric("rest_client_requests_total"), scrapes()+rounds*workloads
	await(t, func() error {
		if got := scrapes(); got < goal {
			return fmt.Errorf("%v of %v scrapes", got, goal)
		}
		return nil
	})
	if got := manager.metric("rest_client_requests_total") - requests; requests == 0 || got >= workloads {
		t.Errorf("%v requests to start, and %v more for %d rounds of scrapes", requests, got, rounds)
	}
}
