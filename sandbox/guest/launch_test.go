package guest

import (
	"encoding/json"
	"strings"
	"testing"

	"example.com/berth/schema"
)

func TestALoginInTheBoxIsHiddenInEachTextOfAnEvent(t *testing.T) {
	const key = "made-up-key"
	shown, _ := json.Marshal(launched{login: "KEY=" + key}.hide(schema.Event{
		Text: key, Plan: []schema.PlanStep{{Text: key}},
		Tool: &schema.ToolCall{Title: key, Input: key, Output: key, Edits: []schema.ToolEdit{{OldText: key, NewText: key}}},
	}))
	if strings.Count(string(shown), "[credential]") != 7 {
		t.Errorf("got %s", shown)
	}
}
