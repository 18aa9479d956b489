package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"threadsmith/markers/markdown"
	"threadsmith/tracker"
)

type newOptions struct {
	draft    tracker.Draft
	as, link string
}

func (a *app) newCommand() *cobra.Command {
	var options newOptions
	command := &cobra.Command{
		Use:     "new TITLE",
		Short:   "Open an enrolled ticket",
		Example: "  threadsmith new \"Reject expired discount codes\"\n  threadsmith new \"Cart loses items\" --label bug --body - < report.md",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			options.draft.Title = oneLine(strings.Join(args, " "))
			return a.newTicket(command.Context(), options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.draft.Description, "body", "", "the description, or - to read it from stdin")
	flags.StringArrayVar(&options.draft.Labels, "label", nil, "one more `label`")
	flags.StringVar(&options.link, "link", "", "a related `ticket`")
	flags.StringVar(&options.as, "as", "", "your `name`, for local tickets")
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
	boards, err := a.boards()
	if err != nil {
		return err
	}
	if len(boards) > 1 {
		return ambiguous("the new ticket", boards)
	}
	board := boards[0]
	desk, err := voice(board.Project, options.as)
	if err != nil {
		return err
	}
	draft.Description, err = a.text(draft.Description)
	if err != nil {
		return err
	}
	related, known := desk.TicketID(options.link)
	linker, links := desk.(tracker.Linker)
	if options.link != "" && !known {
		return usagef("%q is not a ticket of %s", options.link, board.Config.Name)
	} else if known && !links {
		draft.Description = strings.TrimSpace(draft.Description + "\n\nRelated to #" + related + ".")
	}
	route := board.Config.Route.Labels
	draft.Labels = slices.Compact(slices.Sorted(slices.Values(slices.Concat(draft.Labels, []string{board.Config.Label}, route[:min(len(route), 1)]))))
	ticket, err := desk.Create(ctx, draft)
	if err != nil {
		return err
	}
	if a.json {
		err = a.printJSON(struct {
			ticketKey
			URL string `json:"url"`
		}{ticketKey{board.Config.Name, ticket.ID}, ticket.URL})
	} else {
		a.say("%s  %s", ticketName(board.Config.Name, ticket.ID), ticket.URL)
	}
	if err == nil && known && links {
		err = linker.Link(ctx, ticket.ID, related)
	}
	return err
}
