package main

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// eachNamespace stands for the variable of the template's loop over the served namespaces.
const eachNamespace = "EACH-NAMESPACE"

// clusterScoped are the resources that only a ClusterRole can grant.
var clusterScoped = []string{
	"nodes", "namespaces", "subjectaccessreviews", "tokenreviews", "clusterlatencypolicies", "priorityclasses", "persistentvolumes",
	"validatingwebhookconfigurations", "mutatingwebhookconfigurations", "gatewayclasses", "ingressclasses",
	"adminnetworkpolicies", "baselineadminnetworkpolicies", "clusternetworkpolicies", "ciliumclusterwidenetworkpolicies", "globalnetworkpolicies", "clustergroups",
}

// readEverywhere are read outside the served namespaces too, since a route's Gateway is often in another, and so is Istio's root namespace.
var readEverywhere = []rbacv1.PolicyRule{
	{APIGroups: []string{"gateway.networking.k8s.io"}, Resources: []string{"gateways"}, Verbs: []string{"get"}},
	{APIGroups: []string{"gateway.networking.k8s.io"}, Resources: []string{"httproutes"}, Verbs: []string{"list"}},
	{APIGroups: []string{"gateway.envoyproxy.io"}, Resources: []string{"backendtrafficpolicies"}, Verbs: []string{"list"}},
	{APIGroups: []string{"security.istio.io"}, Resources: []string{"authorizationpolicies", "requestauthentications"}, Verbs: []string{"list"}},
}

// template writes the objects. Where the values name namespaces, the operator's ClusterRoles become Roles in those, and
// keep only what no Role can grant. The read-only role keeps nothing: it does without nodes.
func template(objects []*unstructured.Unstructured, readOnly bool) (string, error) {
	var out strings.Builder
	var err error
	write := func(before string, after string, objects ...*unstructured.Unstructured) {
		out.WriteString(before)
		for _, object := range objects {
			text, failed := render(object)
			if out.WriteString(text); failed != nil {
				err = failed
			}
		}
		out.WriteString(after)
	}
	const end = "{{- end }}\n"
	for _, object := range objects {
		binding := bindingOf(object, objects)
		switch kind := object.GetKind(); {
		case kind == "ClusterRoleBinding":
		case kind == "ClusterRole" && binding == nil:
			write("{{- if include \"whyslow.userRoles\" . }}\n", end, object)
		case kind == "ClusterRole":
			local, global, failed := split(object)
			if failed != nil {
				return "", failed
			}
			write("{{- if not .Values.namespaces }}\n", "{{- else }}\n", object, binding)
			if !readOnly && global != nil {
				write("", "", global, binding)
			}
			write("{{- range $namespace := .Values.namespaces }}\n", end+end, namespaced(local), namespaced(binding))
		default:
			write("", "", object)
		}
	}
	return out.String(), err
}

func bindingOf(role *unstructured.Unstructured, objects []*unstructured.Unstructured) *unstructured.Unstructured {
	for _, object := range objects {
		if name, _, _ := unstructured.NestedString(object.Object, "roleRef", "name"); object.GetKind() == "ClusterRoleBinding" && name == role.GetName() {
			return object
		}
	}
	return nil
}

// split divides a ClusterRole's rules by the scope of their resources. global is nil where it would have none.
func split(object *unstructured.Unstructured) (local, global *unstructured.Unstructured, err error) {
	var role rbacv1.ClusterRole
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &role); err != nil {
		return nil, nil, err
	}
	side := func(wantGlobal bool) *unstructured.Unstructured {
		part := role.DeepCopy()
		for i := range part.Rules {
			part.Rules[i].Resources = slices.DeleteFunc(part.Rules[i].Resources, func(resource string) bool {
				resource, _, _ = strings.Cut(resource, "/")
				return slices.Contains(clusterScoped, resource) != wantGlobal
			})
		}
		for _, shared := range readEverywhere {
			if wantGlobal && slices.ContainsFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, shared.Resources[0]) }) {
				part.Rules = append(part.Rules, shared)
			}
		}
		if part.Rules = slices.DeleteFunc(part.Rules, func(rule rbacv1.PolicyRule) bool { return len(rule.Resources) == 0 }); wantGlobal && len(part.Rules) == 0 {
			return nil
		}
		content, failed := runtime.DefaultUnstructuredConverter.ToUnstructured(part)
		if failed != nil {
			err = failed
		}
		return &unstructured.Unstructured{Object: content}
	}
	local, global = side(false), side(true)
	return local, global, err
}

// namespaced turns a ClusterRole or its binding into its twin in each served namespace, under a name that no other Role has.
func namespaced(object *unstructured.Unstructured) *unstructured.Unstructured {
	twin := object.DeepCopy()
	twin.SetKind(strings.TrimPrefix(object.GetKind(), "Cluster"))
	twin.SetName(object.GetName() + "-workloads")
	twin.SetNamespace(eachNamespace)
	if ref, ok := twin.Object["roleRef"].(map[string]any); ok {
		ref["kind"], ref["name"] = "Role", twin.GetName()
	}
	return twin
}
