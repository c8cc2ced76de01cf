package objects

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"

	"example.com/berth/diffpull"
)

// An object starts with git's header: its encoding and the size's low four bits, then the rest as a varint.
type encoding byte

const (
	// deflated is git's blob: a zlib stream.
	deflated encoding = 3
	// block is the length of an S2 block and the block, for up to BufferedSize bytes. It is several times faster
	// than zlib both ways. Git has no use for this number.
	block encoding = 5

	maxBlockHeader = 2 * binary.MaxVarintLen64
)

func appendHeader(to []byte, kind encoding, size int64) []byte {
	first := byte(kind)<<4 | byte(size&0x0f)
	if size>>4 == 0 {
		return append(to, first)
	}
	return binary.AppendUvarint(append(to, first|0x80), uint64(size>>4))
}

type header struct {
	encoding encoding
	size     int64
	// length is that of a block.
	length int
}

func readHeader(r io.ByteReader) (h header, err error) {
	first, err := r.ReadByte()
	var rest, length uint64
	if err == nil && first&0x80 != 0 {
		rest, err = binary.ReadUvarint(r)
	}
	h = header{encoding: encoding(first >> 4 & 7), size: int64(rest<<4) | int64(first&0x0f)}
	if err != nil || h.encoding == deflated {
		return h, err
	}
	if length, err = binary.ReadUvarint(r); err == nil && (h.encoding != block || length > MaxPackedSize) {
		err = errors.New("the header makes no sense")
	}
	h.length = int(length)
	return h, err
}

// MaxPackedSize bounds the packed form of BufferedSize bytes.
const MaxPackedSize = BufferedSize + 64

// Unpack decodes what Batch.AddPacked returns, into buffer if that is large enough.
func Unpack(buffer, packed []byte, size int64) ([]byte, error) {
	if length, err := s2.DecodedLen(packed); err != nil || int64(length) != size || size > BufferedSize {
		return nil, s2.ErrCorrupt
	}
	return s2.Decode(buffer, packed)
}

// readObject returns the contents of the object that from starts with, and reads nothing past it.
func readObject(from *bufio.Reader) (content io.Reader, size int64, err error) {
	h, err := readHeader(from)
	if err != nil {
		return nil, 0, err
	}
	if h.encoding == deflated {
		content, err = zlib.NewReader(from)
		return content, h.size, err
	}
	packed := make([]byte, h.length)
	if _, err := io.ReadFull(from, packed); err != nil {
		return nil, 0, err
	}
	whole, err := Unpack(nil, packed, h.size)
	return bytes.NewReader(whole), h.size, err
}

type blobReader struct {
	file    *os.File
	content io.Reader
	hasher  Hasher
	want    diffpull.Hash
}

func newBlobReader(file *os.File, offset int64, want diffpull.Hash) (*blobReader, error) {
	blob := &blobReader{file: file, want: want}
	content, size, err := readObject(bufio.NewReaderSize(io.NewSectionReader(file, offset, math.MaxInt64-offset), 32<<10))
	if err != nil {
		return nil, blob.damaged(err)
	}
	blob.content, blob.hasher = content, NewHasher(size)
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
