package stages

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"threadsmith/internal/agent"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/prompt"
)

// job is one run of a stage, on the ticket as it stood when the run began.
type job struct {
	*turn
	*Case
	action  Action
	started time.Time
	// deadline binds agents and commands, and spares the publishing of their work.
	deadline time.Time

	site       *site
	bench      bench
	transcript *transcript
	// unwatch ends the watch on the ticket, and confirmed is the last look at it.
	unwatch   func()
	confirmed *Case
	// unlanded describes work that a closing pull request would strand.
	unlanded []string
	cleanUp  []func()
}

func (t *turn) newJob(c *Case, action Action) *job {
	j := &job{turn: t, Case: c, action: action, started: time.Now(), unwatch: func() {}}
	j.restartClock()
	return j
}

func (j *job) restartClock() { j.deadline = time.Now().Add(j.Config.Limits.JobTimeout) }

var errTimeout = errors.New("limits.job_timeout has passed")

func (j *job) timed(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithDeadlineCause(ctx, j.deadline, fmt.Errorf("%w (%s)", errTimeout, j.Config.Limits.JobTimeout))
}

func (j *job) run(ctx context.Context, do stage) (report markers.Report, err error) {
	if !j.action.Step.RunsAgent() {
		return do(ctx, j)
	}
	if j.action.Step == Forge {
		if err := j.takeLocks(ctx); err != nil {
			return report, err
		}
	}
	if j.hasTicket() {
		defer j.showMeanwhile(ctx)()
	}
	j.transcript = j.openTranscript(j.ID, j.action)
	watched := j.watch(ctx)
	defer j.unwatch()
	j.site, err = j.ahead.take(watched, j.Project, placeOf(&j.Facts, j.action.Step))
	if err == nil {
		j.bench = bench{job: j, pristine: j.site.start}
		report, err = do(watched, j)
	}
	if cause := context.Cause(watched); err != nil && cause != nil {
		err = cause
	}
	return report, err
}

// hasTicket is false for the review of a pull request by itself.
func (j *job) hasTicket() bool { return j.Ticket.ID != "" }

func (j *job) close() {
	for _, undo := range j.cleanUp {
		undo()
	}
	j.transcript.close()
	j.site.close()
}

// ask runs an agent. An answer that changed no files is remembered until it is
// published, so that a tracker's bad day is not paid for twice.
func ask[A agent.Answer](ctx context.Context, j *job, kind agent.Job, p prompt.Prompt) (answer A, err error) {
	text, omitted, err := p.Render(j.Config.Limits.Context)
	if err != nil {
		return answer, blocked(md("The agent was not started: %s.", markdown.Line(err.Error())), "shorten the plan or the newest comments, or raise `limits.context`; then "+thenResume)
	}
	if len(omitted) > 0 {
		j.Log.Info("left out of the prompt", "ticket", j.ID, "what", strings.Join(omitted, "; "))
		j.transcript.note("left out of the prompt: %s", strings.Join(omitted, "; "))
	}
	writes, key := j.action.Step.Writes(), digest(j.site.start, j.Agents.Describe(kind), text)
	if saved, known := j.memo.Answers[key]; known && json.Unmarshal(saved, &answer) == nil {
		return answer, nil
	}
	budget, err := j.budget()
	if err != nil {
		return answer, err
	}
	j.announce(kind)
	timed, cancel := j.timed(ctx)
	defer cancel()
	answer, usage, err := agent.Ask[A](timed, j.Agents, agent.Request{
		Job: kind, Ticket: j.ID, Workspace: j.site.Sandbox(writes), Prompt: text, Transcript: j.transcript, Budget: budget,
	})
	if saved, marshalErr := json.Marshal(answer); err == nil && marshalErr == nil && !writes {
		j.memo.Answers[key] = saved
	}
	j.memo.charge(usage)
	return answer, j.agentError(ctx, kind, err)
}

func (j *job) agentError(ctx context.Context, kind agent.Job, err error) error {
	if outage, _ := Outage(err); err == nil || outage != "" || ctx.Err() != nil {
		return err
	}
	if _, over := j.budget(); over != nil && errors.Is(err, agent.ErrBudget) {
		return over
	}
	gist, detail, _ := strings.Cut(err.Error(), "\n")
	if len(gist) > 300 {
		detail = err.Error()
	}
	return failed(md("The %s job failed: %s", markdown.Line(string(kind)), markdown.Line(plaintext.Clip(gist, 300))), markers.Passage{Title: "Details", Text: detail, Log: true})
}

// budget counts what this machine has spent on the ticket and not yet reported.
func (j *job) budget() (agent.Budget, error) {
	limits, spent := j.Config.Limits, j.State.Spent.Plus(j.memo.Usage)
	if reached := limitReached(markers.State{Spent: spent}, "", limits); reached != "" {
		return agent.Budget{}, &setback{overLimit(reached, spent).Report}
	}
	return agent.Budget{USD: limits.TicketUSD - spent.USD, Tokens: limits.TicketTokens - spent.Tokens, Runs: limits.Runs - spent.Runs}, nil
}

// announce names each agent once, since it may have been picked from PATH.
func (p *Project) announce(kind agent.Job) {
	name := p.Agents.Describe(kind)
	p.mu.Lock()
	defer p.mu.Unlock()
	if name != "" && !p.announced[name] {
		p.announced[name] = true
		p.Log.Info("using an agent", "agent", name, "sandbox", p.Box.Kind())
	}
}
