package action

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// match is one entry of the matches of an HTTPRoute's rule.
type match map[string]any

func (m match) path() (kind, value string) {
	return cmp.Or(at[string](m["path"], "type"), "PathPrefix"), cmp.Or(at[string](m["path"], "value"), "/")
}

func within(path, prefix string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(prefix, "/")+"/")
}

// narrowed adds the action's conditions to a match. It returns nil where no request can meet both.
func (a separateTraffic) narrowed(original match) match {
	m := match(runtime.DeepCopyJSON(original))
	switch kind, path := m.path(); {
	case a.PathPrefix == "", kind != "RegularExpression" && within(path, a.PathPrefix):
	case kind == "PathPrefix" && within(a.PathPrefix, path):
		m["path"] = map[string]any{"type": kind, "value": a.PathPrefix}
	default:
		return nil
	}
	if a.Header == nil {
		return m
	}
	if header := m.header(a.Header.Name); header == nil {
		m["headers"] = append(at[[]any](m["headers"]), map[string]any{"type": "Exact", "name": a.Header.Name, "value": a.Header.Value})
	} else if at[string](header, "value") != a.Header.Value {
		return nil
	}
	return m
}

func (m match) header(name string) any {
	headers := at[[]any](m["headers"])
	if i := slices.IndexFunc(headers, func(h any) bool { return strings.EqualFold(at[string](h, "name"), name) }); i >= 0 {
		return headers[i]
	}
	return nil
}

// compare orders matches by the Gateway API's precedence: the greater wins a request that meets both.
func (m match) compare(other match) int {
	rank := func(m match) []int {
		kind, path := m.path()
		return []int{strings.Count(kind, "Exact"), len(path), min(len(at[string](m["method"])), 1), len(at[[]any](m["headers"])), len(at[[]any](m["queryParams"]))}
	}
	return slices.Compare(rank(m), rank(other))
}

// overlaps reports that one request might meet both.
func (m match) overlaps(other match) bool {
	kind, path := m.path()
	otherKind, otherPath := other.path()
	if kind != "RegularExpression" && otherKind != "RegularExpression" && !within(path, otherPath) && !within(otherPath, path) {
		return false
	}
	return !slices.ContainsFunc(at[[]any](m["headers"]), func(h any) bool {
		rival := other.header(at[string](h, "name"))
		return rival != nil && at[string](rival, "value") != at[string](h, "value") && !strings.Contains(at[string](h, "type")+at[string](rival, "type"), "Regular")
	})
}

// placed is a match, its narrowed copy if its rule gets one, and where it stands.
type placed struct {
	route            *object
	rule             int
	original, copied match
}

// overtakes reports that the copy would win requests that the rival won from its original, and that the rival's own copy does not win back.
// A tie goes to the earlier rule, and between routes it may go either way.
func (m placed) overtakes(rival placed) bool {
	if m.copied == nil || m.route == rival.route && m.rule == rival.rule {
		return false
	}
	beats := func(a, b match) bool {
		return a.compare(b) > 0 || a.compare(b) == 0 && (m.route != rival.route || rival.rule < m.rule)
	}
	return m.copied.overlaps(rival.original) && beats(rival.original, m.original) && m.copied.compare(rival.original) >= 0 &&
		(rival.copied == nil || !beats(rival.copied, m.copied))
}

// sharesAHost reports routes whose rules compete. Between different hostnames, the more specific wins whatever the rules.
func sharesAHost(a, b *object) bool {
	share := func(list string, same func(x, y any) bool) bool {
		ours, theirs := at[[]any](a, "spec", list), at[[]any](b, "spec", list)
		return len(ours)+len(theirs) == 0 || slices.ContainsFunc(ours, func(x any) bool {
			return slices.ContainsFunc(theirs, func(y any) bool { return same(x, y) })
		})
	}
	// A parent with no section or port has every listener.
	sameListener := func(x, y any) bool {
		sameNamespace := cmp.Or(at[string](x, "namespace"), a.GetNamespace()) == cmp.Or(at[string](y, "namespace"), b.GetNamespace())
		return sameNamespace && !slices.ContainsFunc([]string{"name", "sectionName", "port"}, func(key string) bool {
			return at[any](x, key) != nil && at[any](y, key) != nil && at[any](x, key) != at[any](y, key)
		})
	}
	return len(at[[]any](a, "spec", "parentRefs")) > 0 && share("parentRefs", sameListener) && share("hostnames", func(x, y any) bool { return x == y })
}
