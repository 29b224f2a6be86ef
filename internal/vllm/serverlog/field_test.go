package serverlog

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"whyslow.dev/whyslow/internal/evidence"
)

const shared = "../../../../shared"

func readField(t *testing.T, name string) []byte {
	t.Helper()
	if _, err := os.Stat(shared); os.IsNotExist(err) {
		t.Skip("../shared is absent")
	}
	data, err := os.ReadFile(shared + "/field/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestFieldSamples(t *testing.T) {
	var expected struct {
		Samples []struct {
			File           string
			Stats          [][]*float64
			Facts          map[string]any
			Signals, Never []evidence.LogSignal
			Redact         []string
		}
	}
	if err := yaml.Unmarshal(readField(t, "logs/expected.yaml"), &expected); err != nil || len(expected.Samples) == 0 {
		t.Fatalf("no samples: %v", err)
	}
	for _, sample := range expected.Samples {
		t.Run(sample.File, func(t *testing.T) {
			data := readField(t, "logs/"+sample.File)
			if !Looks(data) {
				t.Error("not taken for a log")
			}
			log := mustParse(t, string(data))
			if diff := cmp.Diff(sample.Stats, rows(log)); diff != "" {
				t.Errorf("stats (-want +got):\n%s", diff)
			}
			if got := signals(log); sample.Signals != nil && !slices.Equal(got, slices.Sorted(slices.Values(sample.Signals))) {
				t.Errorf("signals are %v, want %v", got, sample.Signals)
			}
			for _, signal := range sample.Never {
				if log.Find(signal) != nil {
					t.Errorf("%s was reported", signal)
				}
			}
			for name, want := range sample.Facts {
				if !holds(log, name, want) {
					t.Errorf("%s is not %v in %+v", name, want, *log)
				}
			}
			checkRebuilt(t, log, sample.Redact...)
		})
	}
}

// rows gives the stats lines as expected.yaml writes them.
func rows(log *evidence.Log) [][]*float64 {
	stats := [][]*float64{}
	for _, s := range log.Stats {
		row := []*float64{nil, &s.PromptRate, &s.GenerationRate, &s.Running, &s.Waiting, new(math.Round(s.KVUsage*1000) / 10)}
		if index, err := strconv.ParseFloat(s.Engine, 64); err == nil {
			row[0] = &index
		}
		stats = append(stats, row)
	}
	return stats
}

func holds(log *evidence.Log, fact string, want any) bool {
	column := func(pick func(evidence.StatsLine) evidence.Value) (values []any) {
		for _, s := range log.Stats {
			if v := pick(s); v.Known {
				values = append(values, math.Round(v.V*1e6)/1e6)
			}
		}
		return values
	}
	mentions := func(signal evidence.LogSignal, format string) bool {
		e := log.Find(signal)
		return e != nil && strings.Contains(e.Text, fmt.Sprintf(format, want))
	}
	switch fact {
	case "draftAcceptance":
		return cmp.Equal(want, column(func(s evidence.StatsLine) evidence.Value { return s.DraftShare }))
	case "swapped":
		return cmp.Equal(want, column(func(s evidence.StatsLine) evidence.Value { return s.Swapped }))
	case "deferred":
		return cmp.Equal([]any{want}, column(func(s evidence.StatsLine) evidence.Value { return s.Deferred }))
	case "kvTransferAvgMs":
		return cmp.Equal([]any{want}, column(func(s evidence.StatsLine) evidence.Value { return s.KVTransferTime.Scale(1000) }))
	case "prefixHitPercentOfLastStatsLine":
		hits := column(func(s evidence.StatsLine) evidence.Value { return s.PrefixHitShare.Scale(100) })
		return want == hits[len(hits)-1]
	case "firstStatsAt":
		return want == log.Stats[0].At.Format(time.RFC3339)
	case "flags":
		for name, value := range want.(map[string]any) {
			if value != log.Launch.Flags[name] {
				return false
			}
		}
		return true
	case "preemptions":
		return want == float64(log.Find(evidence.LogPreemption).Count)
	case "preemptionMode":
		return mentions(evidence.LogPreemption, "PreemptionMode.%v")
	case "triedToAllocate":
		return mentions(evidence.LogGPUOutOfMemory, "allocate %v")
	case "free":
		return mentions(evidence.LogGPUOutOfMemory, "%v is free")
	case "op":
		return mentions(evidence.LogNCCLTimeout, "OpType=%v") && log.Find(evidence.LogNCCLTimeout).Count == 1
	case "timeoutMs":
		return mentions(evidence.LogNCCLTimeout, "(ms)=%v")
	case "workerExitCode":
		return mentions(evidence.LogWorkerDied, "exit code: %v")
	}
	return want == map[string]any{
		"version": log.Launch.Version, "ready": log.Ready, "http5xx": float64(log.ServerErrors),
		"kvCacheTokens": log.Launch.KVTokens.V, "maxConcurrency": log.MaxConcurrency.V,
	}[fact]
}

func TestWholeLogs(t *testing.T) {
	for name, want := range map[string]struct {
		slots     float64
		slotsFull bool
	}{
		"slots-4-clients-8": {4, true}, "healthy-short-prompts": {128, false}, "long-prompts-c1-8-16": {128, false}, "long-prompts-c16-to-64": {128, false},
	} {
		t.Run(name, func(t *testing.T) {
			unzipped, err := gzip.NewReader(bytes.NewReader(readField(t, "series/engine-logs/"+name+".log.gz")))
			if err != nil {
				t.Fatal(err)
			}
			data, err := io.ReadAll(unzipped)
			if err != nil {
				t.Fatal(err)
			}
			log := mustParse(t, string(data))
			if lines := bytes.Count(data, []byte("Avg prompt throughput")); len(log.Stats) != lines || !log.Ready {
				t.Errorf("read %d of %d stats lines; ready is %v", len(log.Stats), lines, log.Ready)
			}
			launch := log.Launch
			if launch.MaxSequences != evidence.Of(want.slots) || launch.PrefixCaching != evidence.On || launch.Eager != evidence.Off ||
				launch.Speculation != evidence.Off || !launch.KVTokens.Above(1e6) || !strings.HasPrefix(launch.Version, "0.24.0") {
				t.Errorf("launch is %+v", launch)
			}
			if got := log.Find(evidence.LogSlotsFull) != nil; got != want.slotsFull {
				t.Errorf("slots-full is %v", got)
			}
			for _, signal := range []evidence.LogSignal{evidence.LogStall, evidence.LogEngineDead, evidence.LogKVCacheFull, evidence.LogStarting, evidence.LogWillNotStart} {
				if e := log.Find(signal); e != nil {
					t.Errorf("reported %+v", *e)
				}
			}
			checkRebuilt(t, log)
		})
	}
}
