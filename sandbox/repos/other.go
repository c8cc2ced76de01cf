package repos

import (
	"context"
	"errors"

	"example.com/berth/sandbox/link"
	"example.com/berth/sandbox/store"
	"example.com/berth/schema"
)

// OtherWork describes the directories that the agent has made beside the repositories.
func (s *Service) OtherWork(ctx context.Context, sessionID string, conn *link.Conn) ([]string, error) {
	rows, err := s.store.Repositories(ctx, sessionID)
	if err != nil {
		return nil, err
	}
	return s.refreshOtherWork(ctx, sessionID, conn, rows)
}

// refreshOtherWork describes the work that the agent has put beside the repositories, and stores that.
func (s *Service) refreshOtherWork(ctx context.Context, sessionID string, conn *link.Conn, rows []store.Repository) ([]string, error) {
	var known, lines []string
	for _, r := range rows {
		if r.State != schema.RepositoryFailed { // A directory with the name of one that failed is the agent's.
			known = append(known, r.Name)
		}
	}
	names, err := link.ListOtherWork.Call(ctx, conn, known)
	if ctx.Err() != nil || errors.Is(err, link.ErrLost) {
		return nil, errors.Join(ctx.Err(), err)
	}
	if err != nil {
		lines = append(lines, "the workspace could not be checked: "+printable(err.Error()))
	}
	for _, name := range names[:min(len(names), link.MaxListed)] {
		lines = append(lines, printable(name)+": the agent made it beside the repositories; have it pushed, or moved into one")
	}
	lines = abridged(lines)
	return lines, s.store.SetOtherWork(ctx, sessionID, lines)
}
