package sandbox

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/netip"
	"sync"

	"threadsmith/config"
	"threadsmith/internal/egress"
	"threadsmith/internal/lists"
)

// ownGateway is the gateway's address in a job's own network. Linux hands out no port this high by itself.
const ownGateway = "127.0.0.1:61080"

// network is how a job's commands reach the gateway.
type network struct {
	// pass is for the hosts that every command of the job may reach.
	pass egress.Pass
	// gateway is the address of the gateway, as commands see it. It is empty unless they must use it as their proxy.
	gateway string
	// own is the job's own network. It is nil with any sandbox but bubblewrap, and if the network is shared.
	own *namespace
	// forMounts gives a namespace in which the cache can be mounted.
	forMounts func() (*namespace, error)
	// closedPorts gives those on the machine's loopback that Seatbelt keeps commands from. It is asked at the job's first
	// command, when no other job's services are left.
	closedPorts func() ([]uint16, error)

	closers closers
}

// Private reports whether commands are meant to reach only the hosts that are allowed.
func (s *Sandbox) Private() bool { return s.cfg.Kind != None && s.cfg.Network != config.NetworkShared }

// hasOwnNetwork reports whether each job has a loopback of its own.
func (s *Sandbox) hasOwnNetwork() bool { return s.Private() && s.cfg.Kind == Bubblewrap }

// ModelURL returns a new address for a Command's Model. It is on loopback, has a secret for a path, and does not end with a slash.
func (s *Sandbox) ModelURL() (string, error) {
	address, err := s.gatewayAddress()
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return "http://" + address + "/" + rand.Text(), nil
}

// listen returns the gateway's address. Where jobs share the machine's loopback, it is served there for as long as the bridge runs.
func (s *Sandbox) listen() (address string, err error) {
	if s.hasOwnNetwork() {
		return ownGateway, nil
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	go s.gateway.Serve(context.Background(), listener, "")
	return listener.Addr().String(), nil
}

func (s *Session) openNetwork() (*network, error) {
	n := new(network)
	err := s.prepareNetwork(n)
	if err != nil {
		n.closers.close()
	}
	return n, err
}

func (s *Session) prepareNetwork(n *network) (err error) {
	box := s.box
	if box.Private() {
		n.pass, err = s.jobPass()
		if err != nil {
			return err
		}
		n.closers.add(box.gateway.Admit(s.secret, n.pass))
		n.gateway, err = box.gatewayAddress()
		if err != nil {
			return err
		}
	}
	switch {
	case box.hasOwnNetwork():
		return s.seal(n)
	case box.cfg.Kind == Bubblewrap:
		n.forMounts = sync.OnceValues(func() (*namespace, error) {
			ns, _, err := newNamespace(s.alive, nil)
			if err == nil {
				n.closers.add(ns.close)
			}
			return ns, err
		})
	case box.cfg.Kind == Wrapper && !box.relays.Load():
		// Without the relay, nothing says that a proxy on the machine's loopback can be reached.
		n.gateway = ""
	case box.cfg.Kind == Seatbelt:
		n.closedPorts = sync.OnceValues(func() ([]uint16, error) { return portsInUse(s.alive) })
	}
	return nil
}

// seal gives the job a network in which the gateway and the listed ports of the machine are all that listens.
func (s *Session) seal(n *network) error {
	listed := n.pass.Rules.Loopback()
	addresses := append([]netip.AddrPort{netip.MustParseAddrPort(ownGateway)}, lists.Map(listed, egress.Target.Listener)...)
	ns, listeners, err := newNamespace(s.alive, addresses)
	if err != nil {
		return err
	}
	n.own = ns
	n.forMounts = func() (*namespace, error) { return ns, nil }
	n.closers.add(ns.close)
	go s.box.gateway.Serve(s.alive, listeners[0], s.secret)
	for i, target := range listed {
		go forward(s.alive, listeners[i+1], target)
	}
	return nil
}

// forward joins a listener of the job to a port of the machine.
func forward(ctx context.Context, listener net.Listener, target egress.Target) {
	egress.Forward(ctx, listener, func() (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "tcp", target.String()) })
}
