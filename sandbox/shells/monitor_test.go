package shells

import (
	"strconv"
	"testing"

	"example.com/berth/sandbox/store"
	"example.com/berth/schema"
)

func TestTheLastOfAFloodOfListsIsStored(t *testing.T) {
	sessions, err := store.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer sessions.Close()
	if err := sessions.AddSession(t.Context(), store.Session{ID: "s", Box: "box"}); err != nil {
		t.Fatal(err)
	}
	keep, finish := (&Monitor{Store: sessions}).keeper(t.Context(), "box")
	for n := range 100_000 {
		keep([]schema.Shell{{ID: strconv.Itoa(n)}})
	}
	finish()
	if shells, _, err := sessions.Shells(t.Context(), "s"); len(shells) != 1 || shells[0].ID != "99999" {
		t.Errorf("got %+v (%v)", shells, err)
	}
}
