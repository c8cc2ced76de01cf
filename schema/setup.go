package schema

// The methods on environments, agents and settings.
var (
	EnvironmentList = query[Empty, Environments]("environment/list",
		"Probes each kind of box on this machine.")
	EnvironmentPrepare = command[PrepareParams, Prepared]("environment/prepare",
		"Does ahead of time what the first session would: builds the image and installs the agent.")
	AgentList = query[Empty, Agents]("agent/list",
		"Lists the built-in agents and those in the settings.")
	AgentConnect = command[ConnectParams, Agent]("agent/connect",
		"Stores a credential without calling the provider. Running sessions use it from their next prompt. No method returns it.")
	AgentDisconnect = command[AgentParams, Agent]("agent/disconnect",
		"Forgets an agent's credential.")
	SettingsGet = query[Empty, SettingsResult]("settings/get",
		"Returns the settings, defaults included.")
	SettingsUpdate = command[SettingsPatch, SettingsResult]("settings/update",
		"Changes the settings. Sessions keep what they were created with.")
)

// Environments is a list of environments.
type Environments struct {
	Environments []Environment `json:"environments"`
}

// Availability says whether an environment can run, and if not, why.
type Availability string

// The states of an environment.
const (
	Ready        Availability = "ready"
	NotRunning   Availability = "not running"
	NotInstalled Availability = "not installed"
	NotUsable    Availability = "not usable"
)

// Environment is a kind of box.
type Environment struct {
	ID        string       `json:"id"`
	Name      string       `json:"name"`
	Available bool         `json:"available"`
	Status    Availability `json:"status"`
	// The engine's version and address.
	Detail string `json:"detail,omitempty"`
	Needs  []Need `json:"needs"`
}

// Need is something that an environment lacks.
type Need struct {
	What string `json:"what"`
	// How to get or start it on this system.
	Install string `json:"install"`
}

// PrepareParams says what to prepare.
type PrepareParams struct {
	Environment string `json:"environment,omitempty"`
	Agent       string `json:"agent,omitempty"`
}

// Prepared says what new boxes will use.
type Prepared struct {
	Image string `json:"image"`
}

// Agents is a list of agents.
type Agents struct {
	Agents []Agent `json:"agents"`
	// The agent that a create without one would use.
	Default string `json:"default,omitempty"`
}

// Agent is a coding agent that a session can run.
type Agent struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Whether it has a credential or needs none.
	Connected bool `json:"connected"`
	AgentOffer
}

// AgentOffer is what an agent reported when it last started. Before that the lists are empty.
type AgentOffer struct {
	Models  []Choice      `json:"models"`
	Options []AgentOption `json:"options"`
}

// AgentOption is a setting of an agent other than its model.
type AgentOption struct {
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Choices     []Choice `json:"choices"`
}

// AgentParams names an agent.
type AgentParams struct {
	Agent string `json:"agent"`
}

// ConnectParams gives an agent's credential: `apiKey` or `token`.
type ConnectParams struct {
	Agent  string `json:"agent"`
	APIKey string `json:"apiKey,omitempty"`
	// A subscription token, as `claude setup-token` prints.
	Token string `json:"token,omitempty"`
	// In place of the provider's own address. A loopback address means the user's machine.
	BaseURL string `json:"baseUrl,omitempty"`
	// Never store it. This server keeps it in memory, and lends it to the gate of a session that it creates or prompts
	// while that has a turn to run. Without `baseUrl` it goes to the stored credential's address, if there is one.
	Transient bool `json:"transient,omitempty"`
}

// Settings are the user's defaults for new sessions.
type Settings struct {
	// Absent means the author in the host's git configuration.
	GitAuthor *GitAuthor `json:"gitAuthor,omitempty"`
	// Standing instructions for the agent.
	Instructions string `json:"instructions,omitempty"`
	Limits       Limits `json:"limits,omitzero"`
	// Other ACP agents, by id.
	Agents map[string]CustomAgent `json:"agents,omitempty"`
}

// Limits bound a box. CPUs and memory are capped to what the engine has.
type Limits struct {
	CPUs      float64 `json:"cpus,omitempty"`
	MemoryMB  int64   `json:"memoryMb,omitempty"`
	Processes int64   `json:"processes,omitempty"`
}

// CustomAgent is an ACP agent that the box's image provides.
type CustomAgent struct {
	// The program and its arguments, run in the box.
	Command []string `json:"command"`
	Name    string   `json:"name,omitempty"`
}

// SettingsResult carries the settings.
type SettingsResult struct {
	Settings Settings `json:"settings"`
}

// SettingsPatch changes the settings.
type SettingsPatch struct {
	// A JSON merge patch of `Settings`: null restores a default.
	Settings Object `json:"settings"`
}
