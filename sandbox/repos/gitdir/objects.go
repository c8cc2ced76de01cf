package gitdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// objectFile matches loose objects and finished packs. Commit graphs and other accelerators can be rebuilt.
var objectFile = regexp.MustCompile(`^([0-9a-f]{2}/[0-9a-f]{38,62}|pack/[^./][^/]*\.(pack|idx|promisor|mtimes))$`)

const maxPasses = 5

// exportObjects merges dir and the stores that it borrows from. A `git gc` may move objects meanwhile, but writes
// their new home before it removes the old one, so passes are repeated until one loses no file.
func exportObjects(sink Sink, dir string) error {
	sent := map[string]bool{}
	for range maxPasses {
		complete := true
		for _, store := range withAlternates(nil, dir) {
			whole, err := exportStore(sink, store, sent)
			if err != nil {
				return err
			}
			complete = complete && whole
		}
		if complete {
			return nil
		}
	}
	return fmt.Errorf("the objects in %s keep moving; try again when git has finished with them", dir)
}

func exportStore(sink Sink, store string, sent map[string]bool) (whole bool, err error) {
	whole = true
	err = fs.WalkDir(os.DirFS(store), ".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && objectFile.MatchString(name) && !sent[name] {
			err = sink.File("objects/"+name, filepath.Join(store, name))
			sent[name] = err == nil
		}
		if errors.Is(err, fs.ErrNotExist) {
			whole, err = false, nil
		}
		return err
	})
	return whole, err
}

func withAlternates(stores []string, dir string) []string {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil || slices.Contains(stores, dir) { // Git too carries on without an alternate that is gone.
		return stores
	}
	stores = append(stores, dir)
	list, _ := os.ReadFile(filepath.Join(dir, "info", "alternates"))
	for line := range strings.Lines(string(list)) {
		line = strings.TrimRight(line, "\r\n")
		if unquoted, err := strconv.Unquote(line); err == nil {
			line = unquoted
		}
		if line != "" && line[0] != '#' {
			stores = withAlternates(stores, relativeTo(dir, line))
		}
	}
	return stores
}
