package experiment

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestTheAPIServerRefusesAnUnfairSpec(t *testing.T) {
	f := newFixture(t, usualPod)
	changing := func(change string) string { return predicted + usualLoad + ", change: {" + change + "}" }
	for spec, want := range map[string]string{
		changing(`flag: {name: --a}, image: b`):                          "exactly one change",
		changing(""):                                                     "exactly one change",
		changing(`flag: {name: "--a=1"}`):                                "one long flag",
		changing(`env: {name: "A B"}`):                                   "one variable",
		changing(`resource: {name: cpu}`):                                "like limits.cpu",
		moreSeqs + usualLoad + ", repetitions: 2":                        "at least 3",
		usualSpec + ", capacity: {}":                                     "either change or capacity",
		usualLoad + ", change: {image: a}":                               "needs a hypothesis and a prediction",
		predicted + usualLoad + ", capacity: {}":                         "has no prediction",
		usualSpec + ", quality: {}":                                      "either goldenSet or job",
		usualSpec + ", startTimeout: 1d":                                 "startTimeout must be",
		moreSeqs + "load: {}":                                            "either classes or trace",
		strings.Replace(usualSpec, "{cl", "{duration: 0s, cl", 1):        "duration must be",
		strings.Replace(usualSpec, "TTFT", "Goodput, statistic: p95", 1): "no statistic",
	} {
		f.want(fmt.Sprint(admin.Create(t.Context(), object(f.namespace, experimentYAML(spec)), client.DryRunAll)), want)
	}
	exp := f.create(experimentYAML(usualSpec))
	f.want(fmt.Sprint(admin.Patch(t.Context(), exp, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"prediction": {"metric": "E2E"}}}`)))), "cannot be changed")
}
