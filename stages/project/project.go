// Package project holds one configured project with the means to work on it: its tracker, its code host, the local
// mirror of its repository, the sandbox and the agents. Code that reads or changes anything takes a *Project.
//
// project.go opens one. identity.go asks who the bridge is on each service, and trusted.go remembers who else counts there.
// leases.go claims tickets and locks, and files.go names what this machine keeps of a ticket.
// ledger.go knows the spending that no thread shows yet, and journal.go that of learn.
// others.go and link.go lead to the other projects of the config, and readers.go says between which of them text may pass.
package project

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"threadsmith/config"
	"threadsmith/internal/agent"
	"threadsmith/internal/digest"
	"threadsmith/internal/lease"
	"threadsmith/internal/sandbox"
	"threadsmith/internal/secrets"
	"threadsmith/internal/workspace"
	"threadsmith/stages/decide"
	"threadsmith/tracker"
)

// Host is all that the bridge needs of a code host.
type Host interface {
	tracker.Host
	tracker.Reviews
}

// Options are what a Project is made from. They mean what the Project's fields of the same names do.
type Options struct {
	Config   config.Project
	Siblings []config.Project
	Tracker  tracker.Tracker
	Host     Host
	Dir      string
	Secrets  *secrets.Set
	Log      *slog.Logger
	// Hidden holds the bridge's own files, which no agent may see.
	Hidden []string
	Others Others
}

// Project is one tracker and one repository. It is safe for concurrent use.
type Project struct {
	Config config.Project
	// Siblings are the projects that share the tracker, this one included, in the config's order.
	Siblings []config.Project
	Tracker  tracker.Tracker
	Host     Host
	// Dir is the project's own folder of caches and logs.
	Dir     string
	Secrets *secrets.Set
	Log     *slog.Logger
	Mirror  *workspace.Mirror
	Sandbox *sandbox.Sandbox
	Agents  *agent.Runner
	Ledger  Ledger
	// OnTracker and OnHost hold whom each service has lately shown to be trusted.
	OnTracker, OnHost Trusted
	// StartsCI remembers whether a base's files start CI for a commit, since each reading of a pull request asks.
	StartsCI *lru.Cache[string, bool]

	others   Others
	relay    lease.Relay
	identity atomic.Pointer[Identity]
	// announced holds the names of the agents that the log has named.
	announced sync.Map
}

// Open checks the settings. It makes no request and writes no file.
func Open(options Options) (*Project, error) {
	settings := options.Config
	options.Secrets.Written(slices.Concat(settings.Sandbox.Env, settings.Agent.Env)...)
	box, err := sandbox.New(settings.Sandbox, sandbox.Options{
		Hidden: options.Hidden, CacheDir: filepath.Join(options.Dir, "build"), Secrets: options.Secrets,
		Log: options.Log, ServicesLock: filepath.Join(filepath.Dir(options.Dir), ".services.lock"),
	})
	if err != nil {
		return nil, err
	}
	const commitsRemembered = 64
	startsCI, err := lru.New[string, bool](commitsRemembered)
	if err != nil {
		return nil, err
	}
	p := &Project{
		Config: settings, Siblings: options.Siblings, Tracker: options.Tracker, Host: options.Host,
		Dir: options.Dir, Secrets: options.Secrets, Log: options.Log,
		Sandbox: box, Agents: agent.New(settings.Agent, box, options.Secrets), StartsCI: startsCI, others: options.Others,
	}
	p.Mirror = workspace.Open(workspace.Options{
		Dir: filepath.Join(p.Dir, "git"),
		CloneURL: func(ctx context.Context) (string, error) {
			identity, err := p.Identity(ctx)
			return identity.Repo.CloneURL, err
		},
		Relocate: func(ctx context.Context) error {
			_, err := p.Identify(ctx)
			return err
		},
		Credential: func(ctx context.Context) (tracker.Credential, error) { return p.Host.Credential(ctx) },
		CAFile:     settings.Host.CAFile,
		Account:    p.commitAccount,
		Commit:     settings.Commit,
		Secrets:    p.Secrets,
	})
	return p, nil
}

// Policy is what decisions need of the config.
func (p *Project) Policy() decide.Policy {
	return decide.Policy{Config: &p.Config, Siblings: p.Siblings}
}

// OneService reports whether the tickets and the code are in one project of one service.
func (p *Project) OneService() bool { return p.Config.Tracker.Equal(p.Config.Host) }

// SharesAccounts reports whether the tracker's accounts are also the host's.
func (p *Project) SharesAccounts() bool {
	tickets, code := p.Config.Tracker, p.Config.Host
	return tickets.Kind == code.Kind && tickets.URL == code.URL
}

// Settings names the program and the config that a thread's reading depends on. A cache made under others is no use.
func (p *Project) Settings() string {
	build, _ := debug.ReadBuildInfo()
	c := p.Config
	settings := fmt.Sprint(build, c.Name, c.Tracker, c.Host, c.Label, c.Trust, c.Autonomy, c.Scope.Locks)
	settings += fmt.Sprint(c.Related, slices.Sorted(maps.Keys(p.others)))
	for _, sibling := range p.Siblings {
		settings += fmt.Sprint(sibling.Name, sibling.Label, sibling.Route)
	}
	return digest.Of(settings)
}

// AnnounceAgent logs which agent does a job, once for each agent, since it may have been picked from PATH.
func (p *Project) AnnounceAgent(job agent.Job) {
	if !p.Agents.Installed(job) {
		return // The job's own error says so.
	}
	name := p.Agents.Describe(job)
	if _, known := p.announced.LoadOrStore(name, true); !known {
		p.Log.Info("using an agent", "agent", name, "sandbox", p.Sandbox.Kind())
	}
}
