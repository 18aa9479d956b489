package job

import (
	"context"

	"threadsmith/markers/markdown"
	"threadsmith/stages/prompt"
	"threadsmith/stages/related"
	"threadsmith/stages/ticket"
)

// gather reads around the ticket. The sections that it returns also tell the agent what was not read.
func (j *Job) gather(ctx context.Context, read func(*related.Gatherer) (related.Found, error)) (found related.Found, err error) {
	gatherer, err := related.New(ctx, j.Project, j.Ticket, j.Tools.AttachmentFolder())
	if err != nil {
		return found, err
	}
	found, err = read(gatherer)
	if len(found.Unread) > 0 {
		const title = "what could not be read for you: do not guess at it, and say so if the job turns on it"
		found.Sections = append(found.Sections, prompt.Section{
			Title: title, Text: string(markdown.Bullets(found.Unread)), Rank: prompt.Useful,
		})
	}
	return found, err
}

// Related is all that lies around the ticket's text, for the planner and for answers.
func (j *Job) Related(ctx context.Context) (related.Found, error) {
	return j.gather(ctx, func(g *related.Gatherer) (related.Found, error) { return g.All(ctx) })
}

// PlannedAttachments are those that the plan was drafted from. They are fetched once for a job.
func (j *Job) PlannedAttachments(ctx context.Context) ([]prompt.Section, error) {
	digests := j.Ticket.PlanEvent().Record.Attached
	if len(digests) == 0 || j.attachments != nil {
		return j.attachments, nil
	}
	found, err := j.gather(ctx, func(g *related.Gatherer) (related.Found, error) { return g.Planned(ctx, digests) })
	j.attachments = found.Sections
	return j.attachments, err
}

// AttachmentsOf are the files of the comment that a request is to answer.
func (j *Job) AttachmentsOf(ctx context.Context, request ticket.Request) ([]prompt.Section, error) {
	found, err := j.gather(ctx, func(g *related.Gatherer) (related.Found, error) { return g.OfRequest(ctx, request) })
	return found.Sections, err
}
