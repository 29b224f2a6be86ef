package report

import (
	"strings"
	"testing"

	"whyslow.dev/whyslow/api/v1alpha1"
)

func TestColourIsOnlyAddedOnRequest(t *testing.T) {
	inv := &v1alpha1.LatencyInvestigation{Status: v1alpha1.LatencyInvestigationStatus{Verdict: v1alpha1.VerdictHealthy}}
	for _, colour := range []bool{false, true} {
		var text strings.Builder
		if err := Text(&text, inv, Options{Colour: colour}); err != nil || strings.Contains(text.String(), "\x1b[32m") != colour {
			t.Errorf("colour %t gave %q, %v", colour, &text, err)
		}
	}
}
