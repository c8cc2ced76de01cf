//go:build unix

package guest

import (
	"io"
	"os"
	"syscall"
)

// maxPipe is the most that a pipe can hold.
const maxPipe = 1 << 20

// drain copies what is in a pipe now, without waiting for more.
func drain(to io.Writer, pipe *os.File) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	buffer := make([]byte, 32<<10)
	_ = raw.Read(func(fd uintptr) (done bool) {
		for left := maxPipe; left > 0; {
			n, _ := syscall.Read(int(fd), buffer)
			if n <= 0 {
				break
			}
			_, _ = to.Write(buffer[:n])
			left -= n
		}
		return true
	})
}
