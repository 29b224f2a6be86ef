package analysis

import "time"

// Every number that the analysis decides by is here, with its reason. None is an absolute latency or rate:
// those depend on the model and the hardware, so the rules use ratios, shares and counts.

// How much data is enough.
const (
	// Lookback is how far back the onset is sought where no window is given. Incidents are investigated within the hour.
	Lookback = time.Hour
	// minRequests is the fewest requests whose mean says anything: its standard error is then about a fifth.
	minRequests = 20
	// standardErrors is how far a shift must stand from chance. Some dozen shifts are tested, so two would be too lax.
	standardErrors = 3
	// chance is the same for counts: the probability below which a run of bad requests is not luck.
	chance = 0.001
	// mostOfTheTime is the share of a period that a replica or a condition must cover to stand for it.
	mostOfTheTime = 0.6
	// throughout is the same share for comparisons between replicas, which a late start would skew.
	throughout = 0.9
	// staleScrapes is how many scrapes in a row may be missed before a pod counts as absent.
	staleScrapes = 3
	// shortHistory is too little data to hold both a baseline and an incident. The counters since the process started then stand in.
	shortHistory = 3 * time.Minute
	// shortestSampling is the least time to watch before an answer is final: a queue needs some seconds to show which way it moves.
	shortestSampling = 10 * time.Second
	// slowestStart is how long an engine may take to load its model, and so how long a restart is felt.
	slowestStart = 10 * time.Minute
	// tracedShare is the share of requests that must have spans before spans may decide an objective.
	tracedShare = 0.9
	// smallestErrorRate stands in for an ErrorRate objective of 0, which no finite sample could show to hold.
	smallestErrorRate = 0.001
)

// Finding the onset.
const (
	// maxBins bounds the search, which is quadratic in bins, so that time stays linear in the data.
	maxBins = 240
	// minBaselineBins is the fewest bins from which a level and its scatter can be told.
	minBaselineBins = 3
	// shortestLead is the share of short data that must precede an onset: a few lucky moments at the start are no baseline.
	shortestLead = 0.15
	// maxRampBins is how far on each side of a step its foot and top are sought.
	maxRampBins = 12
	// longestBaseline is short enough for the daily swing of traffic to stay out of the comparison.
	longestBaseline = 30 * time.Minute
	// steadyBaseline is the calm that must follow earlier trouble for later trouble to count as a new incident.
	steadyBaseline = 5 * time.Minute
	// rolloutLag is how long bad pods can serve before it shows: caches and queues must fill first.
	rolloutLag = 4 * time.Minute
	// recentChange is how long before the data begins a change is still a suspect, where no onset was seen.
	recentChange = time.Hour
)

// How much worse is worse. The factors apply to mean latencies.
const (
	// perceptibleRise is the least rise that is not the ordinary wander of a live service.
	perceptibleRise = 1.25
	// noticeableRise counts as trouble only if a fault explains it: batching alone adds this much as traffic grows.
	noticeableRise = 1.4
	// clearRise counts as trouble whatever the reason, if it lasts.
	clearRise = 2
	// briefRise counts as trouble even if it does not last. Harmless bursts triple the wait for a moment.
	briefRise = 4
	// sustained is longer than the bursts of ordinary traffic.
	sustained = 2 * time.Minute
	// baselineSwings is how many of the baseline's own standard deviations a rise must exceed.
	baselineSwings = 1.5
	// tailRise is how much more the tail must move than the median for the symptom to be the tail.
	tailRise = 1.5
	// greaterPart is the share of a time that one place must hold to be named as where the time goes.
	greaterPart = 0.5
	// gatewayAgreement is the factor within which the gateway's mean agrees with the engine's.
	gatewayAgreement = 1.1
)

// Failures and stalls.
const (
	// failureShare is above the share of streams that users cancel themselves.
	failureShare = 0.1
	// minFailures keeps the counting error of a few requests from raising an alarm.
	minFailures = 10
	// lastingFailures is longer than the burst of errors from one pod's shutdown.
	lastingFailures = time.Minute
	// minStallScrapes is the fewest intervals without a token that make a stall: one may be a repeated sample.
	minStallScrapes = 2
	// shortestStall is longer than any step, and than a pause for compilation.
	shortestStall = 15 * time.Second
	// certainStall is longer than any prefill that a served model allows.
	certainStall = time.Minute
	// stallPrefills is how many times longer than the longest prefill seen a silence must be.
	stallPrefills = 3
	// impatientProbe is a timeout that a busy event loop misses.
	impatientProbe = 2 * time.Second
)

// Demand. The factors compare the trouble with the baseline.
const (
	// demandShift is the least change in arrivals or lengths that can tip a service over.
	demandShift = 1.2
	// largeShift is more than traffic drifts by itself in minutes. Below it, a shift is blamed only for want of a better cause.
	largeShift = 1.6
	// longestBurst is about the time that scaling out takes. What lasts longer is an overload.
	longestBurst = 3 * time.Minute
	// largeBurst is more than the peaks of ordinary traffic, which reach twice its mean.
	largeBurst = 3
	// draining is the share of its peak below which a backlog is clearly shrinking.
	draining = 0.75
	// retryStormShare is the share of attempts that are retries in a storm. Retry budgets commonly allow a fifth.
	retryStormShare = 0.25
	// hotShare is how many times its siblings' mean a replica must receive to be hot. Random routing stays well below.
	hotShare = 1.5
	// repeatedLookups is the ratio of cache queries to prompt tokens above which the hit share is distorted.
	repeatedLookups = 1.15
	// longPrompt is the default token budget of a step. A longer prompt fills whole steps.
	longPrompt = 2048
	// manySequences is a batch at which attention, not reading the weights, begins to set the time of a step.
	manySequences = 32
)

// Capacity.
const (
	// queueShare is the share of the requests in an engine that wait, from which on there is a queue to speak of.
	queueShare = 0.08
	// queueBeforeToken is the wait's share of the time to the first token that makes a queue even where long answers dwarf it.
	queueBeforeToken = 2.0 / 3
	// standingQueueShare is a queue that is trouble even with nothing to compare it with.
	standingQueueShare = 0.25
	// atCap is how near to its cap running must be to touch it: a slot is empty for a step when a request ends.
	atCap = 0.93
	// cappedShare is the share of the samples with a queue that must touch the cap. Real engines show 40% and more.
	cappedShare = 0.35
	// cacheFull is the KV usage at which the next request no longer fits.
	cacheFull = 0.9
	// cacheRoomy is a KV usage that would hold twice the sequences.
	cacheRoomy = 0.5
	// preemptedShare is the number of preemptions per request at which they are a pattern.
	preemptedShare = 0.02
	// replicasLost is the share of the serving replicas whose loss matters.
	replicasLost = 0.1
)

// Speed.
const (
	// minSteps is the fewest steps in an interval for its mean step to be steady.
	minSteps = 10
	// minWorkIntervals leaves the three-term fit some degrees of freedom; maxWorkIntervals bounds its cost per engine.
	minWorkIntervals, maxWorkIntervals = 6, 60
	// minStepNoise is the least scatter assumed in step times, since a linear cost is only an approximation.
	minStepNoise = 0.02
	// stepCostErrors is how many standard errors of the fit are granted to the work before it counts as slower.
	stepCostErrors = 2
	// extrapolationDoubt is the part of a predicted rise that is doubted: real cost curves bend where compute takes over from memory.
	extrapolationDoubt = 0.3
	// slower is the least slowdown, after all doubt, that counts.
	slower = 1.1
	// draftsWasted is the acceptance below which verifying drafts costs more than it saves.
	draftsWasted = 0.35
	// minDrafts is the fewest draft tokens whose acceptance says anything.
	minDrafts = 500
	// stageShare is the part of the added time, or with no baseline of all time, that a stage must hold to be blamed.
	stageShare = 0.3
)

// Devices and CPU.
const (
	// gpuBusy is the utilization above which a low clock or link speed is not power saving.
	gpuBusy = 0.5
	// gpuSaturated is a utilization that one engine alone rarely reaches, since it pauses between steps.
	gpuSaturated = 0.985
	// gpuStarved is a utilization too low for an engine that has requests all the time.
	gpuStarved = 0.7
	// clockDrop is the share of the usual clock below which a GPU is throttled. The power cap takes up to a tenth at full load.
	clockDrop = 0.86
	// hotGPU is the temperature in °C at which data-centre GPUs begin to slow down.
	hotGPU = 83
	// faultBits are the throttle reasons that are faults: hardware slowdown, thermal and power brake. powerCapBit alone is normal.
	faultBits, thermalBits, powerCapBit = 0xE8, 0x60, 0x4
	// replaysPerSecond is far above the stray PCIe replay of a sound link.
	replaysPerSecond = 0.5
	// foreignMemory is the growth of device memory that the engine, which allocates at start-up, cannot account for.
	foreignMemory = 0.015
	// throttledShare is the share of CPU periods that are throttled when the limit, not a brief peak, is the matter.
	throttledShare = 0.25
	// saturatedLoop is the CPU use, in cores, of an event loop that has no time left.
	saturatedLoop = 0.9
	// blockedScrape is the time in seconds that /metrics takes only when the event loop is blocked. It usually takes a few milliseconds.
	blockedScrape = 0.5
)

// Standing risks.
const (
	// fewSlots is a sequence cap that forgoes batching.
	fewSlots = 2
	// coresPerEngine is what the API process and the engine core need, beside one core for each GPU's worker.
	coresPerEngine = 2
	// littleHeadroom is the use of slots or cache at which the next rise in traffic queues.
	littleHeadroom = 0.8
)
