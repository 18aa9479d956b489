//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"net"
)

var errNoNamespaces = errors.New("only Linux has namespaces")

func newNamespace(context.Context, []string) (*namespace, []net.Listener, error) {
	return nil, nil, errNoNamespaces
}

func runFounder(context.Context, []string, []string) (*namespace, []net.Listener, error) {
	return nil, nil, errNoNamespaces
}

func found([]string) error { return errNoNamespaces }
