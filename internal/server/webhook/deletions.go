package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/singleflight"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/history/policy"
	"whyslow.dev/whyslow/internal/history/snapshot"
)

// DeletionsPath is where Deletions is served.
const DeletionsPath = "/snapshot-pods"

// answerWithin is below the configuration's timeoutSeconds. An answer that came later would count as none, and fail open.
const answerWithin = 8 * time.Second

var deletionsTotal = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "whyslow_deletions_total", Help: "Deletions and evictions under Capture or Enforce: Captured, or Missed and let go, or Refused.",
}, []string{"result"})

// Deletions takes a pod's last snapshot before its deletion or eviction is admitted.
type Deletions struct {
	Policies *policy.Tracker
	// Reader must not be cached.
	Reader client.Reader
	Taker  *snapshot.Taker

	taking singleflight.Group
}

// Handler serves admission reviews. Until ready passes, as it must not before the policies are cached,
// the call itself fails: that leaves the decision to the failurePolicy of the entry that was called.
func (d *Deletions) Handler(ready func() bool) http.Handler {
	reviews := &admission.Webhook{Handler: admission.HandlerFunc(d.handle)}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !ready() {
			http.Error(w, "the operator is still starting", http.StatusServiceUnavailable)
			return
		}
		reviews.ServeHTTP(w, request)
	})
}

func (d *Deletions) handle(ctx context.Context, request admission.Request) admission.Response {
	if request.Resource.Group == v1alpha1.GroupVersion.Group {
		return admission.Denied(v1alpha1.ProbeAnswer)
	}
	allowed := admission.Allowed("")
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	named, reason, dryRun, err := subjectOf(request)
	if err != nil || dryRun {
		return allowed
	}
	// Most deletions in a cluster are of no concern, and end here without a call to the API server.
	var labelled *corev1.Pod
	if reason == v1alpha1.SnapshotDeleted {
		labelled = named
	}
	mode, err := d.Policies.Mode(ctx, request.Namespace, labelled)
	if err != nil || !policy.Intercepts(mode) {
		return allowed
	}
	pod, err := d.present(ctx, named)
	if apierrors.IsNotFound(err) || err != nil && labelled == nil {
		return allowed // an eviction of a pod that no watch has seen is not known to be covered
	}
	if err == nil {
		if mode, err = d.Policies.Mode(ctx, pod.Namespace, pod); err != nil || !policy.Intercepts(mode) || pod.DeletionTimestamp != nil || snapshot.Skips(pod) {
			return allowed
		}
		// Where a policy fails closed, one request comes through two entries at once. If they reach two replicas, retention drops one snapshot.
		trigger := snapshot.Trigger{Reason: reason, By: request.UserInfo.Username, Key: string(request.UID)}
		_, err, _ = d.taking.Do(fmt.Sprintln(pod.UID, reason, trigger.By), func() (any, error) {
			if reason == v1alpha1.SnapshotEvicted {
				return "", d.Taker.TakeBeforeEviction(ctx, pod, trigger)
			}
			return d.Taker.Take(ctx, pod, trigger)
		})
	}
	return answer(ctx, named, mode, err)
}

// subjectOf returns the pod that a request names. Of an eviction's pod only the name is known.
func subjectOf(request admission.Request) (pod *corev1.Pod, reason v1alpha1.SnapshotReason, dryRun bool, err error) {
	dryRun = request.DryRun != nil && *request.DryRun
	if request.Operation == admissionv1.Delete {
		// A deletecollection leaves the request's name empty.
		var old metav1.PartialObjectMetadata
		err = json.Unmarshal(request.OldObject.Raw, &old)
		old.Namespace = request.Namespace
		return &corev1.Pod{ObjectMeta: old.ObjectMeta}, v1alpha1.SnapshotDeleted, dryRun, err
	}
	// A drain's dry run says so in the body alone.
	var eviction policyv1.Eviction
	err = json.Unmarshal(request.Object.Raw, &eviction)
	dryRun = dryRun || eviction.DeleteOptions != nil && len(eviction.DeleteOptions.DryRun) > 0
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, Name: request.Name}}, v1alpha1.SnapshotEvicted, dryRun, err
}

// present returns the pod as the API server has it. The request's own copy is never used: anyone can post one, with any address in it.
func (d *Deletions) present(ctx context.Context, named *corev1.Pod) (*corev1.Pod, error) {
	key := client.ObjectKeyFromObject(named)
	watched := d.Policies.Pod(key)
	if watched != nil && watched.ResourceVersion == named.ResourceVersion {
		return watched, nil
	}
	pod := &corev1.Pod{}
	err := d.Reader.Get(ctx, key, pod)
	if err != nil && !apierrors.IsNotFound(err) && watched != nil {
		return watched, nil
	}
	return pod, err
}

func answer(ctx context.Context, pod *corev1.Pod, mode v1alpha1.PolicyMode, err error) admission.Response {
	if err == nil {
		deletionsTotal.WithLabelValues("Captured").Inc()
		return admission.Allowed("")
	}
	logr.FromContextOrDiscard(ctx).Error(err, "Cannot keep the snapshot of a pod that is to go", "pod", pod.Name, "mode", mode)
	if mode != v1alpha1.ModeEnforce || snapshot.NoRoom(err) {
		deletionsTotal.WithLabelValues("Missed").Inc()
		return admission.Allowed("").WithWarnings(fmt.Sprintf("whyslow kept no snapshot of pod %s: %v", pod.Name, err))
	}
	deletionsTotal.WithLabelValues("Refused").Inc()
	// A drain tries again on 429, and gives up on anything else.
	return admission.Response{AdmissionResponse: admissionv1.AdmissionResponse{Result: &metav1.Status{
		Code: http.StatusTooManyRequests, Reason: metav1.StatusReasonTooManyRequests,
		Message: fmt.Sprintf("a policy in Enforce mode keeps pod %s until its evidence is saved, and that failed (%v). Try again or, to let it go "+
			"without a snapshot: kubectl annotate -n %s pod %[1]s %[4]s=true", pod.Name, err, pod.Namespace, v1alpha1.SkipSnapshotAnnotation),
	}}}
}
