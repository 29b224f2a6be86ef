package action

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/workload"
)

// +kubebuilder:rbac:groups=gateway.networking.k8s.io,resources=httproutes,verbs=get;patch
// +kubebuilder:rbac:groups=gateway.networking.k8s.io,resources=gateways;gatewayclasses,verbs=get
// +kubebuilder:rbac:groups=networking.k8s.io,resources=ingresses,verbs=get;list;patch
// +kubebuilder:rbac:groups=networking.k8s.io,resources=ingressclasses,verbs=list
// +kubebuilder:rbac:groups=traefik.io,resources=ingressroutes,verbs=get;list;patch
// +kubebuilder:rbac:groups=networking.istio.io,resources=virtualservices,verbs=list

var (
	gatewayAPI         = schema.GroupVersion{Group: "gateway.networking.k8s.io", Version: "v1"}
	traefikAPI         = schema.GroupVersion{Group: "traefik.io", Version: "v1alpha1"}
	istioAPI           = schema.GroupVersion{Group: "networking.istio.io", Version: "v1"}
	httpRouteKind      = gatewayAPI.WithKind("HTTPRoute")
	ingressKind        = networkingv1.SchemeGroupVersion.WithKind("Ingress")
	ingressRouteKind   = traefikAPI.WithKind("IngressRoute")
	virtualServiceKind = istioAPI.WithKind("VirtualService")
)

// front is one way in which requests reach the target.
type front struct {
	// limiter is empty for a gateway that cannot limit a whole service.
	limiter v1alpha1.Limiter
	// route is nil for the sidecars of a mesh, and gateway for all but an HTTPRoute.
	route, gateway *object
}

func (p *planner) isTargetService(backend any) bool {
	return cmp.Or(at[string](backend, "kind"), serviceKind.Kind) == serviceKind.Kind && p.leadsToTarget(backend)
}

// leadsToTarget takes a reference to a Service or an InferencePool.
func (p *planner) leadsToTarget(backend any) bool {
	scope := p.workload.Scope()
	return cmp.Or(at[string](backend, "namespace"), p.namespace()) == p.namespace() &&
		slices.Contains(slices.Concat(scope.Services, scope.InferencePools), at[string](backend, "name"))
}

// isTargetHost takes the spellings of a Service that Istio does: a short name, or a whole one.
func (p *planner) isTargetHost(host string) bool {
	name, domain, _ := strings.Cut(host, ".")
	return slices.Contains(p.workload.Scope().Services, name) && (domain == "" || strings.HasPrefix(domain, p.namespace()+".svc."))
}

// readFronts lists the routes to the target, the outermost first.
func (p *planner) readFronts(ctx context.Context) ([]front, error) {
	var fronts []front
	for _, read := range []func(context.Context) ([]front, error){p.httpRouteFronts, p.ingressFronts, p.ingressRouteFronts, p.meshFronts} {
		found, err := read(ctx)
		if err != nil {
			return nil, err
		}
		fronts = append(fronts, found...)
	}
	return fronts, nil
}

func (p *planner) httpRouteFronts(ctx context.Context) (fronts []front, err error) {
	for _, name := range p.workload.Scope().HTTPRoutes {
		route, err := p.get(ctx, httpRouteKind, name)
		if err != nil {
			return nil, err
		}
		for _, parent := range at[[]any](route, "spec", "parentRefs") {
			gateway, err := p.lookUp(ctx, v1alpha1.ObjectReference{
				APIVersion: gatewayAPI.String(), Kind: "Gateway", Namespace: cmp.Or(at[string](parent, "namespace"), p.namespace()), Name: at[string](parent, "name"),
			})
			if err != nil {
				return nil, err
			} else if gateway == nil || at[string](parent, "kind") != "Gateway" {
				continue
			}
			class, err := p.lookUp(ctx, v1alpha1.ObjectReference{APIVersion: gatewayAPI.String(), Kind: "GatewayClass", Name: at[string](gateway, "spec", "gatewayClassName")})
			if err != nil {
				return nil, err
			}
			fronts = append(fronts, front{workload.LimiterOf(at[string](class, "spec", "controllerName")), route, gateway})
		}
	}
	return fronts, nil
}

func (p *planner) ingressFronts(ctx context.Context) (fronts []front, err error) {
	names := p.workload.Scope().Ingresses
	if len(names) == 0 {
		return nil, nil
	}
	classes, err := p.list(ctx, networkingv1.SchemeGroupVersion.WithKind("IngressClass"), client.InNamespace(""))
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		ingress, err := p.get(ctx, ingressKind, name)
		if err != nil {
			return nil, err
		} else if ingress == nil {
			continue
		}
		f := front{route: ingress}
		className := cmp.Or(at[string](ingress, "spec", "ingressClassName"), ingress.GetAnnotations()["kubernetes.io/ingress.class"])
		if i := slices.IndexFunc(classes, func(c *object) bool {
			return c.GetName() == className || className == "" && c.GetAnnotations()[networkingv1.AnnotationIsDefaultIngressClass] == "true"
		}); i >= 0 {
			f.limiter = workload.LimiterOf(at[string](classes[i], "spec", "controller"))
		} else if className == "traefik" || className == "" && (len(classes) == 0 || slices.ContainsFunc(classes, isTraefik)) {
			f.limiter = v1alpha1.LimiterTraefik // It serves these without a class.
		}
		fronts = append(fronts, f)
	}
	return fronts, nil
}

func isTraefik(class *object) bool {
	return workload.LimiterOf(at[string](class, "spec", "controller")) == v1alpha1.LimiterTraefik
}

func (p *planner) ingressRouteFronts(ctx context.Context) (fronts []front, err error) {
	routes, err := p.list(ctx, ingressRouteKind)
	for _, route := range routes {
		if slices.ContainsFunc(at[[]any](route, "spec", "routes"), func(rule any) bool {
			return slices.ContainsFunc(at[[]any](rule, "services"), p.isTargetService)
		}) {
			fronts = append(fronts, front{limiter: v1alpha1.LimiterTraefik, route: route})
		}
	}
	return fronts, err
}

func (p *planner) meshFronts(ctx context.Context) (fronts []front, err error) {
	routes, err := p.list(ctx, virtualServiceKind)
	for _, route := range routes {
		if slices.ContainsFunc(at[[]any](route, "spec", "http"), func(rule any) bool {
			return slices.ContainsFunc(at[[]any](rule, "route"), func(to any) bool { return p.isTargetHost(at[string](to, "destination", "host")) })
		}) {
			fronts = append(fronts, front{limiter: v1alpha1.LimiterIstio, route: route})
		}
	}
	if slices.ContainsFunc(p.workload.Pods(), func(pod *corev1.Pod) bool { return pod.Annotations["sidecar.istio.io/status"] != "" }) {
		fronts = append(fronts, front{limiter: v1alpha1.LimiterIstio})
	}
	return fronts, err
}

// requireDedicated refuses a route that also leads elsewhere: a limit on the whole of it would hit other services.
func (p *planner) requireDedicated(route *object) error {
	backends := []any{at[any](route, "spec", "defaultBackend", "service")}
	for _, rule := range at[[]any](route, "spec", "rules") {
		backends = append(backends, at[[]any](rule, "backendRefs")...)
		for _, path := range at[[]any](rule, "http", "paths") {
			backends = append(backends, at[any](path, "backend", "service"))
		}
	}
	return p.requireOnlyTarget(route, backends)
}

func (p *planner) requireOnlyTarget(route *object, backends []any) error {
	for _, backend := range backends {
		if backend != nil && !p.leadsToTarget(backend) {
			return refuse("SharedRoute", "%s also leads to %s, which a limit on it would hit too; give the target a route of its own, or set via: Engine",
				referenceTo(route), at[string](backend, "name"))
		}
	}
	return nil
}

// routed keeps the Services or InferencePools that a front names, or all where none is named, as in a mesh.
func routed(backends []string, fronts []front) []string {
	named := slices.DeleteFunc(slices.Clone(backends), func(name string) bool {
		return !slices.ContainsFunc(fronts, func(f front) bool {
			spec := encode(at[any](f.route, "spec"))
			if f.route != nil && f.route.GroupVersionKind() == virtualServiceKind {
				return strings.Contains(spec, `"host":"`+name+`"`) || strings.Contains(spec, `"host":"`+name+`.`)
			}
			return strings.Contains(spec, `"name":"`+name+`"`)
		})
	})
	if len(named) == 0 {
		return backends
	}
	return named
}

// requireOwnBackends refuses a Service or an InferencePool that serves another workload too, as beside a canary. A limit is sized for the target alone.
func (p *planner) requireOwnBackends(ctx context.Context, fronts []front) error {
	scope := p.workload.Scope()
	limited := routed(slices.Concat(scope.Services, scope.InferencePools), fronts)
	isPrefill := slices.ContainsFunc(p.fleet.Replicas, func(r evidence.Replica) bool { return r.Role == "prefill" })
	own := map[types.UID]bool{}
	for _, pod := range p.workload.Pods() {
		own[pod.UID] = true
	}
	for _, selector := range p.workload.RouteSelectors() {
		var pods corev1.PodList
		if err := p.reader.List(ctx, &pods, client.InNamespace(p.namespace()), client.MatchingLabelsSelector{Selector: selector}); err != nil {
			return fmt.Errorf("listing the pods behind the route: %w", err)
		}
		for _, pod := range pods.Items {
			// Prefill and decode pods serve the same requests.
			isOtherHalf := (workload.LabelledRole(pod.Labels) == "prefill") != isPrefill
			if own[pod.UID] || isOtherHalf || pod.DeletionTimestamp != nil || pod.Status.Phase != corev1.PodRunning {
				continue
			}
			for _, backend := range p.workload.RoutesSelecting(pod.Labels) {
				if _, name, _ := strings.Cut(backend, " "); slices.Contains(limited, name) {
					return refuse("SharedRoute", "%s also leads to the pod %s of another workload, which a limit would hit too; %s", backend, pod.Name, limitByHand)
				}
			}
		}
	}
	return nil
}

// routeThatNamesOurs finds a route that would break without what the action added, once the plan's writes are made.
func (p *planner) routeThatNamesOurs(ctx context.Context) (*object, error) {
	for _, kind := range []schema.GroupVersionKind{httpRouteKind, ingressKind, ingressRouteKind} {
		routes, err := p.list(ctx, kind)
		if err != nil {
			return nil, err
		}
		for _, route := range routes {
			if i := slices.IndexFunc(p.drafts, func(w *Write) bool { return w.Object == referenceTo(route) }); i >= 0 {
				route = p.drafts[i].After
			}
			if strings.Contains(encode(at[any](route, "spec")), `"name":"`+p.id()+`"`) ||
				strings.Contains(route.GetAnnotations()[middlewaresAnnotation], p.namespace()+"-"+p.id()+"@") {
				return route, nil
			}
		}
	}
	return nil, nil
}

// awaitAcceptance reads back what the gateways say of a route ("parents") or a policy ("ancestors").
func (p *planner) awaitAcceptance(o *object, list string) {
	accepted := false
	for _, gateway := range at[[]any](o, "status", list) {
		for _, c := range at[[]any](gateway, "conditions") {
			kind, isTrue := at[string](c, "type"), at[string](c, "status") == "True"
			switch {
			case at[int64](c, "observedGeneration") != o.GetGeneration():
			case (kind == "Accepted" || kind == "ResolvedRefs") && !isTrue, kind == "Overridden" && isTrue:
				p.waitFor("the gateway to accept %s: it reports %s=%s (%s)", referenceTo(o), kind, at[string](c, "status"), at[string](c, "reason"))
				return
			case kind == "Accepted":
				accepted = true
			}
		}
	}
	if p.InEffect = true; !accepted {
		p.waitFor("the gateway to accept %s", referenceTo(o))
	}
}
