package podpolicy

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"whyslow.dev/whyslow/hack/cluster"
	"whyslow.dev/whyslow/hack/cluster/controlplane"
	"whyslow.dev/whyslow/hack/tools"
)

const (
	byApp     = "{matchLabels: {app: APP}}"
	ofPods    = "spec: {podSelector: " + byApp + "}"
	ofSubject = "spec: {subject: {pods: {namespaceSelector: {}, podSelector: " + byApp + "}}}"
	applied   = "spec: {appliedTo: [{podSelector: " + byApp + "}]}"
	// standIn has no schema: only a kind's names and scope bear on how it is listed.
	standIn = `---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[4]s.%[1]s, annotations: {api-approved.kubernetes.io: unapproved}},
  spec: {group: %[1]s, scope: %[5]s, names: {kind: %[3]s, plural: %[4]s},
    versions: [{name: %[2]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
`
)

// guards each pick pods by the label app. A place is the API version, the kind, and the namespace if it has one.
var guards = []struct{ place, rules string }{
	{"networking.k8s.io/v1 NetworkPolicy serving", ofPods},
	{"networking.k8s.io/v1 NetworkPolicy serving", "spec: {podSelector: {matchExpressions: [{key: app, operator: NotIn, values: [APP]}]}, egress: [{}]}"},
	{"policy.networking.k8s.io/v1alpha1 AdminNetworkPolicy", ofSubject},
	{"policy.networking.k8s.io/v1alpha1 BaselineAdminNetworkPolicy", ofSubject},
	{"policy.networking.k8s.io/v1alpha2 ClusterNetworkPolicy", "spec: {ingress: [{action: Deny, from: [{pods: {podSelector: " + byApp + "}}]}]}"},
	{"cilium.io/v2 CiliumNetworkPolicy serving", "spec: {endpointSelector: " + byApp + "}"},
	{"cilium.io/v2 CiliumNetworkPolicy serving", "specs: [{endpointSelector: {}}, {endpointSelector: {matchLabels: {'any:app': APP}}}]"},
	{"cilium.io/v2 CiliumClusterwideNetworkPolicy", "spec: {endpointSelector: {matchLabels: {'k8s:app': APP, 'k8s:io.kubernetes.pod.namespace': serving, io.cilium.k8s.policy.serviceaccount: a}}}"},
	{"cilium.io/v2 CiliumClusterwideNetworkPolicy", "spec: {endpointSelector: {}, ingressDeny: [{fromEndpoints: [" + byApp + "]}]}"},
	{"crd.projectcalico.org/v1 NetworkPolicy serving", `spec: {selector: "app == 'APP'"}`},
	{"crd.projectcalico.org/v1 NetworkPolicy serving", `spec: {egress: [{action: Deny, source: {selector: "app in {'APP'}"}}]}`},
	{"projectcalico.org/v3 GlobalNetworkPolicy", `spec: {selector: "app != 'APP' && projectcalico.org/namespace == 'serving'"}`},
	{"crd.antrea.io/v1beta1 NetworkPolicy serving", applied},
	{"crd.antrea.io/v1beta1 ClusterNetworkPolicy", applied},
	{"crd.antrea.io/v1beta1 Group serving", ofPods},
	{"crd.antrea.io/v1beta1 ClusterGroup", ofPods},
	{"networking.gke.io/v1alpha1 FQDNNetworkPolicy serving", ofPods},
	{"networking.k8s.aws/v1alpha1 ApplicationNetworkPolicy serving", ofPods},
	{"networking.k8s.aws/v1alpha1 ClusterNetworkPolicy", ofSubject},
	{"vpcresources.k8s.aws/v1beta1 SecurityGroupPolicy serving", ofPods},
	{"security.istio.io/v1 AuthorizationPolicy default", "spec: {selector: " + byApp + "}"},
	{"security.istio.io/v1 RequestAuthentication default", "spec: {selector: " + byApp + "}"},
	{"security.istio.io/v1 PeerAuthentication serving", "spec: {selector: " + byApp + "}"},
	{"policy.linkerd.io/v1beta1 Server serving", ofPods},
}

func TestEscapes(t *testing.T) {
	plane := startWithEveryKind(t)
	admin := must(client.New(plane.Config, client.Options{}))
	escapes := func(c client.Reader, place, rules string) int {
		t.Helper()
		var policy unstructured.Unstructured
		parts := append(strings.Fields(place), "")
		must(0, yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, metadata: {name: p, namespace: %q}, %s}", parts[0], parts[1], parts[2], rules), &policy))
		must(0, admin.Create(t.Context(), &policy))
		defer func() { must(0, admin.Delete(t.Context(), &policy)) }()
		return len(must(Escapes(t.Context(), c, "serving", labels.Set{"app": "chat", "team": "a"}, labels.Set{"team": "a", "added": "yes"})))
	}

	for _, g := range guards {
		for app, want := range map[string]int{"chat": 1, "other": 0} {
			if got := escapes(admin, g.place, strings.ReplaceAll(g.rules, "APP", app)); got != want {
				t.Errorf("%s with %s for %s: %d are escaped", g.place, g.rules, app, got)
			}
		}
	}
	for name, c := range map[string]struct {
		place, rules string
		want         int
	}{
		"another namespace":     {"networking.k8s.io/v1 NetworkPolicy default", ofPods, 0},
		"a kept label":          {"networking.k8s.io/v1 NetworkPolicy serving", "spec: {podSelector: {matchLabels: {team: a}}}", 0},
		"an added label":        {"networking.k8s.io/v1 NetworkPolicy serving", "spec: {podSelector: {matchLabels: {added: 'yes'}}}", 0},
		"an allowed peer":       {"networking.k8s.io/v1 NetworkPolicy serving", "spec: {podSelector: {}, ingress: [{from: [{podSelector: " + byApp + "}]}]}", 0},
		"Cilium's own":          {"cilium.io/v2 CiliumClusterwideNetworkPolicy", "spec: {endpointSelector: {matchLabels: {'reserved:health': ''}}}", 0},
		"Cilium, elsewhere":     {"cilium.io/v2 CiliumClusterwideNetworkPolicy", "spec: {endpointSelector: {matchLabels: {app: APP, io.kubernetes.pod.namespace: b}}}", 0},
		"unreadable, unrelated": {"projectcalico.org/v3 GlobalNetworkPolicy", `spec: {selector: "has(pcsa.role)"}`, 0},
		"unreadable, related":   {"projectcalico.org/v3 GlobalNetworkPolicy", `spec: {selector: "has(pcsa.role) && has(app)"}`, 1},
	} {
		if got := escapes(admin, c.place, strings.ReplaceAll(c.rules, "APP", "chat")); got != c.want {
			t.Errorf("%s: %d are escaped", name, got)
		}
	}

	// Each feature's role suffices alone, also where the chart limits it to one namespace. Without one, nothing is taken to be safe.
	config := rest.CopyConfig(plane.Config)
	config.Impersonate.UserName = "system:serviceaccount:default:whyslow-manager"
	operator := must(client.New(config, client.Options{}))
	await := func(allowed bool) {
		must(0, cluster.Await(t.Context(), func() error {
			if _, err := Escapes(t.Context(), operator, "serving", nil, nil); (err == nil) != allowed {
				return fmt.Errorf("allowed is %t, and the error is %w", allowed, err)
			}
			return nil
		}))
	}
	for _, feature := range []string{"mitigations", "experiments"} {
		for _, namespaces := range []string{"null", "{serving}"} {
			await(false)
			roles := render(t, feature, namespaces)
			must(plane.Kubectl(t.Context(), roles, "create", "--filename=-"))
			await(true)
			must(plane.Kubectl(t.Context(), roles, "delete", "--filename=-"))
		}
	}
}

func startWithEveryKind(t *testing.T) *controlplane.ControlPlane {
	t.Helper()
	plane := must(controlplane.Start(t.Context(), controlplane.Options{APIServerOnly: true, CRDPaths: must(tools.Schemas(t.Context(), "istio"))}))
	t.Cleanup(plane.Stop)
	plane.Config.QPS = -1
	manifests := "---\n{apiVersion: v1, kind: Namespace, metadata: {name: serving}}\n"
	for _, g := range guards {
		parts := strings.Fields(g.place)
		group, version, _ := strings.Cut(parts[0], "/")
		scope := map[bool]string{true: "Namespaced", false: "Cluster"}[len(parts) > 2]
		crd := fmt.Sprintf(standIn, group, version, parts[1], strings.Replace(strings.ToLower(parts[1])+"s", "cys", "cies", 1), scope)
		if group != "networking.k8s.io" && group != "security.istio.io" && !strings.Contains(manifests, crd) {
			manifests += crd
		}
	}
	must(plane.Kubectl(t.Context(), manifests, "create", "--filename=-"))
	must(plane.Kubectl(t.Context(), "", "wait", "crd", "--all", "--for=condition=Established", "--timeout=2m"))
	return plane
}

// render returns the roles and bindings that the chart gives a feature.
func render(t *testing.T, feature, namespaces string) (roles string) {
	t.Helper()
	out := must(exec.CommandContext(t.Context(), must(tools.Path(t.Context(), "helm")), "template", "../../../charts/whyslow", "--namespace=default",
		"--show-only=templates/generated/"+feature+".yaml", "--set="+feature+".enabled=true,namespaces="+namespaces).Output())
	for document := range strings.SplitSeq(string(out), "\n---\n") {
		if strings.Contains(document, "\napiVersion: rbac.") {
			roles += "---\n" + document + "\n"
		}
	}
	return roles
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
