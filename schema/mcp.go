package schema

// The methods on the user's MCP servers. Each server is also a switch in the forms, with the key `enabled.mcpServers.NAME`.
var (
	MCPList = query[SwitchedParams, MCPServers]("mcp/list",
		"Lists the user's MCP servers, without their secrets.")
	MCPAdd = command[MCPAddParams, MCPServer]("mcp/add",
		"Registers an MCP server, or replaces the one of that name. A new one is on for new sessions, unless it has `warnings`.")
	MCPImport = command[MCPImportParams, MCPImported]("mcp/import",
		"Registers the servers of another program's configuration, as `mcp/add` does.")
	MCPRemove = command[NameParams, Empty]("mcp/remove",
		"Forgets an MCP server and its secrets. Running sessions lose it at once.")
)

// MCPTransport is how an MCP server is reached. A `stdio` server runs in the box.
type MCPTransport string

// The transports.
const (
	MCPStdio MCPTransport = "stdio"
	MCPHTTP  MCPTransport = "http"
	MCPSSE   MCPTransport = "sse"
)

// MCPServerSettings describe an MCP server: a `command` or a `url`. In results and in the settings, each secret reads `${secret}`.
type MCPServerSettings struct {
	// Absent means `stdio` for a command, `sse` for a URL that ends in `/sse`, and else `http`.
	Type    MCPTransport      `json:"type,omitempty"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	// A loopback address means the user's machine.
	URL string `json:"url,omitempty"`
	// The gate adds them, so the box never sees them.
	Headers map[string]string `json:"headers,omitempty"`
}

// MCPAddParams registers an MCP server.
type MCPAddParams struct {
	// Letters, digits, `-` and `_`.
	Name string `json:"name"`
	MCPServerSettings
}

// MCPServer is one of the user's MCP servers.
type MCPServer struct {
	Name string `json:"name"`
	MCPServerSettings
	Enabled bool `json:"enabled"`
	// Whether switching it on puts a secret in the box.
	ExposesSecrets bool `json:"exposesSecrets,omitempty"`
	// Show these to the user: a secret that the agent could read, or a command that works only on the user's machine.
	Warnings []string `json:"warnings"`
}

// MCPServers is a list of MCP servers.
type MCPServers struct {
	Servers []MCPServer `json:"servers"`
}

// MCPImportParams carries another program's configuration.
type MCPImportParams struct {
	// JSON with `mcpServers` or `servers`, at most 16 MiB. It may have comments, trailing commas and a BOM.
	Text string `json:"text"`
	// Replace servers of the same name. Without it they are skipped.
	Replace bool `json:"replace,omitempty"`
}

// MCPImported says what became of each server in a configuration.
type MCPImported struct {
	Servers []MCPServer  `json:"servers"`
	Skipped []MCPSkipped `json:"skipped"`
}

// MCPSkipped is a server that was not imported.
type MCPSkipped struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}
