// Package gate is a box's only way out. It runs beside the box, holds the credentials that the box must not see,
// and lets other traffic reach public addresses only.
package gate

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"example.com/berth/sandbox/link"
)

// Network is how the gate reaches the outside.
type Network struct {
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, address string) (net.Conn, error)
}

// Gate serves one box.
type Gate struct {
	network Network
	servers link.Servers
	public  *http.Transport

	mu sync.Mutex
	// policy is nil until a server has sent one.
	policy *policy
}

type policy struct {
	routes   map[string]link.Route
	extraCAs string
	upstream *http.Transport
}

// New makes a gate that refuses everything until it is configured.
func New(network Network) *Gate {
	g := &Gate{network: network}
	g.public = newTransport(g.dialPublic)
	return g
}

// Run serves servers on one socket and the box on another, until ctx ends.
func Run(ctx context.Context, controlSocket, boxSocket string) error {
	dialer := net.Dialer{Timeout: 15 * time.Second}
	g := New(Network{
		Resolve: func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		},
		Dial: func(ctx context.Context, address string) (net.Conn, error) {
			return dialer.DialContext(ctx, "tcp", address)
		},
	})
	fromBox, err := link.Listen(ctx, boxSocket)
	if err != nil {
		return err
	}
	control, err := link.Listen(ctx, controlSocket)
	if err != nil {
		return err
	}
	go link.AcceptAll(control, func(conn net.Conn) { g.Serve(conn) })
	server := http.Server{Handler: g, ReadHeaderTimeout: time.Minute, ErrorLog: quiet}
	if err := server.Serve(fromBox); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// quiet keeps addresses, which may hold secrets, out of the container's log.
var quiet = log.New(io.Discard, "", 0)

// Serve speaks the link to one server until it goes away.
func (g *Gate) Serve(transport io.ReadWriteCloser) {
	var mux link.Mux
	configured := make(chan struct{})
	markConfigured := sync.OnceFunc(func() { close(configured) })
	link.ConfigureGate.Handle(&mux, func(_ context.Context, config link.GateConfig) (link.GateState, error) {
		defer markConfigured()
		return g.configure(config), nil
	})
	conn := link.Accept(transport, &mux)
	select {
	case <-configured:
		g.servers.Keep(conn)
	case <-conn.Done():
	}
}

func (g *Gate) configure(config link.GateConfig) link.GateState {
	g.mu.Lock()
	defer g.mu.Unlock()
	next := &policy{routes: map[string]link.Route{}, extraCAs: config.ExtraCAs}
	maps.Copy(next.routes, config.Routes)
	if previous := g.policy; previous != nil {
		for name, route := range previous.routes {
			if route.Pinned && !config.Unpin && !next.routes[name].Pinned {
				next.routes[name] = route
			}
		}
		if previous.extraCAs == next.extraCAs {
			next.upstream = previous.upstream
		}
	}
	if next.upstream == nil {
		next.upstream = g.newUpstream(config.ExtraCAs)
	}
	g.policy = next
	state := link.GateState{Labels: map[string]string{}}
	for name, route := range next.routes {
		state.Labels[name] = route.Label
	}
	return state
}

func (g *Gate) newUpstream(extraCAs string) *http.Transport {
	transport := newTransport(g.dialConfigured)
	transport.ForceAttemptHTTP2 = true
	if extraCAs != "" {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		roots.AppendCertsFromPEM([]byte(extraCAs))
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return transport
}

func newTransport(dial func(context.Context, string) (net.Conn, error)) *http.Transport {
	return &http.Transport{
		DialContext:         func(ctx context.Context, _, address string) (net.Conn, error) { return dial(ctx, address) },
		DisableCompression:  true,
		IdleConnTimeout:     time.Minute,
		MaxIdleConns:        64,
		MaxIdleConnsPerHost: 8,
		TLSHandshakeTimeout: 30 * time.Second,
	}
}

// ServeHTTP takes a request from the box: as its proxy, or on a route.
func (g *Gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	policy := g.policy
	g.mu.Unlock()
	switch {
	case policy == nil:
		refuse(w, http.StatusServiceUnavailable, "it has restarted and waits for its policy; open the session in an editor or with `berth log`")
	case r.Method == http.MethodConnect:
		g.connect(w, r)
	case r.URL.IsAbs() && r.URL.Host != link.GateAddress:
		g.forward(w, r)
	default:
		policy.route(w, r)
	}
}

func refuse(w http.ResponseWriter, status int, reason string) {
	http.Error(w, "Berth's gate: "+reason, status)
}
