package schema

// DockerSettings choose where and how a container runs. They are fixed when a session is created.
type DockerSettings struct {
	// A Docker context, or an address that starts with `ssh://`, `tcp://` (always over TLS), `unix://` or `npipe://`.
	// Absent means the engine that the docker program would use.
	Engine string `json:"engine,omitempty"`
	// One of the engine's OCI runtimes, such as `runsc`. Absent means its default.
	Runtime string       `json:"runtime,omitempty"`
	Inside  NestedDocker `json:"inside,omitempty"`
}

// NestedDocker says whether a box has a Docker engine of its own. `on` needs Sysbox. `privileged` uses Sysbox if the
// engine has it, and else accepts privileges with which the box is no boundary. Absent means `off`.
type NestedDocker string

// The choices of Docker inside the box.
const (
	NestedOff        NestedDocker = "off"
	NestedOn         NestedDocker = "on"
	NestedPrivileged NestedDocker = "privileged"
)

// Wanted reports whether the box has an engine.
func (n NestedDocker) Wanted() bool { return n == NestedOn || n == NestedPrivileged }
