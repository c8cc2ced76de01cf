package objects

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"example.com/berth/diffpull"
)

// Every lookup asks each pack in turn, so small packs are merged once there are many.
const (
	mergeThreshold = 48
	smallPackSize  = 4 << 20
)

// ErrBusy reports that Collect ran out of patience.
var ErrBusy = errors.New("the content store is in use")

// References reports every hash that is still needed, by calling keep for each.
type References func(ctx context.Context, keep func(diffpull.Hash)) error

// Collect removes the contents that references does not name, and what crashed writers left behind.
// It waits up to patience for a moment when no batch is open and no Hold is taken, and only then calls references.
func (s *Store) Collect(ctx context.Context, patience time.Duration, references References) error {
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	lock := s.collectLock()
	if _, err := lock.TryLockContext(waiting, 20*time.Millisecond); err != nil {
		if ctx.Err() == nil && waiting.Err() != nil {
			return ErrBusy
		}
		return fmt.Errorf("wait for the content store's writers: %w", err)
	}
	defer func() { _ = lock.Unlock() }()

	live := map[diffpull.Hash]bool{}
	if err := references(ctx, func(hash diffpull.Hash) { live[hash] = true }); err != nil {
		return fmt.Errorf("list the contents in use: %w", err)
	}
	packs, err := s.refresh()
	if err != nil {
		return err
	}
	if err := s.removeLeftovers(packs); err != nil {
		return fmt.Errorf("tidy the content store: %w", err)
	}
	var stale []*pack
	for _, p := range packs {
		spans, err := p.spans()
		if err != nil {
			return err
		}
		if slices.ContainsFunc(spans, func(object span) bool { return !live[object.Hash] }) {
			stale = append(stale, p)
			continue
		}
		// Concurrent writers may have stored the same contents twice. This copy stays; any other is garbage.
		for _, object := range spans {
			delete(live, object.Hash)
		}
	}
	if err := s.rewrite(stale, func(hash diffpull.Hash) bool { return live[hash] }); err != nil {
		return fmt.Errorf("free unused contents: %w", err)
	}
	return nil
}

func (s *Store) removeLeftovers(packs map[string]*pack) error {
	files, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		name, isPack := strings.CutSuffix(file.Name(), packSuffix)
		if strings.HasPrefix(name, tempPrefix) || isPack && packs[name] == nil {
			_ = os.Remove(filepath.Join(s.dir, file.Name())) // See pack.remove.
		}
	}
	return nil
}

// mergeSmallPacks drops nothing, so it can run beside writers. The caller has a Hold.
func (s *Store) mergeSmallPacks() error {
	lock := flock.New(filepath.Join(s.dir, "merge.lock"))
	if locked, err := lock.TryLock(); !locked {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	packs, err := s.refresh()
	if err != nil {
		return err
	}
	var small []*pack
	for _, p := range packs {
		if p.size < smallPackSize {
			small = append(small, p)
		}
	}
	if len(small) < mergeThreshold/2 {
		return nil
	}
	return s.rewrite(small, func(diffpull.Hash) bool { return true })
}

// rewrite replaces packs by one that holds their wanted objects. The new pack is durable before an old one goes.
func (s *Store) rewrite(packs []*pack, wanted func(diffpull.Hash) bool) error {
	writer, err := newPackWriter(s.dir)
	if err != nil {
		return err
	}
	defer discard(writer.file)
	for _, p := range packs {
		if err := copyObjects(writer, p, wanted); err != nil {
			return err
		}
	}
	var replacement string
	if len(writer.objects) > 0 {
		if replacement, err = writer.publish(); err != nil {
			return err
		}
	}
	for _, p := range packs {
		if p.path == replacement {
			continue
		}
		if err := p.remove(); err != nil {
			return err
		}
	}
	_, err = s.refresh()
	return err
}

func copyObjects(writer *packWriter, from *pack, wanted func(diffpull.Hash) bool) error {
	spans, err := from.spans()
	if err != nil {
		return err
	}
	file, err := os.Open(from.path + packSuffix)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	buffer := make([]byte, 64<<10)
	for _, object := range spans {
		if !wanted(object.Hash) || writer.has(object.Hash) {
			continue
		}
		if _, err := io.CopyBuffer(writer, io.NewSectionReader(file, int64(object.Offset), object.length), buffer); err != nil {
			return err
		}
		if writer.crc != object.CRC32 {
			return fmt.Errorf("contents %s in %s are damaged", object.Hash, file.Name())
		}
		writer.keep(object.Hash)
	}
	return nil
}
