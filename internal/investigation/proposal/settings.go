package proposal

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/analysis/facts"
	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/vllm/cmdline"
)

const (
	// usualTokenBudget is the lowest default of --max-num-batched-tokens.
	usualTokenBudget = 2048
	// usualSequences is the lowest default of --max-num-seqs.
	usualSequences = 256
)

// value is a field's new value. An empty one removes the field.
type value struct{ field, to string }

func whole(field string, n float64) value { return value{field, fmt.Sprintf("%.0f", n)} }

// reconfigure proposes those of the values that are not set already, as an action where their present values can be pinned.
func (c *incident) reconfigure(why, effect, cost string, values ...value) *proposal {
	var settings []v1alpha1.Setting
	var parts []string
	isPinned := c.canEdit("Deployment", "StatefulSet", "LeaderWorkerSet") && c.template().Engine != cmdline.EngineSGLang
	values = slices.DeleteFunc(values, func(v value) bool {
		from, known := cmdline.ValueOf(c.template(), v.field)
		if known && len(c.ev.Revisions) > 0 && cmdline.SameValue(v.field, from, v.to) || slices.Contains(c.edited, v.field) {
			return true
		}
		c.edited = append(c.edited, v.field)
		isPinned = isPinned && known && cmdline.Editable(v.field) && len(from) <= maxSettingValue
		settings = append(settings, v1alpha1.Setting{Field: v.field, From: from, To: v.to})
		if v.to == "" {
			parts = append(parts, "remove "+v.field)
		} else {
			parts = append(parts, "set "+v.field+" to "+v.to)
		}
		return false
	})
	if len(values) == 0 {
		return nil
	}
	inPlace, restart := c.rollout()
	if c.ev.Outside() {
		restart = "The server restarts, with a cold cache."
	}
	change := strings.Join(parts, ", ")
	p := &proposal{
		Name: "reconfigure", Change: strings.ToUpper(change[:1]) + change[1:] + ", " + why + ".",
		Effect: effect, Cost: strings.TrimSpace(cost + " " + restart), WayBack: "The earlier values are put back if this proves harmful.",
	}
	if c.intended = (&v1alpha1.Action{Reconfigure: &v1alpha1.Reconfigure{Settings: settings, InPlace: inPlace}}); isPinned {
		p.Action = c.intended
	} else {
		p.Change += c.inParent()
		p.WayBack, p.Steps = "Put the earlier values back.", []v1alpha1.Step{c.editStep(values)}
	}
	return p
}

// editStep shows values as they stand in a container.
func (c *incident) editStep(values []value) v1alpha1.Step {
	if c.ev.Outside() && !slices.ContainsFunc(values, func(v value) bool { return strings.Contains(v.field, "Probe.") }) {
		return commandLineStep(values)
	}
	container := map[string]any{"name": cmp.Or(c.template().Container, "vllm")}
	sentences := []string{"In the engine's container, set these and keep the rest."}
	appendTo := func(key string, element any) {
		list, _ := container[key].([]any)
		container[key] = append(list, element)
	}
	for _, v := range values {
		switch kind, rest, _ := strings.Cut(v.field, "."); {
		case v.to == "":
			sentences = append(sentences, "Remove "+v.field+".")
		case strings.HasPrefix(kind, "--") && v.to == "true":
			appendTo("args", kind)
		case strings.HasPrefix(kind, "--") && v.to == "false":
			appendTo("args", "--no-"+kind[2:])
		case strings.HasPrefix(kind, "--"):
			appendTo("args", kind+"="+v.to)
		case kind == "env":
			appendTo("env", map[string]any{"name": rest, "value": v.to})
		case kind == "resources":
			list, name, _ := strings.Cut(rest, ".")
			within(within(container, kind), list)[name] = v.to
		case strings.HasSuffix(kind, "Probe") && rest != "":
			within(container, kind)[rest] = number(v.to)
		case kind == "image":
			container[kind] = v.to
		default:
			sentences = append(sentences, fmt.Sprintf("Set %s to %s.", v.field, v.to))
		}
	}
	return v1alpha1.Step{Description: strings.Join(sentences, " "), YAML: yamlOf(map[string]any{"containers": []any{container}})}
}

// commandLineStep shows values as they stand on a command line.
func commandLineStep(values []value) v1alpha1.Step {
	sentences, words := []string{"Start the server again, with the rest of its command line as it is."}, []string(nil)
	dockerFlags := map[string]string{"resources.limits.cpu": "--cpus", "resources.limits.memory": "--memory"}
	for _, v := range values {
		switch variable, isVariable := strings.CutPrefix(v.field, "env."); {
		case v.to == "":
			sentences = append(sentences, "Remove "+variable+".")
		case isVariable || v.field == "image":
			sentences = append(sentences, "Set "+variable+" to "+v.to+".")
		case dockerFlags[v.field] != "":
			sentences = append(sentences, "With Docker, pass "+dockerFlags[v.field]+" "+strings.TrimSuffix(v.to, "i")+".")
		case v.to == "true":
			words, sentences = append(words, v.field), append(sentences, "Remove --no-"+v.field[2:]+", if it is there.")
		case v.to == "false":
			words = append(words, "--no-"+v.field[2:])
		default:
			words = append(words, v.field, word(v.to))
		}
	}
	if len(words) > 0 {
		sentences = append(sentences, "Pass:")
	}
	return v1alpha1.Step{Description: strings.Join(sentences, " "), Command: strings.Join(words, " ")}
}

func within(parent map[string]any, key string) map[string]any {
	child, ok := parent[key].(map[string]any)
	if !ok {
		child = map[string]any{}
		parent[key] = child
	}
	return child
}

func number(text string) (n int) {
	_, _ = fmt.Sscan(text, &n) // What is no number counts as 0.
	return n
}

// perEngine divides a fleet's gauge among its schedulers.
func (c *incident) perEngine(total evidence.Value) evidence.Value {
	return total.Scale(1 / max(1, c.now.Engines.OrFloat(c.replicas())))
}

func raiseSequences(c *incident) *proposal {
	const mostTimes, leastDefaultCap = 4, 128
	running := c.perEngine(c.now.Running)
	limit := c.now.Cap.OrValue(c.running.MaxSequences).OrValue(running)
	if !limit.Known || c.template().MaxSequences.Above(limit.V) {
		return nil
	}
	to, why := mostTimes*limit.V, "four times the present cap"
	if fits := running.Scale(Headroom).Over(c.now.KVUsage); fits.Below(to) {
		to, why = fits.V, "about what the KV cache would hold"
	}
	// A step must have a token for each sequence.
	if budget := c.running.TokenBudget.OrFloat(usualTokenBudget); budget < to {
		to, why = budget, "as many as a step has tokens for"
	}
	// Where the flag is known to be unset, something else holds requests back, and a value below its default would be a new cap.
	isDefault := c.running.Engine == cmdline.EngineVLLM && len(c.running.Flags) > 0 && len(c.running.Unresolved) == 0 && !c.running.MaxSequences.Known
	if to < limit.V+1 || isDefault && to <= leastDefaultCap {
		return nil
	}
	return c.reconfigure(why, "Waiting requests are admitted, so first tokens come sooner.", "Larger batches make each token slower.", whole(cmdline.SequenceFlag(c.running), math.Floor(to)))
}

func raiseAdapters(c *incident) *proposal {
	const leastSlots = 4
	slots, _ := strconv.ParseFloat(c.running.Flags["max-loras"], 64)
	return c.reconfigure("so that more adapters share a batch", "Requests no longer wait for another adapter's to end.",
		"Each slot takes GPU memory from the KV cache.", whole("--max-loras", max(leastSlots, 2*slots)))
}

func lowerSequences(c *incident) *proposal {
	to := c.perEngine(c.normal.Running.Scale(1.5).Max(c.now.Running.Scale(0.5)))
	if !to.AtLeast(1) || !to.Minus(c.perEngine(c.now.Running)).Below(0) || c.template().MaxSequences.Below(to.V) {
		return nil
	}
	return c.reconfigure("about half the present batch", "Smaller batches make each token faster.",
		"Requests beyond the cap wait for their first token.", whole(cmdline.SequenceFlag(c.running), math.Ceil(to.V)))
}

func fitSequencesToCache(c *incident) *proposal {
	to := c.perEngine(c.now.Running).Scale(Headroom)
	if !to.AtLeast(1) || c.template().MaxSequences.Below(to.V) {
		return nil
	}
	return c.reconfigure("a little under what the KV cache was seen to hold", "Requests wait instead of being preempted and computed again.",
		"Throughput does not rise.", whole(cmdline.SequenceFlag(c.running), math.Floor(to.V)))
}

func growCache(c *incident) *proposal {
	for _, field := range []string{"--num-gpu-blocks-override", "--kv-cache-memory-bytes"} {
		if fixed, _ := cmdline.ValueOf(c.template(), field); fixed != "" || len(c.ev.Revisions) == 0 && c.running.Reported[field[2:]] != "" {
			return c.reconfigure("so that the cache takes the memory that is free", "More requests fit, and preemptions stop.", "", value{field, ""})
		}
	}
	if !c.running.GPUMemoryShare.Below(cmdline.LowMemoryShare) {
		return nil
	}
	return c.reconfigure("the usual share", "More requests fit, and preemptions stop.", "It fails if another process shares the GPU.",
		value{"--gpu-memory-utilization", fmt.Sprint(cmdline.UsualMemoryShare)})
}

func lowerTokenBudget(c *incident) *proposal {
	var values []value
	budget := c.running.TokenBudget.OrFloat(usualTokenBudget)
	if c.running.ChunkedPrefill == evidence.Off {
		values, budget = []value{{"--enable-chunked-prefill", "true"}}, math.Inf(1)
	}
	if to := max(min(budget/4, usualTokenBudget), cmdline.SmallTokenBudget, c.running.MaxSequences.OrFloat(4*usualSequences)); to < budget {
		values = append(values, whole("--max-num-batched-tokens", to))
	}
	return c.reconfigure("so that a long prompt is computed in shorter steps", "Streams pause less while prompts are computed.", "Long prompts get their first token later.", values...)
}

func limitContext(c *incident) *proposal {
	usual := facts.P95(c.normal.Prompts).Plus(c.normal.Output.Scale(4))
	to := math.Exp2(math.Ceil(math.Log2(max(2*usual.V, 1024))))
	if !usual.Known || c.running.ContextLimit.Below(to+1) || !facts.P95(c.now.Prompts).Above(to) {
		return nil
	}
	return c.reconfigure("at least twice what the earlier requests needed", "The long requests no longer take the others' time.",
		"Longer requests are refused with 400, which is a part of the present traffic.", whole("--max-model-len", to))
}

func limitOutput(c *incident) *proposal {
	to := c.normal.Output.Scale(2)
	// Other defaults in the same flag would be lost.
	if present, _ := cmdline.ValueOf(c.template(), "--override-generation-config"); present != "" || !to.AtLeast(1) || !c.now.Output.Above(to.V) {
		return nil
	}
	return c.reconfigure("twice the earlier mean output", "Requests end sooner, and batches shrink.", "Longer answers are cut off.",
		value{"--override-generation-config", fmt.Sprintf(`{"max_new_tokens":%.0f}`, to.V)})
}

func cachePrefixes(c *incident) *proposal {
	if c.running.PrefixCaching != evidence.Off {
		return nil
	}
	return c.reconfigure("so that a beginning which prompts share is not computed again", "Shared prefixes are computed once.", "", value{"--enable-prefix-caching", "true"})
}

func stopSpeculating(c *incident) *proposal {
	return c.reconfigure("since too few draft tokens are accepted", "Steps no longer pay for drafts.", "", value{"--speculative-config", ""})
}

func stopEagerMode(c *incident) *proposal {
	if eager, _ := cmdline.ValueOf(c.running, "--enforce-eager"); eager != "true" {
		return nil
	}
	return c.reconfigure("so that CUDA graphs are used", "Each step is faster.", "Start-up takes longer, and the graphs need some GPU memory.", value{"--enforce-eager", ""})
}

// mendSetting can only send a person to the GPU where no setting explains the slow steps.
func mendSetting(c *incident) *proposal {
	if len(c.Settings) == 0 {
		command := "nvidia-smi -q -d PERFORMANCE,CLOCK,PIDS"
		if !c.ev.Outside() {
			command = c.kubectl("exec %s/%s", word(strings.ToLower(cmp.Or(c.ev.Target.Kind, "deployment"))), word(c.name())) + " -- " + command
		}
		return &proposal{
			Name: "check-gpu", Change: "Check that the GPU is not throttled or shared and that no CPU core is saturated, then read the warnings in the start-up log.",
			Effect: "It shows what holds the steps back.", Cost: "None.", WayBack: "Nothing is changed.",
			Steps: []v1alpha1.Step{{Description: "Under load, look for low clocks, their reasons, and other processes:", Command: command}},
		}
	}
	var values []value
	for _, field := range slices.Sorted(maps.Keys(c.Settings)) {
		values = append(values, value{field, c.Settings[field]})
	}
	p := c.reconfigure("so that steps take the fast path", "Each step is faster.", "", values...)
	if p != nil {
		p.Steps = append(p.Steps, v1alpha1.Step{Description: c.Mitigations[0]})
	}
	return p
}

func raiseCPU(c *incident) *proposal {
	if limit := c.running.CPULimit; limit.Known && !c.now.Hardware.Throttled.Below(0.05) {
		// An engine needs a core for the API process, one for the scheduler and one for each GPU.
		return c.reconfigure("twice the limit, and at least two cores more than there are GPUs", "The engine is no longer throttled.", "",
			whole("resources.limits.cpu", math.Ceil(max(2*limit.V, 2+c.running.GPUs.OrFloat(1)))))
	}
	if c.running.Engine == cmdline.EngineSGLang {
		return nil
	}
	present, _ := cmdline.ValueOf(c.running, "--api-server-count")
	return c.reconfigure("twice the present number", "Tokenizing and streaming are spread over more processes.", "Each needs a core.",
		whole("--api-server-count", float64(2*max(1, number(present)))))
}

func raiseHostMemory(c *incident) *proposal {
	limit := c.running.MemoryLimit
	if !limit.Known {
		return nil
	}
	return c.reconfigure("half as much again", "The container is no longer killed.", "The node must have the memory.",
		value{"resources.limits.memory", fmt.Sprintf("%.0fGi", math.Ceil(1.5*limit.V/(1<<30)))})
}

func spareGPUMemory(c *incident) *proposal {
	return c.reconfigure("which leaves more of the GPU for activations", "The engine no longer runs out of GPU memory.", "The KV cache shrinks.",
		value{"--gpu-memory-utilization", fmt.Sprintf("%.2f", max(c.running.GPUMemoryShare.OrFloat(cmdline.UsualMemoryShare)-0.05, 0.05))})
}

func relaxProbes(c *incident) *proposal {
	var values []value
	timeout := math.Ceil(max(10, 2*c.now.Hardware.ScrapeTime.OrFloat(0)))
	for i, probe := range []*evidence.Probe{c.template().Liveness, c.template().Readiness} {
		if name := []string{"livenessProbe", "readinessProbe"}[i]; probe != nil {
			values = append(values, whole(name+".timeoutSeconds", max(timeout, 2*probe.Timeout.Seconds())), whole(name+".failureThreshold", float64(max(6, probe.FailureThreshold))))
		}
	}
	if len(values) == 0 && len(c.ev.Revisions) == 0 {
		values = []value{whole("livenessProbe.timeoutSeconds", timeout), whole("livenessProbe.failureThreshold", 6)}
	}
	return c.reconfigure("so that a busy server has time to answer", "Busy pods are no longer killed or taken out of routing.", "A dead engine is noticed later.", values...)
}
