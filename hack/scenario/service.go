package scenario

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"strings"
	"text/template"

	"whyslow.dev/whyslow/hack/cluster"
)

// Model is the name that every Service serves.
const Model = "demo/chat-8b"

//go:embed service.yaml
var serviceYAML string

var serviceTemplate = template.Must(template.New("service").Funcs(template.FuncMap{"json": func(v any) (string, error) {
	text, err := json.Marshal(v)
	return string(text), err
}}).Parse(serviceYAML))

// Service is a vLLM Deployment and the Service of the same name in front of it.
type Service struct {
	Namespace, Name string
	// Image is vLLM's unless set, and Replicas is 1. Each replica takes a GPU.
	Image    string
	Replicas int
	// Flags follow `vllm serve MODEL`.
	Flags []string
	Env   map[string]string
	// Node, if set, runs every replica, even while it is cordoned.
	Node string
	// Scraped has the cluster's Prometheus, if there is one, scrape the pods.
	Scraped bool
	// Unprobed leaves out the readiness probe, for an image that does not answer /health.
	Unprobed bool
}

// Deploy creates or changes the service, waits for the rollout, and returns its address.
func (s Service) Deploy(ctx context.Context, c *cluster.Cluster) (url string, err error) {
	if err := s.Apply(ctx, c); err != nil {
		return "", err
	}
	if err := c.AwaitRollout(ctx, s.Namespace, s.Name); err != nil {
		return "", err
	}
	return c.ServiceURL(ctx, s.Namespace, s.Name)
}

// Apply creates or changes the service, and does not wait.
func (s Service) Apply(ctx context.Context, c *cluster.Cluster) error {
	s.Image, s.Replicas = cmp.Or(s.Image, "vllm/vllm-openai:v0.29.0"), cmp.Or(s.Replicas, 1)
	s.Flags = append([]string{Model}, s.Flags...)
	var manifest strings.Builder
	if err := serviceTemplate.Execute(&manifest, s); err != nil {
		return err
	}
	_, err := c.Kubectl(ctx, manifest.String(), "apply", "--namespace", s.Namespace, "--filename=-")
	return err
}
