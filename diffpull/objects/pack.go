package objects

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/klauspost/compress/zlib"

	"example.com/berth/diffpull"
)

// A pack exists once its index does: the index is renamed into place last and removed first.
const (
	packSuffix  = ".pack"
	indexSuffix = ".idx"
	tempPrefix  = "tmp-"

	packHeaderSize = 12
)

var errPackRemoved = errors.New("the pack was removed while the directory was read")

// pack is one immutable pack of whole blobs, without deltas.
type pack struct {
	path  string // without a suffix
	size  int64
	index *idxfile.MemoryIndex
}

func readPack(path string) (*pack, error) {
	info, packErr := os.Stat(path + packSuffix)
	file, err := os.Open(path + indexSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errPackRemoved
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if packErr != nil {
		return nil, packErr
	}
	index := idxfile.NewMemoryIndex()
	if err := idxfile.NewDecoder(file).Decode(index); err != nil {
		return nil, fmt.Errorf("%s is damaged (`git index-pack` can rebuild it from the pack): %w", file.Name(), err)
	}
	return &pack{path: path, size: info.Size(), index: index}, nil
}

// span is where one object lies in a pack.
type span struct {
	idxfile.Entry
	length int64
}

func (p *pack) spans() ([]span, error) {
	entries, err := p.index.EntriesByOffset()
	if err != nil {
		return nil, err
	}
	var spans []span
	for {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		spans = append(spans, span{Entry: *entry})
	}
	end := p.size - int64(len(diffpull.Hash{}))
	for i := len(spans) - 1; i >= 0; i-- {
		start := int64(spans[i].Offset)
		spans[i].length, end = end-start, start
	}
	return spans, nil
}

func (p *pack) remove() error {
	if err := os.Remove(p.path + indexSuffix); err != nil {
		return err
	}
	// Windows refuses while a reader has the pack open. The next Collect removes packs that have no index.
	_ = os.Remove(p.path + packSuffix)
	return nil
}

// blobHeader encodes git's object header: the type and the size's low four bits, then the rest as a varint.
func blobHeader(size int64) []byte {
	first := byte(plumbing.BlobObject)<<4 | byte(size&0x0f)
	if size>>4 == 0 {
		return []byte{first}
	}
	return binary.AppendUvarint([]byte{first | 0x80}, uint64(size>>4))
}

func readBlobHeader(r io.ByteReader) (size int64, err error) {
	first, err := r.ReadByte()
	if err != nil {
		return 0, err
	}
	var rest uint64
	if first&0x80 != 0 {
		rest, err = binary.ReadUvarint(r)
	}
	return int64(rest<<4) | int64(first&0x0f), err
}

type blobReader struct {
	file    *os.File
	content io.Reader
	hasher  Hasher
	want    diffpull.Hash
}

func newBlobReader(file *os.File, offset int64, want diffpull.Hash) (*blobReader, error) {
	blob := &blobReader{file: file, want: want}
	packed := bufio.NewReaderSize(io.NewSectionReader(file, offset, math.MaxInt64-offset), 32<<10)
	size, err := readBlobHeader(packed)
	if err == nil {
		blob.content, err = zlib.NewReader(packed)
	}
	if err != nil {
		return nil, blob.damaged(err)
	}
	blob.hasher = NewHasher(size)
	return blob, nil
}

func (b *blobReader) Read(p []byte) (int, error) {
	n, err := b.content.Read(p)
	_, _ = b.hasher.Write(p[:n])
	switch {
	case err == nil:
		return n, nil
	case !errors.Is(err, io.EOF):
		return n, b.damaged(err)
	case b.hasher.Sum() != b.want:
		return n, b.damaged(errors.New("the hash differs"))
	}
	return n, io.EOF
}

func (b *blobReader) Close() error { return b.file.Close() }

func (b *blobReader) damaged(cause error) error {
	return fmt.Errorf("contents %s in %s are damaged: %w", b.want, b.file.Name(), cause)
}
