// Package toolkit runs agents and commands in a checkout. It reads no ticket, so it also serves doctor, learn, and the review of
// a pull request by itself.
//
// Tools (tools.go) work in a Checkout (checkout.go), and view.go says what agents see besides that. allowance.go holds them to the
// day's limit, and failures.go says which of their errors are reported. So that nothing is paid for twice, memo.go has what
// this machine remembers.
package toolkit

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/digest"
	"threadsmith/internal/git"
	"threadsmith/internal/lessons"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/decide"
	"threadsmith/stages/gates"
	"threadsmith/stages/guidance"
	"threadsmith/stages/project"
	"threadsmith/stages/prompt"
	"threadsmith/stages/setback"
	"threadsmith/stages/status"
	"threadsmith/stages/transcript"
)

// Tools runs agents and commands in one checkout, within one budget and deadline.
type Tools struct {
	Project  *project.Project
	Checkout *Checkout
	Gates    *gates.Runner
	// Clock counts the time of the agents alone.
	Clock *gates.Clock
	Memo  *Memo
	// Spent is what earlier reports have charged against the budget.
	Spent markers.Usage
	// Charges lists all that those reports have told of, also before the last [RESUME].
	Charges []markers.Charge
	// Allowance is nil for work that has no account in the day's spending, such as a review of a pull request by itself.
	Allowance *Allowance
	// SetupFailed says that an agent was lent a checkout in which setup had failed.
	SetupFailed bool
	// Lent, if set, is the commit that agents are lent in place of the one that the job began with.
	Lent string

	// name is that of the ticket, or of whatever else the work is for.
	name       string
	writes     bool
	transcript *transcript.Writer
	// session is the conversation of the agents that write, and briefed says that one of them has answered in this job.
	session  *agent.Session
	briefed  bool
	progress *status.Progress
	// shown holds the files of the other repositories that agents may read.
	shown []*workspace.Checkout
	// lastOmitted is what the log last said was left out of a prompt.
	lastOmitted string
}

// NewTools takes a checkout over, and starts the clock and the transcript.
func NewTools(p *project.Project, name string, action decide.Action, checkout *Checkout, memo *Memo) *Tools {
	log, err := transcript.Open(p.TranscriptFile(name), fmt.Sprintf("%s: %s", action.Step, action.Why))
	if err != nil {
		p.Log.Warn("no transcript is kept", "ticket", name, "error", err)
	}
	runner := checkout.Runner(p, log)
	runner.Memory = memo.Evidence
	runner.Save = memo.Save
	return &Tools{
		Project: p, Checkout: checkout, Gates: runner, Clock: gates.StartClock(p.Config.Limits.JobTimeout), Memo: memo,
		name: name, writes: action.Step.Info().WritesCode, transcript: log, session: p.Agents.NewSession(),
	}
}

// ReportTo has the agents and commands say what they are doing.
func (t *Tools) ReportTo(progress *status.Progress) {
	t.progress = progress
	t.Gates.OnRun = func(check gates.Check) { progress.Begin("Running: " + plaintext.Clip(check.Name, 100)) }
}

// Close ends the transcript and gives up the checkout.
func (t *Tools) Close() {
	t.session.Close()
	t.transcript.Close()
	t.Checkout.Close()
	for _, files := range t.shown {
		_ = files.Close() // A folder that is left behind is swept later.
	}
}

// FollowBase has the job go on with the base as it is now.
func (t *Tools) FollowBase(ctx context.Context) error {
	c := t.Checkout
	old := c.Base
	tips, err := t.Project.Mirror.Fetch(ctx, git.Heads+old.Branch)
	if err != nil {
		return err
	}
	if err := c.openBase(ctx, t.Project, old.Branch, tips[git.Heads+old.Branch]); err != nil {
		return err
	}
	if c.Start == old.Tip {
		c.Start = c.Base.Tip
	}
	t.Gates.Base = c.Base.Tip
	return c.NameBranch(c.clone.Branch)
}

// NewPrompt starts an agent's prompt with what the repository tells a job that has such a need.
func (t *Tools) NewPrompt(kind agent.Job, need lessons.Need) prompt.Prompt {
	p := prompt.Prompt{Template: string(kind), Additions: t.Checkout.Briefing.Additions}
	p.Conventions = t.Conventions(need.Paths, need.Roaming)
	p.Options.Setup = strings.ReplaceAll(strings.TrimSpace(t.Project.Config.Setup), "\n", "\n    ")
	p.Options.Base = t.Checkout.Base.Branch
	for _, gate := range t.Project.Config.Gates {
		p.Options.Gates = append(p.Options.Gates, strings.ReplaceAll(strings.TrimSpace(gate.Run), "\n", "\n    "))
	}
	return p.With(lessonSections(t.Lessons(need))...)
}

// Lessons chooses those that meet a need, within an eighth of limits.context.
func (t *Tools) Lessons(need lessons.Need) []lessons.Lesson {
	need.Room = t.Project.Config.Limits.Context / 8
	return lessons.Choose(t.Checkout.Briefing.Lessons, need)
}

// Conventions are the base's instructions for some paths. A job that is roaming also gets some of those for other paths.
func (t *Tools) Conventions(paths []string, roaming bool) []prompt.Section {
	return t.Checkout.Briefing.Conventions.For(guidance.Need{Paths: paths, Roaming: roaming, Room: t.Project.Config.Limits.Context / 8})
}

// Ask runs a fresh agent. An answer that changed no files is remembered until it is published,
// so that a tracker's bad day is not paid for twice.
func Ask[A agent.Answer](ctx context.Context, t *Tools, kind agent.Job, asked prompt.Prompt) (answer A, err error) {
	text, err := t.render(asked)
	if err != nil {
		return answer, err
	}
	key := digest.Of(t.Checkout.Start, t.Project.Agents.Describe(kind), text)
	if saved, known := t.Memo.Answers[key]; known && json.Unmarshal(saved, &answer) == nil {
		return answer, nil
	}
	if asked.Options.MayRun {
		text, err = t.lendCheckout(ctx, asked)
		if err != nil {
			return answer, err
		}
	}
	request := agent.Request{Job: kind, Prompt: text, Images: asked.Images(), Workspace: t.agentsView(t.writes || asked.Options.MayRun)}
	request.Throwaway = !t.writes
	answer, err = run[A](ctx, t, request)
	if saved, marshalErr := json.Marshal(answer); err == nil && marshalErr == nil && (!t.writes || asked.Options.MayRun) {
		t.Memo.Answers[key] = saved
		t.Memo.Save()
	}
	return answer, err
}

// lendCheckout gives an agent a throwaway copy of the commit that the job began with, and returns its prompt.
func (t *Tools) lendCheckout(ctx context.Context, asked prompt.Prompt) (text string, err error) {
	setup, err := t.Gates.Lend(ctx, cmp.Or(t.Lent, t.Checkout.Start))
	if err != nil {
		return "", err
	}
	if setup.Result != gates.Passed {
		t.SetupFailed = true
		const title = "the project's setup, which failed here, so builds and tests may not work"
		asked = asked.With(prompt.Section{Title: title, Text: setup.Output(), Rank: prompt.Useful})
	}
	return t.render(asked)
}

// Continue runs an agent in the job's session. One that has answered in this job, and can resume, is told only the news.
func Continue[A agent.Answer](
	ctx context.Context, t *Tools, kind agent.Job, asked prompt.Prompt, news []prompt.Section,
) (answer A, err error) {
	text, err := t.render(asked)
	if err != nil {
		return answer, err
	}
	request := agent.Request{
		Job: kind, Prompt: text, Session: t.session, FollowUp: text, Images: asked.Images(), Workspace: t.agentsView(t.writes),
	}
	if t.briefed {
		const asBefore = "They are as you were given them earlier in this conversation."
		asked.Conventions = nil
		asked.Sections = append([]prompt.Section{{Title: "the plan and the conventions", Text: asBefore, Rank: prompt.Essential}}, news...)
		request.FollowUp, err = t.render(asked)
		if err != nil {
			return answer, err
		}
	}
	request.FollowUpImages = asked.Images()
	answer, err = run[A](ctx, t, request)
	t.briefed = t.briefed || err == nil
	return answer, err
}

// KeepSession has the agents that write go on with the conversation that a file holds, and leave it there for a later job.
func (t *Tools) KeepSession(file string) {
	t.session.Close()
	t.session = t.Project.Agents.KeptSession(file)
}

// ForgetSession has the next agent start afresh, for when what the last one knew no longer holds.
func (t *Tools) ForgetSession() error {
	t.briefed = false
	return t.session.Forget()
}

// run completes a request with the job's budget and clock, and charges what it used.
func run[A agent.Answer](ctx context.Context, t *Tools, request agent.Request) (answer A, err error) {
	request.Budget, err = t.budget()
	if err != nil {
		return answer, err
	}
	if err := t.Checkout.Files.RenewGit(); err != nil {
		return answer, err
	}
	request.Ticket = t.name
	request.Transcript = t.transcript
	t.Project.AnnounceAgent(request.Job)
	t.progress.Begin("The " + string(request.Job) + " agent")
	bounded, cancel := t.Clock.Bound(ctx)
	defer cancel()
	if t.writes {
		t.Gates.Touch()
	}
	request.OnUsage = t.chargeAsItGoes()
	if t.Allowance != nil {
		request.Budget.DayLeft = func() float64 { return t.Allowance.Left(bounded) }
	}
	answer, _, err = agent.Ask[A](bounded, t.Project.Agents, request)
	return answer, t.agentError(ctx, request.Job, err)
}

// chargeAsItGoes books each turn of a run at once, so that other jobs count it and a crash does not lose it.
func (t *Tools) chargeAsItGoes() func(markers.Usage) {
	before := t.Memo.Usage
	return func(run markers.Usage) {
		total := before.Plus(run)
		booked := t.Memo.Usage.Charged()
		if t.Allowance != nil {
			t.Allowance.Spend(markers.Sum(t.Charges)+booked, total.Charged()-booked)
		}
		t.Memo.Owe(total)
		t.progress.Spend(total)
	}
}

func (t *Tools) render(asked prompt.Prompt) (string, error) {
	text, omitted, err := asked.Render(t.Project.Config.Limits.Context)
	if err != nil {
		gist := markdown.Sprintf("The agent was not started: %s.", markdown.Line(err.Error()))
		return "", setback.Blocked(gist, "shorten the plan or the newest comments, or raise `limits.context`; then "+markers.ThenResume)
	}
	// One run may render its prompt more than once.
	if what := strings.Join(omitted, "; "); what != "" && what != t.lastOmitted {
		t.lastOmitted = what
		t.Project.Log.Info("left out of the prompt", "ticket", t.name, "what", what)
		transcript.Heading(t.transcript, "left out of the prompt: "+what)
	}
	return text, nil
}

// budget also counts what this machine has spent and not yet reported.
func (t *Tools) budget() (agent.Budget, error) {
	limits := t.Project.Config.Limits
	spent := t.Spent.Plus(t.Memo.Usage)
	if block, reached := decide.OverBudget(spent, limits); reached {
		return agent.Budget{}, &setback.Error{Report: block.Report}
	}
	return agent.Budget{
		USD: limits.TicketUSD - spent.Charged(), Tokens: limits.TicketTokens - spent.Uncached(), Runs: limits.Runs - spent.Runs,
	}, nil
}

// ResultsOn returns all the evidence about a commit. What this machine has seen on the same trees is not run again.
func (t *Tools) ResultsOn(ctx context.Context, commit string, acceptance []gates.Check) (gates.Results, error) {
	results, err := t.Gates.Prove(ctx, commit, acceptance)
	if err != nil {
		return results, err
	}
	return t.Gates.Compare(ctx, commit, results)
}

// lessonSections numbers the lessons from 1, so that a planner can say which it used.
func lessonSections(chosen []lessons.Lesson) []prompt.Section {
	var sure, tentative []string
	for i, lesson := range chosen {
		line := fmt.Sprintf("%d. %s", i+1, lesson.Advice())
		if lesson.Confidence() == lessons.Tentative {
			tentative = append(tentative, line)
		} else {
			sure = append(sure, line)
		}
	}
	return []prompt.Section{
		{Title: "tentative lessons from earlier work here, as suggestions", Text: strings.Join(tentative, "\n"), Rank: prompt.Useful},
		{Title: "lessons from earlier work here, to follow", Text: strings.Join(sure, "\n"), Rank: prompt.Useful},
	}
}
