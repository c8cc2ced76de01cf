package pulls

import (
	"context"
	"fmt"

	"example.com/berth/diffpull"
	"example.com/berth/sandbox/link"
	"example.com/berth/sandbox/store"
	"example.com/berth/schema"
)

// History lists what can be undone in a session, newest first.
func (s *Service) History(ctx context.Context, sessionID string) ([]schema.PullSummary, error) {
	if _, err := s.Store.Session(ctx, sessionID); err != nil {
		return nil, err
	}
	return s.Store.PullHistory(ctx, sessionID)
}

// Undo reverses what is left of a pull, refresh or discard. That of a pull needs no running box.
func (s *Service) Undo(ctx context.Context, params schema.PullUndoParams) (schema.PullUndone, error) {
	unsaved, err := readBuffers(params.Buffers)
	if err != nil {
		return schema.PullUndone{}, err
	}
	pull, err := s.Store.Pull(ctx, params.PullID)
	if err != nil {
		return schema.PullUndone{}, err
	}
	inBox := pull.Kind != schema.PullKindPull
	if inBox {
		unsaved = nil
	}
	op, err := s.begin(ctx, pull.SessionID, inBox)
	if err != nil {
		return schema.PullUndone{}, err
	}
	defer op.end()
	if pull, err = s.Store.Pull(ctx, params.PullID); err != nil { // It may have been recovered or undone meanwhile.
		return schema.PullUndone{}, err
	}
	if len(pull.Parts) == 0 || pull.Undoes != "" {
		return schema.PullUndone{}, schema.Errorf(schema.KindBadState, "%s changed nothing, or has been undone already", pull.ID)
	}
	jobs, changes, err := op.prepareUndo(ctx, pull, unsaved)
	if err != nil {
		return schema.PullUndone{}, explain(err)
	}
	if err := op.run(ctx, store.Pull{ID: newID("undo"), Kind: pull.Kind, Undoes: pull.ID}, jobs); err != nil {
		return schema.PullUndone{}, err
	}
	if n, names := listDone(jobs, namedInNotice); n > 0 {
		note := ""
		if _, all := listDone(jobs, namedToAgent); inBox {
			note = fmt.Sprintf("The user undid a %s, so these files are as they were before it: %s.", pull.Kind, all)
		}
		op.report(ctx, fmt.Sprintf("Undid the %s of %s: %s.", pull.Kind, count(n, "file"), names), note)
	}
	var result schema.PullUndone
	result.Restored, result.Skipped = sortOut(changes, jobs)
	result.Buffers, err = op.bufferTexts(jobs, func(step diffpull.Step) diffpull.Entry { return step.Unsaved })
	return result, err
}

// prepareUndo also returns what the pull did, as changes.
func (op *operation) prepareUndo(ctx context.Context, pull store.Pull, unsaved buffers) (jobs []*job, changes []store.Change, err error) {
	for _, part := range pull.Parts {
		r, err := op.Store.Repository(ctx, op.sessionID, part.Repository)
		if err != nil {
			return nil, nil, err
		}
		work, err := diffpull.PrepareUndo(ctx, op.side(pull.Kind, r), part.Steps, unsaved.in(r.Folder))
		if err == nil && pull.Kind == schema.PullKindPull {
			err = op.followMovedBases(ctx, r.Name, &work)
		}
		if err != nil {
			return nil, nil, err
		}
		jobs = append(jobs, &job{r, work})
		for _, step := range part.Steps {
			change := diffpull.Change{Path: step.Path, Base: step.BaseBefore, Source: step.BaseAfter}
			if !step.MovesBase() { // a discard, of the change that leads from its result to what was there
				change.Base, change.Source = step.After, step.Before
			}
			changes = append(changes, store.Change{ID: link.ChangeID(r.Name, step.Path), Repository: r.Name, Change: change})
		}
	}
	return jobs, changes, nil
}
