package snapshot

import (
	"context"
	"os"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/investigate"
	"whyslow.dev/whyslow/internal/investigate/gather"
	"whyslow.dev/whyslow/internal/source/assemble"
	"whyslow.dev/whyslow/internal/source/recording"
	"whyslow.dev/whyslow/internal/workload"
)

type onlyKept []gather.Kept

func (k onlyKept) Since(context.Context, string, func(string) bool, time.Time) ([]gather.Kept, error) {
	return k, nil
}

func TestPodsSnapshotsAloneNameTheCause(t *testing.T) {
	const example = "../../examples/admission-limit"
	text, err := os.ReadFile(example + "/investigation.yaml")
	must(t, err)
	inv := &v1alpha1.LatencyInvestigation{}
	must(t, yaml.Unmarshal(text, inv))
	r, err := recording.ReadFolder(example)
	must(t, err)
	objects, err := workload.ParseObjects(r.Objects)
	must(t, err)

	byPod := map[string]given{}
	for _, s := range r.Series {
		if _, pod := assemble.PodOf(s.Labels); assemble.IsEngine(s.Name) {
			byPod[pod] = append(byPod[pod], s)
		}
	}
	var kept onlyKept
	for pod, series := range byPod {
		_, opened := stored(t, series, &evidence.Evidence{})
		kept = append(kept, gather.Kept{Name: pod, Pod: pod, Recording: opened})
	}
	from, to := investigate.Range(inv, inv.Spec.Window.End.Time)
	g, err := gather.Live{Reader: objects, Snapshots: kept}.Collect(t.Context(), gather.Request{Ref: investigate.Ref(inv), From: from, To: to})
	must(t, err)
	if status := investigate.Judge(inv, g.Evidence()).Status; len(status.Findings) == 0 || status.Findings[0].Cause != "AdmissionLimit" || len(g.Cited) != len(kept) {
		t.Errorf("got %s, citing %q: %s", status.Verdict, g.Cited, status.Summary)
	}
}
