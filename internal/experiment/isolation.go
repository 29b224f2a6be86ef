package experiment

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/experiment/replay"
	"whyslow.dev/whyslow/internal/workload"
	"whyslow.dev/whyslow/internal/workload/podpolicy"
)

const kserveDownload = "internal.serving.kserve.io/storage-initializer-sourceuri"

// Flags with which a replica reaches beyond its own pod.
var (
	cacheSharingFlags = []string{"kv-transfer-config", "kv-events-config"}
	multiPodFlags     = []string{"data-parallel-address", "data-parallel-rank", "data-parallel-start-rank", "master-addr", "headless"}
)

// checkIsolation refuses a target whose copy could disturb production, or be disturbed by it.
func (p *plan) checkIsolation(ctx context.Context, c client.Reader) error {
	if p.MultiPod {
		return refusal("MultiPodReplica", "a replica of a %s is a group of pods, and an experiment copies one; start a spare group and use whyslow replay", p.Spec.TargetRef.Kind)
	}
	if p.Template.Annotations[kserveDownload] != "" {
		return refusal("ModelInjected", "KServe adds the model's download to its own pods alone, so a copy would have no model; start a spare InferenceService and use whyslow replay")
	}
	for _, name := range slices.Sorted(maps.Keys(p.sides)) {
		if err := p.sides[name].checkLaunch(); err != nil {
			return err
		}
	}
	if err := workload.RequireOwnDevices(ctx, c, p.Namespace, p.sides[replay.Baseline].pod); err != nil {
		return err
	}
	if _, err := p.escapedEgress(ctx, c); err != nil {
		return err
	}
	return p.checkSelectors(ctx, c)
}

func (s side) checkLaunch() error {
	has := func(flag string) bool {
		return s.launch.Flags[flag] != "" || slices.Contains(s.launch.Unresolved, flag)
	}
	if i := slices.IndexFunc(cacheSharingFlags, has); i >= 0 {
		return refusal("SharedKVConnector", "with --%s a copy would share its KV cache, or news of it, with production; test a workload without it", cacheSharingFlags[i])
	}
	if nodes := s.launch.Flags["nnodes"]; slices.ContainsFunc(multiPodFlags, has) || nodes != "" && nodes != "1" {
		return refusal("MultiPodReplica", "the engine joins other pods, and its copy would join production's; start a spare group and use whyslow replay")
	}
	if s.pod.HostNetwork {
		return refusal("HostNetwork", "a copy on the host's network would take production's port, and no NetworkPolicy would apply to it")
	}
	return nil
}

// checkSelectors looks for what would match a copy although it has none of the target's own labels.
// Autoscalers find pods by the target's selector.
func (p *plan) checkSelectors(ctx context.Context, c client.Reader) error {
	copied := labels.Merge(p.copyLabels(), labels.Set{batchv1.JobNameLabel: "", batchv1.ControllerUidLabel: "", "job-name": "", "controller-uid": ""})
	var matching []string
	if p.target.Selector().Matches(copied) {
		matching = append(matching, "the target")
	}
	matching = append(matching, p.target.RoutesSelecting(copied)...)
	var budgets policyv1.PodDisruptionBudgetList
	if err := c.List(ctx, &budgets, client.InNamespace(p.Namespace)); err != nil {
		return fmt.Errorf("listing disruption budgets: %w", err)
	}
	for _, budget := range budgets.Items {
		if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil && selector.Matches(copied) {
			matching = append(matching, "PodDisruptionBudget "+budget.Name)
		}
	}
	if len(matching) > 0 {
		return refusal("CopyWouldBeSelected", "a copy would be selected by %s; make that selector require a label of the target's", strings.Join(matching, " and "))
	}
	return nil
}

// escapedEgress returns the egress rules that bind the target and would miss its copy, or nil where none does.
// Ingress needs no carrying over: only the experiment's own load may reach a copy.
func (p *plan) escapedEgress(ctx context.Context, c client.Reader) ([]networkingv1.NetworkPolicyEgressRule, error) {
	escaped, err := podpolicy.Escapes(ctx, c, p.Namespace, p.Template.Labels, p.copyLabels())
	if err != nil {
		return nil, err
	}
	var rules []networkingv1.NetworkPolicyEgressRule
	for _, found := range escaped {
		var policy networkingv1.NetworkPolicy
		if found.Enters || found.GetAPIVersion() != networkingv1.SchemeGroupVersion.String() ||
			runtime.DefaultUnstructuredConverter.FromUnstructured(found.Object, &policy) != nil {
			return nil, refusal("CopyWouldEscapePolicy", "a copy has none of the target's labels, and %s selects by them; start a spare replica that it covers, and use whyslow replay", found)
		}
		if slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeEgress) {
			rules = append(append([]networkingv1.NetworkPolicyEgressRule{}, rules...), policy.Spec.Egress...)
		}
	}
	return rules, nil
}

// networkPolicies let only the experiment's own pods reach its copies, and its load reach nothing else.
// A copy reaches no more than the target's pods may.
func (p *plan) networkPolicies(egress []networkingv1.NetworkPolicyEgressRule) []client.Object {
	bound := []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}
	if egress != nil {
		bound = append(bound, networkingv1.PolicyTypeEgress)
	}
	pods := func(roles ...string) *metav1.LabelSelector {
		return &metav1.LabelSelector{
			MatchLabels:      map[string]string{v1alpha1.ExperimentLabel: string(p.UID)},
			MatchExpressions: []metav1.LabelSelectorRequirement{{Key: RoleLabel, Operator: metav1.LabelSelectorOpIn, Values: roles}},
		}
	}
	return []client.Object{
		&networkingv1.NetworkPolicy{ObjectMeta: p.childMeta(roleCopy, ""), Spec: networkingv1.NetworkPolicySpec{
			PodSelector: *pods(roleCopy), PolicyTypes: bound, Egress: egress,
			Ingress: []networkingv1.NetworkPolicyIngressRule{{From: []networkingv1.NetworkPolicyPeer{{PodSelector: pods(roleLoad, roleEvaluation)}}}},
		}},
		&networkingv1.NetworkPolicy{ObjectMeta: p.childMeta(roleLoad, ""), Spec: networkingv1.NetworkPolicySpec{
			PodSelector: *pods(roleLoad), PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
			Egress: []networkingv1.NetworkPolicyEgressRule{{To: []networkingv1.NetworkPolicyPeer{{PodSelector: pods(roleCopy)}}}},
		}},
	}
}
