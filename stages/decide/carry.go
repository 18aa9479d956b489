package decide

import (
	"cmp"
	"slices"

	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/ticket"
)

// Only a ticket's own thread is its record. So a decision that was made elsewhere, on its pull request or its parent,
// counts by a note that carries it there.

// carryFromPull is the note for what was typed on the pull request. An approval only earns a hint,
// since it must be given where the plan can be read. So does leave for a trial, which only the ticket shows to be unedited.
func carryFromPull(f *ticket.Facts, said ticket.PullDecision) Action {
	author := markdown.Line(said.Author)
	report := markers.Report{
		Passages: []markers.Passage{{Text: said.Text}},
		Next:     f.State.Advice(),
		Record:   markers.Record{Key: "carry-" + said.ID(), Carries: said.ID(), By: said.Author, Remark: said.IsRemark},
	}
	onPull := OnPull{Heard: said.Comment}
	switch {
	case !said.Edited.IsZero():
		report.Gist = markdown.Sprintf("The edit to a comment by %s on the pull request did not count: %s.", author, markers.ReadBeforeEdit)
		onPull = OnPull{Say: markdown.Sprintf("The edit to a comment by %s did not count: %s.", author, markers.ReadBeforeEdit)}
	case markers.Has(said.Markers, markers.Approve):
		report.Gist = markdown.Sprintf("The approval from %s on the pull request did not count: a plan is approved on its ticket.", author)
		onPull.Say = "An approval counts only on the ticket, under the plan."
		if f.State.Phase == markers.PhaseForged {
			onPull.Say += " To accept this work, merge it."
		}
	case markers.Has(said.Markers, markers.Experiment):
		report.Gist = markdown.Sprintf("The `[EXPERIMENT]` from %s on the pull request did not count: ask for it on the ticket.", author)
		onPull.Say = "`[EXPERIMENT]` counts only on the ticket."
	case len(said.Markers) == 0:
		report.Gist = markdown.Sprintf("On the closed pull request, %s wrote:", author)
		report.Next = "nothing; the next agent on this ticket reads it."
	default:
		report.Gist = markdown.Sprintf("On the pull request, %s wrote %s.", author, markdown.Code(markers.JoinMarkers(said.Markers)))
		if said.InPlainWords {
			report.Gist = markdown.Sprintf("Paused, since %s asked on the pull request to stop.", author)
		}
		report.Next = adviceAfter(said.Markers)
		report.Record.Decided = markers.EncodeDecided(said.Markers, said.Text != "")
		onPull.Say = whatPullIsTold(said.Markers)
		if said.InPlainWords {
			onPull.Say = "Paused. Nothing more is pushed here until someone comments `[RESUME]`."
		}
	}
	action := note("a decision was typed on the pull request", report)
	action.OnPull = onPull
	return action
}

// pauseOnRequest is the note for plain words that stop the work on an open pull request, if there are any.
func pauseOnRequest(f *ticket.Facts) (action Action, asked bool) {
	if f.Pull.ToldToStop.Comment != "" {
		return carryFromPull(f, f.Pull.ToldToStop), true
	}
	said := f.State.ToldToStop
	if !slices.Contains(f.OpenTalk(), said) {
		return action, false
	}
	pause := []markers.Marker{{Kind: markers.Pause}}
	id := ticket.TicketPrefix + "stop-" + said.Comment
	return note(said.Author+" asked to stop", markers.Report{
		Gist:   stopLine(markers.Stop{Author: said.Author, InPlainWords: true}),
		Next:   adviceAfter(pause),
		Record: markers.Record{Key: "carry-" + id, Carries: id, By: said.Author, Decided: markers.EncodeDecided(pause, false)},
	}), true
}

func adviceAfter(decisions []markers.Marker) markdown.Text {
	if !markers.Has(decisions, markers.Cancel, markers.Pause) {
		return "the ticket goes on from where it stands."
	}
	return markers.State{Cancelled: markers.Has(decisions, markers.Cancel), Paused: true}.Advice()
}

// whatPullIsTold keeps people from merging, or waiting for, work that its ticket has given up.
func whatPullIsTold(decisions []markers.Marker) markdown.Text {
	switch {
	case markers.Has(decisions, markers.Cancel):
		return "The ticket was cancelled, so nothing more is done here. Close this pull request, or merge it as it is."
	case markers.Has(decisions, markers.Reject, markers.Skeleton, markers.Playbook, markers.Experiment):
		return "The plan for this was sent back on its ticket. Nothing more is done here until a plan is approved."
	}
	return ""
}

// PartNote is a note that a split ticket owes one of its parts.
type PartNote struct {
	Part   string
	Report markers.Report
}

// PartNotes lists the notes that would make the parts follow their parent. Each cause is carried once,
// so a person can still let one part go on by itself.
func PartNotes(f *ticket.Facts) []PartNote {
	if f.State.IsFormat1() {
		return nil
	}
	var notes []PartNote
	for _, part := range f.Parts {
		decision, since := wishFor(part, &f.State)
		cause := "parent-" + string(decision) + "-" + f.State.HaltedBy + "-" + f.State.Plan.Comment
		isMoot := part.Finished || part.Detached || part.IsDropped() ||
			decision == markers.Pause && part.State == markers.PhasePaused ||
			decision == markers.Resume && !part.PausedByParent
		if isMoot || slices.Contains(part.Carried, cause) {
			continue
		}
		decisions := []markers.Marker{{Kind: decision}}
		parent := cmp.Or(part.Parent, f.ID)
		notes = append(notes, PartNote{Part: part.ID, Report: markers.Report{
			Marker: markers.Marker{Kind: markers.Note},
			Gist:   markdown.Sprintf(since, markdown.TicketRef(parent)),
			Next:   adviceAfter(decisions),
			Record: markers.Record{
				Read: markers.ReadNothing, Key: cause, Carries: cause, Parent: parent, Decided: markers.EncodeDecided(decisions, false),
			},
		}})
	}
	return notes
}

// wishFor returns what the parent's state means for a part, and a sentence for it with a place for the parent's name.
func wishFor(part ticket.PartProgress, parent *markers.State) (markers.Kind, string) {
	isReplaced := part.Plan != "" && part.Plan != parent.Plan.Comment
	switch {
	case parent.Cancelled:
		return markers.Cancel, "This part is cancelled, since %s was."
	case isReplaced && parent.Approval != nil:
		return markers.Cancel, "This part is cancelled, since a new plan for %s was approved."
	case parent.Paused:
		return markers.Pause, "This part is paused, since %s is."
	case parent.Phase != markers.PhaseSplit:
		return markers.Pause, "This part is paused, since the plan of %s was sent back."
	}
	return markers.Resume, "This part goes on, since %s does."
}
