package objects

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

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

	pack       *packWriter // made for the first new content
	compressor *zlib.Writer
	buffer     []byte
}

// NewBatch starts a batch, for use by one goroutine. After a failed Add the batch is still usable,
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

func (b *batch) Add(size int64, content io.Reader) (diffpull.Hash, error) {
	switch {
	case b.release == nil:
		return diffpull.Hash{}, errBatchEnded
	case size < 0:
		return diffpull.Hash{}, fmt.Errorf("store contents: the size %d is negative", size)
	case size > BufferedSize:
		return b.write(size, content)
	}
	b.buffer = slices.Grow(b.buffer[:0], int(size))[:size]
	if _, err := io.ReadFull(content, b.buffer); err != nil {
		return diffpull.Hash{}, storeError(err)
	}
	if hash := HashOf(b.buffer); b.has(hash) {
		return hash, nil
	}
	return b.write(size, bytes.NewReader(b.buffer))
}

func (b *batch) has(hash diffpull.Hash) bool {
	found, _ := find(b.known, hash)
	return found != nil || b.pack != nil && b.pack.has(hash)
}

func (b *batch) write(size int64, content io.Reader) (hash diffpull.Hash, err error) {
	if b.pack == nil {
		if b.compressor, err = zlib.NewWriterLevel(nil, zlib.BestSpeed); err != nil {
			return hash, err
		}
		if b.pack, err = newPackWriter(b.store.dir); err != nil {
			return hash, storeError(err)
		}
	}
	hasher := NewHasher(size)
	if err := b.compress(size, io.TeeReader(content, hasher)); err != nil {
		_ = b.pack.drop() // If the disk failed, the writer keeps that error for Commit.
		return hash, storeError(err)
	}
	if hash = hasher.Sum(); b.has(hash) {
		return hash, b.pack.drop()
	}
	b.pack.keep(hash)
	return hash, nil
}

func (b *batch) compress(size int64, content io.Reader) error {
	if _, err := b.pack.Write(blobHeader(size)); err != nil {
		return err
	}
	b.compressor.Reset(b.pack)
	if _, err := io.CopyN(b.compressor, content, size); err != nil {
		return err
	}
	return b.compressor.Close()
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
