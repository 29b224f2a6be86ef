// Package clustertest gives each test a namespace of its own in a shared local
// cluster, with helpers that fail the test in place of returning errors.
package clustertest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"whyslow.dev/whyslow/hack/cluster"
	"whyslow.dev/whyslow/hack/cluster/services"
)

// Namespace is one test's part of a cluster.
type Namespace struct {
	T       *testing.T
	Cluster *cluster.Cluster
	Name    string
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// New creates a namespace that is deleted when the test ends. If the test has
// failed, its pods, their last lines and its events are logged first.
func New(t *testing.T, c *cluster.Cluster) *Namespace {
	t.Helper()
	prefix := notInName.ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "-")
	created, err := c.Client.CoreV1().Namespaces().Create(t.Context(),
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: prefix + "-"}}, metav1.CreateOptions{})
	if err != nil {
		t.Fatal(err)
	}
	n := &Namespace{T: t, Cluster: c, Name: created.Name}
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		if t.Failed() {
			n.logState(ctx)
		}
		// The namespace controller waits five seconds before it starts, and other tests want the GPUs.
		if _, err := c.Kubectl(ctx, "", "delete", "deployments", "--all", "--wait=false", "--namespace", n.Name); err != nil {
			t.Error(err)
		}
		if err := c.Client.CoreV1().Namespaces().Delete(ctx, n.Name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
			t.Error(err)
		}
	})
	n.Await(func() error {
		_, err := c.Client.CoreV1().ServiceAccounts(n.Name).Get(t.Context(), "default", metav1.GetOptions{})
		return err
	})
	return n
}

func (n *Namespace) logState(ctx context.Context) {
	for _, args := range [][]string{
		{"get", "pods,events", "--output=wide"},
		{"logs", "--selector=!none", "--all-containers", "--prefix", "--tail=15", "--ignore-errors"},
	} {
		out, _ := n.Cluster.Kubectl(ctx, "", append(args, "--namespace", n.Name)...) // out holds any error.
		n.T.Logf("kubectl %s:\n%s", args[0], out)
	}
}

// Must fails the test if err is not nil.
func (n *Namespace) Must(err error) {
	n.T.Helper()
	if err != nil {
		n.T.Fatal(err)
	}
}

// Await fails the test unless check comes to return nil.
func (n *Namespace) Await(check func() error) {
	n.T.Helper()
	n.Must(cluster.Await(n.T.Context(), check))
}

// Try runs kubectl in the namespace, and returns its output and its error.
func (n *Namespace) Try(input string, args ...string) (string, error) {
	return n.Cluster.Kubectl(n.T.Context(), input, append([]string{"--namespace", n.Name}, args...)...)
}

// Kubectl runs kubectl in the namespace and returns its output.
func (n *Namespace) Kubectl(args ...string) string {
	n.T.Helper()
	out, err := n.Try("", args...)
	n.Must(err)
	return out
}

// Apply applies YAML manifests with kubectl.
func (n *Namespace) Apply(manifests string) {
	n.T.Helper()
	_, err := n.Try(manifests, "apply", "--validate=strict", "--filename=-")
	n.Must(err)
}

// AwaitPod returns the named pod once it is as wanted.
func (n *Namespace) AwaitPod(name string, wanted func(*corev1.Pod) bool) (pod *corev1.Pod) {
	n.T.Helper()
	n.Await(func() (err error) {
		if pod, err = n.Cluster.Client.CoreV1().Pods(n.Name).Get(n.T.Context(), name, metav1.GetOptions{}); err == nil && !wanted(pod) {
			return fmt.Errorf("pod %s is not as wanted: %s", name, &pod.Status)
		}
		return err
	})
	return pod
}

// AwaitReady returns the pods that a label selector matches, once count of them are ready.
func (n *Namespace) AwaitReady(selector string, count int) (ready []corev1.Pod) {
	n.T.Helper()
	n.Await(func() error {
		list, err := n.Cluster.Client.CoreV1().Pods(n.Name).List(n.T.Context(), metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			return err
		}
		if ready = slices.DeleteFunc(list.Items, func(p corev1.Pod) bool { return !services.Serving(&p) }); len(ready) != count {
			return fmt.Errorf("%d pods with %s are ready, want %d", len(ready), selector, count)
		}
		return nil
	})
	return ready
}

// AwaitEvent waits for an event with that reason whose message holds the text.
func (n *Namespace) AwaitEvent(reason, text string) {
	n.T.Helper()
	n.Await(func() error {
		list, err := n.Cluster.Client.CoreV1().Events(n.Name).List(n.T.Context(), metav1.ListOptions{FieldSelector: "reason=" + reason})
		if err == nil && !slices.ContainsFunc(list.Items, func(e corev1.Event) bool { return strings.Contains(e.Message, text) }) {
			return fmt.Errorf("none of %d %s events says %q", len(list.Items), reason, text)
		}
		return err
	})
}

// AwaitLog returns the output of kubectl logs with these arguments, once it holds the text.
func (n *Namespace) AwaitLog(text string, args ...string) (log string) {
	n.T.Helper()
	n.Await(func() (err error) {
		if log, err = n.Try("", append([]string{"logs"}, args...)...); err == nil && !strings.Contains(log, text) {
			return fmt.Errorf("the log lacks %q:\n%s", text, log)
		}
		return err
	})
	return log
}

// ServiceURL returns the address of a Service's first port.
func (n *Namespace) ServiceURL(name string) string {
	n.T.Helper()
	url, err := n.Cluster.ServiceURL(n.T.Context(), n.Name, name)
	n.Must(err)
	return url
}

// Request sends a request with no body, and returns the answer's body. A status other than 2xx is an error.
func (n *Namespace) Request(method, url string) (string, error) {
	req, err := http.NewRequestWithContext(n.T.Context(), method, url, nil)
	if err != nil {
		return "", err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", method, url, resp.Status, body)
	}
	return string(body), err
}
