package podpolicy

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// selector says whether a pod with these labels is picked.
type selector func(labels.Set) bool

func readLabelSelector(field any, _ string) (selector, error) {
	requirements, err := requirementsOf(field)
	if err != nil {
		return nil, err
	}
	return allOf(requirements, nil)
}

// readCiliumSelector knows the label for the namespace. The others that Cilium adds are taken to match.
func readCiliumSelector(field any, namespace string) (selector, error) {
	const namespaceKey = "io.kubernetes.pod.namespace"
	requirements, err := requirementsOf(field)
	if err != nil {
		return nil, err
	}
	for i, r := range requirements {
		requirements[i].Key = strings.TrimPrefix(strings.TrimPrefix(r.Key, "k8s:"), "any:")
	}
	return allOf(slices.DeleteFunc(requirements, func(r metav1.LabelSelectorRequirement) bool {
		return strings.Contains(r.Key, ":") || strings.HasPrefix(r.Key, "io.cilium.")
	}), labels.Set{namespaceKey: namespace})
}

func requirementsOf(field any) ([]metav1.LabelSelectorRequirement, error) {
	var s metav1.LabelSelector
	fields, _ := field.(map[string]any)
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &s)
	for key, value := range s.MatchLabels {
		s.MatchExpressions = append(s.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}})
	}
	return s.MatchExpressions, err
}

// allOf tests a pod's labels together with those that the network plugin adds.
func allOf(requirements []metav1.LabelSelectorRequirement, added labels.Set) (selector, error) {
	s, err := metav1.LabelSelectorAsSelector(&metav1.LabelSelector{MatchExpressions: requirements})
	return func(pod labels.Set) bool { return s.Matches(labels.Merge(pod, added)) }, err
}
