package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"example.com/berth/schema"
)

var errClientGone = errors.New("the client has gone")

// client sends to the editor. It implements handlers.Client.
type client struct {
	frames frameWriter
	// gone is closed when no reply can come any more.
	gone chan struct{}

	mu      sync.Mutex
	lastID  int
	pending map[string]chan message
}

func (c *client) Notify(method string, params any) error { return c.send(nil, method, params) }

func (c *client) send(id json.RawMessage, method string, params any) error {
	encoded, err := schema.Encode(params)
	if err != nil {
		return err
	}
	return c.frames.write(encode(message{ID: id, Method: method, Params: encoded}))
}

func (c *client) Request(ctx context.Context, method string, params, result any) error {
	replies := make(chan message, 1)
	c.mu.Lock()
	c.lastID++
	id := strconv.Itoa(c.lastID)
	c.pending[id] = replies
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.pending, id)
	}()
	if err := c.send(json.RawMessage(id), method, params); err != nil {
		return err
	}
	select {
	case reply := <-replies:
		if reply.Error != nil {
			return fmt.Errorf("the client refused %s: %s", method, reply.Error.Message)
		}
		return json.Unmarshal(reply.Result, result)
	case <-c.gone:
		return errClientGone
	case <-ctx.Done():
		_ = c.Notify(schema.CancelRequest.Name, schema.CancelParams{ID: json.RawMessage(id)})
		return ctx.Err()
	}
}

// receive takes the reply to a Request. One that comes too late is dropped.
func (c *client) receive(reply message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if replies := c.pending[string(reply.ID)]; replies != nil {
		delete(c.pending, string(reply.ID))
		replies <- reply
	}
}
