package scan

import (
	"io/fs"
	"os"
)

// Stamp is what changes whenever a file's content does. Its times are Unix nanoseconds.
type Stamp = stamp

// StampOf returns the stamp of a file.
func StampOf(info fs.FileInfo) Stamp { return stampOf(info) }

// OpenFile opens a file for reading. It follows no link in its place, and does not wait at a pipe.
func OpenFile(path string) (*os.File, error) { return os.OpenFile(path, os.O_RDONLY|openFlags, 0) }
