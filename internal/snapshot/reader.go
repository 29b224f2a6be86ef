package snapshot

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/internal/workload"
)

const (
	// sharedFor lets the deletions of one rollout or drain share their reads of the workload and its events.
	sharedFor   = time.Second
	readTimeout = 2 * time.Second
)

// readPod reads a pod's workload as if the pod were its only one. The pod may be gone already.
// Where the workload is gone too, or cannot be read, the pod stands alone.
func readPod(ctx context.Context, reader client.Reader, pod *corev1.Pod) (*workload.Workload, error) {
	if ref, _ := workload.Of(pod); ref.Selector == nil {
		if w, err := workload.Read(ctx, onePod{reader, pod}, ref); err == nil && len(w.Pods()) == 1 {
			return w, nil
		}
	}
	alone := pod.DeepCopy()
	metav1.SetMetaDataLabel(&alone.ObjectMeta, podUIDLabel, string(pod.UID))
	return workload.Read(ctx, onePod{reader, alone}, workload.Ref{
		Namespace: pod.Namespace, Selector: &metav1.LabelSelector{MatchLabels: map[string]string{podUIDLabel: string(pod.UID)}},
	})
}

// onePod shows a cluster with one pod, and without routes and autoscalers, which say nothing of one container.
type onePod struct {
	client.Reader
	pod *corev1.Pod
}

func (r onePod) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	switch list := into.(type) {
	case *corev1.PodList:
		list.Items = []corev1.Pod{*r.pod.DeepCopy()}
		return nil
	case *unstructured.UnstructuredList:
		return nil
	default:
		return r.Reader.List(ctx, into, options...)
	}
}

// sharedReader makes one call for all equal reads within sharedFor, and waits no longer than readTimeout for it.
type sharedReader struct {
	reader client.Reader
	mu     sync.Mutex
	calls  *cache.Expiring
}

func (r *sharedReader) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	return share(ctx, r, key.String(), into, func(ctx context.Context, fresh client.Object) error { return r.reader.Get(ctx, key, fresh) })
}

func (r *sharedReader) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	query := new(client.ListOptions).ApplyOptions(options)
	var fields []string
	if query.FieldSelector != nil {
		for _, requirement := range query.FieldSelector.Requirements() {
			fields = append(fields, fmt.Sprint(requirement))
		}
		slices.Sort(fields) // a selector that was made from a map has no order
	}
	return share(ctx, r, fmt.Sprintln(query.Namespace, query.LabelSelector, fields), into, func(ctx context.Context, fresh client.ObjectList) error {
		return r.reader.List(ctx, fresh, options...)
	})
}

func share[T runtime.Object](ctx context.Context, r *sharedReader, what string, into T, read func(context.Context, T) error) error {
	key := fmt.Sprintf("%T %s %s", into, into.GetObjectKind().GroupVersionKind(), what)
	r.mu.Lock()
	call, found := r.calls.Get(key)
	if !found {
		fresh, _ := into.DeepCopyObject().(T)
		call = sync.OnceValues(func() (T, error) {
			// The caller that came first may give up while others still wait.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
			defer cancel()
			return fresh, read(ctx, fresh)
		})
		r.calls.Set(key, call, sharedFor)
	}
	r.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	await, _ := call.(func() (T, error))
	result, err := await()
	if err == nil {
		reflect.ValueOf(into).Elem().Set(reflect.ValueOf(result.DeepCopyObject()).Elem())
	}
	return err
}
