// Command apidoc writes docs/api.md from the generated CRDs. It runs in the root of the clone.
package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "apidoc:", err)
		os.Exit(1)
	}
}

func run() error {
	paths, err := filepath.Glob("config/crd/bases/*.yaml")
	if err != nil {
		return err
	}
	var index, body strings.Builder
	for _, path := range paths {
		var crd apiextensions.CustomResourceDefinition
		data, err := os.ReadFile(path)
		if err == nil {
			err = yaml.Unmarshal(data, &crd)
		}
		if err != nil {
			return err
		}
		names, schema := crd.Spec.Names, crd.Spec.Versions[0].Schema.OpenAPIV3Schema
		fmt.Fprintf(&index, "| [%s](#%s) | %s | %s |\n", names.Kind, strings.ToLower(names.Kind), crd.Spec.Scope, strings.Join(names.ShortNames, ", "))
		fmt.Fprintf(&body, "\n## %s\n\n%s\n\n| Field | Type | Meaning |\n|---|---|---|\n", names.Kind, oneLine(schema.Description))
		for _, own := range []string{"apiVersion", "kind", "metadata"} {
			delete(schema.Properties, own)
		}
		writeFields(&body, "", schema)
	}
	return os.WriteFile("docs/api.md", []byte("<!-- Generated from api/v1alpha1 by make generate. Do not edit. -->\n# API reference\n\n"+
		"Every kind is in `whyslow.dev/v1alpha1`.\n\n| Kind | Scope | Short name |\n|---|---|---|\n"+index.String()+body.String()), 0o644)
}

// standard names the fields whose insides Kubernetes documents.
var standard = []string{"conditions", "selector", "namespaceSelector"}

func writeFields(out *strings.Builder, prefix string, schema *apiextensions.JSONSchemaProps) {
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		field, path, kind := schema.Properties[name], prefix+name, schema.Properties[name].Type
		inner := &field
		if field.Items != nil {
			inner, path, kind = field.Items.Schema, path+"[]", "list of "+field.Items.Schema.Type
		}
		facts := []string{kind}
		if slices.Contains(schema.Required, name) {
			facts = append(facts, "required")
		}
		if field.Default != nil && prefix != "" {
			facts = append(facts, "default `"+string(field.Default.Raw)+"`")
		}
		fmt.Fprintf(out, "| `%s` | %s | %s |\n", path, strings.Join(facts, ", "), oneLine(field.Description))
		if !slices.Contains(standard, name) {
			writeFields(out, path+".", inner)
		}
	}
}

func oneLine(text string) string {
	return strings.NewReplacer("|", `\|`, "<", "&lt;").Replace(strings.Join(strings.Fields(text), " "))
}
