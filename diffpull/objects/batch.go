package objects

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"

	"example.com/berth/diffpull"
)

// BufferedSize is the size up to which a batch hashes contents before it compresses them, which makes duplicates cheap.
const BufferedSize = 4 << 20

var errBatchEnded = errors.New("the batch of contents has ended")

// Batch is a diffpull.Batch whose Adds may run side by side. After a failed Add it is still usable,
// unless the disk was the cause, in which case Commit fails too.
type Batch struct {
	store   *Store
	release func() // nil once the batch has ended
	known   map[string]*pack

	mu   sync.Mutex
	pack *packWriter // made for the first new content

	opening sync.Mutex
	readers map[*pack]*os.File
}

// NewBatch implements diffpull.Contents.
func (s *Store) NewBatch() (diffpull.Batch, error) {
	batch, err := s.Begin()
	if err != nil {
		return nil, err
	}
	return batch, nil
}

// Begin starts a batch.
func (s *Store) Begin() (*Batch, error) {
	release, err := s.Hold()
	if err != nil {
		return nil, err
	}
	known, err := s.refresh()
	if err != nil {
		release()
		return nil, err
	}
	return &Batch{store: s, release: release, known: known, readers: map[*pack]*os.File{}}, nil
}

// scratch is what one Add works with.
type scratch struct{ content, packed []byte }

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// Add implements diffpull.Batch.
func (b *Batch) Add(size int64, content io.Reader) (diffpull.Hash, error) {
	switch {
	case b.release == nil:
		return diffpull.Hash{}, errBatchEnded
	case size < 0:
		return diffpull.Hash{}, fmt.Errorf("store contents: the size %d is negative", size)
	case size > BufferedSize:
		return b.write(func() (diffpull.Hash, error) {
			hasher := NewHasher(size)
			err := deflate(b.pack, size, io.TeeReader(io.LimitReader(content, size), hasher))
			return hasher.Sum(), err
		})
	}
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	s.content = slices.Grow(s.content[:0], int(size))[:size]
	if _, err := io.ReadFull(content, s.content); err != nil {
		return diffpull.Hash{}, storeError(err)
	}
	hash := HashOf(s.content)
	if b.stored(hash) {
		return hash, nil
	}
	s.packed = s2.Encode(s.packed[:cap(s.packed)], s.content)
	return hash, b.writeBlock(hash, size, s.packed)
}

// AddPacked adds up to BufferedSize bytes, and returns the form in which they are kept, in buffer if that is large enough.
func (b *Batch) AddPacked(content, buffer []byte) (hash diffpull.Hash, packed []byte, err error) {
	if b.release == nil {
		return hash, buffer, errBatchEnded
	}
	hash, packed = HashOf(content), s2.Encode(buffer[:cap(buffer)], content)
	if b.stored(hash) {
		return hash, packed, nil
	}
	return hash, packed, b.writeBlock(hash, int64(len(content)), packed)
}

func (b *Batch) writeBlock(hash diffpull.Hash, size int64, packed []byte) error {
	_, err := b.write(func() (diffpull.Hash, error) {
		start := appendHeader(make([]byte, 0, maxBlockHeader), block, size)
		_, _ = b.pack.Write(binary.AppendUvarint(start, uint64(len(packed)))) // The next Write has its error too.
		_, err := b.pack.Write(packed)
		return hash, err
	})
	return err
}

func deflate(into io.Writer, size int64, content io.Reader) error {
	if _, err := into.Write(appendHeader(nil, deflated, size)); err != nil {
		return err
	}
	compressor, _ := zlib.NewWriterLevel(into, zlib.BestSpeed) // Only a wrong level fails.
	if written, err := io.Copy(compressor, content); err != nil || written != size {
		return cmp.Or(err, io.ErrUnexpectedEOF)
	}
	return compressor.Close()
}

func (b *Batch) stored(hash diffpull.Hash) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.has(hash)
}

func (b *Batch) has(hash diffpull.Hash) bool {
	found, _ := find(b.known, hash)
	return found != nil || b.pack != nil && b.pack.has(hash)
}

// write has one object written to the pack, and keeps it if it is new.
func (b *Batch) write(object func() (diffpull.Hash, error)) (hash diffpull.Hash, err error) {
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

// Commit implements diffpull.Batch.
func (b *Batch) Commit() error {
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

// Abort implements diffpull.Batch.
func (b *Batch) Abort() {
	if b.release == nil {
		return
	}
	if b.pack != nil {
		discard(b.pack.file)
	}
	for _, file := range b.readers {
		_ = file.Close()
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
