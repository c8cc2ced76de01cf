package servertest

import (
	"strings"
	"testing"

	"example.com/berth/schema"
)

func TestOptionsChangeWithoutARestartAndNeverDuringATurn(t *testing.T) {
	s := scripted(parallelWorld(t).Editor(), schema.CreateParams{})
	report := step{"sh": `echo "$MODEL $EFFORT in $PPID"`}
	s.Say(script(report))
	process := strings.TrimPrefix(toolOutput(s), "small low")

	turn := s.Start(script(step{"text": "begun"}, step{"sh": Blocked}, report))
	s.AwaitText("begun")
	choose(s, map[string]string{"model": "large", "options.effort": "high"})
	s.Release()
	s.Finish(turn)
	lacks(t, toolOutput(s), "large")
	s.Say(script(report))
	contains(t, toolOutput(s), "large high"+process)
	contains(t, s.Notices(), "Model is Large", "Effort is High")
	equal(t, s.Get().Options, map[string]string{"effort": "high"})

	choose(s, map[string]string{"options.effort": ""})
	s.Say(script(report))
	contains(t, toolOutput(s), "large low"+process)
	contains(t, s.succeed(s.Berth("", "agents", "scripted")), "--model large", "--option effort=high")
}

func TestClaudesAliasesOptionsAndWholeContextWindow(t *testing.T) {
	e := parallelWorld(t).Editor()
	keepOffline(e)
	api := connectClaude(e)
	s := e.Create(schema.CreateParams{Agent: "claude", Model: "opus", Options: schema.Object{"effort": "low"}})
	offered := func() (values []string) {
		for _, choice := range listed(e, "claude").Models {
			values = append(values, choice.Value)
		}
		return values
	}
	equal(t, offered(), []string{"default", "opus", "sonnet", "haiku", "fable"})
	for _, model := range []string{"opus", "sonnet", "fable"} {
		choose(s, map[string]string{"model": model})
		s.Say("Hello")
		contains(t, lastRequest(api).Model, model)
		contains(t, lastRequest(api).Body, `"effort":"low"`)
		var window int64
		for _, event := range s.EventsOf(schema.EventUsage) {
			if event.Usage.ContextSize > 0 {
				window = event.Usage.ContextSize
			}
		}
		equal(t, window, 1_000_000)
	}

	configure(e, schema.Object{"claudeModels": []string{"fable", "claude-haiku-4-5"}})
	equal(t, offered(), []string{"default", "fable", "claude-haiku-4-5"})
	choose(s, map[string]string{"model": "claude-haiku-4-5"})
	contains(t, s.Notices(), `An option was left as it is: the agent has no option "effort"`)
	s.Say("Hello")
	contains(t, lastRequest(api).Model, "claude-haiku-4-5")
}
