package store

import (
	"context"
	"database/sql"
	"time"

	"example.com/berth/diffpull"
	"example.com/berth/schema"
)

// KeptPulls is how many pulls of a session can be undone. Refreshes and discards each have as many again.
const KeptPulls = 20

// PullState is how far a journalled pull has come. The values are stored.
type PullState string

// The states of a pull.
const (
	PullBegun     PullState = "begun"
	PullCommitted PullState = "committed"
	PullEnded     PullState = "ended"
)

// Pull is the record of a pull, a refresh or a discard, or of the undo of one.
type Pull struct {
	ID, SessionID string
	Kind          schema.PullKind
	// Undoes is the pull that this one reverses.
	Undoes string
	State  PullState
	Parts  []PullPart
}

// PullPart is a pull's steps in one repository.
type PullPart struct {
	Repository string
	Steps      []diffpull.Step
}

// Journal returns the journal in which pull is, or will be, recorded.
func (s *Store) Journal(pull Pull) diffpull.Journal { return pullJournal{s, pull} }

type pullJournal struct {
	store *Store
	Pull
}

const stepColumns = "repository, path, file_before, file_after, base_before, base_after, unsaved, perm_before, perm_after, keep_dir"

func (j pullJournal) Begin(ctx context.Context) error {
	return j.store.writeDurably(ctx, func(tx *sql.Tx) error {
		_, err := tx.Exec("INSERT INTO pulls (id, session_id, kind, undoes, state, created_ms) VALUES (?, ?, ?, ?, ?, ?)",
			j.ID, j.SessionID, j.Kind, j.Undoes, PullBegun, time.Now().UnixMilli())
		if err != nil {
			return err
		}
		insert, err := tx.Prepare("INSERT INTO pull_steps (pull_id, session_id, state, " + stepColumns +
			") VALUES (?, ?, 'planned', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")
		if err != nil {
			return err
		}
		defer insert.Close()
		for _, part := range j.Parts {
			for _, s := range part.Steps {
				_, err := insert.Exec(j.ID, j.SessionID, part.Repository, []byte(s.Path), column(&s.Before), column(&s.After),
					column(&s.BaseBefore), column(&s.BaseAfter), column(&s.Unsaved), s.BeforePerm, s.AfterPerm, []byte(s.KeepDir))
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (j pullJournal) Commit(ctx context.Context, done [][]int) error {
	marked, state := j.ID, "done"
	if j.Undoes != "" {
		marked, state = j.Undoes, "undone"
	}
	return j.store.writeDurably(ctx, func(tx *sql.Tx) error {
		mark, err := tx.Prepare("UPDATE pull_steps SET state = ? WHERE pull_id = ? AND repository = ? AND path = ?")
		if err != nil {
			return err
		}
		defer mark.Close()
		changesBox := false
		for p, part := range j.Parts {
			bases := diffpull.Tree{}
			for _, i := range done[p] {
				step := part.Steps[i]
				if step.MovesBase() {
					bases[step.Path] = step.BaseAfter
				}
				if step.MovesBase() && j.Kind == schema.PullKindRefresh {
					if err := addShift(tx, j.SessionID, nil, Shift{part.Repository, step.Path, step.BaseBefore, step.BaseAfter}); err != nil {
						return err
					}
				}
				changesBox = changesBox || j.Kind != schema.PullKindPull && step.Before != step.After
				if _, err := mark.Exec(state, marked, part.Repository, []byte(step.Path)); err != nil {
					return err
				}
			}
			if err := changeBase(tx, j.SessionID, part.Repository, bases); err != nil {
				return err
			}
		}
		if changesBox {
			if err := outdateQA(tx, j.SessionID); err != nil {
				return err
			}
		}
		_, err = tx.Exec("UPDATE pulls SET state = ? WHERE id = ?", PullCommitted, j.ID)
		return err
	})
}

func (j pullJournal) End(ctx context.Context) error {
	// This need not be durable: if it is lost, recovery finds no stage and ends the pull again.
	return j.store.write(ctx, func(tx *sql.Tx) error {
		for _, statement := range []string{
			"DELETE FROM pulls WHERE id = ? AND (state = 'begun' OR undoes != '')",
			"DELETE FROM pull_steps WHERE pull_id = ? AND state = 'planned'",
			"UPDATE pulls SET state = 'ended' WHERE id = ?",
		} {
			if _, err := tx.Exec(statement, j.ID); err != nil {
				return err
			}
		}
		// Pulls that did nothing are counted apart, so that they never push out one that did.
		_, err := tx.Exec(`DELETE FROM pulls WHERE id IN (SELECT id FROM (
			SELECT id, row_number() OVER (
				PARTITION BY kind, EXISTS (SELECT 1 FROM pull_steps WHERE pull_id = pulls.id) ORDER BY rowid DESC) AS age
			FROM pulls WHERE session_id = ? AND state = 'ended') WHERE age > ?)`, j.SessionID, KeptPulls)
		return err
	})
}

const selectPulls = "SELECT id, session_id, kind, undoes, state FROM pulls "

func scanPull(rows *sql.Rows, p *Pull) error {
	return rows.Scan(&p.ID, &p.SessionID, &p.Kind, &p.Undoes, &p.State)
}

// UnfinishedPulls reads, without their parts, the pulls that are running or were interrupted.
func (s *Store) UnfinishedPulls(ctx context.Context) ([]Pull, error) {
	return collect(ctx, s.db, scanPull, selectPulls+"WHERE state != 'ended' ORDER BY rowid")
}

// Pull reads a pull, with its steps in their order. Once it has ended, those are the ones done and not undone.
func (s *Store) Pull(ctx context.Context, id string) (Pull, error) {
	found, err := collect(ctx, s.db, scanPull, selectPulls+"WHERE id = ?", id)
	if err != nil {
		return Pull{}, err
	}
	if len(found) == 0 {
		return Pull{}, schema.Errorf(schema.KindNotFound, "there is no pull %.100q", id).
			WithHint("A session keeps its last %d pulls; `berth pulls SESSION` lists them.", KeptPulls)
	}
	pull := found[0]
	_, err = collect(ctx, s.db, func(rows *sql.Rows, step *diffpull.Step) error {
		var repository string
		err := rows.Scan(&repository, &step.Path, column(&step.Before), column(&step.After), column(&step.BaseBefore),
			column(&step.BaseAfter), column(&step.Unsaved), &step.BeforePerm, &step.AfterPerm, &step.KeepDir)
		if len(pull.Parts) == 0 || pull.Parts[len(pull.Parts)-1].Repository != repository {
			pull.Parts = append(pull.Parts, PullPart{Repository: repository})
		}
		part := &pull.Parts[len(pull.Parts)-1]
		part.Steps = append(part.Steps, *step)
		return err
	}, "SELECT "+stepColumns+" FROM pull_steps WHERE pull_id = ? AND state != 'undone' ORDER BY rowid", id)
	return pull, err
}

// PullHistory describes a session's pulls that did something, newest first.
func (s *Store) PullHistory(ctx context.Context, sessionID string) ([]schema.PullSummary, error) {
	return collect(ctx, s.db, func(rows *sql.Rows, p *schema.PullSummary) error {
		var created int64
		err := rows.Scan(&p.PullID, &p.Kind, &created, &p.Files, &p.Undone, (*pathsColumn)(&p.Paths))
		p.Time = time.UnixMilli(created).UTC()
		return err
	}, `SELECT id, kind, created_ms, count(*), sum(steps.state = 'undone'),
			(SELECT CAST(group_concat(repository || '/' || path, char(0)) AS BLOB) FROM
				(SELECT repository, path FROM pull_steps WHERE pull_id = pulls.id ORDER BY repository, path LIMIT 5))
		FROM pulls JOIN pull_steps AS steps ON steps.pull_id = pulls.id AND steps.state != 'planned'
		WHERE pulls.session_id = ? GROUP BY pulls.rowid ORDER BY pulls.rowid DESC`, sessionID)
}
