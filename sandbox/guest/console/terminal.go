// Package console is what connects the guest to a program's standard streams: a pseudo-terminal or pipes.
package console

import (
	"errors"
	"os"

	"github.com/creack/pty"

	"example.com/berth/sandbox/guest/workspace"
	"example.com/berth/sandbox/link"
)

// TermVariable names the kind of terminal that programs are told they have.
const TermVariable = "TERM=xterm-256color"

// Terminal is a pseudo-terminal. The guest keeps both sides open, so it stays usable between programs.
type Terminal struct {
	// Outer is the guest's side, and takes deadlines. Inner is the programs'.
	Outer, Inner *os.File
}

// NewTerminal makes a terminal that belongs to the agent's user.
func NewTerminal(w *workspace.Workspace, size link.TerminalSize) (*Terminal, error) {
	outer, inner, err := pty.Open()
	if err != nil {
		return nil, err
	}
	defer outer.Close()
	t := &Terminal{Inner: inner}
	if t.Outer, err = nonblocking(outer); err == nil {
		err = errors.Join(w.Own(inner.Name()), t.Resize(size), useUTF8(inner))
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Resize tells the programs of a new size.
func (t *Terminal) Resize(size link.TerminalSize) error {
	return setSize(t.Outer, size)
}

// Close hangs up.
func (t *Terminal) Close() {
	_ = t.Outer.Close()
	_ = t.Inner.Close()
}
