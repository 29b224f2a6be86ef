package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ApprovalAnnotation holds the signed record of who made or last changed an object's spec. The webhook sets it.
const ApprovalAnnotation = "whyslow.dev/approval"

// An approval webhook refuses the dry run of an object named ProbeName with ProbeAnswer, by which `whyslow doctor` knows that it was reached.
const (
	ProbeName   = "whyslow-doctor"
	ProbeAnswer = "the webhook was reached"
)

// Requester is a user as the API server authenticated them.
type Requester struct {
	// username names the user or ServiceAccount.
	// +required
	Username string `json:"username"`

	// uid tells apart users that had the same name.
	// +optional
	UID string `json:"uid,omitempty"`

	// groups are those that the user was in at the time.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	Groups []string `json:"groups,omitempty"`

	// extra is what else the authenticator said, such as a token's scopes. It is stored encrypted.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Extra map[string][]string `json:"extra,omitempty"`
}

// ActionLimits restrict what Mitigations may do. Where several policies select a workload, the strictest of each holds.
type ActionLimits struct {
	// allowed lists the actions that may be taken. Unset, all may.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=7
	Allowed []ActionType `json:"allowed,omitempty"`

	// paused holds back every action that has not been made yet. Undoing one stays possible.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// coolDown is the least time between two actions on one workload, from 0s to 24h. It cannot shorten the operator's own.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s') && duration(self) <= duration('24h')",message="coolDown must be a duration from 0s to 24h, such as 10m"
	CoolDown *metav1.Duration `json:"coolDown,omitempty"`

	// requireExperiment refuses a Reconfigure whose spec.experiment is unset.
	// +optional
	RequireExperiment bool `json:"requireExperiment,omitempty"`
}

// AdvanceApproval says what came of approvedActions, those of an investigation or of the policy that opened it.
type AdvanceApproval struct {
	// mitigation names the Mitigation that was created. Unset, none was.
	// +optional
	Mitigation string `json:"mitigation,omitempty"`

	// generation is that of the investigation's spec. Only the first run of a generation can lead to a Mitigation.
	// +required
	Generation int64 `json:"generation"`

	// message says whose approval was used, or why nothing was done.
	// +required
	Message string `json:"message"`
}

// BudgetEntry is one use of a policy's daily budget.
type BudgetEntry struct {
	// mitigation names the Mitigation that was created.
	// +required
	Mitigation string `json:"mitigation"`

	// time is when.
	// +required
	Time metav1.Time `json:"time"`
}
