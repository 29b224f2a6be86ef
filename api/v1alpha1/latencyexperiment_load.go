package v1alpha1

import (
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Decimal is a number that is not negative, written as a string, such as "2.5".
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Pattern=`^[0-9]+([.][0-9]+)?$`
type Decimal string

// Float returns the number, or 0 where it is unset.
func (d Decimal) Float() float64 {
	number, _ := strconv.ParseFloat(string(d), 64)
	return number
}

// ExperimentLoad is the traffic of one run.
// +kubebuilder:validation:XValidation:rule="has(self.classes) != has(self.trace)",message="set either classes or trace"
type ExperimentLoad struct {
	// classes are kinds of traffic that are sent together and reported apart. An investigation's status.load is one.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	Classes []LoadClass `json:"classes,omitempty"`

	// trace holds the requests to send, as JSON Lines.
	// +optional
	Trace *KeyReference `json:"trace,omitempty"`

	// duration is how long requests keep coming. A trace is cut there.
	// +optional
	// +kubebuilder:default="1m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s') && duration(self) <= duration('1h')",message="duration must be from 1s to 1h, such as 1m"
	Duration *metav1.Duration `json:"duration,omitempty"`

	// warmUp is how long the load is sent, unmeasured, before each run. It leaves nothing in the prefix cache for the run.
	// +optional
	// +kubebuilder:default="10s"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) <= duration('1h')",message="warmUp must be a duration of at most 1h, such as 10s"
	WarmUp *metav1.Duration `json:"warmUp,omitempty"`

	// requestTimeout limits each request, from when it was due.
	// +optional
	// +kubebuilder:default="2m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s') && duration(self) <= duration('1h')",message="requestTimeout must be from 1s to 1h, such as 2m"
	RequestTimeout *metav1.Duration `json:"requestTimeout,omitempty"`

	// cache is Cold, where a run begins with nothing in the prefix cache, or Warm, where the shared prefixes are there.
	// +optional
	// +kubebuilder:default=Cold
	// +kubebuilder:validation:Enum=Cold;Warm
	Cache string `json:"cache,omitempty"`

	// api is Chat or Completions.
	// +optional
	// +kubebuilder:default=Chat
	// +kubebuilder:validation:Enum=Chat;Completions
	API string `json:"api,omitempty"`

	// seed decides the schedule and the prompts, which are the same in every run.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Seed int64 `json:"seed,omitempty"`

	// apiKeySecretRef holds the engine's API key. Unset, the engine's own VLLM_API_KEY variable is used, if it has one.
	// +optional
	APIKeySecretRef *KeyReference `json:"apiKeySecretRef,omitempty"`
}

// LoadClass describes one kind of traffic by numbers alone.
type LoadClass struct {
	// name labels the class in results, such as chat or batch.
	// +required
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9][-_.a-zA-Z0-9]*$`
	Name string `json:"name"`

	// rate is the requests per second that one replica gets.
	// +required
	Rate Decimal `json:"rate"`

	// burstiness is as in vllm bench serve: 1, the default, gives Poisson arrivals, and less gives bursts.
	// +optional
	Burstiness Decimal `json:"burstiness,omitempty"`

	// promptTokens is the length of a prompt.
	// +required
	PromptTokens TokenCount `json:"promptTokens"`

	// outputTokens is the length of an answer.
	// +required
	OutputTokens TokenCount `json:"outputTokens"`

	// sharedPrefixTokens is the number of tokens with which all prompts of the class begin alike.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2000000
	SharedPrefixTokens int32 `json:"sharedPrefixTokens,omitempty"`
}

// TokenCount is a log-normal distribution of lengths.
type TokenCount struct {
	// mean is the mean length.
	// +required
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2000000
	Mean int32 `json:"mean"`

	// spread is the standard deviation of the logarithm. Unset gives the mean every time, and 1 a long tail.
	// +optional
	Spread Decimal `json:"spread,omitempty"`

	// max cuts the tail. Unset, it is not cut.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2000000
	Max int32 `json:"max,omitempty"`
}

// KeyReference names one key of a ConfigMap or a Secret in the same namespace.
type KeyReference struct {
	// name is the object's name.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// key is the entry that holds the content.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	Key string `json:"key"`
}
