//go:build !linux

package workspace

import "os/exec"

// marked needs Linux's /proc.
func marked(*exec.Cmd) []int { return nil }
