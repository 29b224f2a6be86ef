package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A Mitigation's conditions, beside those of kstatus.
const (
	// ConditionVerified is true once the action has proved Effective, and false once it cannot. Its reason is the result.
	ConditionVerified = "Verified"
	// ConditionSyncPaused exists, and is true, for as long as the Mitigation keeps Flux or Argo CD paused.
	ConditionSyncPaused = "SyncPaused"
)

// MitigationPhase says how far a Mitigation has come.
// +kubebuilder:validation:Enum=Pending;WaitingForGit;Applying;Verifying;Undoing;Completed;Undone;Expired;Stale;Refused;Previewed;Deleted
type MitigationPhase string

// The phases.
const (
	// PhasePending waits for its turn: for a pause to end, another action, a cool-down or an experiment.
	PhasePending MitigationPhase = "Pending"
	// PhaseWaitingForGit has published the change, and waits for the object's owner to make it.
	PhaseWaitingForGit MitigationPhase = "WaitingForGit"
	// PhaseApplying makes the change, and waits for the rollout.
	PhaseApplying MitigationPhase = "Applying"
	// PhaseVerifying measures the outcome.
	PhaseVerifying MitigationPhase = "Verifying"
	// PhaseUndoing takes the change back.
	PhaseUndoing MitigationPhase = "Undoing"
	// PhaseCompleted has a result, and the change is in place.
	PhaseCompleted MitigationPhase = "Completed"
	// PhaseUndone has taken back a Harmful change.
	PhaseUndone MitigationPhase = "Undone"
	// PhaseExpired has lifted a temporary change, or waited too long to begin.
	PhaseExpired MitigationPhase = "Expired"
	// PhaseStale found the target changed by someone else.
	PhaseStale MitigationPhase = "Stale"
	// PhaseRefused was not approved, not allowed or not possible.
	PhaseRefused MitigationPhase = "Refused"
	// PhasePreviewed is the end of a dry run.
	PhasePreviewed MitigationPhase = "Previewed"
	// PhaseDeleted has removed what it added. The object stays only while it keeps a sync paused.
	PhaseDeleted MitigationPhase = "Deleted"
)

// Active reports that the target is being changed or measured, so that no other action may begin on it.
func (p MitigationPhase) Active() bool {
	return p == PhaseApplying || p == PhaseVerifying || p == PhaseUndoing
}

// Ended reports that the Mitigation will not make its change, or has made it and has the outcome.
func (p MitigationPhase) Ended() bool {
	return p != "" && p != PhasePending && p != PhaseWaitingForGit && !p.Active()
}

// MitigationStatus is the progress and the outcome.
type MitigationStatus struct {
	// conditions are Ready, Reconciling, Stalled, Verified and SyncPaused. Ready means that there is nothing to write now,
	// so that waiting never blocks a sync. Verified means that the action helped.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// observedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// phase sums up the progress. The Ready condition's reason and message say why.
	// +optional
	Phase MitigationPhase `json:"phase,omitempty"`

	// action is the kind of spec.action.
	// +optional
	Action ActionType `json:"action,omitempty"`

	// approvedBy is the user whose permissions every write is checked against, except those that end a rate limit.
	// +optional
	ApprovedBy string `json:"approvedBy,omitempty"`

	// targetUID is that of the one workload which the approval covers. A later one of the same name is never changed.
	// +optional
	TargetUID types.UID `json:"targetUID,omitempty"`

	// plannedWrites are writes that whyslow has not made: those of a dry run, or those that must come from Git.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	PlannedWrites []Write `json:"plannedWrites,omitempty"`

	// writes are those that whyslow has made, in order, the undo included. Each is listed before it is sent.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Writes []Write `json:"writes,omitempty"`

	// unconfirmed is a write that is about to be sent, or whose answer was lost.
	// +optional
	Unconfirmed *UnconfirmedWrite `json:"unconfirmed,omitempty"`

	// snapshots names the EvidenceSnapshots of the pods that the action restarted.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Snapshots []string `json:"snapshots,omitempty"`

	// intent is stored before the first write. Unset, whyslow has changed nothing.
	// +optional
	Intent *Intent `json:"intent,omitempty"`

	// appliedAt is when the target was first seen to hold the change, whoever made it.
	// +optional
	AppliedAt *metav1.Time `json:"appliedAt,omitempty"`

	// rolledOutAt is when the rollout was done, or the gateway had accepted the change.
	// +optional
	RolledOutAt *metav1.Time `json:"rolledOutAt,omitempty"`

	// inEffectAt is when the effect was seen: a rollout done, a limit refusing or capping requests, an isolated pod getting none.
	// +optional
	InEffectAt *metav1.Time `json:"inEffectAt,omitempty"`

	// endedAt is when the phase last became a final one. The cool-down counts from then.
	// +optional
	EndedAt *metav1.Time `json:"endedAt,omitempty"`

	// expiresAt is when a temporary change is undone.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`

	// verification compares the service before and after.
	// +optional
	Verification Verification `json:"verification,omitzero"`

	// undo says why the change is, or was, taken back.
	// +optional
	Undo *Undo `json:"undo,omitempty"`
}

// UnconfirmedWrite lets the operator tell a write that never arrived from one that someone may have taken back.
type UnconfirmedWrite struct {
	// object is what is written.
	// +required
	Object ObjectReference `json:"object"`

	// generation is the object's, before the write.
	// +required
	Generation int64 `json:"generation"`
}

// Intent is what the operator needs to go on, or to go back, after a restart.
type Intent struct {
	// requester is who approved.
	// +required
	Requester Requester `json:"requester"`

	// time is when the operator began to act.
	// +required
	Time metav1.Time `json:"time"`

	// record is the way back.
	// +optional
	Record UndoRecord `json:"record,omitzero"`

	// seal is the operator's signature of the other fields.
	// +required
	Seal string `json:"seal"`
}

// UndoReason says why a change is taken back.
// +kubebuilder:validation:Enum=Harmful;Expired;Deleted;Reverted;Abandoned;LoadFits;Requested
type UndoReason string

// The reasons.
const (
	UndoHarmful UndoReason = "Harmful"
	UndoExpired UndoReason = "Expired"
	UndoDeleted UndoReason = "Deleted"
	// UndoReverted clears up after someone else has taken the change back, or deleted or replaced the target.
	UndoReverted UndoReason = "Reverted"
	// UndoAbandoned clears up after an action that could not be finished.
	UndoAbandoned UndoReason = "Abandoned"
	// UndoLoadFits lifts a limit that is no longer needed.
	UndoLoadFits UndoReason = "LoadFits"
	// UndoRequested is what a person asked for.
	UndoRequested UndoReason = "Requested"
)

// UndoResult says how much of a change whyslow took back.
// +kubebuilder:validation:Enum=Made;Partial;Skipped
type UndoResult string

// The results.
const (
	UndoMade    UndoResult = "Made"
	UndoPartial UndoResult = "Partial"
	UndoSkipped UndoResult = "Skipped"
)

// Undo is the decision to take a change back.
type Undo struct {
	// reason is Harmful, Expired, Deleted, Reverted, Abandoned, LoadFits or Requested.
	// +required
	Reason UndoReason `json:"reason"`

	// message says what led to it.
	// +required
	Message string `json:"message"`

	// time is when it was decided.
	// +required
	Time metav1.Time `json:"time"`

	// result is Made, Partial or Skipped once the undo is over. The Ready condition's message says what was left, and why.
	// +optional
	Result UndoResult `json:"result,omitempty"`
}

// VerificationResult says whether an action helped.
// +kubebuilder:validation:Enum=Effective;Ineffective;Harmful;Inconclusive
type VerificationResult string

// The results.
const (
	ResultEffective    VerificationResult = "Effective"
	ResultIneffective  VerificationResult = "Ineffective"
	ResultHarmful      VerificationResult = "Harmful"
	ResultInconclusive VerificationResult = "Inconclusive"
)

// Verification is the same analysis as an investigation's, before and after the change.
type Verification struct {
	// result is Effective, Ineffective, Harmful or Inconclusive. It is unset until it is final.
	// +optional
	Result VerificationResult `json:"result,omitempty"`

	// message gives the reason for the result, with its figures.
	// +optional
	Message string `json:"message,omitempty"`

	// measuringSince is when the pods were warm and the backlog had stopped draining.
	// +optional
	MeasuringSince *metav1.Time `json:"measuringSince,omitempty"`

	// usual describes the service before the trouble, where that was seen.
	// +optional
	Usual Figures `json:"usual,omitzero"`

	// before describes the time just before the change.
	// +optional
	Before *Measurement `json:"before,omitempty"`

	// forecast is what the model expected of the change, going by that time.
	// +optional
	Forecast *Forecast `json:"forecast,omitempty"`

	// after describes the time since measuringSince.
	// +optional
	After *Measurement `json:"after,omitempty"`
}

// Measurement is the state of a service over some time.
type Measurement struct {
	Figures `json:",inline"`

	// window is the time that was measured.
	// +optional
	Window *TimeRange `json:"window,omitempty"`

	// verdict is Healthy, Degraded or Inconclusive.
	// +required
	Verdict Verdict `json:"verdict"`

	// summary gives the reason for the verdict.
	// +optional
	Summary string `json:"summary,omitempty"`

	// objectives holds the result of each objective.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Objectives []ObjectiveResult `json:"objectives,omitempty"`

	// readyPods counts the pods that were ready at the end.
	// +optional
	ReadyPods int32 `json:"readyPods,omitempty"`

	// crashes counts the engines that ended in the window, or in the ten minutes before it.
	// +optional
	Crashes int32 `json:"crashes,omitempty"`
}

// Figures are decimal numbers, as an investigation's signals of the same names. Rates are per second, and times in seconds. Unset is unknown.
type Figures struct {
	// requests is the number of requests that got their first token.
	// +optional
	Requests string `json:"requests,omitempty"`

	// offeredRate is what reached the gateway, rejected requests included.
	// +optional
	OfferedRate string `json:"offeredRate,omitempty"`

	// rejectionRate is what a limit refused.
	// +optional
	RejectionRate string `json:"rejectionRate,omitempty"`

	// admittedRate is what reached the engines.
	// +optional
	AdmittedRate string `json:"admittedRate,omitempty"`

	// completedRate is what the engines finished.
	// +optional
	CompletedRate string `json:"completedRate,omitempty"`

	// goodput is the completed rate times the share that was within the most often missed latency objective.
	// +optional
	Goodput string `json:"goodput,omitempty"`

	// failedShare is the share of the requests that failed or never finished.
	// +optional
	FailedShare string `json:"failedShare,omitempty"`

	// cancelledShare is the share of the requests that their clients stopped. failedShare includes it.
	// +optional
	CancelledShare string `json:"cancelledShare,omitempty"`

	// meanTTFT is the mean time to first token.
	// +optional
	MeanTTFT string `json:"meanTTFT,omitempty"`

	// meanITL is the mean gap between tokens.
	// +optional
	MeanITL string `json:"meanITL,omitempty"`

	// meanE2E is the mean duration of a request.
	// +optional
	MeanE2E string `json:"meanE2E,omitempty"`

	// running is the mean number of requests in the batches.
	// +optional
	Running string `json:"running,omitempty"`

	// waiting is the mean number of requests in the queues.
	// +optional
	Waiting string `json:"waiting,omitempty"`

	// meanOutput is the mean answer in tokens. Like meanE2E, it allows for the answers that have not ended.
	// +optional
	MeanOutput string `json:"meanOutput,omitempty"`

	// ttftError is the standard error of meanTTFT, as a share of it.
	// +optional
	TTFTError string `json:"ttftError,omitempty"`

	// itlError is the standard error of meanITL, as a share of it.
	// +optional
	ITLError string `json:"itlError,omitempty"`
}
