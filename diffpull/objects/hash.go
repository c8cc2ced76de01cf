package objects

import (
	"crypto/sha1"
	"hash"
	"strconv"

	"example.com/berth/diffpull"
)

// Hasher computes a git blob id. It uses the processor's SHA-1, which is several times faster than go-git's.
type Hasher struct{ state hash.Hash }

// NewHasher starts the hash of size bytes of content.
func NewHasher(size int64) Hasher {
	state := sha1.New()
	state.Write(append(strconv.AppendInt([]byte("blob "), size, 10), 0))
	return Hasher{state}
}

// Write adds content. It never fails.
func (h Hasher) Write(p []byte) (int, error) { return h.state.Write(p) }

// Sum returns the hash of what was written.
func (h Hasher) Sum() (sum diffpull.Hash) {
	h.state.Sum(sum[:0])
	return sum
}

// HashOf returns the hash of content.
func HashOf(content []byte) diffpull.Hash {
	hasher := NewHasher(int64(len(content)))
	_, _ = hasher.Write(content)
	return hasher.Sum()
}
