package serverlog

import (
	"encoding/json"
	"strconv"
	"strings"
)

const maxNesting = 32

// python reads the repr of a Python value as the types of encoding/json. An object, Name(key=value), becomes a map,
// and an enum its member's name. What it does not understand becomes nil.
type python struct {
	rest   string
	broken bool
}

// parsePython reports false for a value that was cut short.
func parsePython(repr string) (map[string]any, bool) {
	p := python{rest: repr}
	object, isMap := p.value(0).(map[string]any)
	return object, isMap && !p.broken
}

func (p *python) take(token string) bool {
	var found bool
	p.rest, found = strings.CutPrefix(strings.TrimLeft(p.rest, " "), token)
	return found
}

func (p *python) until(stops string) string {
	end := strings.IndexAny(p.rest, stops)
	if end < 0 {
		p.broken, end = true, len(p.rest)
	}
	token := p.rest[:end]
	p.rest = p.rest[end:]
	return strings.TrimSpace(token)
}

func (p *python) value(depth int) any {
	switch {
	case depth > maxNesting:
		p.broken = true
		return nil
	case p.take("'"):
		return p.quoted('\'')
	case p.take(`"`):
		return p.quoted('"')
	case p.take("{"):
		return p.collection("}", depth)
	case p.take("["):
		return p.collection("]", depth)
	case p.take("("):
		return p.collection(")", depth)
	case p.take("<"):
		name, _, isEnum := strings.Cut(p.until(">"), ":")
		if p.take(">"); !isEnum {
			return nil
		}
		return name[strings.LastIndexByte(name, '.')+1:]
	}
	word := p.until(",:=()]}")
	switch {
	case p.take("("):
		return p.collection(")", depth)
	case word == "None", word == "null":
		return nil
	case strings.EqualFold(word, "true"), strings.EqualFold(word, "false"):
		return strings.EqualFold(word, "true")
	case json.Valid([]byte(word)):
		return json.Number(word)
	}
	return word
}

// collection is a map if any element has a key, or if it is {}; otherwise it is a list.
func (p *python) collection(closer string, depth int) any {
	object, list := map[string]any{}, []any{}
	keyed := false
	for !p.broken && !p.take(closer) {
		element := p.value(depth + 1)
		if p.take(":") || p.take("=") {
			key, isText := element.(string)
			if value := p.value(depth + 1); isText && value != nil {
				object[key] = value
			}
			keyed = true
		} else {
			list = append(list, element)
		}
		if !p.take(",") && !strings.HasPrefix(p.rest, closer) {
			p.broken = true
		}
	}
	if keyed || closer == "}" && len(list) == 0 {
		return object
	}
	return list
}

func (p *python) quoted(quote byte) string {
	var s strings.Builder
	for p.rest != "" && p.rest[0] != quote {
		c, _, rest, err := strconv.UnquoteChar(p.rest, quote)
		if err != nil {
			break
		}
		s.WriteRune(c)
		p.rest = rest
	}
	p.broken = !p.take(string(quote)) || p.broken
	return s.String()
}
