package action

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/workload"
)

const (
	// AddedByLabel marks an object that an action added, or a pod that it isolated. Its value is the object's own name,
	// or the one that an added object would have.
	AddedByLabel = "whyslow.dev/added-by"
	// retiredAnnotation holds the time at which the last reference to an added object was removed.
	retiredAnnotation = "whyslow.dev/retired-at"

	// propagation is the time that a gateway gets to see one object before another that depends on it.
	// Traefik takes each source's changes at most every 2 s, and drops a route whose middleware it does not know.
	propagation = 4 * time.Second
)

type object = unstructured.Unstructured

// planner holds one plan in the making, and the objects that it has read.
type planner struct {
	Request
	Plan
	reader client.Reader

	// workload, fleet and target are nil where the target is gone.
	workload *workload.Workload
	fleet    *evidence.Evidence
	target   *object

	drafts []*Write
	// keepsChange is set where taking the action back leaves its change in place.
	keepsChange bool
	undoing     bool
}

func newPlanner(r client.Reader, req Request) *planner {
	p := &planner{Request: req, Plan: Plan{Record: *req.Record.DeepCopy()}, reader: r}
	p.Plan.Record.TargetUID = cmp.Or(req.Record.TargetUID, req.TargetUID)
	return p
}

func refuse(reason, format string, args ...any) error {
	return &evidence.Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// ReasonTargetReplaced is the reason of the problem that a later object of the target's name gives.
const ReasonTargetReplaced = "TargetReplaced"

// IsTargetGone reports that the approved object no longer exists.
func IsTargetGone(err error) bool {
	problem, ok := errors.AsType[*evidence.Problem](err)
	return ok && (problem.Reason == workload.ReasonTargetNotFound || problem.Reason == ReasonTargetReplaced)
}

func (p *planner) namespace() string { return p.Mitigation.GetNamespace() }

func (p *planner) id() string { return IDOf(p.Mitigation) }

// IDOf names what a Mitigation adds. It is valid as a label's value and as a Service's name.
func IDOf(m metav1.Object) string {
	id := "whyslow-" + m.GetName()
	if len(validation.IsDNS1035Label(id)) == 0 {
		return id
	}
	return fmt.Sprintf("%.54s-%.4x", strings.ReplaceAll(id, ".", "-"), sha256.Sum256([]byte(id)))
}

func (p *planner) readTarget(ctx context.Context) error {
	w, err := workload.Read(ctx, p.reader, workload.Ref{
		Namespace: p.namespace(), APIGroup: p.Target.APIGroup, Kind: p.Target.Kind, Name: p.Target.Name, Container: p.Container,
	})
	if err != nil {
		return err
	}
	if p.target, err = p.get(ctx, w.Kind(), w.Ref.Name); err != nil {
		return err
	} else if p.target == nil {
		return refuse(workload.ReasonTargetNotFound, "%s/%s was just deleted", w.Ref.Kind, w.Ref.Name)
	}
	pinned, isLater := p.Request.TargetUID, !p.BegunAt.IsZero() && p.target.GetCreationTimestamp().After(p.BegunAt)
	if pinned != p.target.GetUID() && (pinned != "" || isLater) {
		p.target = nil
		return refuse(ReasonTargetReplaced, "%s/%s was deleted and made anew, and the approval covered the earlier one; investigate again", w.Ref.Kind, w.Ref.Name)
	}
	p.workload, p.fleet = w, w.Evidence()
	p.Plan.TargetUID, p.Plan.Record.TargetUID = p.target.GetUID(), p.target.GetUID()
	return nil
}

func (p *planner) conclude(state State, format string, args ...any) {
	p.State, p.Message = state, fmt.Sprintf(format, args...)
}

// waitFor says that the action is not in effect yet.
func (p *planner) waitFor(format string, args ...any) {
	p.InEffect, p.Message = false, "waiting for "+fmt.Sprintf(format, args...)
}

func referenceTo(o *object) v1alpha1.ObjectReference {
	return v1alpha1.ObjectReference{APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()}
}

// get reads an object of the target's namespace. It returns nil where the object or its kind is absent.
func (p *planner) get(ctx context.Context, kind schema.GroupVersionKind, name string) (*object, error) {
	return p.lookUp(ctx, v1alpha1.ObjectReference{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Namespace: p.namespace(), Name: name})
}

func (p *planner) lookUp(ctx context.Context, ref v1alpha1.ObjectReference) (*object, error) {
	o := &object{}
	o.SetGroupVersionKind(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
	switch err := p.reader.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, o); {
	case workload.IsAbsent(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", ref, err)
	}
	return o, nil
}

// list reads a kind in the target's namespace, or as the options say. An absent kind has no objects.
func (p *planner) list(ctx context.Context, kind schema.GroupVersionKind, options ...client.ListOption) ([]*object, error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := p.reader.List(ctx, &list, append([]client.ListOption{client.InNamespace(p.namespace())}, options...)...); err != nil && !workload.IsAbsent(err) {
		return nil, fmt.Errorf("listing each %s: %w", kind.Kind, err)
	}
	objects := make([]*object, len(list.Items))
	for i := range list.Items {
		objects[i] = &list.Items[i]
	}
	return objects, nil
}

// wrote reports whether an earlier step wrote the object, or was about to.
func (p *planner) wrote(ref v1alpha1.ObjectReference) bool {
	return slices.Contains(p.Request.Record.Objects, ref)
}

func (p *planner) isOurs(o *object) bool { return o != nil && o.GetLabels()[AddedByLabel] == p.id() }

func (p *planner) draft(verb string, before, after *object, changes ...v1alpha1.Change) *Write {
	w := &Write{Write: v1alpha1.Write{Verb: verb, Changes: changes}, Before: before, After: after}
	w.Object = referenceTo(w.subject())
	p.drafts = append(p.drafts, w)
	return w
}

// edit returns the one patch of an object, whose After the caller changes.
func (p *planner) edit(o *object, changes ...v1alpha1.Change) *Write {
	for _, w := range p.drafts {
		if w.Verb == verbPatch && w.Object == referenceTo(o) {
			w.Changes = append(w.Changes, changes...)
			return w
		}
	}
	return p.draft(verbPatch, o, o.DeepCopy(), changes...)
}

// add creates this action's object of a kind unless it exists, and returns the live one, if any.
func (p *planner) add(ctx context.Context, kind schema.GroupVersionKind, spec map[string]any, changes ...v1alpha1.Change) (*object, error) {
	live, err := p.get(ctx, kind, p.id())
	switch {
	case err != nil, p.isOurs(live):
		return live, err
	case live != nil:
		return nil, refuse("NameTaken", "%s exists and was not added by this Mitigation; give the Mitigation another name", referenceTo(live))
	}
	p.draft(verbCreate, nil, p.newObject(kind, spec), changes...)
	return nil, nil
}

// newObject carries none of the target's labels or annotations, so that no GitOps tool takes it for its own.
func (p *planner) newObject(kind schema.GroupVersionKind, spec map[string]any) *object {
	o := &object{Object: map[string]any{"spec": spec}}
	o.SetGroupVersionKind(kind)
	o.SetNamespace(p.namespace())
	o.SetName(p.id())
	o.SetLabels(map[string]string{AddedByLabel: p.id()})
	return o
}

// retire deletes this action's objects of these kinds. It first gives gateways time to see that nothing refers to them.
func (p *planner) retire(ctx context.Context, kinds ...schema.GroupVersionKind) error {
	routeInUse := sync.OnceValues(func() (*object, error) { return p.routeThatNamesOurs(ctx) })
	for _, kind := range kinds {
		if !slices.ContainsFunc(p.Request.Record.Objects, func(ref v1alpha1.ObjectReference) bool { return ref.Kind == kind.Kind && ref.Name == p.id() }) {
			continue
		}
		o, err := p.get(ctx, kind, p.id())
		if err != nil {
			return err
		} else if !p.isOurs(o) || o.GetDeletionTimestamp() != nil {
			continue
		}
		if route, err := routeInUse(); err != nil {
			return err
		} else if route != nil {
			p.skip(forAction, "%s stays, since someone made %s use it", referenceTo(o), referenceTo(route))
			continue
		}
		switch since, err := time.Parse(time.RFC3339, o.GetAnnotations()[retiredAnnotation]); {
		case err != nil:
			put(p.edit(o).After, p.Now.UTC().Format(time.RFC3339), "metadata", "annotations", retiredAnnotation)
		case p.Now.Sub(since) < propagation:
			p.waitFor("the gateway to let go of %s", referenceTo(o))
		default:
			p.draft(verbDelete, o, nil)
		}
	}
	return nil
}

// finish turns the drafts into the plan's writes, and notes them in its record.
func (p *planner) finish(ctx context.Context) (*Plan, error) {
	if p.ManagedByGitOps {
		p.Plan.Record, p.Restarts = p.Request.Record, nil
	} else if err := p.releaseLeftovers(ctx); err != nil {
		return nil, err
	}
	for _, w := range p.drafts {
		w.Changes = w.Changes[:min(len(w.Changes), maxChanges)]
		if w.later && !p.ManagedByGitOps {
			p.Later = append(p.Later, *w)
			continue
		}
		p.Writes = append(p.Writes, *w)
		if !p.ManagedByGitOps && !slices.Contains(p.Plan.Record.Objects, w.Object) {
			p.Plan.Record.Objects = append(p.Plan.Record.Objects, w.Object)
		}
	}
	if len(p.drafts) > maxWrites || len(p.Plan.Record.Objects) > maxRecord || len(p.Plan.Record.Fields) > maxRecord {
		return nil, refuse("TooManyObjects", "the action would write more than %d objects; make the change by hand", maxWrites)
	}
	p.InEffect = p.InEffect && len(p.drafts) == 0
	return &p.Plan, nil
}
