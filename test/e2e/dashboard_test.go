package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"whyslow.dev/whyslow/hack/scenario"
)

func TestEvidenceEveryQueryOfTheDashboardHasAnAnswer(t *testing.T) {
	s := newSite(t)
	s.deploy(scenario.Service{Scraped: true})
	s.clients.Send(usualLoad)
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct{ Targets []struct{ Expr string } }
	}
	text, err := os.ReadFile("../../config/monitoring/dashboard.json")
	s.Must(err)
	s.Must(json.Unmarshal(text, &dashboard))
	var queries []string
	for _, variable := range dashboard.Templating.List {
		if inner, ok := strings.CutPrefix(variable.Query, "label_values("); ok {
			selector, label, _ := strings.Cut(strings.TrimSuffix(inner, ")"), ", ")
			queries = append(queries, fmt.Sprintf(`count by (%s) (%s)`, label, selector))
		}
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	if len(queries) < len(dashboard.Panels) {
		t.Fatalf("only %d queries were found", len(queries))
	}
	fill := strings.NewReplacer("$namespace", s.Name, "$model", ".*", "$__rate_interval", "1m")
	for _, query := range queries {
		s.Await(func() error {
			answer, err := s.Request(http.MethodGet, prometheusURL+"/api/v1/query?query="+url.QueryEscape(fill.Replace(query)))
			if err == nil && (!strings.Contains(answer, `"value"`) || strings.Contains(answer, "NaN")) {
				return fmt.Errorf("%s gives %s", query, answer)
			}
			return err
		})
	}
}
