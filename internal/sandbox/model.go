package sandbox

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
)

// ModelURL returns a new address for a Command's Model. It is on loopback, has a secret for a path, and does not end with a slash.
func (s *Sandbox) ModelURL() (string, error) {
	address, err := s.gatewayAddress()
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return "http://" + address + "/" + rand.Text(), nil
}

// listenOnMachine serves the gateway on the machine's own loopback, for as long as the bridge runs.
func (s *Sandbox) listenOnMachine() (address string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	go s.gateway.Serve(context.Background(), listener, "")
	return listener.Addr().String(), nil
}
