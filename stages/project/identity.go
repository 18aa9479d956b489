package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"threadsmith/config"
	"threadsmith/internal/workspace"
	"threadsmith/tracker"
)

// Identity is what seldom changes, and is needed to fold any thread.
type Identity struct {
	// Self is the bridge's account on the tracker, and HostSelf that on the host.
	Self, HostSelf tracker.Account
	Repo           tracker.Repo
}

// Identity asks the services, unless it is known already.
func (p *Project) Identity(ctx context.Context) (Identity, error) {
	if known := p.identity.Load(); known != nil && *known != (Identity{}) {
		return *known, nil
	}
	return p.Identify(ctx)
}

// Identify asks the services afresh.
func (p *Project) Identify(ctx context.Context) (Identity, error) {
	var (
		found  Identity
		onHost errgroup.Group
	)
	onHost.Go(func() (err error) {
		found.Repo, err = p.Host.Repo(ctx)
		return err
	})
	if !p.OneService() {
		onHost.Go(func() (err error) {
			found.HostSelf, err = p.Host.Self(ctx)
			return err
		})
	}
	self, err := p.Tracker.Self(ctx)
	err = cmp.Or(err, onHost.Wait())
	if errors.Is(err, tracker.ErrNotFound) && p.Config.Host.Kind != config.Local {
		const missing = "the project was not found; check url and project in the config, and that the token's account may see it (%w)"
		return Identity{}, fmt.Errorf(missing, err)
	}
	if errors.Is(err, tracker.ErrRefused) {
		const refused = "the project or the token's account cannot be read; check the token's scopes: %w"
		return Identity{}, fmt.Errorf(refused, err)
	}
	if err != nil {
		return Identity{}, err
	}
	found.Self = self
	if p.OneService() {
		found.HostSelf = self
	}
	p.Assume(found)
	return found, nil
}

// Assume takes an identity from a cache.
func (p *Project) Assume(identity Identity) { p.identity.Store(&identity) }

// commitAccount is the bridge's account on the host, if the host can credit commits to it.
func (p *Project) commitAccount(ctx context.Context) (workspace.Author, error) {
	identity, err := p.Identity(ctx)
	if err != nil {
		return workspace.Author{}, err
	}
	address, err := p.Host.NoReplyAddress(ctx, identity.HostSelf, identity.Repo)
	if err != nil || address == "" {
		return workspace.Author{}, err
	}
	return workspace.Author{Name: identity.HostSelf.Login, Email: address}, nil
}
