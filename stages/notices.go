package stages

import (
	"slices"
	"strings"

	"threadsmith/config"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
)

// Notices are the reports that follow from facts alone.

// onceKey starts the key of a note that is never repeated.
const (
	onceKey     = "once-"
	unroutedKey = onceKey + "route"
)

// maxHints bounds a note. The rest are counted.
const maxHints = 20

const thenResume = "comment `[RESUME]`."

func notice(step Step, kind markers.Kind, why string, report markers.Report) Action {
	report.Marker.Kind = kind
	return Action{Step: step, Why: why, Report: report}
}

func merged(f *Facts) Action {
	return notice(Finish, markers.Metta, "its pull request was merged", markers.Report{
		Gist: md("Merged into %s: %s", markdown.Code(f.Pull.Base), markdown.Text(f.Pull.URL)),
		Next: "nothing. For more work, open a new ticket.",
	})
}

func partsDone(f *Facts) Action {
	return notice(Finish, markers.Metta, "all its parts are done", markers.Report{
		Gist: md("Every part is done: %s. Each was checked against its own plan; the checks of the whole were not run.", ticketRefs(f.State.Parts, ", ")),
		Next: "nothing. For more work, open a new ticket.",
	})
}

// note gives the hints that are owed, and acknowledges stops.
func note(f *Facts) Action {
	var (
		lines  []markdown.Text
		record markers.Record
		why    = "a decision that stops approved work needs acknowledging"
	)
	for _, stop := range f.State.Stops {
		lines = append(lines, md("Stopped by %s from %s.", markdown.Code(stop.Marker.String()), markdown.Line(stop.Author)))
		record.Stops = append(record.Stops, stop.Comment)
	}
	if len(lines) > 0 && len(f.State.Parts) > 0 {
		lines = append(lines, md("Its parts %s are tickets of their own, and go on unless each is stopped.", ticketRefs(f.State.Parts, ", ")))
	}
	for _, hint := range f.State.Hints {
		why = "a marker did not count, and its author should know"
		lines = append(lines, md("The %s from %s did not count: %s.", markdown.Code(hint.Marker), markdown.Line(hint.Author), markdown.Text(hint.Why)))
		if hint.Edit.After(record.Edit) {
			record.Edit = hint.Edit
		}
	}
	lines = slices.Compact(lines)
	if len(lines) > maxHints {
		lines = append(lines[:maxHints], md("And %s like these.", counted(len(lines)-maxHints, "other")))
	}
	record.Stops = slices.Compact(record.Stops)
	return notice(Note, markers.Note, why, markers.Report{Gist: lines[0], Body: markdown.Bullets(lines[1:]), Next: nextStep(f.State), Record: record})
}

const toApprove = "comment `approve` to build this, or `[REJECT]` and what to change."

// nextStep says what a person can do in a state.
func nextStep(s markers.State) markdown.Text {
	switch s.Name() {
	case markers.PhaseCancelled:
		return "comment `[START]` to begin again."
	case markers.PhasePaused, markers.PhaseBlocked:
		return "to go on, " + thenResume
	case markers.PhaseRejected:
		return "comment `[REJECT]` and what to change, for a new plan."
	case markers.PhasePlanned:
		return "comment `approve` to build the plan, or `[REJECT]` and what to change."
	case markers.PhaseAsking:
		return "answer the question in a comment."
	case markers.PhaseForged:
		return "review the pull request, and merge it when it is right."
	case markers.PhaseIdle:
		return "comment `[ASK]` to ask more, or `[START]` for a plan."
	}
	return "nothing yet; `[PAUSE]` or `[CANCEL]` stops the work."
}

func unrouted(f *Facts, siblings []config.Project) Action {
	gist := markdown.Text("No repository takes this ticket.")
	if len(f.Routes) > 1 {
		gist = md("More than one repository takes this ticket: %s.", codes(f.Routes))
	}
	var ways []markdown.Text
	for _, project := range siblings {
		names := slices.Concat(project.Route.Labels, project.Route.Components)
		if len(names) == 0 {
			names = []string{project.Label}
		}
		ways = append(ways, md("%s leads to %s", codes(names), markdown.Code(project.Name)))
	}
	return notice(Note, markers.Note, "it leads to no single repository", markers.Report{
		Gist: gist, Body: markdown.Bullets(ways), Next: "give it the label or component of exactly one.", Record: markers.Record{Key: unroutedKey},
	})
}

func rerouted(f *Facts, project string) Action {
	return notice(Block, markers.Blocked, "its plan was made for another repository", markers.Report{
		Gist: md("The plan was made for %s, but the ticket now leads to %s.", markdown.Code(f.State.Plan.Project), markdown.Code(project)),
		Next: "comment `[REJECT]` with a reason for a new plan, or route the ticket back and " + thenResume,
	})
}

// stuck reports the dependencies that will not finish by themselves, if there are any.
func stuck(f *Facts) Action {
	var lines []string
	if len(f.Cycle) > 0 {
		lines = append(lines, string(md("These tickets wait for each other: %s.", ticketRefs(f.Cycle, " → "))))
	}
	for _, dependency := range f.Awaited {
		if dependency.Stuck != "" {
			lines = append(lines, string(md("This waits for %s, which %s.", ticketRef(dependency.ID), markdown.Text(dependency.Stuck))))
		}
	}
	if len(lines) == 0 {
		return rest("")
	}
	next := markdown.Text("comment `[AFTER]` to stop waiting, or `[AFTER: …]` with another list.")
	if f.State.Phase == markers.PhaseSplit {
		next = "restart that part with `[START]`, or close this ticket."
	}
	return notice(Note, markers.Note, "a ticket that it waits for will not finish", markers.Report{
		Gist: markdown.Text(strings.Join(lines, " ")), Next: next, Record: markers.Record{Key: onceKey + digest(lines...)},
	})
}

func closedUnmerged(f *Facts) Action {
	return notice(Block, markers.Blocked, "its pull request was closed unmerged", markers.Report{
		Gist:   md("The pull request was closed without merging, or is gone: %s", markdown.Text(f.Pull.URL)),
		Next:   "comment `[RESUME]` to forge afresh, `[REJECT]` and what to change for a new plan, or `[CANCEL]`.",
		Record: markers.Record{Closed: f.Pull.closing()},
	})
}

func overLimit(limit string, spent markers.Usage) Action {
	return notice(Block, markers.Blocked, "it reached "+limit, markers.Report{
		Gist: md("This ticket reached %s, after %s.", markdown.Code(limit), markdown.Line(spent.String())),
		Next: "for a fresh allowance, " + thenResume,
	})
}

func repairsSpent(why string, rounds int, review markers.Reviewed) Action {
	var open []markdown.Text
	for _, point := range openPoints(review) {
		open = append(open, markdown.Line(plaintext.Clip(point, 300)))
	}
	return notice(Block, markers.Blocked, why+", and its repairs are spent", markers.Report{
		Gist: md("After %s of repairs, %s.", counted(rounds, "round"), markdown.Line(why)),
		Body: markdown.Bullets(open),
		Next: "fix the branch or merge it as it is; for more rounds, " + thenResume,
	})
}

func repairNeedsConsent(why string) Action {
	return notice(Block, markers.Blocked, why+", and autonomy is ask", markers.Report{
		Gist: md("A repair is due, since %s.", markdown.Line(why)),
		Next: "to let an agent make it, " + thenResume,
	})
}

func keepsDying(runs int) Action {
	return notice(Block, markers.Blocked, "its runs keep dying", markers.Report{
		Gist: md("The bridge died in the middle of this ticket %s in a row.", counted(runs, "time")),
		Next: "look at the machine's memory and the bridge's log, then " + thenResume,
	})
}
