package checkout

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/vllm/cmdline"
)

var (
	valuePath = regexp.MustCompile(`^[\w/-]+(\.[\w/-]+|\[\d{1,4}\]|\[\w+=[^\]]+\])*$`)
	pathStep  = regexp.MustCompile(`[\w/-]+|\[[^\]]+\]`)
)

// SetValue makes one change at a path, such as vllm.extraArgs or models[name=chat].replicas, of a chart's values or any manifest.
// Where the path holds a list of arguments, a flag is changed within it. live is the object that the value ends up in.
func (c *Checkout) SetValue(name, at string, live *unstructured.Unstructured, change v1alpha1.Change) error {
	c.noteSecrets(live)
	i := slices.IndexFunc(c.files, func(f *file) bool { return f.path == path.Clean(name) })
	switch {
	case i < 0:
		return fmt.Errorf("%s is not a YAML file in the checkout; give its path from that folder", name)
	case !valuePath.MatchString(at):
		return fmt.Errorf("%q is not a path such as vllm.extraArgs, models[0].replicas or models[name=chat].replicas", at)
	case strings.Contains(change.To, cmdline.Redacted):
		return fmt.Errorf("the value of %s is secret; change it by hand", change.Field)
	}
	steps := pathStep.FindAllString(at, -1)
	documents := slices.DeleteFunc(slices.Clone(c.files[i].documents), func(d *yaml.Node) bool {
		return d.Kind != yaml.MappingNode || len(c.files[i].documents) > 1 && member(d, steps[0]) == nil
	})
	if len(documents) != 1 {
		return fmt.Errorf("%s must hold one mapping with the key %s", name, steps[0])
	}
	for _, scalar := range scalarsOf(documents[0]) {
		c.noteScript(scalar.Value)
	}
	built := c.template(c.files[i], live)
	was, renders := built.value(live, change.Field)
	if renders && was != "" && !cmdline.SameValue(change.Field, was, change.From) && !cmdline.SameValue(change.Field, was, change.To) {
		return fmt.Errorf("with %s the chart does not render the cluster's %s (%s); pull, or name the values that this cluster uses", name, change.Field, cmp.Or(change.From, "unset"))
	}
	if err := (edit{change, renders || change.From == "", renders}).setValue(documents[0], steps); err != nil {
		return fmt.Errorf("%s in %s: %w", at, name, err)
	}
	if !renders {
		c.Unrendered = true
		return nil
	}
	rebuilt := c.template(c.files[i], live)
	if is, known := rebuilt.value(live, change.Field); !known || !cmdline.SameValue(change.Field, is, change.To) {
		return fmt.Errorf("%s in %s does not set %s: the chart renders no change; check the path", at, name, change.Field)
	}
	if other := built.otherChanged(rebuilt, live, change.Field); other != nil {
		return fmt.Errorf("%s in %s sets %s of %s/%s too, which the approval does not cover; change it by hand", at, name, change.Field, other.GetKind(), other.GetName())
	}
	return nil
}

// edit is a change to values. mayAdd allows a path that does not hold the cluster's value: there is none, or a rendering will tell.
type edit struct {
	v1alpha1.Change
	mayAdd bool
	// mayAddKey needs a rendering: nothing else tells a new key from a mistyped one.
	mayAddKey bool
}

func (e edit) notHeld() error {
	return fmt.Errorf("it does not hold the cluster's %s (%s); check the path, and pull", e.Field, cmp.Or(e.From, "unset"))
}

// element finds [N] or [KEY=VALUE] in a list.
func element(list *yaml.Node, step string) *yaml.Node {
	key, value, isNamed := strings.Cut(strings.Trim(step, "[]"), "=")
	for i, item := range list.Content {
		if list.Kind == yaml.SequenceNode && (isNamed && textAt(item, key) == value || !isNamed && key == strconv.Itoa(i)) {
			return item
		}
	}
	return nil
}

func (e edit) setValue(parent *yaml.Node, steps []string) error {
	if parent.Kind == yaml.AliasNode || parent.Anchor != "" {
		return errors.New("it is shared through a YAML anchor; change it by hand")
	}
	if len(steps) == 0 {
		return e.setLeaf(parent)
	}
	step, isLast := steps[0], len(steps) == 1
	if step[0] == '[' {
		if item := element(parent, step); item != nil {
			return e.setValue(item, steps[1:])
		}
		return fmt.Errorf("there is no element %s", step)
	}
	if parent.Tag == "!!null" {
		*parent = yaml.Node{Kind: yaml.MappingNode}
	}
	i := indexOf(parent, step)
	switch {
	case parent.Kind == yaml.ScalarNode:
		return fmt.Errorf("what stands before %s is one string, as inline Helm values are; make it a mapping, such as valuesObject, or change it by hand", step)
	case parent.Kind != yaml.MappingNode:
		return fmt.Errorf("what stands before %s is no mapping", step)
	case i < 0 && e.To == "":
		return fmt.Errorf("there is nothing to remove; the chart itself sets %s", e.Field)
	case i < 0 && !e.mayAdd:
		return e.notHeld()
	case i < 0 && !e.mayAddKey:
		return fmt.Errorf("there is no key %s, and the chart cannot be rendered to check a new one; check the path, or add that key with no value", step)
	case i < 0:
		i, parent.Content = len(parent.Content), append(parent.Content, nodeOf(step), nodeOf(nil))
	}
	if err := e.setValue(parent.Content[i+1], steps[1:]); err != nil {
		return err
	}
	if isLast && parent.Content[i+1].Tag == "!!null" {
		parent.Content = slices.Delete(parent.Content, i, i+2)
	}
	return nil
}

func (e edit) setLeaf(node *yaml.Node) error {
	if node.Kind == yaml.SequenceNode && strings.HasPrefix(e.Field, "--") {
		return e.setArgument(node)
	}
	if node.Kind == yaml.ScalarNode && strings.HasPrefix(e.Field, "--") && isScript(node.Value) {
		return e.setArgument(&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{node}})
	}
	if isUnset := node.Tag == "!!null"; node.Kind != yaml.ScalarNode || isUnset && !e.mayAdd || !isUnset && !e.expects(node.Value) {
		return e.notHeld()
	}
	// A number or a switch stays one, unless the file quoted it.
	var value any = e.To
	if typed := (&yaml.Node{Kind: yaml.ScalarNode, Value: e.To}); node.Tag != "!!str" || e.To == "" {
		value = valueOf(typed)
	}
	assign(node, value)
	return nil
}

func (e edit) expects(value string) bool {
	return cmdline.SameValue(e.Field, value, e.From) || cmdline.SameValue(e.Field, value, e.To)
}

// isScript tells a command line in one string from one argument.
func isScript(text string) bool {
	return !strings.HasPrefix(text, "-") && !strings.HasPrefix(text, "{") && strings.Contains(text, "vllm") && strings.ContainsAny(text, " \n")
}

// setArgument reads a list as the engine's arguments, or as a shell's where it holds a script.
func (e edit) setArgument(list *yaml.Node) error {
	var words []string
	var before, after []any
	for _, item := range list.Content {
		words, before = append(words, item.Value), append(before, item.Value)
	}
	command, first := []string{"vllm", "serve", "model"}, 0
	if i := slices.IndexFunc(words, isScript); i >= 0 {
		command, first = []string{"sh", "-c"}, i
	}
	pod := cmdline.Pod{Spec: &corev1.PodSpec{Containers: []corev1.Container{{Name: "engine", Command: command, Args: slices.Clone(words[first:])}}}}
	launch, err := cmdline.Read(pod)
	if err != nil {
		return err
	}
	switch value, _ := launch.Value(e.Field); {
	case value == "" && e.To == "":
		return fmt.Errorf("it lacks %s, so there is nothing to remove", e.Field)
	case !e.expects(value) && (value != "" || !e.mayAdd):
		return e.notHeld()
	}
	if _, err := cmdline.Restore(pod, map[string]string{e.Field: e.To}); err != nil {
		return err
	}
	for _, word := range append(words[:first], pod.Spec.Containers[0].Args...) {
		after = append(after, word)
	}
	return mergeSequence(list, before, after, "")
}
