package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"example.com/berth/schema"
)

// Dir resolves a directory to start a program in: absolute, under ~, or relative to Root.
// It is checked here because a start in a missing one is reported as a missing program.
func (w *Workspace) Dir(dir string) (string, error) {
	if dir == "~" || strings.HasPrefix(filepath.ToSlash(dir), "~/") {
		dir = filepath.Join(w.Home, dir[1:])
	} else if !filepath.IsAbs(dir) {
		dir = filepath.Join(w.Root, dir)
	}
	info, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && !info.IsDir()) {
		return "", schema.Errorf(schema.KindNotFound, "the box has no directory %.500s", dir)
	}
	return dir, err
}
