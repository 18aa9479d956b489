// Package stages moves one ticket along. A Reader gathers its Facts, the pure
// Decide picks one Action from them, and Advance carries actions out, under the
// ticket's lease, until the ticket waits on someone.
package stages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"threadsmith/config"
	"threadsmith/internal/agent"
	"threadsmith/internal/sandbox"
	"threadsmith/internal/secrets"
	"threadsmith/internal/workspace"
	"threadsmith/tracker"
)

// Host is all that the stages need of a code host.
type Host interface {
	tracker.Host
	tracker.Reviews
}

// Setup is what a Project is made from.
type Setup struct {
	Config config.Project
	// Siblings are the projects that share the tracker, this one included, in the config's order.
	Siblings []config.Project
	Tracker  tracker.Tracker
	Host     Host
	// Dir is the project's own folder of caches and logs.
	Dir string
	// Hidden holds the bridge's files, which no agent may see.
	Hidden  []string
	Secrets *secrets.Set
	Log     *slog.Logger
}

// Project is one tracker and one repository, with the means to work on them.
type Project struct {
	Setup
	Mirror *workspace.Mirror
	Box    *sandbox.Sandbox
	Agents *agent.Runner

	mu       sync.Mutex
	identity Identity
	// ciByBase remembers which bases have CI, since asking takes a fetch.
	ciByBase map[string]ciFinding
	// announced holds the agents that the log has named.
	announced map[string]bool
}

// Open checks the settings. It makes no request and writes no file.
func Open(setup Setup) (*Project, error) {
	setup.Secrets.Written(slices.Concat(setup.Config.Sandbox.Env, setup.Config.Agent.Env)...)
	box, err := sandbox.New(setup.Config.Sandbox, sandbox.Options{Hidden: setup.Hidden, CacheDir: filepath.Join(setup.Dir, "build"), Secrets: setup.Secrets})
	if err != nil {
		return nil, err
	}
	p := &Project{Setup: setup, Box: box, Agents: agent.New(setup.Config.Agent, box, setup.Secrets), ciByBase: map[string]ciFinding{}, announced: map[string]bool{}}
	p.Mirror = workspace.Open(workspace.Options{
		Dir: filepath.Join(setup.Dir, "git"),
		CloneURL: func(ctx context.Context) (string, error) {
			identity, err := p.Identity(ctx)
			return identity.Repo.CloneURL, err
		},
		Credential: setup.Host.Credential, CAFile: setup.Config.Host.CAFile, Commit: setup.Config.Commit, Secrets: setup.Secrets,
	})
	return p, nil
}

// Identity is what seldom changes, and is needed to fold any thread.
type Identity struct {
	// Self is the bridge's account on the tracker, and HostSelf that on the host.
	Self, HostSelf tracker.Account
	Repo           tracker.Repo
}

// Identity asks the services, unless it is known already.
func (p *Project) Identity(ctx context.Context) (Identity, error) {
	p.mu.Lock()
	known := p.identity
	p.mu.Unlock()
	if known != (Identity{}) {
		return known, nil
	}
	return p.Identify(ctx)
}

// Identify asks the services afresh.
func (p *Project) Identify(ctx context.Context) (Identity, error) {
	var (
		found Identity
		group errgroup.Group
	)
	group.Go(func() (err error) { found.Repo, err = p.Host.Repo(ctx); return err })
	if !p.oneService() {
		group.Go(func() (err error) { found.HostSelf, err = p.Host.Self(ctx); return err })
	}
	self, err := p.Tracker.Self(ctx)
	if hostErr := group.Wait(); err != nil || hostErr != nil {
		return Identity{}, cmp.Or(err, hostErr)
	}
	found.Self = self
	if p.oneService() {
		found.HostSelf = self
	}
	p.Assume(found)
	return found, nil
}

// Assume takes an identity from a cache.
func (p *Project) Assume(identity Identity) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.identity = identity
}

// Settings names the program and the config that a thread's reading depends on. A cache made under others is no use.
func (p *Project) Settings() string {
	build, _ := debug.ReadBuildInfo()
	c := p.Config
	settings := fmt.Sprint(build, c.Name, c.Tracker, c.Host, c.Label, c.Trust, c.Autonomy, c.Scope.Locks)
	for _, sibling := range p.Siblings {
		settings += fmt.Sprint(sibling.Name, sibling.Label, sibling.Route)
	}
	return digest(settings)
}

// oneService reports whether the tickets and the code are in one project of one service.
func (p *Project) oneService() bool { return p.Config.Tracker == p.Config.Host }

// Sweep deletes what old and dead jobs left behind.
func (p *Project) Sweep(ctx context.Context) error {
	return errors.Join(p.Mirror.Sweep(ctx), p.sweepTickets())
}
