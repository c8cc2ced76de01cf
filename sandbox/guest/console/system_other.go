//go:build !linux

package console

import (
	"errors"
	"os"
	"os/exec"

	"example.com/berth/sandbox/link"
)

// Boxes are Linux. This file only lets the one binary build for other hosts.

func nonblocking(*os.File) (*os.File, error)    { return nil, errors.ErrUnsupported }
func readNow(uintptr, []byte) (int, bool)       { return 0, false }
func setSize(*os.File, link.TerminalSize) error { return errors.ErrUnsupported }
func useUTF8(*os.File) error                    { return errors.ErrUnsupported }

// Reopen needs Linux.
func Reopen(*os.File, int) (*os.File, error) { return nil, errors.ErrUnsupported }

// Control needs Linux.
func Control(*exec.Cmd, int) {}

// Modes needs Linux.
func (*Terminal) Modes() (lines, signals bool) { return false, false }

// InterruptForeground needs Linux.
func (*Terminal) InterruptForeground() error { return errors.ErrUnsupported }

// DiscardInput needs Linux.
func (*Terminal) DiscardInput() {}

// InterruptGroup needs Linux.
func InterruptGroup(*exec.Cmd) error { return errors.ErrUnsupported }

// ExitStatus is that of a command that has ended.
func ExitStatus(cmd *exec.Cmd) int { return cmd.ProcessState.ExitCode() }
