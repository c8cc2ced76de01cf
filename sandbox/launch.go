package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"time"

	"example.com/berth/sandbox/access"
	"example.com/berth/sandbox/agents"
	"example.com/berth/sandbox/agents/carry"
	"example.com/berth/sandbox/attach"
	"example.com/berth/sandbox/link"
	"example.com/berth/sandbox/repos/source"
	"example.com/berth/sandbox/settings"
	"example.com/berth/sandbox/store"
	"example.com/berth/schema"
)

// loginFilePace is how soon a gate gets the token that the user's own CLI has just renewed.
const loginFilePace = time.Second

func offerName(agent string) string { return "offer/" + agent }

// Offer is the models and options that an agent reported when it last started.
func (m *Manager) Offer(ctx context.Context, agent string) (offer schema.AgentOffer, err error) {
	err = m.Store.Recall(ctx, offerName(agent), &offer)
	return offer, err
}

func (m *Manager) rememberOffer(ctx context.Context, id string, offer schema.AgentOffer) error {
	session, err := m.Session(ctx, id)
	if err != nil || reflect.DeepEqual(offer, session.Config.Offer) {
		return err
	}
	return errors.Join(m.Store.Remember(ctx, offerName(session.Config.Agent), offer), m.Store.ChangeConfig(ctx, id, func(config *store.Config) error {
		config.Offer = offer
		return nil
	}))
}

func (m *Manager) startAgent(ctx context.Context, session store.Session, guest *link.Conn) error {
	if session.Config.Agent == agents.ShellID {
		return nil
	}
	if err := m.carryFiles(ctx, session, guest); err != nil {
		return err
	}
	offer, err := link.StartAgent.Call(ctx, guest, link.None{})
	if err != nil {
		return err
	}
	return errors.Join(m.Store.Remember(ctx, offerName(session.Config.Agent), offer), m.rememberOffer(ctx, session.ID, offer))
}

func (m *Manager) carryFiles(ctx context.Context, session store.Session, guest *link.Conn) error {
	agent, err := agentOf(session)
	if err != nil || !session.Config.CarryAgentFiles {
		return err
	}
	files, leftOut := carry.Read(agent.Guidance)
	if leftOut != "" {
		err = m.Notice(ctx, session.ID, leftOut)
	}
	if err == nil {
		_, err = link.CarryFiles.Call(ctx, guest, files)
	}
	return err
}

// mayGuide reports whether the repositories may have instructions, skills or commands that the agent reads when it starts.
func mayGuide(session store.Session, sources []source.Source) bool {
	agent, _ := agentOf(session)
	paths := agent.Guidance.ReadAtStart()
	return slices.ContainsFunc(sources, func(repository source.Source) bool {
		return slices.ContainsFunc(paths, func(path string) bool {
			if repository.Folder == "" {
				return true
			}
			_, err := os.Lstat(filepath.Join(repository.Folder, path))
			return err == nil
		})
	})
}

// takeVersion gives a box that is about to start the version of its agent that the settings name now.
func (m *Manager) takeVersion(ctx context.Context, session *store.Session) error {
	global, unreadable := m.Home.Settings()
	agent, _ := agents.Find(session.Config.Agent, nil)
	if version := agent.AtVersion(global.AgentVersions[agent.ID]).Package.Version; unreadable == nil && version != session.Config.AgentVersion {
		session.Config.AgentVersion = version
		return m.Store.ChangeConfig(ctx, session.ID, func(config *store.Config) error {
			config.AgentVersion = version
			return nil
		})
	}
	return nil
}

// claudeModels are the global ones, unless a slip in the settings hides those.
func (m *Manager) claudeModels(session store.Session) []string {
	if global, err := m.Home.Settings(); err == nil {
		return global.ClaudeModels
	}
	return settings.WithDefaults(session.Config.Settings).ClaudeModels
}

func (m *Manager) settleAgent(ctx context.Context, session store.Session, attachment *attach.Attachment) error {
	if session.Config.Agent == agents.ShellID {
		return nil
	}
	offer, err := link.SettleAgent.Call(ctx, attachment.Guest, link.None{})
	if offer == nil {
		return err
	}
	return errors.Join(m.rememberOffer(ctx, session.ID, *offer), attachment.CatchUp(ctx))
}

// Reconfigure has a change to a session take effect: at once if its agent is idle, else when the turn ends.
func (m *Manager) Reconfigure(ctx context.Context, sessionID string) error {
	session, attachment, err := m.attach(ctx, sessionID)
	if err == nil {
		_, err = m.configure(ctx, session, attachment)
	}
	if err != nil {
		return access.NotInForce(sessionID, err)
	}
	if err = m.settleAgent(ctx, session, attachment); schema.IsKind(err, schema.KindBadState) {
		return access.NotInForce(sessionID, err)
	}
	if schema.IsKind(err, schema.KindInvalidParams) || schema.IsKind(err, schema.KindAgentFailed) {
		return fmt.Errorf("the change is saved, but %w", err)
	}
	return nil
}

// ReconfigureAll is Reconfigure for an agent's running sessions. What an agent refuses goes in its transcript.
func (m *Manager) ReconfigureAll(ctx context.Context, agent string) error {
	sessions, err := m.Store.Sessions(ctx)
	var updates sync.WaitGroup
	for _, session := range sessions {
		if session.Config.Agent == agent && session.Phase == store.Started {
			updates.Go(func() {
				if err := m.Reconfigure(ctx, session.ID); err != nil {
					_ = m.Notice(ctx, session.ID, "The agent's settings have changed: "+schema.Explain(err))
				}
			})
		}
	}
	updates.Wait()
	return err
}

// followLoginFiles passes on each new token, so that a long turn outlives the one that it started with.
func (m *Manager) followLoginFiles(ctx context.Context) {
	for ticks := time.Tick(loginFilePace); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		for _, agent := range m.Logins.Renewed() {
			sessions, _ := m.Store.Sessions(ctx)
			for _, session := range sessions {
				if attachment := m.attached(session.Box); attachment != nil && session.Config.Agent == agent {
					m.inBackground(func(ctx context.Context) { _, _ = m.configure(ctx, session, attachment) })
				}
			}
		}
	}
}
