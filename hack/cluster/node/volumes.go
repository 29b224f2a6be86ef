package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// tokenLifetime outlasts any local cluster, so tokens are never rotated.
const tokenLifetime int64 = 365 * 24 * 60 * 60

// volumes keeps a folder for each of a pod's volumes. ConfigMap, Secret, downward
// API and projected volumes are filled; every other kind is an empty folder.
type volumes struct {
	sources
	dir string

	mu      sync.Mutex
	tokens  map[string]string // by audience
	written map[string]string // contents by path
}

func newVolumes(client kubernetes.Interface, pod *corev1.Pod, dir string) *volumes {
	return &volumes{sources: sources{client, pod}, dir: dir, tokens: map[string]string{}}
}

// write brings the files up to date with their sources.
func (v *volumes) write(ctx context.Context) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	wanted := map[string]string{}
	for _, volume := range v.pod.Spec.Volumes {
		for _, p := range projections(volume) {
			files, err := v.project(ctx, p)
			if err != nil {
				return fmt.Errorf("MountVolume.SetUp failed for volume %q : %w", volume.Name, err)
			}
			for name, content := range files {
				wanted[filepath.Join(v.dir, volume.Name, name)] = content
			}
		}
	}
	for path, content := range wanted {
		if old, ok := v.written[path]; !ok || old != content {
			if err := v.replace(path, content); err != nil {
				return err
			}
		}
	}
	for path := range v.written {
		if _, ok := wanted[path]; !ok {
			if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	v.written = wanted
	return nil
}

// replace swaps a file whole. All are executable, since a ConfigMap may hold a script.
func (v *volumes) replace(path, content string) error {
	next := filepath.Join(v.dir, ".next")
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(next, []byte(content), 0o700), os.Rename(next, path))
}

// projections restates a volume as the projected volume that has the same files.
func projections(v corev1.Volume) []corev1.VolumeProjection {
	switch {
	case v.Projected != nil:
		return v.Projected.Sources
	case v.ConfigMap != nil:
		return []corev1.VolumeProjection{{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: v.ConfigMap.LocalObjectReference, Items: v.ConfigMap.Items, Optional: v.ConfigMap.Optional,
		}}}
	case v.Secret != nil:
		return []corev1.VolumeProjection{{Secret: &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: v.Secret.SecretName}, Items: v.Secret.Items, Optional: v.Secret.Optional,
		}}}
	case v.DownwardAPI != nil:
		return []corev1.VolumeProjection{{DownwardAPI: &corev1.DownwardAPIProjection{Items: v.DownwardAPI.Items}}}
	default:
		return nil
	}
}

func (v *volumes) project(ctx context.Context, p corev1.VolumeProjection) (map[string]string, error) {
	switch {
	case p.ConfigMap != nil:
		data, err := v.configMap(ctx, p.ConfigMap.Name, p.ConfigMap.Optional)
		return pick(data, p.ConfigMap.Items), err
	case p.Secret != nil:
		data, err := v.secret(ctx, p.Secret.Name, p.Secret.Optional)
		return pick(data, p.Secret.Items), err
	case p.ServiceAccountToken != nil:
		token, err := v.token(ctx, p.ServiceAccountToken.Audience)
		return map[string]string{p.ServiceAccountToken.Path: token}, err
	case p.DownwardAPI != nil:
		return v.podFields(p.DownwardAPI.Items)
	default:
		return nil, errors.New("this node does not provide that kind of projection")
	}
}

func pick(data map[string]string, items []corev1.KeyToPath) map[string]string {
	if len(items) == 0 {
		return data
	}
	files := map[string]string{}
	for _, item := range items {
		if value, ok := data[item.Key]; ok {
			files[item.Path] = value
		}
	}
	return files
}

func (v *volumes) podFields(items []corev1.DownwardAPIVolumeFile) (files map[string]string, err error) {
	files = map[string]string{}
	for _, item := range items {
		if item.FieldRef == nil {
			return nil, errors.New("this node provides resourceFieldRef only in the environment")
		}
		if files[item.Path], err = podField(v.pod, item.FieldRef); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (v *volumes) token(ctx context.Context, audience string) (string, error) {
	if token, ok := v.tokens[audience]; ok {
		return token, nil
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: new(tokenLifetime),
		BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: v.pod.Name, UID: v.pod.UID},
	}}
	if audience != "" {
		request.Spec.Audiences = []string{audience}
	}
	issued, err := v.client.CoreV1().ServiceAccounts(v.pod.Namespace).CreateToken(ctx, v.pod.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	v.tokens[audience] = issued.Status.Token
	return issued.Status.Token, nil
}
