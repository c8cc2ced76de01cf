//go:build !linux

package scan

import "errors"

// Only Linux guests keep a mirror.
type directoryHandle struct{}

func openDirectory(string) (directoryHandle, stamp, error) {
	return directoryHandle{}, stamp{}, errors.ErrUnsupported
}

func (directoryHandle) stat(string) (stamp, error) { return stamp{}, errors.ErrUnsupported }

func (directoryHandle) close() {}
