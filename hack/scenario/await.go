package scenario

import (
	"context"
	"encoding/json"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/hack/cluster"
)

// await fetches one of whyslow's objects until check accepts it. With an error, it returns the last one that it saw, if any.
func await[T any](ctx context.Context, c *cluster.Cluster, resource, namespace, name string, check func(*T) error) (object *T, err error) {
	err = cluster.Await(ctx, func() error {
		body, err := c.Client.Discovery().RESTClient().Get().AbsPath("/apis", v1alpha1.GroupVersion.String()).
			Namespace(namespace).Resource(resource).Name(name).DoRaw(ctx)
		if err != nil {
			return err
		}
		object = new(T)
		if err := json.Unmarshal(body, object); err != nil {
			return err
		}
		return check(object)
	})
	return object, err
}
