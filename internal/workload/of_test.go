package workload

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOfTellsTheWorkloadFromThePodAlone(t *testing.T) {
	for _, c := range []struct {
		apiVersion, kind, owner, label, value, want string
		bySelector                                  bool
	}{
		{"apps/v1", "ReplicaSet", "my-chat-5d8f", "pod-template-hash", "5d8f", "Deployment/my-chat", false},
		{"apps/v1", "ReplicaSet", "chat-5d8f", "rollouts-pod-template-hash", "5d8f", "Rollout/chat", false},
		{"apps/v1", "StatefulSet", "chat", "app", "chat", "StatefulSet/chat", false},
		{"apps/v1", "StatefulSet", "chat-0", lwsName, "chat", "LeaderWorkerSet/chat", false},
		{"apps.kruise.io/v1beta1", "StatefulSet", "chat", "app", "chat", "StatefulSet/chat", true},
		{"apps/v1", "ReplicaSet", "chat", "app", "chat", "ReplicaSet/chat", true},
		{"", "", "", "app", "chat", "Pod/p", true},
	} {
		p := &metav1.ObjectMeta{Name: "p", Labels: map[string]string{c.label: c.value}}
		if c.kind != "" {
			p.OwnerReferences = []metav1.OwnerReference{{APIVersion: c.apiVersion, Kind: c.kind, Name: c.owner, Controller: new(true)}}
		}
		if ref, name := Of(p); name != c.want || (ref.Selector != nil) != c.bySelector {
			t.Errorf("%+v: got %s, %+v", c, name, ref)
		}
	}
}
