package sandboxtest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Reply is the scripted model's answer to one request.
type Reply struct {
	Thought, Text string
	// Tool and Input make a tool call. The next Reply answers its result.
	Tool  string
	Input map[string]any
	// Status fails the request instead, with an error of this type.
	Status    int
	ErrorType string
}

// Request is what the scripted model received.
type Request struct {
	Header http.Header
	Body   string
}

// Model is a scripted Anthropic Messages API on the loopback address. It picks a reply from the request alone,
// because agents also make side requests, which would put a queue of replies out of step.
type Model struct {
	URL string

	mu       sync.Mutex
	key      string
	scripts  [][]Reply
	requests []Request
}

// NewModel starts a model that accepts one key, and rejects any other by quoting it.
func NewModel(t testing.TB, key string) *Model {
	m := &Model{key: key}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.URL = server.URL
	return m
}

var marker = regexp.MustCompile(`\(script (\d+)\)`)

// Script returns a prompt to which the model gives these replies.
func (m *Model) Script(prompt string, replies ...Reply) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.scripts = append(m.scripts, replies)
	return fmt.Sprintf("%s (script %d)", prompt, len(m.scripts)-1)
}

// Requests returns those that belong to the conversation, oldest first.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

type messagesRequest struct {
	Model    string
	Stream   bool
	Tools    []json.RawMessage
	Messages []struct {
		Role    string
		Content json.RawMessage
	}
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var request messagesRequest
	key := r.Header.Get("X-Api-Key") + strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	switch {
	case key != m.key:
		fail(w, http.StatusUnauthorized, "authentication_error", "invalid key "+key)
		return
	case strings.HasSuffix(r.URL.Path, "/count_tokens"):
		respond(w, http.StatusOK, object{"input_tokens": 10})
		return
	case r.URL.Path != "/v1/messages" || json.Unmarshal(body, &request) != nil:
		fail(w, http.StatusNotFound, "not_found_error", "no such endpoint")
		return
	}
	reply := Reply{Text: "Noted."}
	if len(request.Tools) > 0 {
		m.mu.Lock()
		m.requests = append(m.requests, Request{Header: r.Header.Clone(), Body: string(body)})
		reply = m.pick(request, reply)
		m.mu.Unlock()
	}
	if reply.Status != 0 {
		fail(w, reply.Status, reply.ErrorType, "scripted failure")
		return
	}
	reply.send(w, request, len(body))
}

// pick finds the latest script in the conversation, and counts the tool calls made since.
func (m *Model) pick(request messagesRequest, otherwise Reply) Reply {
	calls := 0
	for _, message := range slices.Backward(request.Messages) {
		if message.Role == "assistant" {
			calls += min(1, strings.Count(string(message.Content), `"tool_use"`))
		} else if found := marker.FindAllSubmatch(message.Content, -1); found != nil && message.Role == "user" {
			number, _ := strconv.Atoi(string(found[len(found)-1][1]))
			if script := m.scripts[number]; calls < len(script) {
				return script[calls]
			}
			break
		}
	}
	return otherwise
}

type object = map[string]any

func respond(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, mustJSON(body))
}

func fail(w http.ResponseWriter, status int, kind, message string) {
	respond(w, status, object{"type": "error", "error": object{"type": kind, "message": message}})
}

func (reply Reply) send(w http.ResponseWriter, request messagesRequest, serial int) {
	message := object{
		"id": fmt.Sprintf("msg_%d", serial), "type": "message", "role": "assistant", "model": request.Model,
		"content": []object{}, "usage": object{"input_tokens": 100, "output_tokens": 1},
	}
	if !request.Stream {
		message["content"], message["stop_reason"] = []object{{"type": "text", "text": reply.Text}}, "end_turn"
		respond(w, http.StatusOK, message)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	event := func(kind string, fields object) {
		fields["type"] = kind
		_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, mustJSON(fields))
	}
	index := 0
	block := func(start object, deltas ...object) {
		event("content_block_start", object{"index": index, "content_block": start})
		for _, delta := range deltas {
			event("content_block_delta", object{"index": index, "delta": delta})
		}
		event("content_block_stop", object{"index": index})
		index++
	}
	event("message_start", object{"message": message})
	if reply.Thought != "" {
		block(object{"type": "thinking", "thinking": ""},
			object{"type": "thinking_delta", "thinking": reply.Thought}, object{"type": "signature_delta", "signature": "c2lnbmVk"})
	}
	if reply.Text != "" {
		block(object{"type": "text", "text": ""}, object{"type": "text_delta", "text": reply.Text})
	}
	stop := "end_turn"
	if reply.Tool != "" {
		stop = "tool_use"
		block(object{"type": "tool_use", "id": fmt.Sprintf("toolu_%d", serial), "name": reply.Tool, "input": object{}},
			object{"type": "input_json_delta", "partial_json": mustJSON(reply.Input)})
	}
	event("message_delta", object{"delta": object{"stop_reason": stop}, "usage": object{"output_tokens": 20}})
	event("message_stop", object{})
}
