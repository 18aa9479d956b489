package job

import (
	"slices"

	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/prompt"
	"threadsmith/stages/ticket"
)

// This file is the one place that says which of a ticket's words reach which agent.

const (
	// newestKept is how many of approvers' newest decisions, and of their newest remarks, are never cut.
	newestKept = 3
	// longRemark is the size above which a remark may be cut all the same, so that a pasted log does not keep the agent from running.
	longRemark = 2 << 10
)

// Discussion is the ticket's conversation, for the planner and for answers. withheld counts restricted comments.
func (j *Job) Discussion() (sections []prompt.Section, withheld int) {
	t := j.Ticket
	chooser := commentChooser{ticket: t}
	for _, event := range slices.Backward(t.History.Events) {
		if event.Report.Kind == markers.Status || !event.Comment.Trusted() && !chooser.isByAuthor(event.Comment) {
			continue
		}
		if t.IsRestricted(event.Comment.ID) {
			withheld++
			continue
		}
		if section, wanted := chooser.section(event); wanted {
			section.Text = event.ForAgent()
			sections = append(sections, section)
		}
	}
	sections = append(sections,
		prompt.Section{Title: "the ticket's description", Text: t.DescriptionForAgent(), Rank: prompt.Useful},
		prompt.Section{Title: "the ticket's title", Text: markdown.Unwrap(t.Title), Rank: prompt.Essential})
	slices.Reverse(sections)
	return sections, withheld
}

// commentChooser is shown a thread's comments from the newest back.
type commentChooser struct {
	ticket *ticket.Whole
	// decisions and remarks count the comments of approvers so far.
	decisions, remarks int
}

func (c *commentChooser) isByAuthor(comment markers.Comment) bool {
	return comment.Author.ID != "" && comment.Author.ID == c.ticket.Source.Author.ID
}

// section introduces a comment, and says whether an agent should read it at all.
func (c *commentChooser) section(event markers.Event) (section prompt.Section, wanted bool) {
	comment := event.Comment
	switch {
	case comment.ID == c.ticket.State.Plan.Comment:
		return prompt.Section{Title: "the earlier plan", Rank: prompt.Essential}, true
	case event.EndsFailedTrial():
		return prompt.Section{Title: "an experiment that failed: do not go back to what it ruled out", Rank: prompt.Useful}, true
	case event.IsReport && len(event.Decisions) > 0 && !comment.Created.Before(c.ticket.State.Plan.At):
		return prompt.Section{Title: "a comment", From: "the bridge, which quotes an approver", Rank: prompt.Essential}, true
	case event.IsReport && event.Written.Report.Kind == markers.Note && len(event.Decisions) == 0:
		return section, false // It tells people how to work the bridge.
	case event.IsReport && (event.Written.Record != nil || event.Written.Report.Kind == markers.Planned):
		return prompt.Section{Title: "a comment", From: "the bridge"}, true
	case comment.Approver:
		return c.approversSection(event), true
	}
	from := comment.Author.Login + ", the ticket's author, who cannot approve"
	return prompt.Section{Title: "a comment", From: from}, comment.Self || c.isByAuthor(comment)
}

func (c *commentChooser) approversSection(event markers.Event) prompt.Section {
	section := prompt.Section{Title: "a comment", From: event.Comment.Author.Login + ", an approver"}
	isDecision := len(event.Written.Decisions) > 0
	count := &c.remarks
	if isDecision {
		count = &c.decisions
	}
	*count++
	switch {
	case *count > newestKept || event.Comment.Created.Before(c.ticket.State.Plan.At):
	case !isDecision && len(event.Comment.Body) > longRemark:
		section.Title = "a long comment"
		section.Rank = prompt.Useful
	default:
		section.Rank = prompt.Essential
	}
	return section
}

// Remarks is the talk that no agent has read yet.
func (j *Job) Remarks(title string) []prompt.Section {
	talk := j.Ticket.State.Talk
	var sections []prompt.Section
	for i, said := range talk {
		text := markers.ForAgent(j.Ticket.Remark(said).Body)
		section := prompt.Section{Title: title, From: said.Author, Text: text, Rank: prompt.Useful}
		if i >= len(talk)-newestKept && len(text) <= longRemark {
			section.Rank = prompt.Essential
		}
		sections = append(sections, section)
	}
	return sections
}

// Heard names the newest of those remarks, for the record of the report that settles them.
func (j *Job) Heard() string {
	talk := j.Ticket.State.Talk
	if len(talk) == 0 {
		return ""
	}
	return talk[len(talk)-1].Comment
}

// PlanSection is for the agents that read no conversation.
func (j *Job) PlanSection() prompt.Section {
	section := prompt.Section{Title: "the plan", Rank: prompt.Essential}
	if !j.Ticket.PlanIsRestricted() {
		section.Text = j.Ticket.PlanEvent().ForAgent()
	}
	return section
}

// ApprovalNotes are the words that came with the approval. They outrank the plan.
func (j *Job) ApprovalNotes() (sections []prompt.Section) {
	for _, note := range j.Ticket.ApprovalNotes() {
		sections = append(sections, prompt.Section{
			Title: "a note with the approval", From: note.Comment.Author.Login, Text: markers.ForAgent(note.Text), Rank: prompt.Essential,
		})
	}
	return sections
}

// ApproversWords are all that approvers have said for an agent to follow, besides the plan.
// Kept work holds a digest of their texts, so a change to those or to their order has an agent go over that work again.
func (j *Job) ApproversWords() []prompt.Section {
	t := j.Ticket
	sections := append(j.ApprovalNotes(), j.Remarks(
		"a remark by an approver since the plan: follow it within the plan's files, or stop and say why")...)
	for _, request := range t.Said.Requests {
		if !request.ByApprover || t.State.Phase != markers.PhaseApproved {
			continue
		}
		for _, said := range request.Open() {
			const title = "a comment on the open pull request: follow it within the plan's files, or stop and say why"
			sections = append(sections, prompt.Section{
				Title: title, From: said.Author.Login, Text: markers.ForAgent(said.Body), Rank: prompt.Useful,
			})
		}
	}
	return sections
}

// Approved is what a person approved, for the forge and for repairs.
// The description is part of that only if the plan was drafted from this very text.
func (j *Job) Approved() []prompt.Section {
	t := j.Ticket
	sections := append([]prompt.Section{j.PlanSection()}, j.ApproversWords()...)
	if t.PlanKnowsDescription() {
		const title = "the ticket's description, as background"
		sections = append(sections, prompt.Section{Title: title, Text: t.DescriptionForAgent()})
	}
	return sections
}
