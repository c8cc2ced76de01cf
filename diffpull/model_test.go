package diffpull_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"example.com/berth/diffpull"
)

var modelPaths = []string{"a", "b", "c", "c/d", "c/e", "f/g/h"}

// model edits both sides at random. Each line that is ever written is unique, so it can be traced.
type model struct {
	*rig
	written int
	// mine are the lines that the user wrote and has not removed or given up.
	mine  map[string]bool
	pulls []*record
}

// TestNoLineOfTheUsersIsLostAndAFullPullLeavesNothing explores further if given -rapid.seed.
func TestNoLineOfTheUsersIsLostAndAFullPullLeavesNothing(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "40", "rapid.nofailfile": "true"} {
			if err := flag.Set(name, value); err != nil {
				t.Fatal(err)
			}
		}
	}
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(parent, "")
		if err != nil {
			t.Fatal(err)
		}
		defer os.RemoveAll(dir)
		m := &model{rig: newRig(t, dir, files{"a": numbered(nil), "b": numbered(nil), "c/d": "d\n"}), mine: map[string]bool{}}
		t.Repeat(map[string]func(*rapid.T){
			"user edits":  m.userEdits,
			"agent edits": func(t *rapid.T) { m.edit(t, m.box, "agent") },
			"agent works": func(t *rapid.T) { m.edit(t, m.box, "agent"); m.edit(t, m.box, "agent") },
			"pull some":   m.pullSome,
			"pull all":    m.pullAll,
			"undo":        m.undoOne,
			"":            m.check,
		})
	})
}

func (m *model) edit(t *rapid.T, folder *diffpull.Folder, author string) {
	path := rapid.SampledFrom(modelPaths).Draw(t, "path")
	content, exists := m.read(folder)[path]
	text, executable := strings.CutPrefix(content, "+x ")
	all := strings.SplitAfter(text, "\n")
	at := rapid.IntRange(0, len(all)-1).Draw(t, "line")
	m.written++
	line := fmt.Sprintf("%s %d\n", author, m.written)
	switch kind := rapid.IntRange(0, 9).Draw(t, "edit"); {
	case kind == 9 && exists:
		m.write(folder, files{path: gone})
		return
	case kind == 8:
		executable = !executable
	case kind >= 6:
		all[at] = ""
	case kind >= 3:
		all[at] = line
	default:
		all[at] = line + all[at]
	}
	if text = strings.Join(all, ""); executable {
		text = "+x " + text
	}
	m.write(folder, files{path: text})
}

func usersLines(folder files) map[string]bool {
	found := map[string]bool{}
	for _, content := range folder {
		for line := range strings.Lines(strings.TrimPrefix(content, "+x ")) {
			if strings.HasPrefix(line, "user") {
				found[line] = true
			}
		}
	}
	return found
}

func (m *model) userEdits(t *rapid.T) {
	m.edit(t, m.host, "user")
	m.mine = usersLines(m.read(m.host))
}

func (m *model) check(t *rapid.T) {
	host := m.read(m.host)
	present := usersLines(host)
	for line := range m.mine {
		if !present[line] {
			t.Fatalf("lost %q from %q", line, host)
		}
	}
	for path := range host {
		if !slices.Contains(modelPaths, path) {
			t.Fatalf("%q was left behind", path)
		}
	}
}

// runWithFaults runs work with, perhaps, a full disk and a crash, and checks that it is all or nothing.
func (m *model) runWithFaults(t *rapid.T, work diffpull.Work) *record {
	before, base := m.read(m.host), maps.Clone(m.base)
	failAt(m.host, map[int]error{
		rapid.IntRange(0, 60).Draw(t, "full at"):  syscall.ENOSPC,
		rapid.IntRange(0, 30).Draw(t, "crash at"): errCrashed,
	})
	done, err := m.run(m.host, work)
	if err != nil && !errors.Is(err, errCrashed) && !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
	m.host.OnWrite(nil)
	m.must(m.recover())
	if !done.committed {
		m.wantHost(before)
		m.equal("base", m.base, base)
	}
	host := m.scan(m.host)
	for _, step := range done.done {
		m.equal("after "+step.Path, host[step.Path], step.After)
	}
	return done
}

// pullSome makes only choices that give up nothing of the user's, and the user may edit during the review.
func (m *model) pullSome(t *rapid.T) {
	changes := m.plan()
	choices := make([]diffpull.Choice, len(changes))
	for i, change := range changes {
		choices[i] = rapid.SampledFrom([]diffpull.Choice{merge, {}, {Skip: true}, {Keep: true}}).Draw(t, "choice")
		if !change.Divisible() || change.Blocked != "" || !rapid.Bool().Draw(t, "by hunk") {
			continue
		}
		versions, err := change.Versions(m.contents)
		m.must(err)
		choices[i] = diffpull.Choice{}
		for n, hunk := range versions.Merge().Hunks {
			if pick := rapid.IntRange(0, 2).Draw(t, "hunk"); pick == 0 && !hunk.Conflict {
				choices[i].TakeHunks = append(choices[i].TakeHunks, n)
			} else if pick == 1 {
				choices[i].KeepHunks = append(choices[i].KeepHunks, n)
			}
		}
	}
	work, err := m.pulling().Prepare(t.Context(), changes, choices)
	m.must(err)
	if rapid.Bool().Draw(t, "edit during review") {
		m.userEdits(t)
	}
	m.pulls = append(m.pulls, m.runWithFaults(t, work))
}

// pullAll overwrites, so the user's lines may go; but an undo must then bring back every byte.
func (m *model) pullAll(t *rapid.T) {
	changes := m.plan()
	before, base := m.read(m.host), maps.Clone(m.base)
	pull := m.apply(changes, diffpull.Choice{Merge: true, Overwrite: true})
	for _, change := range m.plan() {
		if !strings.Contains(change.Blocked, "in the way") {
			t.Fatalf("after a full pull, the plan still has %+v", change)
		}
	}
	if rapid.Bool().Draw(t, "undo at once") {
		m.undo(pull)
		m.wantHost(before)
		m.equal("base", m.base, base)
		return
	}
	m.pulls, m.mine = append(m.pulls, pull), usersLines(m.read(m.host))
}

func (m *model) undoOne(t *rapid.T) {
	if len(m.pulls) == 0 {
		m.pullSome(t)
	}
	pull := m.pulls[rapid.IntRange(0, len(m.pulls)-1).Draw(t, "pull")]
	work, err := diffpull.PrepareUndo(t.Context(), m.host, pull.done, nil)
	m.must(err)
	m.runWithFaults(t, work)
}
