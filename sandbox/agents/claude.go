package agents

import (
	"example.com/berth/sandbox/link"
	"example.com/berth/sandbox/runtime"
)

// placeholder is all that the box knows of a credential.
const placeholder = "berth-placeholder"

var claude = Agent{
	ID:      "claude",
	Name:    "Claude Code",
	Package: runtime.Package{Title: "Claude Code's ACP adapter", Name: "@agentclientprotocol/claude-agent-acp", Version: "0.101.0"},
	Login: &Login{
		BaseURL:     "https://api.anthropic.com",
		TokenPrefix: "sk-ant-oat",
		Headers: func(kind, secret string) map[string]string {
			if kind == Token {
				return map[string]string{"Authorization": "Bearer " + secret}
			}
			return map[string]string{"X-Api-Key": secret}
		},
	},
	ConversationState: []string{".claude/projects", ".claude/todos", ".claude/tasks", ".claude/plans"},
	launch:            launchClaude,
}

func launchClaude(s Setting) link.Launch {
	// Claude shapes its requests by the kind of login, so the placeholder goes where the real one would.
	login := "ANTHROPIC_API_KEY="
	if s.CredentialKind == Token {
		login = "CLAUDE_CODE_OAUTH_TOKEN="
	}
	return link.Launch{
		Command: []string{s.ToolDir + "/node_modules/.bin/claude-agent-acp"},
		Env: []string{
			login + placeholder,
			"ANTHROPIC_BASE_URL=" + link.RouteURL(link.ModelRoute),
			"IS_SANDBOX=1",
			"DISABLE_AUTOUPDATER=1",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			// Suggestions resend the whole conversation after each turn.
			"CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION=false",
			// Retries are silent, and the default number hides a rate limit for minutes.
			"CLAUDE_CODE_MAX_RETRIES=4",
		},
		HomeFiles: map[string]string{".claude/settings.json": `{"permissions": {"defaultMode": "bypassPermissions"}}` + "\n"},
		// Without snapshot:false, a reloaded conversation keeps its first system prompt.
		SessionMeta: map[string]any{"systemPrompt": map[string]any{"append": s.briefing(), "snapshot": false}},
		Mode:        "bypassPermissions",
		MCPServers:  s.MCPServers,
	}
}
