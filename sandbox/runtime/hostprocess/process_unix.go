//go:build unix

package hostprocess

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// Alive reports whether the program runs.
func (p Process) Alive() bool {
	lock, err := os.Open(p.file("lock"))
	if err != nil {
		return false
	}
	defer lock.Close()
	err = syscall.Flock(int(lock.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_UN)
	return errors.Is(err, syscall.EWOULDBLOCK)
}

func (p Process) detach(cmd *exec.Cmd) error {
	// A new file, on which nobody who asks whether it is alive holds a lock.
	lock, err := os.OpenFile(p.file("lock~"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return err
	}
	if err := os.Rename(lock.Name(), p.file("lock")); err != nil {
		return err
	}
	KeepDescriptors()
	// The process writes its own id, so that a server that dies now leaves none that cannot be found.
	cmd.Args = append([]string{"sh", "-c", `echo $$ >"$0" && exec "$@"`, p.Name + ".pid", cmd.Path}, cmd.Args[1:]...)
	cmd.Path = "/bin/sh"
	cmd.ExtraFiles = append(cmd.ExtraFiles, lock)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd.Start()
}

// KeepDescriptors keeps what this process has inherited from the programs that it starts.
func KeepDescriptors() {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		if fd, _ := strconv.Atoi(entry.Name()); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}

func end(pid int, force bool) {
	signal := syscall.SIGTERM
	if force {
		signal = syscall.SIGKILL
	}
	_ = syscall.Kill(-pid, signal)
}
