package scan

import "golang.org/x/sys/unix"

// directoryHandle stats the names in one directory, without the kernel's walk from the root for each.
type directoryHandle int

func openDirectory(path string) (directoryHandle, stamp, error) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, stamp{}, err
	}
	handle := directoryHandle(fd)
	own, err := handle.stat(".")
	if err != nil {
		handle.close()
	}
	return handle, own, err
}

func (h directoryHandle) stat(name string) (stamp, error) {
	var stat unix.Stat_t
	err := unix.Fstatat(int(h), name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	return stamp{Size: stat.Size, Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano(), Inode: stat.Ino}, err
}

func (h directoryHandle) close() { _ = unix.Close(int(h)) }
