package podpolicy

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// longestCalicoSelector bounds the recursion. It is four times what Calico's schema allows.
const longestCalicoSelector = 4096

const (
	calicoKey  = `([\w./-]+)`
	calicoText = `(?:"[^"]*"|'[^']*')`
)

var (
	errUnreadable = errors.New("the selector cannot be read")

	calicoQuoted     = regexp.MustCompile(calicoText)
	calicoHas        = regexp.MustCompile(`^has\(\s*` + calicoKey + `\s*\)`)
	calicoAll        = regexp.MustCompile(`^all\(\s*\)`)
	calicoComparison = regexp.MustCompile(`^` + calicoKey + `(?:\s*(==|!=)|\s+(contains|starts\s*with|ends\s*with))\s*(` + calicoText + `)`)
	calicoMembership = regexp.MustCompile(`^` + calicoKey + `\s+(not\s*)?in\s*\{((?:[\s,]|` + calicoText + `)*)\}`)
	// calicoUnknown matches the labels that Calico takes from a pod's namespace and service account.
	calicoUnknown = regexp.MustCompile(`pcns\.|pcsa\.|projectcalico\.org/serviceaccount`)

	calicoOperators = map[string]func(value, operand string) bool{
		"contains": strings.Contains, "startswith": strings.HasPrefix, "endswith": strings.HasSuffix,
		"==": func(value, operand string) bool { return value == operand },
	}
)

// readCalicoSelector reads an expression such as `app == 'chat' && !has(debug)`.
func readCalicoSelector(field any, namespace string) (selector, error) {
	text, _ := field.(string)
	if len(text) > longestCalicoSelector || calicoUnknown.MatchString(text) {
		return nil, errUnreadable
	}
	if strings.TrimSpace(text) == "" {
		text = "all()"
	}
	added := labels.Set{"projectcalico.org/namespace": namespace, "projectcalico.org/orchestrator": "k8s"}
	evaluate := func(pod labels.Set) (selects, valid bool) {
		e := calicoExpression{rest: text, labels: labels.Merge(pod, added)}
		selects = e.or()
		return selects, !e.invalid && strings.TrimSpace(e.rest) == ""
	}
	if _, valid := evaluate(nil); !valid {
		return nil, errUnreadable
	}
	return func(pod labels.Set) bool { selects, _ := evaluate(pod); return selects }, nil
}

// calicoExpression is evaluated as it is read, so no operand may be skipped.
type calicoExpression struct {
	rest    string
	labels  labels.Set
	invalid bool
}

func (e *calicoExpression) or() bool {
	holds := e.and()
	for e.take("||") {
		holds = e.and() || holds
	}
	return holds
}

func (e *calicoExpression) and() bool {
	holds := e.term()
	for e.take("&&") {
		holds = e.term() && holds
	}
	return holds
}

func (e *calicoExpression) term() bool {
	if e.take("!") {
		return !e.term()
	}
	if e.take("(") {
		holds := e.or()
		e.invalid = !e.take(")") || e.invalid
		return holds
	}
	if e.match(calicoAll) != nil {
		return true
	}
	if m := e.match(calicoHas); m != nil {
		return e.labels.Has(m[1])
	}
	if m := e.match(calicoComparison); m != nil {
		value, has := e.labels[m[1]]
		operator := strings.Join(strings.Fields(strings.Replace(m[2], "!", "=", 1)+m[3]), "")
		return (has && calicoOperators[operator](value, unquote(m[4]))) != (m[2] == "!=")
	}
	if m := e.match(calicoMembership); m != nil {
		value, has := e.labels[m[1]]
		return (has && slices.ContainsFunc(calicoQuoted.FindAllString(m[3], -1), func(item string) bool { return unquote(item) == value })) != (m[2] != "")
	}
	e.invalid = true
	return false
}

func (e *calicoExpression) take(token string) (found bool) {
	e.rest, found = strings.CutPrefix(strings.TrimSpace(e.rest), token)
	return found
}

func (e *calicoExpression) match(pattern *regexp.Regexp) []string {
	m := pattern.FindStringSubmatch(e.rest)
	if m != nil {
		e.rest = e.rest[len(m[0]):]
	}
	return m
}

// unquote needs no more, since Calico's strings have no escapes.
func unquote(text string) string { return text[1 : len(text)-1] }
