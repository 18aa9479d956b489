package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/net/proxy"
	"golang.org/x/net/publicsuffix"
)

const dialTimeout = 30 * time.Second

// errTooClose means that a target's name is allowed, and the address that it stands for is not.
var errTooClose = errors.New("its address is not public")

// dialWithin checks each address at the moment of connecting, so that a name cannot change its meaning in between.
func dialWithin(ctx context.Context, target Target, reach zone) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		resolved, err := netip.ParseAddrPort(address)
		if err != nil || zoneOf(resolved.Addr(), ownAddresses()) > reach {
			return errTooClose
		}
		return nil
	}}
	return dialer.DialContext(ctx, "tcp", target.String())
}

func ownAddresses() []netip.Addr {
	var own []netip.Addr
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			own = append(own, prefix.Addr())
		}
	}
	return own
}

// upstreamFor returns the operator's own proxy for a target, or nil. That proxy does the connecting, so the addresses
// are checked here first. A name that only it can look up is left to its own rules.
func (g *Gateway) upstreamFor(ctx context.Context, scheme string, target Target, reach zone) (*url.URL, error) {
	if g.Upstream == nil {
		return nil, nil
	}
	upstream, err := g.Upstream(&url.URL{Scheme: scheme, Host: target.String()})
	if upstream == nil || err != nil {
		return nil, err
	}
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", target.Host)
	tooClose := func(address netip.Addr) bool { return zoneOf(address, ownAddresses()) > reach }
	if slices.ContainsFunc(addresses, tooClose) || reach == public && len(addresses) == 0 && !looksPublic(target.Host) {
		return nil, errTooClose
	}
	return upstream, nil
}

// looksPublic is false for a name that only a private network knows, and for an address in an unusual spelling.
func looksPublic(name string) bool {
	suffix, byICANN := publicsuffix.PublicSuffix(name)
	return suffix != name && (byICANN || strings.Contains(suffix, "."))
}

// dial opens a connection to a target, through the operator's proxy if there is one.
func (g *Gateway) dial(ctx context.Context, target Target, reach zone) (net.Conn, error) {
	upstream, err := g.upstreamFor(ctx, "https", target, reach)
	if err != nil {
		return nil, err
	}
	if upstream == nil {
		return dialWithin(ctx, target, reach)
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if !strings.HasPrefix(upstream.Scheme, "socks") {
		return connectThrough(ctx, upstream, target)
	}
	socks, err := proxy.FromURL(upstream, proxy.Direct)
	if err != nil {
		return nil, err
	}
	return socks.(proxy.ContextDialer).DialContext(ctx, "tcp", target.String())
}

// connectThrough asks an HTTP proxy for a tunnel.
func connectThrough(ctx context.Context, upstream *url.URL, target Target) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(upstream.Hostname(), PortOf(upstream)))
	if err != nil {
		return nil, err
	}
	if upstream.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: upstream.Hostname()})
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stop()
	request := &http.Request{
		Method: http.MethodConnect, URL: &url.URL{Opaque: target.String()}, Host: target.String(), Header: http.Header{},
	}
	if login := upstream.User; login != nil {
		password, _ := login.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(login.Username()+":"+password)))
	}
	reader := bufio.NewReader(conn)
	writeErr := request.Write(conn)
	response, err := http.ReadResponse(reader, request)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("this machine's own proxy answered %s", response.Status)
	}
	if err := cmp.Or(writeErr, err); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return buffered{conn, reader}, nil
}

// PortOf returns a URL's port, which its scheme may imply.
func PortOf(address *url.URL) string {
	if address.Scheme == "https" {
		return cmp.Or(address.Port(), "443")
	}
	return cmp.Or(address.Port(), "80")
}
