package approval

import (
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"whyslow.dev/whyslow/api/v1alpha1"
)

// outcome is what a story leaves behind. The generation counts the changes to the Deployment's spec.
type outcome struct {
	generation int64
	strategy   string
	evictions  int
}

// A story runs a Mitigation until it is far enough, and then deletes it.
type story struct {
	action    func(*site) v1alpha1.Action
	expires   bool
	farEnough func(*v1alpha1.Mitigation) bool
	sequences int
}

// play kills the operator after that many writes, if it makes so many, and lets another take over.
func (c story) play(t *testing.T, dieAfter int) (result outcome, writes []string) {
	t.Helper()
	s := newSite(t)
	s.dieAfter = dieAfter
	m := s.approve(admin, "fix", c.action(s), func(m *v1alpha1.Mitigation) {
		if c.expires {
			expiring(m)
		}
	})
	run := func(wanted func(*v1alpha1.Mitigation) bool) {
		for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
			m, err := s.step("fix")
			if s.dead() {
				writes = s.writes
				s.restartOperator()
			} else if s.must(err); wanted(m) {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("stranded, after %v and %v: %+v", writes, s.writes, m)
			}
		}
	}
	run(c.farEnough)
	s.must(admin.Delete(t.Context(), m))
	run(gone)
	s.wantSequences(c.sequences)

	writes = slices.Concat(writes, s.writes)
	deployment := s.deployment()
	result = outcome{generation: deployment.Generation, strategy: deployment.Spec.Strategy.String()}
	if slices.ContainsFunc(deployment.ManagedFields, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == "whyslow-mitigation" }) {
		t.Error("whyslow still manages fields of the Deployment")
	}
	for _, write := range writes {
		if write == "POST pods/"+s.pod.Pod+"/eviction" {
			result.evictions++
		}
	}
	return result, writes
}

func TestAKillAfterAnyWriteNeitherRepeatsNorStrandsAnAction(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]story{
		"a rollback in place":    {action: func(*site) v1alpha1.Action { return rollBack }, farEnough: in(v1alpha1.PhaseVerifying), sequences: 128},
		"a setting and its undo": {action: func(*site) v1alpha1.Action { return reconfigure }, expires: true, farEnough: in(v1alpha1.PhaseExpired), sequences: 3},
		"a restart":              {action: func(s *site) v1alpha1.Action { return v1alpha1.Action{Restart: &s.pod} }, farEnough: applied, sequences: 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want, writes := c.play(t, 0)
			if want.generation == 1 && want.evictions == 0 {
				t.Fatalf("nothing was changed by %v", writes)
			}
			for i, write := range writes {
				t.Run(fmt.Sprint(i+1, " ", write), func(t *testing.T) {
					t.Parallel()
					if got, writes := c.play(t, i+1); got != want {
						t.Errorf("got %+v, want %+v, by %v", got, want, writes)
					}
				})
			}
		})
	}
}
