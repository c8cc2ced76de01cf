// Package workspace is the agent's view of the box: its directory, its user and its environment.
package workspace

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"
)

// Workspace runs programs and makes files as the agent. The guest itself is root.
type Workspace struct {
	// Root holds one directory for each repository.
	Root     string
	Home     string
	UID, GID int

	mu  sync.Mutex
	env []string
}

// SetEnv sets the environment of every later Command.
func (w *Workspace) SetEnv(env []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.env = slices.Clone(env)
}

// Command makes a command that runs as the agent, in dir and in a process group of its own.
// Ending ctx kills it and its descendants.
func (w *Workspace) Command(ctx context.Context, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	w.mu.Lock()
	cmd.Env = append(slices.Clone(w.env), "HOME="+w.Home)
	w.mu.Unlock()
	w.runAsAgent(cmd)
	cmd.Cancel = func() error {
		KillTree(cmd.Process.Pid)
		return nil
	}
	cmd.WaitDelay = 2 * time.Second
	return cmd
}

// Own gives a file, directory or link that the guest made to the agent.
func (w *Workspace) Own(path string) error {
	if w.isGuestsUser() {
		return nil
	}
	return os.Lchown(path, w.UID, w.GID)
}

func (w *Workspace) isGuestsUser() bool { return w.UID == os.Getuid() }
