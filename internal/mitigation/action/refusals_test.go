package action

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
)

const (
	ingress  = `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: chat}, spec: {defaultBackend: {service: {name: chat, port: {number: 8000}}}}}`
	guarded  = `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: guard}, spec: {podSelector: {matchLabels: {app: chat}}, policyTypes: [Egress]}}`
	separate = "separateTraffic: {httpRoute: chat, header: {name: x-class, value: batch}, replicas: 1}"
	toRoute  = "{group: gateway.networking.k8s.io, kind: HTTPRoute, name: chat}"
)

func destinationRule(spec string) string {
	return "{apiVersion: networking.istio.io/v1, kind: DestinationRule, metadata: {name: own}, spec: {" + spec + "}}"
}

func trafficPolicy(spec string) string {
	return "{apiVersion: gateway.envoyproxy.io/v1alpha1, kind: BackendTrafficPolicy, metadata: {name: own}, spec: {" + spec + "}}"
}

// Each case must be accepted before its manifest is added, and refused after.
func TestWhatCouldDoHarmIsRefused(t *testing.T) {
	t.Parallel()
	const limit = `rateLimit: {requestsPerSecond: "9", requestsInFlight: 20, proxyReplicas: 1}`
	istio, envoy, plain := routedBy("istio.io/gateway-controller"), routedBy("gateway.envoyproxy.io/gatewayclass-controller"), routedBy("example.com/any")
	traefik := routedBy("traefik.io/gateway-controller")
	withRule := func(rule string) string { return strings.Replace(plain, "rules: [", "rules: ["+rule+", ", 1) }
	const belowBatch = "separateTraffic: {httpRoute: chat, pathPrefix: /v1/batch, replicas: 1}"
	const toGateway = "targetRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: web}], "
	inConfigMap := `{apiVersion: v1, kind: ConfigMap, metadata: {name: tuning}, data: {SEQS: "8"}}` + "\n---\n" +
		strings.Replace(chat, `"8"]`, `"$(SEQS)"], envFrom: [{configMapRef: {name: tuning}}]`, 1)
	for name, c := range map[string]struct{ action, base, added, want string }{
		"a named rule":              {separate, plain, strings.Replace(plain, "rules: [{", "rules: [{name: guarded, ", 1), "WouldEscapePolicy"},
		"a policy of a Service":     {separate, plain, destinationRule("host: chat, trafficPolicy: {tls: {mode: ISTIO_MUTUAL}}"), "WouldEscapePolicy"},
		"a pool outside a guard":    {separate, plain, guarded, "WouldEscapePolicy"},
		"a Service's waypoint":      {separate, plain, strings.Replace(chat, "Service, metadata: {name: chat", "Service, metadata: {labels: {istio.io/use-waypoint: w}, name: chat", 1), "WouldEscapePolicy"},
		"a Service's plugin":        {separate, plain, strings.Replace(chat, "Service, metadata: {name: chat", "Service, metadata: {annotations: {konghq.com/plugins: key-auth}, name: chat", 1), "WouldEscapePolicy"},
		"a Service's authorization": {separate, plain, `{apiVersion: security.istio.io/v1, kind: AuthorizationPolicy, metadata: {name: own}, spec: {targetRefs: [{group: "", kind: Service, name: chat}]}}`, "WouldEscapePolicy"},
		"a rule for another model":  {separate, plain, withRule("{matches: [{headers: [{name: x-model, value: b}]}], backendRefs: [{name: other, port: 80}]}"), "WouldEscapePolicy"},
		"a guarded prefix":          {belowBatch, plain, withRule("{backendRefs: [{name: chat, port: 8000}]}, {matches: [{path: {value: /v1}}], backendRefs: [{name: chat, port: 8000}]}"), "WouldEscapePolicy"},
		"a prefix of another route": {belowBatch, plain, `{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: second},
  spec: {parentRefs: [{name: web}], rules: [{matches: [{path: {value: /v1}}], backendRefs: [{name: other, port: 80}]}]}}`, "WouldEscapePolicy"},
		"a rule that splits its traffic": {limit, traefik, strings.Replace(traefik, "{name: chat, port: 8000}", "{name: chat, port: 8000}, {name: other, port: 80, weight: 9}", 1), "SharedRoute"},
		"a pool on one disk": {separate, plain, strings.Replace(chat, "containers:", "volumes: [{name: v, persistentVolumeClaim: {claimName: models}}]\n      containers:", 1) +
			"---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: models}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}", "SingleWriterVolume"},
		"an InferencePool": {limit, istio, strings.Replace(istio, "rules: [{",
			"rules: [{backendRefs: [{group: inference.networking.k8s.io, kind: InferencePool, name: pool}]}, {", 1), "LimitWouldMiss"},
		"settings of a port":    {limit, istio, destinationRule("host: chat, trafficPolicy: {portLevelSettings: [{port: {number: 8000}}]}"), "LimitWouldMiss"},
		"a wildcard rule":       {limit, istio, destinationRule(`host: "*.NAMESPACE.svc.cluster.local", trafficPolicy: {tls: {mode: ISTIO_MUTUAL}}`), "LimitWouldMiss"},
		"the Gateway's limit":   {limit, envoy, trafficPolicy(toGateway + "rateLimit: {local: {rules: [{limit: {requests: 1, unit: Second}}]}}"), "LimitExists"},
		"the Gateway's breaker": {"rateLimit: {requestsInFlight: 20, proxyReplicas: 1}", envoy, trafficPolicy(toGateway + "circuitBreaker: {maxConnections: 9000}"), "LimitExists"},
		"a policy of one rule":  {limit, envoy, trafficPolicy("targetRefs: [" + strings.Replace(toRoute, "}", ", sectionName: one}", 1) + "]"), "LimitWouldMiss"},
		"a shared ConfigMap": {moreSequences, inConfigMap, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: idle}, spec: {replicas: 0, selector: {matchLabels: {app: idle}},
  template: {metadata: {labels: {app: idle}}, spec: {containers: [{name: c, image: c, envFrom: [{configMapRef: {name: tuning, optional: true}}]}]}}}}`, "SharedConfigMap"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, c.action, chat, c.base)
			s.wantAccepted()
			s.apply(c.added)
			s.wantRefusal(c.want)
		})
	}
}

func (s *scene) wantAccepted() *Plan {
	s.Helper()
	plan, err := Forward(s.Context(), api, s.Request)
	s.must(err)
	s.wantState(plan, NotApplied, false)
	return plan
}

func TestAPoolNeedsNoRefusalWhereEachRuleKeepsItsRequests(t *testing.T) {
	s := newScene(t, separate, strings.Replace(chat, "Service, metadata: {name: chat", "Service, metadata: {annotations: {meta.helm.sh/release-name: a, prometheus.io/port: '1'}, name: chat", 1),
		strings.Replace(routedBy("example.com/any"), "rules: [", `rules: [{matches: [{path: {value: /v1}}], backendRefs: [{name: chat, port: 8000}]},
  {matches: [{headers: [{name: x-model, value: a}]}], backendRefs: [{name: chat, port: 8000}]},
  {matches: [{headers: [{name: x-class, value: gold}]}, {path: {value: /admin}}], backendRefs: [{name: other, port: 80}]}, `, 1),
		`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: elsewhere}, spec: {parentRefs: [{name: web}], hostnames: [b.example.com], rules: [{}]}}`)
	s.want(at[any](at[[]any](at[[]any](s.wantAccepted().Later[0].After, "spec", "rules")[1], "matches")[0], "headers"),
		`[{"name":"x-model","type":"Exact","value":"a"},{"name":"x-class","type":"Exact","value":"batch"}]`)
}

func TestAPoolNeedsNoRefusalBesideARedirectOrAnEarlierRule(t *testing.T) {
	const route = `{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: %s}, spec: {parentRefs: [{name: web, sectionName: %s}], rules: [%s]}}`
	newScene(t, "separateTraffic: {httpRoute: chat, pathPrefix: /v1/batch, replicas: 1}", chat, fmt.Sprintf(route, "redirect", "http", "{}"),
		fmt.Sprintf(route, "chat", "https", "{matches: [{path: {value: /v1}}], backendRefs: [{name: chat, port: 8000}]}, {backendRefs: [{name: chat, port: 8000}]}")).wantAccepted()
}

func TestAPoolTakesNoRequestsFromAnotherNamespace(t *testing.T) {
	s := newScene(t, "separateTraffic: {httpRoute: chat, pathPrefix: /v1/batch, replicas: 1}", chat, routedBy("example.com/any"))
	s.wantAccepted()
	theirs := s.objects(`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: NAMESPACE},
  spec: {parentRefs: [{name: web, namespace: NAMESPACE}], rules: [{matches: [{path: {value: /v1}}]}]}}`)[0]
	theirs.SetNamespace("default")
	s.must(api.Create(t.Context(), theirs))
	s.wantRefusal("WouldEscapePolicy")
}

func TestALimitSparesAnotherWorkloadBehindTheSameService(t *testing.T) {
	s := newScene(t, `rateLimit: {requestsPerSecond: "1", proxyReplicas: 1}`, strings.Replace(chat, "matchLabels: {app: chat}", "matchLabels: {app: chat, team: a}", 1),
		strings.Replace(ingress, "spec: {", "spec: {rules: [{host: metrics.example.com}], ", 1),
		`{apiVersion: v1, kind: Service, metadata: {name: metrics}, spec: {selector: {team: a}, ports: [{port: 8000}]}}`)
	s.pod("a", "h", ready)
	for _, labels := range []string{"team: a", "app: chat, llm-d.ai/role: prefill", "app: chat"} {
		s.wantAccepted()
		s.apply(fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: other, labels: {%s}}, spec: {containers: [{name: c, image: i}]}}", labels))
		s.patch(s.get(podKind, "other"), ready)
	}
	s.wantRefusal("SharedRoute")
}

func TestAnUndoLeavesWhatAnotherRouteHasComeToUse(t *testing.T) {
	s := newScene(t, `rateLimit: {requestsPerSecond: "1", proxyReplicas: 1}`, chat, ingress)
	s.forward()
	s.apply(strings.Replace(ingress, "{name: chat}", "{name: copy, annotations: {"+middlewaresAnnotation+": NAMESPACE-whyslow-m@kubernetescrd}}", 1))
	s.want(s.backward(LoadFits).Skipped, `["Middleware/whyslow-m stays, since someone made Ingress/copy use it"]`)
	s.want([]any{s.get(middlewareKind, "whyslow-m") != nil, s.get(ingressKind, "chat").GetAnnotations()}, "[true,null]")
}

func TestTraefikIsGivenNoReferenceThatItWouldNotResolve(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, arg, want string }{
		{"m", "--providers.kubernetesCRD.safeNaming=false", ""},
		{"m", "--providers.kubernetesIngress.crossProviderNamespaces=NAMESPACE", ""},
		{"m", "--providers.kubernetesCRD.safeNaming", "WouldBreakRoute"},
		{"m", "--providers.kubernetesIngress.crossProviderNamespaces=other", "WouldBreakRoute"},
		{"m", "--providers.kubernetesCRD.namespaces=other", "WouldBreakRoute"},
		{"a--b", "--ping", "WouldBreakRoute"},
	} {
		t.Run(c.arg, func(t *testing.T) {
			s := newScene(t, bothLimits, chat, ingress)
			s.twoProxies("app: traefik", "--providers.kubernetescrd, "+c.arg)
			if s.Mitigation.SetName(c.name); c.want == "" {
				s.wantAccepted()
			} else {
				s.wantRefusal(c.want)
			}
		})
	}
}

func TestIstioRulesThatAreNotTheTargetsOwn(t *testing.T) {
	s := newScene(t, "rateLimit: {requestsInFlight: 20, proxyReplicas: 1}", chat, routedBy("istio.io/gateway-controller"), destinationRule("host: chat.NAMESPACE"))
	s.want(s.wantAccepted().Writes[0].String(), "create DestinationRule/whyslow-m")

	gateways := s.objects(destinationRule("host: chat.NAMESPACE.svc.cluster.local"))[0]
	gateways.SetNamespace("default")
	gateways.SetName(s.namespace)
	s.must(api.Create(t.Context(), gateways))
	s.wantRefusal("LimitWouldMiss")
}

func TestEnvoyGatewayNeedsNoRefusalOfOthersPoliciesOrMergedGateways(t *testing.T) {
	s := newScene(t, bothLimits, chat, routedBy("gateway.envoyproxy.io/gatewayclass-controller"),
		trafficPolicy("targetSelectors: [{kind: HTTPRoute, matchExpressions: [{key: tier, operator: Exists}]}]"))
	s.twoProxies("gateway.envoyproxy.io/owning-gatewayclass: NAMESPACE", "")
	s.want(s.wantAccepted().Message, "have Envoy Gateway admit 4 requests a Second on each of 2 proxies")
}

func TestAnIsolatedPodLosesEverySelectedLabelAndNoGuard(t *testing.T) {
	s := newScene(t, "{}", strings.Replace(chat, "matchLabels: {app: chat}", "matchLabels: {app: chat, team: a}", 1), guarded)
	s.Action.Isolate = &v1alpha1.Isolate{PodReference: s.pod("a", "h", ready)}
	s.pod("b", "h", ready)
	s.wantRefusal("WouldEscapePolicy")
	s.apply(strings.Replace(guarded, "{matchLabels: {app: chat}}", "{}", 1))
	s.forward()
	s.want(s.get(podKind, "a").GetLabels(), `{"whyslow.dev/added-by":"whyslow-m"}`)
}

func TestNothingUnattendedEndsTheLastReplica(t *testing.T) {
	t.Parallel()
	const inPlace = `reconfigure: {settings: [{field: --max-num-seqs, from: "8", to: "64"}], inPlace: Always}`
	for spec, want := range map[string]string{
		"replicas: 1": "25%",
		"replicas: 2": "1",
		"replicas: 2\n  strategy: {type: Recreate}":                        "",
		"replicas: 1\n  strategy: {rollingUpdate: {maxUnavailable: 1}}":    "",
		"replicas: 2\n  strategy: {rollingUpdate: {maxUnavailable: 100%}}": "",
	} {
		t.Run(spec, func(t *testing.T) {
			s := newScene(t, inPlace, strings.Replace(chat, "replicas: 2", spec, 1))
			s.pod("a", "h", ready)
			s.wantAccepted()
			if s.Unattended = true; want == "" {
				s.wantRefusal("LastWorkingReplica")
				return
			}
			s.forward()
			s.want(fmt.Sprint(at[any](s.deployment(), "spec", "strategy", "rollingUpdate", "maxUnavailable")), want)
		})
	}
}

func TestNothingUnattendedRollsOutPodsThatAreReadyBeforeTheyServe(t *testing.T) {
	s := newScene(t, moreSequences, strings.Replace(chat, ", "+probe, "", 1))
	s.pod("a", "h", ready)
	s.wantAccepted()
	s.Unattended = true
	s.wantRefusal("LastWorkingReplica")
}

func TestAStatefulSetsLastReplicaIsItsLastReadyOne(t *testing.T) {
	s := newScene(t, moreSequences, strings.Replace(chat, "Deployment", "StatefulSet", 1))
	s.Target.Kind, s.Unattended = "StatefulSet", true
	s.statefulPod("chat-0", "a", ready)
	s.statefulPod("chat-1", "a", ready)
	s.wantAccepted()
	s.statefulPod("chat-0", "a", notReady)
	s.wantRefusal("LastWorkingReplica")
}

func TestAScaleOutFromNoneDoesNotExpireUnseen(t *testing.T) {
	s := newScene(t, "scale: {replicas: 2, from: 0}", strings.Replace(chat, "replicas: 2", "replicas: 0", 1))
	s.forward()
	s.pod("a", "h", ready)
	if plan, err := Backward(t.Context(), api, s.Request, Expired); err != nil || plan.Postponed == "" {
		t.Errorf("%+v, %v", plan, err)
	}
}

func TestAnExpiryWaitsWhereItWouldEndTheLastReplica(t *testing.T) {
	t.Parallel()
	for spec, action := range map[string]string{
		"replicas: 1\n  strategy: {type: Recreate}": moreSequences,
		"replicas: 1": `reconfigure: {settings: [{field: --max-num-seqs, from: "8", to: "64"}], inPlace: Always}`,
	} {
		t.Run(spec, func(t *testing.T) {
			s := newScene(t, action, strings.Replace(chat, "replicas: 2", spec, 1))
			s.pod("a", "h", ready)
			s.forward()
			for why, waits := range map[UndoReason]bool{Expired: true, LoadFits: true, Harmful: false} {
				if plan, err := Backward(t.Context(), api, s.Request, why); err != nil || (plan.Postponed != "") != waits {
					t.Errorf("%s: %+v, %v", why, plan, err)
				}
			}
		})
	}
}

func TestAnExpiryLeavesAConfigMapThatOthersNowRead(t *testing.T) {
	s := newConfigMapScene(t)
	s.forward()
	s.must(api.Create(t.Context(), s.objects(`{apiVersion: v1, kind: Pod, metadata: {name: other}, spec: {containers: [{name: c, image: i, envFrom: [{configMapRef: {name: tuning}}]}]}}`)[0]))
	if _, err := Backward(t.Context(), api, s.Request, Expired); !strings.Contains(fmt.Sprint(err), "Pod/other read too") {
		t.Errorf("got %v", err)
	}
	if plan, err := Backward(t.Context(), api, s.Request, Harmful); err != nil || !plan.TakesBack {
		t.Errorf("harm is not undone: %+v, %v", plan, err)
	}
}

func TestWhenARolloutSwitchesToInPlace(t *testing.T) {
	t.Parallel()
	const starting = `status: {phase: Pending, conditions: [{type: PodScheduled, status: "True"}, {type: Ready, status: "False"}]}`
	waiting := func(d time.Duration) string {
		return strings.Replace(unschedulable, "reason:", "lastTransitionTime: "+time.Now().Add(-d).UTC().Format(time.RFC3339)+", reason:", 1)
	}
	for name, c := range map[string]struct {
		pod, event, condition string
		want                  bool
	}{
		"no room":              {pod: waiting(time.Minute), want: true},
		"no word yet":          {pod: waiting(-10 * time.Minute)},
		"a node is coming":     {pod: waiting(time.Minute), event: "reason: Nominated"},
		"the node never comes": {pod: waiting(time.Hour), event: "reason: TriggeredScaleUp", want: true},
		"loading":              {pod: starting},
		"its disk is held":     {pod: starting, event: "reason: FailedAttachVolume, message: Multi-Attach error for volume", want: true},
		"no quota":             {condition: `{type: ReplicaFailure, status: "True", message: "pods is forbidden: exceeded quota"}`, want: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newBadRollout(t)
			s.forward()
			s.replicaSet("good", 3)
			if c.pod != "" {
				if pod := s.pod("new", "good", c.pod); c.event != "" {
					s.apply(fmt.Sprintf("{apiVersion: v1, kind: Event, metadata: {name: e}, involvedObject: {kind: Pod, namespace: NAMESPACE, name: new, uid: %s}, %s}", pod.UID, c.event))
				}
			}
			s.patch(s.deployment(), "status: {observedGeneration: GENERATION, replicas: 3, updatedReplicas: 1, conditions: ["+c.condition+"]}")
			s.forward()
			if got := at[any](s.deployment(), "spec", "strategy", "rollingUpdate", "maxSurge") == int64(0); got != c.want {
				t.Errorf("it switched: %t", got)
			}
		})
	}
}

func TestAnUndoEvictsTheStatefulSetsBrokenPod(t *testing.T) {
	s := newScene(t, moreSequences, strings.Replace(chat, "Deployment", "StatefulSet", 1))
	s.Target.Kind = "StatefulSet"
	s.forward()
	s.statefulPod("chat-0", "good", ready)
	s.statefulPod("chat-1", "bad", notReady)
	s.backward(Harmful)
	s.patch(s.get(statefulSetKind, "chat"), "status: {observedGeneration: GENERATION, replicas: 2, updatedReplicas: 1, updateRevision: good}")
	s.backward(Harmful)
	s.want([]any{s.get(podKind, "chat-0") == nil, s.get(podKind, "chat-1") == nil}, "[false,true]")
}

func TestAnUndoLeavesAReplacedAutoscalerAlone(t *testing.T) {
	s := newScene(t, "scale: {replicas: 3, from: 1}", chat, hpa)
	s.forward()
	s.must(client.IgnoreNotFound(api.Delete(t.Context(), s.get(hpaKind, "chat"))))
	s.apply(strings.Replace(hpa, "minReplicas: 1", "minReplicas: 3", 1))
	s.want(s.backward(Expired).Skipped, `["HorizontalPodAutoscaler/chat was deleted or replaced"]`)
	s.want(at[any](s.get(hpaKind, "chat"), "spec", "minReplicas"), "3")
}

func TestAnOddCharacterInAnotherFlagBlocksNoChange(t *testing.T) {
	s := newScene(t, moreSequences, chat)
	// A server-side apply would refuse these characters.
	d := s.deployment()
	container := at[map[string]any](at[[]any](d, "spec", "template", "spec", "containers")[0])
	container["args"] = append(at[[]any](container, "args"), "--chat-template", "it\u00e2\u0080\u0099s \x7f")
	s.must(api.Update(t.Context(), d))
	s.wantState(s.forward(), Applied, false)
	s.want(s.args(), argsWith("64 --chat-template it\u00e2\u0080\u0099s \x7f"))
}
