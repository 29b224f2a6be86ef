package snapshot

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"whyslow.dev/whyslow/api/v1alpha1"
)

func TestSurplus(t *testing.T) {
	reasons := map[byte]v1alpha1.SnapshotReason{'d': v1alpha1.SnapshotDeleted, 'c': v1alpha1.SnapshotCrashed, 'o': v1alpha1.SnapshotOOMKilled, 'i': v1alpha1.SnapshotInvestigation, 'm': v1alpha1.SnapshotMitigation,
		'n': v1alpha1.SnapshotEvictedByNode, 'r': v1alpha1.SnapshotRequested}
	// A name is a workload, a pod, a reason and a number, then a star if it is cited. They are a minute apart, oldest first.
	// The workload X has a namespace of its own.
	for name, c := range map[string]struct {
		entries, gone string
		maxAge        time.Duration
		clusterBytes  int
	}{
		"within the limits":                     {entries: "Aad1 Abd1 Acd1 Bdd1"},
		"the oldest goes":                       {entries: "Bzd1 Aad1 Abd1 Acd1 Add1", gone: "Aad1"},
		"the cited stay":                        {entries: "Aai1* Abm1 Acd1 Add1", gone: "Acd1"},
		"the cited count too":                   {entries: "Aai1* Abi1* Aci1* Add1", gone: "Aai1*"},
		"a crash loop keeps its ends":           {entries: "Aac1 Aac2 Aac3 Aac4 Abd1 Acd1", gone: "Aac2 Aac3 Abd1"},
		"and each of its reasons":               {entries: "Aac1 Aao1 Aac2 Aac3", gone: "Aac2"},
		"even where it is all cited":            {entries: "Aac1* Aac2* Aac3* Abi1*", gone: "Aac2*"},
		"a retry replaces the attempt":          {entries: "Aad1 Aad2 Aad3", gone: "Aad1 Aad2"},
		"age spares nothing":                    {entries: "Aai1* Abd1 Acd1", maxAge: 150 * time.Second, gone: "Aai1*"},
		"the cluster's cap spans workloads":     {entries: "Aai1* Bbd1 Ccd1 Ddd1", clusterBytes: 250, gone: "Bbd1 Ccd1"},
		"a lone crash outlives a rollout":       {entries: "Aac1 Abd1 Acd1 Add1 Aed1", gone: "Abd1 Acd1"},
		"as do a node's eviction and a request": {entries: "Aan1 Abr1 Acd1 Add1 Aed1", gone: "Acd1 Add1"},
		"and investigations":                    {entries: "Aac1 Abi1* Aci1* Adi1*", gone: "Abi1*"},
		"also at the cluster's cap":             {entries: "Aac1 Bbi1* Cci1*", clusterBytes: 200, gone: "Bbi1*"},
		"a namespace pushes out only its own":   {entries: "Xzd1 Aai1* Bbi1* Ccc1 Xyd1", clusterBytes: 400, gone: "Aai1*"},
		"and takes the cited if it needs to":    {entries: "Aai1* Bbi1*", clusterBytes: 100, gone: "Aai1*"},
	} {
		now, names := time.Now(), strings.Fields(c.entries)
		limits := Limits{
			Of:           func(string) (time.Duration, int) { return cmp.Or(c.maxAge, time.Hour), 3 },
			ClusterBytes: cmp.Or(c.clusterBytes, 1000), Cited: map[types.NamespacedName]bool{},
		}
		var entries []Entry
		for i, name := range names {
			entries = append(entries, Entry{
				Namespace: map[byte]string{'X': "other"}[name[0]], Name: name, Workload: name[:1], PodUID: types.UID(name[1:2]), Reason: reasons[name[2]], Bytes: 100, TakenAt: now.Add(time.Duration(i-len(names)) * time.Minute),
			})
			limits.Cited[types.NamespacedName{Name: name}] = strings.HasSuffix(name, "*")
		}
		if gone := each(slices.Concat(Surplus(entries, limits, now)), func(e Entry) string { return e.Name }); !slices.Equal(gone, strings.Fields(c.gone)) {
			t.Errorf("%s: %q went, want %q", name, gone, c.gone)
		}
	}
}
