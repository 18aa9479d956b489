package sandbox_test

import (
	"testing"

	"threadsmith/config"
	"threadsmith/internal/sandbox"
)

// BenchmarkSealing times the sandbox's part of a job that runs setup, an agent and a gate. What sealing adds is the
// difference between the two cases. Nothing is done ahead here, whereas a real job opens its network while it claims its lease.
func BenchmarkSealing(b *testing.B) {
	for _, network := range []string{config.NetworkShared, config.NetworkPrivate} {
		b.Run(network, func(b *testing.B) {
			f := newFixture(b, sandbox.Bubblewrap)
			f.cfg.Network = network
			session := f.open()
			// The sealed job also has a cache to mount for each command.
			if network == config.NetworkPrivate {
				f.want(inCache+"touch built", "")
				session.KeepCache()
			}
			must(b, f.box().Prove(b.Context()))
			for b.Loop() {
				session := f.open()
				f.want("true", "")
				f.agent("true", sandbox.Command{})
				must(b, session.Reset())
				f.want("true", "")
				session.Close()
			}
		})
	}
}
