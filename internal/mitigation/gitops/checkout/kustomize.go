package checkout

import (
	"cmp"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
)

// mergedByName are the lists of a pod template that a strategic merge does not replace.
var mergedByName = []string{"containers", "initContainers", "env", "volumes"}

func (c *Checkout) kustomization(dir string) *yaml.Node {
	for _, f := range c.files {
		if path.Dir(f.path) == dir && slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, path.Base(f.path)) &&
			len(f.documents) == 1 && f.documents[0].Kind == yaml.MappingNode {
			return f.documents[0]
		}
	}
	return nil
}

// requireNoOverlayOf refuses a folder that is, or holds, the base of another's kustomization.
// That overlay may override a change, and others may share it.
func (c *Checkout) requireNoOverlayOf(dir string) error {
	for _, f := range c.files {
		overlay := path.Dir(f.path)
		k := c.kustomization(overlay)
		if k == nil || overlay == dir {
			continue
		}
		for _, key := range []string{"resources", "bases"} {
			for _, entry := range cmp.Or(member(k, key), &yaml.Node{}).Content {
				base := path.Join(overlay, entry.Value)
				if base == dir || path.Dir(base) == dir && c.kustomization(base) == nil && dir != "." || dir == "." && strings.HasPrefix(entry.Value, "../") && c.kustomization(base) != nil {
					return fmt.Errorf("the folder holds a base and its overlays, such as %s; name the overlay that this cluster is synced from", overlay)
				}
			}
		}
	}
	return nil
}

// alters reports whether a kustomization may override what its own manifests say.
func alters(k *yaml.Node) bool {
	return hasAny(k, "patches", "patchesStrategicMerge", "patchesJson6902", "components", "replicas", "images")
}

func hasAny(k *yaml.Node, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return member(k, key) != nil })
}

func appendOnce(k *yaml.Node, key string, item any) {
	if member(k, key) == nil {
		k.Content = append(k.Content, nodeOf(key), &yaml.Node{})
	}
	list := member(k, key)
	if list.Kind != yaml.SequenceNode {
		assign(list, []any{item})
	} else if !slices.ContainsFunc(list.Content, func(n *yaml.Node) bool { return holds(n, item) }) {
		list.Content = append(list.Content, nodeOf(item))
	}
}

// baseName is what an object is called before the kustomization renames it.
func baseName(k *yaml.Node, name string) string {
	return strings.TrimSuffix(strings.TrimPrefix(name, textAt(k, "namePrefix")), textAt(k, "nameSuffix"))
}

// patch adds the last patches of an overlay. Arguments get a JSON patch: a merge would have to repeat them all, secrets included.
func (c *Checkout) patch(overlay, stem string, before, after *unstructured.Unstructured) error {
	k := c.kustomization(overlay)
	kind, name := before.GetKind(), baseName(k, before.GetName())
	if kind == "ConfigMap" && member(k, "configMapGenerator") != nil {
		return fmt.Errorf("ConfigMap/%s may come from a configMapGenerator, which a patch would miss; change its source by hand", name)
	}
	if kind == "ConfigMap" && slices.ContainsFunc(changedEntries(before, after), func(text string) bool { return len(strings.Fields(text)) > 1 }) {
		return fmt.Errorf("a patch of ConfigMap/%s would repeat a whole file, which may hold a secret; change that line where it is written", name)
	}
	after = after.DeepCopy()
	operations := takeArguments(before, after)
	merged, _ := mergePatch("", before.Object, after.Object).(map[string]any)
	// These run after every patch.
	if _, isSet, _ := unstructured.NestedFieldNoCopy(merged, "spec", "replicas"); isSet && member(k, "replicas") != nil {
		return fmt.Errorf("the kustomization sets replicas itself, which would override a patch; change the count of %s there", name)
	}
	if strings.Contains(asJSON(merged), `"image":`) && member(k, "images") != nil {
		return fmt.Errorf("the kustomization sets images itself, which would override a patch; change the image of %s there", name)
	}
	add := func(suffix, comment string, content any) {
		file := fmt.Sprintf("%s-%s%s.yaml", stem, strings.ToLower(kind), suffix)
		for n := 2; c.added[path.Join(overlay, file)] != ""; n++ {
			file = fmt.Sprintf("%s-%s-%d%s.yaml", stem, strings.ToLower(kind), n, suffix)
		}
		c.added[path.Join(overlay, file)] = comment + encode(content, false)
		appendOnce(k, "patches", map[string]any{"path": file, "target": map[string]any{"kind": kind, "name": name}})
	}
	if len(operations) > 0 {
		add("-args", "# The build fails once these arguments change in the base. Remove this patch in that commit.\n", operations)
	}
	if len(merged) > 0 {
		merged["apiVersion"], merged["kind"] = before.GetAPIVersion(), kind
		if err := unstructured.SetNestedField(merged, name, "metadata", "name"); err != nil {
			return err
		}
		add("", "", merged)
	}
	return nil
}

type operation struct {
	Op    string `yaml:"op"`
	Path  string `yaml:"path"`
	Value any    `yaml:"value,omitempty"`
}

// takeArguments turns the changes of each container's command and args into operations, and takes them out of after.
// Each is preceded by a test, so that a later change of the base fails the build instead of moving another argument.
func takeArguments(before, after *unstructured.Unstructured) (operations []operation) {
	containersOf := func(o *unstructured.Unstructured) []any {
		found, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "template", "spec", "containers")
		list, _ := found.([]any)
		return list
	}
	for i, container := range containersOf(before) {
		j := slices.IndexFunc(containersOf(after), func(c any) bool { return nameOf(c) == nameOf(container) })
		if j < 0 {
			continue
		}
		was, _ := container.(map[string]any)
		is, _ := containersOf(after)[j].(map[string]any)
		for _, key := range []string{"command", "args"} {
			old, _ := was[key].([]any)
			next, _ := is[key].([]any)
			if len(old) == 0 || reflect.DeepEqual(old, next) {
				continue
			}
			at := fmt.Sprintf("/spec/template/spec/containers/%d", i)
			operations = append(operations, operation{"test", at + "/name", nameOf(container)})
			operations = append(operations, listOperations(at+"/"+key, old, next)...)
			is[key] = old
		}
	}
	return operations
}

func listOperations(at string, old, next []any) (operations []operation) {
	for _, step := range slices.Backward(differences(old, next)) {
		for i := step.End - 1; i >= step.Start; i-- {
			operations = append(operations, operation{"test", fmt.Sprint(at, "/", i), old[i]}, operation{Op: "remove", Path: fmt.Sprint(at, "/", i)})
		}
		for n, added := range next[step.ReplStart:step.ReplEnd] {
			position := fmt.Sprint(step.Start + n)
			if step.End == len(old) {
				position = "-"
			}
			operations = append(operations, operation{"add", at + "/" + position, added})
		}
	}
	return operations
}

// mergePatch is the strategic merge patch between two values that differ.
func mergePatch(key string, before, after any) any {
	switch after := after.(type) {
	case map[string]any:
		before, _ := before.(map[string]any)
		patch := map[string]any{}
		for _, key := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
			if !reflect.DeepEqual(before[key], after[key]) {
				patch[key] = mergePatch(key, before[key], after[key])
			}
		}
		return patch
	case []any:
		if before, _ := before.([]any); slices.Contains(mergedByName, key) {
			return namedPatch(before, after)
		}
	}
	return after
}

func namedPatch(before, after []any) (patch []any) {
	// Kustomize puts the named elements first, so all are named: a variable may refer to an earlier one.
	for _, element := range after {
		fields, _ := mergePatch("", named(before, nameOf(element)), element).(map[string]any)
		fields["name"] = nameOf(element)
		patch = append(patch, fields)
	}
	for _, element := range before {
		if named(after, nameOf(element)) == nil {
			patch = append(patch, map[string]any{"name": nameOf(element), "$patch": "delete"})
		}
	}
	return patch
}
