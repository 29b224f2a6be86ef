package node

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// retryInterval spaces the attempts at anything that the node must finish.
	retryInterval = 500 * time.Millisecond
	// minimumGrace is what a kubelet gives a container even when the deletion gives none.
	minimumGrace = 2 * time.Second
)

// A podWorker takes one pod from its binding to its final deletion.
type podWorker struct {
	agent *Agent
	// pod is as it was when bound, with the addresses filled in.
	pod        *corev1.Pod
	dir        string
	containers []*container // the init containers come first
	volumes    *volumes

	statusStale, volumesStale chan struct{}
	// stopping closes when the containers must stop, and graceOver when they must be killed.
	stopping, graceOver chan struct{}
	deleted             chan struct{}
	stop, endGrace      func()
	markDeleted         func()

	mu sync.Mutex // guards what follows, and the state of the containers
	// finished means that no container will run again.
	finished         bool
	deadlineExceeded bool
	conditions       map[corev1.PodConditionType]corev1.PodCondition
}

func newPodWorker(a *Agent, bound *corev1.Pod, ip string) *podWorker {
	pod := bound.DeepCopy()
	pod.Status.PodIP, pod.Status.HostIP, pod.Status.StartTime = ip, a.address.Addr().String(), new(metav1.Now())
	w := &podWorker{
		agent: a, pod: pod, dir: filepath.Join(a.Dir, string(pod.UID)),
		statusStale: make(chan struct{}, 1), volumesStale: make(chan struct{}, 1),
		conditions: map[corev1.PodConditionType]corev1.PodCondition{},
	}
	w.stopping, w.stop = latch()
	w.graceOver, w.endGrace = latch()
	w.deleted, w.markDeleted = latch()
	w.volumes = newVolumes(a.client, pod, filepath.Join(w.dir, "volumes"))
	for i := range pod.Spec.InitContainers {
		w.containers = append(w.containers, newContainer(w, &pod.Spec.InitContainers[i], true))
	}
	for i := range pod.Spec.Containers {
		w.containers = append(w.containers, newContainer(w, &pod.Spec.Containers[i], false))
	}
	return w
}

func latch() (chan struct{}, func()) {
	ch := make(chan struct{})
	return ch, sync.OnceFunc(func() { close(ch) })
}

// terminate deletes the pod. A later call may shorten the grace period.
func (w *podWorker) terminate(grace time.Duration) {
	w.stopContainers(grace)
	w.markDeleted()
}

func (w *podWorker) stopContainers(grace time.Duration) {
	time.AfterFunc(max(grace, minimumGrace), w.endGrace)
	w.stop()
}

func (w *podWorker) gracePeriod() time.Duration {
	return seconds(*w.pod.Spec.TerminationGracePeriodSeconds)
}

func (w *podWorker) run(ctx context.Context) {
	defer os.RemoveAll(w.dir)
	defer context.AfterFunc(ctx, func() { w.terminate(0); w.endGrace() })()
	if limit := w.pod.Spec.ActiveDeadlineSeconds; limit != nil {
		defer time.AfterFunc(seconds(*limit), func() {
			w.update(func() { w.deadlineExceeded = !w.finished })
			w.stopContainers(w.gracePeriod())
		}).Stop()
	}

	done := make(chan struct{})
	go func() {
		defer close(done)
		w.runContainers(ctx)
	}()
	for signal(w.statusStale); !closed(done); {
		select {
		case <-w.statusStale:
			persist(ctx, w.reportStatus)
		case <-w.volumesStale:
			_ = w.volumes.write(ctx) // As on a real node, the files stay as they were if a source has gone.
		case <-done:
		}
	}
	w.update(func() { w.finished = true })
	persist(ctx, w.reportStatus)

	<-w.deleted // The logs of a finished pod stay until then.
	persist(ctx, func(ctx context.Context) error {
		return w.agent.client.CoreV1().Pods(w.pod.Namespace).Delete(ctx, w.pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(w.pod.UID)),
		})
	})
}

func (w *podWorker) runContainers(ctx context.Context) {
	for err := w.volumes.write(ctx); err != nil; err = w.volumes.write(ctx) {
		w.agent.events.Event(w.pod, corev1.EventTypeWarning, "FailedMount", err.Error())
		if !pause(w.stopping, retryInterval) {
			return
		}
	}
	var running sync.WaitGroup
	defer running.Wait()
	for _, c := range w.containers {
		if !c.init {
			running.Go(func() { c.run(ctx) })
		} else if !c.run(ctx) {
			return
		}
	}
}

// update changes the state of the pod or a container, and has it reported.
func (w *podWorker) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	signal(w.statusStale)
}

// persist retries a write to a pod until it succeeds, or the pod has gone or been replaced.
func persist(ctx context.Context, write func(context.Context) error) {
	for {
		err := write(ctx)
		if err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsInvalid(err) || !pause(ctx.Done(), retryInterval) {
			return
		}
	}
}
