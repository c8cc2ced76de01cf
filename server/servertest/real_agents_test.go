package servertest

import (
	"slices"
	"testing"

	"example.com/berth/sandbox/sandboxtest"
	"example.com/berth/schema"
)

// realAgent is what the contract needs to know of an agent: the names of its tools, and where its own files are.
type realAgent struct {
	id    string
	shell func(command string) reply
	write func(path, content string) reply
	// mcp calls a tool of the berth server.
	mcp func(tool string, input object) reply
	// model is one that is not the default, and modelInAPI is part of its name in a request.
	model, modelInAPI string
	// command is a slash command's file in a repository.
	command, commandText string
	// ownInstructions and ownSkills are under the user's home.
	ownInstructions, ownSkills string
}

const markdownCommand = "---\r\ndescription: Ship it\r\n---\r\nFollow COMMAND-SHIP $ARGUMENTS.\r\n"

var realAgents = []realAgent{
	{
		id: "claude", shell: bash,
		write: func(path, content string) reply {
			return reply{Tool: "Write", Input: object{"file_path": path, "content": content}}
		},
		mcp:   func(tool string, input object) reply { return reply{Tool: "mcp__berth__" + tool, Input: input} },
		model: "haiku", modelInAPI: "claude-haiku", command: ".claude/commands/ship.md", commandText: markdownCommand,
		ownInstructions: ".claude/CLAUDE.md", ownSkills: ".claude/skills",
	},
	{
		id: "codex",
		shell: func(command string) reply {
			return reply{Tool: "exec_command", Input: object{"cmd": command, "yield_time_ms": 30000}}
		},
		write: func(path, content string) reply {
			return reply{Tool: "apply_patch", Freeform: "*** Begin Patch\n*** Add File: " + path + "\n+" + content + "*** End Patch\n"}
		},
		mcp:   func(tool string, input object) reply { return reply{Namespace: "mcp__berth", Tool: tool, Input: input} },
		model: "gpt-5.5", modelInAPI: "gpt-5.5", command: ".claude/commands/ship.md", commandText: markdownCommand,
		ownInstructions: ".codex/AGENTS.md", ownSkills: ".codex/skills",
	},
	{
		id: "opencode",
		shell: func(command string) reply {
			return reply{Tool: "bash", Input: object{"command": command, "description": "Run it"}}
		},
		write: func(path, content string) reply {
			return reply{Tool: "write", Input: object{"filePath": path, "content": content}}
		},
		mcp:   func(tool string, input object) reply { return reply{Tool: "berth_" + tool, Input: input} },
		model: "anthropic/claude-haiku-4-5", modelInAPI: "claude-haiku-4-5", command: ".opencode/commands/ship.md", commandText: markdownCommand,
		ownInstructions: ".config/opencode/AGENTS.md", ownSkills: ".config/opencode/skills",
	},
	{
		id:    "gemini",
		shell: func(command string) reply { return reply{Tool: "run_shell_command", Input: object{"command": command}} },
		write: func(path, content string) reply {
			return reply{Tool: "write_file", Input: object{"file_path": path, "content": content}}
		},
		mcp:   func(tool string, input object) reply { return reply{Tool: "mcp_berth_" + tool, Input: input} },
		model: "gemini-2.5-pro", modelInAPI: "gemini-2.5-pro", command: ".gemini/commands/ship.toml", commandText: `prompt = "Follow COMMAND-SHIP {{args}}."`,
		ownInstructions: ".gemini/GEMINI.md", ownSkills: ".gemini/skills",
	},
}

// connectReal gives an agent a made-up key for a scripted model.
func connectReal(e *Editor, id string) *sandboxtest.Model {
	model := sandboxtest.NewModel(e.T, madeUpKey)
	Call(e, schema.AgentConnect, schema.ConnectParams{Agent: id, APIKey: madeUpKey, BaseURL: model.URL})
	return model
}

func eachRealAgent(t *testing.T, check func(*testing.T, *World, realAgent)) {
	t.Parallel()
	for _, agent := range realAgents {
		t.Run(agent.id, func(t *testing.T) { check(t, parallelWorld(t), agent) })
	}
}

func listed(e *Editor, id string) schema.Agent {
	e.T.Helper()
	all := Call(e, schema.AgentList, schema.Empty{}).Agents
	return all[slices.IndexFunc(all, func(agent schema.Agent) bool { return agent.ID == id })]
}

// choose saves fields of a session's form.
func choose(s Session, values map[string]string) {
	s.T.Helper()
	Call(s.Editor, schema.FormSave, schema.SaveFormParams{FormParams: schema.FormParams{Form: schema.FormSession, SessionID: s.ID}, Values: values})
}

func skill(name string) string {
	return "---\nname: " + name + "\ndescription: Use for SKILL-" + name + "\n---\nDo it well.\n"
}
