package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"threadsmith/scanner"
	"threadsmith/stages/decide"
)

func (a *app) scanCommand() *cobra.Command {
	var dryRun, noAgent bool
	command := &cobra.Command{
		Use:     "scan",
		Short:   "Do whatever is due on every ticket, then exit",
		Example: "  threadsmith scan\n  threadsmith scan --dry-run",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if dryRun && noAgent {
				return usagef("--dry-run and --no-agent cannot be used together")
			}
			if dryRun {
				return a.dryRun(command.Context())
			}
			return a.scan(command.Context(), noAgent)
		},
	}
	command.Flags().BoolVar(&dryRun, "dry-run", false, "say what would be done, and do nothing")
	command.Flags().BoolVar(&noAgent, "no-agent", false, "do only what needs no agent, and exit with 3 if an agent has work to do")
	return a.jsonFlag(a.projectFlag(command))
}

func (a *app) scan(ctx context.Context, noAgent bool) error {
	found := a.newResults()
	s, err := a.newScanner(found.add)
	if err != nil {
		return err
	}
	s.OnPost = a.printPosted
	if noAgent {
		s.Concurrency = 0
	}
	a.expectJobs()
	stop := a.screen.follow(func() []activity { return running(s.Projects) })
	s.Scan(ctx)
	stop()
	jobDue := false
	for _, p := range s.Projects {
		// An outage has been reported once already, so the tickets that wait for its end are not listed.
		outage := p.Outlook().Outage != ""
		for row := range p.Rows() {
			needsAgent := noAgent && row.Next.Step.RunsAgent()
			jobDue = jobDue || needsAgent
			held := row.Error == "" && !outage && slices.Contains([]decide.Party{decide.OnOperator, decide.OnTime}, row.Next.On)
			if needsAgent || held {
				found.pend(p.Name(), row.Facts.ID, row.Next)
			}
		}
	}
	err = found.end(ctx)
	// One ticket's failure must not keep the others from their jobs.
	if jobDue && ctx.Err() == nil && (err == nil || errors.Is(err, errReported)) {
		return errJobDue
	}
	return err
}

func running(projects []*scanner.Project) (activities []activity) {
	for _, p := range projects {
		for row := range p.Rows() {
			if row.Running != "" {
				what := ticketName(p.Name(), row.Facts.ID) + " " + string(row.Running)
				activities = append(activities, activity{what: what, about: row.Facts.Title, since: row.Since})
			}
		}
	}
	return activities
}

func (a *app) dryRun(ctx context.Context) error {
	found := a.newResults()
	s, err := a.newScanner(found.add)
	if err != nil {
		return err
	}
	for _, p := range s.Look(ctx) {
		for row := range p.Rows() {
			if row.Error == "" && row.Next.Step != decide.Rest {
				found.pend(p.Name(), row.Facts.ID, row.Next)
			}
		}
	}
	s.Save(ctx)
	return found.end(ctx)
}
