package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/berth/schema"
)

func (a *app) pullsCommand() *cobra.Command {
	command := &cobra.Command{Use: "pulls SESSION", Short: "List the pulls, refreshes and discards that can be undone", Args: cobra.ExactArgs(1)}
	return a.onSession(command, func(ctx context.Context, session schema.Session, _ []string) error {
		list, err := call(ctx, a, schema.PullHistory, schema.SessionParams{SessionID: session.ID})
		switch {
		case err != nil:
			return err
		case a.json:
			return a.printJSON(list)
		case len(list.Pulls) == 0:
			a.say("No pulls yet.")
			return nil
		}
		rows := [][]string{{"ID", "AGE", "FILES", "UNDONE", "PATHS"}}
		for _, pull := range list.Pulls {
			rows = append(rows, []string{
				pull.PullID, age(time.Since(pull.Time)), strconv.Itoa(pull.Files), strconv.Itoa(pull.Undone), shorten(strings.Join(pull.Paths, ", "), 70),
			})
		}
		a.printTable(rows)
		return nil
	})
}

func (a *app) undoCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "undo SESSION [ID]", Short: "Take back a pull, a refresh or a discard", Args: cobra.RangeArgs(1, 2),
		Long: "Take back a pull, a refresh or a discard: by default the latest of which nothing has been undone.\n" +
			"Files that were edited since are left alone; the exit code is then 4.",
	}
	return a.onSession(command, func(ctx context.Context, session schema.Session, args []string) error {
		list, err := call(ctx, a, schema.PullHistory, schema.SessionParams{SessionID: session.ID})
		if err != nil {
			return err
		}
		i := slices.IndexFunc(list.Pulls, func(pull schema.PullSummary) bool {
			return len(args) == 0 && pull.Undone == 0 || len(args) > 0 && pull.PullID == args[0]
		})
		if i < 0 {
			return schema.Errorf(schema.KindNotFound, "session %q has no such pull to undo", session.ID).
				WithHint("`berth pulls %s` lists them.", session.ID)
		}
		var undone schema.PullUndone
		err = a.whenRunning(ctx, session.ID, func() (err error) {
			undone, err = call(ctx, a, schema.PullUndo, schema.PullUndoParams{PullID: list.Pulls[i].PullID})
			return err
		})
		if err != nil {
			return err
		}
		done := undone.Restored
		if list.Pulls[i].Kind != schema.PullKindDiscard { // Undoing that brings the changes back.
			done = reversed(done)
		}
		left := a.newReview(session).printOutcome(done, undone.Skipped)
		return a.conclude(undone, left, "Undid %s in %s.", list.Pulls[i].PullID, counted(len(undone.Restored), "file"))
	})
}

// conclude ends a command that may have had to leave files alone.
func (a *app) conclude(result any, left int, format string, args ...any) error {
	if a.json {
		_ = a.printJSON(result)
	}
	if a.say(format, args...); left == 0 {
		return nil
	}
	return withExit(exitConflict, schema.Errorf(schema.KindFailed, "%s had to be left alone", counted(left, "file")))
}
