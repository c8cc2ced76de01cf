package servertest

import (
	"testing"

	"golang.org/x/sys/unix"

	"example.com/berth/schema"
)

func TestAStateDiskThatTakesNoMoreIsNamedAndLosesNoEvent(t *testing.T) {
	w := parallelWorld(t)
	s := w.Editor().Shell()
	turn := s.Start(Blocked + "echo meanwhile")
	s.AwaitText("blocked")
	var roomy unix.Rlimit
	w.must(unix.Getrlimit(unix.RLIMIT_FSIZE, &roomy))
	w.must(unix.Prlimit(s.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: roomy.Max}, nil))
	s.Release()
	contains(t, Refused(s.Editor, schema.TurnWait, schema.TurnParams{SessionID: s.ID, TurnID: turn}, schema.KindBadState), w.State, "full")
	contains(t, s.AwaitChange(func(now schema.Session) bool { return now.Status == schema.StatusError }).Error, w.State, "full")

	w.must(unix.Prlimit(s.cmd.Process.Pid, unix.RLIMIT_FSIZE, &roomy, nil))
	equal(t, s.Finish(turn).StopReason, schema.StopEndTurn)
	equal(t, s.Text(turn), "blocked\nmeanwhile\n")
	equal(t, s.Get().Status, schema.StatusIdle)
}
