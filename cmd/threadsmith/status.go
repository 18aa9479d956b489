package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"threadsmith/internal/fleet"
	"threadsmith/internal/lease"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/scanner"
	"threadsmith/stages/decide"
)

func (a *app) statusCommand() *cobra.Command {
	return a.jsonFlag(a.projectFlag(&cobra.Command{
		Use:     "status",
		Short:   "List the tickets that threadsmith works on, and what each one waits for",
		Example: "  threadsmith status\n  threadsmith status --json",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.status(command.Context()) },
	}))
}

// ticketJSON is a ticket as status and explain print it.
type ticketJSON struct {
	ticketKey
	Title  string `json:"title"`
	URL    string `json:"url"`
	Closed bool   `json:"closed"`
	markers.Summary
	decide.Action
	Lease *lease.Holder `json:"lease,omitempty"`
	Error string        `json:"error,omitempty"`
}

func newTicketJSON(project string, row scanner.Row, holders map[string]lease.Holder) ticketJSON {
	ticket := ticketJSON{
		ticketKey: ticketKey{project, row.Facts.ID},
		Title:     row.Facts.Title,
		URL:       row.Facts.URL,
		Closed:    row.Facts.Closed,
		Summary:   row.Facts.State.Summary(),
		Action:    row.Next,
		Error:     row.Error,
	}
	if holder, held := holders[row.Facts.ID]; held {
		ticket.Lease = &holder
	}
	if row.Error != "" {
		ticket.State = "unread"
	}
	return ticket
}

// holders gives none when git cannot ask, since the rest is still worth showing.
func (a *app) holders(ctx context.Context, p *scanner.Project) map[string]lease.Holder {
	holders, err := p.Holders(ctx)
	if err != nil {
		p.Project.Log.Warn("it cannot be shown which tickets are being worked on", "error", err)
	}
	return holders
}

func (a *app) status(ctx context.Context) error {
	found := a.newResults()
	s, err := a.newScanner(found.add)
	if err != nil {
		return err
	}
	tickets := []ticketJSON{}
	for _, p := range s.Look(ctx) {
		holders := a.holders(ctx, p)
		for row := range p.Rows() {
			if row.Error != "" || row.Facts.State.Enrolled() {
				tickets = append(tickets, newTicketJSON(p.Name(), row, holders))
			}
		}
	}
	s.Save(ctx)
	roster := a.roster(ctx, s.Projects)
	projects := lists.Map(s.Projects, func(p *scanner.Project) healthJSON { return healthJSON{p.Name(), p.Health()} })
	switch {
	case a.json:
		err = a.printJSON(struct {
			Tickets  []ticketJSON  `json:"tickets"`
			Projects []healthJSON  `json:"projects"`
			Errors   []failureJSON `json:"errors"`
			Fleet    *fleet.Roster `json:"fleet,omitempty"`
		}{tickets, projects, found.Errors, roster})
	case len(tickets) > 0:
		err = a.printTable(ticketTable(tickets))
	case !found.failed:
		a.say("No ticket is enrolled yet. Open one with `threadsmith new TITLE`, or put the label on a ticket that you have.")
	}
	if !a.json {
		a.printHealth(projects)
	}
	if !a.json && roster != nil && roster.Error == "" {
		a.say("")
		if len(roster.Workers) == 0 {
			a.say("No worker is running. Start one with: threadsmith worker")
		} else {
			err = cmp.Or(err, a.printTable(rosterTable(roster)))
		}
	}
	return cmp.Or(err, found.err(ctx))
}

// healthJSON is how one project is doing.
type healthJSON struct {
	Project string `json:"project"`
	scanner.Health
}

// printHealth says nothing of a project that is healthy and within its budget.
func (a *app) printHealth(projects []healthJSON) {
	const when = "2 Jan 15:04 MST"
	for _, p := range projects {
		for _, problem := range p.Problems {
			a.say("\n%s needs attention since %s: %s.", p.Project, problem.Since.Local().Format(when), problem.What)
			a.say("  %s: %s", ticketName(p.Project, problem.Ticket), oneLine(problem.Detail))
			a.say("  %s", problem.Fix)
		}
		if budget := p.Budget; budget != nil {
			const spent = "\n%s spent $%.2f in the last 24 hours, and limits.daily_usd is %g. No job starts until %s."
			a.say(spent, p.Project, budget.Spent, budget.Limit, budget.Lifts.Local().Format(when))
		}
	}
}

// printTable aligns lines of tab-separated cells.
func (a *app) printTable(lines []string) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprint(table, strings.Join(lines, "\n"))
	err := table.Flush()
	a.say("%s", text.String())
	return err
}

func ticketTable(tickets []ticketJSON) []string {
	lines := []string{"TICKET\tSTATE\tPLAN\tPR\tTITLE\tNEXT"}
	for _, t := range tickets {
		plan, pull := "-", "-"
		if t.Plan > 0 {
			plan = fmt.Sprint("v", t.Plan)
		}
		if t.PR != "" {
			pull = t.PR[strings.LastIndexByte(t.PR, '/')+1:]
		}
		title := plaintext.Clip(oneLine(t.Title), 40)
		cells := []string{ticketName(t.Project, t.ID), string(t.State), plan, pull, title, t.next()}
		lines = append(lines, strings.Join(cells, "\t"))
	}
	return lines
}

func (t ticketJSON) next() string {
	next := describeNext(t.Action)
	if t.Lease != nil {
		held := "held by"
		if time.Now().After(t.Lease.Expires) {
			held = "abandoned by"
		}
		silence := time.Since(t.Lease.Heartbeat).Round(time.Second)
		heartbeat := fmt.Sprintf("last heartbeat %s ago", max(silence, 0))
		if silence < -time.Minute {
			heartbeat = fmt.Sprintf("whose clock is %s ahead", -silence)
		}
		next += fmt.Sprintf(" (%s %s, %s)", held, oneLine(t.Lease.Name), heartbeat)
	}
	return next
}
