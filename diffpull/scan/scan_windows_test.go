package scan_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/berth/diffpull"
	"example.com/berth/diffpull/scan"
	"example.com/berth/diffpull/scan/scantest"
)

func TestWindowsIsScannedAsGitSeesIt(t *testing.T) {
	home := scantest.NewHome(t)
	dir := home.Repo("app", scantest.Files{".gitignore": "*.log\n", "run.sh": "x", "src/é b.txt": "one\r\n", "out.log": "ignored"})
	home.Git(dir, "update-index", "--chmod=+x", "run.sh")
	home.Write(dir, scantest.Files{"plain/new.txt": "new"})
	home.Repo("app/inner", scantest.Files{"kept.log": "its own rules"})
	scanner := scan.Scanner{Git: scan.HostGit, CacheDir: t.TempDir(), Mirrors: &scan.Mirrors{}}
	want := diffpull.Tree{
		".gitignore": diffpull.EntryOf(diffpull.File, "*.log\n"), "run.sh": diffpull.EntryOf(diffpull.Executable, "x"),
		"src/é b.txt": diffpull.EntryOf(diffpull.File, "one\r\n"), "plain/new.txt": diffpull.EntryOf(diffpull.File, "new"),
		"inner/kept.log": diffpull.EntryOf(diffpull.File, "its own rules"),
	}
	// No name of the base leads to a device, a stream or another folder.
	base := diffpull.Tree{"NUL": {}, "run.sh:stream": {}, `..\.gitconfig`: {}}
	check := func() {
		t.Helper()
		got, err := scanner.Scan(t.Context(), dir, base)
		if diff := cmp.Diff(want, got.Tree); err != nil || diff != "" {
			t.Fatalf("%v (-want +got):\n%s", err, diff)
		}
	}
	check()
	home.Write(dir, scantest.Files{"src/é b.txt": "two\r\n"})
	if err := os.Remove(filepath.Join(dir, "plain", "new.txt")); err != nil {
		t.Fatal(err)
	}
	want["src/é b.txt"] = diffpull.EntryOf(diffpull.File, "two\r\n")
	delete(want, "plain/new.txt")
	check()
}
