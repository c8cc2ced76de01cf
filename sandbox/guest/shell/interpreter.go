package shell

import (
	"errors"
	"os/exec"

	"example.com/berth/sandbox/guest/workspace"
)

// noPager is there because a pager would wait for a key that the agent does not know to press.
var noPager = []string{"PAGER=cat", "GIT_PAGER=cat"}

// interpreter is the program behind a shell. It reports the end of a command apart from its output.
type interpreter interface {
	command() *exec.Cmd
	// ended is closed when the process has.
	ended() <-chan struct{}
	// run returns once the whole command has been read, so that an interrupt cannot cut it in two.
	run(command string, lastStatus int, endToken string, ended func(status int)) error
	// askAgain follows an interrupt after which no end was reported.
	askAgain(endToken string)
	killTree()
	// close ends all that the shell started.
	close()
}

// Language names what the shells speak.
func (m *Manager) Language() string {
	if m.config.PowerShell != "" {
		return "PowerShell"
	}
	return "bash"
}

func (m *Manager) startInterpreter(dir string, streams streams) (interpreter, error) {
	if m.config.PowerShell != "" {
		return startPowerShell(m.config, dir, streams)
	}
	if streams, ok := streams.(descriptors); ok {
		return startBash(m.config.Workspace, dir, streams)
	}
	return nil, errors.New("this system cannot run bash as a lasting shell")
}

// process is a started interpreter.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

func watch(cmd *exec.Cmd) process {
	p := process{cmd: cmd, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	return p
}

func (p process) command() *exec.Cmd     { return p.cmd }
func (p process) ended() <-chan struct{} { return p.exited }
func (p process) killTree()              { workspace.Kill(p.cmd) }
