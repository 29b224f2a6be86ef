package cluster_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"whyslow.dev/whyslow/hack/cluster"
	"whyslow.dev/whyslow/hack/cluster/clustertest"
	"whyslow.dev/whyslow/hack/cluster/node"
)

var shared *cluster.Cluster

// programs are what the image "fixture" holds. Each is this test binary under another name.
var programs = map[string]func(){"web": web, "hog": hog, "list-config-maps": listConfigMaps}

func TestMain(m *testing.M) {
	self, err := os.Executable()
	if err != nil {
		log.Fatal(err)
	}
	fixture := node.Image{Entrypoint: []string{"web"}, Programs: map[string]string{}}
	for name, program := range programs {
		if os.Args[0] == name {
			program()
			return
		}
		fixture.Programs[name] = self
	}
	shared, err = cluster.Start(context.Background(), cluster.Options{
		Nodes:  []node.Node{{Name: "gpu", GPUs: 2}, {Name: "drained"}},
		Images: map[string]node.Image{"fixture": fixture},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer shared.Stop()
	m.Run()
}

func namespace(t *testing.T) *clustertest.Namespace {
	t.Helper()
	t.Parallel()
	return clustertest.New(t, shared)
}

// pod gives a pod of one container, named main. container and spec are further fields, in YAML's flow style.
func pod(name, container, spec string) string {
	return fmt.Sprintf(`
---
apiVersion: v1
kind: Pod
metadata: {name: %s, labels: {app: web}}
spec: {nodeSelector: {kubernetes.io/hostname: gpu}, containers: [{name: main, image: "fixture:1", %s}], %s}
`, name, container, spec)
}

const webContainer = `args: [":8000", ":8443"], ports: [{name: http, containerPort: 8000}],
  readinessProbe: {httpGet: {path: /health, port: http}, periodSeconds: 1, failureThreshold: 1, timeoutSeconds: 30}`

func inPhase(phase corev1.PodPhase) func(*corev1.Pod) bool {
	return func(p *corev1.Pod) bool { return p.Status.Phase == phase }
}

func restarted(p *corev1.Pod) bool {
	return len(p.Status.ContainerStatuses) > 0 && p.Status.ContainerStatuses[0].RestartCount > 0
}

// web answers with its pod's name, in plain HTTP at its first argument and in TLS at
// its second. A POST to /health makes that path fail from then on.
func web() {
	var failing atomic.Bool
	http.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, os.Getenv("HOSTNAME")) })
	http.HandleFunc("POST /health", func(http.ResponseWriter, *http.Request) { failing.Store(true) })
	http.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) {
		if failing.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	withCertificate := httptest.NewTLSServer(nil)
	secure := &http.Server{Addr: os.Args[2], TLSConfig: withCertificate.TLS}
	go func() { log.Fatal(secure.ListenAndServeTLS("", "")) }()
	log.Fatal(http.ListenAndServe(os.Args[1], nil))
}

// hog holds 128 MiB until it is killed.
func hog() {
	held := make([]byte, 128<<20)
	for i := range held {
		held[i] = 1
	}
	http.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(held) })
	log.Fatal(http.ListenAndServe(os.Getenv("POD_IP")+":8000", nil))
}

func listConfigMaps() {
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil)
	config, err := loader.ClientConfig()
	if err != nil {
		log.Fatal(err)
	}
	own, _, _ := loader.Namespace()
	if _, err := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps(own).List(context.Background(), metav1.ListOptions{}); err != nil {
		log.Fatal(err)
	}
}
