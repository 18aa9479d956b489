package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/scanner"
	"threadsmith/stages/decide"
	"threadsmith/stages/read"
	"threadsmith/stages/ticket"
)

func (a *app) explainCommand() *cobra.Command {
	var thread bool
	command := &cobra.Command{
		Use:     "explain TICKET",
		Short:   "Show what happens next on a ticket and why, and which comments did not count",
		Example: "  threadsmith explain 12\n  threadsmith explain --thread 12 > thread.json",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			p, c, err := a.read(command.Context(), args[0])
			if err != nil {
				return err
			}
			if !thread {
				return a.explain(command.Context(), p, c)
			}
			identity, err := p.Project.Identity(command.Context())
			if err != nil {
				return err
			}
			return a.printJSON(c.Thread.Save(identity.Self, string(p.Project.Config.Autonomy)))
		},
	}
	command.Flags().BoolVar(&thread, "thread", false, "print the ticket's comments as JSON, which the command replay can read")
	return a.jsonFlag(a.projectFlag(command))
}

func (a *app) read(ctx context.Context, ref string) (*scanner.Project, *ticket.Whole, error) {
	p, id, err := a.findTicket(ctx, ref)
	if err != nil {
		return nil, nil, err
	}
	c, err := read.Ticket(ctx, p.Project, id)
	// Some services number tickets and pull requests in one series, so people mix them up.
	if errors.Is(err, read.ErrGone) && p.Project.OneService() && p.Sync(ctx) == nil {
		if owner := ticketOfPull(p, id); owner != "" {
			err = fmt.Errorf("%s is a pull request, and its ticket is %s", id, owner)
		}
	}
	return p, c, err
}

func (a *app) explain(ctx context.Context, p *scanner.Project, c *ticket.Whole) error {
	if err := p.Sync(ctx); err != nil {
		return err
	}
	p.Index.Save(ctx)
	holders := a.holders(ctx, p)
	row := scanner.Row{Facts: &c.Facts, Next: decide.Next(&c.Facts, p.Project.Policy(), p.Outlook())}
	ticket := newTicketJSON(p.Name(), row, holders)
	if a.json {
		return a.printJSON(ticket)
	}
	a.say("%s  %s\n%s\n", ticketName(ticket.Project, ticket.ID), oneLine(ticket.Title), oneLine(ticket.URL))
	a.printState(c.State)
	a.field("Next", ticket.next())
	a.printIgnored(c.State.Ignored)
	a.printHealth([]healthJSON{{p.Name(), p.Health()}})
	return nil
}

func (a *app) field(name, value string) {
	if value != "" {
		a.say("%-7s %s", name+":", oneLine(value))
	}
}

func (a *app) printState(s markers.State) {
	state := string(s.Name())
	if s.Name() != s.Phase {
		state += ", at " + string(s.Phase)
	}
	a.field("State", state)
	if s.Approval != nil {
		a.field("Plan", fmt.Sprintf("v%d, approved by %s in comment %s", s.Plan.Version, s.Approval.Author, s.Approval.Comment))
	} else if s.Plan.Version > 0 {
		a.field("Plan", fmt.Sprintf("v%d, not approved", s.Plan.Version))
	}
	a.field("Base", s.Base)
	a.field("After", strings.Join(s.After, ", "))
	a.field("PR", s.Pull.URL)
	if s.Spent.Runs > 0 {
		a.field("Spent", s.Spent.String())
	}
	if len(s.Hints) > 0 {
		a.field("Hint", "a comment did not count, and the next scan will tell its author why")
	}
}

func (a *app) printIgnored(ignored []markers.Ignored) {
	if len(ignored) > 0 {
		a.say("\nIgnored:")
	}
	for _, marker := range ignored {
		a.say("  %s", oneLine(fmt.Sprintf("%s from %s, in comment %s: %s", marker.Marker, marker.Author, marker.Comment, marker.Why)))
	}
}

func (a *app) handoffCommand() *cobra.Command {
	return a.jsonFlag(a.projectFlag(&cobra.Command{
		Use:     "handoff TICKET",
		Short:   "Print a summary of a ticket, so that another agent or a person can take it over",
		Example: "  threadsmith handoff 12 > card.md",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			_, c, err := a.read(command.Context(), args[0])
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(c.Handoff())
			}
			a.say("%s", strings.TrimSpace(plaintext.Printable(c.Handoff().String())))
			return nil
		},
	}))
}
