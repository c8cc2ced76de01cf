package textdiff

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func applyEdits(before, after []string, edits []Edit) []string {
	result, next := []string{}, 0
	for _, edit := range edits {
		result = append(append(result, before[next:edit.Old.Start]...), edit.New.Of(after)...)
		next = edit.Old.End
	}
	return append(result, before[next:]...)
}

func distinctLines(count int) []string {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = fmt.Sprintf("line %d\n", i)
	}
	return lines
}

func FuzzMergesAreConsistent(f *testing.F) {
	f.Add("a\nb\nc\n", "a\nB\nc\n", "a\nb\nc\nd")
	f.Add("a\xff\n", "a\xfe\n", "a\xff\n\n")
	f.Add("\n\n\n", "\n\n", "\n\nx\n\n")
	f.Add("", "a", "b")
	f.Fuzz(func(t *testing.T, base, target, source string) {
		m, none := NewMerge(base, target, source), func(int) bool { return false }
		if got := strings.Join(applyEdits(m.Base, m.Source, Diff(m.Base, m.Source)), ""); got != source {
			t.Errorf("the edits give %q", got)
		}
		if m.TargetWith(none) != target || m.SourceWithout(none) != source || m.BaseWith(All) != source {
			t.Error("choosing no hunk, or all, does not give the sides")
		}
		if mirror := NewMerge(base, source, target); m.Clean() != mirror.Clean() || m.Clean() && m.TargetWith(All) != mirror.TargetWith(All) {
			t.Error("the merge depends on which side is the source")
		}
	})
}

func TestLargeTextsAreComparedCorrectlyWithinTheBudget(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	distinct := distinctLines(70_000) // past the surrogate range
	shuffled, repetitive, rewritten := slices.Clone(distinct), make([]string, 70_000), make([]string, 70_000)
	random.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	for i := range repetitive {
		repetitive[i], rewritten[i] = distinct[random.IntN(50)], "new "+distinct[i]
	}
	reversed := slices.Clone(repetitive)
	slices.Reverse(reversed)
	for name, pair := range map[string][2][]string{
		"shuffled": {distinct, shuffled}, "rewritten": {distinct, rewritten}, "repetitive": {repetitive, reversed},
	} {
		if !slices.Equal(applyEdits(pair[0], pair[1], Diff(pair[0], pair[1])), pair[1]) {
			t.Errorf("%s: the edits do not give the second text", name)
		}
	}

	moved := slices.Clone(distinct)
	moved[10], moved[69_990] = moved[69_990], moved[10]
	moved[55_400], moved[55_401] = moved[55_401], moved[55_400]
	if edits := Diff(distinct, moved); len(edits) != 4 {
		t.Errorf("two swaps in a long text gave %v", edits)
	}
}

func TestTextsPastTheLimitsAreNotComparedByLine(t *testing.T) {
	for name, content := range map[string]string{
		"NUL": "a\x00", "size": strings.Repeat("x", MaxSize+1), "lines": strings.Repeat("\n", MaxLines+1),
	} {
		if IsText(content) {
			t.Errorf("%s counts as text", name)
		}
	}
}

func TestConflictsAreMarkedWithTheFilesLineEnding(t *testing.T) {
	m := NewMerge("a\r\nb\r\nc", "a\r\nb\r\nmine", "A\r\nb\r\ntheirs")
	const want = "A\r\nb\r\n<<<<<<< yours\r\nmine\r\n=======\r\ntheirs\r\n>>>>>>> box\r\n"
	if got := m.Marked("yours", "box"); got != want || m.Clean() {
		t.Errorf("got %q", got)
	}
}
