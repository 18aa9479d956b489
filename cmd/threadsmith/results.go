package main

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/scanner"
	"threadsmith/stages"
	"threadsmith/stages/decide"
)

// results gathers what turns came to. It prints errors as they come, and leaves reports to printPosted.
type results struct {
	app    *app
	failed bool
	// tookStep is set if any turn began a step, even one that posted nothing.
	tookStep bool

	Did    []postedJSON  `json:"did"`
	Errors []failureJSON `json:"errors"`
	// Pending is what is due and was not done.
	Pending []pendingJSON `json:"pending"`
}

type ticketKey struct {
	Project string `json:"project"`
	ID      string `json:"id"`
}

type postedJSON struct {
	ticketKey
	stages.Posted
}

type failureJSON struct {
	ticketKey
	Error string `json:"error"`
}

type pendingJSON struct {
	ticketKey
	decide.Action
}

func (a *app) newResults() *results {
	return &results{app: a, Did: []postedJSON{}, Errors: []failureJSON{}, Pending: []pendingJSON{}}
}

func (r *results) add(turn scanner.Turn) {
	key := ticketKey{turn.Project, turn.Ticket}
	name := ticketName(turn.Project, turn.Ticket)
	r.failed = r.failed || turn.Failed()
	r.tookStep = r.tookStep || turn.Outcome.TookStep
	for _, posted := range turn.Outcome.Did {
		r.Did = append(r.Did, postedJSON{key, posted})
	}
	if turn.Err != nil {
		r.Errors = append(r.Errors, failureJSON{key, turn.Err.Error()})
		r.app.warn("%s  error: %s", name, errorText(turn.Err))
	}
}

// printPosted prints the first line of a report. It is safe for concurrent use.
func (a *app) printPosted(project, id string, posted stages.Posted) {
	if a.json {
		return
	}
	line := oneLine(markdown.Words(posted.Gist))
	if !posted.Quiet {
		line = posted.Marker + " " + line
	}
	a.say("%s  %s", ticketName(project, id), line)
}

func (r *results) pend(project, id string, next decide.Action) {
	r.Pending = append(r.Pending, pendingJSON{ticketKey{project, id}, next})
	if !r.app.json {
		r.app.say("%s  %s", ticketName(project, id), describeNext(next))
	}
}

// end prints what is left to print, and gives the command's error.
func (r *results) end(ctx context.Context) error {
	if r.app.json {
		if err := r.app.printJSON(r); err != nil {
			return err
		}
	} else if len(r.Did)+len(r.Pending) == 0 && !r.failed && ctx.Err() == nil {
		r.app.say("%s", r.whySilent())
	}
	return r.err(ctx)
}

// whySilent is the last line of a command that has posted nothing.
func (r *results) whySilent() string {
	if r.tookStep {
		return "Done, and no report was posted."
	}
	return "Nothing to do. If you expected work on a ticket, `threadsmith explain TICKET` says what it waits for."
}

func (r *results) err(ctx context.Context) error {
	if r.failed {
		return errReported
	}
	return context.Cause(ctx)
}

// fail reports a project's error, if any, and the tickets that it could not read.
func (r *results) fail(project string, unread map[string]string, err error) {
	for _, id := range slices.SortedFunc(maps.Keys(unread), markers.CompareIDs) {
		r.add(scanner.Turn{Project: project, Ticket: id, Err: errors.New(unread[id])})
	}
	r.add(scanner.Turn{Project: project, Err: err})
}

// endProjects prints the JSON of a command that reports by project, and gives its error.
func endProjects[P any](ctx context.Context, r *results, projects []P) (err error) {
	if r.app.json {
		err = r.app.printJSON(struct {
			Projects []P           `json:"projects"`
			Errors   []failureJSON `json:"errors"`
		}{append([]P{}, projects...), r.Errors})
	}
	return cmp.Or(err, r.err(ctx))
}
