package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"threadsmith/internal/sandbox"
	"threadsmith/internal/secrets"
)

// maxAnswer bounds what an agent may say as its answer.
const maxAnswer = 1 << 20

// run is one start of an agent.
type run struct {
	box   *sandbox.Sandbox
	known *secrets.Set
	// password guards any server that the agent opens.
	password string

	request Request
	agent   choice
	schema  schemas

	home  sandbox.Home
	env   sandbox.Env
	log   *transcript
	meter meter
	// loginCopy is nil unless the agent was given the operator's login.
	loginCopy *loginCopy
	// retries counts the failed requests since the model last worked.
	retries int
	// stop ends the agent early, for a reason that becomes the run's error. From then on, stopped returns an error.
	stop    context.CancelCauseFunc
	stopped func() error
}

func (r *Runner) newRun(req Request, chosen choice, schema schemas) *run {
	return &run{
		box:      r.box,
		known:    r.known,
		password: r.password,
		request:  req,
		agent:    chosen,
		schema:   schema,
		meter:    meter{budget: req.Budget},
	}
}

// driver runs one kind of agent and returns the text that should hold its answer.
type driver func(context.Context, *run) (string, error)

// do runs the agent and offers its answer to accept. It also returns what the agent said.
func (r *run) do(ctx context.Context, accept func(object string) error) (string, error) {
	r.log = newTranscript(r.request.Transcript, r.known)
	r.log.note("== %s: %s", r.request.Job, r.agent)
	said, err := r.drive(ctx)
	if err == nil {
		err = offerAnswer(said, accept)
	}
	r.log.note("== %s", r.outcome(err))
	return said, err
}

// offerAnswer hands the JSON object in what an agent said to accept. Any error is a *malformedError.
func offerAnswer(said string, accept func(object string) error) error {
	object, err := lastObject(said)
	if err == nil {
		err = accept(object)
	}
	if err != nil {
		return &malformedError{err}
	}
	return nil
}

// outcome words the last line of the transcript.
func (r *run) outcome(err error) string {
	usage := r.meter.usage()
	cost := "cost unknown"
	if r.meter.priced {
		cost = fmt.Sprintf("$%.4f", usage.USD)
	}
	result := "answered"
	if err != nil {
		result = "no answer: " + err.Error()
	}
	return fmt.Sprintf("%d tokens, %s; %s", usage.Tokens, cost, result)
}

// drive gives the agent a home of its own, which does not outlive it.
func (r *run) drive(ctx context.Context) (said string, err error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	r.home, err = sandbox.NewHome(r.request.Workspace)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, r.home.Remove()) }()
	r.env = sandbox.ParseEnv(r.agent.product.keys, r.agent.product.settings, r.agent.config.Env)
	maps.Copy(r.env, sandbox.Env{"THREADSMITH_JOB": string(r.request.Job), "THREADSMITH_TICKET": r.request.Ticket})
	r.env.Teach(r.known)
	r.meter.context = len(r.request.Prompt)

	ctx, r.stop = context.WithCancelCause(ctx)
	defer r.stop(nil)
	r.stopped = ctx.Err
	if err := r.copyLogin(); err != nil {
		return "", err
	}
	return r.agent.product.drive(ctx, r)
}

func (r *run) hasKey() bool {
	return slices.ContainsFunc(r.agent.product.keys, func(name string) bool { return r.env[name] != "" })
}

// defaults sets the variables that the operator has not.
func (r *run) defaults(env sandbox.Env) {
	maps.Copy(env, r.env)
	r.env = env
}

// prompt starts with our own words, since some programs take a leading slash for a command.
func (r *run) prompt() string { return fmt.Sprintf("Job: %s\n\n%s", r.request.Job, r.request.Prompt) }

// errFinished stops an agent that has said its last word, in case it lingers.
var errFinished = errors.New("finished")

// exec runs the agent's program, with args after the configured ones. Its stderr
// goes to the transcript, and to watch if that is set.
func (r *run) exec(ctx context.Context, args []string, stdin io.Reader, stdout, watch io.Writer) error {
	var stderr io.Writer = writerFunc(r.log.addStderr)
	if watch != nil {
		stderr = io.MultiWriter(stderr, watch)
	}
	if r.loginCopy != nil {
		stopSyncing := r.keepLoginFresh()
		defer stopSyncing()
		// A token must be known before any output that could quote it is read.
		syncLogin := writerFunc(func(string) { _ = r.loginCopy.sync() })
		stdout = io.MultiWriter(syncLogin, stdout)
		stderr = io.MultiWriter(syncLogin, stderr)
	}
	err := r.box.Run(ctx, r.request.Workspace, sandbox.Command{
		Args:   slices.Concat(r.agent.config.Command, args),
		Files:  r.agent.config.Command,
		Env:    r.env.List(),
		Mounts: r.agent.config.Mounts,
		Home:   r.home,
		Stdin:  stdin,
		Stdout: stdout,
		Stderr: stderr,
	})
	tail := r.log.stderrTail()
	// A driver may have stopped the run on reading output that outlived the program.
	cause := context.Cause(ctx)
	switch {
	case errors.Is(cause, errFinished):
		return nil
	case isUnavailable(cause):
		return cause
	case cause != nil:
		return fmt.Errorf("%s was stopped: %w", r.agent.product.name, cause)
	}
	exit, exited := errors.AsType[*sandbox.ExitError](err)
	if !exited {
		return err
	}
	err = fmt.Errorf("%s ended with %w%s", r.agent.product.name, exit, tail)
	// On this machine, a command's own program has been found already.
	if exit.Code == exitNotFound && (r.agent.config.Kind != kindCommand || r.box.Kind() == sandbox.Wrapper) {
		return unavailablef(shortPause, "install the agent where the sandbox can see it, or add its folder to agent.mounts: %v", err)
	}
	return err
}

// endedEarly is the error of a program that exits 0 without a result.
func (r *run) endedEarly() error {
	return fmt.Errorf("%s ended without a result%s", r.agent.product.name, r.log.stderrTail())
}

// exitNotFound is how a shell reports a missing program.
const exitNotFound = 127

// writeHome puts a file in the agent's home, before it starts, and returns its path.
func (r *run) writeHome(name, content string) (string, error) {
	path := filepath.Join(r.home.Dir(), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, []byte(content), 0o600)
}
