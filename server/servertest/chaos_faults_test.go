//go:build chaos && linux

package servertest

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// strike counts only the faults that found their victim.
func (c *chaos) strike(t *testing.T, random *rand.Rand) map[string]int {
	caused, began := map[string]int{}, time.Now()
	var lasting, diskFull sync.WaitGroup
	defer lasting.Wait()
	defer diskFull.Wait()
	for n := 0; n < *chaosFaults; {
		if deadline, bounded := t.Deadline(); bounded && time.Until(deadline) < 10*time.Minute {
			t.Errorf("there was time for only %d faults", n)
			break
		}
		i, u, pause := random.IntN(len(c.servers)), c.users[random.IntN(len(c.users))], time.Duration(random.IntN(1500))*time.Millisecond
		fault := []string{"server", "agent", "guest", "gate", "disk", "reader"}[random.IntN(6)]
		if n%100 == 20 {
			fault = "engine"
		}
		work, hit := urge{server: i, pull: fault == "server" || random.IntN(3) == 0, busy: make(chan struct{})}, true
		if fault == "disk" {
			diskFull.Wait()
			c.fillDisk(&diskFull, pause)
		}
		u.urge(work)
		if !work.pull {
			time.Sleep(pause / 8)
		}
		switch fault {
		case "server":
			time.Sleep(pause / 100) // A pull takes some milliseconds.
			c.server(i).Kill()
			c.replaceServer(i)
		case "agent":
			if hit = c.docker("exec", u.box, "pkill", "-KILL", "-u", "agent"); hit {
				u.agentKills++
			}
		case "guest":
			hit = c.docker("kill", u.box)
		case "gate":
			hit = c.docker("kill", u.box+"-gate")
		case "engine":
			c.engine.stop()
			c.engine.start()
		case "reader":
			e := c.server(i)
			lasting.Go(func() {
				defer e.StopReading()()
				time.Sleep(pause)
			})
		}
		if hit {
			caused[fault]++
			if n++; n%50 == 0 {
				t.Logf("%d faults after %v", n, time.Since(began).Round(time.Second))
			}
		}
	}
	return caused
}

// urge waits until the user is at work, but not for one whom an earlier fault holds up.
func (u *chaosUser) urge(work urge) {
	impatient := time.After(5 * time.Second)
	select {
	case u.urged <- work:
		select {
		case <-work.busy:
		case <-impatient:
		}
	case <-impatient:
	}
}

func (c *chaos) docker(args ...string) bool {
	return c.Run(Command{Program: "docker", Args: args}).Code == 0
}

// emptyLog makes the database's next write need new space. Until then it would write over its old log.
const emptyLog = `import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=1).execute("PRAGMA wal_checkpoint(TRUNCATE)")`

// fillDisk leaves the state disk full while the next faults strike.
func (c *chaos) fillDisk(full *sync.WaitGroup, period time.Duration) {
	filler := filepath.Join(c.State, "filler")
	c.Run(Command{Program: "python3", Args: []string{"-c", emptyLog, filepath.Join(c.State, "berth.db")}})
	c.Run(Command{Program: "cp", Args: []string{"/dev/zero", filler}})
	full.Go(func() {
		time.Sleep(period)
		if err := os.Remove(filler); err != nil {
			c.T.Error(err)
		}
	})
}
