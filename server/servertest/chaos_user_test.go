//go:build chaos && linux

package servertest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/berth/schema"
)

// chaosUser works in one session and one folder.
type chaosUser struct {
	Session
	folder, box string
	// acknowledged has the number of each prompt that got a turn's id.
	acknowledged map[string]int
	edits        string
	agentKills   int
	urged        chan urge
}

// urge has a user act now, so that the next fault finds them at work. Twenty who never rest would need more processors.
type urge struct {
	server int
	pull   bool
	// busy is closed when the turn or the pull is under way, or will not be.
	busy chan struct{}
}

func agentsFileName(n int) string { return fmt.Sprint("file", n%3) }

// agentsFile is large enough for a torn write to show.
func agentsFile(n int) string { return fmt.Sprintf("%100000d\n", n) }

func (u *chaosUser) prompt(n int) string {
	command := fmt.Sprintf(`echo %[1]d >> .ran; printf '%%100000s\n' %[1]d > .new && mv .new app/%[2]s
		git -C app show HEAD:shared | { read -r; echo "agent %[1]d"; cat; } > .new && mv .new app/shared; sleep 0.6`, n, agentsFileName(n))
	if u.Info.Agent == "shell" {
		return fmt.Sprintf("set -eo pipefail; %s; echo done %d", command, n)
	}
	return script(step{"sh": "bash -eo pipefail <<'END'\n" + command + "\nEND"}, step{"text": fmt.Sprintln("done", n)})
}

// work ignores every refusal, as the faults cause many. What was acknowledged is checked afterwards.
func (c *chaos) work(ctx context.Context, u *chaosUser, random *rand.Rand) {
	for n := 0; ; n++ {
		next := urge{server: random.IntN(len(c.servers)), pull: random.IntN(3) == 0, busy: make(chan struct{})}
		select {
		case <-ctx.Done():
			return
		case next = <-u.urged:
		case <-time.After(time.Duration(random.IntN(100*len(c.users)*len(c.users)+400)) * time.Millisecond):
		}
		e := c.server(next.server)
		var plan schema.ChangePlan
		err := c.startTurn(e, u, n)
		if err == nil && next.pull {
			plan, err = c.editAndPlan(e, u, n)
		}
		close(next.busy)
		if err == nil && next.pull {
			c.pulls.Add(1)
			if _, err = Try(e, schema.PullApply, schema.PullApplyParams{PlanID: plan.PlanID, Merge: true}); err != nil {
				c.failedPulls.Add(1)
			}
		}
		if err != nil && (strings.Contains(err.Error(), "is full") || strings.Contains(err.Error(), "no space left")) {
			c.diskRefusals.Add(1)
		}
	}
}

func (c *chaos) startTurn(e *Editor, u *chaosUser, n int) error {
	params := schema.TurnStartParams{SessionID: u.ID, Prompt: u.prompt(n)}
	turn, err := Try(e, schema.TurnStart, params)
	if schema.IsKind(err, schema.KindNotRunning) {
		if _, err = Try(e, schema.SessionResume, u.Params()); err == nil {
			turn, err = Try(e, schema.TurnStart, params)
		}
	}
	if err == nil {
		u.acknowledged[turn.TurnID] = n
	}
	return err
}

func (c *chaos) editAndPlan(e *Editor, u *chaosUser, n int) (schema.ChangePlan, error) {
	file, err := os.OpenFile(filepath.Join(u.folder, "shared"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		c.T.Errorf("the user's file is gone: %v", err)
		return schema.ChangePlan{}, err
	}
	u.edits += fmt.Sprintln("edit", n)
	_, _ = fmt.Fprintln(file, "edit", n)
	_ = file.Close()
	return Try(e, schema.PullPlan, schema.PullPlanParams{SessionID: u.ID})
}
