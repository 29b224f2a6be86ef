package checkout

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	sigsyaml "sigs.k8s.io/yaml"

	"whyslow.dev/whyslow/api/v1alpha1"
)

const (
	secret     = "PRIVATE-KEY-1"
	mitigation = "{apiVersion: whyslow.dev/v1alpha1, kind: Mitigation, metadata: {name: m}}"
)

const manifest = `# The chat service.
kind: Service
apiVersion: v1
metadata: {name: chat}
---
kind: Deployment
apiVersion: apps/v1
metadata:
    name: chat   # keep this name

spec:
    template:
        spec:
            containers:
            - name: vllm
              args:
                - --api-key=` + secret + `

                # Tuned in May.
                - --max-num-seqs
                - "8" # was 128
                - --enforce-eager
              env:
              - name: A
                value: "1"
              - {name: DEBUG, value: "1"}
              resources: {limits: {cpu: 0.5}}

# The end.
`

// live is the manifest as a cluster holds it, with pairs of text replaced.
func live(tb testing.TB, replacements ...string) *unstructured.Unstructured {
	tb.Helper()
	return objectOf(tb, strings.NewReplacer(replacements...).Replace(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: chat, namespace: serving}, spec: {replicas: 1,
  template: {spec: {containers: [{name: vllm, imagePullPolicy: Always, args: [--api-key=`+secret+`, --max-num-seqs, "8", --enforce-eager],
  env: [{name: A, value: "1"}, {name: DEBUG, value: "1"}], resources: {limits: {cpu: 500m}}}]}}}}`))
}

func everyChange(tb testing.TB) *unstructured.Unstructured {
	tb.Helper()
	return live(tb, `"8", --enforce-eager`, `"128", --seed=1, --port=1`, `, {name: DEBUG, value: "1"}`, "", "500m", `"4"`, "replicas: 1", "replicas: 3")
}

func folderOf(tb testing.TB, files map[string]string) string {
	tb.Helper()
	dir := tb.TempDir()
	for name, text := range files {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o750); err != nil {
			tb.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			tb.Fatal(err)
		}
	}
	return dir
}

func write(dir string, change func(*Checkout) error) error {
	c, err := Open(dir)
	if err != nil {
		return err
	}
	defer c.Close()
	if err = change(c); err == nil {
		_, _, err = c.Save(false)
	}
	return err
}

func read(dir, name string) string {
	data, _ := os.ReadFile(filepath.Join(dir, name))
	return string(data)
}

func TestPlainYAMLKeepsEveryOtherLine(t *testing.T) {
	want := strings.NewReplacer(
		`"8" # was`, `"128" # was`, "--enforce-eager\n", "--seed=1\n                - --port=1\n",
		"              - {name: DEBUG, value: \"1\"}\n", "", "cpu: 0.5}}\n", "cpu: \"4\"}}\n    replicas: 3\n",
	).Replace(manifest)
	for name, saved := range map[string]func(string) string{
		"clean":        func(s string) string { return s },
		"CRLF and BOM": func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") },
	} {
		dir := folderOf(t, map[string]string{"apps/chat.yml": saved(manifest), "chart/templates/x.yaml": "{{ if }}: [", ".git/chat.yaml": manifest})
		for range 2 {
			if err := write(dir, func(c *Checkout) error { return c.Edit("w", live(t), everyChange(t)) }); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(saved(want), read(dir, "apps/chat.yml")); diff != "" {
				t.Errorf("%s (-want +got):\n%s", name, diff)
			}
		}
	}
}

func TestAFileWithMixedLineEndsIsLeftAlone(t *testing.T) {
	mixed := strings.Replace(manifest, "\n", "\r\n", 2)
	dir := folderOf(t, map[string]string{"chat.yaml": mixed})
	err := write(dir, func(c *Checkout) error { return c.Edit("w", live(t), everyChange(t)) })
	if err == nil || !strings.Contains(err.Error(), "mixes CRLF and LF") || read(dir, "chat.yaml") != mixed {
		t.Errorf("got %v", err)
	}
}

func TestAnOverlayBuildsToTheChange(t *testing.T) {
	dir := folderOf(t, map[string]string{
		"base/chat.yaml": manifest, "base/kustomization.yaml": "resources: [chat.yaml]\n",
		"prod/kustomization.yaml": "# Production.\nresources:\n- ../base # shared\n",
	})
	prod := filepath.Join(dir, "prod")
	if err := write(prod, func(c *Checkout) error {
		return errors.Join(c.Edit("w", live(t), everyChange(t)),
			c.Add("w", objectOf(t, mitigation), objectOf(t, "{apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: w}, spec: {inFlightReq: {amount: 8}}}")))
	}); err != nil {
		t.Fatal(err)
	}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), prod)
	if err != nil || built.Size() != 4 {
		t.Fatalf("kustomize built %v: %v", built, err)
	}
	want := strings.Replace(asJSON(everyChange(t).Object["spec"]), `"imagePullPolicy":"Always",`, "", 1)
	if got, _ := built.Resources()[1].Map(); asJSON(got["spec"]) != want {
		t.Errorf("kustomize built\n%s, want\n%s", asJSON(got["spec"]), want)
	}
	if k := read(prod, "kustomization.yaml"); !strings.HasPrefix(k, "# Production.\nresources:\n- ../base # shared\n- w.yaml\n") || read(dir, "base/chat.yaml") != manifest {
		t.Errorf("the base was changed, or the kustomization is now:\n%s", k)
	}
}

func TestChartValues(t *testing.T) {
	const values = "# Values.\nmodels:\n  - name: chat\n    replicas: 2 # day time\n\n    extraArgs: [--max-num-seqs=8, --enforce-eager]\n    eager: true\nlimits:\n  cpu:\n"
	for _, c := range []struct{ at, field, from, to, old, next string }{
		{"models[0].replicas", "spec.replicas", "2", "4", "2 #", "4 #"},
		{"models[0].extraArgs", "--max-num-seqs", "8", "128", "=8", "=128"},
		{"models[0].extraArgs", "--enforce-eager", "true", "", ", --enforce-eager", ""},
		{"models[0].eager", "--enforce-eager", "true", "", "    eager: true\n", ""},
		{"models[name=chat].replicas", "spec.replicas", "2", "4", "2 #", "4 #"},
		{"limits.cpu", "resources.limits.cpu", "", "4", "cpu:\n", "cpu: 4\n"},
	} {
		dir := folderOf(t, map[string]string{"values.yaml": values})
		err := write(dir, func(checkout *Checkout) error {
			return checkout.SetValue("values.yaml", c.at, live(t), v1alpha1.Change{Field: c.field, From: c.from, To: c.to})
		})
		if diff := cmp.Diff(strings.Replace(values, c.old, c.next, 1), read(dir, "values.yaml")); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", c.at, err, diff)
		}
	}
	if err := write(folderOf(t, map[string]string{"values.yaml": values}), func(checkout *Checkout) error {
		return checkout.SetValue("values.yaml", "limits.cpus", live(t), v1alpha1.Change{Field: "resources.limits.cpu", To: "4"})
	}); err == nil || !strings.Contains(err.Error(), "no key cpus") {
		t.Errorf("a mistyped key gave %v", err)
	}
}

func TestACheckoutThatDoesNotFitIsLeftAlone(t *testing.T) {
	edit := func(c *Checkout) error { return c.Edit("w", live(t), everyChange(t)) }
	add := func(object string) func(*Checkout) error {
		return func(c *Checkout) error { return c.Add("w", objectOf(t, mitigation), objectOf(t, object)) }
	}
	withOverlay := map[string]string{"base/a.yaml": manifest, "base/kustomization.yaml": "resources: [a.yaml]", "prod/kustomization.yaml": "resources: [../base]"}
	for want, c := range map[string]struct {
		files  map[string]string
		change func(*Checkout) error
	}{
		"args[2] is not as the cluster has it": {map[string]string{"a.yaml": strings.Replace(manifest, `"8"`, `"16"`, 1)}, edit},
		"in both a.yaml and b.yaml":            {map[string]string{"a.yaml": manifest, "b.yaml": manifest}, edit},
		"neither a manifest":                   {map[string]string{"a.yaml": "kind: Service"}, edit},
		"YAML anchor":                          {map[string]string{"a.yaml": strings.Replace(manifest, "args:", "args: &args", 1)}, edit},
		"sets replicas itself":                 {map[string]string{"a.yaml": manifest, "kustomization.yaml": "resources: [a.yaml]\nreplicas: [{name: chat, count: 1}]"}, edit},
		"builds no Deployment/chat":            {map[string]string{"a.yaml": "{apiVersion: serving.kserve.io/v1beta1, kind: InferenceService, metadata: {name: chat}}", "kustomization.yaml": "resources: [a.yaml]"}, edit},
		"cannot build":                         {map[string]string{"kustomization.yaml": "resources: [absent.yaml]"}, edit},
		"does not hold the cluster's --max-num-seqs": {map[string]string{"a.yaml": "maxNumSeqs: 8"}, func(c *Checkout) error {
			return c.SetValue("a.yaml", "maxNumSeq", live(t), moreSequences)
		}},
		"would copy a secret": {map[string]string{"a.yaml": ""}, func(c *Checkout) error { return c.Add("w", objectOf(t, mitigation), live(t)) }},
		"a value that may be one": {map[string]string{"a.yaml": strings.Replace(manifest, "- name: vllm", "- name: vllm\n              command: [vllm, serve]", 1)}, func(c *Checkout) error {
			const serve = "name: vllm, command: [vllm, serve],"
			return c.Edit("w", live(t, "name: vllm,", serve), live(t, "name: vllm,", serve, "--enforce-eager", "--enforce-eager, --license=PRIVATE-LICENCE"))
		}},
		"rename or change Middleware": {map[string]string{"kustomization.yaml": "namePrefix: prod-\nresources: []"}, add("{apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: w}}")},
		"rename or change Service": {map[string]string{"kustomization.yaml": "labels: [{pairs: {app: chat}, includeSelectors: true}]\nresources: []"},
			add("{apiVersion: v1, kind: Service, metadata: {name: w}, spec: {selector: {a: b}}}")},
		"is made by InferenceService/chat": {map[string]string{"a.yaml": manifest}, func(c *Checkout) error {
			owned := live(t, "name: chat,", "name: chat, ownerReferences: [{kind: InferenceService, name: chat, controller: true}],")
			return c.Edit("w", owned, owned)
		}},
		"as inline Helm values are": {map[string]string{"a.yaml": "values: |\n  maxNumSeqs: 8\n"}, func(c *Checkout) error {
			return c.SetValue("a.yaml", "values.maxNumSeqs", live(t), moreSequences)
		}},
		"a base and its overlays": {withOverlay, edit},
		"name the overlay that":   {withOverlay, add("{apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: w}}")},
		"does not hold the cluster's": {map[string]string{"a.yaml": "n: " + secret}, func(c *Checkout) error {
			return c.SetValue("a.yaml", "n", live(t), v1alpha1.Change{Field: "spec.replicas", From: "2", To: "4"})
		}},
	} {
		dir := folderOf(t, c.files)
		if err := write(dir, c.change); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("got %v, want %q", err, want)
		}
		top, _ := filepath.Glob(filepath.Join(dir, "*.*"))
		if below, _ := filepath.Glob(filepath.Join(dir, "*", "*")); len(top)+len(below) != len(c.files) {
			t.Errorf("%s: the folder now holds %v and %v", want, top, below)
		}
		for name, text := range c.files {
			if read(dir, name) != text {
				t.Errorf("%s: %s was changed", want, name)
			}
		}
	}
}

// FuzzRender holds that any file is either refused, or reads as the edited tree.
func FuzzRender(f *testing.F) {
	for _, seed := range []string{manifest, "{spec: {}}", "--- {spec: {replicas: 1}}\n...\n", "? spec\n: replicas: 1\n", "spec:\n  note: |\n    a\n    # b\n", "a: \"\u2028\"\nspec:\n  replicas: 1\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := parseFile("f", []byte(text))
		if err != nil || len(file.documents) == 0 || merge(file.documents[len(file.documents)-1], live(t).Object, live(t, "replicas: 1", "replicas: 3").Object, "") != nil {
			return
		}
		if out, err := file.render(); err == nil {
			if again, err := parseFile("f", out); err != nil || textAt(again.documents[len(again.documents)-1], "spec", "replicas") != "3" {
				t.Errorf("%q became %q", text, out)
			}
		}
	})
}

func objectOf(tb testing.TB, text string) *unstructured.Unstructured {
	tb.Helper()
	o := &unstructured.Unstructured{}
	if err := sigsyaml.Unmarshal([]byte(text), o); err != nil {
		tb.Fatal(err)
	}
	return o
}
