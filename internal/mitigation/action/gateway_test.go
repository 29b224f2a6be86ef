package action

import (
	"fmt"
	"strings"
	"testing"

	"whyslow.dev/whyslow/api/v1alpha1"
)

const bothLimits = `rateLimit: {requestsPerSecond: "9", requestsInFlight: 20}`

func routedBy(controller string) string {
	return fmt.Sprintf(`{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: NAMESPACE}, spec: {controllerName: %s}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: web}, spec: {gatewayClassName: NAMESPACE, listeners: [{name: web, port: 80, protocol: HTTP}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: chat}, spec: {parentRefs: [{name: web}], rules: [{backendRefs: [{name: chat, port: 8000}],
  filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: authorization, value: %s}]}}]}]}}`, controller, apiKey)
}

func (s *scene) twoProxies(labels, args string) {
	for _, name := range []string{"proxy-1", "proxy-2"} {
		s.apply(fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {%s}}, spec: {containers: [{name: proxy, image: proxy, args: [%s]}]}}", name, labels, args))
		s.patch(s.get(podKind, name), ready)
	}
}

func newEnvoyScene(t *testing.T, manifests ...string) *scene {
	t.Helper()
	s := newScene(t, bothLimits, append(manifests, chat, routedBy("gateway.envoyproxy.io/gatewayclass-controller"))...)
	s.wantRefusal("ProxiesUnknown")
	s.twoProxies("gateway.envoyproxy.io/owning-gateway-name: web, gateway.envoyproxy.io/owning-gateway-namespace: NAMESPACE", "")
	return s
}

func (s *scene) reportAcceptance(o *object, list, status string) {
	s.patch(o, fmt.Sprintf(`status: {%s: [{%sRef: {name: web}, controllerName: a.b/c, conditions: [
  {type: Accepted, status: %q, reason: Judged, message: m, observedGeneration: GENERATION, lastTransitionTime: "2026-01-01T00:00:00Z"}]}]}`, list, strings.TrimSuffix(list, "s"), status))
}

func TestEnvoyGatewayLimit(t *testing.T) {
	s := newEnvoyScene(t, hpa)
	s.wantState(s.forward(), Applied, false)
	policy := s.get(trafficPolicyKind, "whyslow-m")
	s.want([]any{at[any](policy, "spec", "mergeType"), at[any](policy, "spec", "rateLimit")},
		`["StrategicMerge",{"local":{"rules":[{"limit":{"requests":4,"unit":"Second"}}]},"type":"Local"}]`)
	s.want(at[any](s.get(hpaKind, "chat"), "spec", "minReplicas"), "2")

	s.reportAcceptance(policy, "ancestors", "False")
	s.wantState(s.forward(), Applied, false)
	s.reportAcceptance(policy, "ancestors", "True")
	s.wantState(s.forward(), Applied, true)

	s.wantState(s.backward(Deleted), Applied, true)
	s.want([]any{s.get(trafficPolicyKind, "whyslow-m") == nil, at[any](s.get(hpaKind, "chat"), "spec", "minReplicas")}, "[true,1]")
}

func TestEnvoyGatewayAdmitsNearlyTheWholeLimit(t *testing.T) {
	for total, want := range map[string]string{"9": "4 requests a Second", "3.9": "117 requests a Minute", "1": "30 requests a Minute"} {
		if _, _, each := (rateLimit{RequestsPerSecond: total}).envoyLimit(2); each != want {
			t.Errorf("%s a second on two proxies is %s", total, each)
		}
	}
}

func TestEnvoyGatewayKeepsTheUsersPolicy(t *testing.T) {
	s := newEnvoyScene(t, `{apiVersion: gateway.envoyproxy.io/v1alpha1, kind: BackendTrafficPolicy, metadata: {name: own}, spec: {
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: chat}], rateLimit: {local: {rules: [{limit: {requests: 500, unit: Minute}}]}}}}`)
	spec := func(path ...string) any { return at[any](at[any](s.get(trafficPolicyKind, "own"), "spec"), path...) }
	own := encode(spec("rateLimit"))
	s.forward()
	s.want([]any{spec("circuitBreaker", "maxParallelRequests"), s.get(trafficPolicyKind, "whyslow-m") == nil}, "[10,true]")
	s.backward(Expired)
	s.want(spec("rateLimit"), own)
	s.want(spec("circuitBreaker"), "")
}

func TestIstioLimit(t *testing.T) {
	s := newScene(t, bothLimits, chat, routedBy("istio.io/gateway-controller"))
	s.twoProxies("gateway.networking.k8s.io/gateway-name: web", "")
	s.wantState(s.forward(), Applied, true)
	s.want(at[any](s.get(destinationRuleKind, "whyslow-m"), "spec"), `{"host":"chat","trafficPolicy":{"connectionPool":{"http":{"http2MaxRequests":10}}}}`)
	s.backward(Deleted)

	const own = `{"host":"chat.NAMESPACE.svc.cluster.local","trafficPolicy":{"tls":{"mode":"ISTIO_MUTUAL"}}}`
	s.apply("{apiVersion: networking.istio.io/v1, kind: DestinationRule, metadata: {name: own}, spec: " + own + "}")
	s.request(bothLimits)
	s.forward()
	s.want([]any{at[any](s.get(destinationRuleKind, "own"), maxRequests...), s.get(destinationRuleKind, "whyslow-m") == nil}, "[10,true]")
	s.backward(Harmful)
	s.want(at[any](s.get(destinationRuleKind, "own"), "spec"), strings.Replace(own, "NAMESPACE", s.namespace, 1))
}

func TestTraefikLimitOnItsOtherRoutes(t *testing.T) {
	s := newScene(t, bothLimits, chat, routedBy("traefik.io/gateway-controller"), `{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: chat},
  spec: {routes: [{match: a, services: [{name: other, port: 80}]}, {match: b, services: [{name: chat, port: 8000}], middlewares: [{name: auth}]}]}}`)
	specs := func() string {
		return encode([]any{at[any](s.get(ingressRouteKind, "chat"), "spec"), at[any](s.get(httpRouteKind, "chat"), "spec")})
	}
	before := specs()
	s.twoProxies("app.kubernetes.io/name: traefik", "--providers.kubernetescrd")
	s.forward()
	s.want(at[any](s.get(middlewareKind, "whyslow-m"), "spec"), `{"rateLimit":{"average":270,"burst":5,"period":"1m","sourceCriterion":{"requestHost":true}}}`)
	if after := specs(); strings.Count(after, "whyslow-m") != 2 || !strings.Contains(after, `[{"name":"auth"},{"name":"whyslow-m"}]`) {
		t.Errorf("the routes are %s", after)
	}
	s.backward(Deleted)
	s.want(specs(), before)
}

func TestTraefikIsNotGivenALimitThatWouldBreakARoute(t *testing.T) {
	s := newScene(t, bothLimits, chat, `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: chat}, spec: {
  defaultBackend: {service: {name: other, port: {number: 80}}}, rules: [{http: {paths: [{path: /v1, pathType: Prefix, backend: {service: {name: chat, port: {number: 8000}}}}]}}]}}`)
	s.twoProxies("app: traefik", "--providers.kubernetesingress")
	s.wantRefusal("NoGateway")
	s.twoProxies("app.kubernetes.io/name: other", "--providers.kubernetesingress")
	s.Action.RateLimit.ProxyReplicas = 1
	s.Action.RateLimit.Via = v1alpha1.LimiterTraefik
	if _, err := Forward(t.Context(), api, s.Request); err == nil || !strings.Contains(err.Error(), "also leads to other") {
		t.Errorf("got %v, want a refusal of the shared route", err)
	}
}

func TestEngineLimit(t *testing.T) {
	s := newScene(t, bothLimits, strings.Replace(chat, "v0.29.0", "v0.11.0", 1))
	s.wantRefusal("NoGateway")
	s.apply(chat)
	s.forward()
	s.patch(s.deployment(), "spec: {replicas: 4}")
	s.wantState(s.forward(), Applied, false)
	s.want(s.args(), argsWith("8 --max-num-queued-reqs=10"))
	s.wantState(s.backward(Deleted), Applied, true)
	s.want(s.args(), argsWith("8"))
}

func TestAnEngineLimitIsLiftedOnlyOnceItsPodsHaveGone(t *testing.T) {
	s := newScene(t, "rateLimit: {requestsInFlight: 20, via: Engine, inPlace: IfNeeded}", chat)
	s.forward()
	s.replicaSet("limited", 1)
	s.finishRollout()
	s.wantState(s.backward(Withdrawn), Applied, false)

	s.replicaSet("free", 2)
	s.pod("new", "free", unschedulable)
	s.patch(s.deployment(), "status: {observedGeneration: GENERATION, replicas: 3, updatedReplicas: 1}")
	s.wantState(s.backward(Withdrawn), Applied, false)
	surge := func() any { return at[any](s.deployment(), "spec", "strategy", "rollingUpdate", "maxSurge") }
	s.want(surge(), "0")

	s.patch(s.deployment(), "status: {observedGeneration: GENERATION, replicas: 2, updatedReplicas: 2, readyReplicas: 1, availableReplicas: 1}")
	s.backward(Withdrawn)
	s.want(surge(), "25%")
	s.patch(s.deployment(), "status: {observedGeneration: GENERATION}")
	s.wantState(s.backward(Withdrawn), Applied, true)
}

func TestSeparateTrafficRoutesOnlyToAReadyPool(t *testing.T) {
	s := newScene(t, "separateTraffic: {httpRoute: chat, pathPrefix: /v1/batch, header: {name: x-class, value: batch}, replicas: 1}",
		strings.Replace(chat, "{name: chat}", "{name: chat, labels: {kustomize.toolkit.fluxcd.io/name: apps}}", 1), routedBy("example.com/any"))
	rules := func() []any { return at[[]any](s.get(httpRouteKind, "chat"), "spec", "rules") }
	before := encode(rules())
	s.wantState(s.forward(), NotApplied, false)
	s.want(rules(), before)
	pool := s.get(deploymentKind, "whyslow-m")
	s.want([]any{pool.GetLabels(), templateOf(pool).GetLabels()}, `[{"whyslow.dev/added-by":"whyslow-m"},{"team":"a","whyslow.dev/added-by":"whyslow-m"}]`)

	s.patch(pool, "status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}")
	s.wantState(s.forward(), Applied, false)
	s.want(at[any](rules()[0], "matches"), `[{"headers":[{"name":"x-class","type":"Exact","value":"batch"}],"path":{"type":"PathPrefix","value":"/v1/batch"}}]`)
	s.want(at[any](rules()[0], "filters"), encode(at[any](rules()[1], "filters")))
	s.reportAcceptance(s.get(httpRouteKind, "chat"), "parents", "True")
	s.wantState(s.forward(), Applied, true)

	s.backward(Deleted)
	s.want(rules(), before)
	s.want([]any{s.get(deploymentKind, "whyslow-m") == nil, s.get(serviceKind, "whyslow-m") == nil}, "[true,true]")
}
