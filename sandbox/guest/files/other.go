package files

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/berth/sandbox/link"
)

// scratchDirs hold what the agent is told to keep in the workspace root.
var scratchDirs = []string{"notes", "recordings"}

// otherWork names the directories that the agent made beside the repositories, such as a new project.
func (s *Service) otherWork(ctx context.Context, repositories []string) (names []string, err error) {
	entries, err := os.ReadDir(s.workspace.Root)
	for _, entry := range entries {
		name := entry.Name()
		if !entry.IsDir() || strings.HasPrefix(name, ".") || slices.Contains(scratchDirs, name) || slices.Contains(repositories, name) {
			continue
		}
		if len(names) < link.MaxListed && s.holdsWork(ctx, name) {
			names = append(names, name)
		}
	}
	return names, err
}

// holdsWork is false for an untouched clone and for a directory without files. In doubt it is true.
func (s *Service) holdsWork(ctx context.Context, name string) (holds bool) {
	dir := filepath.Join(s.workspace.Root, name)
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
		state, err := s.gitState(ctx, name)
		return err != nil || len(state.Uncommitted)+len(state.NewCommits) > 0
	}
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if holds = err != nil || !entry.IsDir(); holds {
			return fs.SkipAll
		}
		return nil
	})
	return holds
}
