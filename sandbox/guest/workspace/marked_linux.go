package workspace

import (
	"bytes"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// marked lists the processes that inherited a command's mark. That finds those whose parent died after they left its session.
func marked(cmd *exec.Cmd) []int {
	found := make(chan []int)
	go func() {
		// A box's root may not read another user's environment, so this thread becomes that user. It is never unlocked, and so is discarded.
		runtime.LockOSThread()
		if user := cmd.SysProcAttr.Credential; user != nil {
			_ = unix.Setfsgid(int(user.Gid))
			_ = unix.Setfsuid(int(user.Uid))
		}
		var ids []int
		mark := []byte(markOf(cmd) + "\x00")
		for _, p := range processes() {
			if environment, _ := os.ReadFile("/proc/" + strconv.Itoa(p.id) + "/environ"); len(mark) > 1 && bytes.Contains(environment, mark) {
				ids = append(ids, p.id)
			}
		}
		found <- ids
	}()
	return <-found
}

func markOf(cmd *exec.Cmd) (mark string) {
	for _, entry := range cmd.Env {
		if strings.HasPrefix(entry, markVariable) {
			mark = entry
		}
	}
	return mark
}
