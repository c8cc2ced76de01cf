package files

import (
	"bytes"
	"errors"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"example.com/berth/diffpull"
	"example.com/berth/diffpull/objects"
	"example.com/berth/sandbox/link"
)

const (
	// maxQueuedFile is the size up to which a file waits in memory for a writer.
	maxQueuedFile = 64 << 10
	writerQueue   = 64
)

var queuedContents = sync.Pool{New: func() any { return new(bytes.Buffer) }}

type queuedFile struct {
	header  link.FileHeader
	content *bytes.Buffer
	hash    diffpull.Hash
}

// writers create small files side by side, since that is mostly the kernel's work. Files of one directory go to
// one writer, because they would wait for each other anyway.
type writers struct {
	queues  []chan queuedFile
	seed    maphash.Seed
	failure atomic.Pointer[error]
	// finish waits for the queued files. No more may be added.
	finish func()
}

func startWriters(write func(queuedFile) error) *writers {
	w := &writers{seed: maphash.MakeSeed()}
	var running sync.WaitGroup
	for range min(2*runtime.GOMAXPROCS(0), 8) {
		queue := make(chan queuedFile, writerQueue)
		w.queues = append(w.queues, queue)
		running.Go(func() {
			for file := range queue {
				if err := write(file); err != nil {
					w.failure.CompareAndSwap(nil, &err)
				}
				file.content.Reset()
				queuedContents.Put(file.content)
			}
		})
	}
	w.finish = sync.OnceFunc(func() {
		for _, queue := range w.queues {
			close(queue)
		}
		running.Wait()
	})
	return w
}

func (w *writers) add(file queuedFile) {
	w.queues[maphash.String(w.seed, path.Dir(file.header.Path))%uint64(len(w.queues))] <- file
}

func (w *writers) err() error {
	if failure := w.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

func (u *unpacker) writeQueued(file queuedFile) error {
	written, err := u.writeWhole(file.header, file.content.Bytes())
	if err == nil {
		u.remember(file.header.Path, written, file.hash)
	}
	return unpackError(file.header.Path, err)
}

var unpackedContents = sync.Pool{New: func() any { return new([]byte) }}

// writeWhole writes a file from what was sent for it.
func (u *unpacker) writeWhole(header link.FileHeader, sent []byte) (_ fs.FileInfo, err error) {
	if header.Packed == 0 {
		return u.writeFile(header, bytes.NewReader(sent), nil)
	}
	content := unpackedContents.Get().(*[]byte)
	defer unpackedContents.Put(content)
	if *content, err = objects.Unpack(*content, sent, header.Size); err != nil {
		return nil, err
	}
	return u.writeFile(header, bytes.NewReader(*content), nil)
}

func (u *unpacker) writeFile(header link.FileHeader, content io.Reader, buffer []byte) (fs.FileInfo, error) {
	// The agent owns the copy, so it must be able to read it whoever owned the original.
	perm := header.Perm&^0o111 | 0o400
	if header.Kind == diffpull.Executable {
		perm |= header.Perm | 0o100
	}
	target := u.transit + "/" + header.Path
	// With O_NONBLOCK, which a regular file ignores, Go does not spend four calls on setting and clearing it.
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, perm)
	if err != nil {
		return nil, err
	}
	// Hiding the file's ReadFrom keeps it from making a new buffer for every file.
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, buffer)
	if err := errors.Join(err, file.Close(), os.Chtimes(target, time.Time{}, header.ModTime), u.service.workspace.Own(target)); err != nil {
		return nil, err
	}
	return os.Lstat(target)
}
