package workload

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is the target's kind. It is empty for a selector.
func (w *Workload) Kind() schema.GroupVersionKind {
	if w.Ref.Selector != nil {
		return schema.GroupVersionKind{}
	}
	return w.owners[0].kind.GroupVersionKind
}

// RouteSelectors returns the selectors of the Services and InferencePools that lead to the target's pods.
func (w *Workload) RouteSelectors() []labels.Selector {
	var selectors []labels.Selector
	for _, route := range slices.Concat(w.routes.services, w.routes.pools) {
		selectors = append(selectors, labels.SelectorFromValidatedSet(route.Spec.labels()))
	}
	return selectors
}
