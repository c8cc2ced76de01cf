package objects

import (
	"bufio"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/go-git/go-git/v5/plumbing/format/idxfile"

	"example.com/berth/diffpull"
)

// packWriter builds a pack in a temporary file. Each object is written, then kept or dropped.
type packWriter struct {
	file    *os.File
	out     *bufio.Writer
	objects map[diffpull.Hash]idxfile.Entry

	start, end int64 // of the object being written
	crc        uint32
}

func newPackWriter(dir string) (*packWriter, error) {
	file, err := os.CreateTemp(dir, tempPrefix)
	if err != nil {
		return nil, err
	}
	return &packWriter{
		file:    file,
		out:     bufio.NewWriterSize(io.NewOffsetWriter(file, packHeaderSize), 256<<10),
		objects: map[diffpull.Hash]idxfile.Entry{},
		start:   packHeaderSize,
		end:     packHeaderSize,
	}, nil
}

func (w *packWriter) Write(p []byte) (int, error) {
	n, err := w.out.Write(p)
	w.end += int64(n)
	w.crc = crc32.Update(w.crc, crc32.IEEETable, p[:n])
	return n, err
}

func (w *packWriter) has(hash diffpull.Hash) bool {
	_, ok := w.objects[hash]
	return ok
}

func (w *packWriter) keep(hash diffpull.Hash) {
	w.objects[hash] = idxfile.Entry{Hash: hash, Offset: uint64(w.start), CRC32: w.crc}
	w.start, w.crc = w.end, 0
}

func (w *packWriter) drop() error {
	if err := w.out.Flush(); err != nil {
		return err
	}
	w.end, w.crc = w.start, 0
	w.out.Reset(io.NewOffsetWriter(w.file, w.start))
	return w.file.Truncate(w.start)
}

// publish makes the pack durable and visible, and returns its path without a suffix.
func (w *packWriter) publish() (string, error) {
	checksum, err := w.seal()
	if err != nil {
		return "", err
	}
	dir := filepath.Dir(w.file.Name())
	path := filepath.Join(dir, "pack-"+checksum.String())
	if _, err := os.Stat(path + indexSuffix); err == nil {
		return path, nil
	}
	index, err := os.CreateTemp(dir, tempPrefix)
	if err != nil {
		return "", err
	}
	defer discard(index)
	if err := w.writeIndex(index, checksum); err != nil {
		return "", err
	}
	if err := moveIntoPlace(w.file, path+packSuffix); err != nil {
		return "", err
	}
	return path, moveIntoPlace(index, path+indexSuffix)
}

// seal writes the header, whose count is only known now, and the checksum that covers it.
func (w *packWriter) seal() (checksum diffpull.Hash, err error) {
	if err := w.out.Flush(); err != nil {
		return checksum, err
	}
	header := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(w.objects)))
	if _, err := w.file.WriteAt(header, 0); err != nil {
		return checksum, err
	}
	sum := sha1.New()
	if _, err := io.Copy(sum, io.NewSectionReader(w.file, 0, w.start)); err != nil {
		return checksum, err
	}
	_, err = w.file.WriteAt(sum.Sum(checksum[:0]), w.start)
	return checksum, err
}

func buildIndex(objects map[diffpull.Hash]idxfile.Entry, checksum diffpull.Hash) (*idxfile.MemoryIndex, error) {
	var builder idxfile.Writer
	for _, object := range objects {
		builder.Add(object.Hash, object.Offset, object.CRC32)
	}
	if err := builder.OnFooter(checksum); err != nil {
		return nil, err
	}
	return builder.Index()
}

func (w *packWriter) writeIndex(file io.Writer, checksum diffpull.Hash) error {
	index, err := buildIndex(w.objects, checksum)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	if _, err := idxfile.NewEncoder(out).Encode(index); err != nil {
		return err
	}
	return out.Flush()
}

func moveIntoPlace(file *os.File, path string) error {
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	if runtime.GOOS == "windows" { // which cannot sync a directory
		return nil
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// discard removes a temporary file unless it was moved into place.
func discard(file *os.File) {
	_ = file.Close()
	_ = os.Remove(file.Name())
}
