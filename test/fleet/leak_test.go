package fleet

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// wantNoneOf deletes the pod, and looks for the secrets in all that was kept of it. It returns what it searched.
func (s *site) wantNoneOf(pod *corev1.Pod, secrets ...string) (everything string) {
	must(s, s.remove(pod))
	// The API server asks the webhook again if it first read the pod from a stale cache. Retention soon drops the earlier snapshot.
	for _, kept := range append(s.snapshotsOf(pod.Name), s.lastSnapshotOf(pod.Name)) {
		object, err := json.Marshal(kept)
		must(s, err)
		data, err := zstd.DecodeTo(nil, kept.Spec.Data)
		must(s, err)
		everything += string(object) + string(data)
	}
	for _, secret := range secrets {
		if i := strings.Index(everything, secret); i >= 0 {
			s.Errorf("the snapshot of %s holds %q: %s", pod.Name, secret, everything[max(0, i-80):i+len(secret)])
		}
	}
	return everything
}

func TestSnapshotHoldsNoPlantedMarker(t *testing.T) {
	s, marker := newSite(t, nil), rand.Text()
	startManager(t)
	s.govern("mode: Enforce")
	container := &s.template.Spec.Containers[0]
	container.Args = append(container.Args, "--max-num-seqs=77", "--api-key", marker)
	container.Env = []corev1.EnvVar{{Name: "GREETING", Value: marker}, {Name: "HF_TOKEN", Value: marker}, {Name: "VLLM_API_KEY", Value: marker}}
	s.deploy("planted")
	pod := s.pod("planted", 0)
	pod.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: fmt.Sprintf(`{"note": %q}`, marker)}
	s.logs.Store(pod.Name, fmt.Sprintf("%s\nERROR 10-01 10:00:00 [core.py:1] torch.OutOfMemoryError: CUDA out of memory. %[1]s\nINFO 10-01 10:00:01 [x.py:1] %[1]s\n", marker))
	s.run(pod)
	pod.Status.Message = marker
	must(t, admin.Status().Update(t.Context(), pod))
	if everything := s.wantNoneOf(pod, marker); !strings.Contains(everything, "max-num-seqs") || !strings.Contains(everything, "out of memory") {
		t.Errorf("the snapshot lacks the flags or the log, so finding no marker proves nothing:\n%s", everything)
	}
}

func TestSnapshotHoldsNoKeyOrPromptFromTheField(t *testing.T) {
	const field = "../../../shared/field"
	if _, err := os.Stat(field); errors.Is(err, os.ErrNotExist) {
		t.Skip("the shared field data is absent")
	}
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(field, name))
		must(t, err)
		return data
	}
	type expectation struct {
		File   string
		Redact []string
	}
	var logs struct{ Samples []expectation }
	var launches struct {
		Shapes []struct {
			Pod    corev1.PodSpec
			Files  map[string]string
			Expect expectation
		}
	}
	must(t, errors.Join(yaml.Unmarshal(read("logs/expected.yaml"), &logs), yaml.Unmarshal(read("launch-shapes.yaml"), &launches)))

	s := newSite(t, nil)
	startManager(t)
	s.govern("mode: Enforce")
	var inLogs, inShapes []string
	for n, log := range logs.Samples {
		pod := s.run(s.pod("chat", n))[0]
		s.logs.Store(pod.Name, string(read("logs/"+log.File)))
		if inLogs = append(inLogs, log.Redact...); !strings.Contains(s.wantNoneOf(pod, log.Redact...), "[whyslow:0]") && len(log.Redact) > 0 {
			t.Errorf("the snapshot has nothing of %s", log.File)
		}
	}
	for n, shape := range launches.Shapes {
		pod := s.pod("chat", len(logs.Samples)+n)
		pod.OwnerReferences, pod.Spec = nil, completed(shape.Pod)
		// On the host's network a pod is not scraped, and these name ports that belong to no server of this test.
		pod.Spec.HostNetwork = true
		for _, volume := range pod.Spec.Volumes {
			if volume.ConfigMap != nil {
				files := &corev1.ConfigMap{ObjectMeta: s.named(fmt.Sprint("files-", n, volume.Name)), Data: map[string]string{}}
				for name, content := range shape.Files {
					files.Data[filepath.Base(name)] = content
				}
				volume.ConfigMap.Name = files.Name
				must(t, admin.Create(t.Context(), files))
			}
		}
		s.wantNoneOf(s.run(pod)[0], shape.Expect.Redact...)
		inShapes = append(inShapes, shape.Expect.Redact...)
	}
	if len(inLogs) == 0 || len(inShapes) == 0 {
		t.Errorf("looked for %q and %q", inLogs, inShapes)
	}
}

// completed adds to a fragment of a pod what the API server insists on.
func completed(spec corev1.PodSpec) corev1.PodSpec {
	for i := range spec.Containers {
		c := &spec.Containers[i]
		c.Image = cmp.Or(c.Image, "example/engine")
		for _, mount := range c.VolumeMounts {
			if !slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }) {
				spec.Volumes = append(spec.Volumes, corev1.Volume{Name: mount.Name})
			}
		}
	}
	return spec
}
