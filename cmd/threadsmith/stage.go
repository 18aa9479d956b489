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
		board, id, err := a.pull(ctx, ref)
		if err != nil {
			return err
		}
		if board != nil {
			return a.reviewPull(ctx, board, id)
		}
	}
	board, id, err := a.ticket(ctx, ref)
	if err != nil {
		return err
	}
	// Budgets and locks depend on the other tickets.
	if err := board.Sync(ctx); err != nil {
		return err
	}
	return a.advance(ctx, board, step, id)
}

func (a *app) advance(ctx context.Context, board *scanner.Board, step stages.Step, id string) error {
	defer board.Save(ctx)
	c, err := board.Read(ctx, id)
	if err == nil && step == stages.Plan && !c.State.Enrolled() && !c.Closed {
		err = board.Tracker.Relabel(ctx, id, []string{board.Config.Label}, nil)
		if err == nil {
			c, err = board.Read(ctx, id)
		}
	}
	if err != nil {
		return err
	}
	board.Record(&c.Facts)
	outcome, err := board.Advance(ctx, stages.Order{Seen: &c.Facts, Ledger: board, Only: step})
	ran := slices.ContainsFunc(outcome.Did, func(deed stages.Deed) bool { return deed.Step == step || deed.Step == stages.Split })
	if err == nil && !ran && (outcome.Refused || outcome.Circled) {
		err = fmt.Errorf("no %s was run: %s", step, outcome.Next.Why)
	}
	return a.tell(ctx, scanner.Turn{Project: board.Config.Name, Ticket: id, Outcome: outcome, Err: err}, !ran)
}

func (a *app) tell(ctx context.Context, turn scanner.Turn, sayWhy bool) error {
	found := a.newResults()
	found.add(turn)
	if sayWhy && turn.Err == nil {
		found.pend(turn.Project, turn.Ticket, turn.Next)
	}
	return found.end(ctx)
}

// pull finds the project of a pull request's URL. The board is nil if it is no such URL.
func (a *app) pull(ctx context.Context, url string) (*scanner.Board, string, error) {
	boards, err := a.boards()
	for _, board := range boards {
		identity, err := board.Identity(ctx)
		if id, _, ok := markers.PullIn(url, identity.Repo.URL); ok || err != nil {
			return board, id, err
		}
	}
	return nil, "", err
}

func (a *app) reviewPull(ctx context.Context, board *scanner.Board, id string) error {
	if err := board.Sync(ctx); err != nil {
		return err
	}
	for _, f := range board.Tickets() {
		if f.State.Pull.ID == id {
			return a.advance(ctx, board, stages.Review, f.ID)
		}
	}
	outcome, err := board.ReviewAlone(ctx, id, board)
	return a.tell(ctx, scanner.Turn{Project: board.Config.Name, Ticket: id, Outcome: outcome, Err: err}, len(outcome.Did) == 0)
}
