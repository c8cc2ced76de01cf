package objects

import (
	"bytes"
	"hash/crc32"
	"os"

	"example.com/berth/diffpull"
)

// usualObject is more than most objects take, so that one read gets them.
const usualObject = 4 << 10

// Packed returns the packed form of contents that were stored before the batch began.
// It returns false if there is none, or if it is damaged.
func (b *Batch) Packed(hash diffpull.Hash) (packed []byte, ok bool) {
	found, offset := find(b.known, hash)
	if found == nil {
		return nil, false
	}
	file := b.reader(found)
	var first [usualObject]byte
	n, _ := file.ReadAt(first[:], offset) // Any failure shows below.
	rest := bytes.NewReader(first[:n])
	h, err := readHeader(rest)
	if err != nil || h.encoding != block {
		return nil, false
	}
	start := n - rest.Len()
	packed = make([]byte, h.length)
	if copied := copy(packed, first[start:n]); copied < h.length {
		if _, err := file.ReadAt(packed[copied:], offset+int64(n)); err != nil {
			return nil, false
		}
	}
	want, err := found.index.FindCRC32(hash)
	if err != nil || crc32.Update(crc32.ChecksumIEEE(first[:start]), crc32.IEEETable, packed) != want {
		return nil, false
	}
	return packed, true
}

// reader keeps a pack open until the batch ends. It is nil for one that has been merged away, and then fails every read.
func (b *Batch) reader(p *pack) *os.File {
	b.opening.Lock()
	defer b.opening.Unlock()
	file, tried := b.readers[p]
	if !tried {
		file, _ = os.Open(p.path + packSuffix)
		b.readers[p] = file
	}
	return file
}
