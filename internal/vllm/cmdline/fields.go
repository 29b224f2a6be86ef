package cmdline

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"whyslow.dev/whyslow/internal/evidence"
)

// QueueLimitFlag caps a server's running and waiting requests together.
const QueueLimitFlag = "--max-num-queued-reqs"

// firstWithQueueLimit is the minor release in which the queue limits are known to be.
const firstWithQueueLimit = 29

var containerField = regexp.MustCompile(`^(image|resources\.(limits|requests)\.[\w./-]+|(liveness|readiness|startup)Probe\.(timeoutSeconds|periodSeconds|failureThreshold))$`)

// sizeSpelling allows a fraction only before a decimal unit, as vLLM does.
var sizeSpelling = regexp.MustCompile(`^(\d+[KMGT]?|\d+(\.\d+)?[kmgt])$`)

// valueRule is what vLLM's argument parser accepts for a flag.
type valueRule struct {
	wants   string
	accepts func(string) bool
}

var (
	count  = valueRule{"a whole number from 1", func(s string) bool { n, err := strconv.Atoi(s); return err == nil && n > 0 }}
	size   = valueRule{"a size such as 8192 or 8K", func(s string) bool { return sizeSpelling.MatchString(s) && number(s).AtLeast(1) }}
	onOff  = valueRule{"true or false", func(s string) bool { return s == on || s == off }}
	object = valueRule{"a JSON object", func(s string) bool { _, ok := decodeStructure(s).(map[string]any); return ok }}
)

// tunableFlags are the flags that a mitigation may change.
var tunableFlags = map[string]valueRule{
	"max-num-seqs": count, "max-num-active-seqs": count, "max-loras": count, "max-num-queued-reqs": count, "max-num-queued-tokens": size,
	"max-num-batched-tokens": size, "kv-cache-memory-bytes": size, "num-gpu-blocks-override": count, "api-server-count": count,
	"enforce-eager": onOff, "enable-prefix-caching": onOff, "enable-chunked-prefill": onOff, "async-scheduling": onOff, "enable-log-requests": onOff,
	"speculative-config": object, "override-generation-config": object, "compilation-config": object,
	"max-model-len":                {size.wants + ", or auto", func(s string) bool { return s == "auto" || s == "-1" || size.accepts(s) }},
	"long-prefill-token-threshold": {"a whole number", func(s string) bool { return s == "0" || count.accepts(s) }},
	"optimization-level":           {"0, 1, 2 or 3", regexp.MustCompile(`^[0-3]$`).MatchString},
	"kv-cache-dtype":               {"auto, bfloat16 or an fp8 type", regexp.MustCompile(`^(auto|bfloat16|fp8\w*)$`).MatchString},
	"gpu-memory-utilization": {"a share above 0 and at most 1", func(s string) bool {
		share, err := strconv.ParseFloat(s, 64)
		return err == nil && share > 0 && share <= 1
	}},
}

// Editable reports whether a mitigation may change a field: it bears on latency, and its value is never a secret.
func Editable(field string) bool {
	if name, isFlag := strings.CutPrefix(field, "--"); isFlag {
		_, tunable := tunableFlags[name]
		return tunable
	}
	if name, isVariable := strings.CutPrefix(field, "env."); isVariable {
		return envRules[name].lever != evidence.LeverNone
	}
	return containerField.MatchString(field) && (!strings.HasPrefix(field, "resources.") || strings.HasSuffix(field, ".cpu") || strings.HasSuffix(field, ".memory"))
}

// Value gives a field as it may be shown, and "" for one that is not set. It is not known where it is masked or unresolved.
func (s *Spec) Value(field string) (value string, known bool) {
	if strings.HasPrefix(field, "startupProbe.") {
		return probeValue(s.startup, field), true
	}
	_, hidden := s.details[field]
	value, known = ValueOf(s.Launch, field)
	return value, known && !hidden
}

// ValueOf is Spec.Value for a launch alone, which does not tell a hidden variable from one that is not set.
func ValueOf(l evidence.Launch, field string) (value string, known bool) {
	if name, isFlag := strings.CutPrefix(field, "--"); isFlag {
		value = allFlags(l)[name]
		return value, !slices.Contains(l.Unresolved, name) && !strings.Contains(value, Redacted)
	}
	switch kind, rest, _ := strings.Cut(field, "."); kind {
	case "image":
		return l.Image, true
	case "env":
		return l.Env[rest], true
	case "resources":
		return l.Resources[rest], true
	case "livenessProbe":
		return probeValue(l.Liveness, field), true
	case "readinessProbe":
		return probeValue(l.Readiness, field), true
	}
	return "", false
}

func probeValue(p *evidence.Probe, field string) string {
	if p == nil {
		return ""
	}
	_, timing, _ := strings.Cut(field, ".")
	return fmt.Sprintf("%.0f", map[string]float64{
		"timeoutSeconds": p.Timeout.Seconds(), "periodSeconds": p.Period.Seconds(), "failureThreshold": float64(p.FailureThreshold),
	}[timing])
}

// SameValue reports whether two values of a field mean the same, as 8K and 8192, or 1000m and 1, do.
func SameValue(field, a, b string) bool {
	name, isFlag := strings.CutPrefix(field, "--")
	switch {
	case isFlag && isOffByDefault(name):
		return cmp.Or(a, off) == cmp.Or(b, off)
	case isFlag:
		return render(decodeStructure(a)) == render(decodeStructure(b)) || number(a).Known && number(a) == number(b)
	case strings.HasPrefix(field, "resources."):
		return a == b || quantity(a).Known && quantity(a) == quantity(b)
	}
	return a == b
}

func isOffByDefault(flag string) bool {
	r := vllmFlags[flag]
	return r.takes == noValue && slices.Equal(r.defaults, []string{off})
}

// HasQueueLimit tells whether the release that the server or its image's tag names has QueueLimitFlag.
func HasQueueLimit(l evidence.Launch) evidence.Switch {
	minor, known := MinorRelease(l)
	switch {
	case l.Engine == EngineSGLang, known && minor < firstWithQueueLimit:
		return evidence.Off
	case known:
		return evidence.On
	}
	return ""
}

// MaskText hides what looks like a credential in a message from elsewhere.
func MaskText(message string) string { return secrets(nil).maskText(message) }

// wouldNotStart says what is wrong with a launch in which these values were just set.
func wouldNotStart(s *Spec, values map[string]string) string {
	for _, field := range sets.List(sets.KeySet(values)) {
		rule, tunable := tunableFlags[strings.TrimPrefix(field, "--")]
		switch value := values[field]; {
		case value == "":
		case tunable && !rule.accepts(value):
			return fmt.Sprintf("%s must be %s, not %.40q", field, rule.wants, value)
		case strings.HasPrefix(field, "--max-num-queued-") && HasQueueLimit(s.Launch) == evidence.Off:
			return fmt.Sprintf("this release has no %s; it needs vLLM 0.%d or later", field, firstWithQueueLimit)
		}
	}
	for _, name := range []string{"cpu", "memory"} {
		if request, limit := s.Resources["requests."+name], s.Resources["limits."+name]; quantity(limit).Minus(quantity(request)).Below(0) {
			return fmt.Sprintf("resources.requests.%s (%s) is above its limit (%s); change both", name, request, limit)
		}
	}
	_, setsBudget := values["--max-num-batched-tokens"]
	switch leastDefault := number(vllmFlags["max-num-seqs"].defaults[0]); {
	case s.ChunkedPrefill == evidence.Off && s.TokenBudget.Minus(s.ContextLimit).Below(0):
		return fmt.Sprintf("without chunked prefill, --max-num-batched-tokens (%.0f) must reach --max-model-len (%.0f)", s.TokenBudget.V, s.ContextLimit.V)
	case setsBudget && s.Flags["max-num-seqs"] == "" && s.TokenBudget.Minus(leastDefault).Below(0):
		return fmt.Sprintf("--max-num-batched-tokens (%.0f) is below the default of --max-num-seqs; set that too", s.TokenBudget.V)
	}
	return s.Rejected
}

// Secrets lists the secret values that stand in a pod's own spec, so that a caller can keep them out of what it writes.
func Secrets(pod *corev1.PodSpec) []string {
	var all []string
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		r := newReader(Pod{Spec: pod}, &container)
		r.follow()
		r.spec()
		all = append(all, r.secrets...)
		// A masked part is a credential in a URL, in JSON or after a secret's name. The whole word stands for it.
		words := slices.Concat(container.Command, container.Args)
		for _, variable := range container.Env {
			words = append(words, variable.Value)
		}
		for word := range strings.FieldsSeq(strings.Join(words, " ")) {
			if MaskText(word) != word && !strings.Contains(word, "$") {
				all = append(all, word)
			}
		}
	}
	return all
}

// Hidden lists the values of a pod's flags and variables that are not known to be harmless.
func Hidden(pod *corev1.PodSpec) (values []string) {
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		r := newReader(Pod{Spec: pod}, &container)
		r.follow()
		for _, start := range r.starts {
			for name, arg := range parseArguments(start.server, start.args).flags {
				shown := r.secrets.showFlag(start.server.engine, name, arg.value)
				values = append(values, slices.DeleteFunc(leavesOf(arg.value), func(leaf string) bool { return strings.Contains(shown, leaf) || !strings.Contains(shown, Redacted) })...)
			}
		}
		for _, variable := range container.Env {
			if !isShownVariable(variable.Name, variable.Value) {
				values = append(values, variable.Value)
			}
		}
	}
	return slices.DeleteFunc(values, func(value string) bool { return value == "" || isUnknown(value) })
}

// leavesOf gives the words and numbers in a value, as each stands in a manifest whatever the JSON around it.
func leavesOf(value any) (leaves []string) {
	switch v := value.(type) {
	case nil, bool:
	case []any:
		for _, element := range v {
			leaves = append(leaves, leavesOf(element)...)
		}
	case map[string]any:
		return leavesOf(slices.Collect(maps.Values(v)))
	default:
		return []string{render(v)}
	}
	return leaves
}
