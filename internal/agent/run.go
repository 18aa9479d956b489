package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"threadsmith/config"
	"threadsmith/internal/model"
	"threadsmith/internal/sandbox"
	"threadsmith/internal/secrets"
	"threadsmith/markers"
)

// maxAnswer bounds what an agent may say as its answer.
const maxAnswer = 1 << 20

// run is one start of an agent.
type run struct {
	runner *Runner
	box    *sandbox.Sandbox
	known  *secrets.Set

	request Request
	agent   choice
	// describedAs names the agent as it was chosen, before its account had a say.
	describedAs string
	schema      schemas
	// renewal is set for a run that only refreshes a login.
	renewal *renewal
	// resumed is nil for a fresh agent. sessionID is the agent's name for the conversation, once the driver knows it.
	resumed   *conversation
	sessionID string

	home    sandbox.Home
	env     sandbox.Env
	account account
	route   *model.Route
	tools   []toolServer
	// files are shown to the agent besides its own program.
	files []string
	// codexSettings are those that the account needs, if the agent is Codex.
	codexSettings []string
	log           *transcript

	meter meter
	// before is what the job's earlier runs have used.
	before markers.Usage
	// telling guards told, which is the last usage that the caller has heard of.
	telling sync.Mutex
	told    markers.Usage
	// retries counts the failed requests since the model last worked.
	retries int
	// stop ends the agent early, for a reason that becomes the run's error. From then on, stopped returns an error.
	stop    context.CancelCauseFunc
	stopped func() error
}

func (r *Runner) newRun(req Request, chosen choice, schema schemas) *run {
	return &run{
		runner: r, box: r.box, known: r.known,
		request: req, agent: chosen, describedAs: chosen.String(), schema: schema,
		meter: meter{prices: r.cfg.Prices, model: chosen.config.Model},
	}
}

// driver runs one kind of agent and returns the text that should hold its answer.
type driver func(context.Context, *run) (string, error)

// do runs the agent and offers its answer to accept. It also returns what the agent said.
func (r *run) do(ctx context.Context, accept func(object string) error) (string, error) {
	r.log = newTranscript(r.request.Transcript, r.known)
	r.resumed = r.request.Session.resumable(r.agent, r.request.Workspace.Dir)
	if r.resumed != nil {
		r.log.note("== %s: %s, resuming its session", r.request.Job, r.agent)
	} else {
		r.log.note("== %s: %s", r.request.Job, r.agent)
	}
	said, err := r.inNewHome(ctx)
	r.tell(r.meter.usage())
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
	cost := fmt.Sprintf("$%.4f", usage.Charged())
	if usage.Unpriced > 0 {
		cost = "an estimated " + cost
	}
	result := "answered"
	if err != nil {
		result = "no answer: " + err.Error()
	}
	return fmt.Sprintf("%s, %s; %s", usage.DescribeTokens(), cost, result)
}

// inNewHome gives the agent a home of its own, of which only the conversation outlives it.
func (r *run) inNewHome(ctx context.Context) (said string, err error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	r.home, err = sandbox.NewHome(r.request.Workspace)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, r.home.Remove()) }()
	if r.resumed != nil {
		if err := r.restore(); err != nil {
			return "", err
		}
		r.meter.earlierUSD = r.resumed.USD
		r.meter.earlierTokens = r.resumed.Tokens
	}
	r.meter.context = len(r.request.Prompt)
	said, err = r.drive(ctx)
	if r.meter.usage().Runs > 0 {
		r.request.Session.keep(r.conversation())
	}
	return said, err
}

func (r *run) drive(ctx context.Context) (string, error) {
	ctx, r.stop = context.WithCancelCause(ctx)
	defer r.stop(nil)
	r.stopped = ctx.Err
	closeAccount, err := r.openAccount(ctx)
	if err != nil {
		return "", err
	}
	defer closeAccount()
	return r.agent.product.drive(ctx, r)
}

// couldNotResume reports whether a fresh agent should take over from one that failed before its model had worked.
func (r *run) couldNotResume(ctx context.Context, err error) bool {
	if r.resumed == nil || err == nil || ctx.Err() != nil || r.meter.usage().Runs > 0 {
		return false
	}
	return !isUnavailable(err) && !errors.Is(err, ErrBudget) && !errors.Is(err, ErrDay)
}

// commandSets reports whether the operator's own command has a flag or a setting.
func (r *run) commandSets(name string) bool {
	return slices.ContainsFunc(r.agent.config.Command, func(word string) bool { return word == name || strings.Contains(word, name+"=") })
}

func (r *run) effort() string { return cmp.Or(r.agent.config.Effort, config.DefaultEffort) }

// defaults sets the variables that the operator has not.
func (r *run) defaults(env sandbox.Env) {
	maps.Copy(env, r.env)
	r.env = env
}

// prompt starts with our own words, since some programs take a leading slash for a command.
func (r *run) prompt() string {
	text := r.request.Prompt
	if r.resumed != nil {
		text = cmp.Or(r.request.FollowUp, text)
		if dir := r.request.Workspace.Dir; dir != r.resumed.Dir {
			text = fmt.Sprintf("The checkout has moved from %s to %s.\n\n%s", r.resumed.Dir, dir, text)
		}
	}
	return fmt.Sprintf("Job: %s\n\n%s", r.request.Job, text)
}

// images are those that go with the prompt.
func (r *run) images() []string {
	if r.resumed != nil && r.request.FollowUp != "" {
		return r.request.FollowUpImages
	}
	return r.request.Images
}

// errFinished stops an agent that has said its last word, in case it lingers.
var errFinished = errors.New("finished")

// finishSoon leaves an agent that has said its last word a moment to save its session and exit.
func (r *run) finishSoon() { time.AfterFunc(2*time.Second, func() { r.stop(errFinished) }) }

// exec runs the agent's program, with args after the configured ones. Its stderr
// goes to the transcript, and to watch if that is set.
func (r *run) exec(ctx context.Context, args []string, stdin io.Reader, stdout, watch io.Writer) error {
	var stderr io.Writer = writerFunc(r.log.addStderr)
	if watch != nil {
		stderr = io.MultiWriter(stderr, watch)
	}
	err := r.box.Run(ctx, r.request.Workspace, sandbox.Command{
		Args:     slices.Concat(r.agent.config.Command, args),
		Files:    slices.Concat(r.agent.config.Command, r.files),
		Env:      r.env.List(),
		Mounts:   r.agent.config.Mounts,
		Home:     r.home,
		Model:    r.route,
		ModelURL: r.account.url,
		Allow:    r.account.allow,
		Stdin:    stdin,
		Stdout:   stdout,
		Stderr:   stderr,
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
