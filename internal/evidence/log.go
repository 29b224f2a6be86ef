package evidence

import "time"

// Log is what was recognised in one container's log. It holds no raw line.
type Log struct {
	Stats  []StatsLine
	Events []LogEvent
	// Launch holds the settings that the start-up lines state.
	Launch Launch
	// Ready is true once the server said that it serves.
	Ready bool
	// First and Last are the times of the first and last line that had one.
	First, Last  time.Time
	Unrecognised int
	// ServerErrors counts the requests that were answered with a 5xx status.
	ServerErrors int
	// MaxConcurrency is how many requests of the longest length the KV cache holds.
	MaxConcurrency Value
}

// StatsLine is one periodic line of engine statistics. Rates are per second, shares are fractions.
type StatsLine struct {
	At                                      time.Time
	Engine                                  string
	PromptRate, GenerationRate              float64
	Running, Waiting, KVUsage               float64
	PrefixHitShare, Preemptions, DraftShare Value
	// Swapped and Deferred count requests that are neither running nor in Waiting.
	Swapped, Deferred Value
	// KVTransferTime is the mean time, in seconds, to move a request's cache between prefill and decode.
	KVTransferTime Value
}

// LogEvent is a recognised line, or a condition that several lines show.
type LogEvent struct {
	Signal LogSignal
	// At is when it was last seen.
	At    time.Time
	Count int
	// Text is rebuilt from the parsed fields.
	Text string
}

// LogSignal names a recognised event.
type LogSignal string

// The recognised events.
const (
	LogPreemption             LogSignal = "preemption"
	LogKVCacheFull            LogSignal = "kv-cache-full"
	LogQueueGrowing           LogSignal = "queue-growing"
	LogSlotsFull              LogSignal = "slots-full"
	LogCompileDuringInference LogSignal = "compile-during-inference"
	LogGPUOutOfMemory         LogSignal = "cuda-oom"
	LogEngineDead             LogSignal = "engine-dead"
	LogWorkerDied             LogSignal = "worker-died"
	LogNCCLTimeout            LogSignal = "nccl-timeout"
	LogShmTimeout             LogSignal = "shm-timeout"
	LogShmTooSmall            LogSignal = "shm-too-small"
	LogStall                  LogSignal = "stall"
	LogStarting               LogSignal = "starting"
	LogWillNotStart           LogSignal = "will-not-start"
	LogSlowPath               LogSignal = "slow-path"
	LogPoorSpeculation        LogSignal = "poor-speculation"
)

// Find returns the event with that signal, or nil. A nil Log has none.
func (l *Log) Find(signal LogSignal) *LogEvent {
	if l == nil {
		return nil
	}
	for i := range l.Events {
		if l.Events[i].Signal == signal {
			return &l.Events[i]
		}
	}
	return nil
}
