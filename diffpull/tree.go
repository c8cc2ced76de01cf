// Package diffpull compares a folder, its copy and their common state, and moves reviewed changes between them.
// It knows nothing of boxes or databases, so the host and the guest both use it.
package diffpull

import (
	"io"

	"github.com/go-git/go-git/v5/plumbing"
)

// Hash is the git blob id of a file's exact bytes, or of a link's target. No filter is ever applied.
type Hash = plumbing.Hash

// Kind is what a path holds. The values are stored and sent on the link, so they never change.
type Kind uint8

// The kinds of path. Directories are implied by the paths in them.
const (
	Absent Kind = iota
	File
	Executable
	Link
)

// Entry is the state of one path. The zero Entry is an absent path.
type Entry struct {
	Kind Kind
	Hash Hash
	Size int64
}

// Tree maps relative, slash-separated paths to their state. A path is raw bytes and need not be UTF-8.
type Tree map[string]Entry

// Contents keeps file contents by hash.
type Contents interface {
	Has(hash Hash) (bool, error)
	Open(hash Hash) (io.ReadCloser, error)
	NewBatch() (Batch, error)
}

// Batch adds contents. They are readable, and safe from a crash, once Commit returns.
type Batch interface {
	// Add stores exactly size bytes of content.
	Add(size int64, content io.Reader) (Hash, error)
	Commit() error
	// Abort discards the batch. After Commit it does nothing.
	Abort()
}
