package server

import (
	"context"
	"sync"
)

const (
	// maxUnsent is how many bytes of answers may wait for the client before bulky requests wait too.
	maxUnsent = 8 << 20
	// maxBuilding keeps answers that are not yet counted from overshooting that by much.
	maxBuilding = 4
)

// budget bounds the memory in answers that the client has not yet taken.
type budget struct {
	building chan struct{}

	mu    sync.Mutex
	held  int
	freed chan struct{}
}

func newBudget() *budget {
	return &budget{building: make(chan struct{}, maxBuilding), freed: make(chan struct{})}
}

// admit waits until there is room to build a large answer. Call built once that is held.
func (b *budget) admit(ctx context.Context) (built func(), err error) {
	select {
	case b.building <- struct{}{}:
	case <-ctx.Done():
		return func() {}, ctx.Err()
	}
	built = func() { <-b.building }
	for {
		b.mu.Lock()
		held, freed := b.held, b.freed
		b.mu.Unlock()
		if held <= maxUnsent {
			return built, nil
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return built, ctx.Err()
		}
	}
}

func (b *budget) hold(size int) (release func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.held += size
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.held -= size
		close(b.freed)
		b.freed = make(chan struct{})
	}
}
