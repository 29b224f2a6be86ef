package action

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/hack/cluster/controlplane"
	"whyslow.dev/whyslow/hack/tools"
	"whyslow.dev/whyslow/internal/evidence"
)

// These tests run against a real API server with the gateways' published schemas. No controller runs,
// so a test writes the statuses that one would. test/e2e has the real ones.
var (
	plane *controlplane.ControlPlane
	api   client.Client
)

const (
	apiKey = "PRIVATE-KEY-1"
	probe  = "readinessProbe: {tcpSocket: {port: 8000}}"
	chat   = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: chat}
spec:
  replicas: 2
  selector: {matchLabels: {app: chat}}
  template:
    metadata: {labels: {app: chat, team: a}}
    spec:
      containers:
        - {name: vllm, image: "vllm/vllm-openai:v0.29.0", args: [m, --api-key, ` + apiKey + `, --max-num-seqs, "8"], ` + probe + `}
---
{apiVersion: v1, kind: Service, metadata: {name: chat}, spec: {selector: {app: chat}, ports: [{port: 8000}]}}
`
	moreSequences = `reconfigure: {settings: [{field: --max-num-seqs, from: "8", to: "64"}]}`
)

func TestMain(m *testing.M) {
	ctx := context.Background()
	schemas, err := tools.Schemas(ctx, "gateway-api", "envoy-gateway", "istio", "traefik")
	if err != nil {
		log.Fatal(err)
	}
	// Kubernetes 1.30 refuses that schema, and no action needs it.
	schemas = slices.DeleteFunc(schemas, func(path string) bool { return strings.HasSuffix(path, "_tlsroutes.yaml") })
	if plane, err = controlplane.Start(ctx, controlplane.Options{APIServerOnly: true, CRDPaths: append(schemas, "testdata/crds.yaml")}); err != nil {
		log.Fatal(err)
	}
	plane.Config.QPS = -1
	if api, err = client.New(plane.Config, client.Options{}); err != nil {
		log.Fatal(err)
	}
	code := m.Run()
	plane.Stop()
	os.Exit(code)
}

// scene is a namespace, and one Mitigation's request.
type scene struct {
	*testing.T
	Request
	namespace string
}

func newScene(t *testing.T, action string, manifests ...string) *scene {
	t.Helper()
	t.Parallel()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "scene-"}}
	s := &scene{T: t}
	s.must(api.Create(t.Context(), namespace))
	s.namespace = namespace.Name
	s.request(action)
	s.apply(manifests...)
	return s
}

func (s *scene) request(action string) {
	s.Request = Request{Mitigation: &metav1.ObjectMeta{Namespace: s.namespace, Name: "m"}, Now: time.Now(), Target: v1alpha1.TargetReference{Kind: "Deployment", Name: "chat"}}
	s.must(yaml.UnmarshalStrict([]byte(action), &s.Action))
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) objects(manifests ...string) (objects []*object) {
	s.Helper()
	for text := range strings.SplitSeq(strings.ReplaceAll(strings.Join(manifests, "\n---\n"), "NAMESPACE", s.namespace), "\n---\n") {
		if text != "" {
			o := &object{}
			s.must(yaml.Unmarshal([]byte(text), o))
			if !strings.HasSuffix(o.GetKind(), "Class") {
				o.SetNamespace(s.namespace)
			}
			objects = append(objects, o)
		}
	}
	return objects
}

func (s *scene) apply(manifests ...string) {
	s.Helper()
	for _, o := range s.objects(manifests...) {
		s.must(api.Apply(s.Context(), client.ApplyConfigurationFromUnstructured(o), client.FieldOwner("user"), client.ForceOwnership))
	}
}

// get returns nil for an object that is absent.
func (s *scene) get(kind schema.GroupVersionKind, name string) *object {
	s.Helper()
	o, err := newPlanner(api, s.Request).get(s.Context(), kind, name)
	s.must(err)
	return o
}

func (s *scene) deployment() *object { return s.get(deploymentKind, "chat") }

func (s *scene) args() string {
	return fmt.Sprint(at[[]any](at[[]any](s.deployment(), "spec", "template", "spec", "containers")[0], "args"))
}

func (s *scene) patch(o *object, patch string) {
	s.Helper()
	data, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(patch, "GENERATION", fmt.Sprint(o.GetGeneration()))))
	s.must(err)
	if strings.HasPrefix(patch, "status:") {
		s.must(api.Status().Patch(s.Context(), o, client.RawPatch(types.MergePatchType, data)))
	} else {
		s.must(api.Patch(s.Context(), o, client.RawPatch(types.MergePatchType, data)))
	}
}

func (s *scene) finishRollout() {
	s.patch(s.deployment(), "status: {observedGeneration: GENERATION, replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2}")
}

// replicaSet keeps the present template, as the Deployment's controller would.
func (s *scene) replicaSet(hash string, revision int) {
	s.Helper()
	d := s.deployment()
	template := templateOf(d)
	put(template, hash, "metadata", "labels", "pod-template-hash")
	s.apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: ReplicaSet, spec: {selector: {matchLabels: {app: chat}}, template: %s}, metadata: {name: chat-%s,
  labels: {app: chat, pod-template-hash: %[2]s}, annotations: {deployment.kubernetes.io/revision: "%d"},
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: chat, uid: %s, controller: true}]}}`, encode(template.Object), hash, revision, d.GetUID()))
}

const (
	ready         = `status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`
	notReady      = `status: {phase: Running, conditions: [{type: Ready, status: "False"}]}`
	unschedulable = `status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: Insufficient nvidia.com/gpu}]}`
)

func (s *scene) pod(name, hash, status string) v1alpha1.PodReference {
	s.Helper()
	s.apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, spec: {containers: [{name: vllm, image: vllm/vllm-openai}]}, metadata: {name: %s,
  labels: {app: chat, team: a, pod-template-hash: %s}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: chat-%[2]s, uid: u, controller: true}]}}`, name, hash))
	pod := s.get(podKind, name)
	s.patch(pod, status)
	return v1alpha1.PodReference{Pod: name, UID: string(pod.GetUID())}
}

func (s *scene) statefulPod(name, revision, status string) {
	s.Helper()
	s.apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, spec: {containers: [{name: vllm, image: vllm/vllm-openai}]}, metadata: {name: %s,
  labels: {app: chat, controller-revision-hash: %s}, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: chat, uid: %s, controller: true}]}}`,
		name, revision, s.get(statefulSetKind, "chat").GetUID()))
	s.patch(s.get(podKind, name), status)
}

// run does what the controller does, until there is nothing to write. No plan may show the key.
func (s *scene) run(plan func() (*Plan, error)) *Plan {
	s.Helper()
	var waited time.Duration
	for range 100 {
		s.Now = time.Now().Add(waited)
		p, err := plan()
		s.must(err)
		stored, err := json.Marshal(p)
		s.must(err)
		if strings.Contains(string(stored)+fmt.Sprint(p), apiKey) {
			s.Fatalf("the plan shows the key: %s", stored)
		}
		isTimed := strings.Contains(p.Message, "let go of") || len(p.Later) > 0 && s.Action.RateLimit != nil
		if p.ManagedByGitOps || len(p.Writes) == 0 && !isTimed {
			return p
		}
		if isTimed {
			waited += propagation
		}
		s.Record = p.Record
		for _, w := range p.Writes {
			if err := w.Apply(s.Context(), api); apierrors.IsConflict(err) {
				break
			} else if err != nil {
				s.Fatal(err)
			}
		}
	}
	s.Fatal("the writes do not end")
	return nil
}

func (s *scene) forward() *Plan {
	s.Helper()
	return s.run(func() (*Plan, error) { return Forward(s.Context(), api, s.Request) })
}

func (s *scene) backward(why UndoReason) *Plan {
	s.Helper()
	return s.run(func() (*Plan, error) { return Backward(s.Context(), api, s.Request, why) })
}

func (s *scene) want(got any, want string) {
	s.Helper()
	if _, isText := got.(string); !isText {
		got = encode(got)
	}
	if got != want {
		s.Errorf("got  %s\nwant %s", got, want)
	}
}

func (s *scene) wantState(p *Plan, state State, inEffect bool) {
	s.Helper()
	if p.State != state || p.InEffect != inEffect {
		s.Errorf("the plan is %s, in effect %t (%s); want %s, %t", p.State, p.InEffect, p.Message, state, inEffect)
	}
}

func (s *scene) wantRefusal(reason string) {
	s.Helper()
	_, err := Forward(s.Context(), api, s.Request)
	if problem, ok := errors.AsType[*evidence.Problem](err); !ok || problem.Reason != reason {
		s.Errorf("got %v, want the refusal %s", err, reason)
	}
}

func (s *scene) wantReleased(o *object) {
	s.Helper()
	if slices.ContainsFunc(o.GetManagedFields(), isOurEntry) {
		s.Errorf("whyslow still manages fields of %s", referenceTo(o))
	}
}
