package servertest

import (
	"testing"

	"example.com/berth/schema"
)

// BenchmarkCheckpoint times a turn of twenty changes from its end until its checkpoint's event is stored.
func BenchmarkCheckpoint(b *testing.B) {
	w := NewWorld(b)
	corpus := goTree(w, 1)
	container, _ := byHand(w, corpus)
	s, c := w.Editor().Shell(corpus), contest{b: b}
	s.Sh("true")
	for b.Loop() {
		w.Docker("exec", "--workdir", "/work", container, "bash", "-c", twentyChanges)
		s.quiet()
		turnID := s.turn(twentyChanges)
		c.ours(func() {
			s.AwaitEvent(func(event schema.Event) bool {
				return event.Kind == schema.EventChanges && event.Changes.TurnID == turnID
			})
		})
		s.quiet()
		var image string
		c.theirs(func() { image = w.Docker("commit", container) })
		w.Docker("rmi", image)
	}
	c.report()
}
