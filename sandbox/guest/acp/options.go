package acp

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"example.com/berth/schema"
)

func isModel(option *sdk.SessionConfigOptionSelect) bool {
	return option.Id == "model" || (option.Category != nil && *option.Category == "model")
}

// applyChoices sets mode, model and options at every start: agents come back with what they last used, not what was chosen.
func (a *Agent) applyChoices(ctx context.Context, modes *sdk.SessionModeState) error {
	launch := a.config.Launch
	if launch.Mode != "" && modes != nil && string(modes.CurrentModeId) != launch.Mode {
		request := sdk.SetSessionModeRequest{SessionId: a.conversation, ModeId: sdk.SessionModeId(launch.Mode)}
		if err := a.conn.Call(ctx, sdk.AgentMethodSessionSetMode, request, nil); err != nil {
			return err
		}
	}
	// The model goes first, since options come and go with it.
	if launch.Model != "" {
		if err := a.choose(ctx, "model", launch.Model, isModel); err != nil {
			return err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(launch.Options)) {
		named := func(option *sdk.SessionConfigOptionSelect) bool { return string(option.Id) == id }
		if err := a.choose(ctx, id, launch.Options[id], named); err != nil {
			return err
		}
	}
	return nil
}

func (a *Agent) choose(ctx context.Context, name, value string, matches func(*sdk.SessionConfigOptionSelect) bool) error {
	offered := a.selects()
	i := slices.IndexFunc(offered, matches)
	if i < 0 {
		var ids []string
		for _, option := range offered {
			ids = append(ids, string(option.Id))
		}
		return schema.Errorf(schema.KindInvalidParams, "the agent has no option %q; it has %q", name, ids)
	}
	var changed sdk.SetSessionConfigOptionResponse
	err := a.conn.Call(ctx, sdk.AgentMethodSessionSetConfigOption, sdk.SetSessionConfigOptionRequest{
		ValueId: &sdk.SetSessionConfigOptionValueId{SessionId: a.conversation, ConfigId: offered[i].Id, Value: sdk.SessionConfigValueId(value)},
	}, &changed)
	if err != nil && a.Alive() && ctx.Err() == nil {
		var values []string
		for _, choice := range choices(offered[i]) {
			values = append(values, choice.Value)
		}
		return schema.Errorf(schema.KindInvalidParams, "the agent refused %s %q: %s", name, value, describe(err)).
			WithHint("It offers %s.", strings.Join(values, ", "))
	}
	if err != nil {
		return fmt.Errorf("choosing %s: %w", name, err)
	}
	a.setOptions(changed.ConfigOptions)
	return nil
}

func (a *Agent) setOptions(options []sdk.SessionConfigOption) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.options = options
}

// selects are all the options: without a capability that Berth does not claim, switches come as selects too.
func (a *Agent) selects() (selects []*sdk.SessionConfigOptionSelect) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, option := range a.options {
		if option.Select != nil {
			selects = append(selects, option.Select)
		}
	}
	return selects
}

// Offer is the agent's models and options.
func (a *Agent) Offer() (offer schema.AgentOffer) {
	for _, option := range a.selects() {
		if isModel(option) {
			offer.Models = choices(option)
			continue
		}
		offer.Options = append(offer.Options, schema.AgentOption{
			ID: string(option.Id), Name: option.Name, Description: orEmpty(option.Description), Choices: choices(option),
		})
	}
	return offer
}

func choices(option *sdk.SessionConfigOptionSelect) (all []schema.Choice) {
	groups := orEmpty(option.Options.Grouped)
	for _, group := range append(slices.Clip(groups), sdk.SessionConfigSelectGroup{Options: orEmpty(option.Options.Ungrouped)}) {
		for _, choice := range group.Options {
			all = append(all, schema.Choice{Value: string(choice.Value), Name: choice.Name, Description: orEmpty(choice.Description), Group: group.Name})
		}
	}
	return all
}

func orEmpty[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
