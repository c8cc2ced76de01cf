//go:build longwaits

package servertest

import (
	"context"
	"fmt"
	"testing"
	"time"

	"example.com/berth/schema"
	"example.com/berth/server/client"
)

// ownCutOff is after how many seconds each agent gives up an MCP call, unless it is configured otherwise.
var ownCutOff = map[string]int{"claude": 1800, "codex": 300, "opencode": 60, "gemini": 600}

func TestAWaitOutlastsEachAgentsOwnCutOff(t *testing.T) {
	eachRealAgent(t, func(t *testing.T, w *World, agent realAgent) {
		e := w.Editor()
		model := connectReal(e, agent.id)
		s := e.Create(schema.CreateParams{Agent: agent.id})
		turn := s.Start(model.Script("Wait for it",
			agent.mcp("berth", "shell_start", object{"command": fmt.Sprintf("sleep %d; echo slept $((6 * 7))", ownCutOff[agent.id]+30)}),
			agent.mcp("berth", "wait", object{"timeoutSeconds": 3600, "finished": []string{"sh-1"}}),
			agent.mcp("berth", "shell_read", object{"shellId": "sh-1"}),
			reply{Text: "Done."}))
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		outcome, err := client.Call(ctx, e.Client, schema.TurnWait, schema.TurnParams{SessionID: s.ID, TurnID: turn})
		w.must(err)
		equal(t, outcome.StopReason, schema.StopEndTurn)
		// A wait that was cut short would be followed by a read that is too early.
		contains(t, lastRequest(model).Body, "slept 42")
	})
}
