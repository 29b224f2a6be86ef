package experiment

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/hack/cluster"
	"whyslow.dev/whyslow/internal/experiment/compare"
	"whyslow.dev/whyslow/internal/experiment/replay"
)

func ended(job *batchv1.Job, exitCode int32, message string) corev1.PodStatus {
	return corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{
		Name: job.Spec.Template.Spec.Containers[0].Name, State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: exitCode, Message: message}},
	}}}
}

func isCandidate(job *batchv1.Job) bool {
	return slices.Contains(job.Spec.Template.Spec.Containers[0].Args, "--max-num-seqs=64")
}

// well plays copies that start, and loads that find the candidate twice as fast.
func (f *fixture) well(job *batchv1.Job) corev1.PodStatus {
	if job.Labels[RoleLabel] == roleCopy {
		for name, pod := range f.children().pods {
			if pod.Labels[RoleLabel] == roleCopy && name != job.Name {
				f.Errorf("%s starts while %s still holds its GPUs", job.Name, name)
			}
		}
		address := map[bool]string{false: "127.0.0.1", true: "127.0.0.2"}[isCandidate(job)]
		return corev1.PodStatus{PodIP: address, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	}
	ttft := map[bool]float64{false: 1, true: 0.5}[strings.Contains(job.Spec.Template.Spec.Containers[0].Env[0].Value, "//127.0.0.2:8000")]
	return ended(job, 0, string(must(Report{Run: replay.Summary{Tool: replay.Tool, Started: time.Now(), Measures: replay.Measures{
		Requests: 100, Outcomes: map[replay.Outcome]int{replay.Completed: 100}, Latency: map[v1alpha1.Metric]replay.Stats{v1alpha1.MetricTTFT: {replay.P95: ttft}},
	}}}.Pack())))
}

func (f *fixture) playUntil(runs int) {
	f.Helper()
	for f.advance(); len(f.exp.Status.Runs) < runs || len(f.children().jobs) != 1; f.advance() {
		if f.play(f.well); f.exp.Status.Verdict != "" {
			f.Fatalf("ended early: %s", f.exp.Status.Summary)
		}
	}
	f.play(f.well)
}

func (f *fixture) want(got, wanted string) {
	f.Helper()
	if !strings.Contains(got, wanted) {
		f.Errorf("got %q, want %q", got, wanted)
	}
}

func TestItGivesWayAndResumesAfterARestartAtEveryStep(t *testing.T) {
	f := newFixture(t, usualPod)
	f.create(experimentYAML(usualSpec))
	f.playUntil(2)
	pending := f.create(`{apiVersion: v1, kind: Pod, metadata: {name: chat-5d8f7c9b4d-x7k2p, labels: {app: chat}}, spec: {` + usualPod + `}}`)
	f.want(f.advance().Reason, "Interrupted")
	for range 3 {
		f.want(f.advance().Reason, "GivingWay")
		f.play(f.well)
	}
	if owned := f.children(); len(owned.jobs)+len(owned.pods) > 0 || f.exp.Status.Progress != "2/6" {
		t.Errorf("while the target waits, at %s: %+v", f.exp.Status.Progress, owned)
	}
	f.must(admin.Delete(t.Context(), pending))
	f.want(f.finish(f.well), "Accepted Improved: TTFT p95 1s → 500ms")
	var order []byte
	for _, run := range must(compare.RunsOf(f.exp)) {
		order = append(order, run.Side[0])
	}
	f.want(string(order), "bccbbc")
}

func TestARolloutEndsIt(t *testing.T) {
	f := newFixture(t, usualPod)
	f.create(experimentYAML(usualSpec))
	f.playUntil(1)
	f.must(admin.Patch(t.Context(), object(f.namespace, "{apiVersion: apps/v1, kind: Deployment, metadata: {name: chat}}"),
		client.RawPatch(types.JSONPatchType, []byte(`[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--enforce-eager"}]`))))
	f.want(f.finish(f.well), "Invalid TargetChanged")
}

func TestACopyIsApartFromProduction(t *testing.T) {
	f := newFixture(t, `priorityClassName: system-cluster-critical, readinessGates: [{conditionType: lb}], containers: [{name: vllm, image: vllm/vllm-openai,
		args: [m, --max-num-seqs=$(SEQS)], envFrom: [{configMapRef: {name: settings}}], ports: [{containerPort: 8000, hostPort: 8000}]}]`)
	settings := f.create(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {SEQS: "8"}}`)
	f.create(experimentYAML(usualSpec + ", sides: Parallel"))
	f.advance()
	f.advance()
	f.play(func(*batchv1.Job) corev1.PodStatus { return corev1.PodStatus{} })
	var policies networkingv1.NetworkPolicyList
	f.must(admin.List(t.Context(), &policies, client.InNamespace(f.namespace)))
	owned := f.children()
	var values []string
	for _, name := range slices.Sorted(maps.Keys(owned.jobs)) {
		job, pod := owned.jobs[name], owned.pods[name]
		guarded := slices.ContainsFunc(policies.Items, func(p networkingv1.NetworkPolicy) bool {
			return must(metav1.LabelSelectorAsSelector(&p.Spec.PodSelector)).Matches(labels.Set(pod.Labels))
		})
		if !guarded || pod.Labels["app"]+pod.Labels["tier"] != "" || !maps.Equal(job.Spec.Template.Annotations, map[string]string{"kept": "yes"}) ||
			*job.Spec.ActiveDeadlineSeconds > 3600 || *pod.Spec.PreemptionPolicy != corev1.PreemptNever || *pod.Spec.Priority >= 0 ||
			pod.Spec.ReadinessGates != nil || pod.Spec.Containers[0].Ports[0].HostPort != 0 {
			t.Errorf("%s (guarded: %t): %+v", name, guarded, job)
		}
		var from corev1.ConfigMap
		f.must(admin.Get(t.Context(), client.ObjectKey{Namespace: f.namespace, Name: pod.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name}, &from))
		values = append(values, fmt.Sprint(from.Data["SEQS"], from.ResourceVersion == settings.GetResourceVersion()))
	}
	f.want(strings.Join(values, " "), "8true 64false")
}

func TestACopyReachesNoMoreThanItsTarget(t *testing.T) {
	f := newFixture(t, usualPod)
	f.create(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: theirs},
		spec: {podSelector: {matchLabels: {app: chat}}, policyTypes: [Egress], egress: [{ports: [{port: 53}]}]}}`)
	f.create(experimentYAML(usualSpec))
	f.advance()
	f.advance()
	var policies networkingv1.NetworkPolicyList
	f.must(admin.List(t.Context(), &policies, client.InNamespace(f.namespace), client.MatchingLabels{RoleLabel: roleCopy}))
	if len(policies.Items) != 1 {
		t.Fatalf("the copy has %d policies", len(policies.Items))
	}
	spec := policies.Items[0].Spec
	f.want(fmt.Sprint(spec.PolicyTypes, len(spec.Egress), spec.Egress[0].Ports[0].Port), "[Ingress Egress] 1 53")
}

func TestACopyStaysInItsTargetsMesh(t *testing.T) {
	f := newFixture(t, usualPod)
	f.create(experimentYAML(usualSpec))
	f.advance()
	p := must(readPlan(t.Context(), admin, f.exp))
	p.Template.Labels["istio.io/rev"] = "stable"
	if copied := p.copyLabels(); copied["istio.io/rev"] != "stable" || copied.Has("app") {
		t.Errorf("the copy has %v", copied)
	}
}

func TestWhatCannotBeCopiedIsRefused(t *testing.T) {
	withArgs := func(args string) string { return strings.Replace(usualPod, "args: [m,", "args: [m, "+args+",", 1) }
	const (
		claim      = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: models}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
		badLines   = `{apiVersion: v1, kind: ConfigMap, metadata: {name: input}, data: {file: "\n{oops"}}`
		everyPod   = `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: all}, spec: {selector: {}, maxUnavailable: 1}}`
		allButChat = `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: open}, spec: {podSelector: {matchExpressions: [{key: app, operator: NotIn, values: [chat]}]}, egress: [{}]}}`
		fromInput  = `{name: input, key: file}`
	)
	for _, c := range []struct{ pod, other, spec, want string }{
		{withArgs(`'--kv-transfer-config={"kv_connector":"NixlConnector"}'`), "", usualSpec, "SharedKVConnector"},
		{withArgs("--nnodes=2"), "", usualSpec, "MultiPodReplica"},
		{usualPod + ", resourceClaims: [{name: gpu, resourceClaimName: one}]", "", usualSpec, "SharedDevice"},
		{usualPod + ", hostNetwork: true", "", usualSpec, "HostNetwork"},
		{usualPod + ", volumes: [{name: v, persistentVolumeClaim: {claimName: models}}]", claim, usualSpec, "SingleWriterVolume: claim models is [ReadWriteOnce]"},
		{usualPod, allButChat, usualSpec, "CopyWouldEscapePolicy"},
		{usualPod, everyPod, usualSpec, "CopyWouldBeSelected: a copy would be selected by PodDisruptionBudget all"},
		{usualPod, "", strings.Replace(usualSpec, `"64"`, `"64 --enforce-eager"`, 1), "TwoChanges"},
		{usualPod, "", strings.Replace(usualSpec, `"64"`, `"8"`, 1), "NoChange"},
		{usualPod, "", strings.Replace(usualSpec, `"64"`, `"many"`, 1), "WouldNotStart"},
		{usualPod, "", strings.Replace(usualSpec, "TTFT", "TTFT, class: batch", 1), "InvalidLoad: prediction.class"},
		{usualPod, "", moreSeqs + "load: {trace: " + fromInput + "}", "InputNotFound"},
		{usualPod, badLines, moreSeqs + "load: {trace: " + fromInput + "}", "InvalidLoad: spec.load: the trace: line 2"},
		{usualPod, badLines, usualSpec + ", quality: {goldenSet: " + fromInput + "}", "InvalidGoldenSet: spec.quality.goldenSet: line 2"},
	} {
		f := newFixture(t, c.pod)
		if c.other != "" {
			f.create(c.other)
		}
		f.create(experimentYAML(c.spec))
		f.want(f.finish(func(job *batchv1.Job) corev1.PodStatus {
			t.Fatalf("%s: %s was started", c.want, job.Name)
			return corev1.PodStatus{}
		}), "Invalid "+c.want)
	}
}

func TestAModelThatKServeInjectsIsRefused(t *testing.T) {
	f := newFixture(t, usualPod)
	f.must(admin.Patch(t.Context(), object(f.namespace, "{apiVersion: apps/v1, kind: Deployment, metadata: {name: chat}}"),
		client.RawPatch(types.MergePatchType, []byte(`{"spec": {"template": {"metadata": {"annotations": {"`+kserveDownload+`": "s3://models/m"}}}}}`))))
	f.create(experimentYAML(usualSpec))
	f.want(f.finish(f.well), "Invalid ModelInjected")
}

func TestTheLoadRunsUnderOpenShiftAMeshAndAPrivateRegistry(t *testing.T) {
	f := newFixture(t, usualPod)
	f.create(experimentYAML(usualSpec))
	f.advance()
	p := must(readPlan(t.Context(), admin, f.exp))
	for annotation, namesUser := range map[string]bool{"other": true, openShiftMark: false} {
		engine := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{annotation: "restricted-v2"}},
			Spec:       corev1.PodSpec{ImagePullSecrets: []corev1.LocalObjectReference{{Name: "theirs"}}},
		}
		pod := p.loadJob(slot{side: replay.Baseline}, engine, Image{PullSecrets: []corev1.LocalObjectReference{{Name: "theirs"}, {Name: "ours"}}}).Spec.Template
		if user := pod.Spec.SecurityContext.RunAsUser; (user != nil) != namesUser {
			t.Errorf("with the annotation %s, the user is %v", annotation, user)
		}
		f.want(fmt.Sprint(pod.Spec.ImagePullSecrets, pod.Labels["sidecar.istio.io/inject"], " ", pod.Annotations["linkerd.io/inject"]), "[{theirs} {ours}]false disabled")
	}
}

func TestARunThatFailsEndsIt(t *testing.T) {
	isLoad := func(job *batchv1.Job) bool { return job.Labels[RoleLabel] == roleLoad }
	for want, c := range map[string]struct {
		applies func(*batchv1.Job) bool
		status  func(*batchv1.Job) corev1.PodStatus
	}{
		"Rejected CandidateDidNotStart: the candidate did not start within 20m0s: container vllm is waiting (ErrImagePull)": {isCandidate, func(*batchv1.Job) corev1.PodStatus {
			return corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "vllm", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}}}}
		}},
		"Invalid LoadFailed: no load could be sent to the baseline: the answer is not an event stream": {isLoad, func(job *batchv1.Job) corev1.PodStatus {
			return ended(job, 2, string(must(Report{Error: replay.ErrNotStreaming.Error()}.Pack())))
		}},
		"Invalid LoadFailed: the load ended with exit status 137": {isLoad, func(job *batchv1.Job) corev1.PodStatus { return ended(job, 137, "") }},
		"Invalid TooManyInterruptions": {func(*batchv1.Job) bool { return true }, func(*batchv1.Job) corev1.PodStatus {
			return corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}}}
		}},
	} {
		f := newFixture(t, usualPod)
		f.create(experimentYAML(usualSpec))
		f.want(f.finish(func(job *batchv1.Job) corev1.PodStatus {
			if !c.applies(job) {
				return f.well(job)
			}
			if isCandidate(job) {
				f.late = time.Hour
			}
			return c.status(job)
		}), want)
	}
}

func TestItLendsNoPermission(t *testing.T) {
	const jobs = `{apiGroups: [batch], resources: [jobs], verbs: [create]}, {apiGroups: [apps], resources: [deployments], verbs: [get]}`
	for rules, want := range map[string]string{"": "jobs", jobs: "networkpolicies"} {
		f := newFixture(t, usualPod)
		f.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r}, rules: [{apiGroups: [whyslow.dev], resources: ["*"], verbs: ["*"]}, ` + rules + `]}`)
		f.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: r}, roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: kim}]}`)
		config := rest.CopyConfig(apiServer)
		config.Impersonate.UserName = "kim"
		kim := must(client.New(config, client.Options{Scheme: kinds, Mapper: admin.RESTMapper()}))
		// The authorizer takes a moment to see a new binding.
		f.must(cluster.Await(t.Context(), func() error { return kim.Create(t.Context(), object(f.namespace, experimentYAML(usualSpec))) }))
		got := f.finish(func(job *batchv1.Job) corev1.PodStatus {
			t.Fatalf("%s was started", job.Name)
			return corev1.PodStatus{}
		})
		f.want(got, "Invalid Forbidden")
		f.want(got, want)
	}
}
