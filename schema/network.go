package schema

// The methods on a session's network. The policy itself is the field `network.policy` of the forms.
var (
	NetworkLog = query[NetworkLogParams, NetworkConnections]("network/log",
		"Lists the latest connections that the session's gate allowed and refused, oldest first.")
	NetworkAllow = command[AllowParams, Empty]("network/allow",
		"Lets a session reach hosts that its policy refuses. A refusal also raises an `optional` question that does the same.")
	NetworkSuggest = query[SessionParams, SuggestedHosts]("network/suggest",
		"Asks the package managers in a running box which hosts they are configured to use.")
)

// NetworkPolicy says what a box can reach. `public` is every public address, through the gate. `allowlist` is only the
// model, the connectors and the listed hosts. `direct` is the engine's own network, which is less isolated.
type NetworkPolicy string

// The policies.
const (
	NetworkPublic    NetworkPolicy = "public"
	NetworkAllowlist NetworkPolicy = "allowlist"
	NetworkDirect    NetworkPolicy = "direct"
)

// NetworkSettings say what a box can reach.
type NetworkSettings struct {
	// Absent means `public`. An existing session cannot change to or from `direct`.
	Policy NetworkPolicy `json:"policy,omitempty"`
	// Each is `host`, `host:port` or `*.domain`. A host that is named exactly may have a private address.
	AllowedHosts []string `json:"allowedHosts,omitempty"`
}

// NetworkLogParams asks for the end of a session's log.
type NetworkLogParams struct {
	SessionID   string `json:"sessionId"`
	RefusedOnly bool   `json:"refusedOnly,omitempty"`
	// Absent means 200. A session keeps 5,000.
	Limit int `json:"limit,omitempty"`
}

// NetworkConnections is part of a session's log.
type NetworkConnections struct {
	Connections []NetworkConnection `json:"connections"`
}

// ConnectionOutcome is what became of a connection. `failed` means that it was allowed and did not get through.
type ConnectionOutcome string

// The outcomes of a connection.
const (
	ConnectionAllowed ConnectionOutcome = "allowed"
	ConnectionRefused ConnectionOutcome = "refused"
	ConnectionFailed  ConnectionOutcome = "failed"
)

// NetworkConnection is one attempt of a box to reach something, or several alike in quick succession.
type NetworkConnection struct {
	// RFC 3339.
	Time string `json:"time"`
	// `host:port`. Paths are never logged.
	Host    string            `json:"host"`
	Outcome ConnectionOutcome `json:"outcome"`
	// Why it was allowed or refused, or how it failed.
	Reason string `json:"reason"`
	Count  int    `json:"count"`
	// Whether `network/allow` would let it through.
	Allowable bool `json:"allowable,omitempty"`
}

// AllowScope says for how long a host is allowed: for its next connection, in this session, or in this and every new session.
type AllowScope string

// The scopes.
const (
	AllowOnce    AllowScope = "once"
	AllowSession AllowScope = "session"
	AllowAlways  AllowScope = "always"
)

// AllowParams allows hosts.
type AllowParams struct {
	// Only `always` can do without.
	SessionID string `json:"sessionId,omitempty"`
	// As in `NetworkSettings.allowedHosts`.
	Hosts []string   `json:"hosts"`
	Scope AllowScope `json:"scope"`
}

// SuggestedHosts are hosts to offer for the allowlist.
type SuggestedHosts struct {
	Hosts []SuggestedHost `json:"hosts"`
}

// SuggestedHost is a host that a package manager's configuration names. It comes from the box, so the user decides.
type SuggestedHost struct {
	Host string `json:"host"`
	// The package managers, such as `npm`.
	NamedBy []string `json:"namedBy"`
	// Whether the session's list has it already.
	Allowed bool `json:"allowed,omitempty"`
}
