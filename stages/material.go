package stages

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/prompt"
)

// This file is the one place that says which of a ticket's words reach which job.

// visible leaves out hidden HTML, and all of a text that is past the limits.
func visible(text string) string {
	shown, err := markers.Visible(plaintext.Clip(text, markdown.MaxBytes-8))
	if err != nil {
		return "(left out: " + err.Error() + ")"
	}
	return shown
}

// newPrompt starts with what the repository tells every job.
func (j *job) newPrompt(template string) prompt.Prompt {
	p := prompt.Prompt{Template: template, Additions: j.site.additions, Sections: j.site.instructions}.With(lessonSections(j.lessonsFor(template))...)
	for _, gate := range j.Config.Gates {
		p.Gates = append(p.Gates, strings.ReplaceAll(strings.TrimSpace(gate.Run), "\n", "\n    "))
	}
	return p
}

// newestKept is how many of the newest decisions, and of approvers' newest remarks, are never cut.
const newestKept = 3

const longRemark = 2 << 10

// discussion is for the planner and for answers. withheld counts restricted comments.
func (c *Case) discussion() (sections []prompt.Section, withheld int) {
	decisions, remarks := 0, 0
	for _, comment := range slices.Backward(c.Thread.Comments) {
		fromAuthor := comment.Author.ID == c.Ticket.Author.ID && comment.Author.ID != ""
		if !comment.Trusted() && !fromAuthor {
			continue
		}
		section := prompt.Section{Title: "a comment", From: comment.Author.Login + ", the ticket's author, who cannot approve"}
		var reading markers.Reading
		if comment.Trusted() {
			reading = markers.Parse(comment.Body)
		}
		byBridge := comment.Reports(reading) && (reading.Record != nil || reading.Report.Kind == markers.Planned)
		switch {
		case c.restricts(comment.Comment):
			withheld++
			continue
		case comment.ID == c.State.Plan.Comment:
			section = prompt.Section{Title: "the earlier plan", Rank: prompt.Essential}
		case byBridge:
			section.From = "the bridge"
		case comment.Approver:
			section.From = comment.Author.Login + ", an approver"
			count := &remarks
			if len(reading.Decisions) > 0 {
				count = &decisions
			}
			*count++
			if *count <= newestKept && !comment.Created.Before(c.State.Plan.At) {
				// A pasted log must not keep the agent from running.
				section.Rank = prompt.Essential
				if count == &remarks && len(comment.Body) > longRemark {
					section.Title, section.Rank = "a long comment", prompt.Useful
				}
			}
		case !fromAuthor && !comment.Self:
			continue
		}
		section.Text = visible(comment.Body)
		sections = append(sections, section)
	}
	slices.Reverse(sections)
	return append([]prompt.Section{
		{Title: "the ticket's title", Text: visible(c.Title), Rank: prompt.Essential},
		{Title: "the ticket's description", Text: visible(c.Ticket.Description), Rank: prompt.Useful},
	}, sections...), withheld
}

// approvedPlan is for the jobs that read no conversation.
func (c *Case) approvedPlan() prompt.Section {
	section := prompt.Section{Title: "the plan", Rank: prompt.Essential}
	if !c.private(c.State.Plan.Comment) {
		section.Text = visible(c.State.Plan.Text)
	}
	return section
}

// orders are for the forge and for repairs. The description was part of what
// was approved only if the plan was drafted from this very text.
func (c *Case) orders() []prompt.Section {
	sections := []prompt.Section{c.approvedPlan()}
	for _, note := range c.notes() {
		sections = append(sections, prompt.Section{Title: "a note with the approval", From: note.Author, Text: visible(note.Text), Rank: prompt.Essential})
	}
	if c.State.Plan.Description == c.descriptionDigest() {
		sections = append(sections, prompt.Section{Title: "the ticket's description, as background", Text: visible(c.Ticket.Description)})
	}
	return sections
}

func (c *Case) descriptionDigest() string { return digest(c.Ticket.Description) }

// notes are those of the approval that an agent may read.
func (c *Case) notes() []markers.Said {
	if c.State.Approval == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.State.Approval.Notes), func(note markers.Said) bool { return c.private(note.Comment) })
}

// family gives a part its parent's handoff, and those of its finished siblings.
func (j *job) family(ctx context.Context) ([]prompt.Section, error) {
	var sections []prompt.Section
	for refs := strings.Fields(j.State.Parent); len(refs) > 0; refs = refs[1:] {
		id, _ := j.Tracker.TicketID(refs[0])
		other, err := j.Project.Read(ctx, id)
		switch {
		case errors.Is(err, ErrGone):
		case err != nil:
			return nil, err
		case other.discreet() && !j.discreet():
		case refs[0] == j.State.Parent:
			refs = append(refs, without(other.State.Parts, []string{j.ID, j.State.Parent})...)
			sections = append(sections, prompt.Section{Title: "the larger ticket that this is a part of: keep to its goal, notes and warnings", Text: other.Handoff().String(), Rank: prompt.Useful})
		case finished(&other.Facts):
			sections = append(sections, prompt.Section{Title: "the handoff of an earlier part", From: other.ID, Text: other.Handoff().String(), Rank: prompt.Useful})
		}
	}
	slices.Reverse(sections) // The parent goes last, and so is cut last.
	return sections, nil
}

// lastRejection returns an approver's newest [REJECT].
func (c *Case) lastRejection() (markers.Said, bool) {
	for _, comment := range slices.Backward(c.Thread.Comments) {
		if !comment.Approver {
			continue
		}
		if reading := markers.Parse(comment.Body); slices.Contains(reading.Decisions, markers.Marker{Kind: markers.Reject}) {
			return markers.Said{Comment: comment.ID, Author: comment.Author.Login, At: comment.Created, Text: reading.Text}, true
		}
	}
	return markers.Said{}, false
}

var bugWord = regexp.MustCompile(`(?i)(^|[:/ ])(bug|defect|regression)$`)

func (c *Case) isBug() bool {
	return bugWord.MatchString(c.Ticket.Type) || slices.ContainsFunc(c.Ticket.Labels, bugWord.MatchString)
}
