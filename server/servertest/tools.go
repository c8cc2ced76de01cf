package servertest

import (
	"encoding/json"

	"example.com/berth/sandbox/sandboxtest"
)

// ToolResult is what an MCP tool answered.
type ToolResult struct {
	IsError bool
	Content []struct {
		Type, Text, MimeType string
		Data                 []byte
	}
	StructuredContent json.RawMessage
}

// TryTool has the scripted agent call a tool of the berth server, in a turn of its own.
func (s Session) TryTool(name string, input map[string]any) (result ToolResult) {
	s.T.Helper()
	s.must(json.Unmarshal([]byte(s.Say(sandboxtest.AgentScript(sandboxtest.Step{"tool": name, "input": input}))), &result))
	return result
}

// Tool is TryTool for a call that must succeed. It returns the structured result.
func (s Session) Tool(name string, input map[string]any) (structured map[string]any) {
	s.T.Helper()
	result := s.TryTool(name, input)
	if result.IsError {
		s.T.Fatalf("%s: %s", name, result.Content[0].Text)
	}
	s.must(json.Unmarshal(result.StructuredContent, &structured))
	return structured
}

// ToolRefused is TryTool for a call that must fail. It returns the message.
func (s Session) ToolRefused(name string, input map[string]any) string {
	s.T.Helper()
	result := s.TryTool(name, input)
	if !result.IsError {
		s.T.Fatalf("%s succeeded: %s", name, result.StructuredContent)
	}
	return result.Content[0].Text
}
