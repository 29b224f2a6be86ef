package checkout

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// editedFiles is the disk, as it would be once the checkout is saved.
type editedFiles struct {
	filesys.FileSystem
	edited map[string][]byte
}

func (e editedFiles) ReadFile(name string) ([]byte, error) {
	if text, ok := e.edited[name]; ok {
		return text, nil
	}
	return e.FileSystem.ReadFile(name)
}

func (e editedFiles) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	if _, ok := e.edited[name]; ok {
		return filesys.ConfirmedDir(filepath.Dir(name)), filepath.Base(name), nil
	}
	return e.FileSystem.CleanedAbs(name)
}

// build renders a kustomization as Flux does, with no plugin and no limit on the files that it may load.
func (c *Checkout) build(overlay string) (objects rendered, err error) {
	_, next, err := c.pending()
	if err != nil {
		return nil, err
	}
	files := editedFiles{filesys.MakeFsOnDisk(), map[string][]byte{}}
	for name, text := range next {
		files.edited[filepath.Join(c.dir, name)] = text
	}
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone
	built, err := krusty.MakeKustomizer(options).Run(files, filepath.Join(c.dir, overlay))
	if err != nil {
		return nil, err
	}
	for _, resource := range built.Resources() {
		fields, err := resource.Map()
		if err != nil {
			return nil, err
		}
		objects = append(objects, fields)
	}
	return objects, nil
}

// editOverlay tries each edit that could do on a copy, and keeps the first after which the overlay builds to the change.
func (c *Checkout) editOverlay(overlay, stem string, built rendered, before, after *unstructured.Unstructured) error {
	subject := before.GetKind() + "/" + before.GetName()
	switch object, _ := built.find(before); {
	case object == nil:
		return fmt.Errorf("the kustomization builds no %s; name the folder that this cluster is synced from", subject)
	case shows(object, before.Object, after.Object, false):
		return nil
	case !shows(object, after.Object, before.Object, true):
		return fmt.Errorf("the kustomization builds a %s that is not as the cluster has it; pull, or name the folder that this cluster is synced from", subject)
	}
	c.home = cmp.Or(c.home, overlay)
	refusal := fmt.Errorf("no edit makes the kustomization build the changed %s; make the change by hand", subject)
	patch := func(trial *Checkout) error {
		err := trial.patch(overlay, stem, before, after)
		refusal = cmp.Or(err, refusal)
		return err
	}
	for _, edit := range append(c.editsInPlace(overlay, before, after), patch) {
		trial := c.clone()
		if edit(trial) != nil {
			continue
		}
		if rebuilt, err := trial.build(overlay); err == nil && takesEffect(built, rebuilt, before, after) {
			*c = *trial
			return nil
		}
	}
	return refusal
}

// requireBuiltAsWritten refuses a kustomization that renames an added object or changes its spec, as with its labels.
// A route would then name what is not there, or the target's Service would select a pool.
func (c *Checkout) requireBuiltAsWritten(overlay string, added []*unstructured.Unstructured) error {
	if len(added) == 0 {
		return nil
	}
	built, err := c.build(overlay)
	if err != nil && !hasAny(c.kustomization(overlay), "namePrefix", "nameSuffix", "commonLabels", "labels") {
		c.Unrendered = true
		return nil
	}
	for _, o := range added {
		if object, _ := built.find(o); object == nil || asJSON(object["spec"]) != asJSON(o.Object["spec"]) {
			return fmt.Errorf("the kustomization would rename or change %s/%s, which the action adds; approve it with --gitops Pause, or make the change by hand", o.GetKind(), o.GetName())
		}
	}
	return nil
}

// takesEffect reports that the object has the change, and that nothing else has changed.
func takesEffect(built, rebuilt rendered, before, after *unstructured.Unstructured) bool {
	was, others := built.find(before)
	object, othersNow := rebuilt.find(before)
	return object != nil && shows(object, before.Object, after.Object, false) && keeps(was, object, before.Object, after.Object) && reflect.DeepEqual(others, othersNow)
}

// editsInPlace are those of the folder's own lines: of a manifest or a merge patch, and of a word in any other patch.
// A document that holds the changed field comes before one to which it would be added.
func (c *Checkout) editsInPlace(overlay string, before, after *unstructured.Unstructured) []func(*Checkout) error {
	var holding, words, adding []func(*Checkout) error
	for _, at := range c.manifestsOf(before.GetKind(), before.GetNamespace(), before.GetName(), baseName(c.kustomization(overlay), before.GetName())) {
		edit := func(trial *Checkout) error {
			return merge(trial.files[at.file].documents[at.document], before.Object, after.Object, "")
		}
		if shows(valueOf(c.files[at.file].documents[at.document]), after.Object, before.Object, false) {
			holding = append(holding, edit)
		} else {
			adding = append(adding, edit)
		}
	}
	if old, next, ok := oneReplacement(before.Object, after.Object); ok {
		for i, f := range c.files {
			for j, document := range f.documents {
				for n, scalar := range scalarsOf(document) {
					if replaced, ok := withWord(scalar.Value, old, next); ok && strings.HasPrefix(f.path, strings.TrimPrefix(path.Clean(overlay)+"/", "./")) {
						words = append(words, func(trial *Checkout) error {
							scalarsOf(trial.files[i].documents[j])[n].Value = replaced
							return nil
						})
					}
				}
			}
		}
	}
	return slices.Concat(holding, words[:min(len(words), maxWordTrials)], adding)
}

// maxWordTrials bounds the builds that a common word, such as a replica count of 1, costs.
const maxWordTrials = 32

// withWord replaces a whole value, or one that stands once in a patch that is written inline.
func withWord(text, old, next string) (string, bool) {
	if text == old {
		return next, true
	}
	word := regexp.MustCompile(`(^|[\s"'\[])` + regexp.QuoteMeta(old) + `($|[\s"'\],])`)
	if at := word.FindAllStringSubmatchIndex(text, 2); len(at) == 1 && strings.Contains(text, "\n") {
		return text[:at[0][3]] + next + text[at[0][4]:], true
	}
	return "", false
}

func scalarsOf(node *yaml.Node) (scalars []*yaml.Node) {
	if node.Kind == yaml.ScalarNode {
		return []*yaml.Node{node}
	}
	for _, child := range node.Content {
		scalars = append(scalars, scalarsOf(child)...)
	}
	return scalars
}

// oneReplacement returns the values if two objects differ in a single one.
func oneReplacement(before, after any) (old, next string, ok bool) {
	was, is := scalarsOf(nodeOf(before)), scalarsOf(nodeOf(after))
	if len(was) != len(is) {
		return "", "", false
	}
	for i := range was {
		if was[i].Value != is[i].Value {
			if ok {
				return "", "", false
			}
			old, next, ok = was[i].Value, is[i].Value, true
		}
	}
	return old, next, ok
}

func (c *Checkout) clone() *Checkout {
	var copyNode func(*yaml.Node) *yaml.Node
	copyAll := func(nodes []*yaml.Node) (copies []*yaml.Node) {
		for _, node := range nodes {
			copies = append(copies, copyNode(node))
		}
		return copies
	}
	copyNode = func(node *yaml.Node) *yaml.Node {
		copied := *node
		copied.Content = copyAll(node.Content)
		return &copied
	}
	trial := *c
	trial.added, trial.files = maps.Clone(c.added), nil
	for _, f := range c.files {
		trial.files = append(trial.files, &file{f.path, f.raw, copyAll(f.documents)})
	}
	return &trial
}
