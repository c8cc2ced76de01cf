package journal

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"example.com/berth/sandbox/link"
	"example.com/berth/schema"
)

func open(t *testing.T, path string, texts ...string) *Journal {
	j, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(j.Close)
	for _, text := range texts {
		j.Append(schema.Event{Kind: schema.EventText, Text: text})
	}
	return j
}

func expect(t *testing.T, j *Journal, stored, wantAfter int64, want string) {
	t.Helper()
	page, err := j.Read(t.Context(), link.Position{Epoch: j.End().Epoch, N: stored})
	got := ""
	for _, event := range page.Events {
		got += event.Text
	}
	if err != nil || got != want || page.After.N != wantAfter {
		t.Fatalf("got %q after %d (%v), want %q after %d", got, page.After.N, err, want, wantAfter)
	}
}

func TestEntriesSurviveACrashInTheMiddleOfAWrite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	before := open(t, path, "a", "b", "torn").End()
	info, _ := os.Stat(path)
	if err := os.Truncate(path, info.Size()-1); err != nil {
		t.Fatal(err)
	}
	open(t, path, "c")
	j := open(t, path)
	if j.End() != before {
		t.Errorf("the end is %v, want %v", j.End(), before)
	}
	expect(t, j, 0, 0, "abc")
}

func TestOnlyStoredEntriesAreTrimmed(t *testing.T) {
	j := open(t, filepath.Join(t.TempDir(), "journal"), "a", "b", "c")
	j.Trim(link.Position{Epoch: "another journal", N: 3})
	expect(t, j, 0, 0, "abc")
	expect(t, j, 2, 2, "c")
	// A server that is behind learns that another has stored the rest.
	j.Trim(j.End())
	expect(t, j, 1, 3, "")
}

func TestNumberingGoesOnAfterEntriesThatWereStoredAndThenLost(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	j := open(t, path, "a")
	j.Trim(link.Position{Epoch: j.End().Epoch, N: 7})
	expect(t, open(t, path, "b"), 7, 7, "b")
}

func TestAFullJournalPausesUntilAServerHasStoredIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "journal")
		j := open(t, path, strings.Repeat("x", Capacity))
		room := make(chan struct{})
		go func() {
			j.WaitForRoom(context.Background())
			close(room)
		}()
		synctest.Wait()
		select {
		case <-room:
			t.Fatal("a full journal had room")
		default:
		}
		j.Trim(j.End())
		<-room
		if info, _ := os.Stat(path); info.Size() > 100 {
			t.Errorf("the file still takes %d bytes", info.Size())
		}
	})
}

func TestAWaitingReaderGetsEventsThatWereAddedTogetherInOnePage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "journal")
		j := open(t, path)
		go func() {
			synctest.Wait()
			j.Append(schema.Event{Text: "a"}, schema.Event{Text: "b"})
		}()
		expect(t, j, 0, 0, "ab")
		expect(t, open(t, path), 1, 1, "b")
	})
}
