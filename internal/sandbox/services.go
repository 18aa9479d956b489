package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"threadsmith/config"
	"threadsmith/internal/plaintext"
)

const (
	// readyTimeout is how long a service has to pass its check.
	readyTimeout = 2 * time.Minute
	// headStart is how long a service with no check has to come up, or to fail.
	headStart = 500 * time.Millisecond
	// vacancyTimeout bounds a check that is tried before its service runs, since some wait until they pass.
	vacancyTimeout = 2 * time.Second
)

// inFolder takes a folder and a script.
const inFolder = `cd "$1" && sh -ec "$2"`

// stayUp keeps the sandbox of a service that has put itself in the background.
const stayUp = ` && while sleep 86400; do :; done`

// ServiceError is about a service that did not become ready, or that failed under a command.
type ServiceError struct {
	Name, Why string
	// Log is the end of what it and its check printed.
	Log string
}

func (e *ServiceError) Error() string {
	return fmt.Sprintf("the service %s %s\n%s", e.Name, e.Why, e.Log)
}

// services are those of a job that are running.
type services struct {
	mu sync.Mutex
	// running is in the order of the job's settings. A service that is to be started has nil there.
	running []*service
	// turn is held by a job whose services use the machine's own ports.
	turn *flock.Flock
}

type service struct {
	settings config.JobService
	home     Home
	log      *plaintext.Tail
	stop     context.CancelFunc
	// ended is done when its processes are gone, and its cause says why.
	ended context.Context
	// failure is set if it has ended by itself, with an error.
	failure atomic.Pointer[ExitError]
}

// HasServices reports whether the job has any.
func (s *Session) HasServices() bool { return len(s.job.Services) > 0 }

// SkipServices keeps services from starting, for a job in which no command of the checkout may run.
func (s *Session) SkipServices() { s.job.Services = nil }

// TakeTurn waits until no other job has services on the machine's own ports, where they would answer this job's tests.
// It returns at once for a job with no services, or with a network of its own.
func (s *Session) TakeTurn(ctx context.Context) error {
	lock := s.box.opts.ServicesLock
	if !s.HasServices() || s.box.hasOwnNetwork() || lock == "" || s.services.turn != nil {
		return nil
	}
	turn := flock.New(lock)
	if _, err := turn.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	s.services.turn = turn
	return nil
}

func (all *services) endTurn() {
	if all.turn != nil {
		_ = all.turn.Unlock()
	}
}

// StartServices starts the services that are not running, in order, and waits for each. Run does so too.
func (s *Session) StartServices(ctx context.Context) error {
	s.services.mu.Lock()
	defer s.services.mu.Unlock()
	if err := s.TakeTurn(ctx); err != nil {
		return err
	}
	if s.services.running == nil {
		s.services.running = make([]*service, len(s.job.Services))
	}
	for i, settings := range s.job.Services {
		if s.services.running[i] != nil {
			continue
		}
		next, err := s.newService(settings)
		if err != nil {
			return err
		}
		if err := s.checkVacancy(ctx, next); err != nil {
			return err
		}
		s.startService(next)
		if err := s.awaitService(ctx, next); err != nil {
			next.end()
			return err
		}
		s.services.running[i] = next
	}
	return nil
}

// newService gives a service a folder of its own, so that its data is never taken for the agent's work.
// The folder has a link to each entry at the top of the checkout, so that relative paths can be read as usual.
func (s *Session) newService(settings config.JobService) (*service, error) {
	ws := s.job.Workspace
	home, err := NewHome(ws)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(ws.Dir)
	err = errors.Join(err, os.Mkdir(serviceFolder(home), 0o700))
	for _, entry := range entries {
		err = errors.Join(err, os.Symlink(filepath.Join(ws.Dir, entry.Name()), filepath.Join(serviceFolder(home), entry.Name())))
	}
	return &service{settings: settings, home: home, log: new(plaintext.Tail)}, err
}

// checkVacancy keeps a server of the machine's from being taken for a service, and so from being written to by tests.
func (s *Session) checkVacancy(ctx context.Context, next *service) error {
	n, err := s.network()
	if err != nil {
		return err
	}
	reachesMachine := n.own == nil || len(n.pass.Rules.Loopback()) > 0
	if !reachesMachine || next.settings.Ready == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, vacancyTimeout)
	defer cancel()
	var log plaintext.Tail
	if s.runForService(ctx, next, inFolder, next.settings.Ready, &log) != nil {
		return nil
	}
	const why = "was not started: its check passes without it, so another server seems to have its port"
	return s.serviceError(next, why, fmt.Sprintf("$ %s\n%s", next.settings.Ready, &log))
}

func (s *Session) startService(next *service) {
	running, stop := context.WithCancel(s.alive)
	ended, end := context.WithCancelCause(context.Background())
	next.stop = stop
	next.ended = ended
	go func() {
		err := s.runForService(running, next, inFolder+stayUp, next.settings.Run, next.log)
		if exit, failed := errors.AsType[*ExitError](err); failed {
			next.failure.Store(exit)
			s.box.opts.Log.Warn("a service ended by itself", "service", next.settings.Name, "how", err)
			log := plaintext.LogExcerpt(s.box.opts.Secrets.Redact(next.log.String()))
			s.transcript.note(fmt.Sprintf("the service %s ended with %v:\n%s", next.settings.Name, err, log))
		}
		end(err)
	}()
}

func serviceFolder(home Home) string { return filepath.Join(home.Dir(), "service") }

func (s *Session) runForService(ctx context.Context, of *service, frame, script string, log io.Writer) error {
	ws := s.job.Workspace
	ws.Writable = false
	ws.GitWritable = false
	args := []string{"sh", "-c", frame, "sh", serviceFolder(of.home), script}
	return s.run(ctx, ws, Command{Args: args, Home: of.home, Stdout: log, service: true})
}

// awaitService repeats a service's check until it passes.
func (s *Session) awaitService(ctx context.Context, started *service) error {
	settings := started.settings
	if settings.Ready == "" {
		select {
		case <-started.ended.Done():
		case <-time.After(headStart):
		}
		return s.failureOf(started)
	}
	waiting, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	stop := context.AfterFunc(started.ended, cancel)
	defer stop()
	checkLog := new(plaintext.Tail)
	for pause := 20 * time.Millisecond; waiting.Err() == nil; pause = min(pause*3/2, time.Second) {
		checkLog = new(plaintext.Tail)
		err := s.runForService(waiting, started, inFolder, settings.Ready, checkLog)
		if waiting.Err() == nil && !errors.As(err, new(*ExitError)) {
			return err
		}
		select {
		case <-waiting.Done():
		case <-time.After(pause):
		}
	}
	why := fmt.Sprintf("was not ready in %s", readyTimeout)
	switch cause := context.Cause(started.ended); {
	case errors.As(cause, new(*ExitError)):
		why = fmt.Sprintf("ended with %s before it was ready", cause)
	case cause != nil:
		return cause
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		why = "was not ready when " + context.Cause(ctx).Error()
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	started.end()
	return s.serviceError(started, why, fmt.Sprintf("$ %s\n%s\n$ %s\n%s", settings.Run, started.log, settings.Ready, checkLog))
}

func (s *Session) serviceError(of *service, why, log string) error {
	return &ServiceError{Name: of.settings.Name, Why: why, Log: plaintext.LogExcerpt(s.box.opts.Secrets.Redact(log))}
}

// failureOf returns a *ServiceError if a service has failed by itself. It may be given nil.
func (s *Session) failureOf(started *service) error {
	if started == nil {
		return nil
	}
	exit := started.failure.Load()
	if exit == nil {
		return nil
	}
	return s.serviceError(started, "ended with "+exit.Error(), fmt.Sprintf("$ %s\n%s", started.settings.Run, started.log))
}

// checkServices follows each command. Without its services, the result of a gate says nothing of the code.
// An agent may well break one as it works, so that one only starts again.
func (s *Session) checkServices(after Command) error {
	s.services.mu.Lock()
	defer s.services.mu.Unlock()
	for i, started := range s.services.running {
		err := s.failureOf(started)
		if err == nil {
			continue
		}
		started.end()
		s.services.running[i] = nil
		if !after.isAgent() {
			return err
		}
	}
	return nil
}

func (s *service) end() {
	s.stop()
	<-s.ended.Done()
	_ = s.home.Remove() // What is left goes with the scratch folder.
}

func (all *services) stop() {
	for _, running := range slices.Backward(all.running) {
		if running != nil {
			running.end()
		}
	}
	all.running = nil
}
