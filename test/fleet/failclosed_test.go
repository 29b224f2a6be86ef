package fleet

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/server/webhook"
)

func (s *site) evict(pod *corev1.Pod) error {
	return admin.SubResource("eviction").Create(s.Context(), pod, &policyv1.Eviction{ObjectMeta: s.named(pod.Name)})
}

// ownEntries returns the webhook entries that the operator made for this site's policy.
func (s *site) ownEntries() []admissionv1.ValidatingWebhook {
	var configuration admissionv1.ValidatingWebhookConfiguration
	must(s, admin.Get(s.Context(), client.ObjectKey{Name: "whyslow-snapshots"}, &configuration))
	return slices.DeleteFunc(configuration.Webhooks, func(w admissionv1.ValidatingWebhook) bool { return !strings.Contains(w.Name, s.name) })
}

func TestSnapshotEnforceFailsClosedForWhatItCovers(t *testing.T) {
	s, elsewhere := newSite(t, nil), newSite(t, nil)
	manager := startManager(t, "--record-interval=1s")
	pods, system := s.pods(0, 5), s.within(t)
	system.name = metav1.NamespaceSystem
	for _, stranger := range pods[3:] {
		stranger.Labels["app"] = "another"
	}
	s.run(pods...)
	inSystem := system.run(system.pods(0, 2)...)
	must(t, s.create(fmt.Sprintf(`{apiVersion: whyslow.dev/v1alpha1, kind: ClusterLatencyPolicy, metadata: {name: %s}, spec: {mode: Enforce,
		namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [%[1]s, %s, kube-system]}]},
		selector: {matchLabels: {app: chat}}}}`, s.name, elsewhere.name)))
	status := s.awaitPolicy(func(status v1alpha1.PolicyStatus) bool {
		return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) && status.CoveredPods == 5 && status.MissedPods == 2
	})
	if status.FailOpenPods != 2 || status.Missed[0] != s.name+"/"+pods[3].Name {
		t.Errorf("the status is %+v; want kube-system's two pods to fail open, and the strangers named", status)
	}
	apart := elsewhere.pod("chat", 0)
	apart.Labels["app"] = "another"
	elsewhere.run(apart)

	manager.Kill()
	for what, err := range map[string]error{"deletion": s.remove(pods[0]), "eviction": s.evict(pods[0]), "eviction beside it": s.evict(pods[3])} {
		if err == nil || !strings.Contains(err.Error(), s.name) {
			t.Errorf("the %s should fail closed, and name the policy: %v", what, err)
		}
	}
	must(t, errors.Join(s.remove(pods[4]), elsewhere.evict(apart), system.remove(inSystem[0]), system.evict(inSystem[1]), system.remove(inSystem[1])))

	pods[1].Annotations = map[string]string{v1alpha1.SkipSnapshotAnnotation: "true"}
	must(t, errors.Join(admin.Update(t.Context(), pods[1]), s.remove(pods[1])))
	s.failClosed("false")
	await(t, func() error { return s.evict(pods[0]) })

	// A policy that is deleted during the outage leaves nothing behind.
	must(t, admin.Delete(t.Context(), &v1alpha1.ClusterLatencyPolicy{ObjectMeta: metav1.ObjectMeta{Name: s.name}}))
	startManager(t)
	await(t, func() error {
		if left := s.ownEntries(); len(left) > 0 {
			return fmt.Errorf("%d entries are left", len(left))
		}
		return nil
	})
}

func TestSnapshotEnforceWaitsUntilTheWebhookIsReached(t *testing.T) {
	s := newSite(t, nil)
	// As behind a firewall: the operator runs, and the API server's calls do not arrive.
	var unreached int
	must(t, freePorts(&unreached))
	manager := startManager(t, fmt.Sprintf("--webhook-bind-address=%s:%d", servingIP, unreached))
	pod := s.run(s.pod("chat", 0))[0]
	must(t, s.create(fmt.Sprintf(`{apiVersion: whyslow.dev/v1alpha1, kind: ClusterLatencyPolicy, metadata: {name: %s}, spec: {mode: Enforce,
		namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}, selector: {matchLabels: {app: chat}}}}`, s.name)))
	status := s.awaitPolicy(func(status v1alpha1.PolicyStatus) bool { return len(status.Conditions) > 0 })
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); ready.Status != metav1.ConditionFalse ||
		ready.Reason != webhook.ReasonUnreachable || status.FailOpenPods != 1 || len(s.ownEntries()) > 0 {
		t.Errorf("the status is %+v, with the entries %v", status, s.ownEntries())
	}
	must(t, s.remove(pod))
	manager.Kill()
	manager = startManager(t)
	s.awaitPolicy(func(status v1alpha1.PolicyStatus) bool {
		return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)
	})

	// The firewall comes back, and now the policy's entries are there.
	pod = s.run(s.pod("chat", 1))[0]
	manager.Kill()
	startManager(t, fmt.Sprintf("--webhook-bind-address=%s:%d", servingIP, unreached))
	status = s.awaitPolicy(func(status v1alpha1.PolicyStatus) bool {
		return meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady).Reason == webhook.ReasonBlocking
	})
	if err := s.remove(pod); err == nil || status.CoveredPods == 0 || status.FailOpenPods != 0 {
		t.Errorf("the deletion gives %v, and the status is %+v", err, status)
	}
}

func TestSnapshotOfAPodWithOddContent(t *testing.T) {
	s := newSite(t, nil)
	startManager(t)
	s.govern("mode: Enforce")
	const odd = "it\u00e2\u0080\u0099s \x7f \x1b \u202e \uffff"
	changes := []func(*corev1.Container){
		func(c *corev1.Container) {
			c.Args = append(c.Args, "--chat-template="+odd, "--served-model-name="+odd, "--"+odd)
		},
		func(c *corev1.Container) { c.Args[0], c.Image = odd, "registry/"+odd },
		func(c *corev1.Container) {
			c.Args = append(c.Args, strings.Fields(strings.Repeat("--max-x=1 {{[ ", 20000))...)
		},
		func(c *corev1.Container) { c.Command, c.Args = []string{"sh", "-c", "vllm serve '" + odd + "$(("}, nil },
	}
	pods := s.pods(0, len(changes))
	for i, change := range changes {
		change(&pods[i].Spec.Containers[0])
		pods[i].Annotations = map[string]string{"whyslow.dev/launch": `{"port": -1, "unresolved": ["` + odd + `"]}`}
	}
	for _, pod := range s.run(pods...) {
		must(t, s.remove(pod))
		s.lastSnapshotOf(pod.Name)
	}
}

func TestSnapshotOnceUnderEvictionsThatAnotherWebhookRefuses(t *testing.T) {
	s := newSite(t, nil)
	startManager(t)
	pods := s.run(s.pods(0, 2)...)
	s.govern("mode: Capture")
	// The API server does not trust this server, and so refuses.
	other := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(other.Close)
	must(t, s.create(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: %s}, webhooks: [{name: other.example.com,
		admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: %q}, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}},
		rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE]}]}]}`, s.name, other.URL)))
	await(t, func() error {
		if admin.SubResource("eviction").Create(t.Context(), pods[1], &policyv1.Eviction{ObjectMeta: s.named(pods[1].Name)}, client.DryRunAll) == nil {
			return errors.New("the other webhook is not called yet")
		}
		return nil
	})
	var names []string
	for range 3 {
		if s.evict(pods[0]) == nil {
			t.Fatal("the eviction went through")
		}
		names = append(names, s.lastSnapshotOf(pods[0].Name).Name)
	}
	if len(slices.Compact(names)) != 1 {
		t.Errorf("the retries left %v", names)
	}
}
