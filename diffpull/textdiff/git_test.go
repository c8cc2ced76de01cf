package textdiff

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var mergeCases = flag.Int("merge-cases", 300, "how many generated merges to compare with git merge-file")

const (
	bothClean    = "both merge, to the same bytes"
	bothConflict = "both conflict"
	onlyGit      = "only git merges"
	onlyBerth    = "only Berth merges"
	otherBytes   = "both merge, to different bytes"
)

// textKind generates lines. The more they repeat, the more equally short diffs there are to choose from.
type textKind struct {
	name string
	// repeated is the share of lines that come from a handful of common ones.
	repeated float64
	// agreement is the least share of merges that must end as git's do.
	agreement float64
}

func (k textKind) line(random *rand.Rand) string {
	if random.Float64() < k.repeated {
		return []string{"", "}", "\treturn nil", "caf\xe9"}[random.IntN(4)]
	}
	return fmt.Sprint("line ", random.Uint64())
}

func (k textKind) edit(random *rand.Rand, lines []string) []string {
	lines = slices.Clone(lines)
	for range 1 + random.IntN(3) {
		at := random.IntN(len(lines) + 1)
		inserted := make([]string, random.IntN(4))
		for i := range inserted {
			inserted[i] = k.line(random)
		}
		lines = slices.Replace(lines, at, min(at+random.IntN(3), len(lines)), inserted...)
	}
	return lines
}

func (k textKind) generate(random *rand.Rand) (texts [3]string) {
	base := make([]string, random.IntN(60))
	for i := range base {
		base[i] = k.line(random)
	}
	shared := base
	if random.IntN(5) == 0 {
		shared = k.edit(random, base)
	}
	newline, terminated := []string{"\n", "\r\n"}[random.IntN(2)], random.IntN(5) > 0
	for i, lines := range [][]string{base, k.edit(random, shared), k.edit(random, shared)} {
		if texts[i] = strings.Join(lines, newline); terminated && len(lines) > 0 {
			texts[i] += newline
		}
	}
	return texts
}

// runGit returns what git printed, and whether its status reported conflicts or differences.
func runGit(t *testing.T, dir string, args ...string) (output string, found bool) {
	git := exec.CommandContext(t.Context(), "git", args...)
	git.Dir, git.Env = dir, []string{"HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
	printed, err := git.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() > 127) {
		t.Fatal(err)
	}
	return string(printed), err != nil
}

var hunkHeader = regexp.MustCompile(`(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

// gitEdits returns the diff that git's merge starts from.
func gitEdits(t *testing.T, dir, side string) (edits []Edit) {
	span := func(first, count string) Span {
		start, _ := strconv.Atoi(first)
		length, _ := strconv.Atoi(cmp.Or(count, "1"))
		start -= min(length, 1)
		return Span{start, start + length}
	}
	diff, _ := runGit(t, dir, "diff", "--no-index", "--no-indent-heuristic", "--unified=0", "base", side)
	for _, header := range hunkHeader.FindAllStringSubmatch(diff, -1) {
		edits = append(edits, Edit{span(header[1], header[2]), span(header[3], header[4])})
	}
	return edits
}

func changedLines(edits []Edit) (lines int) {
	for _, edit := range edits {
		lines += edit.Old.Len() + edit.New.Len()
	}
	return lines
}

// explainedByTheDiffs reports whether git aligned a side with the base in another way, and no better.
func explainedByTheDiffs(t *testing.T, dir string, texts [3]string) bool {
	differ := false
	for i, side := range []string{"target", "source"} {
		ours, theirs := Diff(Lines(texts[0]), Lines(texts[i+1])), gitEdits(t, dir, side)
		if changedLines(ours) > changedLines(theirs) {
			return false
		}
		differ = differ || !slices.Equal(ours, theirs)
	}
	return differ
}

func compareWithGit(t *testing.T, dir string, texts [3]string) string {
	for i, name := range []string{"base", "target", "source"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(texts[i]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	merged, conflicts := runGit(t, dir, "merge-file", "-p", "target", "base", "source")
	switch m := NewMerge(texts[0], texts[1], texts[2]); {
	case conflicts && !m.Clean():
		return bothConflict
	case conflicts:
		return onlyBerth
	case !m.Clean():
		return onlyGit
	case m.TargetWith(All) != merged:
		return otherBytes
	}
	return bothClean
}

func TestMergesAgreeWithGit(t *testing.T) {
	kinds := []textKind{{"distinct lines", 0, 1}, {"a third repeated", 1.0 / 3, 0.97}, {"four lines repeated", 1, 0.85}}
	for _, kind := range kinds {
		dir, cases, outcomes := t.TempDir(), *mergeCases/len(kinds), map[string]int{}
		for seed := range cases {
			texts := kind.generate(rand.New(rand.NewPCG(uint64(seed), 0)))
			outcome := compareWithGit(t, dir, texts)
			if outcomes[outcome]++; outcome != bothClean && outcome != bothConflict && !explainedByTheDiffs(t, dir, texts) {
				t.Errorf("%s, from the same diffs of this base, target and source:\n%q", outcome, texts)
			}
		}
		agreement := float64(outcomes[bothClean]+outcomes[bothConflict]) / float64(cases)
		t.Logf("%s: %.2f%% of %d agree: %v", kind.name, 100*agreement, cases, outcomes)
		if agreement < kind.agreement || outcomes[bothClean] == 0 || outcomes[bothConflict] == 0 {
			t.Errorf("%s: want %.0f%% to agree, with merges and conflicts among them", kind.name, 100*kind.agreement)
		}
	}
}
