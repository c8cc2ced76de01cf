package repos

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"example.com/berth/diffpull"
	"example.com/berth/diffpull/objects"
	"example.com/berth/diffpull/scan"
	"example.com/berth/sandbox/repos/source"
)

// listingLife is how old a head start's listing may be. A box whose image had to be built gets a new one.
const listingLife = 3 * time.Second

// headStart lists a folder and compresses its files while the box starts. The copy reads every file all the same,
// so a head start that fails or is overtaken only costs time.
type headStart struct {
	batch diffpull.Batch
	// stop ends the work and waits for it.
	stop func()

	// listed is closed once the two below are set, or have failed to be.
	listed   chan struct{}
	listing  scan.Listing
	listedAt time.Time
}

type headStartsKey struct{}

// HeadStart begins the part of Populate that needs no box. Give Populate the context, and call done after it.
func (s *Service) HeadStart(ctx context.Context, sources []source.Source) (_ context.Context, done func()) {
	var all []*headStart
	var unclaimed sync.Map
	for _, from := range sources[:min(len(sources), parallelTransfers)] {
		if from.Folder == "" {
			continue
		}
		if batch, err := s.contents.NewBatch(); err == nil {
			h := s.startAhead(ctx, from.Folder, batch)
			all = append(all, h)
			unclaimed.Store(from.Name, h)
		}
	}
	return context.WithValue(ctx, headStartsKey{}, &unclaimed), func() {
		for _, h := range all {
			h.stop()
			h.batch.Abort()
		}
	}
}

// claimHeadStart returns a repository's head start, which begins now if there was none.
func (s *Service) claimHeadStart(ctx context.Context, name, folder string) (*headStart, error) {
	if unclaimed, ok := ctx.Value(headStartsKey{}).(*sync.Map); ok {
		if h, ok := unclaimed.LoadAndDelete(name); ok {
			return h.(*headStart), nil
		}
	}
	batch, err := s.contents.NewBatch()
	if err != nil {
		return nil, err
	}
	return s.startAhead(ctx, folder, batch), nil
}

func (s *Service) startAhead(ctx context.Context, dir string, batch diffpull.Batch) *headStart {
	ctx, cancel := context.WithCancel(ctx)
	var workers sync.WaitGroup
	h := &headStart{batch: batch, listed: make(chan struct{}), stop: func() {
		cancel()
		workers.Wait()
	}}
	workers.Go(func() {
		listing, err := s.scanner.List(ctx, dir)
		if err == nil {
			h.listing, h.listedAt = listing, time.Now()
		}
		close(h.listed)
		folder := s.scanner.Open(dir, listing)
		var next atomic.Int64
		for range min(runtime.GOMAXPROCS(0), 8) {
			workers.Go(func() {
				for i := next.Add(1); i <= int64(len(listing.Paths)) && ctx.Err() == nil; i = next.Add(1) {
					h.store(folder, listing.Paths[i-1])
				}
			})
		}
	})
	return h
}

// store passes over a file that an earlier copy has read, and over a large one, which is not worth reading twice.
func (h *headStart) store(folder *scan.Folder, name string) {
	file, err := folder.Stat(name)
	if err != nil || file.Size > objects.BufferedSize {
		return
	}
	if _, known := folder.Cached(file); known {
		return
	}
	if content, err := folder.Content(&file); err == nil {
		_, _ = h.batch.Add(file.Size, content)
		_ = content.Close()
	}
}

// freshListing returns false if the folder must be listed again.
func (h *headStart) freshListing(ctx context.Context) (scan.Listing, bool) {
	select {
	case <-h.listed:
		return h.listing, time.Since(h.listedAt) < listingLife
	case <-ctx.Done():
		return scan.Listing{}, false
	}
}
