package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"whyslow.dev/whyslow/api/v1alpha1"
)

func TestWritingChartValuesCreatesNoMitigationThatWouldActAtOnce(t *testing.T) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		t.Fatal(err)
	}
	errCreated := errors.New("a Mitigation was created")
	for name, c := range map[string]struct {
		annotations map[string]string
		mode        v1alpha1.GitOpsMode
		want        error
	}{
		"a rendered chart":   {},
		"a release":          {annotations: map[string]string{"meta.helm.sh/release-name": "chat"}, want: errCreated},
		"asked to write now": {mode: v1alpha1.GitOpsDirect, want: errCreated},
	} {
		labels := map[string]string{"app": "chat"}
		cluster := fake.NewClientBuilder().WithScheme(scheme).WithObjects(&appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Namespace: "serving", Name: "chat", Annotations: c.annotations},
			Spec: appsv1.DeploymentSpec{Replicas: new(int32(1)), Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "vllm", Image: "vllm/vllm-openai:v0.29.0"}}},
			}},
		}).WithInterceptorFuncs(interceptor.Funcs{
			Create: func(context.Context, client.WithWatch, client.Object, ...client.CreateOption) error {
				return errCreated
			},
		}).Build()
		values := filepath.Join(t.TempDir(), "values.yaml")
		if err := os.WriteFile(values, []byte("count: 1\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		a := &approve{streams: Streams{Out: &out, Err: io.Discard}, git: gitFlags{dir: filepath.Dir(values), values: "values.yaml", paths: []string{"count"}}}
		err := a.commit(t.Context(), cluster, &v1alpha1.Mitigation{
			ObjectMeta: metav1.ObjectMeta{Namespace: "serving", Name: "more"},
			Spec: v1alpha1.MitigationSpec{
				TargetRef: v1alpha1.TargetReference{Kind: "Deployment", Name: "chat"}, GitOps: c.mode,
				Action: v1alpha1.Action{Scale: &v1alpha1.Scale{From: 1, Replicas: 3}},
			},
		})
		if written, _ := os.ReadFile(values); !errors.Is(err, c.want) || string(written) != "count: 3\n" {
			t.Errorf("%s: got %v, want %v; the values are %q", name, err, c.want, written)
		}
		if !strings.Contains(out.String(), "-count: 1\n+count: 3\n") {
			t.Errorf("%s: an edit that could not be rendered is not shown: %q", name, out.String())
		}
	}
}
