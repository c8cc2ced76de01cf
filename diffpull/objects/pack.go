package objects

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/go-git/go-git/v5/plumbing/format/idxfile"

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

// pack is one immutable pack of whole objects, without deltas, in git's layout and with git's index.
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
		if index, err = reindex(path+packSuffix, info.Size()); err != nil {
			return nil, fmt.Errorf("%s and its pack are damaged: %w", file.Name(), err)
		}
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
