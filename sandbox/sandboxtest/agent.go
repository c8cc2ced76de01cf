// Package sandboxtest has what tests and `make run` need around real boxes:
// the engine's set-up, a scripted model API and a scripted ACP agent.
package sandboxtest

import (
	_ "embed" // for the agent
	"encoding/json"
)

//go:embed agent.py
var agentSource string

// AgentCommand runs the scripted ACP agent in a box. agent.py describes its steps.
func AgentCommand() []string { return []string{"python3", "-c", agentSource} }

// AgentProgram is the scripted ACP agent as an executable file.
func AgentProgram() string { return "#!/usr/bin/env python3\n" + agentSource }

// Step is one step of the scripted agent.
type Step map[string]any

// AgentScript is a prompt that has the scripted agent take steps.
func AgentScript(steps ...Step) string { return "<<" + mustJSON(steps) + ">>" }

func mustJSON(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}
