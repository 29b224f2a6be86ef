// Package checkout writes a change into a folder of manifests, and renders the folder to see that it takes effect.
package checkout

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// maxFileSize is far above any manifest that a cluster would take.
const maxFileSize = 8 << 20

// Checkout is a folder of manifests. Changes are gathered in memory, so that a refused edit leaves every file as it was.
// No error quotes a value.
type Checkout struct {
	dir   string
	root  *os.Root
	files []*file
	// added holds the new files by path.
	added map[string]string
	// home is the folder of the first edited manifest, where new objects go too.
	home string
	// secrets are those of the pod templates that were seen, and hidden their other values that are not known to be harmless.
	secrets, hidden []string
	// copied are the hidden values that a change brings, and built the kustomization as it was, which shows what a base holds.
	copied []string
	built  string
	// Unrendered is set once an edit could not be checked by rendering.
	Unrendered bool
}

// Open reads the YAML files below a folder. It passes over those that do not parse, as a chart's templates do not.
func Open(dir string) (*Checkout, error) {
	// Kustomize resolves links, and must find the edited files under the same names.
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the checkout: %w", err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("opening the checkout: %w", err)
	}
	c := &Checkout{dir: dir, root: root, added: map[string]string{}}
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch extension := strings.ToLower(path.Ext(name)); {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !entry.Type().IsRegular(), extension != ".yaml" && extension != ".yml" && entry.Name() != "Kustomization":
			return nil
		}
		if info, err := entry.Info(); err != nil || info.Size() > maxFileSize {
			return err
		}
		raw, err := root.ReadFile(name)
		if f, invalid := parseFile(name, raw); err == nil && invalid == nil {
			c.files = append(c.files, f)
		}
		return err
	})
	if err != nil {
		_ = root.Close() // Nothing was written.
		return nil, fmt.Errorf("reading the checkout: %w", err)
	}
	return c, nil
}

// Close lets go of the folder.
func (c *Checkout) Close() error { return c.root.Close() }

// Edit makes the change that leads from one state of a live object to another: in the line that holds the value, or else
// as a kustomize patch. name is the stem of any file that it adds.
func (c *Checkout) Edit(name string, before, after *unstructured.Unstructured) error {
	c.noteSecrets(before)
	c.noteCopied(after)
	c.noteFiles(before, after)
	subject := before.GetKind() + "/" + before.GetName()
	if parent := metav1.GetControllerOfNoCopy(before); parent != nil {
		return fmt.Errorf("%s is made by %s/%s, so it is in no manifest; name the value there with --git-values FILE --git-path PATH", subject, parent.Kind, parent.Name)
	}
	found := c.manifestsOf(before.GetKind(), before.GetNamespace(), before.GetName())
	overlay := "."
	if len(found) == 1 && c.kustomization(overlay) == nil {
		overlay = path.Dir(c.files[found[0].file].path)
		if err := c.requireNoOverlayOf(overlay); err != nil {
			return err
		}
	}
	if k := c.kustomization(overlay); k != nil {
		if built, err := c.build(overlay); err == nil {
			c.built = asJSON(built)
			return c.editOverlay(overlay, name, built, before, after)
		} else if len(found) != 1 || alters(k) {
			return fmt.Errorf("kustomize cannot build %s, so a patch could not be checked; see why with kubectl kustomize, or make the change by hand", path.Join(c.dir, overlay))
		}
		c.Unrendered = true
	}
	switch {
	case len(found) == 0:
		return fmt.Errorf("the folder has neither a manifest of %s nor a kustomization.yaml; name the folder that has, or for a chart its values file", subject)
	case len(found) > 1:
		return fmt.Errorf("%s is in both %s and %s; name the folder that this cluster is synced from", subject, c.files[found[0].file].path, c.files[found[1].file].path)
	}
	holder := c.files[found[0].file]
	c.home = cmp.Or(c.home, path.Dir(holder.path))
	if err := merge(holder.documents[found[0].document], before.Object, after.Object, ""); err != nil {
		return fmt.Errorf("%s in %s: %w; pull, or name the overlay's folder, or make the change by hand", subject, holder.path, err)
	}
	return nil
}

// place is a document by its position, which outlasts a copy of the checkout.
type place struct{ file, document int }

func (c *Checkout) manifestsOf(kind, namespace string, names ...string) (found []place) {
	for i, f := range c.files {
		for j, document := range f.documents {
			if textAt(document, "kind") == kind && slices.Contains(names, textAt(document, "metadata", "name")) &&
				cmp.Or(textAt(document, "metadata", "namespace"), namespace) == namespace {
				found = append(found, place{i, j})
			}
		}
	}
	return found
}

// Add writes a Mitigation and the objects that it adds into a new file beside the edited manifests,
// and lists it in that folder's kustomization, if there is one.
func (c *Checkout) Add(name string, mitigation *unstructured.Unstructured, objects ...*unstructured.Unstructured) error {
	c.noteCopied(objects...)
	var documents []string
	for _, o := range append(slices.Clone(objects), mitigation) {
		documents = append(documents, encode(o.Object, false))
	}
	home := cmp.Or(c.home, ".")
	if c.kustomization(home) == nil && c.kustomization(".") != nil {
		home = "."
	}
	c.added[path.Join(home, name+".yaml")] = strings.Join(documents, "---\n")
	k := c.kustomization(home)
	if k == nil {
		return c.requireNoOverlayOf(home)
	}
	appendOnce(k, "resources", name+".yaml")
	return c.requireBuiltAsWritten(home, objects)
}

// pending returns the new content of each file that has changed, and the old content of all.
func (c *Checkout) pending() (old, next map[string][]byte, err error) {
	old, next = map[string][]byte{}, map[string][]byte{}
	for _, f := range c.files {
		text, err := f.render()
		if err != nil {
			return nil, nil, err
		}
		old[f.path], next[f.path] = f.raw, text
	}
	for name, text := range c.added {
		if _, err := c.root.Lstat(name); err == nil && string(old[name]) != text {
			return nil, nil, fmt.Errorf("%s exists and differs; remove it first", name)
		}
		next[name] = []byte(text)
	}
	maps.DeleteFunc(next, func(name string, text []byte) bool { return bytes.Equal(text, old[name]) })
	return old, next, nil
}

// Save writes the files that changed, unless it is a dry run, and returns their paths and the changed lines with secrets masked.
// It refuses to copy a secret from the cluster into a file that lacks it.
func (c *Checkout) Save(dryRun bool) (changed []string, diff string, err error) {
	old, next, err := c.pending()
	if err != nil {
		return nil, "", err
	}
	changed = slices.Sorted(maps.Keys(next))
	for _, name := range changed {
		if err := c.requireNoNewSecret(name, old, next); err != nil {
			return nil, "", err
		}
		// Without context, since the lines around may hold anything.
		was := string(old[name])
		lines, err := udiff.ToUnified("a/"+name, "b/"+name, was, udiff.Lines(was, string(next[name])), 0)
		if err != nil {
			return nil, "", err
		}
		diff += c.masked(lines)
	}
	for _, name := range changed {
		if dryRun {
			break
		}
		if err := c.root.WriteFile(name, next[name], 0o644); err != nil {
			return nil, "", err
		}
	}
	return changed, diff, nil
}
