package objects

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/zlib"

	"example.com/berth/diffpull"
)

// BufferedSize is the size up to which a batch hashes contents before it compresses them, which makes duplicates cheap.
const BufferedSize = 1 << 20

var errBatchEnded = errors.New("the batch of contents has ended")

type batch struct {
	store   *Store
	release func() // nil once the batch has ended
	known   map[string]*pack

	mu   sync.Mutex
	pack *packWriter // made for the first new content
}

// NewBatch starts a batch. Its Adds may run side by side. After a failed Add the batch is still usable,
// unless the disk was the cause, in which case Commit fails too.
func (s *Store) NewBatch() (diffpull.Batch, error) {
	release, err := s.Hold()
	if err != nil {
		return nil, err
	}
	known, err := s.refresh()
	if err != nil {
		release()
		return nil, err
	}
	return &batch{store: s, release: release, known: known}, nil
}

// scratch is what one Add works with.
type scratch struct {
	content    []byte
	compressed bytes.Buffer
	compressor *zlib.Writer
}

var scratches = sync.Pool{New: func() any {
	compressor, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // Only a wrong level fails.
	return &scratch{compressor: compressor}
}}

func (s *scratch) compress(into io.Writer, size int64, content io.Reader) error {
	if _, err := into.Write(blobHeader(size)); err != nil {
		return err
	}
	s.compressor.Reset(into)
	if written, err := io.Copy(s.compressor, content); err != nil || written != size {
		return cmp.Or(err, io.ErrUnexpectedEOF)
	}
	return s.compressor.Close()
}

func (b *batch) Add(size int64, content io.Reader) (diffpull.Hash, error) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	switch {
	case b.release == nil:
		return diffpull.Hash{}, errBatchEnded
	case size < 0:
		return diffpull.Hash{}, fmt.Errorf("store contents: the size %d is negative", size)
	case size > BufferedSize:
		return b.write(func() (diffpull.Hash, error) {
			hasher := NewHasher(size)
			err := s.compress(b.pack, size, io.TeeReader(io.LimitReader(content, size), hasher))
			return hasher.Sum(), err
		})
	}
	s.content = slices.Grow(s.content[:0], int(size))[:size]
	if _, err := io.ReadFull(content, s.content); err != nil {
		return diffpull.Hash{}, storeError(err)
	}
	hash := HashOf(s.content)
	b.mu.Lock()
	stored := b.has(hash)
	b.mu.Unlock()
	if stored {
		return hash, nil
	}
	s.compressed.Reset()
	if err := s.compress(&s.compressed, size, bytes.NewReader(s.content)); err != nil {
		return hash, storeError(err)
	}
	return b.write(func() (diffpull.Hash, error) {
		_, err := b.pack.Write(s.compressed.Bytes())
		return hash, err
	})
}

func (b *batch) has(hash diffpull.Hash) bool {
	found, _ := find(b.known, hash)
	return found != nil || b.pack != nil && b.pack.has(hash)
}

// write has one object written to the pack, and keeps it if it is new.
func (b *batch) write(object func() (diffpull.Hash, error)) (hash diffpull.Hash, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pack == nil {
		if b.pack, err = newPackWriter(b.store.dir); err != nil {
			return hash, storeError(err)
		}
	}
	if hash, err = object(); err != nil {
		_ = b.pack.drop() // If the disk failed, the writer keeps that error for Commit.
		return diffpull.Hash{}, storeError(err)
	}
	if b.has(hash) {
		return hash, b.pack.drop()
	}
	b.pack.keep(hash)
	return hash, nil
}

func (b *batch) Commit() error {
	if b.release == nil {
		return errBatchEnded
	}
	defer b.Abort()
	if b.pack == nil || len(b.pack.objects) == 0 {
		return nil
	}
	if _, err := b.pack.publish(); err != nil {
		return storeError(err)
	}
	if len(b.known) >= mergeThreshold {
		_ = b.store.mergeSmallPacks() // The contents are safe either way, and the next commit tries again.
	}
	return nil
}

func (b *batch) Abort() {
	if b.release == nil {
		return
	}
	if b.pack != nil {
		discard(b.pack.file)
	}
	b.release()
	b.release = nil
}

func storeError(err error) error {
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("store contents: %w", err)
}
