package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// This reader is independent of internal/vllm on purpose: it is what that package is tested against.

type arity int

const (
	oneValue arity = iota
	noValue
	manyValues
)

// knownFlags holds the flags that are accepted. Those that ParseOptions does not read have no effect.
var knownFlags = func() map[string]arity {
	flags := map[string]arity{}
	for kind, names := range map[arity]string{
		oneValue: `model host port config max-num-seqs max-num-batched-tokens max-model-len gpu-memory-utilization
			num-gpu-blocks-override kv-cache-memory-bytes kv-cache-dtype quantization speculative-config
			override-generation-config max-num-queued-reqs ssl-certfile ssl-keyfile shutdown-timeout
			revision dtype seed tokenizer tokenizer-mode hf-token download-dir load-format generation-config chat-template
			tensor-parallel-size pipeline-parallel-size compilation-config attention-backend uvicorn-log-level
			tool-call-parser reasoning-parser otlp-traces-endpoint max-log-len`,
		noValue: `enable-prefix-caching enable-chunked-prefill enforce-eager disable-log-stats trust-remote-code
			enable-log-requests disable-uvicorn-access-log enable-auto-tool-choice async-scheduling enable-request-id-headers`,
		manyValues: `served-model-name api-key`,
	} {
		for name := range strings.FieldsSeq(names) {
			flags[name] = kind
		}
	}
	return flags
}()

var shortFlags = map[string]string{
	"-tp": "tensor-parallel-size", "-pp": "pipeline-parallel-size", "-q": "quantization",
	"-sc": "speculative-config", "-cc": "compilation-config",
}

// arguments maps long flag names to their values. A switch has the value "true" or "false".
type arguments map[string][]string

// parseArguments reads what follows `vllm`, `vllm serve` or `python -m MODULE`, and the file that --config names.
func parseArguments(args []string) (arguments, error) {
	if len(args) >= 2 && args[0] == "-m" {
		args = args[2:]
	}
	if len(args) > 0 && args[0] == "serve" {
		args = args[1:]
	}
	given, err := parseFlags(args)
	if err != nil || given["config"] == nil {
		return given, err
	}
	all, err := readConfig(given["config"][0])
	if err != nil {
		return nil, err
	}
	maps.Copy(all, given)
	return all, nil
}

func parseFlags(args []string) (arguments, error) {
	parsed := arguments{}
	dotted := map[string]map[string]any{}
	for len(args) > 0 {
		word := args[0]
		args = args[1:]
		if !strings.HasPrefix(word, "-") {
			if parsed["model"] != nil {
				return nil, errors.New("unrecognized arguments: a second positional argument")
			}
			parsed["model"] = []string{word}
			continue
		}
		spelling, inline, hasInline := strings.Cut(word, "=")
		spelling, key, isDotted := strings.Cut(spelling, ".")
		name, on, err := resolve(spelling)
		if err != nil {
			return nil, err
		}
		var values []string
		switch {
		case knownFlags[name] == noValue && hasInline:
			return nil, fmt.Errorf("argument --%s: ignored explicit argument", name)
		case knownFlags[name] == noValue:
			values = []string{fmt.Sprint(on)}
		case hasInline:
			values = []string{inline}
		default:
			for len(args) > 0 && !isFlag(args[0]) && (values == nil || knownFlags[name] == manyValues) {
				values, args = append(values, args[0]), args[1:]
			}
		}
		if values == nil {
			return nil, fmt.Errorf("argument --%s: expected one argument", name)
		}
		if !isDotted {
			parsed[name] = values
			continue
		}
		if dotted[name] == nil {
			dotted[name] = map[string]any{}
		}
		dotted[name][key] = values[0]
		if json.Valid([]byte(values[0])) {
			dotted[name][key] = json.RawMessage(values[0])
		}
	}
	for name, fields := range dotted {
		parsed[name] = []string{asText(fields)}
	}
	return parsed, nil
}

func isFlag(word string) bool { return strings.HasPrefix(word, "-") && word != "-1" }

// resolve finds the flag that a spelling stands for, and whether it is the positive form.
func resolve(spelling string) (name string, on bool, err error) {
	if long, ok := shortFlags[spelling]; ok {
		return long, true, nil
	}
	name = strings.ReplaceAll(strings.TrimPrefix(spelling, "--"), "_", "-")
	if positive, ok := strings.CutPrefix(name, "no-"); ok && knownFlags[positive] == noValue {
		return positive, false, nil
	}
	if _, ok := knownFlags[name]; ok {
		return name, true, nil
	}
	matches := slices.DeleteFunc(slices.Collect(maps.Keys(knownFlags)), func(known string) bool { return !strings.HasPrefix(known, name) })
	if len(matches) != 1 {
		return "", false, fmt.Errorf("unrecognized arguments: %s", spelling)
	}
	return matches[0], true, nil
}

func readConfig(path string) (arguments, error) {
	if extension := filepath.Ext(path); extension != ".yaml" && extension != ".yml" {
		return nil, fmt.Errorf("config file must be of a yaml/yml type: %s", path)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var fields map[string]any
	if err := yaml.Unmarshal(text, &fields, func(d *json.Decoder) *json.Decoder { d.UseNumber(); return d }); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	parsed := arguments{}
	for key, value := range fields {
		name, on, err := resolve("--" + key)
		if err != nil {
			return nil, err
		}
		switch value := value.(type) {
		case bool:
			parsed[name] = []string{fmt.Sprint(value == on)}
		case []any:
			for _, item := range value {
				parsed[name] = append(parsed[name], asText(item))
			}
		default:
			parsed[name] = []string{asText(value)}
		}
	}
	return parsed, nil
}

func asText(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	text, _ := json.Marshal(value) // it was decoded from JSON
	return string(text)
}
