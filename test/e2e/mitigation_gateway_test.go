package e2e

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/hack/cluster/addons"
	"whyslow.dev/whyslow/hack/scenario"
	"whyslow.dev/whyslow/hack/tools"
)

const traefikClasses = `
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: traefik}, spec: {controller: traefik.io/ingress-controller}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: traefik}, spec: {controllerName: traefik.io/gateway-controller}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: traefik}
rules:
  - {apiGroups: [""], resources: [configmaps, namespaces, nodes], verbs: [get, list, watch]}
  - {apiGroups: [networking.k8s.io, traefik.io, gateway.networking.k8s.io], resources: ["*"], verbs: [get, list, watch]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [gatewayclasses/status, gateways/status, httproutes/status], verbs: [update]}
`

var installGatewayAPIs = sync.OnceValue(func() error {
	ctx := context.Background()
	files, err := tools.Schemas(ctx, "traefik", "gateway-api")
	if err != nil {
		return err
	}
	for _, args := range [][]string{{"create"}, {"wait", "--for=condition=Established", "--timeout=2m"}} {
		if _, err := shared.Kubectl(ctx, "", append(args, "--filename="+strings.Join(files, ","))...); err != nil {
			return err
		}
	}
	_, err = shared.Kubectl(ctx, traefikClasses, "create", "--filename=-")
	return err
})

// behindTraefik deploys a service and a real Traefik with these routes, and points the clients at Traefik.
func (s *site) behindTraefik(service scenario.Service, proxies int, routes string, flags ...string) (url string) {
	s.T.Helper()
	s.Must(installGatewayAPIs())
	s.Kubectl("create", "clusterrolebinding", s.Name, "--clusterrole=traefik", "--serviceaccount="+s.Name+":traefik")
	s.Apply(routes + "\n---\n" + strings.NewReplacer(
		"--providers.kubernetesIngress.disableClusterScopeResources", strings.Join(flags, "\n            - "),
		"  selector: {matchLabels:", fmt.Sprintf("  replicas: %d\n  selector: {matchLabels:", proxies),
	).Replace(addons.Traefik))
	url = s.ServiceURL("traefik")
	s.clients = scenario.NewClients(s.T.Context(), url)
	s.T.Cleanup(s.clients.Stop)
	s.deploy(service)
	for _, proxy := range s.AwaitReady("app=traefik", proxies) {
		s.Await(func() error {
			_, err := s.Request(http.MethodGet, "http://"+proxy.Status.PodIP+":8000/health")
			return err
		})
	}
	return url
}

func TestMitigationRateLimit(t *testing.T) {
	s := newSite(t)
	const annotation = `traefik\.ingress\.kubernetes\.io/router\.middlewares`
	own := s.Name + "-own@kubernetescrd"
	url := s.behindTraefik(smallService, 2, `
{apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: own}, spec: {headers: {customResponseHeaders: {x-team: serving}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: chat, annotations: {traefik.ingress.kubernetes.io/router.middlewares: `+own+`}}
spec:
  ingressClassName: traefik
  rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: chat, port: {number: 8000}}}}]}}]`,
		"--providers.kubernetesCRD.namespaces=$(NAMESPACE)")
	s.beWell(smallService, lightLoad, ttftObjective)
	s.clients.Send(excessLoad)
	s.run(troubleTime)
	status := s.investigate("during", fromPods, ttftObjective)
	wantCause(t, status, "Overload")
	wantProposal(t, status, "rate-limit")

	name := s.approve("during", "rate-limit")
	// The backlog drains in about twice the time in which it grew, which is longer on a busy machine.
	s.Kubectl("wait", "mitigation/"+name, "--for=jsonpath={.status.verification.result}", "--timeout=6m")
	s.wantRecovery(s.awaitMitigation(name))
	s.awaitStatus(url, http.StatusTooManyRequests)
	middlewares := func() string {
		return s.Kubectl("get", "ingress", chat, "--output=jsonpath={.metadata.annotations."+annotation+"}")
	}
	if got := middlewares(); !strings.HasPrefix(got, own+",") {
		t.Errorf("the route's middlewares are %q, want the user's own first", got)
	}

	if summary := s.investigate("meanwhile", fromPods, ttftObjective).Summary; !strings.Contains(summary, name) {
		t.Errorf("a diagnosis does not tell of the limit: %s", summary)
	}

	s.clients.Send(lightLoad)
	s.Kubectl("wait", "mitigation/"+name, "--for=jsonpath={.status.undo.result}=Made", "--timeout=2m")
	if undo := s.awaitMitigation(name).Status.Undo; undo.Reason != v1alpha1.UndoLoadFits {
		t.Errorf("the limit ended with %+v", undo)
	}
	s.clients.Send(scenario.Load{})
	left := strings.TrimSpace(s.Kubectl("get", "middlewares", "--output=name"))
	if middlewares() != own || left != "middleware.traefik.io/own" {
		t.Errorf("with the limit lifted the route has %q, and these are left: %s", middlewares(), left)
	}
	s.awaitStatus(url, http.StatusOK)
}

// Without its CRD provider, Traefik drops a router that names a Middleware. So does it under safeNaming.
func TestMitigationThatCutsOffTheTrafficIsUndone(t *testing.T) {
	s := newSite(t)
	url := s.behindTraefik(smallService, 1, `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: chat}
spec:
  ingressClassName: traefik
  rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: chat, port: {number: 8000}}}}]}}]`,
		"--providers.kubernetesCRD.namespaces=$(NAMESPACE)", "--providers.kubernetesCRD.labelSelector=team=another")
	s.beWell(smallService, lightLoad, ttftObjective)
	s.Apply(`{apiVersion: whyslow.dev/v1alpha1, kind: Mitigation, metadata: {name: limit}, spec: {targetRef: {name: chat},
  action: {rateLimit: {requestsPerSecond: "4"}}, verification: {source: pods, window: 10m}}}`)
	if m := s.awaitMitigation("limit"); m.Status.Phase != v1alpha1.PhaseUndone || m.Status.Undo.Result != v1alpha1.UndoMade || m.Status.InEffectAt != nil {
		t.Errorf("the Mitigation is %s, with the undo %+v, and in effect at %v", m.Status.Phase, m.Status.Undo, m.Status.InEffectAt)
	}
	s.awaitStatus(url, http.StatusOK)
}

func (s *site) behindHTTPRoute(service scenario.Service) (url string) {
	s.T.Helper()
	return s.behindTraefik(service, 1, `
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: web}, spec: {gatewayClassName: traefik, listeners: [{name: web, port: 8000, protocol: HTTP}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: chat}, spec: {parentRefs: [{name: web}], rules: [{backendRefs: [{name: chat, port: 8000}]}]}}`,
		"--providers.kubernetesGateway.namespaces=$(NAMESPACE)", "--providers.kubernetesGateway.nativeLBByDefault")
}

func TestMitigationWhosePoolGetsNoTrafficIsUndone(t *testing.T) {
	s := newSite(t)
	url := s.behindHTTPRoute(scenario.Service{})
	batch := scenario.NewClients(t.Context(), url)
	t.Cleanup(batch.Stop)
	batch.Header = http.Header{"X-Traffic-Class": {"batch"}}
	batch.Send(scenario.Load{Rate: 8, Prompt: 50, Output: 2})
	s.clients.Send(scenario.Load{Rate: 2, Prompt: 50, Output: 2})
	s.open("before", fromPods, ttftObjective)
	s.run(calmTime)
	// The pool's Service leads nowhere, as if a policy kept the gateway from it. The window is longer than the test waits.
	s.Apply(`{apiVersion: v1, kind: Service, metadata: {name: whyslow-pool, labels: {whyslow.dev/added-by: whyslow-pool}}, spec: {selector: {app: none}, ports: [{port: 8000}]}}
---
{apiVersion: whyslow.dev/v1alpha1, kind: Mitigation, metadata: {name: pool}, spec: {targetRef: {name: chat}, verification: {source: pods, window: 10m},
  action: {separateTraffic: {httpRoute: chat, header: {name: X-Traffic-Class, value: batch}, replicas: 1}}}}`)
	m := s.awaitMitigation("pool")
	backends := s.Kubectl("get", "httproute", chat, "--output=jsonpath={.spec.rules[*].backendRefs[*].name}")
	if m.Status.Phase != v1alpha1.PhaseUndone || !strings.Contains(m.Status.Undo.Message, "none reached the pool") || backends != chat {
		t.Errorf("the Mitigation is %s, with the undo %+v, and the route leads to %q", m.Status.Phase, m.Status.Undo, backends)
	}
	t.Logf("undone %s after the write", m.Status.Undo.Time.Sub(m.Status.AppliedAt.Time))
}

func TestMitigationSeparateTraffic(t *testing.T) {
	s := newSite(t)
	service := scenario.Service{Flags: []string{"--max-num-batched-tokens=8192"}}
	url := s.behindHTTPRoute(service)
	s.beWell(service, scenario.Load{Rate: 5, Prompt: 100, Output: 4}, ttftObjective)
	batch := scenario.NewClients(t.Context(), url)
	t.Cleanup(batch.Stop)
	batch.Header = http.Header{"X-Traffic-Class": {"batch"}}
	batch.Send(scenario.Load{Rate: 1.2, Prompt: 6000, Output: 2})
	s.run(troubleTime)
	wantProposal(t, s.investigate("during", fromPods, ttftObjective), "separate-traffic")

	name := s.approve("during", "separate-traffic")
	s.wantRecovery(s.awaitMitigation(name))
	s.Await(func() error {
		metrics, err := s.Request(http.MethodGet, s.ServiceURL("whyslow-"+name)+"/metrics")
		if err == nil && !regexp.MustCompile(`(?m)^vllm:prompt_tokens_total\S* [1-9]`).MatchString(metrics) {
			return fmt.Errorf("the pool has served nothing:\n%s", metrics)
		}
		return err
	})

	s.Kubectl("delete", "mitigation", name)
	s.awaitGone("deployment/whyslow-" + name)
	if backends := s.Kubectl("get", "httproute", chat, "--output=jsonpath={.spec.rules[*].backendRefs[*].name}"); backends != chat {
		t.Errorf("the route leads to %q", backends)
	}
}
