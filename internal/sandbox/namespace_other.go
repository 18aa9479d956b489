//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"net"
	"net/netip"
)

var errNoNamespaces = errors.New("only Linux has namespaces")

func newNamespace(context.Context, []netip.AddrPort) (*namespace, []net.Listener, error) {
	return nil, nil, errNoNamespaces
}

func runFounder(context.Context, []string, []netip.AddrPort) (*namespace, []net.Listener, error) {
	return nil, nil, errNoNamespaces
}
