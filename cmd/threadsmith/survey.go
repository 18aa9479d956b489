package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"threadsmith/internal/learn"
	"threadsmith/internal/plaintext"
)

// survey takes one project, since each has a budget of its own.
func (a *app) survey(ctx context.Context, options learn.SurveyOptions) error {
	outliveReader()
	p, err := a.onlyProject("the survey")
	if err != nil {
		return err
	}
	options.Budget = cmp.Or(options.Budget, p.Project.Config.Limits.TicketUSD)
	p.Project.Log.Info("starting a survey", "budget_usd", options.Budget)
	learned, err := learn.Survey(ctx, p.Project, p, options)
	found := a.newResults()
	found.fail(p.Name(), nil, err)
	if err != nil {
		return endProjects(ctx, found, []learnedJSON{})
	}
	if survey := learned.Survey; survey != nil && survey.Failures > 0 {
		found.fail(p.Name(), nil, fmt.Errorf("the agent failed on %s; survey again to go on", plaintext.Plural(survey.Failures, "area")))
	}
	if !a.json {
		a.printSurvey(p.Name(), learned)
	}
	return endProjects(ctx, found, []learnedJSON{{Project: p.Name(), Result: learned}})
}

func (a *app) printSurvey(project string, learned learn.Result) {
	survey := learned.Survey
	if learned.Proposed() {
		added := plaintext.Plural(survey.Facts, "addition")
		a.say("%s  %s %s from %s (%s to %s)", project, learned.Did, learned.Pull, oneLine(learned.Branch), added, learn.GuideFile)
	} else {
		a.say("%s  no context to propose: %s", project, oneLine(learned.Why))
	}
	if survey == nil {
		return // Another machine has the lease.
	}
	if len(survey.Areas) > 0 {
		a.say("  surveyed: %s", oneLine(strings.Join(survey.Areas, " ")))
	}
	if len(survey.Earlier) > 0 {
		a.say("  surveyed before, and only again with --again: %s", oneLine(strings.Join(survey.Earlier, " ")))
	}
	for _, skipped := range survey.Skipped {
		a.say("  skipped %s: %s", oneLine(skipped.Area), skipped.Why)
	}
	for _, tried := range survey.Commands {
		if tried.Passed {
			a.say("  passed: %s", oneLine(tried.Command))
		} else {
			a.say("  left out: %s (%s)", oneLine(tried.Command), oneLine(tried.Why))
		}
	}
	a.say("  %s, of a budget of $%.2f", learned.Usage, survey.Budget)
}
