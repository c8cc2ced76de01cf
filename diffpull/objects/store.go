// Package objects keeps file contents by hash, as packs in a directory that any number of processes share.
package objects

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"example.com/berth/diffpull"
)

// ErrNotFound reports contents that the store does not hold.
var ErrNotFound = errors.New("the contents are not stored")

// Store is a diffpull.Contents on disk. It is safe for concurrent use and keeps no file open.
type Store struct {
	dir string

	mu    sync.Mutex
	packs map[string]*pack // replaced, never changed, so readers need no lock
}

var _ diffpull.Contents = (*Store)(nil)

// Open returns the store in dir, creating the directory if needed. Indexes are read on first use.
func Open(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the content store: %w", err)
	}
	return &Store{dir: dir}, nil
}

// Hold keeps Collect from running, in every process, until release is called.
// Take it before adding or relying on contents, and release it once their hashes are recorded where Collect's
// caller looks for them. Holds may overlap and nest.
func (s *Store) Hold() (release func(), err error) {
	lock := s.collectLock()
	if err := lock.RLock(); err != nil {
		return nil, fmt.Errorf("lock the content store: %w", err)
	}
	return func() { _ = lock.Unlock() }, nil
}

func (s *Store) collectLock() *flock.Flock {
	return flock.New(filepath.Join(s.dir, "collect.lock"))
}

// Has reports whether the contents are stored.
func (s *Store) Has(hash diffpull.Hash) (bool, error) {
	file, _, err := s.locate(hash)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, file.Close()
}

// Open streams the contents. The last Read fails if they no longer match their hash.
func (s *Store) Open(hash diffpull.Hash) (io.ReadCloser, error) {
	file, offset, err := s.locate(hash)
	if err != nil {
		return nil, err
	}
	blob, err := newBlobReader(file, offset, hash)
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return blob, nil
}

// locate opens the pack that holds hash. Other processes add and merge packs, so a miss rereads the directory.
func (s *Store) locate(hash diffpull.Hash) (*os.File, int64, error) {
	s.mu.Lock()
	packs := s.packs
	s.mu.Unlock()
	for fresh := false; ; fresh = true {
		found, offset := find(packs, hash)
		if found == nil && fresh {
			return nil, 0, fmt.Errorf("%w: %s in %s", ErrNotFound, hash, s.dir)
		}
		if found != nil {
			file, err := os.Open(found.path + packSuffix)
			if err == nil {
				return file, offset, nil
			}
			_, indexErr := os.Stat(found.path + indexSuffix)
			if mergedAway := errors.Is(indexErr, fs.ErrNotExist); !mergedAway {
				return nil, 0, fmt.Errorf("read the content store: %w", err)
			}
		}
		var err error
		if packs, err = s.refresh(); err != nil {
			return nil, 0, err
		}
	}
}

func find(packs map[string]*pack, hash diffpull.Hash) (*pack, int64) {
	for _, p := range packs {
		if offset, err := p.index.FindOffset(hash); err == nil {
			return p, offset
		}
	}
	return nil, 0
}

// refresh returns the packs that are on disk now.
func (s *Store) refresh() (map[string]*pack, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		packs, err := s.readPacks()
		if errors.Is(err, errPackRemoved) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("read the content store: %w", err)
		}
		s.packs = packs
		return packs, nil
	}
}

func (s *Store) readPacks() (map[string]*pack, error) {
	files, err := os.ReadDir(s.dir)
	if err != nil {
		return nil, err
	}
	packs := make(map[string]*pack, len(s.packs))
	for _, file := range files {
		name, isIndex := strings.CutSuffix(file.Name(), indexSuffix)
		if !isIndex || !file.Type().IsRegular() {
			continue
		}
		if packs[name] = s.packs[name]; packs[name] == nil {
			if packs[name], err = readPack(filepath.Join(s.dir, name)); err != nil {
				return nil, err
			}
		}
	}
	return packs, nil
}
