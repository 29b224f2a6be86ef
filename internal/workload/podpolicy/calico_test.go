package podpolicy

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
)

var calicoPod = labels.Set{"app": "chat", "app.kubernetes.io/part-of": "llm", "empty": ""}

var calicoSelectors = map[string]bool{
	"": true, " all( ) ": true, "!all()": false,
	`app == "chat"`: true, "app=='other'": false, "app != 'chat'": false, "absent != 'x'": true, "absent == ''": false, "empty == ''": true,
	"has(app.kubernetes.io/part-of)": true, "! has( absent )": true, "!!has(absent)": false,
	`app in {'a', "chat",}`: true, "app in {}": false, "app in {'}', 'chat'}": true, "absent in {''}": false,
	"app not in {'chat'}": false, "absent notin {'x'}": true,
	"app contains 'ha'": true, "app starts with 'ha'": false, "app ends  with 'at'": true, "absent contains ''": false,
	"has(app) || has(a) && has(b)": true, "(has(app) || has(a)) && has(b)": false, "has(a) && has(b) || app != '||'": true,
	"projectcalico.org/namespace == 'serving' && projectcalico.org/orchestrator == 'k8s'": true,
}

func TestCalicoSelectors(t *testing.T) {
	for text, want := range calicoSelectors {
		if selects, err := readCalicoSelector(text, "serving"); err != nil || selects(calicoPod) != want {
			t.Errorf("%q should give %t: %v", text, want, err)
		}
	}
	for _, text := range []string{
		"app", "app = 'chat'", "app == chat", "(all()", "all())", "all() &&", "global()", "appin {'a'}",
		"projectcalico.org/serviceaccount == 'chat'", strings.Repeat("!", longestCalicoSelector) + "all()",
	} {
		if _, err := readCalicoSelector(text, "serving"); err == nil {
			t.Errorf("%.50q was read", text)
		}
	}
}

func FuzzCalicoSelector(f *testing.F) {
	for text := range calicoSelectors {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		selects, err := readCalicoSelector(text, "serving")
		if err != nil || strings.TrimSpace(text) == "" || len(text) > longestCalicoSelector/2 {
			return
		}
		if opposite, err := readCalicoSelector("!("+text+")", "serving"); err != nil || opposite(calicoPod) == selects(calicoPod) {
			t.Errorf("the negation of %q is not its opposite: %v", text, err)
		}
	})
}
