package server

import (
	"encoding/json"
	"errors"
	"hash/fnv"
	"math/rand/v2"
	"strconv"
	"strings"

	"whyslow.dev/whyslow/hack/simvllm/engine"
)

// completionRequest is the body of both kinds of completion.
type completionRequest struct {
	Model    string          `json:"model"`
	Prompt   json.RawMessage `json:"prompt"`
	Messages []struct {
		Role    string          `json:"role"`
		Content json.RawMessage `json:"content"`
	} `json:"messages"`
	MaxTokens           *int   `json:"max_tokens"`
	MaxCompletionTokens *int   `json:"max_completion_tokens"`
	MinTokens           int    `json:"min_tokens"`
	IgnoreEOS           bool   `json:"ignore_eos"`
	CacheSalt           string `json:"cache_salt"`
	Stream              bool   `json:"stream"`
	StreamOptions       *struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

// tokens splits the prompt into words. The chat template adds one token per message, and one for the answer's role.
func (c *completionRequest) tokens(chat bool) ([]string, error) {
	var tokens []string
	var text string
	var ids []int
	switch {
	case chat:
		for _, m := range c.Messages {
			var parts []struct{ Text string }
			if text = ""; json.Unmarshal(m.Content, &text) != nil && m.Content != nil && json.Unmarshal(m.Content, &parts) != nil {
				return nil, errors.New("a message's content must be a string or a list of parts")
			}
			for _, part := range parts {
				text += " " + part.Text
			}
			tokens = append(append(tokens, "<|"+m.Role+"|>"), strings.Fields(text)...)
		}
		if tokens != nil {
			tokens = append(tokens, "<|assistant|>")
		}
	case json.Unmarshal(c.Prompt, &text) == nil:
		tokens = strings.Fields(text)
	case json.Unmarshal(c.Prompt, &ids) == nil:
		for _, id := range ids {
			tokens = append(tokens, "#"+strconv.Itoa(id))
		}
	}
	if len(tokens) == 0 {
		return nil, errors.New("give messages, or a prompt that is one string or one list of token ids")
	}
	return tokens, nil
}

// blockHashes chains a hash through the whole blocks of a prompt, as the prefix cache does.
func blockHashes(salt string, tokens []string) []engine.Segment {
	var segments []engine.Segment
	chain := hashOf(salt)
	for ; len(tokens) >= engine.BlockSize; tokens = tokens[engine.BlockSize:] {
		chain = hashOf(strconv.FormatUint(chain, 16), strings.Join(tokens[:engine.BlockSize], " "))
		segments = append(segments, engine.Segment{Hash: chain, Blocks: 1})
	}
	return segments
}

func hashOf(parts ...string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(strings.Join(parts, "\x00")))
	return h.Sum64()
}

var vocabulary = strings.Fields(`amber basin cedar delta ember fjord grove heath islet jetty knoll ledge marsh north oasis
	plain quay ridge shore trail upland valley woods yard`)

// answer is what the model says to a prompt: the same words every time.
type answer struct {
	words *rand.Rand
	// length is where the model stops by itself.
	length int
}

// newAnswer depends on the prompt and the model. Quantization changes one answer in four, which a quality gate must notice.
func newAnswer(o *Options, tokens []string) answer {
	const shortest, longest = 40, 200
	seed := hashOf(o.Model, strings.Join(tokens, " "))
	if changed := hashOf(o.Quantization); o.Quantization != "" && rand.New(rand.NewPCG(seed, changed)).IntN(4) == 0 {
		seed ^= changed
	}
	words := rand.New(rand.NewPCG(seed, 0))
	return answer{words: words, length: shortest + words.IntN(longest-shortest)}
}

func (a answer) next(tokens int) string {
	var text strings.Builder
	for range tokens {
		text.WriteString(" " + vocabulary[a.words.IntN(len(vocabulary))])
	}
	return text.String()
}
