package link

import "path"

// BerthTools is the built-in MCP server that every ACP agent gets.
const BerthTools = "berth"

// ToolsCommand takes the name of a built-in MCP server, and joins it to its standard input and output.
const ToolsCommand = "tools"

const (
	// ToolsDir holds what the agent's user needs to reach the guest's MCP servers.
	ToolsDir = "/run/berth-tools"
	// ToolsProgram is a link to the guest's own binary, so a launch stays the same across upgrades.
	ToolsProgram = ToolsDir + "/berth"
)

// ToolsSocket is where the guest serves a built-in MCP server.
func ToolsSocket(name string) string { return path.Join(ToolsDir, name+".sock") }

// BuiltInServer is how an agent starts a built-in MCP server.
func BuiltInServer(name string) MCPServer {
	return MCPServer{Name: name, Command: []string{ToolsProgram, ToolsCommand, name}}
}
