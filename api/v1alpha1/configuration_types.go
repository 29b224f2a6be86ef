package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Unknown stands in a Configuration for a value that could not be known.
const Unknown = "unknown"

// Configuration is how a workload was set up. Secrets are masked.
type Configuration struct {
	Launch `json:",inline"`

	// revision is the number of the current pod template.
	// +optional
	Revision int64 `json:"revision,omitempty"`

	// changes lead from the previous revision to this one, followed by those made outside the pod template.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Changes []Change `json:"changes,omitempty"`

	// desiredReplicas is the number of replicas that the workload asks for. Unset is unknown.
	// +optional
	DesiredReplicas *int32 `json:"desiredReplicas,omitempty"`

	// pods describes the replicas, those named in a finding first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Pods []PodRecord `json:"pods,omitempty"`

	// omittedPods is the number of replicas that did not fit in pods.
	// +optional
	OmittedPods int32 `json:"omittedPods,omitempty"`
}

// Launch is how an engine was started.
type Launch struct {
	// engine is vllm, sglang or unknown.
	// +optional
	Engine string `json:"engine,omitempty"`

	// container runs the engine.
	// +optional
	Container string `json:"container,omitempty"`

	// image is the container's image as the spec names it, or unknown.
	// +optional
	Image string `json:"image,omitempty"`

	// digest is that of the image that really runs, or unknown.
	// +optional
	Digest string `json:"digest,omitempty"`

	// version is the one that the pod reports, or unknown.
	// +optional
	Version string `json:"version,omitempty"`

	// model is what the engine loads, or unknown.
	// +optional
	Model string `json:"model,omitempty"`

	// modelRevision is the model's pinned revision, or unknown.
	// +optional
	ModelRevision string `json:"modelRevision,omitempty"`

	// servedNames are the names under which clients ask for the model.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	ServedNames []string `json:"servedNames,omitempty"`

	// flags are the effective flags, by long name without the leading dashes.
	// +optional
	// +kubebuilder:validation:MaxProperties=128
	Flags map[string]string `json:"flags,omitempty"`

	// env holds the variables that are known to bear on speed.
	// +optional
	// +kubebuilder:validation:MaxProperties=128
	Env map[string]string `json:"env,omitempty"`

	// resources holds the container's requests and limits, by names such as limits.cpu.
	// +optional
	// +kubebuilder:validation:MaxProperties=128
	Resources map[string]string `json:"resources,omitempty"`

	// configMaps holds a hash of each ConfigMap that the command line depends on.
	// +optional
	// +kubebuilder:validation:MaxProperties=128
	ConfigMaps map[string]string `json:"configMaps,omitempty"`

	// unresolved names the flags and files whose values are unknown.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Unresolved []string `json:"unresolved,omitempty"`

	// rejected says why the engine would refuse this command line.
	// +optional
	Rejected string `json:"rejected,omitempty"`
}

// EarlierLaunch is how an engine was started at an earlier time.
type EarlierLaunch struct {
	Launch `json:",inline"`

	// revision is the number of the pod template at that time.
	// +optional
	Revision int64 `json:"revision,omitempty"`

	// time is when the launch was recorded.
	// +required
	Time metav1.Time `json:"time"`
}

// PodRecord describes one replica.
type PodRecord struct {
	// name is the pod's name.
	// +required
	Name string `json:"name"`

	// state is Ready, NotReady, Unschedulable, Terminating, Gone or unknown.
	// +optional
	State string `json:"state,omitempty"`

	// node runs the pod, or is unknown.
	// +optional
	Node string `json:"node,omitempty"`

	// role is prefill or decode, where the two are split.
	// +optional
	Role string `json:"role,omitempty"`

	// revision is the number of the pod's template.
	// +optional
	Revision int64 `json:"revision,omitempty"`

	// digest is set where the pod runs another image than the configuration's.
	// +optional
	Digest string `json:"digest,omitempty"`

	// gpuModel is from the node's labels or the GPU exporter, or unknown.
	// +optional
	GPUModel string `json:"gpuModel,omitempty"`

	// gpuDriver is from the node's labels, or unknown.
	// +optional
	GPUDriver string `json:"gpuDriver,omitempty"`

	// restarts counts the restarts of the engine's container.
	// +optional
	Restarts int32 `json:"restarts,omitempty"`

	// lastTermination says how the container last ended.
	// +optional
	LastTermination *Termination `json:"lastTermination,omitempty"`

	// kvCacheTokens is the size of one engine's KV cache. Unset is unknown.
	// +optional
	KVCacheTokens *int64 `json:"kvCacheTokens,omitempty"`

	// counters are the pod's last readings, summed over its engines. Unset is unknown.
	// +optional
	Counters *Counters `json:"counters,omitempty"`

	// logEvents are what was recognised in the current and previous log, rebuilt from parsed fields.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	LogEvents []string `json:"logEvents,omitempty"`

	// problem says why the pod's metrics could not be read.
	// +optional
	Problem string `json:"problem,omitempty"`
}

// Termination is the end of a container.
type Termination struct {
	// reason is the kubelet's, such as Error or OOMKilled.
	// +optional
	Reason string `json:"reason,omitempty"`

	// exitCode is the container's exit code.
	// +required
	ExitCode int32 `json:"exitCode"`

	// time is when it ended.
	// +optional
	Time *metav1.Time `json:"time,omitempty"`
}

// Counters are an engine's main readings. Totals count from the start of the process. Unset is unknown.
type Counters struct {
	// running is the number of requests in the batch.
	// +optional
	Running *int64 `json:"running,omitempty"`

	// waiting is the number of requests in the queue.
	// +optional
	Waiting *int64 `json:"waiting,omitempty"`

	// kvCachePercent is how full the fullest KV cache is.
	// +optional
	KVCachePercent *int64 `json:"kvCachePercent,omitempty"`

	// requests is the total of finished requests.
	// +optional
	Requests *int64 `json:"requests,omitempty"`

	// preemptions is the total of preemptions.
	// +optional
	Preemptions *int64 `json:"preemptions,omitempty"`

	// promptTokens is the total of prompt tokens.
	// +optional
	PromptTokens *int64 `json:"promptTokens,omitempty"`

	// generatedTokens is the total of generated tokens.
	// +optional
	GeneratedTokens *int64 `json:"generatedTokens,omitempty"`
}
