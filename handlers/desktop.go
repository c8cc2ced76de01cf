package handlers

import (
	"context"

	"example.com/berth/schema"
)

func (h *Handlers) registerDesktop() {
	handle(h, schema.DesktopOpen, func(ctx context.Context, params schema.SessionParams) (view schema.DesktopView, err error) {
		view.URL, err = h.sandbox.OpenDesktop(ctx, params.SessionID)
		return view, err
	})
	handle(h, schema.FileSave, func(ctx context.Context, params schema.SaveFileParams) (schema.SavedFile, error) {
		return h.sandbox.SaveFile(ctx, params)
	})
}
