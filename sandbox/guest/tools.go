package guest

import (
	"context"
	"errors"

	"example.com/berth/sandbox/guest/tools"
	"example.com/berth/sandbox/link"
	"example.com/berth/schema"
)

// serveTools lists the built-in MCP servers, and the tools of each.
func (g *guest) serveTools(ctx context.Context) error {
	return errors.Join(
		g.tools.Serve(ctx, link.BerthTools, // one tools.Set a line
			tools.PullRequests(g.workspace),
		),
	)
}

func (g *guest) runTurn(ctx context.Context, prompt link.Prompt) schema.TurnOutcome {
	defer g.tools.BeginTurn(ctx)()
	return g.agent.runTurn(ctx, prompt)
}
