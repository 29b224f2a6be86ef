package cluster

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"whyslow.dev/whyslow/hack/cluster/node"
	"whyslow.dev/whyslow/hack/tools"
)

// A recipe says what stands for an image. Each of its programs is a pinned tool,
// or a package of this project, which is built from the working tree.
type recipe struct {
	entrypoint []string
	programs   map[string]string
}

const simulator = "./hack/simvllm"

// recipes go by the last part of an image's repository.
var recipes = map[string]recipe{
	"vllm-openai":  {[]string{"vllm", "serve"}, map[string]string{"vllm": simulator, "python": simulator, "python3": simulator}},
	"whyslow":      {[]string{"/manager"}, map[string]string{"manager": "./cmd/manager", "whyslow": "./cmd/whyslow"}},
	"prometheus":   {[]string{"prometheus"}, map[string]string{"prometheus": "prometheus"}},
	"traefik":      {[]string{"traefik"}, map[string]string{"traefik": "traefik"}},
	"alertmanager": {[]string{"alertmanager"}, map[string]string{"alertmanager": "alertmanager"}},
	"busybox":      {},
}

// A registry builds each program once for the life of a cluster.
type registry struct {
	extra map[string]node.Image

	mu       sync.Mutex
	programs map[string]func() (string, error)
}

// Pull returns the local programs that stand for an image, and builds them on first use.
func (c *Cluster) Pull(ctx context.Context, reference string) (node.Image, error) {
	repository := node.Repository(reference)
	if image, ok := c.images.extra[repository]; ok {
		return image, nil
	}
	r, ok := recipes[path.Base(repository)]
	if !ok {
		return node.Image{}, fmt.Errorf("the local cluster has no image %s; it has %s", reference, strings.Join(slices.Sorted(maps.Keys(recipes)), ", "))
	}
	image := node.Image{Entrypoint: r.entrypoint, Programs: map[string]string{}}
	for name, source := range r.programs {
		binary, err := c.images.program(ctx, source)()
		if err != nil {
			return node.Image{}, err
		}
		image.Programs[name] = binary
	}
	return image, nil
}

func (r *registry) program(ctx context.Context, source string) func() (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.programs[source] == nil {
		r.programs[source] = sync.OnceValues(func() (string, error) {
			if strings.HasPrefix(source, "./") {
				return tools.Build(ctx, source)
			}
			return tools.Path(ctx, source)
		})
	}
	return r.programs[source]
}
