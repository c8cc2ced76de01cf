package repos

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/berth/diffpull"
	"example.com/berth/diffpull/scan"
	"example.com/berth/sandbox/link"
	"example.com/berth/sandbox/store"
	"example.com/berth/schema"
)

const parallelChecks = 2

// RefreshState asks the box what work each repository holds, and stores the answers. It needs no lock.
func (s *Service) RefreshState(ctx context.Context, sessionID string, conn *link.Conn) error {
	rows, err := s.store.Repositories(ctx, sessionID)
	if err != nil {
		return err
	}
	if _, err := s.refresh(ctx, sessionID, conn, rows); err != nil {
		return err
	}
	_, err = s.refreshOtherWork(ctx, sessionID, conn, rows)
	return err
}

// ListAfresh is List, after a RefreshState if the box is running.
func (s *Service) ListAfresh(ctx context.Context, session store.Session) ([]schema.Repository, error) {
	if session.Phase == store.Started {
		conn, err := s.sessions.Conn(ctx, session.ID)
		if err == nil {
			err = s.RefreshState(ctx, session.ID, conn)
		}
		if err != nil && !schema.IsKind(err, schema.KindNotRunning) {
			return nil, err
		}
	}
	return s.List(ctx, session)
}

// Outdate records that the folders of a stopped session have lost something that was pulled, as in an undo.
// Until its box is asked again, they count as having unsaved work.
func (s *Service) Outdate(ctx context.Context, sessionID string) error {
	rows, err := s.store.Repositories(ctx, sessionID)
	for _, r := range rows {
		if r.Folder != "" {
			r.Work.AfterTurn = -1
			err = errors.Join(err, s.store.SetRepositoryWork(ctx, sessionID, r.Name, r.Work))
		}
	}
	return err
}

// UnsavedWork lists what would be lost with the session's box, one line each. With a nil conn, for a box that
// is not running, it goes by what was stored. Work that was copied in, or has been pulled or pushed, is not listed.
func (s *Service) UnsavedWork(ctx context.Context, sessionID string, conn *link.Conn) ([]string, error) {
	rows, err := s.store.Repositories(ctx, sessionID)
	if err != nil {
		return nil, err
	}
	if conn != nil {
		if rows, err = s.refresh(ctx, sessionID, conn, rows); err != nil {
			return nil, err
		}
		other, err := s.refreshOtherWork(ctx, sessionID, conn, rows)
		return append(atRisk(rows), other...), err
	}
	other, err := s.store.OtherWork(ctx, sessionID)
	if err != nil {
		return nil, err
	}
	begun, _, err := s.store.TurnCounts(ctx, sessionID)
	for i, r := range rows {
		work := &rows[i].Work
		if work.AfterTurn < begun {
			work.AtRisk = append(work.AtRisk, "it has not been checked since the last turn or undo; resume the session for that")
		}
		if _, err := os.Stat(r.Folder); r.Folder != "" && errors.Is(err, fs.ErrNotExist) && !slices.Contains(work.AtRisk, folderGone(r)) {
			work.AtRisk = append(work.AtRisk, folderGone(r))
		}
	}
	return append(atRisk(rows), other...), err
}

func folderGone(r store.Repository) string {
	return printable(r.Folder) + " no longer exists, so the box may have the only copy"
}

func atRisk(rows []store.Repository) []string {
	var lines []string
	for _, r := range rows {
		if r.State != schema.RepositoryReady {
			continue
		}
		for _, line := range r.Work.AtRisk {
			lines = append(lines, r.Name+": "+line)
		}
	}
	return lines
}

// refresh returns rows with their work brought up to date. Work that cannot be checked counts as at risk.
func (s *Service) refresh(ctx context.Context, sessionID string, conn *link.Conn, rows []store.Repository) ([]store.Repository, error) {
	_, ended, err := s.store.TurnCounts(ctx, sessionID)
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelChecks)
	for i, r := range rows {
		if r.State != schema.RepositoryReady {
			continue
		}
		group.Go(func() error {
			started := time.Now()
			work, err := s.inspect(ctx, sessionID, conn, r)
			if ctx.Err() != nil || errors.Is(err, link.ErrLost) {
				return errors.Join(ctx.Err(), err)
			}
			if err != nil {
				work.AtRisk = append(work.AtRisk, "it could not be checked: "+printable(err.Error()))
			}
			work.AfterTurn, work.CheckedAt = ended, started.UnixNano()
			rows[i].Work = work
			return s.store.SetRepositoryWork(ctx, sessionID, r.Name, work)
		})
	}
	return rows, group.Wait()
}

func (s *Service) inspect(ctx context.Context, sessionID string, conn *link.Conn, r store.Repository) (store.Work, error) {
	state, err := link.ReadGitState.Call(ctx, conn, r.Name)
	if err != nil {
		return store.Work{}, err
	}
	work := store.Work{Branch: printable(state.Branch), Uncommitted: len(state.Uncommitted) > 0, Unpushed: state.Unpushed}
	var lines []string
	if r.Folder == "" {
		for _, name := range state.Uncommitted[:min(len(state.Uncommitted), link.MaxListed)] {
			lines = append(lines, printable(name)+" is not committed")
		}
	} else if lines, work.Unpulled, err = s.unpulled(ctx, sessionID, conn, r); err != nil {
		return work, err
	}
	commits := s.missingOnHost(ctx, r, state.NewCommits[:min(len(state.NewCommits), link.MaxListed)])
	var commitLines []string
	for _, commit := range commits {
		commitLines = append(commitLines, fmt.Sprintf("commit %.8s is not pushed: %s", printable(commit.ID), printable(commit.Subject)))
	}
	work.AtRisk = append(abridged(lines), abridged(commitLines)...)
	return work, nil
}

// unpulled describes what the copy of a folder has and the folder lacks, and says whether a pull has work to do.
func (s *Service) unpulled(ctx context.Context, sessionID string, conn *link.Conn, r store.Repository) (lines []string, pending bool, err error) {
	base, err := s.store.Base(ctx, sessionID, r.Name)
	if err != nil {
		return nil, false, err
	}
	box, err := link.ScanRepository(ctx, conn, r.Name, base)
	if err != nil || box.Missing { // With the directory gone there is nothing left to lose.
		return nil, box.Missing && len(base.Tree) > 0, err
	}
	names := slices.Sorted(maps.Keys(box.Changed))
	host, err := scan.Paths(ctx, r.Folder, names)
	if errors.Is(err, fs.ErrNotExist) {
		return []string{folderGone(r)}, len(names) > 0, nil
	}
	if err != nil {
		return nil, false, err
	}
	for _, name := range names {
		switch entry := box.Changed[name]; {
		case entry == host.Tree[name] && !host.LeftOut.Covers(name):
		case entry.Kind == diffpull.Absent:
			lines = append(lines, "the deletion of "+printable(name)+" is not pulled")
		default:
			lines = append(lines, printable(name)+" is not pulled")
		}
	}
	pending = len(lines) > 0
	for _, name := range slices.Sorted(maps.Keys(box.LeftOut)) {
		if !scan.IsSpecial(box.LeftOut[name]) {
			lines = append(lines, printable(name)+" cannot be pulled: "+printable(box.LeftOut[name]))
		}
	}
	return lines, pending, nil
}

var commitID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// missingOnHost drops the commits that the user's own repository has, as it does after a pull to a branch.
func (s *Service) missingOnHost(ctx context.Context, r store.Repository, commits []link.Commit) []link.Commit {
	if r.Folder == "" {
		return commits
	}
	asked := map[string]string{}
	for _, commit := range commits {
		if commitID.MatchString(commit.ID) && (commit.Dir == "." || scan.ValidPath(commit.Dir) && filepath.IsLocal(commit.Dir)) {
			asked[commit.Dir] += commit.ID + "\n"
		}
	}
	found := map[string]string{}
	for dir, ids := range asked {
		// The box names dir, and pulled files can make a directory look like a bare repository. Naming .git rules
		// that out, since no pull writes one. Allowing no protocol keeps a partial clone from fetching.
		found[dir], _ = s.scanner.Git.Output(ctx, filepath.Join(r.Folder, dir), ids,
			"--git-dir=.git", "-c", "protocol.allow=never", "cat-file", "--batch-check")
	}
	return slices.DeleteFunc(commits, func(commit link.Commit) bool {
		return commitID.MatchString(commit.ID) && strings.Contains(found[commit.Dir], commit.ID+" commit ")
	})
}
