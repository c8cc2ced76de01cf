//go:build unix

package repos

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"example.com/berth/schema"
)

func TestOnlyWorkThatTheFolderLacksIsAtRisk(t *testing.T) {
	f := newFixture(t)
	original := f.Repo("app", tree{".gitignore": "*.o\n", "a": "1", "b": "1"})
	f.Write(original, tree{"a": "the user's own edit"})
	inBox := f.copyIn(original)
	f.wantAtRisk()
	if r := f.listed()[0]; r.Branch != "main" || !r.Uncommitted || !r.Unpushed || r.Unpulled {
		t.Errorf("untouched: %+v", r)
	}

	f.box.Write(inBox, tree{"built.o": "", "new\x1b[2J": "x", "same": "x"})
	f.Write(original, tree{"same": "x"})
	must(t, os.Remove(filepath.Join(inBox, "b")))
	must(t, syscall.Mkfifo(filepath.Join(inBox, "pipe"), 0o600))
	f.wantAtRisk("app: the deletion of b is not pulled", `app: "new\x1b[2J" is not pulled`)
	if !f.listed()[0].Unpulled {
		t.Error("the change is not reported")
	}

	f.Write(original, tree{"new\x1b[2J": "x"})
	must(t, os.Remove(filepath.Join(original, "b")))
	f.box.Commit(inBox, nil)
	f.wantAtRisk("is not pushed: commit")
	f.Git(original, "fetch", inBox, "main:from-the-box")
	f.wantAtRisk()

	must(t, os.RemoveAll(original))
	f.wantAtRisk("no longer exists", "is not pushed")
}

func TestAClonesWorkIsAtRiskUntilItIsPushed(t *testing.T) {
	f := newFixture(t)
	must(t, f.populate(t.Context(), schema.RepositorySource{URL: f.Repo("app", tree{"a": "1"})}))
	inBox := f.box.Path("workspace/app")
	f.wantAtRisk()
	f.box.Write(inBox, tree{"a": "2"})
	f.wantAtRisk("a is not committed")
	f.box.Git(inBox, "stash")
	f.wantAtRisk("on main", "on main")
	f.box.Git(inBox, "stash", "pop")
	f.box.Git(inBox, "switch", "-c", "work")
	f.box.Commit(inBox, nil)
	f.box.Git(inBox, "switch", "main")
	f.wantAtRisk("is not pushed")
	f.box.Git(inBox, "push", "origin", "work")
	f.wantAtRisk()
	if r := f.listed()[0]; r.Uncommitted || r.Unpushed || r.Branch != "main" {
		t.Errorf("after the push: %+v", r)
	}
}

func TestARepositoryThatCannotBeCheckedCountsAsAtRisk(t *testing.T) {
	f := newFixture(t)
	inBox := f.copyIn(f.Repo("app", tree{"a": "1"}))
	f.box.Write(inBox, tree{".git/index": "nonsense"})
	f.wantAtRisk("could not be checked")
	must(t, os.RemoveAll(inBox))
	f.wantAtRisk()
}
