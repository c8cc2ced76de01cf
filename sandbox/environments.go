package sandbox

import (
	"strings"

	"example.com/berth/sandbox/forms"
	"example.com/berth/sandbox/runtime"
	"example.com/berth/sandbox/runtime/docker"
	"example.com/berth/sandbox/settings"
	"example.com/berth/sandbox/store"
	"example.com/berth/schema"
)

// newRuntimes contacts nothing and starts no program.
func newRuntimes(home settings.Home) []runtime.Runtime {
	return []runtime.Runtime{
		docker.New(Owner(home)),
	}
}

// Runtime returns an environment by id, or the default one for "". There is never a fallback.
func (m *Manager) Runtime(id string) (runtime.Runtime, error) {
	var ids []string
	for _, environment := range m.Runtimes {
		if id == "" || environment.ID() == id {
			return environment, nil
		}
		ids = append(ids, environment.ID())
	}
	return nil, schema.Errorf(schema.KindEnvironmentUnavailable, "this version of Berth has no environment %.100q", id).
		WithHint("It has %s.", strings.Join(ids, ", "))
}

// RuntimeOf returns the runtime that has a session's box.
func (m *Manager) RuntimeOf(session store.Session) (runtime.Runtime, error) {
	return m.Runtime(session.Config.Environment)
}

// FormFor says what forms offer for an environment. For one that this version lacks, that is everything.
func (m *Manager) FormFor(id string) forms.Environment {
	environment, err := m.Runtime(id)
	if id == "" || err != nil {
		return forms.Environment{}
	}
	return forms.Environment{ID: id, Lacks: environment.Lacks()}
}
