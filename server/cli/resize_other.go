//go:build !unix

package cli

import (
	"context"
	"time"
)

// resizes tells when the terminal's size may have changed. Windows has no signal for that.
func resizes(context.Context) <-chan time.Time { return time.Tick(time.Second) }
