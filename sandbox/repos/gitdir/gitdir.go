// Package gitdir makes a .git that stands on its own from one of the user's, whatever its layout.
// It takes only what is known to be needed, so hooks, reflogs and credentials stay on the host.
package gitdir

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"example.com/berth/diffpull/scan"
	"example.com/berth/sandbox/link"
)

// Sink receives the new .git. Names are relative to it.
type Sink interface {
	Directory(name string)
	Text(name, content string) error
	// File copies a file of the host. If that does not exist, the error matches fs.ErrNotExist.
	File(name, hostPath string) error
}

// worktreeFiles hold a working tree's index and whatever operation it is in the middle of.
var worktreeFiles = []string{
	"index", "sharedindex.*", "info/sparse-checkout", "rebase-merge", "rebase-apply", "sequencer",
	"MERGE_*", "SQUASH_MSG", "AUTO_MERGE", "ORIG_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_*",
}

// commonFiles are shared by all working trees of a repository. The stash is a reflog.
var commonFiles = []string{"shallow", "info/exclude", "info/attributes", "info/grafts", "logs/refs/stash"}

// repository is one working tree of the user's.
type repository struct {
	git       scan.Git
	dir       string
	gitDir    string
	commonDir string
	config    config
}

func open(ctx context.Context, git scan.Git, dir string) (*repository, error) {
	r := &repository{git: git, dir: dir}
	var err error
	if r.gitDir, err = git.Line(ctx, dir, "rev-parse", "--absolute-git-dir"); err != nil {
		return nil, err
	}
	r.commonDir = r.gitDir
	if pointer, err := os.ReadFile(filepath.Join(r.gitDir, "commondir")); err == nil {
		r.commonDir = relativeTo(r.gitDir, strings.TrimRight(string(pointer), "\r\n"))
	}
	r.config, err = readConfig(ctx, git, dir)
	return r, err
}

func relativeTo(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Export sends the .git of the working tree whose top is dir: a plain one, a linked worktree's or a submodule's.
func Export(ctx context.Context, git scan.Git, dir string, sink Sink) error {
	r, err := open(ctx, git.Confined(), dir)
	if err != nil {
		return err
	}
	settings := r.config.kept(behaviourKeys, repositoryKeys)
	if _, err := os.Stat(filepath.Join(r.commonDir, "lfs")); err == nil {
		if err := sink.Text(lfsFilterName, lfsFilter); err != nil {
			return err
		}
		settings = append(settings, lfsSettings...)
	}
	if err := r.exportSettings(ctx, sink, settings); err != nil {
		return err
	}
	// Objects go last, so that they include all that the refs and the index name, even if the user commits meanwhile.
	if err := r.exportRefs(ctx, sink); err != nil {
		return err
	}
	if err := exportMatches(sink, r.gitDir, worktreeFiles); err != nil {
		return err
	}
	if err := exportMatches(sink, r.commonDir, commonFiles); err != nil {
		return err
	}
	return exportObjects(sink, filepath.Join(r.commonDir, "objects"))
}

// exportRefs asks git for the refs instead of copying their files, which the box's git may be too old to read.
func (r *repository) exportRefs(ctx context.Context, sink Sink) error {
	listed, err := r.git.Output(ctx, r.dir, "", "for-each-ref", "--format=%(objectname) %(refname) %(symref)")
	if err != nil {
		return err
	}
	var packed, tips strings.Builder
	for line := range strings.Lines(listed) {
		id, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		name, target, _ := strings.Cut(rest, " ")
		tips.WriteString(id + "\n")
		switch {
		case target != "":
			err = sink.Text(name, "ref: "+target+"\n")
		case name == "refs/stash" || strings.HasPrefix(name, "refs/bisect/") || strings.HasPrefix(name, "refs/rewritten/"):
			err = sink.Text(name, id+"\n") // Git never packs these.
		default:
			packed.WriteString(id + " " + name + "\n")
		}
		if err != nil {
			return err
		}
	}
	head, detached, err := r.head(ctx)
	if err != nil {
		return err
	}
	if detached {
		tips.WriteString(head + "\n")
	} else {
		head = "ref: " + head
	}
	return errors.Join(sink.Text("HEAD", head+"\n"), sink.Text("packed-refs", packed.String()), sink.Text(link.CopiedTipsFile, tips.String()))
}

func (r *repository) head(ctx context.Context) (head string, detached bool, err error) {
	head, err = r.git.Line(ctx, r.dir, "symbolic-ref", "--quiet", "HEAD")
	if detached = scan.ExitedWith(err, 1); detached {
		head, err = r.git.Line(ctx, r.dir, "rev-parse", "--verify", "HEAD")
	}
	return head, detached, err
}

func exportMatches(sink Sink, dir string, patterns []string) error {
	files := os.DirFS(dir)
	for _, pattern := range patterns {
		matches, err := fs.Glob(files, pattern)
		if err != nil {
			return err
		}
		for _, match := range matches {
			err := fs.WalkDir(files, match, func(name string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() || strings.HasSuffix(name, ".lock") {
					return err
				}
				return sink.File(name, filepath.Join(dir, name))
			})
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}
