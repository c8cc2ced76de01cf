package diffpull

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
)

const changedMeanwhile = "it changed after it was reviewed"

// Place implements [Side].
func (f *Folder) Place(_ context.Context, id string, steps []Step) (map[int]string, error) {
	left := map[int]string{}
	err := f.withStage(id, func(s stage) error {
		touched := map[string]bool{}
		for i, step := range steps {
			reason, err := s.place(i, step)
			if err != nil {
				return fmt.Errorf("write %q: %w", step.Path, cause(err))
			}
			if reason != "" {
				left[i] = reason
				continue
			}
			for dir := path.Dir(step.Path); !touched[dir]; dir = path.Dir(dir) {
				touched[dir] = true
			}
		}
		for dir := range touched {
			s.syncDir(dir)
		}
		return nil
	})
	return left, err
}

// placed reports whether a step has changed the tree.
func (s stage) placed(i int, step Step) (bool, error) {
	switch {
	case step.Writes():
		waiting, err := s.exists(s.newFile(i))
		return !waiting, err
	case step.Deletes():
		return s.exists(s.oldFile(i))
	}
	return false, nil
}

// place carries out one step, or says why it was left.
func (s stage) place(i int, step Step) (reason string, err error) {
	if placed, err := s.placed(i, step); placed || err != nil {
		return "", err
	}
	if err := s.restoreOld(i, step); err != nil {
		return "", err
	}
	found, checked := s.inspect(step.Path, step.Before)
	switch {
	case found.Problem != "":
		return found.Problem, nil
	case found.Entry != step.Before:
		return changedMeanwhile, nil
	case step.Before == step.After:
		return "", nil
	case len(found.InTheWay) > 0:
		return inTheWay(found.InTheWay[0]), nil
	case !step.Before.Exists():
		// RACE: a file created at this path since the check above is replaced. The window is a few system calls.
		return "", s.moveIn(s.newFile(i), step.Path)
	}
	return s.replace(i, step, checked)
}

// replace deletes or overwrites the file that was just checked.
func (s stage) replace(i int, step Step, checked fs.FileInfo) (reason string, err error) {
	// A hard link keeps the old file without its path ever being empty. Not every filesystem has them.
	if step.Deletes() || s.write(func() error { return s.root.Link(step.Path, s.oldFile(i)) }) != nil {
		if err := s.rename(step.Path, s.oldFile(i)); err != nil {
			return "", err
		}
	}
	// RACE: a save between the link and this rename is caught below if it wrote in place, and replaced if it
	// renamed a new file over the path. The window is one system call.
	if step.Writes() {
		if err := s.rename(s.newFile(i), step.Path); err != nil {
			return "", err
		}
	}
	kept, err := s.root.Lstat(s.oldFile(i))
	if err != nil || s.unchanged(checked, kept) {
		return "", err
	}
	if reverted, err := s.revert(i, step); !reverted || err != nil {
		return "", err
	}
	return changedMeanwhile, nil
}

func (s stage) unchanged(before, after fs.FileInfo) bool {
	// Windows' filesystems do not keep a file's identity through a rename.
	same := s.traits.Windows || os.SameFile(before, after)
	return same && before.Size() == after.Size() && before.ModTime().Equal(after.ModTime())
}

// Revert implements [Side].
func (f *Folder) Revert(ctx context.Context, id string, steps []Step) (stay []int, err error) {
	if staged, err := f.Staged(ctx, id); !staged || err != nil {
		return nil, err
	}
	err = f.withStage(id, func(s stage) error {
		for i, step := range slices.Backward(steps) {
			reverted, err := s.revert(i, step)
			if err != nil {
				return fmt.Errorf("put %q back: %w", step.Path, cause(err))
			}
			if !reverted {
				stay = append(stay, i)
			}
		}
		return nil
	})
	return stay, err
}

// revert makes the moves of place backwards, so that a crash in between leaves a state that both understand.
func (s stage) revert(i int, step Step) (reverted bool, err error) {
	placed, err := s.placed(i, step)
	if err != nil {
		return false, err
	}
	if placed {
		found, _ := s.inspect(step.Path, step.After)
		if found.Entry != step.After || found.Problem != "" || len(found.InTheWay) > 0 {
			return false, nil
		}
		if step.Writes() {
			if err := s.rename(step.Path, s.newFile(i)); err != nil {
				return false, err
			}
		}
	}
	return true, s.restoreOld(i, step)
}

// restoreOld empties a step's old-N, moving it back to its path if that is vacant.
func (s stage) restoreOld(i int, step Step) error {
	if kept, err := s.exists(s.oldFile(i)); !kept || err != nil {
		return err
	}
	found, _ := s.inspect(step.Path, step.Before)
	if found.Entry.Exists() || found.Problem != "" || len(found.InTheWay) > 0 {
		return s.write(func() error { return s.root.Remove(s.oldFile(i)) })
	}
	return s.moveIn(s.oldFile(i), step.Path)
}

// moveIn puts a staged file at a path that holds nothing, or only empty directories.
func (s stage) moveIn(staged, name string) error {
	for dir := range prefixes(path.Dir(name)) {
		exists, err := s.exists(dir)
		if err == nil && !exists {
			if err = s.write(func() error { return s.root.Mkdir(dir, 0o777) }); err == nil {
				err = s.owner.give(s.root, dir)
			}
		}
		if err != nil {
			return err
		}
	}
	if info, err := s.root.Lstat(name); err == nil && info.IsDir() {
		if err := s.removeEmpty(name); err != nil {
			return err
		}
	}
	return s.rename(staged, name)
}

// removeEmpty removes a tree of directories, and fails if it meets a file.
func (s stage) removeEmpty(dir string) error {
	names, err := listDir(s.root, dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if info, err := s.root.Lstat(dir + "/" + name); err == nil && info.IsDir() {
			if err := s.removeEmpty(dir + "/" + name); err != nil {
				return err
			}
		}
	}
	return s.write(func() error { return s.root.Remove(dir) })
}

func (s stage) rename(from, to string) error {
	return s.write(func() error { return s.root.Rename(from, to) })
}
