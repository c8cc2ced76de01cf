//go:build unix

package workspace

import (
	"bytes"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

func (w *Workspace) runAsAgent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if !w.isGuestsUser() {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(w.UID), Gid: uint32(w.GID)}
	}
}

// KillTree kills a process made by Command, all in its session, and their descendants in other sessions.
func KillTree(leader int) {
	// Each is stopped first, so that none can fork or be orphaned between the listing and the kill.
	_ = syscall.Kill(-leader, syscall.SIGSTOP)
	doomed := map[int]bool{leader: true}
	for grew := true; grew; {
		grew = false
		for _, p := range processes() {
			if !doomed[p.id] && (doomed[p.parent] || doomed[p.session]) {
				_ = syscall.Kill(p.id, syscall.SIGSTOP)
				doomed[p.id], grew = true, true
			}
		}
	}
	for id := range doomed {
		_ = syscall.Kill(id, syscall.SIGKILL)
	}
	_ = syscall.Kill(-leader, syscall.SIGKILL)
}

type process struct{ id, parent, session, ticks, pages int }

func processIDs() (ids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

func processes() []process {
	var all []process
	for _, id := range processIDs() {
		stat, _ := os.ReadFile("/proc/" + strconv.Itoa(id) + "/stat")
		// The name, which is the second field, may hold anything.
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) < 22 {
			continue
		}
		field := func(numberInManual int) int {
			value, _ := strconv.Atoi(string(fields[numberInManual-3]))
			return value
		}
		all = append(all, process{id: id, parent: field(4), session: field(6), ticks: field(14) + field(15) + field(16) + field(17), pages: field(24)})
	}
	return all
}
