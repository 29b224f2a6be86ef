package compat

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// keywords are a field's schema without its children and its description.
type keywords = map[string]any

// fields maps paths, such as Mitigation/v1alpha1.spec.action, to their keywords.
type fields map[string]keywords

func (f fields) add(path string, schema keywords) {
	properties, _ := schema["properties"].(keywords)
	for name, child := range properties {
		f.add(path+"."+name, child.(keywords))
	}
	for _, key := range []string{"items", "additionalProperties"} {
		if child, ok := schema[key].(keywords); ok {
			f.add(path+"[]", child)
		}
	}
	// A rule's message may be reworded.
	var rules []any
	for _, validation := range list(schema["x-kubernetes-validations"]) {
		rules = append(rules, validation.(keywords)["rule"])
	}
	if rules != nil {
		schema["rules"] = rules
	}
	for _, key := range []string{"properties", "items", "additionalProperties", "description", "x-kubernetes-validations"} {
		delete(schema, key)
	}
	f[path] = schema
}

func list(value any) []any {
	items, _ := value.([]any)
	return items
}

func servedFields(t *testing.T) fields {
	t.Helper()
	all := fields{}
	paths, _ := filepath.Glob(filepath.Join(root, "config/crd/bases/*.yaml"))
	for _, path := range paths {
		var crd struct {
			Spec struct {
				Group, Scope string
				Names        keywords
				Versions     []struct {
					Name   string
					Served bool
					Schema struct{ OpenAPIV3Schema keywords }
				}
			}
		}
		must(t, yaml.Unmarshal(read(t, path), &crd))
		kind := fmt.Sprint(crd.Spec.Names["kind"])
		all[kind] = keywords{"group": crd.Spec.Group, "scope": crd.Spec.Scope}
		maps.Copy(all[kind], crd.Spec.Names)
		for _, version := range crd.Spec.Versions {
			if version.Served {
				all.add(kind+"/"+version.Name, version.Schema.OpenAPIV3Schema)
			}
		}
	}
	return all
}

// breaks lists the changes after which a stored object or a manifest might be refused, pruned or read differently.
func breaks(before, after fields) (found []string) {
	for path, was := range before {
		is, ok := after[path]
		if !ok {
			found = append(found, path+" is gone")
			continue
		}
		both := maps.Clone(was)
		maps.Copy(both, is)
		for key := range both {
			if !compatible(key, was[key], is[key]) {
				found = append(found, fmt.Sprintf("%s: %s was %v and is %v", path, key, was[key], is[key]))
			}
		}
	}
	slices.Sort(found)
	return found
}

func compatible(key string, was, is any) bool {
	within := func(some, all any) bool {
		return !slices.ContainsFunc(list(some), func(item any) bool { return !slices.Contains(list(all), item) })
	}
	switch {
	case reflect.DeepEqual(was, is):
		return true
	case key == "required", key == "rules":
		return within(is, was)
	case key == "shortNames", key == "categories":
		return within(was, is)
	case key == "enum":
		return is == nil || was != nil && within(was, is)
	case key == "pattern":
		return is == nil
	case strings.HasPrefix(key, "max"):
		return is == nil || was != nil && is.(float64) > was.(float64)
	case strings.HasPrefix(key, "min"):
		return is == nil || was != nil && is.(float64) < was.(float64)
	}
	return false
}

func TestNoCRDHasABreakingChange(t *testing.T) {
	now := servedFields(t)
	eachRelease(t, "crds.json", func(path string) { writeJSON(t, path, now) }, func(t *testing.T, path string) {
		t.Helper()
		var before fields
		must(t, json.Unmarshal(read(t, path), &before))
		for _, change := range breaks(before, now) {
			t.Error(change)
		}
	})
}

func TestWhichChangesBreak(t *testing.T) {
	parse := func(text string) fields {
		var schema keywords
		must(t, yaml.Unmarshal([]byte(text), &schema))
		f := fields{}
		f.add("Kind/v1", schema)
		return f
	}
	for _, c := range []struct {
		narrow, wide string
		either       bool
	}{
		{narrow: `{}`, wide: `properties: {description: {type: string}}`},
		{narrow: `items: {}`, wide: `items: {properties: {a: {}}}`},
		{narrow: `required: [a, b]`, wide: `required: [a]`},
		{narrow: `enum: [A]`, wide: `enum: [A, B]`},
		{narrow: `enum: [A]`, wide: `{}`},
		{narrow: `maxLength: 5`, wide: `maxLength: 6`},
		{narrow: `maxItems: 5`, wide: `{}`},
		{narrow: `minimum: 2`, wide: `minimum: 1`},
		{narrow: `pattern: a`, wide: `description: anything`},
		{narrow: `x-kubernetes-validations: [{rule: a}, {rule: b}]`, wide: `x-kubernetes-validations: [{rule: a, message: new}]`},
		{narrow: `type: string`, wide: `type: integer`, either: true},
		{narrow: `default: 1`, wide: `default: 2`, either: true},
		{narrow: `x-kubernetes-list-type: set`, wide: `{}`, either: true},
	} {
		if len(breaks(parse(c.wide), parse(c.narrow))) == 0 {
			t.Errorf("from %s to %s passed", c.wide, c.narrow)
		}
		if found := breaks(parse(c.narrow), parse(c.wide)); len(found) > 0 != c.either {
			t.Errorf("from %s to %s: %q", c.narrow, c.wide, found)
		}
	}
}
