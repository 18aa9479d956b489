package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"threadsmith/markers"
	"threadsmith/scanner"
	"threadsmith/stages"
	"threadsmith/stages/decide"
)

// jobCommands has a command for each job in the table of steps.
func (a *app) jobCommands() []*cobra.Command {
	var commands []*cobra.Command
	for _, info := range decide.Steps() {
		if info.RunsAgent {
			commands = append(commands, a.jobCommand(info))
		}
	}
	return commands
}

func (a *app) jobCommand(info decide.StepInfo) *cobra.Command {
	command := &cobra.Command{
		Use:   string(info.Step) + " TICKET",
		Short: info.Summary,
		Long: info.Summary + ".\n\n" +
			"The job runs now, even if autonomy is off in the config or the next try after a failure is not due yet.\n" +
			"It runs only if the ticket is ready for it, and never skips an approval, a pause, a block or a limit.\n" +
			"TICKET is a ticket's number, key or URL.",
		Example: "  threadsmith " + string(info.Step) + " 12",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.runJob(command.Context(), info.Step, args[0])
		},
	}
	if info.Step == decide.Review {
		command.Use = "review TICKET|PULL-REQUEST-URL"
		command.Example += "\n  threadsmith review https://github.com/acme/shop/pull/34"
	}
	return a.jsonFlag(a.projectFlag(command))
}

func (a *app) runJob(ctx context.Context, step decide.Step, ref string) error {
	a.expectJobs()
	if step == decide.Review && strings.Contains(ref, "://") {
		p, id, err := a.findPull(ctx, ref)
		if err != nil {
			return err
		}
		if p != nil {
			return a.reviewPull(ctx, p, id)
		}
	}
	p, id, err := a.findTicket(ctx, ref)
	if err != nil {
		return err
	}
	// Budgets and locks depend on the other tickets.
	if err := p.Sync(ctx); err != nil {
		return err
	}
	return a.advance(ctx, p, step, id)
}

func (a *app) advance(ctx context.Context, p *scanner.Project, step decide.Step, id string) error {
	defer p.Index.Save(ctx)
	outcome, err := stages.RunJob(ctx, p.Project, p, id, step, func(posted stages.Posted) { a.printPosted(p.Name(), id, posted) })
	return a.printTurn(ctx, scanner.Turn{Project: p.Name(), Ticket: id, Outcome: outcome, Err: err}, !outcome.Ran(step))
}

// printTurn ends a command that took one turn. With sayWhy, it adds what the ticket waits for.
func (a *app) printTurn(ctx context.Context, turn scanner.Turn, sayWhy bool) error {
	found := a.newResults()
	found.add(turn)
	if sayWhy && turn.Err == nil {
		found.pend(turn.Project, turn.Ticket, turn.Outcome.Next)
	}
	return found.end(ctx)
}

// findPull returns the project and the id of a pull request, given its URL. The project is nil for any other URL.
func (a *app) findPull(ctx context.Context, url string) (*scanner.Project, string, error) {
	projects, err := a.openChosen()
	for _, p := range projects {
		identity, err := p.Project.Identity(ctx)
		if id, _, ok := markers.PullIn(url, identity.Repo.URL); ok || err != nil {
			return p, id, err
		}
	}
	return nil, "", err
}

func (a *app) reviewPull(ctx context.Context, p *scanner.Project, id string) error {
	if err := p.Sync(ctx); err != nil {
		return err
	}
	if owner := ticketOfPull(p, id); owner != "" {
		return a.advance(ctx, p, decide.Review, owner)
	}
	outcome, err := stages.ReviewPull(ctx, p.Project, id)
	for _, posted := range outcome.Did {
		a.printPosted(p.Name(), id, posted)
	}
	return a.printTurn(ctx, scanner.Turn{Project: p.Name(), Ticket: id, Outcome: outcome, Err: err}, len(outcome.Did) == 0)
}

// ticketOfPull returns the id of the known ticket that names a pull request, or nothing.
func ticketOfPull(p *scanner.Project, pull string) string {
	for _, f := range p.Tickets() {
		if f.State.Pull.ID == pull {
			return f.ID
		}
	}
	return ""
}
