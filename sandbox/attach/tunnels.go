package attach

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"sync"

	"example.com/berth/sandbox/link"
)

// tunnels connects the gate to addresses on the user's machine: only those of the routes that this server gave it.
type tunnels struct {
	mu      sync.Mutex
	allowed map[string]bool
}

func (t *tunnels) allow(routes map[string]link.Route) {
	allowed := map[string]bool{}
	for _, route := range routes {
		if upstream, err := url.Parse(route.Upstream); err == nil && link.IsLoopback(upstream.Hostname()) {
			port := cmp.Or(upstream.Port(), map[string]string{"http": "80", "https": "443"}[upstream.Scheme])
			allowed[net.JoinHostPort(upstream.Hostname(), port)] = true
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.allowed = allowed
}

func (t *tunnels) register(mux *link.Mux) {
	link.Tunnel.Handle(mux, func(ctx context.Context, address string, stream *link.Stream) error {
		t.mu.Lock()
		allowed := t.allowed[address]
		t.mu.Unlock()
		if !allowed {
			return fmt.Errorf("%.100s is not an address that the user configured", address)
		}
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		defer conn.Close()
		if err := stream.Send(link.None{}); err != nil {
			return err
		}
		link.Splice(stream, conn)
		return nil
	})
}
