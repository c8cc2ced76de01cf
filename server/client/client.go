// Package client is the editor's end of the protocol, for the terminal client and for tests.
package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"sync/atomic"

	"github.com/sourcegraph/jsonrpc2"

	"example.com/berth/schema"
)

// Listener takes what the server sends unasked.
type Listener struct {
	// Notified runs on the read loop, so notifications keep their order and come before the answers that follow them.
	Notified func(method string, params json.RawMessage)
	// Asked answers window/showMessageRequest, in a goroutine of its own. nil dismisses it.
	Asked func(schema.ShowMessageRequestParams) *schema.MessageAction
}

// Client is a connection to a server.
type Client struct {
	conn   *jsonrpc2.Conn
	lastID atomic.Uint64
}

// New speaks to the server at the other end of transport.
func New(transport io.ReadWriteCloser, listener Listener) *Client {
	stream := jsonrpc2.NewBufferedStream(transport, jsonrpc2.VSCodeObjectCodec{})
	return &Client{conn: jsonrpc2.NewConn(context.Background(), stream, listener, jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))}
}

// Handle implements jsonrpc2.Handler.
func (l Listener) Handle(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) {
	var params json.RawMessage
	if request.Params != nil {
		params = *request.Params
	}
	if request.Notif {
		l.Notified(request.Method, params)
		return
	}
	go func() {
		var question schema.ShowMessageRequestParams
		var chosen *schema.MessageAction
		if request.Method == schema.ShowMessageRequest.Name && json.Unmarshal(params, &question) == nil {
			chosen = l.Asked(question)
		}
		_ = conn.Reply(ctx, request.ID, chosen)
	}()
}

// Call sends a request and waits for its answer.
func Call[P, R any](ctx context.Context, c *Client, method schema.Method[P, R], params P) (result R, err error) {
	err = c.CallRaw(ctx, method.Name, params, &result)
	return result, err
}

// CallRaw is Call for any method. When ctx ends it cancels the request but still waits,
// because the answer says whether the request had its effect. A failure is a *schema.Error.
func (c *Client) CallRaw(ctx context.Context, method string, params, result any) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	encoded, err := schema.Encode(params)
	if err != nil {
		return err
	}
	id := jsonrpc2.ID{Num: c.lastID.Add(1)}
	reply, err := c.conn.DispatchCall(ctx, method, json.RawMessage(encoded), jsonrpc2.PickID(id))
	if err == nil {
		defer context.AfterFunc(ctx, func() { _ = c.Notify(schema.CancelRequest.Name, map[string]any{"id": id}) })()
		err = reply.Wait(context.WithoutCancel(ctx), result)
	}
	refusal, ok := errors.AsType[*jsonrpc2.Error](err)
	if !ok {
		return err
	}
	failure := schema.Errorf(schema.KindFailed, "%s", refusal.Message)
	if refusal.Data != nil {
		_ = json.Unmarshal(*refusal.Data, &failure.ErrorData)
	}
	return failure
}

// Notify sends a notification.
func (c *Client) Notify(method string, params any) error {
	return c.conn.Notify(context.Background(), method, params)
}

// Done is closed when the server's output has ended.
func (c *Client) Done() <-chan struct{} { return c.conn.DisconnectNotify() }

// Pipes joins a server's output and input into a transport. Closing it closes both.
func Pipes(from io.ReadCloser, to io.WriteCloser) io.ReadWriteCloser { return pipes{from, to} }

type pipes struct {
	io.ReadCloser
	io.WriteCloser
}

func (p pipes) Close() error { return errors.Join(p.WriteCloser.Close(), p.ReadCloser.Close()) }
