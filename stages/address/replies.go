package address

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/job"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// reactTo shows that comments on the pull request were heard, and returns the wait for that. Nothing rests on it.
func reactTo(ctx context.Context, j *job.Job, requests []ticket.Request) (wait func()) {
	var reacting sync.WaitGroup
	reactor, canReact := j.Project.Host.(tracker.PullReactor)
	reacting.Go(func() {
		for _, request := range requests {
			if !canReact || request.OnTicket || request.Deferred {
				continue
			}
			for _, comment := range request.Open() {
				if err := reactor.ReactOnPull(ctx, j.Ticket.Pull.ID, comment.ID); err != nil && ctx.Err() == nil {
					j.Project.Log.Warn("a comment got no reaction", "pull", j.Ticket.Pull.ID, "error", err)
				}
			}
		}
	})
	return reacting.Wait
}

// reply answers on the pull request, and returns the note for the ticket. That is quiet unless it answers a comment there.
func (a *addresser) reply(ctx context.Context) (markers.Report, error) {
	j := a.writer.Job
	report := markers.Report{Marker: markers.Marker{Kind: markers.Note}, Gist: a.tally(), Next: j.Ticket.State.Advice()}
	record := &report.Record
	for _, r := range a.responses {
		switch {
		case r.request.OnTicket:
			report.Body = markdown.Paragraphs(report.Body, r.text(2<<10))
			record.Deferred = append(record.Deferred, r.record().Deferred...)
			record.Wants = append(record.Wants, r.record().Wants...)
		case r.isSilent():
			record.Seen = append(record.Seen, r.request.ID())
		default:
			if err := replyOnPull(ctx, j, r.request.Discussion, r.text(16<<10), r.record()); err != nil {
				return report, err
			}
		}
	}
	j.Ticket.SettleTalk(record, func(comment string) bool {
		return slices.ContainsFunc(a.responses, func(r response) bool {
			return r.request.ID() == ticket.TicketPrefix+comment && r.waitsFor == ""
		})
	})
	report.Quiet = report.Body == ""
	if slices.ContainsFunc(a.responses, func(r response) bool { return r.commit != "" }) {
		report.Next = markers.NewReviewFollows
		record.Commit = markers.ShortCommit(a.tip)
	}
	return report, nil
}

func replyOnPull(ctx context.Context, j *job.Job, in tracker.Discussion, text markdown.Text, record markers.Record) error {
	if err := j.Lease.Confirm(ctx); err != nil {
		return err
	}
	body := markdown.WithoutClosing(markdown.Paragraphs(text, record.Folded()))
	return j.Project.Host.Reply(ctx, j.Ticket.Pull.ID, in, j.Project.Secrets.Redact(string(body)))
}

func (r response) isSilent() bool { return r.commit == "" && r.reply == "" && r.waitsFor == "" }

// tally says in a sentence what the batch came to.
func (a *addresser) tally() markdown.Text {
	var outcomes []string
	count := func(what string, is func(response) bool) {
		if found := len(lists.Keep(a.responses, is)); found > 0 {
			outcomes = append(outcomes, fmt.Sprint(found, " ", what))
		}
	}
	count("got a commit", func(r response) bool { return r.commit != "" })
	count("got a reply only", func(r response) bool { return r.commit == "" && r.reply != "" })
	count("must wait for a lock", func(r response) bool { return r.waitsFor != "" })
	count("needed no answer", response.isSilent)
	return markdown.Text(fmt.Sprintf("Read %s: %s.", plaintext.Plural(len(a.responses), "comment"), strings.Join(outcomes, ", ")))
}

// text is the reply, in about that many bytes at most. Outside a thread, it opens with the comment that it answers.
func (r response) text(longest int) markdown.Text {
	var outcome markdown.Text
	reply := r.reply
	switch {
	case r.isSilent():
		return ""
	case r.waitsFor != "":
		const form = "This change needs the lock on %s, which another ticket holds. It is made when that one's pull request ends."
		outcome = markdown.Sprintf(form, markdown.Code(r.waitsFor))
	case r.commit != "":
		outcome = markdown.Sprintf("Done in %s.", markdown.Text(r.commit))
	}
	if len(reply) > longest {
		reply = markers.Passage{Text: string(reply)}.Render(false, longest)
	}
	return markdown.Paragraphs(quote(r.request), outcome, reply)
}

func quote(request ticket.Request) markdown.Text {
	if request.Discussion.ID != "" {
		return ""
	}
	const most = 5
	return markdown.Paragraphs(lists.Map(lists.First(request.Open(), most), func(comment tracker.Comment) markdown.Text {
		said := plaintext.Clip(plaintext.OneLine(markers.ForAgent(comment.Body)), 300)
		return markdown.Sprintf("> **%s:** %s", markdown.Line(comment.Author.Login), markdown.Line(said))
	})...)
}

// record is what marks the comment as dealt with, or as waiting.
func (r response) record() markers.Record {
	if r.waitsFor != "" {
		return markers.Record{Deferred: []string{r.request.ID()}, Wants: []string{ticket.LockName(r.waitsFor)}}
	}
	record := markers.Record{Read: r.request.ID(), Commit: markers.ShortCommit(r.commit)}
	record.MarkEdits(r.request.Open())
	return record
}
