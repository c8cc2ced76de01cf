package scan

import (
	"os"
	"path"
)

// Stamper reads the stamps of many paths, fastest if those of one directory come together. Close it after use.
type Stamper struct {
	dir    string
	handle directoryHandle
	isOpen bool
}

// Stamp follows no link in the path's last place.
func (s *Stamper) Stamp(file string) (Stamp, error) {
	dir, name := path.Split(file)
	if dir != s.dir {
		s.Close()
		handle, _, err := openDirectory(dir)
		s.dir, s.handle, s.isOpen = dir, handle, err == nil
	}
	if s.isOpen {
		return s.handle.stat(name)
	}
	info, err := os.Lstat(file)
	if err != nil {
		return Stamp{}, err
	}
	return stampOf(info), nil
}

// Close lets go of the last directory.
func (s *Stamper) Close() {
	if s.isOpen {
		s.handle.close()
	}
	*s = Stamper{}
}
