// Package node stands in for the kubelets of a local cluster. A container is a
// local process, and each pod has a loopback address. There is no isolation:
// launch.go says how a process finds its address, its mounts and its credentials.
package node

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"
)

// Image is what stands for a container image.
type Image struct {
	Entrypoint []string
	// Programs maps the names of the image's programs to local binaries.
	// The host's /usr/bin and /bin supply the rest, such as sh.
	Programs map[string]string
}

// Node describes one node.
type Node struct {
	Name string
	GPUs int64
}

// Options configure an Agent.
type Options struct {
	Config *rest.Config
	Nodes  []Node
	// Pull resolves an image reference. It is called at every start of a container.
	Pull func(ctx context.Context, reference string) (Image, error)
	// Dir holds the pods' files.
	Dir string
	// PodCIDR is a loopback range that nothing else uses.
	PodCIDR netip.Prefix
	// Listener serves logs and port-forward, and only to the holder of APIServerCertificate (DER).
	Listener             net.Listener
	APIServerCertificate []byte
}

// Agent runs the pods of every node.
type Agent struct {
	Options
	client  kubernetes.Interface
	events  record.EventRecorder
	address netip.AddrPort
	running sync.WaitGroup

	mu     sync.Mutex
	pods   map[types.UID]*podWorker
	lastIP netip.Addr
}

// Start registers the nodes and runs their pods until ctx ends. It adds its
// handlers to factory, which the caller starts. Call Wait even if it fails.
func (a *Agent) Start(ctx context.Context, factory informers.SharedInformerFactory) error {
	var err error
	if a.client, err = kubernetes.NewForConfig(a.Config); err != nil {
		return err
	}
	if a.address, err = netip.ParseAddrPort(a.Listener.Addr().String()); err != nil {
		return err
	}
	a.pods, a.lastIP = map[types.UID]*podWorker{}, a.PodCIDR.Addr()
	// Events that a deleted namespace or a stopping cluster refuses are not worth a line in a test's output.
	broadcaster := record.NewBroadcaster(record.WithContext(klog.NewContext(ctx, klog.Logger{})))
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: a.client.CoreV1().Events("")})
	a.events = broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "kubelet"}).WithLogger(klog.Logger{})

	if err := a.serve(ctx); err != nil {
		return err
	}
	for _, n := range a.Nodes {
		if err := a.register(ctx, n); err != nil {
			return fmt.Errorf("registering node %s: %w", n.Name, err)
		}
	}
	return a.watch(ctx, factory)
}

// Wait returns when the context has ended and every container is dead. Shut the informers down first.
func (a *Agent) Wait() { a.running.Wait() }

func (a *Agent) watch(ctx context.Context, factory informers.SharedInformerFactory) error {
	core := factory.Core().V1()
	for _, informer := range []cache.SharedIndexInformer{core.ConfigMaps().Informer(), core.Secrets().Informer()} {
		if _, err := informer.AddEventHandler(onChange(a.sourceChanged, nil)); err != nil {
			return err
		}
	}
	_, err := core.Pods().Informer().AddEventHandler(onChange(func(obj any) {
		if pod, ok := obj.(*corev1.Pod); ok {
			a.podChanged(ctx, pod)
		}
	}, a.podRemoved))
	return err
}

func onChange(changed, removed func(any)) cache.ResourceEventHandler {
	return cache.ResourceEventHandlerFuncs{AddFunc: changed, UpdateFunc: func(_, obj any) { changed(obj) }, DeleteFunc: removed}
}

func (a *Agent) podChanged(ctx context.Context, pod *corev1.Pod) {
	if !a.runsOn(pod.Spec.NodeName) {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	w := a.pods[pod.UID]
	if w == nil {
		// Addresses are not reused, so a stale one never reaches another pod. The
		// range outlasts any test; a cluster that does use it up starts over.
		if a.lastIP = a.lastIP.Next(); !a.PodCIDR.Contains(a.lastIP) {
			a.lastIP = a.PodCIDR.Addr().Next()
		}
		w = newPodWorker(a, pod, a.lastIP.String())
		a.pods[pod.UID] = w
		a.running.Go(func() { w.run(ctx) })
	}
	if pod.DeletionGracePeriodSeconds != nil {
		w.terminate(seconds(*pod.DeletionGracePeriodSeconds))
	}
}

func (a *Agent) podRemoved(obj any) {
	if last, ok := obj.(cache.DeletedFinalStateUnknown); ok {
		obj = last.Obj
	}
	pod, ok := obj.(*corev1.Pod)
	if !ok {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if w := a.pods[pod.UID]; w != nil {
		w.terminate(0)
		delete(a.pods, pod.UID)
	}
}

// sourceChanged has the pods beside a ConfigMap or Secret refresh their volumes.
func (a *Agent) sourceChanged(obj any) {
	name, err := cache.ObjectToName(obj)
	if err != nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, w := range a.pods {
		if w.pod.Namespace == name.Namespace {
			signal(w.volumesStale)
		}
	}
}

func (a *Agent) runsOn(nodeName string) bool {
	for _, n := range a.Nodes {
		if n.Name == nodeName {
			return true
		}
	}
	return false
}

func (a *Agent) worker(namespace, name string) (*podWorker, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, w := range a.pods {
		if w.pod.Namespace == namespace && w.pod.Name == name {
			return w, nil
		}
	}
	return nil, fmt.Errorf("no node runs pod %s/%s", namespace, name)
}

func (a *Agent) container(namespace, pod, name string) (*container, error) {
	w, err := a.worker(namespace, pod)
	if err != nil {
		return nil, err
	}
	for _, c := range w.containers {
		if c.spec.Name == name {
			return c, nil
		}
	}
	return nil, fmt.Errorf("pod %s/%s has no container %q", namespace, pod, name)
}

// OOMKill kills a running container as the kernel does at its memory limit.
func (a *Agent) OOMKill(namespace, pod, container string) error {
	c, err := a.container(namespace, pod, container)
	if err != nil {
		return err
	}
	current, _ := c.instances()
	if current == nil {
		return fmt.Errorf("container %s of pod %s/%s has not started", container, namespace, pod)
	}
	current.oomKill()
	return nil
}

// signal wakes the reader of a channel of capacity one, without waiting for it.
func signal(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
