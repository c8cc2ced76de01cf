package checkpoint

import (
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/berth/diffpull/scan"
)

// quiet shows without git that the workspace is as a reading found it. Whatever is written, created, removed or
// renamed moves the change time of a file or of a directory that the reading saw.
type quiet struct {
	paths []string
	since time.Time
}

func watch(root string, files tree, since time.Time) *quiet {
	q := &quiet{paths: []string{root}, since: since}
	for name := range files {
		if !isObject(name) {
			q.paths = append(q.paths, root+"/"+name)
		}
	}
	slices.Sort(q.paths) // Neighbours share the kernel's lookups.
	return q
}

func (q *quiet) holds() bool {
	if q == nil {
		return false
	}
	if now := time.Now(); now.Sub(q.since)-now.Round(0).Sub(q.since) > scan.KernelTick/2 {
		return false // The clock was set back.
	}
	var changed atomic.Bool
	var workers sync.WaitGroup
	for share := range slices.Chunk(q.paths, max(len(q.paths)/min(runtime.GOMAXPROCS(0), 8)+1, 256)) {
		workers.Go(func() {
			for i := 0; i < len(share) && !changed.Load(); i++ {
				if info, err := os.Lstat(share[i]); err != nil || !scan.StampOf(info).Settled(q.since) {
					changed.Store(true)
				}
			}
		})
	}
	workers.Wait()
	return !changed.Load()
}
