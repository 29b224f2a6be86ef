package webhook

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/history/policy"
)

// The reasons why a policy's mode is not in force.
const (
	ReasonMissing     = "WebhookMissing"
	ReasonUnreachable = "WebhookUnreachable"
	ReasonBlocking    = "WebhookBlocking"
	ReasonArming      = "WebhookArming"
)

const (
	// modelEntry is the shipped entry whose address and exemptions the operator's own entries copy.
	modelEntry    = "fail-open.snapshots.whyslow.dev"
	enforceSuffix = ".enforce.snapshots.whyslow.dev"
	// The entry probe.snapshots.whyslow.dev matches on probeManager.
	probeManager = "whyslow-probe"
)

// Enforcer makes each ClusterLatencyPolicy in Enforce mode fail closed, by entries of its own in the shipped webhook configuration.
// The API server applies them while the operator is down, and they go when that configuration does.
type Enforcer struct {
	// Client must not be cached.
	Client        client.Client
	Policies      *policy.Tracker
	Configuration string

	mu sync.Mutex
}

// Check returns an *evidence.Problem unless the API server reaches the webhook and, for a cluster policy in Enforce mode, fails closed.
// It adds that policy's entries, but only once the webhook was reached: behind a firewall they would block every rollout.
func (e *Enforcer) Check(ctx context.Context, p client.Object, pods []*corev1.Pod) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	var configuration admissionv1.ValidatingWebhookConfiguration
	err := e.Client.Get(ctx, client.ObjectKey{Name: e.Configuration}, &configuration)
	model := slices.IndexFunc(configuration.Webhooks, func(w admissionv1.ValidatingWebhook) bool { return w.Name == modelEntry })
	switch {
	case err != nil && !apierrors.IsNotFound(err):
		return err
	case model < 0:
		return &evidence.Problem{Reason: ReasonMissing, Message: fmt.Sprintf(
			"Its mode needs the ValidatingWebhookConfiguration %s of config/snapshots. Until that is there, this policy acts as Record.", e.Configuration)}
	}
	cluster, isCluster := p.(*v1alpha1.ClusterLatencyPolicy)
	enforces := isCluster && cluster.Spec.Mode == v1alpha1.ModeEnforce
	isOwn := func(w admissionv1.ValidatingWebhook) bool {
		return enforces && strings.HasSuffix(w.Name, suffixOf(cluster))
	}
	has := slices.DeleteFunc(slices.Clone(configuration.Webhooks), func(w admissionv1.ValidatingWebhook) bool { return !isOwn(w) })
	if err := e.probe(ctx, p, len(has) > 0); err != nil || !enforces {
		return err
	}
	wanted := e.entriesOf(cluster, pods, configuration.Webhooks[model])
	if equality.Semantic.DeepEqual(has, wanted) {
		return nil
	}
	configuration.Webhooks = append(slices.DeleteFunc(configuration.Webhooks, isOwn), wanted...)
	if err := e.Client.Update(ctx, &configuration); err != nil {
		return err
	}
	return &evidence.Problem{Reason: ReasonArming, Message: "The API server is being told to fail closed for its pods."}
}

// probe has the API server call the webhook, by a dry run that changes nothing.
func (e *Enforcer) probe(ctx context.Context, p client.Object, failsClosed bool) error {
	target, _ := p.DeepCopyObject().(client.Object)
	err := e.Client.Status().Patch(ctx, target, client.RawPatch(types.MergePatchType, []byte("{}")), client.DryRunAll, client.FieldOwner(probeManager))
	switch {
	case err == nil:
		return &evidence.Problem{Reason: ReasonUnreachable, Message: "The API server did not call the entry probe.snapshots.whyslow.dev. Apply this release's config/snapshots."}
	case strings.Contains(err.Error(), v1alpha1.ProbeAnswer):
		return nil
	case strings.Contains(err.Error(), "failed calling webhook") && failsClosed:
		return &evidence.Problem{Reason: ReasonBlocking, Message: "The API server cannot call the webhook, and so refuses deletions of these pods, and evictions in their namespaces. " +
			"To let them go: kubectl label namespace NAME " + v1alpha1.FailClosedLabel + "=false --overwrite. " + Explain(err)}
	case strings.Contains(err.Error(), "failed calling webhook"):
		return &evidence.Problem{Reason: ReasonUnreachable, Message: "The API server cannot call the webhook, so no snapshot precedes a deletion. " + Explain(err)}
	}
	return err
}

// Prune removes the entries of policies that are gone, or no longer in Enforce mode.
func (e *Enforcer) Prune(ctx context.Context) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	var configuration admissionv1.ValidatingWebhookConfiguration
	if err := e.Client.Get(ctx, client.ObjectKey{Name: e.Configuration}, &configuration); err != nil {
		return client.IgnoreNotFound(err)
	}
	var policies v1alpha1.ClusterLatencyPolicyList
	if err := e.Policies.Cache.List(ctx, &policies); err != nil {
		return err
	}
	before := len(configuration.Webhooks)
	configuration.Webhooks = slices.DeleteFunc(configuration.Webhooks, func(w admissionv1.ValidatingWebhook) bool {
		return strings.HasSuffix(w.Name, enforceSuffix) && !slices.ContainsFunc(policies.Items, func(p v1alpha1.ClusterLatencyPolicy) bool {
			return p.Spec.Mode == v1alpha1.ModeEnforce && strings.HasSuffix(w.Name, suffixOf(&p))
		})
	})
	if len(configuration.Webhooks) == before {
		return nil
	}
	return e.Client.Update(ctx, &configuration)
}

// suffixOf names the policy in the API server's refusal. The hash keeps apart names that had to be cut.
func suffixOf(p *v1alpha1.ClusterLatencyPolicy) string {
	const longest = 40
	sum := sha256.Sum256([]byte(p.Name))
	return fmt.Sprintf(".%s-%x%s", strings.ReplaceAll(p.Name[:min(len(p.Name), longest)], ".", "-"), sum[:3], enforceSuffix)
}

// entriesOf guards deletions by the policy's own selectors. An eviction carries no labels, so it is guarded by namespace,
// and only in those that hold a covered pod.
func (e *Enforcer) entriesOf(p *v1alpha1.ClusterLatencyPolicy, pods []*corev1.Pod, model admissionv1.ValidatingWebhook) []admissionv1.ValidatingWebhook {
	entry := func(name string, operation admissionv1.OperationType, objects *metav1.LabelSelector, namespaces []string) admissionv1.ValidatingWebhook {
		w := *model.DeepCopy()
		w.Name, w.FailurePolicy, w.ObjectSelector = name+suffixOf(p), new(admissionv1.Fail), objects
		w.Rules = slices.DeleteFunc(w.Rules, func(r admissionv1.RuleWithOperations) bool { return !slices.Contains(r.Operations, operation) })
		w.NamespaceSelector = cmp.Or(p.Spec.NamespaceSelector.DeepCopy(), &metav1.LabelSelector{})
		require := func(key string, operator metav1.LabelSelectorOperator, values ...string) {
			w.NamespaceSelector.MatchExpressions = append(w.NamespaceSelector.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: values})
		}
		// With "true", the shipped entry fails closed already.
		require(v1alpha1.FailClosedLabel, metav1.LabelSelectorOpNotIn, "false", "true")
		require(corev1.LabelMetadataName, metav1.LabelSelectorOpNotIn, metav1.NamespaceSystem)
		if len(namespaces) > 0 {
			require(corev1.LabelMetadataName, metav1.LabelSelectorOpIn, namespaces...)
		}
		return w
	}
	entries := []admissionv1.ValidatingWebhook{entry("delete", admissionv1.Delete, &p.Spec.Selector, e.Policies.Namespaces)}
	occupied := sets.New[string]()
	for _, pod := range pods {
		occupied.Insert(pod.Namespace)
	}
	if len(occupied) > 0 {
		entries = append(entries, entry("evict", admissionv1.Create, &metav1.LabelSelector{}, sets.List(occupied)))
	}
	return entries
}
