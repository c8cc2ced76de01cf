//go:build unix

package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// resizes tells when the terminal's size may have changed.
func resizes(ctx context.Context) <-chan os.Signal {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	context.AfterFunc(ctx, func() { signal.Stop(resized) })
	return resized
}
