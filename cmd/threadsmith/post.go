package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"threadsmith/markers"
	"threadsmith/stages"
	"threadsmith/stages/project"
	"threadsmith/stages/read"
)

func (a *app) postCommand() *cobra.Command {
	var as string
	command := &cobra.Command{
		Use:   "post TICKET [MARKER] [TEXT|-]",
		Short: "Comment on a ticket, such as to approve its plan",
		Long: "Comment on a ticket, as the account that the token belongs to.\n\n" +
			"A marker is a word at the start of a comment that threadsmith acts on, such as approve. If the marker would\n" +
			"have no effect, nothing is posted. Any other single word is taken for a mistyped marker, unless it answers a question.\n\n" +
			markerHelp(),
		Example: `  threadsmith post 12 approve
  threadsmith post 12 reject "Keep the old endpoint too"
  threadsmith post 12 "Refunds go back to the card first"
  threadsmith post 12 base release/1.2
  threadsmith post 12 forged https://github.com/acme/shop/pull/34
  threadsmith post 12 forged my-branch      find or open the branch's pull request
  threadsmith post 12 failed - < build.log`,
		Args: cobra.MinimumNArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			return a.post(command.Context(), args[0], args[1], args[2:], as)
		},
	}
	command.Flags().StringVar(&as, "as", "", "the author's `name`, if tickets are local files")
	return a.jsonFlag(a.projectFlag(command))
}

func markerHelp() string {
	help := "Markers:"
	for _, spec := range markers.Table() {
		help += fmt.Sprintf("\n  %-18s %s", spec.Example(), spec.Meaning)
	}
	return help
}

func (a *app) post(ctx context.Context, ref, name string, rest []string, as string) error {
	text := strings.Join(rest, " ")
	if name == "-" && text == "" {
		name, text = "", name
	}
	text, err := a.text(text)
	if err != nil {
		return err
	}
	message, err := markers.NewMessage(name, text)
	if err != nil {
		return usageError{err}
	}
	if isBareWord := !strings.HasPrefix(name, "["); isBareWord && !message.IsPlain() && message.Text != "" && len(rest) > 1 {
		const unclear = "this could be the marker %s or a sentence that begins with %q, so nothing was posted. " +
			"Put quotes around the words after the marker, or around the whole sentence"
		return usagef(unclear, message.Marker, name)
	}
	p, id, err := a.findTicket(ctx, ref)
	if message.IsPlain() && name != "" && len(strings.Fields(message.Text)) == 1 && (err != nil || !awaitsAnswer(ctx, p.Project, id)) {
		return usageError{errors.Join(markers.NotAMarker(name), err)}
	}
	if err != nil {
		return err
	}
	tickets, err := personalTracker(p.Project, as)
	if err != nil {
		return err
	}
	state, err := stages.PostMessage(ctx, p.Project, tickets, id, message)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(struct {
			ticketKey
			markers.Summary
		}{ticketKey{p.Name(), id}, state.Summary()})
	}
	posted := "posted"
	if !message.IsPlain() {
		posted = message.Marker.String()
	}
	a.say("%s  %s; the ticket is %s", ticketName(p.Name(), id), posted, state.Name())
	return nil
}

func awaitsAnswer(ctx context.Context, p *project.Project, id string) bool {
	now, err := read.Ticket(ctx, p, id)
	return err == nil && now.State.Phase == markers.PhaseAsking
}
