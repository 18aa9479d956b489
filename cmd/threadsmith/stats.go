package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"threadsmith/internal/learn"
	"threadsmith/internal/stats"
	"threadsmith/markers"
)

func (a *app) statsCommand() *cobra.Command {
	return a.jsonFlag(a.projectFlag(&cobra.Command{
		Use:     "stats",
		Short:   "Show figures for past tickets: approvals, repairs, time, cost and failures",
		Example: "  threadsmith stats\n  threadsmith stats --json",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.stats(command.Context()) },
	}))
}

type statsJSON struct {
	Project string `json:"project"`
	stats.Summary
}

func (a *app) stats(ctx context.Context) error {
	projects, err := a.openChosen()
	if err != nil {
		return err
	}
	var reports []statsJSON
	found := a.newResults()
	for _, p := range projects {
		summary, unread, err := learn.Stats(ctx, p.Project)
		found.fail(p.Name(), unread, err)
		if err != nil {
			continue
		}
		reports = append(reports, statsJSON{p.Name(), summary})
		if !a.json {
			a.printStats(p.Name(), summary)
		}
	}
	return endProjects(ctx, found, reports)
}

func (a *app) printStats(project string, s stats.Summary) {
	if s.Tickets == 0 {
		a.say("%s  no ticket is enrolled", project)
		return
	}
	row := func(name, format string, args ...any) { a.say("  %-22s %s", name, fmt.Sprintf(format, args...)) }
	var states []string
	for _, phase := range markers.Phases() {
		if count := s.States[phase]; count > 0 {
			states = append(states, fmt.Sprint(count, " ", phase))
		}
	}
	a.say("%s", project)
	row("Tickets", "%d: %s%s", s.Tickets, strings.Join(states, ", "), aside(s.Abandoned, "closed unfinished"))
	row("Approved first time", "%s", share(s.FirstTime))
	row("Merged with no repair", "%s", share(s.NoRepair))
	row("Waiting on people", "%s", span(s.Time.Waiting))
	row("Working", "%s, of which %s in jobs", span(s.Time.Working), span(s.Time.Jobs))
	if s.Cost.Runs > 0 {
		row("Cost", "%s (agent runs: %d)%s", cost(s.Cost.USD), s.Cost.Runs, aside(s.Cost.Unpriced, "of unknown cost"))
	}
	unpriced := s.Cost.Priced.Of - s.Cost.Priced.Count
	row("Cost per merged PR", "%s%s", cost(s.Cost.PerMerged), aside(unpriced, "left out, as a run's cost is unknown"))
	row("Cost against estimate", "%s", compared(s.CostEstimates, func(usd float64) string { return cost(&usd) }))
	row("Time against estimate", "%s", compared(s.TimeEstimates, span))
	name := "Commonest failures"
	for _, failure := range s.Failures {
		row(name, "%d × %s", failure.Count, oneLine(failure.Reason))
		name = ""
	}
}

func aside(count int, what string) string {
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("; %d %s", count, what)
}

func share(s stats.Share) string {
	if s.Of == 0 {
		return "none yet"
	}
	return fmt.Sprintf("%d of %d (%.0f%%)", s.Count, s.Of, 100*float64(s.Count)/float64(s.Of))
}

func cost(usd *float64) string {
	if usd == nil {
		return "unknown"
	}
	return fmt.Sprintf("$%.2f", *usd)
}

func span(seconds float64) string {
	if days := seconds / (24 * 60 * 60); days >= 2 {
		return fmt.Sprintf("%.1f days", days)
	}
	return (time.Duration(seconds) * time.Second).String()
}

func compared(e stats.Estimates, show func(float64) string) string {
	if e.Ratio == nil {
		return "unknown"
	}
	return fmt.Sprintf("%s against %s, or %.2f× (forges: %d)", show(e.Actual), show(e.Estimated), *e.Ratio, e.Forges)
}
