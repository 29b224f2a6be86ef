package approval

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/hack/cluster"
)

const apiKey = "sk-test-5e1d9b"

var (
	scaleUp     = v1alpha1.Action{Scale: &v1alpha1.Scale{From: 2, Replicas: 3}}
	rollBack    = v1alpha1.Action{Rollback: &v1alpha1.Rollback{ReplicaSet: "chat-good", TemplateHash: "good", FromTemplateHash: "bad", InPlace: v1alpha1.InPlaceAlways}}
	reconfigure = v1alpha1.Action{Reconfigure: &v1alpha1.Reconfigure{Settings: []v1alpha1.Setting{{Field: "--max-num-seqs", From: "3", To: "64"}}}}
)

// A site is a namespace with the Deployment chat: two ready pods with --max-num-seqs=3, which was 128 before, behind an Ingress and an HTTPRoute.
type site struct {
	*testing.T
	// requeueAfter is what the last pass asked for.
	requeueAfter time.Duration
	namespace    string
	pod          v1alpha1.PodReference
	*operator
}

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{T: t}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	s.must(admin.Create(t.Context(), namespace))
	s.namespace = namespace.Name
	s.restartOperator()

	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": "chat"}}
	deployment := &appsv1.Deployment{ObjectMeta: s.named("chat"), Spec: appsv1.DeploymentSpec{Replicas: new(int32(2)), Selector: selector, Template: templateWith(3)}}
	s.must(admin.Create(t.Context(), deployment))
	s.addReplicaSet(deployment, "good", 1, 128)
	bad := s.addReplicaSet(deployment, "bad", 2, 3)
	s.addPod(bad, "aaaaa")
	s.pod = s.addPod(bad, "bbbbb")
	s.apply(`{apiVersion: v1, kind: Service, metadata: {name: chat}, spec: {clusterIP: None, selector: {app: chat}, ports: [{port: 8000}]}}`)
	s.apply(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: chat}, spec: {defaultBackend: {service: {name: chat, port: {number: 8000}}}}}`)
	s.apply(`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: chat},
		spec: {rules: [{matches: [{path: {type: PathPrefix, value: /}}], backendRefs: [{name: chat, port: 8000}]}]}}`)
	s.rollOut()
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespace, Name: name}
}

func (s *site) get(name string, into client.Object) {
	s.Helper()
	s.must(admin.Get(s.Context(), client.ObjectKey{Namespace: s.namespace, Name: name}, into))
}

func (s *site) apply(manifest string) {
	s.Helper()
	var object unstructured.Unstructured
	s.must(yaml.Unmarshal([]byte(strings.ReplaceAll(manifest, "\t", " ")), &object))
	object.SetNamespace(s.namespace)
	s.must(admin.Create(s.Context(), &object))
}

func merge(patch string) client.Patch {
	return client.RawPatch("application/merge-patch+json", []byte(patch))
}

func templateWith(sequences int) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "chat"}}, Spec: corev1.PodSpec{Containers: []corev1.Container{{
		Name: "vllm", Image: "vllm/vllm-openai:v0.29.0", Args: []string{"m", "--api-key", apiKey, fmt.Sprint("--max-num-seqs=", sequences)},
		ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(8000)}}},
	}}}}
}

func (s *site) addReplicaSet(owner *appsv1.Deployment, hash string, revision, sequences int) *appsv1.ReplicaSet {
	template := templateWith(sequences)
	template.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
	set := &appsv1.ReplicaSet{ObjectMeta: s.named("chat-" + hash), Spec: appsv1.ReplicaSetSpec{Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template}}
	set.Labels, set.Annotations = template.Labels, map[string]string{"deployment.kubernetes.io/revision": fmt.Sprint(revision)}
	s.must(ctrl.SetControllerReference(owner, set, kinds))
	s.must(admin.Create(s.Context(), set))
	return set
}

func (s *site) addPod(set *appsv1.ReplicaSet, suffix string) v1alpha1.PodReference {
	pod := &corev1.Pod{ObjectMeta: s.named(set.Name + "-" + suffix), Spec: set.Spec.Template.Spec}
	pod.Labels, pod.Spec.NodeName = maps.Clone(set.Labels), s.namespace
	s.must(ctrl.SetControllerReference(set, pod, kinds))
	s.must(admin.Create(s.Context(), pod))
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	s.must(admin.Status().Update(s.Context(), pod))
	return v1alpha1.PodReference{Pod: pod.Name, UID: string(pod.UID)}
}

// rollOut reports every Deployment as rolled out.
func (s *site) rollOut() {
	s.Helper()
	var list appsv1.DeploymentList
	s.must(admin.List(s.Context(), &list, client.InNamespace(s.namespace)))
	for _, d := range list.Items {
		if n := *d.Spec.Replicas; d.Status.ObservedGeneration != d.Generation {
			d.Status = appsv1.DeploymentStatus{ObservedGeneration: d.Generation, Replicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n}
			s.must(admin.Status().Update(s.Context(), &d))
		}
	}
}

func (s *site) deployment() *appsv1.Deployment {
	s.Helper()
	deployment := &appsv1.Deployment{}
	s.get("chat", deployment)
	return deployment
}

// edit changes the Deployment as someone else would.
func (s *site) edit(change func(*appsv1.Deployment)) {
	s.Helper()
	deployment := s.deployment()
	change(deployment)
	s.must(admin.Update(s.Context(), deployment))
}

func (s *site) wantSequences(want int) {
	s.Helper()
	got, wanted := s.deployment().Spec.Template.Spec.Containers[0].Args, templateWith(want).Spec.Containers[0].Args
	if fmt.Sprint(got) != fmt.Sprint(wanted) {
		s.Fatalf("the arguments are %q, want %q", got, wanted)
	}
}

// user returns the client of a user who may use whyslow's kinds, and otherwise only has these permissions, such as "patch apps deployments".
func (s *site) user(name string, permissions ...string) client.Client {
	s.Helper()
	role := &rbacv1.Role{ObjectMeta: s.named(name), Rules: []rbacv1.PolicyRule{{Verbs: []string{"*"}, APIGroups: []string{"whyslow.dev"}, Resources: []string{"*"}}}}
	for _, permission := range permissions {
		parts := strings.Fields(permission)
		role.Rules = append(role.Rules, rbacv1.PolicyRule{Verbs: parts[:1], APIGroups: []string{strings.TrimPrefix(parts[1], "core")}, Resources: parts[2:]})
	}
	s.must(admin.Create(s.Context(), role))
	s.must(admin.Create(s.Context(), &rbacv1.RoleBinding{
		ObjectMeta: s.named(name), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: name}},
	}))
	s.awaitRole(name, true)
	c, err := client.New(as(name), client.Options{Scheme: kinds, Mapper: mapper})
	s.must(err)
	return c
}

// awaitRole waits for the authorizer's cache.
func (s *site) awaitRole(user string, bound bool) {
	s.Helper()
	s.must(cluster.Await(s.Context(), func() error {
		what := authorizationv1.ResourceAttributes{Namespace: s.namespace, Verb: "create", Group: "whyslow.dev", Resource: "mitigations"}
		if err := stamps.Allow(s.Context(), v1alpha1.Requester{Username: user}, what); (err == nil) != bound {
			return fmt.Errorf("the role of %s is not as wanted: %w", user, err)
		}
		return nil
	}))
}

// govern creates a ClusterLatencyPolicy for this namespace alone.
func (s *site) govern(name string, limits v1alpha1.ActionLimits) *v1alpha1.ClusterLatencyPolicy {
	s.Helper()
	policy := &v1alpha1.ClusterLatencyPolicy{ObjectMeta: metav1.ObjectMeta{Name: s.namespace + "-" + name}, Spec: v1alpha1.ClusterLatencyPolicySpec{
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: s.namespace}},
		RecordingSpec:     v1alpha1.RecordingSpec{Selector: metav1.LabelSelector{MatchLabels: map[string]string{"app": "chat"}}}, Actions: &limits,
	}}
	s.must(admin.Create(s.Context(), policy))
	s.Cleanup(func() { s.must(client.IgnoreNotFound(admin.Delete(context.WithoutCancel(s.Context()), policy))) })
	return policy
}

func mitigationOf(namespace, name string, action v1alpha1.Action) *v1alpha1.Mitigation {
	return &v1alpha1.Mitigation{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       v1alpha1.MitigationSpec{TargetRef: v1alpha1.TargetReference{Kind: "Deployment", Name: "chat"}, Action: action},
	}
}

func (s *site) approve(by client.Client, name string, action v1alpha1.Action, changes ...func(*v1alpha1.Mitigation)) *v1alpha1.Mitigation {
	s.Helper()
	m := mitigationOf(s.namespace, name, action)
	for _, change := range changes {
		change(m)
	}
	s.must(by.Create(s.Context(), m))
	return m
}
