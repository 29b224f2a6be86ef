package replay

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

// maxEventBytes is far above any real chunk.
const maxEventBytes = 1 << 20

// The ways in which an answer with status 200 can fail.
var (
	ErrNotStreaming = errors.New("the answer is not an event stream: use an endpoint that supports stream=true, with no buffering proxy before it")
	ErrInStream     = errors.New("the server sent an error inside the stream: see its log")
	ErrCutShort     = errors.New("the stream ended before the answer did: look for a restart of the server or a proxy's timeout")
)

type chunk struct {
	Choices []struct {
		Text  string `json:"text"`
		Delta struct {
			Content          string     `json:"content"`
			Reasoning        string     `json:"reasoning"`
			ReasoningContent string     `json:"reasoning_content"`
			ToolCalls        []struct{} `json:"tool_calls"`
		} `json:"delta"`
		FinishReason string `json:"finish_reason"`
	} `json:"choices"`
	Usage *struct {
		PromptTokens     int `json:"prompt_tokens"`
		CompletionTokens int `json:"completion_tokens"`
	} `json:"usage"`
	Error any `json:"error"`
}

// hasOutput is false for the chunk that only names the role, which some servers send before any work is done.
func (c *chunk) hasOutput() bool {
	for _, choice := range c.Choices {
		if d := choice.Delta; cmp.Or(choice.Text, d.Content, d.Reasoning, d.ReasoningContent) != "" || len(d.ToolCalls) > 0 {
			return true
		}
	}
	return false
}

// readStream reads server-sent events to their end, and fills in the timings and counts of result.
func readStream(body io.Reader, result *Result, elapsed func() time.Duration) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxEventBytes)
	var latest time.Duration
	var outputs int
	var counted, done bool
	// Reading on after [DONE] lets the connection be reused.
	for lines.Scan() {
		data, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		data = bytes.TrimSpace(data)
		done = done || isData && string(data) == "[DONE]"
		if !isData || done || len(data) == 0 {
			continue
		}
		now := elapsed()
		var c chunk
		if json.Unmarshal(data, &c) != nil {
			return errors.New("an event of the stream is not an OpenAI chunk: check that the URL leads to an OpenAI-compatible server")
		}
		if c.Error != nil {
			return ErrInStream
		}
		if c.hasOutput() {
			if outputs++; outputs == 1 {
				result.TTFT = now
			} else {
				result.Gaps = append(result.Gaps, now-latest)
			}
			latest = now
		}
		if len(c.Choices) > 0 {
			result.FinishReason = cmp.Or(c.Choices[0].FinishReason, result.FinishReason)
		}
		if c.Usage != nil {
			result.PromptTokens, result.OutputTokens, counted = c.Usage.PromptTokens, c.Usage.CompletionTokens, true
		} else if !counted {
			result.OutputTokens = outputs
		}
	}
	switch {
	case lines.Err() != nil && !done:
		return fmt.Errorf("reading the stream: %w", lines.Err())
	case result.FinishReason == "abort" || result.FinishReason == "error":
		return ErrInStream
	case !done && result.FinishReason == "":
		return ErrCutShort
	}
	return nil
}
