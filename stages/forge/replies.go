package forge

import (
	"context"
	"fmt"

	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
)

// reply answers in each discussion, and returns the note for the ticket.
func (a *addresser) reply(ctx context.Context, responses []response) (markers.Report, error) {
	j := a.writer.job
	report := markers.Report{Marker: markers.Marker{Kind: markers.Note}, Next: j.Ticket.State.Advice()}
	commits, replies := 0, 0
	for _, r := range responses {
		switch {
		case r.commit != "":
			commits++
		case r.reply != "":
			replies++
		default:
			report.Record.Seen = append(report.Record.Seen, r.request.Newest().ID)
			continue
		}
		if err := j.Lease.Confirm(ctx); err != nil {
			return report, err
		}
		if err := j.Project.Host.Reply(ctx, j.Ticket.Pull.ID, r.request.Discussion,
			j.Project.Secrets.Redact(string(r.text()))); err != nil {
			return report, err
		}
	}
	report.Gist = markdown.Text(fmt.Sprintf("Read %s: %d got a commit, %d a reply only, and %d needed neither.",
		plaintext.Plural(len(responses), "review comment"), commits, replies, len(report.Record.Seen)))
	if commits > 0 {
		report.Next = newReviewFollows
		report.Record.Commit = markers.ShortCommit(a.tip)
	}
	return report, nil
}

// text is the reply as it is posted. Its record is what marks the comment as dealt with.
func (r response) text() markdown.Text {
	var whose, done markdown.Text
	if r.request.Discussion.ID == "" {
		whose = markdown.Sprintf("On the changes that %s requested:", markdown.Line(r.request.Newest().Author.Login))
	}
	if r.commit != "" {
		done = markdown.Sprintf("Done in %s.", markdown.Text(r.commit))
	}
	record := markers.Record{Read: r.request.Newest().ID, Commit: markers.ShortCommit(r.commit)}
	return markdown.WithoutClosing(markdown.Paragraphs(whose, done, r.reply, record.Markdown()))
}
