package objects

import (
	"context"

	"example.com/berth/diffpull"
)

// Unused returns how many bytes of contents references does not name. It takes no lock, so it also counts
// what a writer has stored and not yet recorded.
func (s *Store) Unused(ctx context.Context, references References) (bytes int64, err error) {
	packs, err := s.refresh()
	if err != nil {
		return 0, err
	}
	live := map[diffpull.Hash]bool{}
	if err := references(ctx, func(hash diffpull.Hash) { live[hash] = true }); err != nil {
		return 0, err
	}
	for _, p := range packs {
		spans, err := p.spans()
		if err != nil {
			return 0, err
		}
		for _, object := range spans {
			if !live[object.Hash] {
				bytes += object.length
			}
		}
	}
	return bytes, nil
}
