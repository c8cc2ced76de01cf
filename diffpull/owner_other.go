//go:build !unix

package diffpull

import (
	"io/fs"
	"os"
)

// owner does nothing here: new files inherit their access from the folder.
type owner struct{}

func ownerOf(fs.FileInfo) owner { return owner{} }

func (owner) give(*os.Root, string) error { return nil }
