package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"threadsmith/markers"
	"threadsmith/scanner"
	"threadsmith/stages"
)

func (a *app) stageCommands() []*cobra.Command {
	stage := func(step stages.Step, short string) *cobra.Command {
		return a.jsonFlag(a.projectFlag(&cobra.Command{
			Use:   string(step) + " TICKET",
			Short: short,
			Long: short + ".\n\nIt runs at once, whatever the autonomy or back-off, but only if the thread calls for it.\n" +
				"Approval, pauses, blocks and limits hold as ever. TICKET is a number, key or URL.",
			Example: "  threadsmith " + string(step) + " 12",
			Args:    cobra.ExactArgs(1),
			RunE: func(command *cobra.Command, args []string) error {
				return a.runStage(command.Context(), step, args[0])
			},
		}))
	}
	review := stage(stages.Review, "Review the newest commit of a ticket's pull request, or of any pull request")
	review.Use = "review TICKET|PULL-REQUEST-URL"
	review.Example += "\n  threadsmith review https://github.com/acme/shop/pull/34"
	return []*cobra.Command{
		stage(stages.Plan, "Draft a ticket's plan, and enrol it if need be"),
		stage(stages.Answer, "Answer the open [ASK] on a ticket"),
		stage(stages.Forge, "Build an approved plan into a draft pull request"),
		review,
		stage(stages.Repair, "Repair a pull request that is held or conflicts"),
		stage(stages.Address, "Turn review comments into commits and replies"),
	}
}

func (a *app) runStage(ctx context.Context, step stages.Step, ref string) error {
	a.drains.Store(true)
	if step == stages.Review && strings.Contains(ref, "://") {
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

func (a *app) advance(ctx context.Context, p *scanner.Project, step stages.Step, id string) error {
	defer p.Index.Save(ctx)
	c, err := p.Project.Read(ctx, id)
	if err == nil && step == stages.Plan && !c.State.Enrolled() && !c.Closed {
		err = p.Project.Tracker.Relabel(ctx, id, []string{p.Project.Config.Label}, nil)
		if err == nil {
			c, err = p.Project.Read(ctx, id)
		}
	}
	if err != nil {
		return err
	}
	p.Record(&c.Facts)
	outcome, err := p.Project.Advance(ctx, stages.Order{Seen: &c.Facts, Ledger: p, Only: step})
	ran := slices.ContainsFunc(outcome.Did, func(posted stages.Deed) bool { return posted.Step == step || posted.Step == stages.Split })
	if err == nil && !ran && (outcome.Refused || outcome.Circled) {
		err = fmt.Errorf("no %s was run: %s", step, outcome.Next.Why)
	}
	return a.printTurn(ctx, scanner.Turn{Project: p.Name(), Ticket: id, Outcome: outcome, Err: err}, !ran)
}

// printTurn prints what one turn did. With sayWhy, it adds what the ticket waits for.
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
	for _, f := range p.Tickets() {
		if f.State.Pull.ID == id {
			return a.advance(ctx, p, stages.Review, f.ID)
		}
	}
	outcome, err := p.Project.ReviewAlone(ctx, id, p)
	return a.printTurn(ctx, scanner.Turn{Project: p.Name(), Ticket: id, Outcome: outcome, Err: err}, len(outcome.Did) == 0)
}
