//go:build !linux

package workspace

import "os/exec"

// marked needs Linux's /proc.
func marked(...*exec.Cmd) map[int]*exec.Cmd { return nil }

// Measure needs it too.
func Measure([]*exec.Cmd) map[*exec.Cmd]Usage { return nil }
