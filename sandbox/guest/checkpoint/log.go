package checkpoint

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"example.com/berth/diffpull"
	"example.com/berth/sandbox/link"
)

// directory is a kind of path that checkpoints have and pulls lack. The value is stored.
const directory diffpull.Kind = 100

// entry is the state of a path. The zero entry is an absent path.
type entry struct {
	diffpull.Entry
	Perm fs.FileMode
}

func (e entry) hasContent() bool { return e.Exists() && e.Kind != directory }

type tree map[string]entry

// edit is how a path differs between two checkpoints.
type edit struct {
	Path          string
	Before, After entry
	// Hidden means that the path is absent only from the checkpoint, as when it has become ignored.
	Hidden bool
}

// editsFrom returns, sorted by path, what leads from before to after.
func editsFrom(before, after tree) (edits []edit) {
	for path, now := range after {
		if now != before[path] {
			edits = append(edits, edit{Path: path, Before: before[path], After: now})
		}
	}
	for path, old := range before {
		if _, kept := after[path]; !kept {
			edits = append(edits, edit{Path: path, Before: old})
		}
	}
	return sortEdits(edits)
}

func sortEdits(edits []edit) []edit {
	slices.SortFunc(edits, func(a, b edit) int { return strings.Compare(a.Path, b.Path) })
	return edits
}

func reversed(edits []edit) []edit {
	back := make([]edit, len(edits))
	for i, e := range edits {
		back[i] = edit{Path: e.Path, Before: e.After, After: e.Before}
	}
	return back
}

func (t tree) apply(edits []edit) {
	for _, e := range edits {
		if e.After.Exists() {
			t[e.Path] = e.After
		} else {
			delete(t, e.Path)
		}
	}
}

// record is one checkpoint. It is known by its place in the log, and holds only what changed since the one before.
// Its field names are stored.
type record struct {
	// Files are paths from the workspace root; Talk are pieces of the conversation's files.
	Files, Talk []edit
	// Lends marks new repositories whose git objects stand in for contents that were not stored.
	Lends bool
	// Repositories has the checkpoint at which each of the session's repositories arrived.
	Repositories map[string]int

	Agent  string
	Memory Memory
	// Head is the last turn of the conversation.
	Head string

	// TurnID is set at the end of a turn, which began at checkpoint Began and followed the turn Parent.
	TurnID, Parent string
	Began          int
	// Failure says why the state at the end of that turn was not recorded.
	Failure string
	// AtRest means that no turn ran and no rewind happened since the checkpoint before.
	AtRest bool
	// Rewind is the one that started from this checkpoint. Rewound marks the checkpoint at its end.
	Rewind  *link.RewindParams
	Rewound bool
}

// log is every checkpoint in order of time; a rewind appends too. On disk each is a length, a checksum and a gob.
type log struct {
	path    string
	size    int64
	records []record
	// files and talk are the state at the last checkpoint.
	files, talk tree
}

const frameHeader = 8

func openLog(path string) (*log, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	l := &log{path: path, files: tree{}, talk: tree{}}
	for len(data) >= frameHeader {
		end := frameHeader + int(binary.BigEndian.Uint32(data))
		var r record
		if end > len(data) || crc32.ChecksumIEEE(data[frameHeader:end]) != binary.BigEndian.Uint32(data[4:]) ||
			gob.NewDecoder(bytes.NewReader(data[frameHeader:end])).Decode(&r) != nil {
			break // torn by a crash, and overwritten by the next record
		}
		l.adopt(r, end)
		data = data[end:]
	}
	return l, nil //nolint:nilerr // a torn record ends the log
}

func (l *log) adopt(r record, size int) {
	l.records, l.size = append(l.records, r), l.size+int64(size)
	l.files.apply(r.Files)
	l.talk.apply(r.Talk)
}

func (l *log) append(r record) error {
	frame := bytes.NewBuffer(make([]byte, frameHeader))
	if err := gob.NewEncoder(frame).Encode(r); err != nil {
		return err
	}
	data := frame.Bytes()
	binary.BigEndian.PutUint32(data, uint32(len(data)-frameHeader))
	binary.BigEndian.PutUint32(data[4:], crc32.ChecksumIEEE(data[frameHeader:]))
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// Only a rewind destroys what a checkpoint holds, so only then must the log be on disk.
	if _, err = file.WriteAt(data, l.size); err == nil && (r.Rewind != nil || r.Rewound) {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	l.adopt(r, len(data))
	return nil
}

func (l *log) last() record {
	if len(l.records) == 0 {
		return record{}
	}
	return l.records[len(l.records)-1]
}

// find returns the latest checkpoint that matches, or -1.
func (l *log) find(matches func(*record) bool) int {
	for i := len(l.records) - 1; i >= 0; i-- {
		if matches(&l.records[i]) {
			return i
		}
	}
	return -1
}

func (l *log) endOf(turnID string) int {
	return l.find(func(r *record) bool { return r.TurnID == turnID })
}

// filesBetween returns what changed in the workspace after one checkpoint, up to another. A repository that
// the user added meanwhile counts from its arrival, and one that they removed not at all.
func (l *log) filesBetween(from, to int) []edit {
	arrivals, removed := l.records[to].Repositories, map[string]bool{}
	for _, r := range l.records[from:to] {
		for name := range r.Repositories {
			_, kept := arrivals[name]
			removed[name] = !kept
		}
	}
	return l.compose(from, to, func(i int) []edit {
		return slices.DeleteFunc(slices.Clone(l.records[i].Files), func(e edit) bool {
			top, _, _ := strings.Cut(e.Path, "/")
			return removed[top] || i <= arrivals[top]
		})
	})
}

func (l *log) talkAt(checkpoint int) tree {
	talk := maps.Clone(l.talk)
	talk.apply(reversed(l.compose(checkpoint, len(l.records)-1, func(i int) []edit { return l.records[i].Talk })))
	return talk
}

func (l *log) compose(from, to int, editsOf func(checkpoint int) []edit) []edit {
	composed := map[string]edit{}
	for i := from + 1; i <= to; i++ {
		for _, e := range editsOf(i) {
			if earlier, ok := composed[e.Path]; ok {
				e.Before = earlier.Before
			}
			composed[e.Path] = e
		}
	}
	maps.DeleteFunc(composed, func(_ string, e edit) bool { return e.Before == e.After })
	return sortEdits(slices.Collect(maps.Values(composed)))
}

// lineage returns the turns of the conversation that ends in head, oldest first.
func (l *log) lineage(head string) (turns []string) {
	for _, r := range slices.Backward(l.records) {
		if head != "" && r.TurnID == head {
			turns, head = append(turns, head), r.Parent
		}
	}
	slices.Reverse(turns)
	return turns
}
