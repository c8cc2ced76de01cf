// Package listeners finds the servers that listen in a box, and connects the link to them.
package listeners

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/berth/sandbox/link"
)

// Linux announces no new listener, so the guest looks, while a server is attached. Reading the table takes
// milliseconds, so that is done only when the number of sockets has changed, and now and then.
const (
	lookEvery = time.Second
	readEvery = 10
)

// Register serves the link's calls on ports.
func Register(mux *link.Mux) {
	link.ListPorts.Handle(mux, func(context.Context, link.None) ([]int, error) { return ports(), nil })
	link.WatchPorts.Handle(mux, watch)
	link.DialPort.Handle(mux, carry)
}

func watch(ctx context.Context, _ link.None, stream *link.Stream) error {
	var told []int
	var counted string
	for look, ticks := 0, time.Tick(lookEvery); ; look++ {
		select {
		case <-ticks:
		case <-ctx.Done():
			return nil
		}
		before := counted
		if counted = socketCounts(); counted == before && look%readEvery != 0 {
			continue
		}
		if now := ports(); !slices.Equal(now, told) {
			told = now
			if err := stream.Send(now); err != nil {
				return err
			}
		}
	}
}

// socketCounts changes when the number of the box's TCP sockets does.
func socketCounts() (counts string) {
	for _, path := range []string{"/proc/net/sockstat", "/proc/net/sockstat6"} {
		data, _ := os.ReadFile(path)
		for line := range bytes.Lines(data) {
			if fields := strings.Fields(string(line)); len(fields) > 2 && strings.HasPrefix(fields[0], "TCP") {
				counts += fields[2] + " "
			}
		}
	}
	return counts
}

func ports() (numbers []int) {
	for _, address := range listening() {
		if address.String() != link.GateAddress && address.Port() != link.KernelPort {
			numbers = append(numbers, int(address.Port()))
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

func listening() (addresses []netip.AddrPort) {
	const stateListen = "0A"
	for _, path := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(path)
		for rows := bufio.NewScanner(bytes.NewReader(table)); rows.Scan(); {
			if fields := strings.Fields(rows.Text()); len(fields) > 3 && fields[3] == stateListen {
				addresses = append(addresses, parseAddress(fields[1]))
			}
		}
	}
	return addresses
}

// parseAddress reads the kernel's form: 32-bit words in the machine's byte order, a colon and a port, all in hexadecimal.
func parseAddress(text string) netip.AddrPort {
	host, port, _ := strings.Cut(text, ":")
	raw, _ := hex.DecodeString(host)
	for word := range slices.Chunk(raw[:len(raw)&^3], 4) {
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	address, _ := netip.AddrFromSlice(raw)
	number, _ := strconv.ParseUint(port, 16, 16)
	return netip.AddrPortFrom(address.Unmap(), uint16(number))
}

func carry(ctx context.Context, port int, stream *link.Stream) error {
	conn, err := dial(ctx, uint16(port))
	if err != nil {
		return err
	}
	// Only reading is given up on: what the host sent before it left is still to be written.
	defer context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })()
	link.Join(conn, stream)
	return nil
}

// dial tries both loopback addresses, then any other that has the port, such as that of the box's host name.
func dial(ctx context.Context, port uint16) (conn net.Conn, err error) {
	var dialer net.Dialer
	for _, host := range []string{"127.0.0.1", "::1"} {
		if conn, err = dialer.DialContext(ctx, "tcp", net.JoinHostPort(host, strconv.Itoa(int(port)))); err == nil {
			return conn, nil
		}
	}
	for _, address := range listening() {
		if address.Port() == port {
			return dialer.DialContext(ctx, "tcp", address.String())
		}
	}
	return nil, err
}
