package cmdline

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

var shownFlags = []struct{ name, value, want string }{
	{"max-num-seqs", "128", "128"},
	{"kv-cache-dtype", "fp8_e4m3", "fp8_e4m3"},
	{"chat-template", "/templates/chat.jinja", "/templates/chat.jinja"},
	{"model", "org/model --license PRIVATE", Redacted},
	{"model", "s3://models/llama-8b", "s3://models/llama-8b"},
	{"lora-modules", `["sql=/adapters/sql"]`, `["sql=/adapters/sql"]`},
	{"max-things-of-a-later-release", "16", "16"},
	{"speculative-config", `{"method":"ngram","num_speculative_tokens":3,"prompt_lookup_max":4}`, `{"method":"ngram","num_speculative_tokens":3,"prompt_lookup_max":4}`},

	{"license", "PRIVATE", Redacted},
	{"pin", "48214821", Redacted},
	{"passphrase", "PRIVATE", Redacted},
	{"max-things-of-a-later-release", "PRIVATE", Redacted},
	{"chat-template", "You are PRIVATE {{ messages }}", Redacted},
	{"additional-config", `{"PRIVATE":1}`, Redacted},
	{"master-addr", "svc:PRIVATE@store:6379", Redacted},
	{"tokenizer", "https://svc:two PRIVATE@files/m", Redacted},
	{"tokenizer", "https://svc:PRIVATE/PRIVATE@files/m", Redacted},
	{"model", "https://files/PRIVATE/m.gguf?sig=PRIVATE", "https://files/<redacted>?<redacted>"},
	{"otlp-traces-endpoint", "grpc://u:PRIVATE@jaeger:4317", "grpc://<redacted>@jaeger:4317"},
	{"model-loader-extra-config", `{"sas":"PRIVATE","env":[{"name":"K","value":"PRIVATE"}],"PRIVATE-1":true,"concurrency":8}`,
		`{"<redacted>":"<redacted>","concurrency":8,"env":["<redacted>"],"sas":"<redacted>"}`},
	{"kv-transfer-config", `{"kv_role":"kv_both","kv_connector_extra_config":{"pat":"PRIVATE","pin":1234}}`,
		`{"kv_connector_extra_config":{"pat":"<redacted>","pin":"<redacted>"},"kv_role":"kv_both"}`},
}

func TestFlagsAreShownByAllowList(t *testing.T) {
	for _, c := range shownFlags {
		if got := secrets(nil).showFlag(EngineVLLM, c.name, decodeStructure(c.value)); got != c.want || strings.Contains(got, "PRIVATE") {
			t.Errorf("--%s=%s is shown as %s, want %s", c.name, c.value, got, c.want)
		}
	}
}

func FuzzAShownFlagIsShownAlikeAgain(f *testing.F) {
	for _, c := range shownFlags {
		f.Add(c.name, c.value)
	}
	f.Fuzz(func(t *testing.T, name, value string) {
		once := secrets(nil).showFlag(EngineVLLM, name, decodeStructure(value))
		if twice := secrets(nil).showFlag(EngineVLLM, name, decodeStructure(once)); twice != once && !strings.Contains(name, "model") {
			t.Errorf("%q became %q, and then %q", value, once, twice)
		}
	})
}

func TestAVariablesNumberIsShownOnlyWhereItsNameSaysWhatItCounts(t *testing.T) {
	for variable, want := range map[string]bool{"VLLM_LICENSE=48214821": false, "VLLM_NEW_SWITCH=1": true, "VLLM_NEW_CHUNK_SIZE=32768": true} {
		if name, value, _ := strings.Cut(variable, "="); isShownVariable(name, value) != want {
			t.Errorf("%s should be shown: %t", variable, want)
		}
	}
}

func TestAStoredNumberThatIsNowHiddenStillShowsItsChange(t *testing.T) {
	stored := func(value string) *Spec {
		container := corev1.Container{Name: "vllm", Command: []string{"vllm", "serve", "m"}, Env: []corev1.EnvVar{{Name: "NCCL_NTHREADS", Value: value}}}
		return mustRead(t, Pod{Spec: &corev1.PodSpec{Containers: []corev1.Container{container}}, Annotations: map[string]string{NoteAnnotation: `{"engine": "vllm"}`}})
	}
	if changes := Diff(stored("16"), stored("64")); len(changes) != 1 || changes[0].To == "64" {
		t.Errorf("got %+v", changes)
	}
}
