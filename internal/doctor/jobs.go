package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"threadsmith/config"
	"threadsmith/internal/agent"
	"threadsmith/internal/git"
	"threadsmith/internal/sandbox"
	"threadsmith/stages/gates"
	"threadsmith/stages/setback"
	"threadsmith/stages/toolkit"
)

func (e *examiner) checkSandbox(ctx context.Context) Check {
	kind := e.project.Sandbox.Kind()
	switch err := e.project.Sandbox.Prove(ctx); {
	case err != nil && kind == sandbox.Bubblewrap:
		return failed(err, "install the packages bubblewrap and util-linux; "+
			"on Ubuntu 24.04 and later, or in a container, also allow user namespaces as docs/install.md shows")
	case err != nil:
		return failed(err, "correct sandbox.kind, sandbox.command and sandbox.mounts")
	case kind == sandbox.None:
		return Check{
			Status: Warning, Detail: "there is none, so agents and gates can read and change all that this account can",
			Fix: "remove sandbox.kind, unless the machine is disposable",
		}
	}
	const works = "%s runs commands, and hides threadsmith's own files"
	switch {
	case !e.project.Sandbox.Private():
		return Check{
			Status: Warning, Detail: fmt.Sprintf(works+", but jobs can reach all that this machine can", kind),
			Fix: "remove sandbox.network, and list the hosts that jobs need under sandbox.allow",
		}
	case kind == sandbox.Wrapper:
		return ok(works+"; only the wrapper can keep jobs from other hosts", kind)
	}
	return ok(works+"; jobs reach only the hosts that are allowed", kind)
}

// tryAgents runs each different agent once.
func (e *examiner) tryAgents(ctx context.Context) {
	agents := e.project.Config.Agent
	var tried []config.Agent
	for _, kind := range append([]string{string(agent.AnswerJob), string(agent.Plan)}, slices.Sorted(maps.Keys(agents.Jobs))...) {
		settings := agents.For(kind)
		if slices.ContainsFunc(tried, func(other config.Agent) bool { return reflect.DeepEqual(other, settings) }) {
			continue
		}
		name := "agent"
		if len(tried) > 0 {
			name += " for " + kind
		}
		tried = append(tried, settings)
		e.try(ctx, name, func(ctx context.Context) Check { return e.checkAgent(ctx, agent.Job(kind)) }, "git", "sandbox")
	}
}

// signOfLife is any JSON object, so that a program that knows only the real jobs passes too.
type signOfLife struct {
	Text string `json:"text,omitempty"`
}

func (signOfLife) Validate() error { return nil }

func (e *examiner) checkAgent(ctx context.Context, kind agent.Job) Check {
	p := e.project
	dir, err := os.MkdirTemp(p.Dir, "trial")
	if err != nil {
		return failed(err, "make room in state_dir")
	}
	defer func() { _ = os.RemoveAll(dir) }()
	empty := sandbox.Workspace{Dir: filepath.Join(dir, "workspace"), Scratch: filepath.Join(dir, "scratch"), Writable: true}
	_, err = git.Runner{}.Isolated().Run(ctx, "init", "--template=", empty.Dir)
	if err := errors.Join(err, os.Mkdir(empty.Scratch, 0o700)); err != nil {
		return failed(err, "make room in state_dir")
	}
	empty.Session = p.Sandbox.Open(sandbox.Job{Workspace: empty})
	defer empty.Session.Close()
	limit := min(p.Config.Limits.JobTimeout, 3*time.Minute)
	bounded, cancel := context.WithTimeoutCause(ctx, limit, errors.New("the agent did not answer in time"))
	defer cancel()
	_, usage, err := agent.Ask[signOfLife](bounded, p.Agents, agent.Request{
		Job: kind, Ticket: "0", Workspace: empty, Budget: agent.Budget{USD: 1, Tokens: 200_000},
		Prompt: "This only tests your connection. Read no files and run no commands. Answer with the text: ready",
	})
	switch {
	case err != nil:
		return withRefused(failed(err, agentAdvice(p.Config.Agent.For(string(kind)))), empty.Session.Refused())
	case usage.USD > 0:
		return ok("%s answered, for $%.3f", p.Agents.Describe(kind), usage.USD)
	}
	return ok("%s answered", p.Agents.Describe(kind))
}

func agentAdvice(settings config.Agent) string {
	if settings.IsCommand() {
		return "make sure that the program is executable, that agent.command writes each file beside the config as ./NAME, " +
			"and that it prints one JSON object, as docs/custom-agents.md says"
	}
	return "make sure that the agent is installed, and is logged in or has its key; or correct `agent` in the config"
}

func (e *examiner) checkCheckout(ctx context.Context) Check {
	var err error
	e.checkout, err = toolkit.Prepare(ctx, e.project, toolkit.Wanted{})
	if errors.As(err, new(*setback.Error)) {
		return failed(err, "make a first commit on that branch, and push it if there is a remote")
	}
	if err != nil {
		return failed(err, TokenAdvice(e.project.Config.Host))
	}
	return ok("%s at %.7s", e.checkout.Base.Branch, e.checkout.Start)
}

// tryGates runs setup and each gate on the default branch, as a forge would.
func (e *examiner) tryGates(ctx context.Context) {
	settings := &e.project.Config
	var runner *gates.Runner
	if e.checkout != nil {
		runner = e.checkout.Runner(e.project, io.Discard)
	}
	tryCommand := func(name string, run func() (gates.Check, error)) {
		e.try(ctx, name, func(context.Context) Check { return e.checkCommand(run) }, "setup", "services", "checkout", "sandbox")
	}
	if len(settings.Services) > 0 {
		e.try(ctx, "services", e.checkServices, "checkout", "sandbox")
	}
	if settings.Setup != "" {
		tryCommand("setup", func() (gates.Check, error) { return runner.Prepare(ctx, e.checkout.Start) })
	}
	for _, gate := range settings.Gates {
		tryCommand("gate "+gate.Name, func() (gates.Check, error) { return runner.Run(ctx, gates.Check{Command: gate.Run}) })
	}
	if len(settings.Gates) == 0 {
		e.try(ctx, "gates", func(context.Context) Check {
			return Check{
				Status: Warning, Detail: "there are none, so only a plan's own checks test a change",
				Fix: "list your test command under gates in the config",
			}
		})
	}
}

func (e *examiner) checkServices(ctx context.Context) Check {
	session := e.checkout.Files.Session
	began := time.Now()
	if err := session.StartServices(ctx); err != nil {
		const fix = "correct the service's run and ready commands in the config; docs/sandbox.md has examples"
		return withRefused(failed(err, fix), session.Refused())
	}
	return ok("ready in %s", time.Since(began).Round(100*time.Millisecond))
}

// withRefused names the hosts that the sandbox refused during a check. One that passed all the same becomes a warning.
func withRefused(check Check, refused sandbox.Refusals) Check {
	if len(refused) == 0 {
		return check
	}
	check.Detail += "; the sandbox refused " + strings.Join(refused.Hosts(), ", ")
	fix := "if that is needed, add " + strings.Join(refused.Lines(), " and ")
	if check.Status == OK {
		check.Status = Warning
	} else {
		fix += "; otherwise " + check.Fix
	}
	check.Fix = fix
	return check
}

func (e *examiner) checkCommand(run func() (gates.Check, error)) (found Check) {
	session := e.checkout.Files.Session
	earlier := len(session.Refused())
	defer func() { found = withRefused(found, session.Refused()[earlier:]) }()
	began := time.Now()
	check, err := run()
	if err == nil && check.Result == gates.Failed {
		err = fmt.Errorf("%s fails on %s\n%s", check.Command, e.checkout.Base.Branch, check.Log)
	}
	if limit, passed := errors.AsType[*sandbox.LimitError](err); passed && limit.Key != "" {
		return failed(err, "raise sandbox.limits."+limit.Key+" in the config")
	}
	if err != nil {
		return failed(err, "correct the command, or mend the branch; "+
			"if it passes outside the sandbox, add what it needs to setup, sandbox.env or sandbox.mounts")
	}
	return ok("passed in %s", time.Since(began).Round(100*time.Millisecond))
}
