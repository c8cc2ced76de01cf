package guest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"example.com/berth/sandbox/link"
	"example.com/berth/schema"
)

// ending is the cause with which a turn's context is cancelled.
type ending struct{ schema.TurnOutcome }

func (e ending) Error() string { return string(e.StopReason) }

var (
	cancelled   = ending{schema.TurnOutcome{StopReason: schema.StopCancelled}}
	interrupted = ending{failed(schema.CauseInterrupted,
		"The box stopped during this turn. The prompt was not run again; send it again if you want it to be.")}
)

func failed(cause schema.Cause, format string, args ...any) schema.TurnOutcome {
	return schema.TurnOutcome{StopReason: schema.StopError, Cause: cause, Text: fmt.Sprintf(format, args...)}
}

// queue runs prompts one at a time, in order.
type queue struct {
	recorder *recorder
	memory   *memory
	run      func(ctx context.Context, prompt link.Prompt) schema.TurnOutcome

	mu       sync.Mutex
	opened   bool
	stopped  bool
	accepted int64
	waiting  []link.Turn
	holds    int
	running  *runningTurn
}

type runningTurn struct {
	id     string
	cancel context.CancelCauseFunc
	done   chan struct{}
}

var errStopping = schema.Errorf(schema.KindNotRunning, "the box is stopping").WithHint("Resume the session once it has stopped.")

// open lets turns start. The first time, it ends the turn that an earlier guest may have died in;
// servers drop the event if that turn has an end already.
func (q *queue) open() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.stopped {
		return errStopping
	}
	if facts := q.memory.read(); !q.opened && facts.LastTurnID != "" {
		q.accepted = facts.LastTurn
		q.recorder.endTurn(facts.LastTurnID, interrupted.TurnOutcome)
	}
	q.opened = true
	return nil
}

func (q *queue) add(turn link.Turn) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.opened || q.stopped {
		return errStopping
	}
	if turn.Number > q.accepted {
		q.accepted, q.waiting = turn.Number, append(q.waiting, turn)
		q.advance()
	}
	return nil
}

// advance starts the next turn if one may start. The lock is held.
func (q *queue) advance() {
	if q.running != nil || q.holds > 0 || q.stopped || len(q.waiting) == 0 {
		return
	}
	turn := q.waiting[0]
	q.waiting[0], q.waiting = link.Turn{}, q.waiting[1:]
	ctx, cancel := context.WithCancelCause(context.Background())
	running := &runningTurn{id: turn.ID, cancel: cancel, done: make(chan struct{})}
	q.running = running
	go func() {
		outcome := q.perform(ctx, turn)
		cancel(nil)
		// Under the lock, so that whoever has seen the end finds the turn no longer running.
		q.mu.Lock()
		q.recorder.endTurn(turn.ID, outcome)
		q.running = nil
		close(running.done)
		q.advance()
		q.mu.Unlock()
		q.recorder.journal.Sync()
	}()
}

func (q *queue) perform(ctx context.Context, turn link.Turn) (outcome schema.TurnOutcome) {
	// The previous turn's end must be on disk before memory stops naming that turn.
	q.recorder.journal.Sync()
	err := q.memory.change(func(f *facts) { f.LastTurn, f.LastTurnID = turn.Number, turn.ID })
	q.recorder.beginTurn(turn)
	if err != nil {
		// It runs all the same: the prompt may be the one that frees the disk.
		q.recorder.notice("The box cannot save its state: %v. Free some disk space.", err)
	}
	if ctx.Err() == nil {
		outcome = q.run(ctx, turn.Prompt)
	}
	if end, ok := errors.AsType[ending](context.Cause(ctx)); ok {
		return end.TurnOutcome
	}
	return outcome
}

// cancel ends a turn. With no id that is the running one, or the next if a hold keeps it from starting.
func (q *queue) cancel(ctx context.Context, id string) bool {
	q.mu.Lock()
	running := q.running
	if running != nil && (id == "" || id == running.id) {
		q.mu.Unlock()
		running.cancel(cancelled)
		running.wait(ctx)
		return true
	}
	defer q.mu.Unlock()
	i := slices.IndexFunc(q.waiting, func(turn link.Turn) bool { return id == "" || turn.ID == id })
	if i >= 0 {
		q.recorder.skipTurn(q.waiting[i], cancelled.TurnOutcome)
		q.waiting = slices.Delete(q.waiting, i, i+1)
	}
	return i >= 0
}

// stop ends the running turn and lets no other start.
func (q *queue) stop(why ending) {
	q.mu.Lock()
	q.stopped = true
	running := q.running
	q.mu.Unlock()
	if running != nil {
		running.cancel(why)
		<-running.done
	}
}

func (t *runningTurn) wait(ctx context.Context) {
	select {
	case <-t.done:
	case <-ctx.Done():
	}
}

// hold serves link.HoldQueue.
func (q *queue) hold(ctx context.Context, _ link.None, stream *link.Stream) error {
	q.mu.Lock()
	q.holds++
	running := q.running
	q.mu.Unlock()
	defer func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.holds--
		q.advance()
	}()
	if running != nil {
		if err := stream.Send(link.HoldState{}); err != nil {
			return err
		}
		running.wait(ctx)
	}
	if err := stream.Send(link.HoldState{Held: true}); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}
