package sandbox

import (
	"context"
	"slices"
	"strings"

	"example.com/berth/sandbox/access"
	"example.com/berth/sandbox/agents"
	"example.com/berth/sandbox/attach"
	"example.com/berth/sandbox/link"
	"example.com/berth/sandbox/logins"
	"example.com/berth/sandbox/store"
	"example.com/berth/schema"
)

func agentOf(session store.Session) (agents.Agent, error) {
	if command := session.Config.Command; len(command) > 0 {
		return agents.Custom(session.Config.Agent, schema.CustomAgent{Command: command}), nil
	}
	agent, err := agents.Find(session.Config.Agent, nil)
	return agent.AtVersion(session.Config.AgentVersion), err
}

// configure sends a box the current secrets and launch, and reports whether its agent has the credential that it needs.
// A transient credential goes only to a box that this server has prompted or is creating, and stays only while that has a turn to run.
func (m *Manager) configure(ctx context.Context, session store.Session, attachment *attach.Attachment) (connected bool, err error) {
	agent, err := agentOf(session)
	if err != nil {
		return false, err
	}
	environment, err := m.RuntimeOf(session)
	if err != nil {
		return false, err
	}
	lacks := slices.Concat(environment.Lacks(), session.Config.Recipe.Lacks)
	var plan access.Plan
	var login logins.Access
	forGate := func() (config link.GateConfig, err error) {
		if session, err = m.Session(ctx, session.ID); err != nil { // its model may have changed
			return config, err
		}
		if plan, err = m.accessPlan(ctx, session); err != nil {
			return config, err
		}
		if config = plan.Gate; agent.Login != nil && config.Network.Policy == schema.NetworkAllowlist {
			config.Network.AllowedHosts = slices.Concat(config.Network.AllowedHosts, agent.Login.Hosts)
		}
		open, err := m.Store.OpenTurns(ctx, session.ID)
		if err != nil {
			return config, err
		}
		config.Unpin = len(open) == 0 && session.Phase != store.Creating
		login, err = m.Logins.Access(agent, (len(open) > 0 && m.hasPrompted(session.Box)) || (session.Phase == store.Creating && holdsLifecycle(ctx)))
		if login.InBox.Unpin = config.Unpin; login.Route != nil {
			config.Routes[link.ModelRoute] = *login.Route
		}
		if schema.IsKind(err, schema.KindAgentNotConnected) {
			return config, nil
		}
		return config, err
	}
	forGuest := func(gate link.GateState) link.GuestConfig {
		label, routed := gate.Labels[link.ModelRoute]
		connected = routed || login.InBox.Env != "" || agent.Login == nil
		launch := agent.Launch(agents.Setting{
			ToolDir: environment.ToolDir(agent.Package), WorkspaceRoot: attachment.WorkspaceRoot, Root: strings.HasPrefix(session.Config.Recipe.Owner, "0:"),
			Account: agents.ParseLabel(label), Instructions: session.Config.Instructions, ClaudeModels: m.claudeModels(session),
			MCPServers: append(builtInServers(lacks), plan.MCPServers...), Lacks: lacks,
			NestedDocker: session.Config.Docker.Inside.Wanted(),
		})
		launch.Model, launch.Options = session.Config.Model, session.Config.Options
		plan.Guest.Authority = gate.Authority
		return withRecipe(link.GuestConfig{
			Agent: launch, History: historyConfig(session, agent), GitAuthor: session.Config.GitAuthor, ExtraCAs: plan.Gate.ExtraCAs, Access: plan.Guest,
			FirstStart: session.Phase == store.Creating && len(session.Config.Offer.Models) == 0, Disconnected: !connected, Login: login.InBox,
			AutoQA: session.Config.AutoQA,
		}, session, nodeFor(session, agent, environment))
	}
	_, err = attachment.Configure(ctx, forGate, forGuest)
	return connected, err
}

func builtInServers(lacks []schema.Feature) []link.MCPServer {
	if slices.Contains(lacks, schema.FeatureDesktop) {
		return []link.MCPServer{link.BuiltInServer(link.BerthTools)}
	}
	return []link.MCPServer{link.BuiltInServer(link.BerthTools), link.BuiltInServer(link.DesktopTools)}
}

// ConfigureGate sends a running box the current secrets and launch.
func (m *Manager) ConfigureGate(ctx context.Context, sessionID string) error {
	session, attachment, err := m.attach(ctx, sessionID)
	if err == nil {
		_, err = m.configure(ctx, session, attachment)
	}
	return err
}
