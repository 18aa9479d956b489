package decide

import (
	"threadsmith/config"
	"threadsmith/internal/digest"
	"threadsmith/internal/lists"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/ticket"
)

// This file says what a ticket's [STATUS] should show while no job runs. Its sentences hold nothing that changes by itself,
// such as a time or a sum, since each change costs an edit. Nor do they hold what only the operator should read.

// Hold is something that keeps a ticket from going on, and that its thread does not show.
type Hold struct {
	// What holds it, and Next who can act.
	What, Next markdown.Text
}

// The holds that do not depend on the ticket.
var (
	Queued = Hold{
		What: "Waiting in the queue, since other tickets have all the slots.",
		Next: "nothing; it starts by itself. `[URGENT]` moves it to the front.",
	}
	NoAgent = Hold{
		What: "Waiting, since the agent cannot start.",
		Next: "whoever runs threadsmith can see why with `threadsmith doctor`. The work then starts by itself.",
	}
	NoPush = Hold{
		What: "Waiting, since the token of threadsmith cannot push to the repository.",
		Next: "whoever runs threadsmith can see why with `threadsmith doctor`. The work then starts by itself.",
	}
	dayIsSpent = Hold{
		What: "Waiting, since the project has spent its budget for the last 24 hours.",
		Next: "nothing; it starts by itself as that lifts. Whoever runs threadsmith can raise `limits.daily_usd`.",
	}
)

func lockHold(holder, lock string) Hold {
	return Hold{
		What: markdown.Sprintf("Waiting, since %s holds the lock on %s.", markdown.TicketRef(holder), markdown.Code(lock)),
		Next: "merge or close that ticket's pull request, and this one starts by itself.",
	}
}

func commandHold(step Step, id string) Hold {
	return Hold{
		What: "Waiting, since no job starts by itself in this project.",
		Next: markdown.Sprintf("whoever runs threadsmith can run %s.", markdown.Code("threadsmith "+string(step)+" "+id)),
	}
}

// held adds what the status comment says of a wait.
func (a Action) held(hold Hold) Action {
	a.Hold = hold
	return a
}

// WhoApproves words the project's approvers, for people who only see the ticket.
func WhoApproves(trust config.Trust) markdown.Text {
	if len(trust.Approvers) == 0 {
		return "anyone with write access"
	}
	people := lists.Without(trust.Approvers, trust.Bots)
	if len(people) == 1 {
		return markdown.Codes(people)
	}
	return "one of " + markdown.Codes(people)
}

// Status returns what the status comment should show, and whether it must be written for that.
// A ticket with nothing to tell gets no such comment, though one that exists is kept true.
func Status(f *ticket.Facts, policy Policy, merges Merges, hold Hold) (report markers.Report, stale bool) {
	state := &f.State
	if !state.Enrolled() || !f.RoutedTo(policy.Config.Name) {
		return report, false
	}
	if f.Closed || state.Name() == markers.PhaseDone {
		hold = Hold{}
	} else if hold == (Hold{}) {
		hold = awaitedWord(f, policy.Config.Trust)
	}
	merged := mergesMeanwhile(f, merges)
	worthAComment := hold != Hold{} || merged != ""
	if hold == (Hold{}) {
		hold = Hold{What: markdown.Sprintf("Nothing is running. The ticket is %s.", markdown.Text(state.Name())), Next: state.Advice()}
	}
	if f.Closed {
		hold = Hold{What: "Nothing is running. The ticket is closed.", Next: "nothing."}
	}
	body := markdown.Paragraphs(partsProgress(f.Parts), merged)
	report = markers.Report{Marker: markers.Marker{Kind: markers.Status}, Gist: hold.What, Body: body, Next: hold.Next}
	report.Record.Shows = digest.Of(string(report.Gist), string(report.Body), string(report.Next))[:8]
	return report, (worthAComment || state.Status.Comment != "") && report.Record.Shows != state.Status.Shows
}

// awaitedWord is the hold of a ticket on which someone has spoken and would otherwise hear nothing.
func awaitedWord(f *ticket.Facts, trust config.Trust) Hold {
	state := &f.State
	switch {
	case f.LacksPart:
		return Hold{
			What: "A part in another project cannot be read, and may go on until it can be. To be sure, stop it on its own ticket.",
			Next: state.Advice(),
		}
	case f.Unentitled != "" && state.Phase == markers.PhaseAsking:
		return Hold{
			What: markdown.Sprintf("The answer from %s needs the word of %s.", markdown.Line(f.Unentitled), WhoApproves(trust)),
			Next: "they can confirm it in a comment, and a plan follows.",
		}
	case f.Unentitled != "":
		return Hold{
			What: markdown.Sprintf("%s cannot approve here. The plan needs the word of %s.", markdown.Line(f.Unentitled),
				WhoApproves(trust)),
			Next: state.Advice(),
		}
	case len(state.Talk) > 0 && state.Talk[len(state.Talk)-1].Comment == state.LastWord && state.LastWord == state.Turn:
		author := markdown.Line(state.Talk[len(state.Talk)-1].Author)
		const what = "The ticket is %s, and nothing is running. The next agent will read what %s wrote."
		return Hold{What: markdown.Sprintf(what, markdown.Text(state.Name()), author), Next: state.Advice()}
	case state.Halted() && !state.Cancelled && state.LastWord == state.Turn && (state.Blocked || state.LastWord != state.HaltedBy):
		return Hold{What: markdown.Sprintf("The ticket is still %s, so nothing runs.", markdown.Text(state.Name())), Next: state.Advice()}
	case state.Name() == markers.PhaseSplit && len(f.Parts) > 0 && !state.IsFormat1():
		finished := len(lists.Keep(f.Parts, func(part ticket.PartProgress) bool { return part.Finished }))
		return Hold{
			What: markdown.Sprintf("Done so far: %s of %s.", markdown.Count(finished, "part"), markdown.Number(len(f.Parts))),
			Next: "approve each part's plan. `[CANCEL]` on a part drops it; `[PAUSE]` or `[CANCEL]` here reaches them all.",
		}
	}
	return Hold{}
}

func partsProgress(parts []ticket.PartProgress) markdown.Text {
	return markdown.Bullets(lists.Map(parts, func(part ticket.PartProgress) markdown.Text {
		state := markdown.Text(part.State)
		switch {
		case part.Finished:
			state = "done"
		case part.IsDropped():
			state = "dropped"
		}
		return markdown.TicketRef(part.ID) + ": " + state
	}))
}
