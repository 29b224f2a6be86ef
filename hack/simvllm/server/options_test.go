package server

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func parse(commandLine string, env map[string]string) (Options, error) {
	return ParseOptions(strings.Fields(commandLine), func(name string) string { return env[name] })
}

func TestSpellingsAgree(t *testing.T) {
	config := filepath.Join(t.TempDir(), "vllm.yaml")
	text := "model: m\nmax_num_seqs: 99\nmax-model-len: 4K\nenable-prefix-caching: false\nspeculative-config: {num_speculative_tokens: 3}\n"
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, commandLine := range []string{
		`serve m --max-num-seqs 8 --max-model-len 4096 --no-enable-prefix-caching --speculative-config {"num_speculative_tokens":3}`,
		`-m vllm.entrypoints.openai.api_server --model=m --max_num_seqs=1 --max-num-s=8 --max_model_len 4K --no-enable_prefix_caching -sc.num_speculative_tokens 3`,
		`serve --max-num-seqs 8 --config ` + config,
	} {
		o, err := parse(commandLine, nil)
		if c := o.Engine; err != nil || o.Model != "m" || c.MaxSequences != 8 || c.ContextLimit != 4096 || c.PrefixCaching || c.DraftTokens != 3 {
			t.Errorf("%s: got %+v, %v", commandLine, o, err)
		}
	}
}

func TestBadCommandLinesAreRefused(t *testing.T) {
	for commandLine, want := range map[string]string{
		"m --swap-space 4":                "unrecognized arguments: --swap-space",
		"m --max-num 4":                   "unrecognized arguments",
		"m --max-num-seqs":                "expected one argument",
		"m --max-num-seqs 1k":             "invalid value",
		"m --enforce-eager=False":         "ignored explicit argument",
		"m --gpu-memory-utilization 0.3":  "No available memory for the cache blocks",
		"m --gpu-memory-utilization 0.42": "To serve at least one request",
		"m --config vllm.json":            "yaml",
	} {
		if _, err := parse(commandLine, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", commandLine, err, want)
		}
	}
}

func TestTheAddressIsNeverAWildcard(t *testing.T) {
	for podIP, want := range map[string]string{"": "127.0.0.1:8000", "127.18.0.2": "127.18.0.2:8000", "0.0.0.0": "", "::": ""} {
		if o, err := parse("m --host 0.0.0.0", map[string]string{"POD_IP": podIP}); o.Address != want || (err != nil) != (want == "") {
			t.Errorf("POD_IP=%q: got %q and %v, want %q", podIP, o.Address, err, want)
		}
	}
}

func FuzzParseOptions(f *testing.F) {
	f.Add(`serve m --max-model-len=25.6k --api-key a b -sc.method ngram --no-enforce-eager`)
	f.Fuzz(func(t *testing.T, commandLine string) {
		if strings.Contains(commandLine, ".y") {
			return // --config would read a file
		}
		if o, err := parse(commandLine, nil); err == nil && (o.Engine.Validate() != nil || len(o.ServedNames) == 0) {
			t.Errorf("accepted %+v", o)
		}
	})
}
