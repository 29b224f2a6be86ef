// Package verify says whether an action helped. It is pure: it measures the service before and
// after with the analysis that every investigation uses, and compares the two.
package verify

import (
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/analysis"
	"whyslow.dev/whyslow/internal/analysis/facts"
	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/investigation"
	"whyslow.dev/whyslow/internal/investigation/proposal"
	"whyslow.dev/whyslow/internal/text/shorten"
)

// Question returns the investigation that a Mitigation's measurements answer.
func Question(m *v1alpha1.Mitigation) *v1alpha1.LatencyInvestigation {
	v := &m.Spec.Verification
	return &v1alpha1.LatencyInvestigation{ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace}, Spec: v1alpha1.LatencyInvestigationSpec{
		TargetRef: &m.Spec.TargetRef, Container: m.Spec.Container, Port: v.Port, Source: v.Source, Objectives: v.Objectives,
	}}
}

// Begin measures the trouble as it stood when the change was made, and the service as it usually was, and forecasts the outcome.
// It takes only the last of a long incident, since that is what the change is up against.
func Begin(m *v1alpha1.Mitigation, ev *evidence.Evidence, changed time.Time) v1alpha1.Verification {
	whole := judge(m, ev, &v1alpha1.TimeRange{End: &metav1.Time{Time: changed}})
	from := changed.Add(-TimesOf(m).Window)
	if onset := whole.Diagnosis.Onset; onset.After(from) && onset.Before(changed) {
		from = onset
	}
	v := m.Status.Verification
	before, trouble := measure(m, ev, from, changed)
	v.Before, v.Usual, v.Forecast = before, figuresOf(whole.Diagnosis.Facts.Normal), proposal.Forecast(m.Spec.Action, trouble)
	return v
}

// Measure describes the service between two times.
func Measure(m *v1alpha1.Mitigation, ev *evidence.Evidence, from, to time.Time) *v1alpha1.Measurement {
	measured, _ := measure(m, ev, from, to)
	return measured
}

func measure(m *v1alpha1.Mitigation, ev *evidence.Evidence, from, to time.Time) (*v1alpha1.Measurement, *facts.Survey) {
	result := judge(m, ev, &v1alpha1.TimeRange{Start: &metav1.Time{Time: from}, End: &metav1.Time{Time: to}})
	s := &result.Status
	measured := &v1alpha1.Measurement{
		Figures: figuresOf(result.Diagnosis.Facts.Now),
		Window:  s.Window, Verdict: s.Verdict, Summary: s.Summary, Objectives: s.Objectives, ReadyPods: readyPods(ev),
		Crashes: crashes(ev, from.Add(-longestBackOff), to),
	}
	if goodput := result.Diagnosis.Facts.Now.Completed.Times(goodShare(result.Diagnosis)); goodput.Known {
		measured.Goodput = strconv.FormatFloat(goodput.V, 'f', 2, 64)
	}
	return measured, result.Diagnosis.Facts.Now
}

func judge(m *v1alpha1.Mitigation, ev *evidence.Evidence, window *v1alpha1.TimeRange) investigation.Result {
	question := Question(m)
	question.Spec.Window = window
	return investigation.Judge(question, ev)
}

// figuresOf stores the facts that a later pass, perhaps of another process, compares with.
func figuresOf(f *facts.Survey) v1alpha1.Figures {
	return v1alpha1.Figures{
		Requests: decimal(evidence.Value{V: f.Started, Known: f.HasLatencies}), OfferedRate: decimal(f.Offered), RejectionRate: decimal(f.Rejections),
		AdmittedRate: decimal(f.Admitted), CompletedRate: decimal(f.Completed),
		FailedShare: decimal(f.UnfinishedShare()), CancelledShare: decimal(evidence.Of(f.Cancelled / f.Outcomes)),
		MeanTTFT: decimal(f.TTFT), MeanITL: decimal(f.Token), MeanE2E: decimal(f.Request), MeanOutput: decimal(f.Output),
		TTFTError: decimal(f.Error(facts.FirstToken)), ITLError: decimal(f.Error(facts.Token)), Running: decimal(f.Running), Waiting: decimal(f.Waiting),
	}
}

func decimal(v evidence.Value) string {
	if !v.Known {
		return ""
	}
	return strconv.FormatFloat(shorten.Number(v.V, 4), 'f', -1, 64)
}

func number(decimal string) evidence.Value {
	v, err := strconv.ParseFloat(decimal, 64)
	if err != nil {
		return evidence.Value{}
	}
	return evidence.Of(v)
}

// goodShare is the share of observations within the most often missed latency objective. Histograms
// do not tell which requests missed two, and of a bucket that holds the limit half is taken to be within it.
func goodShare(d analysis.Diagnosis) (share evidence.Value) {
	for _, o := range d.Objectives {
		if o.Group != d.Group {
			continue
		}
		seen := d.Facts.Now.View.Distribution(analysis.HistogramOf(o.Metric))
		certainly, possibly := seen.Exceeding(o.Max)
		share = share.Min(evidence.Of(1 - (certainly+possibly)/2/seen.Bucketed()))
	}
	return share
}

func readyPods(ev *evidence.Evidence) (count int32) {
	for _, pod := range ev.Replicas {
		if pod.State == evidence.PodReady {
			count++
		}
	}
	return count
}

// longestBackOff is how long a pod that keeps crashing can go without a crash: the kubelet's pause, and loading the model.
const longestBackOff = 10 * time.Minute

func crashes(ev *evidence.Evidence, from, to time.Time) (count int32) {
	for _, pod := range ev.Replicas {
		for _, end := range pod.Terminations {
			if end.ExitCode != 0 && end.At.After(from) && !end.At.After(to) {
				count++
			}
		}
	}
	return count
}

// ends sums a gauge over the engines, at the start and at the end of a time.
func ends(ev *evidence.Evidence, gauge evidence.Signal, from, to time.Time) (first, last float64) {
	for _, pod := range ev.Replicas {
		for _, engine := range pod.Engines {
			if s := engine.Series[gauge].Between(from.UnixMilli(), to.UnixMilli()); s.Len() > 0 {
				first, last = first+s.V[0], last+s.Last().V
			}
		}
	}
	return first, last
}
