package checkpoint

import (
	"io"

	"example.com/berth/diffpull"
)

// lazyBatch is a batch that costs nothing until something is added.
type lazyBatch struct {
	contents diffpull.Contents
	batch    diffpull.Batch
}

func (b *lazyBatch) Add(size int64, content io.Reader) (hash diffpull.Hash, err error) {
	if b.batch == nil {
		if b.batch, err = b.contents.NewBatch(); err != nil {
			return hash, err
		}
	}
	return b.batch.Add(size, content)
}

func (b *lazyBatch) Commit() error {
	if b.batch == nil {
		return nil
	}
	return b.batch.Commit()
}

func (b *lazyBatch) Abort() {
	if b.batch != nil {
		b.batch.Abort()
	}
}
