package sandbox

import (
	"context"
	"fmt"
	"time"

	"example.com/berth/sandbox/link"
	"example.com/berth/sandbox/progress"
	"example.com/berth/sandbox/runtime"
	"example.com/berth/sandbox/store"
	"example.com/berth/schema"
)

// guestStopPatience keeps a guest that hangs from keeping its box alive.
const guestStopPatience = 12 * time.Second

const (
	stoppedUnread = "The box did not say what work it held when it stopped."
	rebuilt       = "The container had been removed, so a new one was made around the same workspace. Installed packages and the home directory are gone."
)

// Stop cancels the running turn and stops the box. Queued prompts wait for the resume.
func (m *Manager) Stop(ctx context.Context, id string) error {
	ctx, unlock, err := m.lockLifecycle(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	session, err := m.settled(ctx, id)
	if err != nil || session.Phase != store.Started {
		return err
	}
	return m.stop(ctx, session)
}

func (m *Manager) stop(ctx context.Context, session store.Session) error {
	id := session.ID
	state, err := m.examine(ctx, session)
	if err != nil {
		return err
	}
	environment, err := m.RuntimeOf(session)
	if err != nil {
		return err
	}
	progress.Step(ctx, "Stopping the box")
	// From here on there is no way back to a working guest, so the stop is not given up on.
	ctx = context.WithoutCancel(ctx)
	problem := ""
	if state != runtime.Running || m.windDown(ctx, id) != nil {
		problem = stoppedUnread
	}
	if err := environment.Stop(ctx, session.Box); err != nil {
		return err
	}
	if attachment := m.attached(session.Box); attachment != nil {
		attachment.Close()
	}
	return m.Store.SetPhase(ctx, id, store.Stopped, problem)
}

// cutOff stops a box that misbehaves. If that fails, the next attachment finds the same fault and tries again.
func (m *Manager) cutOff(ctx context.Context, id string, cause error) {
	ctx, unlock, err := m.lockLifecycle(ctx, id)
	if err != nil {
		return
	}
	defer unlock()
	if session, err := m.settled(ctx, id); err == nil && session.Phase == store.Started && m.stop(ctx, session) == nil {
		m.presenceOf(session.Box).allowance.Renew()
		_ = m.Notice(ctx, id, "Berth stopped the box: "+cause.Error()+". Its files are kept, and a resume starts it again.")
	}
}

// windDown ends the turn and the agent, and stores all that the box has to tell.
func (m *Manager) windDown(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, guestStopPatience)
	defer cancel()
	attachment, err := m.connect(ctx, id)
	if err != nil {
		return err
	}
	end, err := link.Stop.Call(ctx, attachment.Guest, link.None{})
	if err != nil {
		return err
	}
	if err := attachment.AwaitStored(ctx, end); err != nil {
		return err
	}
	_ = attachment.StoreActivity(ctx) // The gate goes with the box, and its log must not hold up the stop.
	return m.Repos.RefreshState(ctx, id, attachment.Guest)
}

// Resume starts the box and reloads the agent's conversation.
func (m *Manager) Resume(ctx context.Context, id string) error {
	ctx, unlock, err := m.lockLifecycle(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	session, err := m.settled(ctx, id)
	if err != nil {
		return err
	}
	if err := m.start(ctx, session); err != nil {
		return err
	}
	return m.reopen(ctx, session)
}

// reopen attaches to a box that has just been started, and reloads the agent's conversation.
func (m *Manager) reopen(ctx context.Context, session store.Session) error {
	session, attachment, err := m.attach(ctx, session.ID)
	if err != nil {
		return err
	}
	if err := runOnStart(ctx, session, attachment); err != nil {
		return err
	}
	m.forwardPorts(ctx, session)
	// A box without its agent is still of use: its work can be pulled.
	connected, err := m.configure(ctx, session, attachment)
	if err != nil || !connected {
		return err
	}
	progress.Step(ctx, "Starting the agent")
	if err := m.startAgent(ctx, session, attachment.Guest); err != nil {
		return fmt.Errorf("the box is running, but %w", err)
	}
	return attachment.CatchUp(ctx)
}

func (m *Manager) start(ctx context.Context, session store.Session) error {
	state, err := m.examine(ctx, session)
	if err == nil && state != runtime.Running {
		err = m.takeVersion(ctx, &session)
	}
	if err == nil && state == runtime.Missing {
		err = m.dropLostImage(ctx, &session)
	}
	if err != nil {
		return err
	}
	environment, spec, err := m.placement(session)
	if err != nil {
		return err
	}
	if state == runtime.Gone {
		if err := m.Store.SetPhase(ctx, session.ID, store.Lost, workspaceGone); err != nil {
			return err
		}
		return schema.Errorf(schema.KindNotRunning, "session %q cannot be resumed", session.ID).WithHint(workspaceGone)
	}
	if state == runtime.Missing {
		if err := m.offerRebuild(ctx, session); err != nil {
			return err
		}
	}
	// Stored first: if this server dies, a box that runs while its session reads stopped would never be stopped.
	if err := m.Store.SetPhase(ctx, session.ID, store.Started, ""); err != nil {
		return err
	}
	if err := environment.Start(ctx, spec); err != nil {
		if undo := context.WithoutCancel(ctx); state != runtime.Running && environment.Stop(undo, session.Box) == nil {
			_ = m.Store.SetPhase(undo, session.ID, session.Phase, session.Problem)
		}
		return err
	}
	if state == runtime.Missing {
		return m.Notice(ctx, session.ID, rebuilt)
	}
	return nil
}

// Delete removes a session and all that belongs to it. The warning, if any, names what could not be reached.
func (m *Manager) Delete(ctx context.Context, id string, force bool) (warning string, err error) {
	session, err := m.Session(ctx, id)
	if err != nil {
		return "", err
	}
	m.mu.Lock()
	cancelCreate := m.creating[session.Box]
	m.mu.Unlock()
	abandoned := session.Phase == store.Creating && cancelCreate != nil
	if abandoned {
		cancelCreate()
	} else if !force {
		if err := m.refuseUnsaved(ctx, id); err != nil {
			return "", err
		}
	}
	ctx, unlock, err := m.lockLifecycle(ctx, id)
	if err != nil {
		return "", err
	}
	defer unlock()
	if session, err = m.settled(ctx, id); err != nil {
		if abandoned && schema.IsKind(err, schema.KindNotFound) {
			return "", nil
		}
		return "", err
	}
	state, err := m.examine(ctx, session)
	if err == nil {
		progress.Step(ctx, "Removing the box")
		return "", m.destroy(context.WithoutCancel(ctx), session)
	}
	// An engine that the session names may be gone for good. The usual one only needs to be started.
	namedIsDown := session.Config.Docker.Engine != "" && schema.IsKind(err, schema.KindEnvironmentUnavailable)
	if !force || state != runtime.Gone && !namedIsDown {
		return "", err
	}
	warning = fmt.Sprintf("If the engine at %s still exists, remove the containers and volumes named berth-%s* from it.", session.Config.Engine, session.Box)
	if err := m.Store.SetPhase(ctx, id, store.Deleting, ""); err != nil {
		return "", err
	}
	return warning, m.forget(context.WithoutCancel(ctx), session)
}

func (m *Manager) refuseUnsaved(ctx context.Context, id string) error {
	guest, err := m.Conn(ctx, id)
	if err != nil && !schema.IsKind(err, schema.KindNotRunning) {
		return err
	}
	session, err := m.Session(ctx, id)
	if err != nil {
		return err
	}
	if session.Problem == workspaceGone {
		return m.refuseLastCopy(ctx, id)
	}
	unsaved, err := m.Repos.UnsavedWork(ctx, id, guest)
	if err != nil {
		return err
	}
	if len(unsaved) > 0 {
		return schema.Errorf(schema.KindUnsavedWork, "session %q holds work that is saved nowhere else", id).
			WithItems(unsaved).WithHint("Pull or push it first, or delete with force.")
	}
	if repositories, err := m.Repos.List(ctx, session); err != nil || len(repositories) == 0 || session.Problem == "" {
		return err
	}
	return schema.Errorf(schema.KindUnsavedWork, "session %q may hold unsaved work: its box stopped before Berth could look", id).
		WithHint("Resume it and delete again, or delete with force.")
}

// destroy needs the lifecycle lock. The session is hidden first and its row goes last, so that it can be done again.
func (m *Manager) destroy(ctx context.Context, session store.Session) error {
	if err := m.Store.SetPhase(ctx, session.ID, store.Deleting, ""); err != nil {
		return err
	}
	environment, err := m.RuntimeOf(session)
	if err != nil {
		return err
	}
	if attachment := m.attached(session.Box); attachment != nil {
		attachment.Close()
	}
	if err := environment.Destroy(ctx, session.Box); err != nil {
		return fmt.Errorf("cannot remove the box of session %q, so Berth will try again later: %w", session.ID, err)
	}
	if _, err := m.History.Clear(ctx, session, true); err != nil {
		return err
	}
	return m.forget(ctx, session)
}

// forget removes what the host has of a hidden session.
func (m *Manager) forget(ctx context.Context, session store.Session) error {
	// A pull that is writing to the user's folder finishes first, and so does one whose server died.
	m.Pulls.Recover(ctx)
	unlock, err := m.Lock(ctx, session.ID)
	if err != nil {
		return err
	}
	defer unlock()
	if err := m.Repos.Forget(ctx, session); err != nil {
		return err
	}
	if err := m.Store.RemoveSession(ctx, session.ID); err != nil {
		return err
	}
	return m.Repos.Collect(ctx)
}
