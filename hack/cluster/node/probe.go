package node

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"whyslow.dev/whyslow/hack/cluster/process"
)

// eagerInterval spaces the extra probes of a container that has never passed, which
// spare tests a period's wait. Their failures count for nothing.
const eagerInterval = 100 * time.Millisecond

var probeClient = &http.Client{
	Transport: &http.Transport{
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true}, //nolint:gosec // A kubelet does not verify either.
	},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// probe keeps the container's readiness current until ctx ends, and sends the
// kind of any probe whose failure means a restart.
func (i *instance) probe(ctx context.Context, failed chan<- string) {
	c := i.container
	if p := c.spec.StartupProbe; p != nil {
		started := false
		i.repeat(ctx, "Startup", p, func(passing bool) bool { started = passing; return false })
		if !started {
			failed <- "startup"
			return
		}
	}
	c.worker.update(func() { c.status.Started, c.status.Ready = new(true), c.spec.ReadinessProbe == nil && !c.init })

	var readiness sync.WaitGroup
	defer readiness.Wait()
	if p := c.spec.ReadinessProbe; p != nil {
		readiness.Go(func() {
			i.repeat(ctx, "Readiness", p, func(passing bool) bool {
				c.worker.update(func() { c.status.Ready = passing })
				return true
			})
		})
	}
	if p := c.spec.LivenessProbe; p != nil {
		i.repeat(ctx, "Liveness", p, func(passing bool) bool { return passing })
		failed <- "liveness"
	}
}

// repeat runs a probe each period, and calls crossed when a run of results
// reaches its threshold. It returns when ctx ends or crossed returns false.
func (i *instance) repeat(ctx context.Context, kind string, p *corev1.Probe, crossed func(passing bool) bool) {
	var passes, failures int32
	everPassed := false
	due := i.started.Add(seconds(p.InitialDelaySeconds))
	for wait := time.Until(due); pause(ctx.Done(), wait); {
		began := time.Now()
		attempt, cancel := context.WithTimeout(ctx, seconds(p.TimeoutSeconds))
		err := i.check(attempt, p.ProbeHandler)
		cancel()
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
			passes, failures, everPassed, due = passes+1, 0, true, began.Add(seconds(p.PeriodSeconds))
			if passes == p.SuccessThreshold && !crossed(true) {
				return
			}
		case !began.Before(due):
			passes, failures, due = 0, failures+1, began.Add(seconds(p.PeriodSeconds))
			i.container.event(corev1.EventTypeWarning, "Unhealthy", "%s probe failed: %v", kind, err)
			if failures == p.FailureThreshold && !crossed(false) {
				return
			}
		}
		if wait = time.Until(due); !everPassed {
			wait = min(wait, eagerInterval)
		}
	}
}

func (i *instance) check(ctx context.Context, h corev1.ProbeHandler) error {
	switch {
	case h.HTTPGet != nil:
		return i.checkHTTP(ctx, h.HTTPGet)
	case h.TCPSocket != nil:
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", i.address(h.TCPSocket.Port))
		if err != nil {
			return err
		}
		return conn.Close()
	case h.Exec != nil:
		return i.checkExec(ctx, h.Exec.Command)
	default:
		return errors.New("this node runs only httpGet, tcpSocket and exec probes")
	}
}

func (i *instance) checkHTTP(ctx context.Context, get *corev1.HTTPGetAction) error {
	url := fmt.Sprintf("%s://%s/%s", strings.ToLower(string(get.Scheme)), i.address(get.Port), strings.TrimPrefix(get.Path, "/"))
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	for _, h := range get.HTTPHeaders {
		req.Header.Add(h.Name, h.Value)
	}
	resp, err := probeClient.Do(req)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w (Client.Timeout exceeded while awaiting headers)", err) // a kubelet's words
	} else if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("HTTP probe failed with statuscode: %d", resp.StatusCode)
	}
	return nil
}

func (i *instance) checkExec(ctx context.Context, argv []string) error {
	var out strings.Builder
	p, err := process.Start(i.launch.command(argv), &out)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, p.Kill)()
	if code := p.ExitCode(); code != 0 {
		return cmp.Or(ctx.Err(), fmt.Errorf("exit status %d: %s", code, out.String()))
	}
	return nil
}

// address is always the pod's own: a probe's host field is not followed.
func (i *instance) address(port intstr.IntOrString) string {
	number := port.String()
	for _, p := range i.container.spec.Ports {
		if p.Name == number {
			number = strconv.Itoa(int(p.ContainerPort))
		}
	}
	return net.JoinHostPort(i.container.worker.pod.Status.PodIP, number)
}
