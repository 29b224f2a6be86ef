package action

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"whyslow.dev/whyslow/api/v1alpha1"
)

// The purposes of a replaced field.
const (
	forAction   = "Action"
	forRollout  = "Rollout"
	forPause    = "Pause"
	forFlag     = "Flag"
	forRestart  = "Restart"
	forSetting  = "Setting"
	forDefaults = "Defaults"
)

// at gives the value at a path, and the zero value where there is none of that type.
func at[T any](tree any, path ...string) T {
	if o, ok := tree.(*object); ok && o != nil {
		tree = o.Object
	}
	for _, key := range path {
		fields, _ := tree.(map[string]any)
		tree = fields[key]
	}
	value, _ := tree.(T)
	return value
}

// put sets the value at a path, or for nil removes it along with any map that is then empty.
func put(o *object, value any, path ...string) {
	if value != nil {
		_ = unstructured.SetNestedField(o.Object, value, path...) // The schema makes each parent a map.
		return
	}
	unstructured.RemoveNestedField(o.Object, path...)
	if parent := path[:len(path)-1]; len(parent) > 1 && len(at[map[string]any](o, parent...)) == 0 {
		put(o, nil, parent...)
	}
}

func encode(value any) string {
	if value == nil {
		return ""
	}
	text, _ := json.Marshal(value) // It came from JSON.
	return string(text)
}

func decode(text string) (value any) {
	_ = kjson.Unmarshal([]byte(text), &value) // An empty text is no value.
	return value
}

// change sets a field that holds no secret, and describes that.
func (p *planner) change(o *object, value any, path ...string) *Write {
	shown := func(value any) string {
		if text, ok := value.(string); ok {
			return text
		}
		return encode(value)
	}
	w := p.edit(o, v1alpha1.Change{Field: strings.Join(path, "."), From: shown(at[any](o, path...)), To: shown(value)})
	put(w.After, value, path...)
	return w
}

// replace is change, and records the earlier value for restore.
func (p *planner) replace(o *object, purpose string, value any, path ...string) {
	if previous := encode(at[any](o, path...)); previous != encode(value) {
		p.remember(v1alpha1.ReplacedField{Object: referenceTo(o), Path: path, Purpose: purpose, Previous: previous, Written: encode(value), UID: o.GetUID()})
		p.change(o, value, path...)
	}
}

// remember keeps the first earlier value of a field that the action writes more than once.
func (p *planner) remember(field v1alpha1.ReplacedField) {
	same := func(f v1alpha1.ReplacedField) bool {
		return f.Object == field.Object && slices.Equal(f.Path, field.Path)
	}
	if i := slices.IndexFunc(p.Inherited, same); i >= 0 && p.Inherited[i].Written == field.Previous {
		field.Previous = p.Inherited[i].Previous
	}
	fields := p.Plan.Record.Fields
	i := slices.IndexFunc(fields, same)
	if i < 0 {
		p.Plan.Record.Fields = append(p.Plan.Record.Fields, field)
		return
	}
	if fields[i].Written == field.Previous {
		field.Previous = fields[i].Previous
	}
	fields[i] = field
}

// replaced is a recorded field that still holds what was written.
type replaced struct {
	v1alpha1.ReplacedField
	object *object
}

func (p *planner) stillReplaced(ctx context.Context, purpose string) ([]replaced, error) {
	var fields []replaced
	for _, f := range p.Request.Record.Fields {
		if f.Purpose != purpose {
			continue
		}
		o, err := p.lookUp(ctx, f.Object)
		if err != nil {
			return nil, err
		}
		switch value := encode(at[any](o, f.Path...)); {
		case o == nil || f.UID != "" && f.UID != o.GetUID():
			p.skip(purpose, "%s was deleted or replaced", f.Object)
		case value == f.Written:
			fields = append(fields, replaced{f, o})
		// A limit holds the floor only as a precaution, and a scale-out may have taken it over.
		case value != f.Previous && (p.Action.RateLimit == nil || !isFloor(f)):
			p.skip(purpose, "%s of %s was changed by someone else", strings.Join(f.Path, "."), f.Object)
		}
	}
	return fields, nil
}

// skip notes a part of the change itself that the undo leaves alone.
func (p *planner) skip(purpose, format string, args ...any) {
	if note := fmt.Sprintf(format, args...); (purpose == forAction || purpose == forSetting) && !slices.Contains(p.Skipped, note) {
		p.Skipped = append(p.Skipped, note)
	}
}

// restore puts back the fields of one purpose that nobody has changed since.
func (p *planner) restore(ctx context.Context, purpose string) error {
	fields, err := p.stillReplaced(ctx, purpose)
	for _, f := range fields {
		p.change(f.object, decode(f.Previous), f.Path...)
	}
	return err
}
