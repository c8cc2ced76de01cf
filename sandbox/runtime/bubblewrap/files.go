package bubblewrap

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// within reports whether a clean, absolute path is dir or lies in it.
func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func names(dir string) (all []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		all = append(all, entry.Name())
	}
	return all, err
}

// remove deletes a tree that a box has written. It follows no link, and opens the directories that the box has locked.
func remove(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	if parent, err := os.OpenRoot(filepath.Dir(path)); err == nil {
		unlock(parent, filepath.Base(path))
		_ = parent.Close()
	}
	return os.RemoveAll(path)
}

// unlock does what it can. The removal reports the rest.
func unlock(parent *os.Root, name string) {
	_ = parent.Chmod(name, 0o700)
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return
	}
	defer dir.Close()
	entries, _ := fs.ReadDir(dir.FS(), ".")
	for _, entry := range entries {
		if entry.IsDir() {
			unlock(dir, entry.Name())
		}
	}
}
