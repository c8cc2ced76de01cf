package sandbox

import (
	"context"

	"example.com/berth/sandbox/runtime"
	"example.com/berth/sandbox/store"
	"example.com/berth/schema"
)

// What the user is told of a box that changed behind Berth's back.
const (
	stoppedOutside  = "The box was stopped outside Berth, for example by a restart of the engine or the machine. Resume the session to go on."
	restartedInTurn = "The box had stopped with a turn unfinished or unread, so it was started again."
	containerGone   = "The session's container was removed outside Berth. Its workspace is intact: resume the session to get a new box around it."
	workspaceGone   = "The session's container and workspace were removed outside Berth. Its transcript can still be read; delete the session when you are done."
)

type lifecycleHeld struct{}

// lockLifecycle takes the lock under which a box is made, started, stopped or removed. Under the context
// that it returns, a failed attach is not looked into, since that would wait for this same lock.
func (m *Manager) lockLifecycle(ctx context.Context, id string) (context.Context, func(), error) {
	unlock, err := m.Home.Locks().Lock(ctx, lifecycleLock(id))
	return context.WithValue(ctx, lifecycleHeld{}, true), unlock, err
}

func holdsLifecycle(ctx context.Context) bool { return ctx.Value(lifecycleHeld{}) != nil }

// settled reads a session under the lifecycle lock. One that is then half made or half deleted
// was left by a server that died, and is removed.
func (m *Manager) settled(ctx context.Context, id string) (store.Session, error) {
	session, err := m.Store.Session(ctx, id)
	if err != nil {
		return session, err
	}
	if session.Phase != store.Creating && session.Phase != store.Deleting {
		return session, m.clearUnfinished(ctx, session)
	}
	defer m.sweepAgain(session)
	if err := m.destroy(ctx, session); err != nil {
		return session, err
	}
	return store.Session{}, store.NoSession(id)
}

// Sweep removes what dead servers left of creates, deletes and snapshots. What it cannot remove waits for the next sweep.
func (m *Manager) Sweep(ctx context.Context) {
	stamps, _ := m.Store.Stamps(ctx)
	var ids []string
	for _, stamp := range stamps {
		if stamp.Phase == store.Creating || stamp.Phase == store.Deleting {
			ids = append(ids, stamp.ID)
		}
	}
	unfinished, _ := m.Store.Unfinished(ctx)
	for _, id := range append(ids, unfinished...) {
		if unlock, abandoned := m.Home.Locks().TryLock(lifecycleLock(id)); abandoned {
			_, _ = m.settled(ctx, id)
			unlock()
		}
	}
}

// examine asks the engine what is left of a session's box.
func (m *Manager) examine(ctx context.Context, session store.Session) (runtime.State, error) {
	environment, err := m.RuntimeOf(session)
	if err != nil {
		return 0, err
	}
	state, err := environment.State(ctx, session.Box)
	if err == nil && state == runtime.Gone && environment.Address() != session.Config.Engine {
		return state, schema.Errorf(schema.KindEnvironmentUnavailable, "session %q was made on the engine at %s, and the one in use is at %s",
			session.ID, session.Config.Engine, environment.Address()).WithHint("Select that engine with DOCKER_HOST or `docker context use`, or point its context back at it.")
	}
	return state, err
}

// repair makes the store and the engine agree about a box that could not be reached.
func (m *Manager) repair(ctx context.Context, id string) error {
	ctx, unlock, err := m.lockLifecycle(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	session, err := m.settled(ctx, id)
	if err != nil || session.Phase != store.Started || m.attached(session.Box) != nil {
		return err
	}
	environment, spec, err := m.placement(session)
	if err != nil {
		return err
	}
	spec.Unattended = true
	state, err := m.examine(ctx, session)
	if err != nil {
		return err
	}
	open, err := m.Store.OpenTurns(ctx, id)
	switch {
	case err != nil:
		return err
	case state == runtime.Running:
		return environment.Start(ctx, spec) // its gate may be down
	case state == runtime.Stopped && len(open) > 0:
		// Only the guest knows how the turn ended.
		if err := environment.Start(ctx, spec); err != nil {
			return err
		}
		return m.Notice(ctx, id, restartedInTurn)
	}
	if err := environment.Stop(ctx, session.Box); err != nil {
		return err
	}
	return m.recordLoss(ctx, id, state, open)
}

func (m *Manager) recordLoss(ctx context.Context, id string, state runtime.State, open []store.Turn) error {
	phase, problem := store.Lost, workspaceGone
	switch state {
	case runtime.Stopped:
		phase, problem = store.Stopped, stoppedOutside
	case runtime.Missing:
		problem = containerGone
	}
	events := []schema.Event{{Kind: schema.EventNotice, Text: problem}}
	for _, turn := range open {
		if turn.State == store.Running || state == runtime.Gone {
			events = append(events, schema.Event{
				Kind: schema.EventTurnEnd, TurnID: turn.ID, StopReason: schema.StopError, Cause: schema.CauseInterrupted, Text: problem,
			})
		}
	}
	if err := m.Store.AppendEvents(ctx, id, events...); err != nil {
		return err
	}
	return m.Store.SetPhase(ctx, id, phase, problem)
}
