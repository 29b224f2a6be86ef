package checkout

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"whyslow.dev/whyslow/internal/vllm/cmdline"
)

// shortestHidden keeps a value such as 1 from being taken for every other 1 in a file.
const shortestHidden = 4

func (c *Checkout) noteSecrets(objects ...*unstructured.Unstructured) {
	for _, o := range objects {
		for _, pod := range podSpecsIn(o.Object["spec"]) {
			c.notePod(pod, o.GetName(), o.GetNamespace())
		}
	}
}

func (c *Checkout) notePod(pod *corev1.PodSpec, public ...string) {
	c.secrets = append(c.secrets, cmdline.Secrets(pod)...)
	c.hidden = append(c.hidden, slices.DeleteFunc(cmdline.Hidden(pod), func(value string) bool {
		return len(value) < shortestHidden || value == "true" || value == "false" || slices.Contains(public, value)
	})...)
}

// noteScript is for a command line that reaches the pod through a ConfigMap.
func (c *Checkout) noteScript(text string) {
	if isScript(text) {
		c.notePod(&corev1.PodSpec{Containers: []corev1.Container{{Command: []string{"sh", "-c", text}}}})
	}
}

// noteFiles hides the unchanged lines of a ConfigMap's changed files, since a manifest may hold a whole file in one line.
func (c *Checkout) noteFiles(before, after *unstructured.Unstructured) {
	next := sets.New(strings.Split(strings.Join(changedEntries(before, after), "\n"), "\n")...)
	for _, text := range changedEntries(after, before) {
		c.noteScript(text)
		lines := sets.New(strings.Split(text, "\n")...)
		changed := sets.New(strings.Fields(strings.Join(next.Difference(lines).UnsortedList(), " "))...)
		// Word by word, since quotes are escaped there.
		kept := strings.FieldsFunc(strings.Join(sets.List(lines.Intersection(next)), " "), func(r rune) bool { return strings.ContainsRune(" \t\"'\\", r) })
		c.hidden = append(c.hidden, slices.DeleteFunc(kept, changed.Has)...)
	}
}

// changedEntries gives the second's values of the data that differs between two ConfigMaps.
func changedEntries(first, second *unstructured.Unstructured) (values []string) {
	was, _, _ := unstructured.NestedStringMap(first.Object, "data")
	is, _, _ := unstructured.NestedStringMap(second.Object, "data")
	for key, value := range is {
		if value != was[key] {
			values = append(values, value)
		}
	}
	return values
}

// podSpecsIn finds them at any depth, as a LeaderWorkerSet has two.
func podSpecsIn(tree any) (pods []*corev1.PodSpec) {
	fields, _ := tree.(map[string]any)
	if pod := new(corev1.PodSpec); fields["containers"] != nil && runtime.DefaultUnstructuredConverter.FromUnstructured(fields, pod) == nil {
		return []*corev1.PodSpec{pod}
	}
	for _, value := range fields {
		pods = append(pods, podSpecsIn(value)...)
	}
	return pods
}

// noteCopied is noteSecrets for what is to be written. The hidden values that are new in it may be new to Git too.
func (c *Checkout) noteCopied(objects ...*unstructured.Unstructured) {
	seen := len(c.hidden)
	c.noteSecrets(objects...)
	for _, value := range c.hidden[seen:] {
		if !slices.Contains(c.hidden[:seen], value) && !strings.Contains(c.built, value) {
			c.copied = append(c.copied, value)
		}
	}
}

// requireNoNewSecret lets a hidden value be copied only where the folder holds it already, and a secret never.
func (c *Checkout) requireNoNewSecret(name string, old, next map[string][]byte) error {
	isAdded := func(value string) bool {
		return bytes.Count(next[name], []byte(value)) > bytes.Count(old[name], []byte(value))
	}
	isNew := func(value string) bool {
		return isAdded(value) && !slices.ContainsFunc(slices.Collect(maps.Values(old)), func(text []byte) bool { return bytes.Contains(text, []byte(value)) })
	}
	if slices.ContainsFunc(c.secrets, isAdded) || slices.ContainsFunc(c.copied, isNew) {
		return fmt.Errorf("the change would copy a secret of the pod template, or a value that may be one, into %s; move it to a Secret, or make the change by hand", name)
	}
	return nil
}

// masked hides the longest values first, since one may hold another. Each line of a value is hidden alone, since a manifest indents them.
func (c *Checkout) masked(diff string) string {
	values := slices.Clone(c.secrets)
	for _, value := range c.hidden {
		values = append(values, slices.DeleteFunc(strings.Split(value, "\n"), func(line string) bool { return len(strings.TrimSpace(line)) < shortestHidden })...)
	}
	slices.SortFunc(values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, value := range values {
		pairs = append(pairs, value, cmdline.Redacted)
	}
	return strings.NewReplacer(pairs...).Replace(diff)
}
