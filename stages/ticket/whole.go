package ticket

import (
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/digest"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/tracker"
)

// Whole is a ticket's facts, together with the texts that a job reads.
type Whole struct {
	Facts
	// Source is the ticket as the tracker gave it, and Thread its comments with their authors' roles.
	Source  tracker.Ticket
	Thread  markers.Thread
	History markers.History
	// Plan is the newest plan, parsed from its comment.
	Plan markers.Plan
	// Said is what was written on its pull request, while that can lead to work.
	Said Said
	// TitleIsApproved is nil until a job has needed to know, since finding out may take requests.
	TitleIsApproved *bool
}

// Confidential reports whether the ticket's words must stay out of branches, commits and pull requests.
func (t *Whole) Confidential() bool { return t.Source.Confidential || t.Source.Audience != "" }

// IsRestricted reports whether fewer people may read a comment than may read the bridge's own. No agent is given its text.
func (t *Whole) IsRestricted(comment string) bool {
	audience := t.History.Event(comment).Comment.Audience
	return audience != "" && audience != t.Source.Audience
}

// WaitReason words the block or the question that the ticket waits on, unless fewer people may read that than the ticket's title.
func (t *Whole) WaitReason() string {
	comment := ""
	switch t.State.Name() {
	case markers.PhaseBlocked:
		comment = t.State.Setback.Comment
	case markers.PhaseAsking:
		comment = t.State.Question.Comment
	}
	if comment == "" || t.Confidential() || t.IsRestricted(comment) {
		return ""
	}
	line, _, _ := strings.Cut(t.History.Text(comment), "\n")
	// The copy lets the comment's text be freed.
	return strings.Clone(markdown.Unescape(line))
}

// PlanIsRestricted is IsRestricted for the newest plan.
func (t *Whole) PlanIsRestricted() bool { return t.IsRestricted(t.State.Plan.Comment) }

// PlanEvent is the comment of the newest plan. It is the zero value if there is none.
func (t *Whole) PlanEvent() markers.Event { return t.History.Event(t.State.Plan.Comment) }

// PlanText is the newest plan as it was written.
func (t *Whole) PlanText() string { return t.PlanEvent().Text }

// DescriptionForAgent is the description without hidden text, and without the mark by which a part is found again.
func (t *Whole) DescriptionForAgent() string {
	return strings.TrimSpace(markers.ForAgent(strings.ReplaceAll(t.Source.Description, string(t.Part.Mark()), "")))
}

// DescriptionDigest names the description as it is now. A plan's record holds that of the one it was drafted from.
func (t *Whole) DescriptionDigest() string { return digest.Of(t.Source.Description) }

// TitleDigest is DescriptionDigest for the title.
func (t *Whole) TitleDigest() string { return digest.Of(t.Title) }

// PlanKnowsDescription reports whether the newest plan was drafted from the description as it is now.
func (t *Whole) PlanKnowsDescription() bool {
	return t.PlanEvent().Record.Description == t.DescriptionDigest()
}

// ApprovalNotes are the texts that came with the standing approval, less those that no agent may read.
func (t *Whole) ApprovalNotes() []markers.Event {
	if t.State.Approval == nil {
		return nil
	}
	var notes []markers.Event
	for _, note := range t.State.Approval.Notes {
		if !t.IsRestricted(note.Comment) {
			notes = append(notes, t.History.Event(note.Comment))
		}
	}
	return notes
}

// LastRejection returns the newest comment in which an approver wrote [REJECT], whether or not it counted,
// or the note that carried one here from the pull request.
func (t *Whole) LastRejection() (markers.Event, bool) {
	for _, event := range slices.Backward(t.History.Events) {
		isTypedHere := event.Comment.Approver && markers.Has(event.Written.Decisions, markers.Reject)
		if isTypedHere || event.Decides(markers.Reject) {
			return event, true
		}
	}
	return markers.Event{}, false
}

var bugWord = regexp.MustCompile(`(?i)(^|[:/ ])(bug|defect|regression)$`)

// IsBug goes by the ticket's type and labels.
func (t *Whole) IsBug() bool {
	return bugWord.MatchString(t.Source.Type) || slices.ContainsFunc(t.Source.Labels, bugWord.MatchString)
}
