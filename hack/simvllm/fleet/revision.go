package fleet

import (
	"strconv"

	"whyslow.dev/whyslow/hack/simvllm/engine"
	"whyslow.dev/whyslow/internal/evidence"
)

const model = "chat"

// flag ties a part of the engine's configuration to the command line. A higher level is a raised lever.
type flag struct {
	name  string
	lever evidence.Lever
	read  func(engine.Config) (text string, level int)
}

var flags = []flag{
	{"max-num-seqs", evidence.LeverSequences, func(c engine.Config) (string, int) { return number(c.MaxSequences) }},
	{"max-num-batched-tokens", evidence.LeverTokenBudget, func(c engine.Config) (string, int) { return number(c.TokenBudget) }},
	{"max-model-len", evidence.LeverContextLimit, func(c engine.Config) (string, int) { return number(c.ContextLimit) }},
	{"num-gpu-blocks-override", evidence.LeverKVMemory, func(c engine.Config) (string, int) { return number(c.KVBlocks) }},
	{"enable-prefix-caching", evidence.LeverPrefixCaching, func(c engine.Config) (string, int) { return toggle(c.PrefixCaching, 1) }},
	{"enable-chunked-prefill", evidence.LeverTokenBudget, func(c engine.Config) (string, int) { return toggle(c.ChunkedPrefill, -1) }},
	{"enforce-eager", evidence.LeverExecution, func(c engine.Config) (string, int) { return toggle(c.Eager, -1) }},
	{"speculative-config", evidence.LeverSpeculation, func(c engine.Config) (string, int) {
		if c.DraftTokens == 0 {
			return "", 0
		}
		return `{"num_speculative_tokens":` + strconv.Itoa(c.DraftTokens) + `}`, c.DraftTokens
	}},
}

func number(n int) (string, int) { return strconv.Itoa(n), n }

func toggle(on bool, level int) (string, int) {
	if on {
		return "true", level
	}
	return "false", 0
}

func position(on bool) evidence.Switch {
	if on {
		return evidence.On
	}
	return evidence.Off
}

func flagChanges(before, after engine.Config) []evidence.Change {
	var changes []evidence.Change
	for _, f := range flags {
		from, fromLevel := f.read(before)
		to, toLevel := f.read(after)
		if from == to {
			continue
		}
		change := evidence.Change{Field: "--" + f.name, From: from, To: to, Lever: f.lever, Direction: evidence.Raised}
		if toLevel < fromLevel {
			change.Direction = evidence.Lowered
		}
		changes = append(changes, change)
	}
	return changes
}

func (f *Fleet) addRevision(c engine.Config, changes []evidence.Change) {
	number := len(f.evidence.Revisions) + 1
	for i := range changes {
		changes[i].At, changes[i].Revision = f.time(), number
	}
	launch := evidence.Launch{
		Engine: "vllm", Container: "vllm", Model: model, ServedNames: []string{model}, Flags: map[string]string{},
		Settings: evidence.Settings{
			MaxSequences: evidence.Of(float64(c.MaxSequences)), TokenBudget: evidence.Of(float64(c.TokenBudget)),
			ContextLimit: evidence.Of(float64(c.ContextLimit)), KVTokens: evidence.Of(float64(c.KVBlocks * engine.BlockSize)),
			Eager: position(c.Eager), PrefixCaching: position(c.PrefixCaching), ChunkedPrefill: position(c.ChunkedPrefill),
			Speculation: position(c.DraftTokens > 0), Stats: evidence.On, GPUs: evidence.Of(1),
		},
	}
	for _, flag := range flags {
		if text, _ := flag.read(c); text != "" {
			launch.Flags[flag.name] = text
		}
	}
	f.config = c
	f.evidence.Revisions = append(f.evidence.Revisions, evidence.Revision{
		Name: revisionName(number), Number: number, At: f.time(), Launch: launch, Changes: changes,
	})
}
