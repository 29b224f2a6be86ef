package e2e

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"whyslow.dev/whyslow/hack/cluster"
	"whyslow.dev/whyslow/hack/cluster/addons"
	"whyslow.dev/whyslow/hack/cluster/clustertest"
	"whyslow.dev/whyslow/hack/cluster/node"
	"whyslow.dev/whyslow/hack/scenario"
	"whyslow.dev/whyslow/hack/tools"
)

// newcomer is someone with a release in hand, a cluster with no operator, and a slow service in it.
type newcomer struct {
	*clustertest.Namespace
	dist, chart, bin string
}

func (n *newcomer) try(program string, args ...string) (string, error) {
	n.T.Helper()
	path, err := tools.Path(n.T.Context(), program)
	n.Must(err)
	cmd := exec.CommandContext(n.T.Context(), path, args...)
	cmd.Dir, cmd.Env = n.bin, []string{"KUBECONFIG=" + n.Cluster.Kubeconfig, "HOME=" + n.bin, "PATH=" + n.bin + ":" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (n *newcomer) run(program string, args ...string) string {
	n.T.Helper()
	out, err := n.try(program, args...)
	if err != nil {
		n.T.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
	return out
}

func (n *newcomer) says(text string, wanted ...string) {
	n.T.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			n.T.Fatalf("want %q in:\n%s", want, text)
		}
	}
}

func (n *newcomer) ask(args ...string) string {
	n.T.Helper()
	return n.run("kubectl", append([]string{"whyslow", "deploy/chat", "-n", n.Name, "--objective=ttft.p95=250ms"}, args...)...)
}

// This test has a cluster of its own, since it installs and removes the operator. It is not parallel: two clusters at work would starve each other.
func TestInstallFromARelease(t *testing.T) {
	n := &newcomer{dist: t.TempDir(), bin: t.TempDir()}
	build := exec.CommandContext(t.Context(), "go", "run", "./hack/dist", "-out", n.dist, "-version=v1.2.3", "-platforms="+runtime.GOOS+"/"+runtime.GOARCH)
	build.Dir = "../.."
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	c, err := cluster.Start(t.Context(), cluster.Options{Nodes: []node.Node{{Name: "gpu-a", GPUs: 4}, {Name: "gpu-b", GPUs: 4}}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Stop)
	n.Namespace, n.chart = clustertest.New(t, c), filepath.Join(n.dist, "whyslow-1.2.3.tgz")
	url, err := scenario.Service{Namespace: n.Name, Name: chat, Flags: []string{"--max-num-seqs=3"}}.Deploy(t.Context(), c)
	n.Must(err)
	clients := scenario.NewClients(t.Context(), url)
	t.Cleanup(clients.Stop)
	clients.Send(scenario.Load{Rate: 7, Prompt: 100, Output: 20})

	n.unpackThePlugin()
	n.diagnoseWithNoOperator()
	n.installWithKustomize()
	n.installForOneNamespace()
	n.upgradeAndTakeAnAlert()
	n.switchMitigationsOffAndOn()
	n.uninstall()
}

func (n *newcomer) unpackThePlugin() {
	name := fmt.Sprintf("kubectl-whyslow_v1.2.3_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH)
	archive, err := os.ReadFile(filepath.Join(n.dist, name))
	n.Must(err)
	for _, listing := range []string{"checksums.txt", "whyslow.yaml"} {
		text, err := os.ReadFile(filepath.Join(n.dist, listing))
		n.Must(err)
		n.says(string(text), name, fmt.Sprintf("%x", sha256.Sum256(archive)))
	}
	n.Must(exec.CommandContext(n.T.Context(), "tar", "-xzf", filepath.Join(n.dist, name), "-C", n.bin).Run())
	n.says(n.run("kubectl", "whyslow", "--version"), "v1.2.3")
}

func (n *newcomer) diagnoseWithNoOperator() {
	n.Kubectl("create", "role", "forward", "--verb=create,get", "--resource=pods/portforward")
	n.Kubectl("create", "rolebinding", "forward", "--role=forward", "--user=reader")
	n.Kubectl("create", "rolebinding", "view", "--clusterrole=view", "--user=reader")
	began := time.Now()
	n.says(n.ask("--as=reader"), "is DEGRADED", "Cause: AdmissionLimit")
	n.T.Logf("the plugin answered in %s", time.Since(began).Round(time.Second))
	n.says(n.run("kubectl", "whyslow", "doctor", "deploy/chat", "-n", n.Name, "--as=reader"), "Not installed", "You may not get nodes", "Every engine signal is there")
}

func (n *newcomer) installWithKustomize() {
	folder, err := filepath.Abs("../../config/default")
	n.Must(err)
	n.run("kubectl", "apply", "-k", folder)
	n.Must(n.Cluster.AwaitRollout(n.T.Context(), scenario.OperatorNamespace, scenario.OperatorName))
	// install.yaml is the same install.
	n.run("kubectl", "diff", "-f", filepath.Join(n.dist, "install.yaml"))
	n.says(n.ask(), "Opened investigation/chat-", "Cause: AdmissionLimit")
	n.says(n.Kubectl("get", "latencyinvestigations", "-o", "jsonpath={.items[0].metadata.annotations}"), `"whyslow.dev/keep-for":"72h`)
	// The slip of deleting what was applied takes the operator, and leaves the evidence.
	if out, _ := n.Try("", "delete", "-k", folder); !strings.Contains(out, "it is kept") {
		n.T.Errorf("kubectl delete -k does not say that the CRDs stay:\n%s", out)
	}
	n.says(n.run("kubectl", "whyslow", "lift", "--all-namespaces"), "No rate limit")
	n.run("kubectl", "delete", "-k", filepath.Join(folder, "../uninstall"), "--ignore-not-found")
	n.says(n.Kubectl("get", "latencyinvestigations", "-o", "name"), "/chat-")
	n.Await(func() error {
		_, err := n.Try("", "delete", "-k", filepath.Join(folder, "../crd"), "--ignore-not-found")
		return err
	})
}

func (n *newcomer) installForOneNamespace() {
	n.run("helm", "install", "whyslow", n.chart, "-n", n.Name, "--set=namespaces={"+n.Name+"}", "--wait")
	if roles := n.Kubectl("get", "clusterroles,clusterrolebindings", "-o", "name"); strings.Contains(roles, "whyslow") {
		n.T.Fatalf("the install has cluster roles:\n%s", roles)
	}
	n.says(n.ask("-o", "jsonpath={.status.findings[0].cause} on {.status.configuration.pods[0].gpuModel}"), "Opened investigation", "AdmissionLimit on unknown")
}

func (n *newcomer) upgradeAndTakeAnAlert() {
	messages := make(chan string, 100)
	slack := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		messages <- string(body)
	}))
	n.T.Cleanup(slack.Close)
	n.Kubectl("create", "secret", "generic", "whyslow-alerts", "--from-literal=token=s3cret")
	n.Kubectl("create", "secret", "generic", "slack", "--from-literal=url="+slack.URL)
	n.run("helm", "upgrade", "whyslow", n.chart, "-n", n.Name, "--reuse-values", "--wait", "--set=networkPolicy.enabled=true,"+
		"snapshots.enabled=true,mitigations.enabled=true,experiments.enabled=true,alerts.enabled=true,notify.urlSecret=slack,notify.format=slack")
	n.Apply(strings.Replace(addons.Alertmanager, "url: RECEIVER", "url: "+n.ServiceURL("whyslow-alerts"), 1))
	n.Must(n.Cluster.AwaitRollout(n.T.Context(), n.Name, "alertmanager"))

	alert := fmt.Sprintf(`[{"labels": {"alertname": "VLLMStandingQueue", "namespace": %q, "pod": %q}, "annotations": {"whyslow_objectives": "ttft=250ms"}}]`,
		n.Name, strings.TrimPrefix(strings.TrimSpace(n.grep(n.Kubectl("get", "pods", "-o", "name"), "pod/chat-")), "pod/"))
	n.Must(postOK(n.Namespace, n.ServiceURL("alertmanager")+"/api/v2/alerts", alert).Close())
	n.Await(func() error {
		select {
		case message := <-messages:
			n.says(message, "Degraded: Deployment/chat", "Cause: AdmissionLimit", "chat-alert-")
			return nil
		default:
			return errors.New("no message has come")
		}
	})
	// Alertmanager has by now delivered the alert each second, to both replicas.
	if opened := strings.Fields(n.Kubectl("get", "latencyinvestigations", "-l", "whyslow.dev/alert", "-o", "name")); len(opened) != 1 {
		n.T.Fatalf("one alert opened %v", opened)
	}
	if log := n.Kubectl("logs", "-l", "app.kubernetes.io/component=manager", "--tail=-1"); isComplaint(log) {
		n.T.Errorf("the chart's roles lack something:\n%s", n.grep(log, "forbidden"))
	}
}

func (n *newcomer) grep(text, part string) (found string) {
	for line := range strings.Lines(text) {
		if strings.Contains(line, part) {
			found += line
		}
	}
	return found
}

func (n *newcomer) limited() bool {
	return strings.Contains(n.Kubectl("get", "deployment", chat, "-o", "jsonpath={.spec.template}"), "--max-num-queued-reqs")
}

// wantLiftedBy sets a limit, and runs Helm.
func (n *newcomer) wantLiftedBy(helm ...string) {
	n.Apply(`{apiVersion: whyslow.dev/v1alpha1, kind: Mitigation, metadata: {name: limit}, spec: {targetRef: {name: chat}, action: {rateLimit: {requestsInFlight: 20}}}}`)
	n.Await(func() error {
		if n.Kubectl("get", "mitigation", "limit", "-o", "jsonpath={.status.rolledOutAt}") == "" || !n.limited() {
			return errors.New("the limit is not in place, so its lifting cannot be tested")
		}
		return nil
	})
	if out, err := n.try("kubectl", "whyslow", "detach", "-n", n.Name); err == nil || !strings.Contains(out, "would stay for good") {
		n.T.Errorf("detach does not refuse beside a limit: %s", out)
	}
	n.says(n.run("helm", helm...), "Lifted the rate limit "+n.Name+"/limit on chat")
	if n.limited() {
		n.T.Errorf("the engine has a limit after helm %s", helm[0])
	}
}

func (n *newcomer) switchMitigationsOffAndOn() {
	upgrade := []string{"upgrade", "whyslow", n.chart, "-n", n.Name, "--reuse-values", "--wait"}
	n.wantLiftedBy(append(upgrade, "--set=mitigations.enabled=false")...)
	n.run("helm", append(upgrade, "--set=mitigations.enabled=true")...)
}

func (n *newcomer) uninstall() {
	n.Apply(`{apiVersion: whyslow.dev/v1alpha1, kind: Mitigation, metadata: {name: more, finalizers: [whyslow.dev/left-behind]},
  spec: {targetRef: {name: chat}, dryRun: true, action: {scale: {from: 1, replicas: 2}}}}`)
	n.wantLiftedBy("uninstall", "whyslow", "-n", n.Name, "--wait")
	if left := n.Kubectl("get", "validatingwebhookconfigurations,mutatingwebhookconfigurations,clusterroles,clusterrolebindings", "-o", "name"); strings.Contains(left, "whyslow") {
		n.T.Errorf("left behind:\n%s", n.grep(left, "whyslow"))
	}
	n.says(n.Kubectl("get", "latencyinvestigations", "-o", "name"), "chat-alert-")
	n.run("kubectl", "delete", "namespace", n.Name, "--timeout=2m")
}
