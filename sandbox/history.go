package sandbox

import (
	"context"
	"time"

	"example.com/berth/sandbox/agents"
	"example.com/berth/sandbox/attach"
	"example.com/berth/sandbox/history"
	"example.com/berth/sandbox/link"
	"example.com/berth/sandbox/peers"
	"example.com/berth/sandbox/runtime"
	"example.com/berth/sandbox/store"
	"example.com/berth/schema"
)

func (m *Manager) openHistory() {
	m.History = &history.Service{Store: m.Store, Repos: m.Repos, Pulls: m.Pulls, Sessions: m}
	m.Pulls.AwaitBox = m.History.AwaitCheckpoints
	m.Peers = &peers.Service{Store: m.Store, History: m.History, Sessions: m, Locks: m.Home.Locks(), Show: func(string) {}}
	m.boxServices = append(m.boxServices, m.History, m.Peers)
}

func historyConfig(session store.Session, agent agents.Agent) link.HistoryConfig {
	config := link.HistoryConfig{
		ConversationState: agent.ConversationState, AutoSnapshot: session.Config.Snapshots.Automatic, SessionTools: session.Config.SessionTools.Policy,
	}
	if agent.ID != agents.ShellID {
		config.Agent = agent.ID
	}
	return config
}

// CatchUp returns once all that a session's guest has recorded so far is stored.
func (m *Manager) CatchUp(ctx context.Context, sessionID string) error {
	return m.withGuest(ctx, sessionID, func(attachment *attach.Attachment) error { return attachment.CatchUp(ctx) })
}

// LockSettled takes a session's lifecycle lock and reads it. Use the context that it returns until unlock.
func (m *Manager) LockSettled(ctx context.Context, id string) (_ context.Context, session store.Session, unlock func(), err error) {
	if ctx, unlock, err = m.lockLifecycle(ctx, id); err != nil {
		return ctx, session, nil, err
	}
	if session, err = m.settled(ctx, id); err != nil {
		unlock()
	}
	return ctx, session, unlock, err
}

// Placement is where a session's box lives, and what it is made of.
func (m *Manager) Placement(session store.Session) (runtime.Runtime, runtime.Spec, error) {
	return m.placement(session)
}

// clearUnfinished removes what a killed server left of a snapshot or a rebuild. It needs the lifecycle lock.
func (m *Manager) clearUnfinished(ctx context.Context, session store.Session) error {
	// A snapshot that stays is hidden, and stands in nobody's way.
	if found, _ := m.History.Clear(ctx, session, false); found {
		m.sweepAgain(session)
	}
	if rebuilding, err := m.Store.Rebuilding(ctx, session.ID); !rebuilding {
		return err
	}
	environment, err := m.RuntimeOf(session)
	if err != nil {
		return err
	}
	if err := environment.Destroy(ctx, session.Box); err != nil {
		return err
	}
	return m.Store.SetRebuilding(ctx, session.ID, false)
}

// sweepAgain looks a few more times for what a killed server left of a box, since an engine finishes what it was asked.
func (m *Manager) sweepAgain(session store.Session) {
	environment, err := m.RuntimeOf(session)
	if err != nil {
		return
	}
	m.inBackground(func(ctx context.Context) {
		for _, pause := range []time.Duration{time.Second, 4 * time.Second, 25 * time.Second} {
			select {
			case <-time.After(pause):
				_, _ = m.History.PruneEnvironment(ctx, environment, session.Box, false)
			case <-ctx.Done():
				return
			}
		}
	})
}

// Prune removes what this state directory made and no session refers to, or with dryRun lists it.
func (m *Manager) Prune(ctx context.Context, dryRun bool) ([]schema.PrunedItem, error) {
	m.Sweep(ctx)
	environments, err := m.runtimesInUse(ctx)
	if err != nil {
		return nil, err
	}
	return m.History.Prune(ctx, environments, dryRun)
}
