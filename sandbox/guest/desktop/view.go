package desktop

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"example.com/berth/sandbox/link"
)

// Register serves the link's calls on the desktop.
func (d *Desktop) Register(mux *link.Mux) {
	link.StartDesktop.Handle(mux, func(ctx context.Context, _ link.None) (link.None, error) { return link.None{}, d.Start(ctx) })
	link.ViewDesktop.Handle(mux, d.serveView)
	link.ControlDesktop.Handle(mux, d.serveControl)
}

func (d *Desktop) serveView(ctx context.Context, _ link.None, stream *link.Stream) error {
	if err := d.Start(ctx); err != nil {
		return err
	}
	server, err := net.Dial("unix", cmp.Or(d.machine.socket, vncSocket))
	if err != nil {
		return err
	}
	defer server.Close()
	if err := stream.Send(link.None{}); err != nil {
		return err
	}
	ended := make(chan error, 2)
	go func() { ended <- FilterInput(server, stream, d.control.userMayAct) }()
	go func() {
		_, err := io.Copy(stream, server)
		ended <- err
	}()
	return <-ended
}

// What a VNC client sends (RFC 6143), and the extensions that noVNC uses.
const (
	vncVersion = "RFB 003.008\n"

	setPixelFormat    = 0
	setEncodings      = 2
	updateRequest     = 3
	keyEvent          = 4
	pointerEvent      = 5
	cutText           = 6
	continuousUpdates = 150
	fence             = 248
	setDesktopSize    = 251

	maxClientMessage = 1 << 20
	maxHeldKeys      = 256
)

// headerSizes include the byte that says which message it is.
var headerSizes = map[byte]int{
	setPixelFormat: 20, setEncodings: 4, updateRequest: 10, keyEvent: 8, pointerEvent: 6, cutText: 8, continuousUpdates: 10, fence: 9, setDesktopSize: 8,
}

// otherInputForms are the encodings that would let a client word input differently: raw keys, more buttons and a richer clipboard.
var otherInputForms = []int32{-258, -316, -1063131698}

func readClientMessage(from *bufio.Reader) ([]byte, error) {
	kind, err := from.Peek(1)
	if err != nil {
		return nil, err
	}
	message := make([]byte, headerSizes[kind[0]])
	if len(message) == 0 {
		return nil, fmt.Errorf("the viewer sent a VNC message of the unknown type %d", kind[0])
	}
	if _, err := io.ReadFull(from, message); err != nil {
		return nil, err
	}
	var more int64
	switch message[0] {
	case setEncodings:
		more = 4 * int64(binary.BigEndian.Uint16(message[2:]))
	case cutText:
		more = int64(binary.BigEndian.Uint32(message[4:]))
	case fence:
		more = int64(message[8])
	case setDesktopSize:
		more = 16 * int64(message[6])
	}
	if more > maxClientMessage {
		return nil, errors.New("the viewer sent a VNC message of over 1 MiB")
	}
	rest := make([]byte, more)
	_, err = io.ReadFull(from, rest)
	return append(message, rest...), err
}

// FilterInput passes on what a VNC client sends, without the input that it may not give. It never may paste or resize.
func FilterInput(server io.Writer, client io.Reader, allowed func() bool) error {
	from := bufio.NewReader(client)
	// The version, the choice of no password, and the wish to share the screen.
	for _, size := range []int{len(vncVersion), 1, 1} {
		step := make([]byte, size)
		if _, err := io.ReadFull(from, step); err != nil {
			return err
		}
		if size > 1 && string(step) != vncVersion {
			return errors.New("the viewer must speak version 3.8 of VNC")
		}
		if _, err := server.Write(step); err != nil {
			return err
		}
	}
	held := heldInput{keys: map[uint32]bool{}}
	for {
		message, err := readClientMessage(from)
		if err != nil {
			return err
		}
		switch message[0] {
		case setEncodings:
			message = plainEncodings(message)
		case keyEvent:
			message = held.key(message, allowed())
		case pointerEvent:
			message = held.pointer(message, allowed())
		case cutText, setDesktopSize:
			continue
		}
		if _, err := server.Write(message); err != nil {
			return err
		}
	}
}

func plainEncodings(message []byte) []byte {
	kept := slices.Clone(message[:4])
	for encoding := range slices.Chunk(message[4:], 4) {
		if !slices.Contains(otherInputForms, int32(binary.BigEndian.Uint32(encoding))) {
			kept = append(kept, encoding...)
		}
	}
	binary.BigEndian.PutUint16(kept[2:], uint16(len(kept)/4-1))
	return kept
}

// heldInput is what the user holds down. They can let go of it even after they have lost control, or it would stay down.
type heldInput struct {
	keys        map[uint32]bool
	lastPointer [6]byte
}

func (h *heldInput) key(message []byte, allowed bool) []byte {
	switch key, down := binary.BigEndian.Uint32(message[4:]), message[1] != 0; {
	case down && allowed && len(h.keys) < maxHeldKeys:
		h.keys[key] = true
	case !down && h.keys[key]:
		delete(h.keys, key)
	default:
		return nil
	}
	return message
}

func (h *heldInput) pointer(message []byte, allowed bool) []byte {
	switch {
	case allowed:
		h.lastPointer = [6]byte(message)
	case h.lastPointer[1] != 0:
		h.lastPointer[1] = 0
	default:
		return nil
	}
	return h.lastPointer[:]
}
