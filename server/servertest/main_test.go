package servertest

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestMain(m *testing.M) { Main(m) }

// parallelWorld is how most tests start.
func parallelWorld(t *testing.T) *World {
	t.Helper()
	t.Parallel()
	return NewWorld(t)
}

func bulkyWorld(t *testing.T) *World {
	t.Helper()
	w := parallelWorld(t)
	w.Bulky = true
	return w
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func contains(t *testing.T, text string, pieces ...string) {
	t.Helper()
	for _, piece := range pieces {
		if !strings.Contains(text, piece) {
			t.Fatalf("%q is not in:\n%.4000s", piece, text)
		}
	}
}

func lacks(t *testing.T, text string, pieces ...string) {
	t.Helper()
	for _, piece := range pieces {
		if strings.Contains(text, piece) {
			t.Fatalf("%q must not be in:\n%.4000s", piece, text)
		}
	}
}
