package diffpull

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Transaction changes files, in one or more repositories, together with their bases: all of them or none.
type Transaction struct {
	// ID must be fit for a file name.
	ID    string
	Parts []Part
}

// Part is a transaction's work on one side.
type Part struct {
	Side  Side
	Steps []Step
}

// Journal is the durable record of one transaction. Each call must survive a power cut once it returns.
type Journal interface {
	// Begin records the steps of each part, so that [Transaction.Recover] can be called after a crash.
	Begin(ctx context.Context) error
	// Commit atomically records which steps of each part were done, by index, and moves their bases.
	Commit(ctx context.Context, done [][]int) error
	// End records that nothing is left to recover. A transaction that was not committed is forgotten.
	End(ctx context.Context) error
}

// Run stages, places and commits the transaction. It returns why steps were left, by part and index. After an
// error the files are as they were, unless the error says otherwise. Once staging is over, it ignores cancellation.
func (t Transaction) Run(ctx context.Context, journal Journal, contents Contents) ([]map[int]string, error) {
	if err := journal.Begin(ctx); err != nil {
		return nil, err
	}
	regardless := context.WithoutCancel(ctx)
	for _, part := range t.Parts {
		if err := part.Side.Stage(ctx, t.ID, part.Steps, contents.Open); err != nil {
			return nil, errors.Join(fmt.Errorf("%w; nothing was changed", err), t.end(regardless, journal))
		}
	}
	return t.finish(regardless, journal)
}

// Recover completes a transaction that was interrupted after staging, and otherwise leaves no trace of it.
// Completing is the safer way: the user confirmed it, and it leaves a record that can be undone.
func (t Transaction) Recover(ctx context.Context, journal Journal, committed bool) error {
	ctx = context.WithoutCancel(ctx)
	if committed {
		return t.end(ctx, journal)
	}
	for _, part := range t.Parts {
		staged, err := part.Side.Staged(ctx, t.ID)
		if err != nil {
			return err
		}
		if !staged {
			return t.rollBack(ctx, journal)
		}
	}
	_, err := t.finish(ctx, journal)
	return err
}

func (t Transaction) finish(ctx context.Context, journal Journal) ([]map[int]string, error) {
	left, err := t.placeAndCommit(ctx, journal)
	if err == nil {
		// The work is done. What cannot be cleaned now stays in the journal for the next recovery.
		_ = t.end(ctx, journal)
		return left, nil
	}
	if rollBackErr := t.rollBack(ctx, journal); rollBackErr != nil {
		return nil, fmt.Errorf("%w; taking it back failed too, and will be tried again: %w", err, rollBackErr)
	}
	return nil, fmt.Errorf("%w; all files were put back", err)
}

func (t Transaction) placeAndCommit(ctx context.Context, journal Journal) (left []map[int]string, err error) {
	left, done := make([]map[int]string, len(t.Parts)), make([][]int, len(t.Parts))
	for p, part := range t.Parts {
		if left[p], err = part.Side.Place(ctx, t.ID, part.Steps); err != nil {
			return nil, err
		}
		for i := range part.Steps {
			if _, skipped := left[p][i]; !skipped {
				done[p] = append(done[p], i)
			}
		}
	}
	return left, journal.Commit(ctx, done)
}

func (t Transaction) rollBack(ctx context.Context, journal Journal) (err error) {
	stay := make([][]int, len(t.Parts))
	for p, part := range t.Parts {
		if stay[p], err = part.Side.Revert(ctx, t.ID, part.Steps); err != nil {
			return err
		}
		slices.Sort(stay[p])
	}
	// A file that the user has already edited further keeps its step, and with it the record of its old content.
	if len(slices.Concat(stay...)) > 0 {
		if err := journal.Commit(ctx, stay); err != nil {
			return err
		}
	}
	return t.end(ctx, journal)
}

func (t Transaction) end(ctx context.Context, journal Journal) error {
	for _, part := range t.Parts {
		if err := part.Side.Clean(ctx, t.ID, part.Steps); err != nil {
			return fmt.Errorf("remove the temporary directory %s: %w", stagePrefix+t.ID, err)
		}
	}
	return journal.End(ctx)
}
