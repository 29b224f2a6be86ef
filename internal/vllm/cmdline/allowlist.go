package cmdline

import (
	"encoding/json"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

var (
	// harmlessFlags are known flags that no rule lists, since their effect on latency is not modelled.
	harmlessFlags = sets.New(strings.Fields(`disaggregation-mode disaggregation-transfer-backend eplb-config pooler-config
		override-pooler-config device mamba-cache-dtype mamba-ssm-cache-dtype mm-encoder-tp-mode mm-processor-cache-type
		schedule-policy schedule-conservativeness sampling-backend grammar-backend speculative-draft-model-path tokenizer-path`)...)
	// harmlessKeys are the members of vLLM's JSON settings that hold a name or a choice, or numbers under a name that does not say so.
	harmlessKeys = sets.New(strings.Fields(`method model revision code_revision quantization mode level backend use_inductor custom_ops splitting_ops
		cudagraph_mode pass_config attention_backend flash_attn_version kv_connector kv_role kv_buffer_device kv_load_failure_policy
		kv_connector_extra_config connectors backends publisher topic temperature top_p top_k min_p reasoning_effort reasoning_parser
		rope_scaling rope_parameters rope_type type rope_theta architectures max_position_embeddings original_max_position_embeddings
		image video audio width height fps pooling_type name path base_model_name concurrency`)...)
	// quantityName is the name of a count, a size or a time. A number under any other name may be a PIN or a licence.
	quantityName = regexp.MustCompile(`(^|[-_])(max|min|num|sizes?|len|length|count|rank|ratio|factor|fraction|utilization|threshold|` +
		`interval|timeout|seconds|ms|gb|bytes|limit|port|penalty|steps|layers|workers|threads)([-_]|$)`)
	quantityValue = regexp.MustCompile(`^-?[\d.]{1,15}([kmgtKMGT]|e-?\d{1,3})?$`)
	// wordValue is a name, a path, or a list of them. It has no room for a sentence, a header or an address with a password.
	wordValue = regexp.MustCompile(`^([\w.,:+*~/-]{0,256}|[a-z]{1,16}( [a-z]{1,16}){1,2})$`)
	// choiceName is the name of one of a few fixed words, and choiceValue the shape of such a word.
	choiceName  = regexp.MustCompile(`[-_](method|backend|mode|dtype|policy|strategy|format|type|parser|algorithm)$`)
	choiceValue = regexp.MustCompile(`^([a-z]{2,16}\d{0,2}(_[a-z\d]{1,12}){0,3}|[A-Z]{2,16}(_[A-Z]{2,12}){0,3})$`)
	otlpPath    = regexp.MustCompile(`^/(v1(/traces)?)?$`)
	// adapterValue is an element of --lora-modules.
	adapterValue = regexp.MustCompile(`^[\w.-]+=[\w./-]+$`)
	urlValue     = regexp.MustCompile(`^([a-z][a-z\d+]*://)([^/?#\s]*@)?([\w.*-]+(?::\d+)?)(?:(/[^?#@]*)([?#][^@]*)?|([?#][^@]*))?$`)
	// bareUser is a name and a password before an address that has no scheme.
	bareUser = regexp.MustCompile(`[^\s"/:@]+:[^\s"/][^\s"]*@`)
	// holdsFlags matches a name with more of the command line in it, as a misplaced quote gives.
	holdsFlags = regexp.MustCompile(`\s--?[a-zA-Z]`)
	keyName    = regexp.MustCompile(`^[a-z]{1,20}\d{0,2}(_[a-z\d]{1,20}){0,8}$`)
	// A hidden member with any name but a secret's may act on latency.
	hiddenMember = regexp.MustCompile(`"([^"]*)":"` + Redacted + `"`)
)

// showFlag gives the value of a flag as it may be printed and stored: only what is known to be harmless.
// Its result passes through it unchanged, so that a recording reads as its source did.
func (s secrets) showFlag(engine, name string, value any) string {
	_, listed := flagRule(engine, name)
	var shown any
	switch text, isText := value.(string); {
	case value == true || value == false:
		shown = value
	case isSecretFlag(name), engine == "" && !listed: // With no engine this may be any program.
		return Redacted
	case (name == "model" || name == "served-model-name") && holdsFlags.MatchString(render(value)):
		return Redacted
	case isText && name == "model" && !strings.Contains(text, "://"), name == "served-model-name":
		shown = bareUser.ReplaceAllString(s.maskText(render(value)), Redacted+"@") // Every metric carries these.
	default:
		shown = s.allowed(name, listed || harmlessFlags.Has(name), value)
	}
	if text := render(shown); len(text) <= maxValue {
		return text
	}
	return Redacted
}

// allowed keeps switches, numbers whose name says what they count, and words under a listed name.
func (s secrets) allowed(name string, listed bool, value any) any {
	switch v := value.(type) {
	case nil, bool:
		return v
	case []any:
		shown := make([]any, len(v))
		for i, element := range v {
			shown[i] = s.allowed(name, listed, element)
		}
		return shown
	case map[string]any:
		if listed {
			return s.allowedMembers(v)
		}
	case string, json.Number:
		switch text := render(v); {
		case quantityValue.MatchString(text) && (listed || quantityName.MatchString(name)) && s.maskText(text) == text:
			return v
		case listed, choiceName.MatchString(name) && choiceValue.MatchString(text):
			return s.allowedText(text)
		}
	default:
		return s.allowed(name, listed, decodeJSON(render(v)))
	}
	return Redacted
}

func (s secrets) allowedMembers(object map[string]any) map[string]any {
	shown := make(map[string]any, len(object))
	for key, value := range object {
		switch _, isSwitch := value.(bool); {
		case !keyName.MatchString(key) || s.maskText(key) != key:
			shown[Redacted] = Redacted
		case isSecretName(key) && !isSwitch && value != nil:
			shown[key] = Redacted
		default:
			shown[key] = s.allowed(key, harmlessKeys.Has(key), value)
		}
	}
	return shown
}

// allowedText keeps of a URL its host, and the path only where that names a model in a bucket: a web address's may be the secret.
func (s secrets) allowedText(text string) string {
	url := urlValue.FindStringSubmatch(text)
	switch {
	case url != nil:
		scheme, user, host, path, query := url[1], url[2], url[3], url[4], url[5]+url[6]
		if user != "" {
			user = Redacted + "@"
		}
		if inBucket := (scheme == "s3://" || scheme == "gs://") && wordValue.MatchString(path); !inBucket && path != "" && !otlpPath.MatchString(path) {
			path = "/" + Redacted
		}
		if query != "" {
			query = "?" + Redacted
		}
		return s.maskText(scheme + user + host + path + query)
	case (wordValue.MatchString(text) || adapterValue.MatchString(text)) && !strings.Contains(text, "://") && s.maskText(text) == text:
		return text
	}
	return Redacted
}

// hidesOnlyCredentials reports whether all that a shown value leaves out is known to be a credential, and so cannot act on latency.
func hidesOnlyCredentials(shown string) bool {
	for _, member := range hiddenMember.FindAllStringSubmatch(shown, -1) {
		if !isSecretName(member[1]) {
			return false
		}
	}
	return shown != Redacted
}
