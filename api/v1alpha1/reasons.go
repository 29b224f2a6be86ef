package v1alpha1

// The reasons of an investigation's conditions. A problem with the target or its metrics has a reason of its own.
const (
	// ReasonSampling means that the verdict, if there is one yet, is provisional.
	ReasonSampling = "Sampling"
	// ReasonConcluded means that more sampling would not change the answer.
	ReasonConcluded = "Concluded"
	// ReasonTimedOut means that spec.timeout passed, and the answer so far became final.
	ReasonTimedOut = "TimedOut"
	// ReasonEvidenceUnavailable means that the cluster could not be read. The operator keeps trying.
	ReasonEvidenceUnavailable = "EvidenceUnavailable"
)
