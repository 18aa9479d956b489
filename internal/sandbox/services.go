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
	"time"

	"github.com/gofrs/flock"

	"threadsmith/config"
	"threadsmith/internal/plaintext"
)

// readyTimeout is how long a service has to pass its check.
const readyTimeout = 2 * time.Minute

// inFolder takes a folder and a script.
const inFolder = `cd "$1" && sh -ec "$2"`

// stayUp keeps the sandbox of a service that has put itself in the background.
const stayUp = ` && while sleep 86400; do :; done`

// ServiceError is about a service that did not become ready.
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
	mu      sync.Mutex
	running []*service
	// turn is held by a job whose services use the machine's own ports.
	turn *flock.Flock
}

type service struct {
	home Home
	log  *plaintext.Tail
	stop context.CancelFunc
	// ended is done when its processes are gone, and its cause says why.
	ended context.Context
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
	for _, settings := range s.job.Services[min(len(s.services.running), len(s.job.Services)):] {
		started, err := s.startService(settings)
		if err != nil {
			return err
		}
		if err := s.awaitService(ctx, settings, started); err != nil {
			started.end()
			return err
		}
		s.services.running = append(s.services.running, started)
	}
	return nil
}

// startService runs a service in a folder of its own, so that its data is never taken for the agent's work.
// The folder has a link to each entry at the top of the checkout, so that relative paths can be read as usual.
func (s *Session) startService(settings config.JobService) (*service, error) {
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
	if err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(s.alive)
	ended, end := context.WithCancelCause(context.Background())
	started := &service{home: home, log: new(plaintext.Tail), stop: stop, ended: ended}
	go func() {
		err := s.runForService(running, started, inFolder+stayUp, settings.Run, started.log)
		if errors.As(err, new(*ExitError)) {
			// What fails for want of it cannot say why it is gone.
			s.box.opts.Log.Warn("a service ended by itself", "service", settings.Name, "how", err)
			log := plaintext.LogExcerpt(s.box.opts.Secrets.Redact(started.log.String()))
			s.transcript.note(fmt.Sprintf("the service %s ended with %v:\n%s", settings.Name, err, log))
		}
		end(err)
	}()
	return started, nil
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
func (s *Session) awaitService(ctx context.Context, settings config.JobService, started *service) error {
	if settings.Ready == "" {
		return nil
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
	log := fmt.Sprintf("$ %s\n%s\n$ %s\n%s", settings.Run, started.log, settings.Ready, checkLog)
	return &ServiceError{Name: settings.Name, Why: why, Log: plaintext.LogExcerpt(s.box.opts.Secrets.Redact(log))}
}

func (s *service) end() {
	s.stop()
	<-s.ended.Done()
	_ = s.home.Remove() // What is left goes with the scratch folder.
}

func (all *services) stop() {
	for _, running := range slices.Backward(all.running) {
		running.end()
	}
	all.running = nil
}
