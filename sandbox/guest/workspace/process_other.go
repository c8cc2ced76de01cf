//go:build !unix

package workspace

import (
	"os"
	"os/exec"
)

// Boxes are Linux. This file only lets the one binary build for a Windows host.

func (*Workspace) runAsAgent(*exec.Cmd) {}

// KillTree kills the process alone.
func KillTree(leader int) {
	if process, err := os.FindProcess(leader); err == nil {
		_ = process.Kill()
	}
}
