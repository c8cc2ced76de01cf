package gate

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"example.com/berth/sandbox/link"
)

// carrierPatience is how long a request for the user's machine waits for a server, such as while an editor restarts.
const carrierPatience = time.Minute

// dialConfigured reaches a route's upstream. The user named it, so any address is allowed.
func (g *Gate) dialConfigured(ctx context.Context, address string) (net.Conn, error) {
	if host, _, _ := net.SplitHostPort(address); !link.IsLoopback(host) {
		return g.network.Dial(ctx, address)
	}
	patience, cancel := context.WithTimeout(ctx, carrierPatience)
	defer cancel()
	for {
		servers, changed := g.carriers.list()
		var refusal error
		for _, server := range servers {
			conn, err := tunnel(patience, server, address)
			if err == nil {
				return conn, nil
			}
			if !errors.Is(err, link.ErrLost) {
				refusal = errors.Join(refusal, err)
			}
		}
		if refusal != nil {
			return nil, refusal
		}
		select {
		case <-changed:
		case <-patience.Done():
			return nil, fmt.Errorf("%s is on your machine, which the box reaches only while an editor or `berth log -f` is open", address)
		}
	}
}

func tunnel(ctx context.Context, server *link.Conn, address string) (net.Conn, error) {
	stream, err := link.Tunnel.Open(context.WithoutCancel(ctx), server, address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	if err := stream.Receive(&link.None{}); err != nil {
		_ = stream.Close()
		return nil, err
	}
	near, far := net.Pipe()
	go link.Splice(stream, far)
	return near, nil
}

// carriers are the attached servers, oldest first: an editor's server outlasts a terminal command's.
type carriers struct {
	mu      sync.Mutex
	conns   []*link.Conn
	changed chan struct{}
}

func (c *carriers) add(conn *link.Conn) (remove func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.conns = append(c.conns, conn)
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.conns = slices.DeleteFunc(c.conns, func(other *link.Conn) bool { return other == conn })
	}
}

// list returns the servers, and a channel that is closed when another attaches.
func (c *carriers) list() ([]*link.Conn, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.changed == nil {
		c.changed = make(chan struct{})
	}
	return slices.Clone(c.conns), c.changed
}
