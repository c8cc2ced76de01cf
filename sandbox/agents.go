package sandbox

import (
	"context"
	"sync"

	"example.com/berth/sandbox/access"
	"example.com/berth/sandbox/agents"
	"example.com/berth/sandbox/attach"
	"example.com/berth/sandbox/link"
	"example.com/berth/sandbox/store"
	"example.com/berth/schema"
)

func offerName(agent string) string { return "offer/" + agent }

func agentOf(session store.Session) (agents.Agent, error) {
	if command := session.Config.Command; len(command) > 0 {
		return agents.Custom(session.Config.Agent, schema.CustomAgent{Command: command}), nil
	}
	return agents.Find(session.Config.Agent, nil)
}

// Offer is the models and options that an agent reported when it last started.
func (m *Manager) Offer(ctx context.Context, agent string) (offer schema.AgentOffer, err error) {
	err = m.Store.Recall(ctx, offerName(agent), &offer)
	return offer, err
}

func (m *Manager) rememberOffer(ctx context.Context, agent string, offer schema.AgentOffer) error {
	if agent == agents.ShellID {
		return nil
	}
	return m.Store.Remember(ctx, offerName(agent), offer)
}

// configure sends a box the current secrets and launch, and reports whether its agent has the credential that it needs.
// A transient credential goes only to a box that this server has prompted, and stays only while that has a turn to run.
func (m *Manager) configure(ctx context.Context, session store.Session, attachment *attach.Attachment) (connected bool, err error) {
	agent, err := agentOf(session)
	if err != nil {
		return false, err
	}
	environment, err := m.Runtime(session.Config.Environment)
	if err != nil {
		return false, err
	}
	var plan access.Plan
	forGate := func() (config link.GateConfig, err error) {
		if session, err = m.Session(ctx, session.ID); err != nil { // its model may have changed
			return config, err
		}
		if plan, err = m.accessPlan(ctx, session); err != nil {
			return config, err
		}
		config = plan.Gate
		open, err := m.Store.OpenTurns(ctx, session.ID)
		if err != nil {
			return config, err
		}
		config.Unpin = len(open) == 0
		model, err := m.Logins.Route(agent, len(open) > 0 && m.hasPrompted(session.Box))
		if model != nil {
			config.Routes[link.ModelRoute] = *model
		}
		return config, err
	}
	forGuest := func(gate link.GateState) link.GuestConfig {
		launch := agent.Launch(agents.Setting{
			ToolDir: environment.ToolDir(agent.Package), WorkspaceRoot: attachment.WorkspaceRoot,
			CredentialKind: gate.Labels[link.ModelRoute], Instructions: session.Config.Instructions,
			MCPServers: append([]link.MCPServer{link.BuiltInServer(link.BerthTools)}, plan.MCPServers...),
		})
		launch.Model, launch.Options = session.Config.Model, session.Config.Options
		plan.Guest.Authority = gate.Authority
		return link.GuestConfig{Agent: launch, History: historyConfig(session, agent), GitAuthor: session.Config.GitAuthor, ExtraCAs: plan.Gate.ExtraCAs, Access: plan.Guest}
	}
	gate, err := attachment.Configure(ctx, forGate, forGuest)
	_, hasModel := gate.Labels[link.ModelRoute]
	return hasModel || agent.Login == nil, err
}

// ConfigureGate sends a running box the current secrets and launch.
func (m *Manager) ConfigureGate(ctx context.Context, sessionID string) error {
	session, attachment, err := m.attach(ctx, sessionID)
	if err == nil {
		_, err = m.configure(ctx, session, attachment)
	}
	return err
}

// SpreadCredential brings the gates of an agent's running sessions up to date. One that cannot be reached
// is updated when a server next attaches.
func (m *Manager) SpreadCredential(ctx context.Context, agent string) error {
	sessions, err := m.Store.Sessions(ctx)
	var updates sync.WaitGroup
	for _, session := range sessions {
		if session.Config.Agent == agent && session.Phase == store.Started {
			updates.Go(func() { _ = m.ConfigureGate(ctx, session.ID) })
		}
	}
	updates.Wait()
	return err
}
