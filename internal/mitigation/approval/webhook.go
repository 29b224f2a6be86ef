package approval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/evidence"
)

// The parts of a generated name, as in the API server.
const (
	longestNamePrefix = 58
	nameSuffixLength  = 5
)

// Path returns where a feature's webhook is served.
func Path(feature string) string { return "/approve/" + feature }

// Webhook returns the mutating webhook. It stamps whoever creates an object or changes its
// spec, in place of any stamp that they sent, and keeps the old stamp through any other update.
func (s *Stamps) Webhook() http.Handler {
	return &admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, request admission.Request) admission.Response {
		stamped, err := s.admit(ctx, request)
		if refusal, ok := errors.AsType[*evidence.Problem](err); ok {
			return admission.Denied(refusal.Message)
		}
		if err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		}
		return admission.PatchResponseFromRaw(request.Object.Raw, stamped)
	})}
}

func (s *Stamps) admit(ctx context.Context, request admission.Request) ([]byte, error) {
	var sent, old unstructured.Unstructured
	if err := sent.UnmarshalJSON(request.Object.Raw); err != nil {
		return nil, err
	}
	if len(request.OldObject.Raw) > 0 {
		if err := old.UnmarshalJSON(request.OldObject.Raw); err != nil {
			return nil, err
		}
	}
	// The API server would choose the name only after admission, too late to be signed.
	if prefix := sent.GetGenerateName(); sent.GetName() == "" && prefix != "" {
		sent.SetName(prefix[:min(len(prefix), longestNamePrefix)] + rand.String(nameSuffixLength))
	}
	if request.DryRun != nil && *request.DryRun && sent.GetName() == v1alpha1.ProbeName {
		return nil, refuse(ReasonNotApproved, v1alpha1.ProbeAnswer)
	}
	if err := s.admitUndo(ctx, request, &sent, &old); err != nil {
		return nil, err
	}
	text, err := s.stampFor(ctx, request, &sent, &old)
	if err != nil {
		return nil, err
	}
	sent.SetAnnotations(withStamp(sent.GetAnnotations(), text))
	return sent.MarshalJSON()
}

// admitUndo holds a request for an undo to its sender's own permissions, since the writes are made with the approver's.
func (s *Stamps) admitUndo(ctx context.Context, request admission.Request, sent, old *unstructured.Unstructured) error {
	annotations := sent.GetAnnotations()
	if asked := annotations[v1alpha1.UndoAnnotation]; asked == "" || asked == old.GetAnnotations()[v1alpha1.UndoAnnotation] {
		return nil
	}
	obj, err := s.typed(old)
	m, isMitigation := obj.(*v1alpha1.Mitigation)
	if err != nil || !isMitigation || m.Status.Intent == nil {
		return refuse(ReasonNotApproved, "only a Mitigation that has made a change can be undone; leave out the annotation "+v1alpha1.UndoAnnotation)
	}
	for _, object := range m.Status.Intent.Record.Objects {
		resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(object.APIVersion, object.Kind))
		what := authorizationv1.ResourceAttributes{Verb: "patch", Group: resource.Group, Resource: resource.Resource, Namespace: object.Namespace, Name: object.Name}
		if err := s.Allow(ctx, requesterOf(request.UserInfo), what); err != nil {
			return err
		}
	}
	annotations[v1alpha1.UndoAnnotation] = request.UserInfo.Username
	sent.SetAnnotations(annotations)
	return nil
}

func (s *Stamps) stampFor(ctx context.Context, request admission.Request, sent, old *unstructured.Unstructured) (string, error) {
	unchanged := old.Object != nil && equality.Semantic.DeepEqual(sent.Object["spec"], old.Object["spec"])
	if unchanged || request.DryRun != nil && *request.DryRun {
		return old.GetAnnotations()[v1alpha1.ApprovalAnnotation], nil
	}
	obj, err := s.typed(sent)
	if err != nil {
		return "", err
	}
	obj.SetNamespace(request.Namespace)
	obj.SetGeneration(old.GetGeneration() + 1)
	if request.UserInfo.Username != s.operator {
		requester, err := s.encrypted(ctx, requesterOf(request.UserInfo))
		if err != nil {
			return "", err
		}
		return s.issue(ctx, stamp{Requester: requester, Generation: obj.GetGeneration(), Object: old.GetUID()}, obj)
	}
	// The operator approves nothing in its own name: it only passes on what Delegate signed.
	obj.SetCreationTimestamp(metav1.Now())
	_, err = s.Verify(ctx, obj)
	return obj.GetAnnotations()[v1alpha1.ApprovalAnnotation], err
}

func (s *Stamps) typed(sent *unstructured.Unstructured) (client.Object, error) {
	empty, _ := s.options.Scheme.New(sent.GroupVersionKind()) // An unknown kind leaves it nil.
	obj, ok := empty.(client.Object)
	if !ok || sent.GroupVersionKind().Group != v1alpha1.GroupVersion.Group {
		return nil, refuse(ReasonNotApproved, "this webhook stamps only whyslow's own kinds")
	}
	data, err := sent.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(data, obj)
	}
	if err != nil {
		return nil, refuse(ReasonNotApproved, fmt.Sprintf("the %s is not valid: %v", sent.GetKind(), err))
	}
	return obj, nil
}

func requesterOf(user authenticationv1.UserInfo) v1alpha1.Requester {
	requester := v1alpha1.Requester{Username: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string][]string{}}
	for key, values := range user.Extra {
		requester.Extra[key] = values
	}
	return requester
}
