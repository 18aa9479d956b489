package sandbox

import (
	"context"
	"crypto/rand"
	"maps"
	"net/url"
	"path"
	"slices"

	"threadsmith/internal/egress"
	"threadsmith/internal/lists"
)

// connection is one command's way to the gateway.
type connection struct {
	session *Session
	network *network
	// open ends when the command has.
	open    context.Context
	closers closers
}

// closers undo what was set up, the last thing first.
type closers []func()

func (c *closers) add(closer func()) { *c = append(*c, closer) }

func (c *closers) close() {
	for _, closer := range slices.Backward(*c) {
		closer()
	}
}

// connect admits a command to the gateway, and points its tools there. It must be disconnected even after an error.
func (s *Session) connect(p *policy, cmd Command, n *network) (disconnect func(), err error) {
	open, cancel := context.WithCancel(s.alive)
	c := &connection{session: s, network: n, open: open, closers: closers{cancel}}
	p.network = n
	p.rules = slices.Concat(n.pass.Rules, egress.ParseRules(cmd.Allow))
	secret := s.secret
	if cmd.isAgent() {
		secret = c.admitAgent(cmd, p.rules)
	}
	if n.gateway != "" {
		proxy := url.URL{Scheme: "http", Host: n.gateway}
		if cmd.isAgent() || n.own == nil {
			proxy.User = url.UserPassword("job", secret)
		}
		maps.DeleteFunc(p.env, func(name, _ string) bool { return slices.Contains(proxyVariables, name) })
		maps.Copy(p.env, proxyEnv(proxy, p.env))
	}
	switch {
	case n.own != nil:
		// The job's own ports come first, and are open already.
		err = c.forwardPorts(p.rules.Loopback()[len(n.pass.Rules.Loopback()):])
	case s.box.relays.Load():
		err = c.offerSockets(p)
	}
	return c.closers.close, err
}

// admitAgent gives an agent a pass of its own. Services share its network, but cannot read its secret.
func (c *connection) admitAgent(cmd Command, rules egress.Rules) (secret string) {
	secret = rand.Text()
	if cmd.ModelURL != "" {
		secret = path.Base(cmd.ModelURL)
	}
	c.closers.add(c.session.box.gateway.Admit(secret, egress.Pass{
		Rules: rules, More: c.network.pass.More, Model: cmd.Model,
		Refused: func(target egress.Target) { c.session.refusals.add(Refusal{Entry: target.Entry(), Key: agentList}) },
	}))
	return secret
}

// forwardPorts opens ports of the machine in the job's network, until the command ends.
func (c *connection) forwardPorts(targets []egress.Target) error {
	if len(targets) == 0 {
		return nil
	}
	listeners, err := c.network.own.listen(c.open, lists.Map(targets, egress.Target.Listener))
	for i, listener := range listeners {
		c.closers.add(func() { _ = listener.Close() })
		go forward(c.open, listener, targets[i])
	}
	return err
}
