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
)

// maxAnswer bounds what an agent may say as its answer.
const maxAnswer = 1 << 20

// run is one start of an agent.
type run struct {
	*Runner
	Request
	agent  choice
	schema schemas

	home  sandbox.Home
	env   sandbox.Env
	log   *transcript
	meter meter
	// loan is nil unless the agent was lent the operator's login.
	loan *loan
	// retries counts the failed requests since the model last worked.
	retries int
	// stop ends the agent early, for a reason that becomes the run's error. From then on, stopped returns an error.
	stop    context.CancelCauseFunc
	stopped func() error
}

// driver runs one kind of agent and returns the text that should hold its answer.
type driver func(context.Context, *run) (string, error)

// do runs the agent and offers its answer to accept. It also returns what the agent said.
func (r *run) do(ctx context.Context, accept func(object string) error) (string, error) {
	r.log = newTranscript(r.Transcript, r.known)
	r.log.note("== %s: %s", r.Job, r.agent)
	said, err := r.drive(ctx)
	if err == nil {
		var object string
		object, err = lastObject(said)
		if err == nil {
			err = accept(object)
		}
		if err != nil {
			err = &malformedError{err}
		}
	}
	r.log.note("== %s", r.outcome(err))
	return said, err
}

func (r *run) outcome(err error) string {
	usage, cost, result := r.meter.usage(), "cost unknown", "answered"
	if r.meter.priced {
		cost = fmt.Sprintf("$%.4f", usage.USD)
	}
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
	r.home, err = sandbox.NewHome(r.Workspace)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, r.home.Remove()) }()
	r.env = sandbox.ParseEnv(r.agent.keys, r.agent.settings, r.agent.Env)
	maps.Copy(r.env, sandbox.Env{"THREADSMITH_JOB": string(r.Job), "THREADSMITH_TICKET": r.Ticket})
	r.env.Teach(r.known)
	r.meter.context = len(r.Prompt)

	ctx, r.stop = context.WithCancelCause(ctx)
	defer r.stop(nil)
	r.stopped = ctx.Err
	if err := r.lendLogin(); err != nil {
		return "", err
	}
	return r.agent.drive(ctx, r)
}

func (r *run) hasKey() bool {
	return slices.ContainsFunc(r.agent.keys, func(name string) bool { return r.env[name] != "" })
}

// defaults sets the variables that the operator has not.
func (r *run) defaults(env sandbox.Env) {
	maps.Copy(env, r.env)
	r.env = env
}

// prompt starts with our own words, since some programs take a leading slash for a command.
func (r *run) prompt() string { return fmt.Sprintf("Job: %s\n\n%s", r.Job, r.Prompt) }

// errFinished stops an agent that has said its last word, in case it lingers.
var errFinished = errors.New("finished")

// exec runs the agent's program, with args after the configured ones. Its stderr
// goes to the transcript, and to watch if that is set.
func (r *run) exec(ctx context.Context, args []string, stdin io.Reader, stdout, watch io.Writer) error {
	var stderr io.Writer = writerFunc(r.log.complain)
	if watch != nil {
		stderr = io.MultiWriter(stderr, watch)
	}
	if r.loan != nil {
		defer r.keepLoginFresh()()
		// A token must be known before any output that could quote it is read.
		learn := writerFunc(func(string) { _ = r.loan.sync() })
		stdout, stderr = io.MultiWriter(learn, stdout), io.MultiWriter(learn, stderr)
	}
	err := r.box.Run(ctx, r.Workspace, sandbox.Command{
		Args: slices.Concat(r.agent.Command, args), Files: r.agent.Command,
		Env: r.env.List(), Mounts: r.agent.Mounts, Home: r.home,
		Stdin: stdin, Stdout: stdout, Stderr: stderr,
	})
	tail := r.log.stderrTail()
	// A driver may have stopped the run on reading output that outlived the program.
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errFinished):
		return nil
	case isUnavailable(cause):
		return cause
	case cause != nil:
		return fmt.Errorf("%s was stopped: %w", r.agent.name, cause)
	}
	exit, exited := errors.AsType[*sandbox.ExitError](err)
	if !exited {
		return err
	}
	err = fmt.Errorf("%s ended with %w%s", r.agent.name, exit, tail)
	// On this machine, a command's own program has been found already.
	if exit.Code == exitNotFound && (r.agent.Kind != kindCommand || r.box.Kind() == sandbox.Wrapper) {
		return &UnavailableError{"install the agent where the sandbox can see it, or add its folder to agent.mounts: " + err.Error(), shortPause}
	}
	return err
}

// endedEarly is the error of a program that exits 0 without a result.
func (r *run) endedEarly() error {
	return fmt.Errorf("%s ended without a result%s", r.agent.name, r.log.stderrTail())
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
