package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/berth/diffpull"
	"example.com/berth/diffpull/scan"
	"example.com/berth/sandbox/link"
)

// Scan returns how a repository differs from base.
func (s *Service) Scan(ctx context.Context, repository string, base diffpull.Tree) (link.BoxScan, error) {
	dir, err := s.Dir(repository)
	if err != nil {
		return link.BoxScan{}, err
	}
	var now scan.Result
	missing := isMissing(dir)
	if !missing {
		if now, err = s.scanner.Scan(ctx, dir, base); err != nil {
			return link.BoxScan{}, err
		}
	}
	if traits := s.workspace.Traits; !missing && traits != (diffpull.Traits{}) {
		now = allowFor(traits, dir, base, now)
	}
	changed := diffpull.Tree{}
	for path, entry := range diffpull.Differences(base, now.Tree) {
		if entry.Exists() || !now.LeftOut.Covers(path) {
			changed[path] = entry
		}
	}
	return link.BoxScan{Changed: changed, LeftOut: now.LeftOut, Missing: missing}, nil
}

// isMissing also holds if a link has taken the directory's place, since links are never followed.
func isMissing(dir string) bool {
	info, err := os.Lstat(dir)
	return errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir()
}

func (s *Service) openFolder(repository string) (*scan.Folder, error) {
	dir, err := s.Dir(repository)
	return scan.Scanner{}.Open(dir, scan.Listing{}), err
}

func (s *Service) basePath(repository string) string {
	return filepath.Join(s.cacheDir, "bases", filepath.Base(repository))
}

// LastBase returns the base of the previous scan, or nil.
func (s *Service) LastBase(repository string) diffpull.Tree {
	if base := s.bases.Get(repository); base != nil {
		return base
	}
	file, err := os.Open(s.basePath(repository))
	if err != nil {
		return nil
	}
	defer file.Close()
	base, err := link.ReadTree(file)
	if err != nil {
		return nil
	}
	s.bases.Put(repository, base)
	return base
}

// KeepBase spares the host sending the same base again. A failed or torn write only fails the next check of its digest.
func (s *Service) KeepBase(repository string, base diffpull.Tree) {
	s.bases.Put(repository, base)
	path := s.basePath(repository)
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	if file, err := os.Create(path); err == nil {
		_ = link.WriteTree(file, base)
		_ = file.Close()
	}
}
