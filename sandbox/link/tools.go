package link

import (
	"bytes"
	"encoding/json"
	"path"
	"runtime"
)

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

// LocalToolsDir stands for ToolsDir on the system that runs this. It needs no quoting in any kind of file.
func LocalToolsDir() string {
	switch runtime.GOOS {
	case "windows":
		return "C:/ProgramData/berth-tools"
	case "darwin":
		return "/private/var/tmp/berth-tools"
	}
	return ToolsDir
}

// LocalToolsProgram stands for ToolsProgram.
func LocalToolsProgram() string {
	if runtime.GOOS == "windows" {
		return LocalToolsDir() + "/berth.exe"
	}
	return LocalToolsDir() + "/berth"
}

// ForThisSystem puts LocalToolsProgram wherever a launch names ToolsProgram, which may be inside an agent's own files.
func (l Launch) ForThisSystem() Launch {
	if LocalToolsProgram() == ToolsProgram {
		return l
	}
	var local Launch
	text, _ := json.Marshal(l) // It arrived as JSON.
	_ = json.Unmarshal(bytes.ReplaceAll(text, []byte(ToolsProgram), []byte(LocalToolsProgram())), &local)
	return local
}

// ToolsSocket is where the guest serves a built-in MCP server.
func ToolsSocket(name string) string { return path.Join(LocalToolsDir(), name+".sock") }

// BuiltInServer is how an agent starts a built-in MCP server.
func BuiltInServer(name string) MCPServer {
	return MCPServer{Name: name, Command: []string{ToolsProgram, ToolsCommand, name}}
}
