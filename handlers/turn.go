package handlers

import (
	"context"
	"strings"

	"example.com/berth/schema"
)

// maxPrompt keeps a prompt, however it is escaped, within one message of the link.
const maxPrompt = 4 << 20

func (h *Handlers) registerTurns() {
	start := handle(h, schema.TurnStart, h.startTurn)
	start.Order, start.Finishes = InSession, true
	handle(h, schema.TurnWait, func(ctx context.Context, params schema.TurnParams) (schema.TurnOutcome, error) {
		return h.sandbox.WaitTurn(ctx, params.SessionID, params.TurnID)
	})
	handle(h, schema.TurnCancel, h.cancelTurn).Order = InSession
	handle(h, schema.QuestionAnswer, func(ctx context.Context, params schema.AnswerParams) (schema.Empty, error) {
		return schema.Empty{}, h.sandbox.Answer(ctx, params.SessionID, params.Answer)
	})
}

func checkPromptSize(prompt string) error {
	if len(prompt) > maxPrompt {
		return schema.Errorf(schema.KindLimitExceeded, "the prompt takes %d bytes; the limit is 4 MiB", len(prompt)).
			WithHint("Put the long part in a file of a repository, and name that.")
	}
	return nil
}

func (h *Handlers) startTurn(ctx context.Context, params schema.TurnStartParams) (started schema.TurnStarted, err error) {
	if strings.TrimSpace(params.Prompt) == "" {
		return started, invalid(`"prompt" is empty`)
	}
	if err := checkPromptSize(params.Prompt); err != nil {
		return started, err
	}
	started.TurnID, err = h.sandbox.StartTurn(ctx, params.SessionID, params.Prompt)
	return started, err
}

func (h *Handlers) cancelTurn(ctx context.Context, params schema.CancelTurnParams) (schema.Empty, error) {
	cancelled, err := h.sandbox.CancelTurn(ctx, params.SessionID, params.TurnID)
	if err == nil && !cancelled {
		yield(ctx)
		h.show(schema.MessageInfo, "There was no turn to cancel.")
	}
	return schema.Empty{}, err
}
