//go:build longwaits

package servertest

import (
	"strings"
	"testing"

	"example.com/berth/schema"
)

func TestABoxThatSendsWithoutEndIsStoppedAndKeepsItsWork(t *testing.T) {
	s := bulkyWorld(t).Editor().Shell()
	s.Start(`echo kept > work; yes "$(printf %09999d 0)"`)
	s.Eventually("Berth says that it stopped the box", func() bool {
		session := s.Get()
		if session.Status != schema.StatusStopped {
			return false
		}
		last := Call(s.Editor, schema.SessionEvents, schema.EventsParams{SessionID: s.ID, After: session.LastSeq - 1}).Events[0]
		return strings.Contains(last.Text, "over 256 MiB of events")
	})
	Call(s.Editor, schema.SessionResume, s.Params())
	equal(t, s.Finish(s.Start("grep -q kept work")).StopReason, schema.StopEndTurn)
}
