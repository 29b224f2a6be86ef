package approval

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
)

// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

// Allow returns an *evidence.Problem unless the API server says that the requester may do that now.
func (s *Stamps) Allow(ctx context.Context, requester v1alpha1.Requester, what authorizationv1.ResourceAttributes) error {
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		ResourceAttributes: &what, User: requester.Username, UID: requester.UID, Groups: requester.Groups, Extra: map[string]authorizationv1.ExtraValue{},
	}}
	claims, err := s.claimsOf(ctx, requester)
	if err != nil {
		return err
	}
	for key, values := range claims {
		review.Spec.Extra[key] = values
	}
	if err := s.client.Create(ctx, review); err != nil {
		return fmt.Errorf("asking what %s may do: %w", requester.Username, err)
	}
	if review.Status.Allowed {
		return nil
	}
	object := path.Join(schema.GroupResource{Group: what.Group, Resource: what.Resource}.String(), what.Name, what.Subresource)
	if what.Namespace != "" {
		object += " in the namespace " + what.Namespace
	}
	return refuse(ReasonForbidden, fmt.Sprintf(
		"The user %s may not %s %s, and whyslow does nothing for a user that they may not do themselves.", requester.Username, what.Verb, object))
}

// ClientFor returns an uncached client that makes a write only if the requester may make it too.
// The check sits in the transport, so that no method of the client can go round it.
func (s *Stamps) ClientFor(requester v1alpha1.Requester) (client.Client, error) {
	options, httpClient := s.options, *s.options.HTTPClient
	httpClient.Transport = guard{stamps: s, requester: requester, next: s.options.HTTPClient.Transport}
	options.HTTPClient = &httpClient
	return client.New(s.config, options)
}

type guard struct {
	stamps    *Stamps
	requester v1alpha1.Requester
	next      http.RoundTripper
}

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := g.check(request); err != nil {
		if request.Body != nil {
			_ = request.Body.Close() // The refusal is the error that matters.
		}
		return nil, err
	}
	return g.next.RoundTrip(request)
}

func (g guard) check(request *http.Request) error {
	if request.Method == http.MethodGet {
		return nil
	}
	what, ok := attributesOf(request.Method, request.URL.Path)
	if !ok {
		return refuse(ReasonForbidden, fmt.Sprintf("whyslow cannot tell what permission %s %s needs.", request.Method, request.URL.Path))
	}
	if err := g.stamps.Allow(request.Context(), g.requester, what); err != nil {
		return err
	}
	if !strings.HasPrefix(request.Header.Get("Content-Type"), "application/apply-patch") {
		return nil
	}
	what.Verb = "create" // A server-side apply may create its object.
	return g.stamps.Allow(request.Context(), g.requester, what)
}

var (
	// resourcePath captures the group, version, namespace, resource, name and subresource. A proxy may put a prefix before it.
	resourcePath = regexp.MustCompile(`^.*?/(?:api|apis/([^/]+))/(v[^/]+)(?:/namespaces/([^/]+))?/([^/]+)(?:/([^/]+))?(?:/([^/]+))?$`)
	verbs        = map[string]string{http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete"}
)

func attributesOf(method, urlPath string) (authorizationv1.ResourceAttributes, bool) {
	parts, verb := resourcePath.FindStringSubmatch(urlPath), verbs[method]
	if parts == nil || verb == "" {
		return authorizationv1.ResourceAttributes{}, false
	}
	if method == http.MethodDelete && parts[5] == "" {
		verb = "deletecollection"
	}
	return authorizationv1.ResourceAttributes{
		Verb: verb, Group: parts[1], Version: parts[2], Namespace: parts[3], Resource: parts[4], Name: parts[5], Subresource: parts[6],
	}, true
}
