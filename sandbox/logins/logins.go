// Package logins keeps the credentials of agents. They come only from an explicit connect, and leave only for a gate.
package logins

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"sync"

	"example.com/berth/sandbox/agents"
	"example.com/berth/sandbox/link"
	"example.com/berth/sandbox/settings"
	"example.com/berth/schema"
)

const maxSecret = 16 << 10

// Logins are the stored credentials, and this server's transient ones.
type Logins struct {
	home settings.Home

	mu        sync.Mutex
	transient map[string]credential
}

type credential struct {
	Kind    string `json:"kind"`
	Secret  string `json:"secret"`
	BaseURL string `json:"baseUrl,omitempty"`
}

// New reads nothing yet.
func New(home settings.Home) *Logins { return &Logins{home: home, transient: map[string]credential{}} }

func secretName(agent agents.Agent) string { return "agent/" + agent.ID }

// NotConnected is the error for an agent that lacks its credential.
func NotConnected(agent agents.Agent) error {
	return schema.Errorf(schema.KindAgentNotConnected, "%s is not connected", agent.Name).
		WithHint("Give it an API key or a subscription token with `berth connect %s`.", agent.ID)
}

func needsNone(agent agents.Agent) error {
	return schema.Errorf(schema.KindInvalidParams, "the agent %q takes no credential", agent.ID)
}

// Connect checks the form of a credential and keeps it.
func (l *Logins) Connect(ctx context.Context, agent agents.Agent, params schema.ConnectParams) error {
	if agent.Login == nil {
		return needsNone(agent)
	}
	login, err := parse(params)
	if err != nil {
		return err
	}
	if prefix := agent.Login.TokenPrefix; prefix != "" && strings.HasPrefix(login.Secret, prefix) {
		login.Kind = agents.Token
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if params.Transient {
		var stored credential
		if _, err := l.home.Secret(secretName(agent), &stored); err != nil {
			return err
		}
		login.BaseURL = cmp.Or(login.BaseURL, stored.BaseURL)
		l.transient[agent.ID] = login
		return nil
	}
	delete(l.transient, agent.ID)
	return l.home.SetSecret(ctx, secretName(agent), login)
}

// parse never quotes what it refuses, which may be a secret in the wrong field.
func parse(params schema.ConnectParams) (credential, error) {
	tidy := func(pasted string) string { return strings.TrimSpace(strings.TrimPrefix(pasted, "\ufeff")) }
	login := credential{Kind: agents.APIKey, Secret: tidy(params.APIKey), BaseURL: tidy(params.BaseURL)}
	if token := tidy(params.Token); (token == "") == (login.Secret == "") {
		return login, schema.Errorf(schema.KindInvalidParams, `give either "apiKey" or "token"`)
	} else if token != "" {
		login.Kind, login.Secret = agents.Token, token
	}
	if len(login.Secret) > maxSecret || strings.ContainsFunc(login.Secret, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return login, schema.Errorf(schema.KindInvalidParams, "the credential has a space, a line break or a character that no key has, or is over 16 KiB").
			WithHint("Copy it again, as one line.")
	}
	if login.BaseURL != "" {
		base, err := url.Parse(login.BaseURL)
		if err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Hostname() == "" || base.User != nil {
			return login, schema.Errorf(schema.KindInvalidParams, `"baseUrl" must be an http:// or https:// address without a password`)
		}
	}
	return login, nil
}

// Disconnect forgets a credential.
func (l *Logins) Disconnect(ctx context.Context, agent agents.Agent) error {
	if agent.Login == nil {
		return needsNone(agent)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.transient, agent.ID)
	return l.home.SetSecret(ctx, secretName(agent), nil)
}

// HasTransient reports whether this server was given a transient credential.
func (l *Logins) HasTransient() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.transient) > 0
}

// Connected reports whether an agent has a credential or needs none.
func (l *Logins) Connected(agent agents.Agent) (bool, error) {
	route, err := l.Route(agent, true)
	return agent.Login == nil || route != nil, err
}

// Route is the gate's way to the agent's provider, or nil if there is no credential.
// A transient credential comes first if it is allowed, as a pinned route.
func (l *Logins) Route(agent agents.Agent, allowTransient bool) (*link.Route, error) {
	if agent.Login == nil {
		return nil, nil
	}
	l.mu.Lock()
	login, transient := l.transient[agent.ID]
	l.mu.Unlock()
	if transient = transient && allowTransient; !transient {
		login = credential{}
		if stored, err := l.home.Secret(secretName(agent), &login); !stored {
			return nil, err
		}
	}
	return &link.Route{
		Upstream: cmp.Or(login.BaseURL, agent.Login.BaseURL), Headers: agent.Login.Headers(login.Kind, login.Secret),
		Label: login.Kind, Pinned: transient,
	}, nil
}
