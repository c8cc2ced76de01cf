package guest

import (
	"context"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"sync"

	"example.com/berth/sandbox/guest/acp"
	"example.com/berth/sandbox/guest/workspace"
	"example.com/berth/sandbox/link"
	"example.com/berth/schema"
)

// supervisor runs turns on the agent, and starts it again whenever it has to.
type supervisor struct {
	workspace *workspace.Workspace
	recorder  *recorder
	questions *questions
	memory    *memory
	recap     *recap

	mu       sync.Mutex
	config   *link.GuestConfig
	closed   bool
	commands []schema.SlashCommand

	// turnstile is a lock that can be given up on. It guards the fields below.
	turnstile chan struct{}
	agent     *acp.Agent
	launched  link.Launch
}

func newSupervisor(w *workspace.Workspace, r *recorder, q *questions, m *memory, recap *recap) *supervisor {
	return &supervisor{workspace: w, recorder: r, questions: q, memory: m, recap: recap, turnstile: make(chan struct{}, 1)}
}

func (s *supervisor) configure(config link.GuestConfig) error {
	config.Stored = link.Position{}
	s.mu.Lock()
	defer s.mu.Unlock()
	if reflect.DeepEqual(s.config, &config) {
		return nil
	}
	if err := setUp(s.workspace, config); err != nil {
		return err
	}
	s.config = &config
	return nil
}

func (s *supervisor) launch() (link.Launch, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.config == nil || s.closed {
		return link.Launch{}, errStopping
	}
	return s.config.Agent, nil
}

// start serves link.StartAgent.
func (s *supervisor) start(ctx context.Context) (schema.AgentOffer, error) {
	agent, err := s.ready(ctx, false)
	if agent == nil {
		return schema.AgentOffer{}, err
	}
	return agent.Offer(), nil
}

// ready returns the running ACP agent, or nil for the shell agent. Only a turn that is about to start
// may replace an agent whose launch has changed, since otherwise one may be running.
func (s *supervisor) ready(ctx context.Context, forTurn bool) (*acp.Agent, error) {
	select {
	case s.turnstile <- struct{}{}:
		defer func() { <-s.turnstile }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	launch, err := s.launch()
	if err != nil || len(launch.Command) == 0 {
		return nil, err
	}
	if s.agent != nil {
		if s.agent.Alive() && (!forTurn || reflect.DeepEqual(launch, s.launched)) {
			return s.agent, nil
		}
		s.agent.Close()
	}
	conversation := s.memory.read().Conversation
	s.launched = launch
	s.agent, err = acp.Start(ctx, acp.Config{
		Launch: launch, Dir: s.workspace.Root, Conversation: conversation,
		Command: func(ctx context.Context) *exec.Cmd {
			cmd := s.workspace.Command(ctx, s.workspace.Root, launch.Command[0], launch.Command[1:]...)
			cmd.Env = append(cmd.Env, launch.Env...)
			return cmd
		},
		Started: sacrificeFirst,
		Record: func(ctx context.Context, event schema.Event) {
			s.recap.add(event)
			s.recorder.recordOutput(ctx, event)
		},
		Ask: s.questions.ask,
		Commands: func(commands []schema.SlashCommand) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.commands = commands
		},
	})
	if err != nil {
		return nil, err
	}
	if conversation != "" && !s.agent.Reloaded() {
		s.recorder.notice("The agent could not reload its own history, so it gets the transcript with the next prompt.")
		_ = s.memory.change(func(f *facts) { f.Conversation = "" })
	}
	return s.agent, nil
}

func (s *supervisor) runTurn(ctx context.Context, prompt link.Prompt) schema.TurnOutcome {
	killsBefore := oomKills()
	var outcome schema.TurnOutcome
	switch agent, err := s.ready(ctx, true); {
	case err != nil:
		outcome = failed(schema.CauseAgentError, "%s", schema.Explain(err))
	case agent == nil:
		outcome = s.runBash(ctx, prompt.Text)
	default:
		outcome = agent.Prompt(ctx, s.preamble(agent, prompt.Text), prompt)
	}
	switch {
	case oomKills() == killsBefore:
	case outcome.StopReason == schema.StopError:
		outcome = failed(schema.CauseOutOfMemory, "The box ran out of memory and a process was killed. %s\n%s", outOfMemoryAdvice, outcome.Text)
	default:
		s.recorder.notice("The box ran out of memory during this turn and a process was killed. %s", outOfMemoryAdvice)
	}
	return outcome
}

// preamble is what the agent must hear before a prompt. From here on the prompt counts as sent.
func (s *supervisor) preamble(agent *acp.Agent, prompt string) string {
	defer s.recap.add(schema.Event{Kind: schema.EventPrompt, Text: prompt})
	known := s.memory.read()
	// An agent knows a slash command only if it stands alone, so notes wait for the prompt after it.
	if known.Conversation == agent.Conversation() && (len(known.Notes) == 0 || s.isSlashCommand(prompt)) {
		return ""
	}
	var parts []string
	if known.Conversation != agent.Conversation() {
		if briefing := agent.Briefing(); briefing != "" {
			parts = append(parts, briefing)
		}
		if recap := s.recap.text(); recap != "" {
			parts = append(parts, "Your own history of this conversation was lost. This is its transcript so far:\n<transcript>\n"+recap+"\n</transcript>")
		}
	}
	_ = s.memory.change(func(f *facts) {
		parts = append(parts, f.Notes...)
		f.Conversation, f.Notes = agent.Conversation(), nil
	})
	return strings.Join(parts, "\n\n")
}

func (s *supervisor) slashCommands() schema.Commands {
	s.mu.Lock()
	defer s.mu.Unlock()
	return schema.Commands{Commands: s.commands}
}

func (s *supervisor) isSlashCommand(prompt string) bool {
	for word := range strings.FieldsSeq(prompt) {
		return slices.ContainsFunc(s.slashCommands().Commands, func(c schema.SlashCommand) bool { return "/"+c.Name == word })
	}
	return false
}

// close ends the agent for good.
func (s *supervisor) close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.turnstile <- struct{}{}
	defer func() { <-s.turnstile }()
	if s.agent != nil {
		s.agent.Close()
	}
}
