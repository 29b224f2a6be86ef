package checkout

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"whyslow.dev/whyslow/api/v1alpha1"
)

var moreSequences = v1alpha1.Change{Field: "--max-num-seqs", From: "8", To: "128"}

func TestTheLineThatHoldsTheValueIsEditedBeforeAPatchIsStacked(t *testing.T) {
	const target = "  target: {kind: Deployment, name: chat}\n"
	for name, c := range map[string]struct{ patches, file string }{
		"a merge patch": {"- path: args.yaml\n", `{apiVersion: apps/v1, kind: Deployment, metadata: {name: chat}, spec: {template: {spec: {containers: [{name: vllm,
  args: [--api-key=` + secret + `, --max-num-seqs, "8", --enforce-eager]}]}}}}`},
		"a JSON patch":    {"- path: args.yaml\n" + target, "- op: replace\n  path: /spec/template/spec/containers/0/args/2\n  value: \"8\"\n"},
		"an inline patch": {"- patch: |\n    - op: replace\n      path: /spec/template/spec/containers/0/args/2\n      value: \"8\"\n" + target, ""},
	} {
		files := map[string]string{
			"base/chat.yaml": strings.Replace(manifest, `"8"`, `"256"`, 1), "base/kustomization.yaml": "resources: [chat.yaml]\n",
			"prod/kustomization.yaml": "resources: [../base]\npatches:\n" + c.patches, "prod/args.yaml": c.file,
		}
		dir := folderOf(t, files)
		prod := filepath.Join(dir, "prod")
		if err := write(prod, func(c *Checkout) error { return c.Edit("w", live(t), live(t, `"8"`, `"128"`)) }); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		entries, _ := os.ReadDir(prod)
		if text := read(prod, "kustomization.yaml") + read(prod, "args.yaml"); len(entries) != 2 || strings.Contains(text, `"8"`) || !strings.Contains(text, `"128"`) {
			t.Errorf("%s: the overlay has %v, with:\n%s", name, entries, text)
		}
	}
}

func TestAChartIsRenderedToCheckThePath(t *testing.T) {
	const values = "maxNumSeqs: 8\nunused: 8\n"
	for at, want := range map[string]string{"maxNumSeqs": "", "maxNumSeq": "renders no change", "unused": "renders no change"} {
		dir := folderOf(t, map[string]string{
			"Chart.yaml": "{apiVersion: v2, name: chat, version: 1.0.0}", "values.yaml": values, "prod.yaml": "unused: 8\n",
			"templates/chat.yaml": "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: {{ .Release.Name }}\n" +
				`spec: {template: {spec: {containers: [{name: vllm, image: vllm/vllm-openai, args: [m, "--max-num-seqs={{ .Values.maxNumSeqs }}"]}]}}}`,
		})
		err := write(dir, func(c *Checkout) error { return c.SetValue("prod.yaml", at, live(t), moreSequences) })
		if got := read(dir, "prod.yaml"); want == "" && (err != nil || got != "unused: 8\nmaxNumSeqs: 128\n") ||
			want != "" && (err == nil || !strings.Contains(err.Error(), want) || got != "unused: 8\n") {
			t.Errorf("%s: %v, and the values are %q", at, err, got)
		}
	}
}

func TestAFlagInAScriptIsEditedThereAndTheDiffHoldsNoSecret(t *testing.T) {
	const values = "args:\n  - -c\n  - vllm serve m --api-key " + secret + " --max-num-seqs 8\n"
	for _, at := range []string{"args", "args[1]"} {
		c, err := Open(folderOf(t, map[string]string{"values.yaml": values}))
		if err == nil {
			defer c.Close()
			err = c.SetValue("values.yaml", at, live(t), moreSequences)
		}
		if err != nil {
			t.Fatal(err)
		}
		_, diff, err := c.Save(true)
		if err != nil || strings.Contains(diff, secret) || strings.Count(diff, "\n+  - vllm serve m") != 1 || !strings.HasSuffix(diff, " --max-num-seqs 128\n") || read(c.dir, "values.yaml") != values {
			t.Errorf("%s: %v, and the diff is:\n%s", at, err, diff)
		}
	}
}

func TestADiffShowsOnlyValuesThatAreKnownToBeHarmless(t *testing.T) {
	const template = `{spec: {containers: [{name: vllm, image: vllm/vllm-openai, env: [{name: SEAT, value: PRIVATE-SEAT}], ` +
		`args: [org/model, --api-key=PRIVATE-KEY, --license=PRIVATE-LICENCE, '--hf-overrides={"owner": "PRIVATE-OWNER"}', --dtype=bfloat16, --max-num-seqs=8]}]}}`
	for _, text := range []string{
		"{apiVersion: apps/v1, kind: Deployment, metadata: {name: chat}, spec: {template: " + template + "}}",
		"{apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, metadata: {name: chat}, spec: {leaderWorkerTemplate: {workerTemplate: " + template + "}}}",
	} {
		c, err := Open(folderOf(t, map[string]string{"a.yaml": text + "\n"}))
		if err == nil {
			defer c.Close()
			err = c.Edit("w", objectOf(t, text), objectOf(t, strings.Replace(text, "seqs=8", "seqs=64", 1)))
		}
		if err != nil {
			t.Fatal(err)
		}
		if _, diff, err := c.Save(true); err != nil || strings.Contains(diff, "PRIVATE") || !strings.Contains(diff, "--dtype=bfloat16, --max-num-seqs=64") || !strings.Contains(diff, "org/model") {
			t.Errorf("%v, and the diff is:\n%s", err, diff)
		}
	}
}

func TestAValueThatTwoWorkloadsShareIsLeftAlone(t *testing.T) {
	const deployment = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: NAME}\nspec:\n  replicas: {{ .Values.count }}\n"
	dir := folderOf(t, map[string]string{
		"Chart.yaml": "{apiVersion: v2, name: chat, version: 1.0.0}", "values.yaml": "count: 1\n",
		"templates/a.yaml": strings.Replace(deployment, "NAME", "chat", 1), "templates/b.yaml": strings.Replace(deployment, "NAME", "other", 1),
	})
	err := write(dir, func(c *Checkout) error {
		return c.SetValue("values.yaml", "count", live(t), v1alpha1.Change{Field: "spec.replicas", From: "1", To: "6"})
	})
	if err == nil || !strings.Contains(err.Error(), "Deployment/other too") {
		t.Errorf("got %v", err)
	}
}

func TestTheDiffOfAConfigMapHoldsNoSecret(t *testing.T) {
	for _, file := range []string{`"api-key: PRIVATE-1\nmax-num-seqs: 8\n"`, "vllm serve m --api-key PRIVATE-2 --license PRIVATE-3 --max-num-seqs 8"} {
		text := "kind: ConfigMap\napiVersion: v1\nmetadata: {name: launch}\ndata:\n  file: " + file + "\n"
		c, err := Open(folderOf(t, map[string]string{"a.yaml": text}))
		if err == nil {
			defer c.Close()
			err = c.Edit("w", objectOf(t, text), objectOf(t, strings.Replace(text, " 8", " 64", 1)))
		}
		if err != nil {
			t.Fatal(err)
		}
		if _, diff, err := c.Save(true); err != nil || strings.Contains(diff, "PRIVATE") || !strings.Contains(diff, " 64") {
			t.Errorf("%v, and the diff is:\n%s", err, diff)
		}
	}
}

func TestAPatchThatWouldDoMoreThanTheChangeIsRefused(t *testing.T) {
	for want, text := range map[string]string{
		"would repeat a whole file": `{apiVersion: v1, kind: ConfigMap, metadata: {name: launch}, data: {file: "api-key: PRIVATE\nmax-num-seqs: 8\n"}}`,
		"no edit makes": `{apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, metadata: {name: chat},
  spec: {leaderWorkerTemplate: {workerTemplate: {spec: {containers: [{name: vllm, image: vllm/vllm-openai, args: [m, "--max-num-seqs 8"]}]}}}}}`,
	} {
		dir := folderOf(t, map[string]string{"base/a.yaml": text, "base/kustomization.yaml": "resources: [a.yaml]", "prod/kustomization.yaml": "resources: [../base]"})
		err := write(dir+"/prod", func(c *Checkout) error {
			return c.Edit("w", objectOf(t, text), objectOf(t, strings.Replace(text, " 8", " 64", 1)))
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
