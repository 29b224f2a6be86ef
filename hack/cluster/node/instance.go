package node

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"whyslow.dev/whyslow/hack/cluster/process"
)

const memoryCheckInterval = 250 * time.Millisecond

// An instance is one life of a container.
type instance struct {
	*process.Process
	container *container
	launch    *launch
	log       *containerLog
	id        string
	started   metav1.Time
	oomKilled atomic.Bool
}

// supervise probes the process, stops it when it must, and says how it ended.
func (i *instance) supervise(ctx context.Context) *corev1.ContainerStateTerminated {
	c, w := i.container, i.container.worker
	ctx, cancel := context.WithCancel(ctx)
	var watchers sync.WaitGroup
	failedProbe := make(chan string, 1)
	watchers.Go(func() { i.probe(ctx, failedProbe) })
	watchers.Go(i.enforceMemoryLimit)

	select {
	case <-i.Done():
	case <-w.stopping:
		c.event(corev1.EventTypeNormal, "Killing", "Stopping container %s", c.spec.Name)
		i.shutDown(ctx)
	case kind := <-failedProbe:
		c.event(corev1.EventTypeNormal, "Killing", "Container %s failed %s probe, will be restarted", c.spec.Name, kind)
		i.shutDown(ctx)
	}
	cancel()
	watchers.Wait()
	i.log.close()

	ended := &corev1.ContainerStateTerminated{
		ExitCode: int32(i.ExitCode()), Reason: "Error", StartedAt: i.started, FinishedAt: metav1.Now(), ContainerID: i.id,
	}
	switch {
	case ended.ExitCode == 0:
		ended.Reason = "Completed"
	case i.oomKilled.Load():
		ended.Reason = "OOMKilled"
	}
	ended.Message = i.launch.terminationMessage()
	return ended
}

// shutDown runs the preStop hook and sends SIGTERM, and kills what is left when the grace period ends.
func (i *instance) shutDown(ctx context.Context) {
	c, w := i.container, i.container.worker
	if !closed(w.stopping) {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, max(w.gracePeriod(), minimumGrace))
		defer cancel()
	}
	go func() {
		if hooks := c.spec.Lifecycle; hooks != nil && hooks.PreStop != nil {
			if err := i.runHook(ctx, hooks.PreStop); err != nil && ctx.Err() == nil {
				c.event(corev1.EventTypeWarning, "FailedPreStopHook", "PreStopHook failed: %v", err)
			}
		}
		if ctx.Err() == nil {
			i.Terminate()
		}
	}()
	select {
	case <-i.Done():
	case <-ctx.Done():
	case <-w.graceOver:
	}
	i.Kill()
}

func (i *instance) runHook(ctx context.Context, hook *corev1.LifecycleHandler) error {
	if hook.Sleep != nil {
		pause(ctx.Done(), seconds(hook.Sleep.Seconds))
		return nil
	}
	return i.check(ctx, corev1.ProbeHandler{Exec: hook.Exec, HTTPGet: hook.HTTPGet})
}

// enforceMemoryLimit counts the main process's own pages: those of files could be dropped.
func (i *instance) enforceMemoryLimit() {
	limit := i.container.spec.Resources.Limits.Memory().Value()
	for limit > 0 && pause(i.Done(), memoryCheckInterval) {
		statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", i.PID())) // It is empty if the process has just gone.
		var size, resident, shared int64
		if _, err := fmt.Sscan(string(statm), &size, &resident, &shared); err == nil && (resident-shared)*int64(os.Getpagesize()) > limit {
			i.oomKill()
		}
	}
}

func (i *instance) oomKill() {
	i.oomKilled.Store(true)
	i.Kill()
}
