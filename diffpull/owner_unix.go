//go:build unix

package diffpull

import (
	"io/fs"
	"os"
	"syscall"
)

// owner is who gets the files that root writes into someone else's folder. The zero value changes nothing.
type owner struct {
	uid, gid int
}

func ownerOf(folder fs.FileInfo) owner {
	if stat, ok := folder.Sys().(*syscall.Stat_t); ok && os.Geteuid() == 0 {
		return owner{int(stat.Uid), int(stat.Gid)}
	}
	return owner{}
}

func (o owner) give(root *os.Root, name string) error {
	if o == (owner{}) {
		return nil
	}
	return root.Lchown(name, o.uid, o.gid)
}
