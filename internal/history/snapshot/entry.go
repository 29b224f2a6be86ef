package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
)

// A snapshot repeats in its metadata what is needed to find and expire it, so that nothing else of it has to be cached.
const (
	reasonLabel         = "whyslow.dev/reason"
	podUIDLabel         = "whyslow.dev/pod-uid"
	workloadAnnotation  = "whyslow.dev/workload"
	podAnnotation       = "whyslow.dev/pod"
	requesterAnnotation = "whyslow.dev/requested-by"
	takenAnnotation     = "whyslow.dev/taken-at"
	sizeAnnotation      = "whyslow.dev/size-bytes"
)

// Entry is what a snapshot's metadata says.
type Entry struct {
	Namespace   string                  `json:"namespace"`
	Name        string                  `json:"name"`
	Reason      v1alpha1.SnapshotReason `json:"reason"`
	Workload    string                  `json:"workload"`
	Pod         string                  `json:"pod,omitempty"`
	PodUID      types.UID               `json:"podUID,omitempty"`
	RequestedBy string                  `json:"requestedBy,omitempty"`
	TakenAt     time.Time               `json:"takenAt"`
	// Bytes is the size of the whole object as JSON.
	Bytes int `json:"bytes"`
}

// Metadata returns an empty snapshot of which a client reads, and a cache holds, only the metadata.
func Metadata() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "EvidenceSnapshot"}}
}

// List returns the snapshots' entries, oldest first.
func List(ctx context.Context, reader client.Reader, options ...client.ListOption) ([]Entry, error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("EvidenceSnapshotList"))
	if err := reader.List(ctx, &list, append(options, client.UnsafeDisableDeepCopy)...); err != nil {
		return nil, fmt.Errorf("listing snapshots: %w", err)
	}
	entries := each(list.Items, entryOf)
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Or(a.TakenAt.Compare(b.TakenAt), cmp.Compare(a.Name, b.Name)) })
	return entries, nil
}

// entryOf assumes the worst of what is missing, so that every snapshot counts against the caps.
func entryOf(s metav1.PartialObjectMetadata) Entry {
	e := Entry{
		Namespace: s.Namespace, Name: s.Name, Reason: v1alpha1.SnapshotReason(s.Labels[reasonLabel]), PodUID: types.UID(s.Labels[podUIDLabel]),
		Workload: s.Annotations[workloadAnnotation], Pod: s.Annotations[podAnnotation], RequestedBy: s.Annotations[requesterAnnotation],
		TakenAt: s.CreationTimestamp.Time, Bytes: MaxInvestigationBytes,
	}
	if at, err := time.Parse(time.RFC3339Nano, s.Annotations[takenAnnotation]); err == nil {
		e.TakenAt = at
	}
	if size, err := strconv.Atoi(s.Annotations[sizeAnnotation]); err == nil && size > 0 {
		e.Bytes = size
	}
	return e
}

// isRemoval reports whether the snapshot was taken because someone wanted the pod gone.
func (e Entry) isRemoval() bool {
	return e.Reason == v1alpha1.SnapshotDeleted || e.Reason == v1alpha1.SnapshotEvicted
}

// isCrash includes the kubelet's own eviction, as for want of memory.
func (e Entry) isCrash() bool {
	return slices.Contains([]v1alpha1.SnapshotReason{v1alpha1.SnapshotCrashed, v1alpha1.SnapshotOOMKilled, v1alpha1.SnapshotProbeFailed, v1alpha1.SnapshotEvictedByNode}, e.Reason)
}
