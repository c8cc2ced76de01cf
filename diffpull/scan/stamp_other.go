//go:build !linux && !darwin

package scan

import "io/fs"

const openFlags = 0

func stampOf(info fs.FileInfo) stamp {
	return stamp{Size: info.Size(), Modified: info.ModTime().UnixNano()}
}
