package address

import (
	"context"

	"threadsmith/config"
	"threadsmith/internal/lists"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/job"
	"threadsmith/stages/ticket"
)

// Decline tells approvers, in one reply and with no agent, why their comments on a pull request get no commit.
// The comments stay open, so they are acted on if that reason goes.
func Decline(ctx context.Context, j *job.Job) (report markers.Report, err error) {
	t := j.Ticket
	unanswered := t.Unanswered(t.Said.Requests)
	defer reactTo(ctx, j, unanswered)()
	why := markdown.Text("the plan has no standing approval. Once it is approved on the ticket, an agent takes the open comments up")
	switch {
	case t.Pull.FromFork():
		why = "it comes from a fork, so changes are for its author to make"
	case j.Project.Config.Forge == config.ForgeExternal:
		why = "a CI bot writes the code of this project, so changes are for that bot or a person to make"
	case t.State.Halted():
		why = markdown.Sprintf("its ticket is %s. After `[RESUME]`, an agent takes the open comments up", markdown.Text(t.State.Name()))
	}
	newest := unanswered[len(unanswered)-1]
	text := markdown.Sprintf("threadsmith has seen %s, but cannot change this pull request: %s.",
		markdown.Count(len(unanswered), "new comment"), why)
	if !t.State.Halted() {
		text += " For a question, comment `[ASK]` and the question."
	}
	text = markdown.Paragraphs(quote(newest), text)
	if _, err := j.Confirm(ctx); err != nil {
		return report, err
	}
	report = markers.Report{
		Marker: markers.Marker{Kind: markers.Note}, Gist: "Said on the pull request why no agent can change it.", Quiet: true,
	}
	return report, replyOnPull(ctx, j, newest.Discussion, text, markers.Record{Deferred: lists.Map(unanswered, ticket.Request.ID)})
}
