package checkout

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"whyslow.dev/whyslow/internal/vllm/cmdline"
)

// template renders the chart that lies beside a values file or at the top of the folder, as the live object's release.
// It gives nothing where there is no chart, or it does not render with these values alone.
func (c *Checkout) template(values *file, live *unstructured.Unstructured) (objects rendered) {
	chart, err := loader.LoadDir(filepath.Join(c.dir, path.Dir(values.path)))
	if err != nil {
		chart, err = loader.LoadDir(c.dir)
	}
	text, textErr := values.render()
	given, givenErr := common.ReadValues(text)
	if cmp.Or(err, textErr, givenErr) != nil {
		return nil
	}
	if path.Base(values.path) == "values.yaml" && slices.ContainsFunc(chart.Raw, func(f *common.File) bool { return string(f.Data) == string(values.raw) }) {
		chart.Values = given
	}
	release := common.ReleaseOptions{
		Name:      cmp.Or(live.GetAnnotations()["meta.helm.sh/release-name"], live.GetLabels()["app.kubernetes.io/instance"], live.GetName()),
		Namespace: live.GetNamespace(), IsUpgrade: true,
	}
	if chartutil.ProcessDependencies(chart, given) != nil {
		return nil
	}
	all, err := util.ToRenderValuesWithSchemaValidation(chart, given, release, nil, true)
	if err != nil {
		return nil
	}
	files, _ := engine.Render(chart, all)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		documents, _ := parseDocuments(files[name])
		for _, document := range documents {
			if fields, ok := valueOf(document).(map[string]any); ok {
				objects = append(objects, fields)
			}
		}
	}
	return objects
}

// value reads a changed field from the rendered object. A chart may put a flag anywhere, so the launch is read as a whole.
func (r rendered) value(live *unstructured.Unstructured, field string) (value string, known bool) {
	object, _ := r.find(live)
	if object == nil {
		return "", false
	}
	if strings.HasPrefix(field, "spec.") {
		found := member(nodeOf(object), strings.Split(field, ".")...)
		return textAt(found), found == nil || len(found.Content) == 0
	}
	var pod corev1.PodSpec
	spec, _, _ := unstructured.NestedFieldNoCopy(object, "spec", "template", "spec")
	if json.Unmarshal([]byte(asJSON(spec)), &pod) != nil {
		return "", false
	}
	launch, err := cmdline.Read(cmdline.Pod{Spec: &pod, ConfigMap: func(name string) *cmdline.ConfigMap {
		like := &unstructured.Unstructured{}
		like.SetKind("ConfigMap")
		like.SetNamespace(live.GetNamespace())
		like.SetName(name)
		found, _ := r.find(like)
		if data, ok, _ := unstructured.NestedStringMap(found, "data"); ok {
			return &cmdline.ConfigMap{Data: data}
		}
		return nil
	}})
	if err != nil {
		return "", false
	}
	return launch.Value(field)
}

// otherChanged returns an object besides the live one in which the field has changed, or nil. Whole objects would differ by any random value.
func (r rendered) otherChanged(rebuilt rendered, live *unstructured.Unstructured, field string) *unstructured.Unstructured {
	_, others := r.find(live)
	for _, fields := range others {
		other := &unstructured.Unstructured{Object: fields}
		was, _ := r.value(other, field)
		if is, _ := rebuilt.value(other, field); is != was {
			return other
		}
	}
	return nil
}
