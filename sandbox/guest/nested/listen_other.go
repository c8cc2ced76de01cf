//go:build !linux

package nested

import (
	"context"
	"errors"
	"net"
)

func listenAhead(context.Context, string) (net.Listener, error) { return nil, errors.ErrUnsupported }
