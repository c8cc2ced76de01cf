package link

import (
	"errors"
	"io"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// widePipe is the most that Linux gives a pipe by default.
const widePipe = 1 << 20

// relayIn has the kernel move what comes through a pipe, in large steps. An upload passes this way.
func relayIn(to net.Conn, from io.Reader) error {
	pipe, isFile := from.(*os.File)
	socket, isUnix := to.(*net.UnixConn)
	if isFile && isUnix {
		if _, err := unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, widePipe); err == nil && spliceAll(socket, int(pipe.Fd())) {
			return nil
		}
	}
	_, err := io.Copy(to, from)
	return err
}

// spliceAll reports whether it came to the pipe's end. After any failure, a plain copy can take over.
func spliceAll(to *net.UnixConn, pipe int) (ended bool) {
	raw, err := to.SyscallConn()
	if err != nil {
		return false
	}
	for {
		// Waiting here leaves the socket free to be closed. With bytes in the pipe, only a full socket can refuse the splice.
		if _, err := unix.Poll([]unix.PollFd{{Fd: int32(pipe), Events: unix.POLLIN}}, -1); errors.Is(err, unix.EINTR) {
			continue
		}
		var refused error
		err := raw.Write(func(socket uintptr) (done bool) {
			moved, err := unix.Splice(pipe, nil, int(socket), nil, widePipe, 0)
			ended, refused = err == nil && moved == 0, err
			return !errors.Is(err, unix.EAGAIN)
		})
		if ended || err != nil || refused != nil {
			return ended
		}
	}
}
