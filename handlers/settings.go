package handlers

import (
	"context"

	"example.com/berth/schema"
)

func (h *Handlers) registerSettings() {
	handle(h, schema.SettingsGet, func(context.Context, schema.Empty) (result schema.SettingsResult, err error) {
		result.Settings, err = h.sandbox.Home.Settings()
		return result, err
	})
	handle(h, schema.SettingsUpdate, func(ctx context.Context, params schema.SettingsPatch) (result schema.SettingsResult, err error) {
		result.Settings, err = h.sandbox.Home.UpdateSettings(ctx, params.Settings)
		return result, err
	}).Order = Exclusive
}
