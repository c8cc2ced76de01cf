package qemu

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"unicode"
)

const tailBytes = 1500

// tail keeps the end of a program's output.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, data[max(0, len(data)-tailBytes):]...)
	t.kept = t.kept[max(0, len(t.kept)-tailBytes):]
	return len(data), nil
}

// String holds nothing that could command a terminal.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if r != '\n' && !unicode.IsGraphic(r) {
			return -1
		}
		return r
	}, string(t.kept)))
}

// explain adds the output to the program's failure, if it failed.
func (t *tail) explain(ctx context.Context, err error) error {
	switch text := t.String(); {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil && text != "":
		return fmt.Errorf("%s (%w)", text, err)
	}
	return err
}
