package server

import (
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"strings"
)

// reply writes one answer in the OpenAI format.
type reply struct {
	chat                 bool
	model                string
	created              int64
	number, promptTokens int
}

func (r reply) envelope(streamed bool, choices ...object) object {
	id, kind := "cmpl", "text_completion"
	if r.chat {
		id, kind = "chatcmpl", "chat.completion"
		if streamed {
			kind += ".chunk"
		}
	}
	return object{
		"id": fmt.Sprintf("%s-%016x", id, r.number), "object": kind, "created": r.created, "model": r.model,
		"choices": append([]object{}, choices...),
	}
}

// choice wraps text; a chat answer holds it under chatKey.
func (r reply) choice(chatKey string, content object, finishReason string) object {
	choice := object{"index": 0, "finish_reason": nil}
	if finishReason != "" {
		choice["finish_reason"] = finishReason
	}
	if r.chat {
		choice[chatKey] = content
	} else {
		choice["text"] = content["content"]
	}
	return choice
}

func (r reply) withUsage(envelope object, outputTokens int) object {
	envelope["usage"] = object{"prompt_tokens": r.promptTokens, "completion_tokens": outputTokens, "total_tokens": r.promptTokens + outputTokens}
	return envelope
}

func (r reply) whole(w http.ResponseWriter, outputs iter.Seq[output]) {
	var text strings.Builder
	for out := range outputs {
		text.WriteString(out.text)
		if out.finishReason != "" {
			choice := r.choice("message", object{"role": "assistant", "content": text.String()}, out.finishReason)
			writeJSON(w, http.StatusOK, r.withUsage(r.envelope(false, choice), out.total))
		}
	}
}

// stream sends the headers at once, and the role only with the first token, as vLLM does.
// Write errors are left to the request's context, which ends the outputs.
func (r reply) stream(w http.ResponseWriter, outputs iter.Seq[output], includeUsage bool) {
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	connection := http.NewResponseController(w)
	_ = connection.Flush()
	// Encoding every token's chunk afresh would be most of the simulator's CPU time. The words need no escaping.
	const placeholder = "WORDS"
	event := func(chunk object) string {
		text, _ := json.Marshal(chunk)
		return "data: " + string(text) + "\n\n"
	}
	before, after, _ := strings.Cut(event(r.envelope(true, r.choice("delta", object{"content": placeholder}, ""))), placeholder)

	needsRole := r.chat
	for out := range outputs {
		var events string
		if needsRole {
			events, needsRole = event(r.envelope(true, r.choice("delta", object{"role": "assistant", "content": ""}, ""))), false
		}
		if out.finishReason == "" {
			events += before + out.text + after
		} else {
			events += event(r.envelope(true, r.choice("delta", object{"content": out.text}, out.finishReason)))
			if includeUsage {
				events += event(r.withUsage(r.envelope(true), out.total))
			}
			events += "data: [DONE]\n\n"
		}
		_, _ = fmt.Fprint(w, events)
		_ = connection.Flush()
	}
}
