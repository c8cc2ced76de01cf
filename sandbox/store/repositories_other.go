package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
)

// OtherWork returns what the box last said of work outside the session's repositories.
func (s *Store) OtherWork(ctx context.Context, sessionID string) ([]string, error) {
	found, err := collect(ctx, s.db, scanJSON[[]string], "SELECT other_work FROM sessions WHERE id = ?", sessionID)
	return slices.Concat(found...), err
}

// SetOtherWork records it. It writes only a change, since every write wakes every server.
func (s *Store) SetOtherWork(ctx context.Context, sessionID string, lines []string) error {
	if stored, err := s.OtherWork(ctx, sessionID); err != nil || slices.Equal(stored, lines) {
		return err
	}
	encoded, err := json.Marshal(lines)
	if err != nil {
		return err
	}
	return s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.Exec("UPDATE sessions SET other_work = ? WHERE id = ?", string(encoded), sessionID)
		return err
	})
}
