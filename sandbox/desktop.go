package sandbox

import (
	"context"
	"slices"

	"example.com/berth/sandbox/download"
	"example.com/berth/sandbox/link"
	"example.com/berth/sandbox/progress"
	"example.com/berth/sandbox/store"
	"example.com/berth/schema"
)

// OpenDesktop starts a box's desktop and returns the address of its page.
func (m *Manager) OpenDesktop(ctx context.Context, sessionID string) (string, error) {
	session, attachment, err := m.attach(ctx, sessionID)
	if err != nil {
		return "", err
	}
	if slices.Contains(m.FormFor(session.Config.Environment).Lacks, schema.FeatureDesktop) {
		return "", schema.Errorf(schema.KindEnvironmentUnavailable, "the environment %s has no desktop", session.Config.Environment).
			WithHint("Start a session in another environment.")
	}
	progress.Step(ctx, "Starting the desktop")
	if _, err := link.StartDesktop.Call(ctx, attachment.Guest, link.None{}); err != nil {
		return "", err
	}
	return m.viewer.URL(session.Box, func(ctx context.Context) (*link.Conn, error) {
		// A later session may have the same id.
		if now, err := m.Session(ctx, sessionID); err == nil && now.Box != session.Box {
			return nil, store.NoSession(sessionID)
		}
		return m.Conn(ctx, sessionID)
	})
}

// SaveFile copies a file from a box to the user's machine.
func (m *Manager) SaveFile(ctx context.Context, params schema.SaveFileParams) (schema.SavedFile, error) {
	guest, err := m.Conn(ctx, params.SessionID)
	if err != nil {
		return schema.SavedFile{}, err
	}
	return download.Save(ctx, guest, params, m.Home.Path("viewed"))
}
