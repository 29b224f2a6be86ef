package cluster_test

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"whyslow.dev/whyslow/hack/cluster/addons"
	"whyslow.dev/whyslow/hack/cluster/clustertest"
	"whyslow.dev/whyslow/hack/cluster/process"
	"whyslow.dev/whyslow/hack/cluster/services"
	"whyslow.dev/whyslow/hack/tools"
)

const webService = `
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{name: http, port: 8080, targetPort: http}, {name: https, port: 9443, targetPort: 8443}]
`

// awaitAnswersFrom waits until a run of requests is answered by these pods and no others.
func awaitAnswersFrom(ns *clustertest.Namespace, url string, want ...string) {
	ns.T.Helper()
	ns.Await(func() error {
		answered := map[string]bool{}
		for range 20 {
			name, err := ns.Request(http.MethodGet, url)
			if err != nil {
				return err
			}
			answered[name] = true
		}
		if got := slices.Sorted(maps.Keys(answered)); !slices.Equal(got, want) {
			return fmt.Errorf("answers came from %q, want %q", got, want)
		}
		return nil
	})
}

func TestTraefikReachesOnlyReadyMatchingPods(t *testing.T) {
	ns := namespace(t)
	ns.Apply(addons.Traefik + webService + pod("a", webContainer, "") + pod("b", webContainer, "") + pod("c", webContainer, "") + `
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {name: http}}}}]}}]`)
	gateway := ns.ServiceURL("traefik")
	awaitAnswersFrom(ns, gateway, "a", "b", "c")

	_, err := ns.Request(http.MethodPost, "http://"+ns.AwaitPod("a", services.Serving).Status.PodIP+":8000/health")
	ns.Must(err)
	awaitAnswersFrom(ns, gateway, "b", "c")
	ns.Kubectl("label", "pod/b", "app=isolated", "--overwrite")
	awaitAnswersFrom(ns, gateway, "c")
}

var anyCertificate = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}}

func getTLS(t *testing.T, url string) (string, error) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	resp, err := anyCertificate.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

func TestServicePassesTLSThroughUntilItIsDeleted(t *testing.T) {
	ns := namespace(t)
	ns.Apply(webService + pod("a", webContainer, ""))
	url := strings.NewReplacer("http:", "https:", ":8080", ":9443").Replace(ns.ServiceURL("web"))
	awaitAnswer := func(want string) {
		ns.Await(func() error {
			if got, err := getTLS(t, url); got != want {
				return fmt.Errorf("got %q and error %w, want %q", got, err, want)
			}
			return nil
		})
	}
	awaitAnswer("a")
	ns.Kubectl("delete", "service/web")
	awaitAnswer("")
}

func TestPortForward(t *testing.T) {
	ns := namespace(t)
	ns.Apply(pod("a", webContainer, ""))
	ns.AwaitPod("a", services.Serving)
	kubectl, err := tools.Path(t.Context(), "kubectl")
	ns.Must(err)

	for _, websockets := range []string{"true", "false"} {
		cmd := exec.CommandContext(t.Context(), kubectl, "port-forward", "--namespace", ns.Name, "--address=127.0.0.1", "pod/a", ":8000")
		cmd.Env = []string{"KUBECONFIG=" + shared.Kubeconfig, "HOME=" + shared.Dir, "KUBECTL_PORT_FORWARD_WEBSOCKETS=" + websockets}
		reader, writer := io.Pipe()
		forwarder, err := process.Start(cmd, writer)
		ns.Must(err)
		line, _ := bufio.NewReader(reader).ReadString('\n')
		go io.Copy(io.Discard, reader) //nolint:errcheck // It only keeps kubectl from blocking.
		address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(line)
		if address == "" {
			t.Fatalf("kubectl said %q", line)
		}
		if got, err := ns.Request(http.MethodGet, "http://"+address); got != "a" {
			t.Errorf("with WebSockets %s: got %q, %v", websockets, got, err)
		}
		forwarder.Kill()
		ns.Must(writer.Close())
	}
}

func TestLogOptions(t *testing.T) {
	ns := namespace(t)
	ns.Apply(pod("talker", `command: [sh, -c, 'echo one; echo two >&2; until [ -e /gate/open ]; do sleep 0.1; done; echo three'],
  volumeMounts: [{name: gate, mountPath: /gate}]`, `restartPolicy: Never, volumes: [{name: gate, configMap: {name: gate, optional: true}}]`))
	ns.AwaitLog("two", "talker")

	stream, err := shared.Client.CoreV1().Pods(ns.Name).GetLogs("talker", &corev1.PodLogOptions{Follow: true}).Stream(t.Context())
	ns.Must(err)
	defer stream.Close()
	ns.Kubectl("create", "configmap", "gate", "--from-literal=open=yes")
	if followed, err := io.ReadAll(stream); string(followed) != "one\ntwo\nthree\n" {
		t.Errorf("following gave %q, %v", followed, err)
	}

	for option, want := range map[string]string{
		"--tail=1":                          `^three\n$`,
		"--limit-bytes=5":                   `^one\nt$`,
		"--since=1h":                        `^one\ntwo\nthree\n$`,
		"--since-time=2999-01-01T00:00:00Z": `^$`,
		"--timestamps":                      `^(\d{4}-\d\d-\d\dT[\d:.]+Z \w+\n){3}$`,
	} {
		if got := ns.Kubectl("logs", "talker", option); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s gave %q, want %s", option, got, want)
		}
	}
	if _, err := ns.Try("", "logs", "talker", "--previous"); err == nil || !strings.Contains(err.Error(), "previous terminated container") {
		t.Errorf("--previous with no restart: %v", err)
	}
	direct := fmt.Sprintf("https://%s/containerLogs/%s/talker/main", shared.Agent.Listener.Addr(), ns.Name)
	if got, err := getTLS(t, direct); err == nil {
		t.Errorf("the node gave %q to a caller that is not the API server", got)
	}
}
