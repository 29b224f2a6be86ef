package v1alpha1

// ApprovalAnnotation holds the signed record of who made or last changed an object's spec. The webhook sets it.
const ApprovalAnnotation = "whyslow.dev/approval"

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

	// extra is what else the authenticator said, such as a token's scopes.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Extra map[string][]string `json:"extra,omitempty"`
}
