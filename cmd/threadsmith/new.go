package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"threadsmith/config"
	"threadsmith/internal/enrol"
	"threadsmith/markers/markdown"
	"threadsmith/scanner"
	"threadsmith/scanner/index"
	"threadsmith/tracker"
)

type newOptions struct {
	draft    tracker.Draft
	as, link string
}

func (a *app) newCommand() *cobra.Command {
	var options newOptions
	command := &cobra.Command{
		Use:   "new TITLE",
		Short: "Open a ticket for threadsmith to work on",
		Example: `  threadsmith new "Reject expired discount codes"
  threadsmith new "Cart loses items" --label bug --body - < report.md`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			options.draft.Title = oneLine(strings.Join(args, " "))
			return a.newTicket(command.Context(), options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.draft.Description, "body", "", "the ticket's description, or - to read it from stdin")
	flags.StringArrayVar(&options.draft.Labels, "label", nil, "also give the ticket this `label`; may be repeated")
	flags.StringVar(&options.link, "link", "", "link the new ticket to this `ticket`")
	flags.StringVar(&options.as, "as", "", "the author's `name`, if tickets are local files")
	return a.jsonFlag(a.projectFlag(command))
}

// text is what was typed, or stdin for a dash.
func (a *app) text(typed string) (string, error) {
	if typed != "-" {
		return typed, nil
	}
	return a.input(typed, 4*markdown.MaxBytes)
}

func (a *app) newTicket(ctx context.Context, options newOptions) error {
	draft := options.draft
	if draft.Title == "" {
		return usagef("the title is empty")
	}
	p, err := a.onlyProject("the new ticket")
	if err != nil {
		return err
	}
	if err := checkFolder(ctx, p); err != nil {
		return err
	}
	tickets, err := personalTracker(p.Project, options.as)
	if err != nil {
		return err
	}
	draft.Description, err = a.text(draft.Description)
	if err != nil {
		return err
	}
	var related string
	if options.link != "" {
		id, known := tickets.TicketID(options.link)
		if !known {
			return usagef("%q is not a ticket of %s", options.link, p.Name())
		}
		related = id
	}
	ticket, err := enrol.Create(ctx, tickets, p.Project.Config, draft, related)
	if ticket.ID == "" {
		return err
	}
	// The ticket exists even if linking it failed, so it is printed either way.
	if a.json {
		printErr := a.printJSON(struct {
			ticketKey
			URL string `json:"url"`
		}{ticketKey{p.Name(), ticket.ID}, ticket.URL})
		return cmp.Or(printErr, err)
	}
	a.say("%s  %s", ticketName(p.Name(), ticket.ID), ticket.URL)
	return err
}

// checkFolder tells a folder of tickets that is gone from one that is yet to be made. A new one would use the old numbers again.
func checkFolder(ctx context.Context, p *scanner.Project) error {
	service := p.Project.Config.Tracker
	if _, err := os.Stat(service.Path); service.Kind != config.Local || err == nil {
		return nil
	}
	if err := p.Index.Sync(ctx); errors.Is(err, index.ErrTicketsGone) {
		return fmt.Errorf("%w; restore that folder, or make an empty one to start afresh", err)
	}
	return nil
}
