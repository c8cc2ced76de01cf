//go:build chaos

package servertest

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"example.com/berth/sandbox/sandboxtest"
	"example.com/berth/schema"
)

var (
	chaosSeed     = flag.Uint64("chaos.seed", 1, "picks the faults and their order")
	chaosFaults   = flag.Int("chaos.faults", 500, "how many faults to cause")
	chaosSessions = flag.Int("chaos.sessions", 20, "how many sessions to run")
)

// chaos has users prompt, edit and pull through three servers while faults strike. The pauses pace the faults:
// nothing is asserted about time.
type chaos struct {
	*World
	engine *chaosEngine
	users  []*chaosUser

	mu      sync.Mutex
	servers [3]*Editor
}

// chaosUser works in one session and one folder.
type chaosUser struct {
	Session
	folder, box string
	// acknowledged has the number of each prompt that got a turn's id.
	acknowledged map[string]int
	edits        string
}

func TestChaos(t *testing.T) {
	w := NewWorld(t)
	c := &chaos{World: w, engine: startChaosEngine(w)}
	w.must(os.Mkdir(w.State, 0o700))
	w.must(syscall.Mount("tmpfs", w.State, "tmpfs", 0, "size=128m,mode=0700"))
	t.Cleanup(func() {
		w.close()
		w.must(syscall.Unmount(w.State, syscall.MNT_DETACH))
	})
	first := w.Editor()
	addAgent(first, "scripted", sandboxtest.AgentCommand()...)
	for i := range *chaosSessions {
		u := &chaosUser{folder: w.Repo(fmt.Sprint(i, "/app"), map[string]string{"shared": "agent\n\n\n\nuser\n"}), acknowledged: map[string]int{}}
		u.Session = first.Create(schema.CreateParams{Agent: []string{"shell", "scripted"}[i%2], Repositories: Folders(u.folder)})
		u.box = u.Box()
		c.users = append(c.users, u)
	}
	first.Quit()
	for i := range c.servers {
		c.replaceServer(i)
	}

	working, stop := context.WithCancel(t.Context())
	var users sync.WaitGroup
	for i, u := range c.users {
		users.Go(func() { c.work(working, u, rand.New(rand.NewPCG(*chaosSeed, uint64(i)+1))) })
	}
	caused := c.strike(rand.New(rand.NewPCG(*chaosSeed, 0)))
	stop()
	users.Wait()

	outcomes := map[string]int{}
	for _, u := range c.users {
		u.Session = u.In(c.server(0))
		c.checkTranscript(u, outcomes)
		c.checkFolder(u)
	}
	t.Logf("faults: %v\nturns: %v", caused, outcomes)
	if outcomes["end_turn"] <= len(c.users) {
		t.Error("no turn succeeded among the faults, so nothing was shown")
	}
	c.checkLeaks()
}

func (c *chaos) server(i int) *Editor {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.servers[i]
}

func (c *chaos) replaceServer(i int) {
	var e *Editor
	c.Eventually("a server starts", func() bool { // which it may not on a full disk
		e = c.Spawn()
		_, err := Try(e, schema.Initialize, schema.InitializeParams{})
		if err != nil {
			e.Kill()
		}
		return err == nil
	})
	for _, u := range c.users {
		_, _ = Try(e, schema.SessionSubscribe, schema.SubscribeParams{SessionID: u.ID})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.servers[i] = e
}

func (c *chaos) strike(random *rand.Rand) map[string]int {
	docker := func(args ...string) { c.Run(Command{Program: "docker", Args: args}) }
	caused := map[string]int{}
	var lasting sync.WaitGroup
	for n := range *chaosFaults {
		time.Sleep(time.Duration(random.IntN(700)) * time.Millisecond)
		i, u, pause := random.IntN(len(c.servers)), c.users[random.IntN(len(c.users))], time.Duration(random.IntN(1500))*time.Millisecond
		fault := []string{"server", "agent", "guest", "gate", "disk", "reader"}[random.IntN(6)]
		if n%100 == 20 {
			fault = "engine"
		}
		switch caused[fault]++; fault {
		case "server":
			c.server(i).Kill()
			c.replaceServer(i)
		case "agent":
			docker("exec", u.box, "pkill", "-KILL", "-u", "agent")
		case "guest":
			docker("kill", u.box)
		case "gate":
			docker("kill", u.box+"-gate")
		case "engine":
			c.engine.stop()
			c.engine.start()
		case "disk":
			filler := filepath.Join(c.State, "filler")
			c.Run(Command{Program: "cp", Args: []string{"/dev/zero", filler}})
			time.Sleep(pause)
			c.must(os.Remove(filler))
		case "reader":
			e := c.server(i)
			lasting.Go(func() {
				defer e.StopReading()()
				time.Sleep(pause)
			})
		}
	}
	lasting.Wait()
	return caused
}

// agentsFile is large enough for a torn write to show.
func agentsFile(n int) string { return strings.Repeat(" ", 99_999) + fmt.Sprintln(n%10) }

func (u *chaosUser) prompt(n int) string {
	command := fmt.Sprintf(`echo %[1]d >> .ran; printf '%%100000s\n' %[2]d > .new && mv .new app/file%[2]d
		git -C app show HEAD:shared | { read -r; echo "agent %[1]d"; cat; } > .new && mv .new app/shared; sleep 0.3`, n, n%10)
	if u.Info.Agent == "shell" {
		return fmt.Sprintf("set -eo pipefail; %s; echo done %d", command, n)
	}
	return script(step{"sh": "bash -eo pipefail <<'END'\n" + command + "\nEND"}, step{"text": fmt.Sprintln("done", n)})
}

// work ignores every refusal, as the faults cause many. What was acknowledged is checked afterwards.
func (c *chaos) work(ctx context.Context, u *chaosUser, random *rand.Rand) {
	for n := 0; ctx.Err() == nil; n++ {
		time.Sleep(time.Duration(random.IntN(40*len(c.users)*len(c.users)+400)) * time.Millisecond)
		e := c.server(random.IntN(len(c.servers)))
		turn, err := Try(e, schema.TurnStart, schema.TurnStartParams{SessionID: u.ID, Prompt: u.prompt(n)})
		if err != nil {
			_, _ = Try(e, schema.SessionResume, u.Params())
			continue
		}
		if u.acknowledged[turn.TurnID] = n; random.IntN(3) > 0 {
			continue
		}
		file, err := os.OpenFile(filepath.Join(u.folder, "shared"), os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			c.T.Errorf("the user's file is gone: %v", err)
			return
		}
		u.edits += fmt.Sprintln("edit", n)
		_, _ = fmt.Fprintln(file, "edit", n)
		_ = file.Close()
		if plan, err := Try(e, schema.PullPlan, schema.PullPlanParams{SessionID: u.ID}); err == nil {
			_, _ = Try(e, schema.PullApply, schema.PullApplyParams{PlanID: plan.PlanID, Merge: true})
		}
	}
}
