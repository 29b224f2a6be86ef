// Package podpolicy finds the network and authentication policies that a pod would escape by losing labels.
package podpolicy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/internal/workload"
)

// Escape is a policy that would treat a pod differently.
type Escape struct {
	unstructured.Unstructured
	// Enters is set where the policy picks pods that lack a label, and so would newly apply. It may allow what was denied.
	Enters bool
}

func (e Escape) String() string {
	return fmt.Sprintf("%s %s", e.GroupVersionKind().GroupKind(), strings.TrimPrefix(e.GetNamespace()+"/"+e.GetName(), "/"))
}

// Escapes returns the policies whose selectors tell a pod with the first labels from one with the second.
// A policy that asks for one of the added labels was written for such a pod, and is no escape.
func Escapes(ctx context.Context, c client.Reader, namespace string, before, after labels.Set) ([]Escape, error) {
	kept, removed := labels.Set{}, []string{}
	for key, value := range before {
		if after.Has(key) && after[key] == value {
			kept[key] = value
		} else {
			removed = append(removed, key)
		}
	}
	var escapes []Escape
	for _, k := range kinds {
		policies, err := k.list(ctx, c, namespace)
		if err != nil {
			return nil, err
		}
		for _, policy := range policies {
			var leaves, enters bool
			// Cilium takes a list of specs too.
			for _, field := range fieldsAt([]any{policy.Object["spec"], policy.Object["specs"]}, ".spec", k.fields) {
				if selects, err := k.read(field, namespace); err != nil {
					// Whatever it means, it cannot depend on a label that it does not name.
					leaves = leaves || slices.ContainsFunc(removed, func(key string) bool { return strings.Contains(fmt.Sprint(field), key) })
				} else if selects(before) {
					leaves = leaves || !selects(after)
				} else {
					enters = enters || selects(after) && selects(kept)
				}
			}
			if leaves || enters {
				escapes = append(escapes, Escape{policy, enters})
			}
		}
	}
	return escapes, nil
}

// list reads the first version that the cluster serves. The client ignores the namespace for a cluster-wide kind.
func (k kind) list(ctx context.Context, c client.Reader, namespace string) ([]unstructured.Unstructured, error) {
	if k.anyNamespace {
		namespace = ""
	}
	for _, version := range k.apiVersions {
		var list unstructured.UnstructuredList
		list.SetAPIVersion(version)
		list.SetKind(k.name + "List")
		if err := c.List(ctx, &list, client.InNamespace(namespace)); err == nil {
			return list.Items, nil
		} else if !workload.IsAbsent(err) {
			return nil, fmt.Errorf("listing each %s: %w", k.name, err)
		}
	}
	return nil, nil
}

// fieldsAt returns the values whose dotted path has one of the endings. A list's items have the list's path.
func fieldsAt(tree any, path string, endings []string) (found []any) {
	if items, isList := tree.([]any); isList {
		for _, item := range items {
			found = append(found, fieldsAt(item, path, endings)...)
		}
		return found
	}
	if slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(path, ending) }) {
		return []any{tree}
	}
	fields, _ := tree.(map[string]any)
	for key, value := range fields {
		found = append(found, fieldsAt(value, path+"."+key, endings)...)
	}
	return found
}
