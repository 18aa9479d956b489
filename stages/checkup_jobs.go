package stages

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"threadsmith/config"
	"threadsmith/internal/agent"
	"threadsmith/internal/git"
	"threadsmith/internal/sandbox"
)

func (k *checkup) sandbox(ctx context.Context) Check {
	kind := k.Box.Kind()
	switch err := k.Box.Prove(ctx); {
	case err != nil && kind == sandbox.Bubblewrap:
		return broken(err, "install the package bubblewrap; on Ubuntu 24.04 and later, or in a container, also allow user namespaces as docs/install.md shows")
	case err != nil:
		return broken(err, "correct sandbox.kind, sandbox.command and sandbox.mounts")
	case kind == sandbox.None:
		return Check{Status: Doubtful, Detail: "none: agents and gates can read and change all that this account can", Fix: "remove sandbox.kind, unless the machine is disposable"}
	}
	return sound("%s runs commands, and hides the bridge's files", kind)
}

// tryAgents runs each different agent once.
func (k *checkup) tryAgents(ctx context.Context) {
	var tried []config.Agent
	for _, job := range append([]string{string(agent.Reply), string(agent.Plan)}, slices.Sorted(maps.Keys(k.Config.Agent.Jobs))...) {
		settings := k.Config.Agent.For(job)
		if slices.ContainsFunc(tried, func(other config.Agent) bool { return reflect.DeepEqual(other, settings) }) {
			continue
		}
		name := "agent"
		if len(tried) > 0 {
			name += " for " + job
		}
		tried = append(tried, settings)
		k.try(ctx, name, func(ctx context.Context) Check { return k.agent(ctx, agent.Job(job)) }, "git", "sandbox")
	}
}

// signOfLife is any JSON object, so that a program that knows only the real jobs passes too.
type signOfLife struct {
	Text string `json:"text,omitempty"`
}

func (signOfLife) Validate() error { return nil }

func (k *checkup) agent(ctx context.Context, job agent.Job) Check {
	const fix = "install the agent and log in or export its key, or correct `agent` in the config"
	dir, err := os.MkdirTemp(k.Dir, "trial")
	if err != nil {
		return broken(err, "make room in state_dir")
	}
	defer func() { _ = os.RemoveAll(dir) }()
	empty := sandbox.Workspace{Dir: filepath.Join(dir, "workspace"), Scratch: filepath.Join(dir, "scratch"), Writable: true}
	_, err = git.Runner{}.Isolated().Run(ctx, "init", "--template=", empty.Dir)
	if err := errors.Join(err, os.Mkdir(empty.Scratch, 0o700)); err != nil {
		return broken(err, "make room in state_dir")
	}
	timed, cancel := context.WithTimeoutCause(ctx, min(k.Config.Limits.JobTimeout, 3*time.Minute), errors.New("the agent did not answer in time"))
	defer cancel()
	_, usage, err := agent.Ask[signOfLife](timed, k.Agents, agent.Request{
		Job: job, Ticket: "0", Workspace: empty, Budget: agent.Budget{USD: 1, Tokens: 200_000},
		Prompt: "This only tests your connection. Read no files and run no commands. Answer with the text: ready",
	})
	switch {
	case err != nil:
		return broken(err, fix)
	case usage.USD > 0:
		return sound("%s answered, for $%.3f", k.Agents.Describe(job), usage.USD)
	}
	return sound("%s answered", k.Agents.Describe(job))
}

func (k *checkup) checkout(ctx context.Context) Check {
	var err error
	k.site, err = k.prepare(ctx, place{})
	if errors.As(err, new(*setback)) {
		return broken(err, "make a first commit on that branch, and push it if there is a remote")
	} else if err != nil {
		return broken(err, TokenAdvice(k.Config.Host))
	}
	return sound("%s at %.7s", k.site.base, k.site.start)
}

// tryGates runs setup and each gate on the default branch, as a forge would.
func (k *checkup) tryGates(ctx context.Context) {
	j := (&turn{Project: k.Project}).newJob(&Case{}, Action{})
	j.site, j.transcript = k.site, new(transcript)
	if j.site != nil {
		j.bench = bench{job: j, pristine: j.site.start, seen: j.site.start}
	}
	timed := func(run func(context.Context) (Proof, error)) func(context.Context) Check {
		return func(ctx context.Context) Check {
			j.restartClock()
			began := time.Now()
			proof, err := run(ctx)
			if err == nil && proof.Result == Red {
				err = fmt.Errorf("%s fails on %s\n%s", proof.Command, j.site.base, proof.Log)
			}
			if err != nil {
				return broken(err, "correct the command, or mend the branch; if it passes outside the sandbox, add what it needs to setup, sandbox.env or sandbox.mounts")
			}
			return sound("passed in %s", time.Since(began).Round(100*time.Millisecond))
		}
	}
	needs := []string{"setup", "checkout", "sandbox"}
	if k.Config.Setup != "" {
		k.try(ctx, "setup", timed(func(ctx context.Context) (Proof, error) { return j.bench.lay(ctx, j.site.start) }), needs...)
	}
	for _, gate := range k.Config.Gates {
		k.try(ctx, "gate "+gate.Name, timed(func(ctx context.Context) (Proof, error) { return j.bench.check(ctx, Proof{Command: gate.Run}) }), needs...)
	}
	if len(k.Config.Gates) == 0 {
		k.try(ctx, "gates", func(context.Context) Check {
			return Check{Status: Doubtful, Detail: "none, so only a plan's own checks test a change", Fix: "list your test command under gates"}
		})
	}
}
