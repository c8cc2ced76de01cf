package handlers

import (
	"context"

	"example.com/berth/sandbox/agents"
	"example.com/berth/schema"
)

func (h *Handlers) registerEnvironments() {
	handle(h, schema.EnvironmentList, func(ctx context.Context, _ schema.Empty) (result schema.Environments, _ error) {
		for _, environment := range h.sandbox.Runtimes {
			probed := environment.Probe(ctx)
			probed.Lacks = environment.Lacks()
			result.Environments = append(result.Environments, probed)
		}
		return result, ctx.Err()
	})
	handle(h, schema.EnvironmentPrepare, h.prepare)
}

func (h *Handlers) prepare(ctx context.Context, params schema.PrepareParams) (prepared schema.Prepared, err error) {
	environment, err := h.sandbox.Runtime(params.Environment)
	if err != nil {
		return prepared, err
	}
	var agent agents.Agent
	if params.Agent != "" {
		if agent, err = h.findAgent(params.Agent); err != nil {
			return prepared, err
		}
	}
	prepared.Image, err = environment.Prepare(ctx, agent.Package)
	return prepared, err
}
