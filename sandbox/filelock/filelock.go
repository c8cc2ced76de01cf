// Package filelock has locks that hold across processes and goroutines, and end when their process dies.
package filelock

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const retryEvery = 20 * time.Millisecond

// Dir is a directory of locks. Their empty files are never removed: a waiter could then lock a file that is gone.
type Dir string

func (d Dir) file(name string) (*flock.Flock, error) {
	digest := sha256.Sum256([]byte(name))
	return flock.New(filepath.Join(string(d), fmt.Sprintf("%x", digest[:12]))), os.MkdirAll(string(d), 0o700)
}

// Lock waits for the lock of any name. It is not reentrant.
func (d Dir) Lock(ctx context.Context, name string) (unlock func(), err error) {
	file, err := d.file(name)
	if err == nil {
		_, err = file.TryLockContext(ctx, retryEvery)
	}
	if err != nil {
		return nil, err
	}
	return func() { _ = file.Unlock() }, nil
}

// TryLock is Lock without the wait.
func (d Dir) TryLock(name string) (unlock func(), locked bool) {
	file, err := d.file(name)
	if err == nil {
		locked, _ = file.TryLock()
	}
	return func() { _ = file.Unlock() }, locked
}
