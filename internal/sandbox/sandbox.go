// Package sandbox runs untrusted commands with a short list of files, variables and hosts, and ends their whole process tree.
//
// sandbox.go has the entry points. A Session (session.go) is what one job's commands share: a network (network.go) that
// leads to the allowed hosts (hosts.go, connect.go), services (services.go), a build cache (cache.go) and limits (the limits files).
// misses.go tells from a command's output what else it wanted of the network.
// On Linux the network is a namespace (the namespace files), and in a wrapper it is reached through relay.go.
//
// One policy is built for each command, and each kind of sandbox only translates it. policy.go builds it from the job's
// homes (home.go), its variables (env.go) and this machine's toolchains (toolchain.go), and view.go resolves it into rules
// on real paths. bubblewrap.go, seatbelt.go and wrapper.go turn those into a command line. process.go runs that, and the
// tree files end all that it started. prove.go checks with a trial command that the sandbox hides what it must.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"

	"threadsmith/config"
	"threadsmith/internal/egress"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/secrets"
)

// The kinds of sandbox.
const (
	Bubblewrap = "bubblewrap"
	Seatbelt   = "seatbelt"
	Wrapper    = "wrapper"
	None       = "none"
)

// ErrUnavailable means that the machine or its settings are at fault, not the command.
var ErrUnavailable = errors.New("the sandbox is unavailable")

// ExitError is a command's non-zero exit. A signal gives 128 plus its number.
type ExitError struct{ Code int }

func (e *ExitError) Error() string { return fmt.Sprintf("exit status %d", e.Code) }

// Options are the bridge's own paths and secrets.
type Options struct {
	// Hidden holds files and folders that no command may see.
	Hidden []string
	// CacheDir keeps build caches between jobs. Its parent must be hidden.
	CacheDir string
	// Secrets learns the secrets passed to commands, and redacts their logs.
	Secrets *secrets.Set
	// Log hears of refused hosts, and of trouble with the cache. It may be nil.
	Log *slog.Logger
	// ServicesLock is the file by which jobs take turns, if their services use the machine's own ports.
	ServicesLock string
}

// Workspace is the part of the disk that belongs to one job.
type Workspace struct {
	// Dir is the checkout. Its .git is read-only unless GitWritable is set, and can never be replaced.
	Dir                   string
	Writable, GitWritable bool
	// ReadOnly holds other paths that the checkout needs.
	ReadOnly []string
	// Scratch is a folder outside Dir that the caller deletes after the job.
	Scratch string
	// Session is the job's. Without one, each command has a session to itself.
	Session *Session
}

// Command is a program to run in a workspace.
type Command struct {
	Args []string
	// Files are made visible if they are absolute paths of files. They must come from the operator.
	Files []string
	// Env and Mounts add to the sandbox's own, in the config's notation.
	Env, Mounts []string
	// Home comes from NewHome. Without one, the command shares the home of setup and gates.
	Home Home
	// Model is served to this command alone, while it runs, at ModelURL. That comes from Sandbox.ModelURL, and
	// Model sees paths without it. Run cancels the requests that are left, and returns when their handlers have.
	Model    http.Handler
	ModelURL string
	// Allow adds hosts for this command alone, in the config's notation.
	Allow []string
	// Stdin may be left unread. Stdout and Stderr are written concurrently;
	// without a Stderr, Stdout gets both in order.
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	// service marks a service and its check.
	service bool
}

// isAgent is true of a command that has anything to itself.
func (c Command) isAgent() bool {
	return !c.service && (c.Home != Home{} || c.Model != nil || len(c.Allow) > 0)
}

// Sandbox runs commands for one project. It is safe for concurrent use.
type Sandbox struct {
	cfg  config.Sandbox
	opts Options
	// confine turns a policy and a command into what is started, in the way of this kind of sandbox.
	confine func(policy, []string) (launch, error)
	gateway *egress.Gateway
	// gatewayAddress is where commands reach the gateway.
	gatewayAddress func() (string, error)
	// toolchainRules give the registries that the tools use by default.
	toolchainRules []func() egress.Rules
	// relays says that this program can run inside the wrapper.
	relays atomic.Bool
	// tryingOverlay guards overlays, which says that the cache can be mounted in layers.
	tryingOverlay sync.Once
	overlays      bool

	// proving guards proven, which is set once Prove has succeeded.
	proving sync.Mutex
	proven  bool
}

// launch is a command line and its whole environment.
type launch struct {
	args []string
	env  Env
}

// New checks the settings. It runs nothing.
func New(cfg config.Sandbox, opts Options) (*Sandbox, error) {
	if opts.Secrets == nil {
		opts.Secrets = new(secrets.Set)
	}
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	env := ParseEnv(proxyVariables, cfg.Env)
	s := &Sandbox{cfg: cfg, opts: opts, gateway: &egress.Gateway{Upstream: egress.OperatorsProxy(env)}}
	s.gatewayAddress = sync.OnceValues(s.listen)
	s.toolchainRules = s.askToolchains()
	switch cfg.Kind {
	case Bubblewrap:
		s.confine = bubblewrap
	case Seatbelt:
		s.confine = seatbelt
	case Wrapper:
		if len(cfg.Command) == 0 {
			return nil, errors.New("sandbox.kind wrapper needs sandbox.command, the prefix of every command")
		}
		s.confine = wrapper(cfg.Command).confine
	case None:
		s.confine = func(p policy, args []string) (launch, error) { return launch{args, p.localEnv()}, nil }
	default:
		return nil, fmt.Errorf("sandbox.kind is %q, not bubblewrap, seatbelt, wrapper or none", cfg.Kind)
	}
	env.Teach(opts.Secrets)
	return s, nil
}

// Env returns the variables that the config gives to every command.
func (s *Sandbox) Env() Env { return ParseEnv(s.cfg.Env) }

// Kind returns the kind of the sandbox.
func (s *Sandbox) Kind() string { return s.cfg.Kind }

// Shell runs a script of setup, a gate or a check, and writes its redacted output to log.
// Any line that fails ends it, as in CI.
func (s *Sandbox) Shell(ctx context.Context, ws Workspace, script string, log io.Writer) error {
	if log == nil {
		log = io.Discard
	}
	var output plaintext.Tail
	redacted := s.opts.Secrets.Writer(io.MultiWriter(&output, log))
	err := s.Run(ctx, ws, Command{Args: []string{"sh", "-ec", script}, Stdout: redacted})
	flushErr := redacted.Close()
	if errors.As(err, new(*ExitError)) && s.hasOwnNetwork() && ws.Session != nil {
		ws.Session.explainMisses(output.String(), log)
	}
	return cmp.Or(err, flushErr)
}

// Run runs a command, and ends every process that it started. The error is an
// *ExitError, a *LimitError, a *ServiceError, the cause of ctx, or wraps ErrUnavailable.
func (s *Sandbox) Run(ctx context.Context, ws Workspace, cmd Command) error {
	if err := s.Prove(ctx); err != nil {
		return err
	}
	session := ws.Session
	if session == nil {
		session = s.Open(Job{Workspace: ws})
		defer session.Close()
	}
	err := session.StartServices(ctx)
	if err == nil {
		err = session.run(ctx, ws, cmd)
	}
	err = cmp.Or(session.checkServices(cmd), err)
	if err == nil || errors.As(err, new(*ExitError)) || errors.As(err, new(*LimitError)) || errors.As(err, new(*ServiceError)) {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// Find returns the name by which Run starts a program.
func (s *Sandbox) Find(program string) (string, error) {
	if s.cfg.Kind == Wrapper {
		return program, nil // It may exist only inside the wrapper.
	}
	path, err := exec.LookPath(program)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
