//go:build unix

package hostprocess

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAProcessIsReachedInALongDirectoryAndStopped(t *testing.T) {
	p := Process{Dir: filepath.Join(t.TempDir(), strings.Repeat("long ", 30)), Name: "sleeper"}
	check(t, p.Start(exec.Command("sleep", "60")))
	defer func() { _ = p.Stop(t.Context()) }()
	check(t, p.Start(exec.Command("false")))
	check(t, WithShortPath(filepath.Join(p.Dir, "s"), func(path string) error {
		listener, err := net.Listen("unix", path)
		if err == nil {
			listener.(*net.UnixListener).SetUnlinkOnClose(false)
			t.Cleanup(func() { listener.Close() })
		}
		return err
	}))
	conn, err := p.Dial(t.Context(), "s")
	check(t, err)
	conn.Close()
	if !p.Alive() {
		t.Fatal("not alive")
	}
	check(t, p.Stop(t.Context()))
	if p.Alive() {
		t.Fatal("alive after Stop")
	}
}

func TestAnEndedProcessIsQuotedAndItsIDIsNotTrusted(t *testing.T) {
	t.Setenv("AMBIENT", "leaked")
	p, other := Process{Dir: t.TempDir(), Name: "gate"}, Process{Dir: t.TempDir(), Name: "other"}
	check(t, p.Start(exec.Command("sh", "-c", `echo "no luck$AMBIENT" >&2`)))
	if _, err := p.Dial(t.Context(), "s"); err == nil || err.Error() != `the gate is not running; it said "no luck"` {
		t.Fatal(err)
	}
	sleep := exec.Command("sleep", "60")
	check(t, other.Start(sleep))
	defer func() { _ = other.Stop(t.Context()) }()
	check(t, os.WriteFile(p.file("pid"), []byte(strconv.Itoa(sleep.Process.Pid)), 0o600))
	check(t, p.Stop(t.Context()))
	if !other.Alive() {
		t.Fatal("a process that reused the id was ended")
	}
}
