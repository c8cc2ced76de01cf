package inside

import (
	"context"
	"net"
	"os"
	"strconv"
	"sync"

	"example.com/berth/sandbox/guest"
)

const (
	controlFD = 3 + iota
	stateFD
	readyFD
)

// Guest is GuestCommand.
func Guest(ctx context.Context, args []string) error {
	if err := seal(); err != nil {
		return err
	}
	socket, ready := os.NewFile(controlFD, "control"), os.NewFile(readyFD, "ready")
	control, err := net.FileListener(socket)
	if err != nil {
		return err
	}
	_ = socket.Close()
	announce := sync.OnceFunc(func() {
		_, _ = ready.WriteString("\n")
		_ = ready.Close()
	})
	return guest.Run(ctx, guest.Places{
		Box: args[0], WorkspaceRoot: args[1], GateSocket: args[2],
		StateDir: "/proc/self/fd/" + strconv.Itoa(stateFD), Control: announcing{control, announce},
	})
}

type announcing struct {
	net.Listener
	announce func()
}

func (a announcing) Accept() (net.Conn, error) {
	a.announce()
	return a.Listener.Accept()
}
