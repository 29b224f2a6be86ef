package node

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"whyslow.dev/whyslow/hack/cluster/process"
)

// A kubelet restarts at once, and then waits from 10 s to 5 min. Tests cannot wait so long.
const (
	firstBackOff = time.Second
	maxBackOff   = 30 * time.Second
)

// A container starts one process after another, as the restart policy says.
type container struct {
	worker *podWorker
	spec   *corev1.Container
	init   bool

	// Guarded by worker.mu.
	status corev1.ContainerStatus
	// previous is the instance that status.LastTerminationState describes.
	current, previous *instance
}

func newContainer(w *podWorker, spec *corev1.Container, init bool) *container {
	return &container{worker: w, spec: spec, init: init, status: corev1.ContainerStatus{
		Name: spec.Name, Image: spec.Image, Started: new(false), State: waiting("ContainerCreating", ""),
	}}
}

func waiting(reason, message string) corev1.ContainerState {
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}

// run returns when the container will not start again, and reports whether it ended well.
func (c *container) run(ctx context.Context) bool {
	var backOff time.Duration
	for pause(c.worker.stopping, backOff) {
		inst, reason, err := c.start(ctx)
		if err != nil {
			c.worker.update(func() { c.status.State = waiting(reason, err.Error()) })
			c.event(corev1.EventTypeWarning, "Failed", "Error: %v", err)
			backOff = firstBackOff
			continue
		}
		ended := inst.supervise(ctx)
		if !c.restartsAfter(ended.ExitCode) {
			c.worker.update(func() {
				c.status.State = corev1.ContainerState{Terminated: ended}
				c.status.Ready, c.status.Started = c.init && ended.ExitCode == 0, new(false)
			})
			return ended.ExitCode == 0
		}

		if backOff = min(max(2*backOff, firstBackOff), maxBackOff); ended.FinishedAt.Sub(ended.StartedAt.Time) > maxBackOff {
			backOff = firstBackOff
		}
		c.worker.update(func() {
			c.status.State = waiting("CrashLoopBackOff", fmt.Sprintf("back-off %s restarting failed container=%s", backOff, c.spec.Name))
			c.status.LastTerminationState, c.previous = corev1.ContainerState{Terminated: ended}, inst
			c.status.Ready, c.status.Started = false, new(false)
		})
		c.event(corev1.EventTypeWarning, "BackOff", "Back-off restarting failed container %s in pod %s", c.spec.Name, c.worker.pod.Name)
	}
	return false
}

func (c *container) restartsAfter(exitCode int32) bool {
	switch policy := c.worker.pod.Spec.RestartPolicy; {
	case closed(c.worker.stopping), policy == corev1.RestartPolicyNever:
		return false
	case c.init, policy == corev1.RestartPolicyOnFailure:
		return exitCode != 0
	default:
		return true
	}
}

// start starts a process, or gives the reason that a kubelet would report for the error.
func (c *container) start(ctx context.Context) (inst *instance, reason string, err error) {
	if c.spec.RestartPolicy != nil {
		return nil, "CreateContainerConfigError", errors.New("this node does not run containers with a restartPolicy of their own")
	}
	image, err := c.worker.agent.Pull(ctx, c.spec.Image)
	if err != nil {
		return nil, "ErrImagePull", err
	}
	launch, err := c.prepare(ctx, image)
	if err != nil {
		return nil, "CreateContainerConfigError", err
	}
	inst = &instance{container: c, launch: launch, log: newLog(), id: "process://" + strings.ToLower(rand.Text()), started: metav1.Now()}
	if inst.Process, err = process.Start(launch.command(launch.argv), inst.log); err != nil {
		return nil, "RunContainerError", err
	}

	c.worker.update(func() {
		if c.current != nil {
			c.status.RestartCount++
		}
		c.current, c.status.ContainerID, c.status.ImageID = inst, inst.id, imageID(c.spec.Image)
		c.status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: inst.started}}
	})
	c.event(corev1.EventTypeNormal, "Started", "Started container %s", c.spec.Name)
	return inst, "", nil
}

// imageID gives each tag a digest of its own, in the form that containerd reports.
func imageID(reference string) string {
	if _, digest, pinned := strings.Cut(reference, "@"); pinned {
		return Repository(reference) + "@" + digest
	}
	return fmt.Sprintf("%s@sha256:%x", Repository(reference), sha256.Sum256([]byte(reference)))
}

// Repository returns an image reference without its tag and digest.
func Repository(reference string) string {
	name, _, _ := strings.Cut(reference, "@")
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		return name[:colon]
	}
	return name
}

func (c *container) instances() (current, previous *instance) {
	c.worker.mu.Lock()
	defer c.worker.mu.Unlock()
	return c.current, c.previous
}

func (c *container) event(kind, reason, format string, args ...any) {
	pod, list := c.worker.pod, "containers"
	if c.init {
		list = "initContainers"
	}
	c.worker.agent.events.Eventf(&corev1.ObjectReference{
		APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID,
		FieldPath: fmt.Sprintf("spec.%s{%s}", list, c.spec.Name),
	}, kind, reason, format, args...)
}
