//go:build !linux

package inside

import (
	"context"
	"errors"
)

// Init is InitCommand.
func Init([]string) error { return errors.ErrUnsupported }

// Guest is GuestCommand.
func Guest(context.Context, []string) error { return errors.ErrUnsupported }
