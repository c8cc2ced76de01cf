package objects

import (
	"bufio"
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"

	"github.com/go-git/go-git/v5/plumbing/format/idxfile"

	"example.com/berth/diffpull"
)

// reindex reads a whole pack, in place of an index that is damaged.
func reindex(path string, size int64) (*idxfile.MemoryIndex, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	section := io.NewSectionReader(file, 0, size)
	in := bufio.NewReader(section)
	position := func() int64 {
		read, _ := section.Seek(0, io.SeekCurrent)
		return read - int64(in.Buffered())
	}
	var start [packHeaderSize]byte
	if _, err := io.ReadFull(in, start[:]); err != nil {
		return nil, err
	}
	objects := map[diffpull.Hash]idxfile.Entry{}
	for range binary.BigEndian.Uint32(start[8:]) {
		offset := position()
		content, size, err := readObject(in)
		if err != nil {
			return nil, err
		}
		hasher, crc := NewHasher(size), crc32.NewIEEE()
		if _, err := io.Copy(hasher, content); err != nil {
			return nil, err
		}
		if _, err := io.Copy(crc, io.NewSectionReader(file, offset, position()-offset)); err != nil {
			return nil, err
		}
		objects[hasher.Sum()] = idxfile.Entry{Hash: hasher.Sum(), Offset: uint64(offset), CRC32: crc.Sum32()}
	}
	return buildIndex(objects, diffpull.Hash{})
}
