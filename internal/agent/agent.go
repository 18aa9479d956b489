// Package agent runs a coding agent in the sandbox and returns its checked answer.
//
// Each kind of agent is a driver that starts one program and reads its output.
// Schemas, the corrective retry, budgets, logins and redaction exist once, around the drivers.
//
// agent.go has the entry point, Ask. answers.go and experiment.go define what each job must answer, and
// schema.go describes that to the agent and reads it back. choose.go picks the program, and
// run.go starts it once, with its transcript (transcript.go), its meter (budget.go), the operator's
// tools (mcp.go) and the conversation that it resumes (session.go). outage.go tells a provider's failure from a job's.
// subagents.go defines the sub-agents that an agent may start, and errors.go the errors that callers tell apart.
//
// account.go puts the operator's account on the route of package model, and leaves the agent a placeholder.
// login.go reads a subscription's tokens, and renewal.go has the agent's own program refresh them.
//
// The drivers are claude.go, codex.go, command.go and acp.go, which speaks the Agent Client Protocol with the help of
// acp_client.go. gemini.go and opencode.go set up the two known programs that speak it, and aside.go hides a repository's own
// settings from them. The files that end in _account.go know each program's providers. events.go splits a program's output
// into lines, and object.go handles the JSON in its files.
package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"

	"threadsmith/config"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/sandbox"
	"threadsmith/internal/secrets"
	"threadsmith/markers"
)

// Job is what an agent is asked to do.
type Job string

// The jobs. AnswerJob has a longer name because Answer is what every job returns.
const (
	Plan      Job = "plan"
	Critique  Job = "critique"
	AnswerJob Job = "answer"
	Forge     Job = "forge"
	Repair    Job = "repair"
	Review    Job = "review"
	Address   Job = "address"
	Learn     Job = "learn"

	Experiment Job = "experiment"
)

// Request is one job for an agent.
type Request struct {
	Job       Job
	Ticket    string
	Workspace sandbox.Workspace
	// Throwaway says that nothing which is written to the workspace is kept.
	Throwaway bool
	// Prompt is all that a fresh agent needs.
	Prompt string
	// Session, if set, is the conversation that the job continues. Without one the agent is fresh.
	Session *Session
	// FollowUp is sent in place of Prompt if the session is resumed. An agent that cannot resume gets Prompt.
	FollowUp string
	// Images and FollowUpImages are the paths of PNG, JPEG or GIF files that go with those two, for agents that take pictures.
	Images, FollowUpImages []string
	// OnUsage, if set, is told the job's total so far whenever that grows. Calls come one at a time, and must not block.
	OnUsage func(markers.Usage)
	// Transcript, if set, receives plain text as the run goes.
	Transcript io.Writer
	Budget     Budget
}

// Runner runs one project's agents. It is safe for concurrent use.
type Runner struct {
	cfg   config.Agents
	box   *sandbox.Sandbox
	known *secrets.Set
	// password guards any server that an agent opens.
	password string
}

// New returns a runner, and adds the keys that its agents would be given to known.
func New(cfg config.Agents, box *sandbox.Sandbox, known *secrets.Set) *Runner {
	r := &Runner{cfg: cfg, box: box, known: cmp.Or(known, new(secrets.Set)), password: rand.Text()}
	for _, p := range products() {
		sandbox.ParseEnv(p.keys).Teach(r.known)
	}
	sandbox.ParseEnv(cfg.Env).Teach(r.known)
	for _, override := range cfg.Jobs {
		sandbox.ParseEnv(override.Env).Teach(r.known)
	}
	return r
}

// Check returns an *UnavailableError if the job's agent or the sandbox cannot run.
func (r *Runner) Check(ctx context.Context, job Job) error {
	_, err := r.ready(ctx, job)
	return r.publishable(err)
}

func (r *Runner) ready(ctx context.Context, job Job) (choice, error) {
	chosen, err := r.choose(job)
	if err != nil {
		return chosen, err
	}
	return chosen, r.box.Prove(ctx)
}

// Describe names the agent that would do a job.
func (r *Runner) Describe(job Job) string {
	chosen, _ := r.choose(job)
	return chosen.String()
}

// Installed reports whether the job's agent is there to be started.
func (r *Runner) Installed(job Job) bool {
	_, err := r.choose(job)
	return err == nil
}

// Ask runs the job's agent until it gives a valid answer, at most twice.
// It returns the usage with an error too.
func Ask[A Answer](ctx context.Context, r *Runner, req Request) (A, markers.Usage, error) {
	var answer A
	schema, err := schemaOf[A]()
	if err != nil {
		return answer, markers.Usage{}, err
	}
	usage, err := r.ask(ctx, req, schema, func(object string) (err error) {
		answer, err = decode[A](object, r.known)
		return err
	})
	return answer, usage, r.publishable(err)
}

func (r *Runner) ask(ctx context.Context, req Request, schema schemas, accept func(object string) error) (markers.Usage, error) {
	var usage markers.Usage
	chosen, err := r.ready(ctx, req.Job)
	if err == nil {
		err = req.Budget.check(usage)
	}
	if err != nil {
		return usage, err
	}
	req.Prompt = r.known.Redact(req.Prompt)
	req.FollowUp = r.known.Redact(req.FollowUp)
	req.Session = cmp.Or(req.Session, r.NewSession())
	for corrected := false; ; {
		attempt := r.newRun(req, chosen, schema)
		attempt.before = usage
		said, err := attempt.do(ctx, accept)
		usage = usage.Plus(attempt.meter.usage())
		if attempt.couldNotResume(ctx, err) {
			req.Session.keep(nil)
			continue
		}
		flaw, malformed := errors.AsType[*malformedError](err)
		if !malformed {
			return usage, err
		}
		if corrected {
			return usage, fmt.Errorf("%s gave a malformed answer twice: %w", chosen.product.name, flaw)
		}
		if err := req.Budget.checkAnotherRun(usage); err != nil {
			return usage, fmt.Errorf("%w, so %s cannot correct its malformed answer: %w", err, chosen.product.name, flaw)
		}
		corrected = true
		req.Prompt += fmt.Sprintf(correction, flaw, plaintext.Clip(r.known.Redact(said), maxQuoted))
		req.FollowUp = fmt.Sprintf(shortCorrection, flaw)
	}
}

// maxQuoted bounds the rejected answer that the correction shows to the agent.
const maxQuoted = 16 << 10

// shortCorrection is for an agent that remembers what it said.
const shortCorrection = `Your answer was rejected: %v.
Do not repeat finished work. Answer again, as one JSON object in the required form.
`

const correction = `

## Correct your answer

You have been given this job once already, and any files that you changed are still in place.
Your answer was rejected: %v.
Do not repeat finished work. Answer again, as one JSON object in the required form. The rejected answer was:

%s
`
