package project

import (
	"context"

	"threadsmith/internal/lease"
)

// Claim takes the lease of a ticket or a lock. The error is a *lease.HeldError if another run has it.
func (p *Project) Claim(ctx context.Context, name string) (*lease.Lease, error) {
	return p.relay.Claim(ctx, p.Mirror, name, p.Config.Limits.Lease)
}

// Release lets a lease go, also when the bridge is stopping. A failure is only logged, since the lease will expire.
func (p *Project) Release(ctx context.Context, held *lease.Lease) { p.logRelease(held.Release(ctx)) }

// ReleaseWithNextClaim is Release for when another ticket is about to be claimed.
func (p *Project) ReleaseWithNextClaim(ctx context.Context, held *lease.Lease) {
	p.logRelease(held.ReleaseWithNextClaim(ctx))
}

func (p *Project) logRelease(err error) {
	if err != nil {
		p.Log.Warn("a lease was not released, and will expire", "error", err)
	}
}
