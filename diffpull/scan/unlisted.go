package scan

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
)

// Unlisted is what a folder holds besides its listed and ignored files. Git passes over both kinds in silence.
type Unlisted struct {
	// LeftOut has the sockets, pipes, devices and unreadable directories.
	LeftOut LeftOut
	// Directories hold no listed file.
	Directories []string
}

// Unlisted searches dir for what listing lacks. It does not enter ignored directories.
func (s Scanner) Unlisted(ctx context.Context, dir string, listing Listing) (Unlisted, error) {
	folder := &Folder{dir: dir}
	visited := map[string]bool{".": true}
	for _, name := range listing.Paths {
		for parent := path.Dir(name); !visited[parent]; parent = path.Dir(parent) {
			visited[parent] = true
		}
	}
	found := Unlisted{LeftOut: LeftOut{}}
	for pending := slices.Collect(maps.Keys(visited)); len(pending) > 0; {
		candidates := map[string]fs.FileMode{}
		for _, parent := range pending {
			if err := ctx.Err(); err != nil {
				return Unlisted{}, err
			}
			if folder.reach(parent) != nil || listing.LeftOut.Covers(parent) {
				continue
			}
			entries, err := os.ReadDir(folder.path(parent))
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				found.LeftOut[parent] = Reason(err)
			}
			for _, entry := range entries {
				if kind := entry.Type(); !kind.IsRegular() && kind != fs.ModeSymlink && entry.Name() != gitDirName {
					if name := path.Join(parent, entry.Name()); !visited[name] && !listing.LeftOut.Covers(name) {
						candidates[name] = kind
					}
				}
			}
		}
		ignored, err := s.Ignored(ctx, dir, slices.Collect(maps.Keys(candidates)))
		if err != nil {
			return Unlisted{}, err
		}
		pending = nil
		for name, kind := range candidates {
			switch {
			case ignored[name]:
			case kind.IsDir():
				pending = append(pending, name)
			default:
				found.LeftOut[name] = specialFile(kind).Error()
			}
		}
		found.Directories = append(found.Directories, pending...)
	}
	slices.Sort(found.Directories)
	return found, nil
}
