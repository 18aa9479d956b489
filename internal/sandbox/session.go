package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"threadsmith/config"
	"threadsmith/internal/registry"
)

// Job says what a session is for.
type Job struct {
	Workspace Workspace
	// Base is asked for the registries that the project uses.
	Base     registry.Base
	Services []config.JobService

	// bare is for the sandbox's own trials and questions, which may reach no host.
	bare bool
}

// Session is what the commands of one job share: a network, services, a build cache and limits.
// Commands may run in it concurrently, but not while Reset, KeepCache or Close does.
type Session struct {
	box *Sandbox
	job Job
	// alive ends at Close.
	alive context.Context
	end   context.CancelFunc

	// secret admits setup, gates and services to the gateway, for the hosts that the whole job may reach.
	secret string
	// network is opened once, and is waited for by the first command.
	network    func() (*network, error)
	transcript transcript
	refusals   refusals
	cache      cache
	services   services
	usage      usage
}

// Open starts a session, which must be closed. It does not wait for the network.
func (s *Sandbox) Open(job Job) *Session {
	session := &Session{box: s, job: job, secret: rand.Text()}
	session.alive, session.end = context.WithCancel(context.Background())
	session.refusals = refusals{log: s.opts.Log, transcript: &session.transcript, secrets: s.opts.Secrets}
	session.cache = cache{box: s, scratch: job.Workspace.Scratch, shared: s.opts.CacheDir != "" && !job.bare}
	session.usage = usage{limits: s.cfg.Limits, workspace: job.Workspace, machineMemory: sync.OnceValue(machineMemory)}
	session.network = sync.OnceValues(session.openNetwork)
	// A wrapper's network depends on what Prove finds.
	if s.cfg.Kind != Wrapper {
		go func() { _, _ = session.network() }()
	}
	return session
}

// ReportTo says where refused hosts and services that ended are noted as they occur, besides the bridge's log.
func (s *Session) ReportTo(w io.Writer) { s.transcript.to.Store(&w) }

// transcript is where a session's notes go, once that is known.
type transcript struct{ to atomic.Pointer[io.Writer] }

func (t *transcript) note(text string) {
	if w := t.to.Load(); w != nil {
		_, _ = fmt.Fprintf(*w, "(%s)\n", text)
	}
}

// Reset ends the services, and forgets what commands have cached. The next command finds both fresh.
func (s *Session) Reset() error {
	s.services.stop()
	return s.cache.drop()
}

// Close ends all that is left of the job. It may be called twice.
func (s *Session) Close() {
	if s.alive.Err() != nil {
		return
	}
	s.services.stop()
	s.services.endTurn()
	s.end()
	if n, err := s.network(); err == nil {
		n.closers.close()
	}
	s.cache.close()
}

// run runs one command in the job's network, with a view of the cache and within the job's limits.
func (s *Session) run(ctx context.Context, ws Workspace, cmd Command) error {
	program, err := s.box.Find(cmd.Args[0])
	if err != nil {
		return err
	}
	n, err := s.network()
	if err != nil {
		return err
	}
	view, err := s.cache.viewFor(cmd, n)
	if err != nil {
		return err
	}
	defer view.remove()
	p, err := s.box.policy(ws, cmd, program, view)
	if err != nil {
		return err
	}
	disconnect, err := s.connect(&p, cmd, n)
	defer disconnect()
	if err != nil {
		return err
	}
	start, err := s.box.confine(p, append([]string{program}, cmd.Args[1:]...))
	if err != nil {
		return err
	}
	ctx, watched := s.usage.watch(ctx)
	defer watched.stop()
	err = supervise(ctx, start, ws.Dir, cmd, watched.started)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return cmp.Or(view.mountError(), s.usage.checkDisk(), err)
}
