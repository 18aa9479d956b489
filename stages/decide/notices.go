package decide

import (
	"slices"
	"strings"

	"threadsmith/config"
	"threadsmith/internal/digest"
	"threadsmith/internal/lists"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/ticket"
)

// A notice is a report that follows from the facts alone, so the action carries it ready to be posted.

const unroutedKey = ticket.OnceKey + "route"

// maxHints bounds the lines of a note. The rest are only counted.
const maxHints = 20

func note(why string, report markers.Report) Action {
	report.Marker.Kind = markers.Note
	return Action{Step: Note, Why: why, Report: report}
}

func block(why string, report markers.Report) Action {
	report.Marker.Kind = markers.Blocked
	return Action{Step: Block, Why: why, Report: report}
}

func metta(gist markdown.Text) markers.Report {
	return markers.Report{Marker: markers.Marker{Kind: markers.Metta}, Gist: gist, Next: markers.State{Phase: markers.PhaseDone}.Advice()}
}

func merged(f *ticket.Facts) Action {
	gist := markdown.Sprintf("Merged into %s: %s", markdown.Code(f.Pull.Base), markdown.Text(f.Pull.URL))
	return Action{Step: Finish, Why: "its pull request was merged", Report: metta(gist)}
}

// PartsDone is the last report of a split ticket. checked is a sentence about its own checks.
func PartsDone(f *ticket.Facts, checked markdown.Text) markers.Report {
	dropped := lists.Map(lists.Keep(f.Parts, ticket.PartProgress.IsDropped), func(part ticket.PartProgress) string { return part.ID })
	gist := markdown.Sprintf("Every part is done: %s.", markdown.TicketRefs(f.State.Parts, ", "))
	if len(dropped) > 0 {
		done := markdown.TicketRefs(lists.Without(f.State.Parts, dropped), ", ")
		gist = markdown.Sprintf("Done in %s, without the dropped %s.", done, markdown.TicketRefs(dropped, ", "))
	}
	return metta(gist + " " + checked)
}

func partsDoneUnchecked(f *ticket.Facts) Action {
	report := PartsDone(f, "Each part was checked against its own plan; no check of the whole was run.")
	return Action{Step: Finish, Why: "all its parts are done", Report: report}
}

func labelTakenOff(label string) Action {
	return note("its label was taken off", markers.Report{
		Gist:   markdown.Sprintf("Paused, since the label %s was taken off.", markdown.Code(label)),
		Next:   "to go on, comment `[RESUME]`, which also puts the label back.",
		Record: markers.Record{Unlabelled: true},
	})
}

func retargeted(f *ticket.Facts) Action {
	now, approved := f.Pull.Base, f.ApprovedBase()
	const gist = "The pull request now goes into %s, but the plan was approved for %s. No agent works on it meanwhile."
	accept := markdown.Code(markers.Marker{Kind: markers.Base, Argument: now}.String() + " approve")
	return note("its pull request goes into another base", markers.Report{
		Gist:   markdown.Sprintf(gist, markdown.Code(now), markdown.Code(approved)),
		Next:   markdown.Sprintf("comment %s to accept that base, or change the pull request's base back.", accept),
		Record: markers.Record{Key: ticket.OnceKey + digest.Of(now, approved, f.State.Approval.Comment), Retargeted: now},
	})
}

// hintsAndStops acknowledges the decisions that stopped approved work, and says why other markers did not count.
func hintsAndStops(f *ticket.Facts) Action {
	var (
		lines  []markdown.Text
		record markers.Record
	)
	why := "a decision that stops approved work needs acknowledging"
	for _, stop := range f.State.Stops {
		lines = append(lines, stopLine(stop))
		record.Stops = append(record.Stops, stop.Comment)
		record.StopKinds = append(record.StopKinds, string(stop.Marker.Kind))
	}
	if len(lines) > 0 && len(f.State.Parts) > 0 {
		parts := markdown.TicketRefs(f.State.Parts, ", ")
		lines = append(lines, markdown.Sprintf("That reaches its parts too: %s.", parts))
	}
	for _, hint := range f.State.Hints {
		why = "a marker did not count, and its author should know"
		lines = append(lines, hintLine(hint))
		if hint.Edit.After(record.Edit) {
			record.Edit = hint.Edit
		}
	}
	lines = slices.Compact(lines)
	if more := len(lines) - maxHints; more > 0 {
		lines = append(lines[:maxHints], markdown.Sprintf("And %s like these.", markdown.Count(more, "other")))
	}
	action := note(why, markers.Report{Gist: lines[0], Body: markdown.Bullets(lines[1:]), Next: f.State.Advice(), Record: record})
	action.OnPull.Say = whatPullIsTold(lists.Map(f.State.Stops, func(stop markers.Stop) markers.Marker { return stop.Marker }))
	return action
}

func stopLine(stop markers.Stop) markdown.Text {
	if stop.InPlainWords {
		return markdown.Sprintf("Paused, since %s asked to stop.", markdown.Line(stop.Author))
	}
	if stop.Marker.Kind == markers.Experiment {
		const form = "The `[EXPERIMENT]` from %s sets the earlier work aside, until a plan is approved."
		return markdown.Sprintf(form, markdown.Line(stop.Author))
	}
	return markdown.Sprintf("Stopped by %s from %s.", markdown.Code(stop.Marker.String()), markdown.Line(stop.Author))
}

func hintLine(hint markers.Ignored) markdown.Text {
	if hint.OfEdit {
		return markdown.Sprintf("The edit to a comment by %s did not count: %s.", markdown.Line(hint.Author), markdown.Text(hint.Why))
	}
	what := markdown.Code(hint.Marker)
	switch hint.Marker {
	case "":
		what = "comment"
	case markers.Marker{Kind: markers.Approve}.String():
		// All advice spells it so.
		what = "`approve`"
	}
	return markdown.Sprintf("The %s from %s did not count: %s.", what, markdown.Line(hint.Author), markdown.Text(hint.Why))
}

func unrouted(f *ticket.Facts, siblings []config.Project) Action {
	gist := markdown.Text("No repository takes this ticket.")
	if len(f.Routes) > 1 {
		gist = markdown.Sprintf("More than one repository takes this ticket: %s.", markdown.Codes(f.Routes))
	}
	var routes []markdown.Text
	for _, project := range siblings {
		names := slices.Concat(project.Route.Labels, project.Route.Components)
		if len(names) == 0 {
			names = []string{project.Label}
		}
		routes = append(routes, markdown.Sprintf("%s leads to %s", markdown.Codes(names), markdown.Code(project.Name)))
	}
	return note("it leads to no single repository", markers.Report{
		Gist:   gist,
		Body:   markdown.Bullets(routes),
		Next:   "give it the label or component of exactly one.",
		Record: markers.Record{Key: unroutedKey},
	})
}

func rerouted(f *ticket.Facts, project string) Action {
	const gist = "The plan was made for %s, but the ticket now leads to %s."
	return block("its plan was made for another repository", markers.Report{
		Gist: markdown.Sprintf(gist, markdown.Code(f.State.Plan.Project), markdown.Code(project)),
		Next: "comment `[REJECT]` with a reason for a new plan, or route the ticket back and " + markers.ThenResume,
	})
}

// stuck reports the dependencies that will not finish by themselves, if there are any.
// Its key is a digest of its sentences, and threads hold such keys, so the sentences must stay as they are.
func stuck(f *ticket.Facts) (Action, bool) {
	var lines []string
	if len(f.Cycle) > 0 {
		lines = append(lines, "These tickets wait for each other: "+string(describeCycle(f.Cycle))+".")
	}
	for _, dependency := range f.Awaited {
		if dependency.Stuck != "" {
			lines = append(lines, "This waits for "+string(markdown.TicketRef(dependency.ID))+", which "+string(dependency.Stuck)+".")
		}
	}
	next := markdown.Text("comment `[AFTER]` to stop waiting, or `[AFTER: …]` with another list.")
	if f.State.Phase == markers.PhaseSplit {
		next = "reopen that part, or restart it with `[START]`. `[CANCEL]` drops a part, as long as another is left."
	}
	return note("a ticket that it waits for will not finish", markers.Report{
		Gist:   markdown.Text(strings.Join(lines, " ")),
		Next:   next,
		Record: markers.Record{Key: ticket.OnceKey + digest.Of(lines...)},
	}), len(lines) > 0
}

// describeCycle names a ticket of another project only if one of this project does so already.
func describeCycle(cycle []string) markdown.Text {
	isElsewhere := func(ref string) bool { return markers.ParseRef(ref).Project != "" }
	names := lists.Map(cycle, markdown.TicketRef)
	for i := 1; i < len(cycle); i++ {
		if isElsewhere(cycle[i-1]) && isElsewhere(cycle[i]) {
			names[i] = "…"
		}
	}
	return markdown.Join(slices.CompactFunc(names, func(a, b markdown.Text) bool { return a == "…" && b == a }), " → ")
}

func closedUnmerged(f *ticket.Facts) Action {
	return block("its pull request was closed unmerged", markers.Report{
		Gist:   markdown.Sprintf("The pull request was closed without merging, or is gone: %s", markdown.Text(f.Pull.URL)),
		Next:   "comment `[RESUME]` to forge afresh, `[REJECT]` and what to change for a new plan, or `[CANCEL]`.",
		Record: markers.Record{Closed: f.Pull.Closing()},
	})
}

func workDiscarded(how, next markdown.Text) Action {
	gist := markdown.Sprintf("The ticket was %s, so its unpublished work is no longer kept on the host.", how)
	return note("its kept work is no longer needed", markers.Report{Gist: gist, Next: next})
}

func overLimit(limit string, spent markers.Usage) Action {
	return block("it reached "+limit, markers.Report{
		Gist: markdown.Sprintf("This ticket reached %s, after %s.", markdown.Code(limit), markdown.Line(spent.String())),
		Next: "for a fresh allowance, " + markers.ThenResume,
	})
}

// maxDeaths is how many runs in a row may die holding a ticket before it is blocked.
const maxDeaths = 3

// AfterDeaths replaces a job with a block once too many runs have died in it. Only the ticket's lease knows that count.
func AfterDeaths(next Action, deaths int) Action {
	if !next.Step.RunsAgent() || deaths < maxDeaths {
		return next
	}
	return block("its runs keep dying", markers.Report{
		Gist: markdown.Sprintf("threadsmith died in the middle of this ticket %s in a row.", markdown.Count(deaths, "time")),
		Next: "look at the machine's memory and threadsmith's log, then " + markers.ThenResume,
	})
}
