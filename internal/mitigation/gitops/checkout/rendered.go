package checkout

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
)

// rendered is what kustomize or Helm makes of a checkout.
type rendered []map[string]any

// find returns the object that becomes the live one, or nil, and all the others.
func (r rendered) find(live *unstructured.Unstructured) (object map[string]any, others rendered) {
	for _, fields := range r {
		o := unstructured.Unstructured{Object: fields}
		if object == nil && o.GetKind() == live.GetKind() && o.GetName() == live.GetName() && (o.GetNamespace() == "" || o.GetNamespace() == live.GetNamespace()) {
			object = fields
		} else {
			others = append(others, fields)
		}
	}
	return object, others
}

// shows reports that a rendered value is as after wherever that differs from before. Elsewhere it may lack defaults
// or hold placeholders. With orDefault, a field that it leaves to the API server passes too.
func shows(value, before, after any, orDefault bool) bool {
	if reflect.DeepEqual(before, after) || value == nil && orDefault {
		return true
	}
	was, wasMap := before.(map[string]any)
	if is, isMap := after.(map[string]any); isMap || wasMap && after == nil {
		fields, _ := value.(map[string]any)
		return !slices.ContainsFunc(sets.KeySet(was).Union(sets.KeySet(is)).UnsortedList(), func(key string) bool {
			return !shows(fields[key], was[key], is[key], orDefault)
		})
	}
	if is, isList := after.([]any); isList {
		list, _ := value.([]any)
		old, _ := before.([]any)
		return showsList(list, old, is, orDefault)
	}
	return holds(nodeOf(value), after)
}

func showsList(list, before, after []any, orDefault bool) bool {
	if len(list) != len(after) {
		return false
	}
	for _, step := range steps(before, after) {
		for j := step.ReplStart; j < step.ReplEnd; j++ {
			var was any
			if i := step.Start + j - step.ReplStart; i < step.End {
				was = before[i]
			}
			value := list[j]
			if name := nameOf(after[j]); name != "" {
				value = named(list, name)
			}
			if !shows(value, was, after[j], orDefault) {
				return false
			}
		}
	}
	return true
}

// keeps reports that a rendered value has lost nothing that the change leaves alone. Kustomize replaces a whole list in a kind that it does not know.
func keeps(was, is, before, after any) bool {
	if reflect.DeepEqual(before, after) {
		return reflect.DeepEqual(was, is)
	}
	part := func(tree any, key string) any {
		if list, isList := tree.([]any); isList {
			return named(list, key)
		}
		fields, _ := tree.(map[string]any)
		return fields[key]
	}
	fields, _ := was.(map[string]any)
	keys := slices.Collect(maps.Keys(fields))
	list, _ := was.([]any)
	for _, element := range list {
		if name := nameOf(element); name != "" {
			keys = append(keys, name)
		}
	}
	return !slices.ContainsFunc(keys, func(key string) bool {
		return !keeps(part(was, key), part(is, key), part(before, key), part(after, key))
	})
}

func named(list []any, name string) any {
	if i := slices.IndexFunc(list, func(e any) bool { return nameOf(e) == name }); i >= 0 {
		return list[i]
	}
	return nil
}
