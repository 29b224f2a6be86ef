// Package services stands in for kube-proxy, since EndpointSlices refuse the
// loopback addresses of local pods. It listens on each Service's cluster IP, and
// forwards to the pods that are ready and match the selector at that moment.
//
// Plain HTTP is balanced by request, as a gateway that read EndpointSlices would
// do it, so a kept-alive connection does not pin a client to a pod that has left.
// TLS is passed through, and balanced by connection.
package services

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/informers"
	listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// FirstPort is the lowest Service port that is served. Lower ones need root, and
// are left out even for root so that a test does the same for everyone.
const FirstPort = 1024

type proxy struct {
	services listers.ServiceLister
	pods     listers.PodLister

	mu        sync.Mutex
	frontends map[route]*frontend
}

// A route is one port of one Service.
type route struct {
	service cache.ObjectName
	ip      string
	port    int32
}

// Serve serves Services until ctx ends. It adds its handlers to factory, which the caller starts.
func Serve(ctx context.Context, factory informers.SharedInformerFactory) error {
	core := factory.Core().V1()
	p := &proxy{services: core.Services().Lister(), pods: core.Pods().Lister(), frontends: map[route]*frontend{}}
	changed := func(any) {
		if err := p.sync(ctx); err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Cannot serve a Service")
		}
	}
	_, err := core.Services().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: changed, UpdateFunc: func(_, obj any) { changed(obj) }, DeleteFunc: changed,
	})
	return err
}

// sync opens and closes listeners to match the Services that exist.
func (p *proxy) sync(ctx context.Context) error {
	all, err := p.services.List(labels.Everything())
	if err != nil {
		return err
	}
	wanted := map[route]bool{}
	for _, s := range all {
		for _, port := range s.Spec.Ports {
			if len(s.Spec.Selector) > 0 && net.ParseIP(s.Spec.ClusterIP).IsLoopback() && port.Port >= FirstPort {
				wanted[route{cache.MetaObjectToName(s), s.Spec.ClusterIP, port.Port}] = true
			}
		}
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.frontends, func(r route, f *frontend) bool {
		if !wanted[r] {
			f.close()
		}
		return !wanted[r]
	})
	var errs []error
	for r := range wanted {
		if p.frontends[r] != nil {
			continue
		}
		f, err := listen(ctx, hostPort(r.ip, r.port), func() []string { return p.backends(r) })
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", r.service, err))
			continue
		}
		p.frontends[r] = f
	}
	return errors.Join(errs...)
}

// backends lists the addresses that a route leads to now, in a steady order.
func (p *proxy) backends(r route) []string {
	service, err := p.services.Services(r.service.Namespace).Get(r.service.Name)
	if err != nil {
		return nil
	}
	port := slices.IndexFunc(service.Spec.Ports, func(port corev1.ServicePort) bool { return port.Port == r.port })
	pods, err := p.pods.Pods(service.Namespace).List(labels.SelectorFromSet(service.Spec.Selector))
	if err != nil || port < 0 {
		return nil
	}
	var addresses []string
	for _, pod := range pods {
		if target := targetPort(pod, service.Spec.Ports[port].TargetPort); target != 0 && Serving(pod) {
			addresses = append(addresses, hostPort(pod.Status.PodIP, target))
		}
	}
	slices.Sort(addresses)
	return addresses
}

// Serving reports whether a Service that selects the pod sends it traffic.
func Serving(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// targetPort is 0 where the pod has no port of that name.
func targetPort(pod *corev1.Pod, target intstr.IntOrString) int32 {
	for _, c := range pod.Spec.Containers {
		for _, port := range c.Ports {
			if target.Type == intstr.String && port.Name == target.StrVal {
				return port.ContainerPort
			}
		}
	}
	return target.IntVal
}

func hostPort(ip string, port int32) string { return net.JoinHostPort(ip, strconv.Itoa(int(port))) }
