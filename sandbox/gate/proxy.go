package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"slices"

	"example.com/berth/sandbox/link"
)

var errNotPublic = errors.New("the box may reach public addresses only")

// Ranges that netip takes for global, but that lead into the user's or a provider's own network.
var reserved = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"), // carrier-grade NAT, and Tailscale
	netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"),
	netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("::/96"),
	netip.MustParsePrefix("64:ff9b:1::/48"),
	netip.MustParsePrefix("2001::/32"), // Teredo and 6to4 hide an IPv4 address
	netip.MustParsePrefix("2002::/16"),
	netip.MustParsePrefix("fec0::/10"),
}

var nat64 = netip.MustParsePrefix("64:ff9b::/96")

func isPublic(address netip.Addr) bool {
	address = address.WithZone("").Unmap()
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	return address.IsGlobalUnicast() && !address.IsPrivate() &&
		!slices.ContainsFunc(reserved, func(p netip.Prefix) bool { return p.Contains(address) })
}

// dialPublic dials the very address that it checked, so a name cannot resolve to another in between.
func (g *Gate) dialPublic(ctx context.Context, target string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(target)
	if err != nil {
		return nil, err
	}
	var addresses []netip.Addr
	if literal, err := netip.ParseAddr(host); err == nil {
		addresses = []netip.Addr{literal}
	} else if addresses, err = g.network.Resolve(ctx, host); err != nil {
		return nil, err
	}
	err = fmt.Errorf("%s is a private, loopback or link-local address; %w", host, errNotPublic)
	for _, address := range addresses {
		if !isPublic(address) {
			continue
		}
		var conn net.Conn
		if conn, err = g.network.Dial(ctx, net.JoinHostPort(address.Unmap().String(), port)); err == nil {
			return conn, nil
		}
	}
	return nil, err
}

func dialFailed(w http.ResponseWriter, _ *http.Request, err error) {
	status := http.StatusBadGateway
	if errors.Is(err, errNotPublic) {
		status = http.StatusForbidden
	}
	refuse(w, status, err.Error())
}

// connect serves HTTPS. The gate does not look inside.
func (g *Gate) connect(w http.ResponseWriter, r *http.Request) {
	remote, err := g.dialPublic(r.Context(), r.Host)
	if err != nil {
		dialFailed(w, r, err)
		return
	}
	defer remote.Close()
	box, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		dialFailed(w, r, err)
		return
	}
	defer box.Close()
	if _, err := io.WriteString(box, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	if _, err := io.CopyN(remote, buffered, int64(buffered.Reader.Buffered())); err == nil {
		link.Join(box, remote)
	}
}

// forward serves plain HTTP.
func (g *Gate) forward(w http.ResponseWriter, r *http.Request) {
	proxy := httputil.ReverseProxy{
		Rewrite:       func(p *httputil.ProxyRequest) { p.Out.URL.RawQuery = p.In.URL.RawQuery },
		Transport:     g.public,
		FlushInterval: -1,
		ErrorHandler:  dialFailed,
		ErrorLog:      quiet,
	}
	proxy.ServeHTTP(w, r)
}
