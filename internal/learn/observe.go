package learn

import (
	"context"
	"regexp"
	"slices"

	"threadsmith/internal/lessons"
	"threadsmith/internal/lists"
	"threadsmith/markers"
	"threadsmith/stages/project"
	"threadsmith/stages/read"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// This file is the one place that says which words may become a lesson.

// teachesNothing matches a rejection that gives no reason.
var teachesNothing = regexp.MustCompile(
	`(?i)^(?:[^\pL\pN]|\b(?:no|nope|wrong|bad|stop|please|try|again|redo|retry|replan|it|this|that|is|not|good|right)\b)*$`)

// observeThread returns what a finished ticket's thread teaches.
func observeThread(t *ticket.Whole) []lessons.Observation {
	files := t.Files
	if t.PlanIsRestricted() {
		files = nil
	}
	var observed []lessons.Observation
	add := func(text string, kind lessons.Kind, correction bool) {
		if text != "" {
			observed = append(observed, lessons.Observation{Ticket: t.ID, Text: text, Kind: kind, Correction: correction, Files: files})
		}
	}
	for _, event := range t.History.Events {
		switch kind := event.Report.Kind; {
		case t.IsRestricted(event.Comment.ID):
		case event.Decides(markers.Reject) && !teachesNothing.MatchString(decidersText(event)):
			add(lessons.Said(decidersText(event)), lessons.Strategic, true)
		case kind == markers.Forged, kind == markers.Failed, kind == markers.Note, event.Record.Trial != "":
			for _, item := range event.Lessons() {
				add(lessons.PlainText(item), lessons.Tactical, false)
			}
		}
	}
	return observed
}

// mayHaveRemarks reports whether review comments may have been addressed on a ticket's pull request.
// A batch of them leads to a report on a new commit or to a cost in the status comment, or ends in a setback.
func mayHaveRemarks(events []markers.Event) bool {
	forged := slices.IndexFunc(events, func(event markers.Event) bool { return event.Report.Kind == markers.Forged })
	if forged < 0 {
		return false
	}
	if slices.ContainsFunc(events, func(event markers.Event) bool { return len(event.Record.Quiet) > 0 }) {
		return true
	}
	return slices.ContainsFunc(events[forged:], func(event markers.Event) bool {
		kind, commit := event.Report.Kind, event.Record.Commit
		isOfLaterCommit := commit != "" && commit != events[forged].Record.Commit
		return kind == markers.Failed || kind == markers.Blocked || isOfLaterCommit
	})
}

// remark is a review comment that a commit answered. Whether its authors count is decided at each use.
type remark struct {
	Author, Answerer tracker.Account
	Path, Text       string
}

func addressedRemarks(feedback tracker.Feedback) []remark {
	var remarks []remark
	conversation := tracker.Discussion{Comments: slices.Concat(feedback.Requests, feedback.Conversation)}
	for _, discussion := range append(feedback.Discussions, conversation) {
		for _, reply := range discussion.Comments {
			record := markers.RecordOf(reply)
			if record == nil || record.Commit == "" {
				continue
			}
			at := slices.IndexFunc(discussion.Comments, func(c tracker.Comment) bool { return c.ID == record.Read })
			if at < 0 {
				continue
			}
			asked := discussion.Comments[at]
			if text, err := markers.Visible(asked.Body); err == nil && asked.Audience == "" && markers.RecordOf(asked) == nil {
				remarks = append(remarks, remark{
					Author: asked.Author, Answerer: reply.Author, Path: discussion.Path, Text: lessons.Said(text),
				})
			}
		}
	}
	return remarks
}

// observeRemarks keeps the remarks of approvers and bots that someone trusted answered.
func observeRemarks(ctx context.Context, reader *read.Reader, id string, remarks []remark) ([]lessons.Observation, error) {
	var observed []lessons.Observation
	for _, remark := range remarks {
		answerer, err := reader.RoleOnPull(ctx, remark.Answerer)
		if err != nil {
			return nil, err
		}
		author, err := reader.RoleOnPull(ctx, remark.Author)
		if err != nil {
			return nil, err
		}
		if answerer.Trusted() && (author.Approver || author.Bot) && remark.Text != "" {
			observed = append(observed, lessons.Observation{
				Ticket: id, Text: remark.Text, Kind: lessons.Tactical, Correction: author.Approver, Files: []string{remark.Path},
			})
		}
	}
	return observed, nil
}

// teaching is all that the tickets teach.
type teaching struct {
	// observations and decisions go oldest first.
	observations []lessons.Observation
	decisions    []decided
	// onPulls are those of the observations that were made on pull requests, and so are as public as the code already.
	onPulls []lessons.Observation
	// remarkKeys holds the keys of the review comments, for each ticket whose pull request was read.
	remarkKeys map[string][]string
	// unread says why some tickets are left out, by id.
	unread map[string]string
}

// observeAll spares the pull requests of the tickets in exhausted, which have nothing more to teach.
func observeAll(ctx context.Context, p *project.Project, exhausted map[string]bool) (teaching, error) {
	a, reader, err := readArchive(ctx, p)
	if err != nil {
		return teaching{}, err
	}
	defer a.save(p)
	taught := teaching{remarkKeys: map[string][]string{}, unread: a.Unread}
	hasRemarks := func(id string) bool { return a.Tickets[id].Pull != "" && !exhausted[id] }
	masked := func(observation lessons.Observation) lessons.Observation {
		observation.Text = p.Secrets.Redact(observation.Text)
		return observation
	}
	if err := a.readRemarks(ctx, p, lists.Keep(a.ids(), hasRemarks)); err != nil {
		return taught, err
	}
	for _, id := range a.ids() {
		var remarks []lessons.Observation
		if hasRemarks(id) {
			remarks, err = observeRemarks(ctx, reader, id, a.Remarks[a.Tickets[id].Pull])
			if err != nil {
				a.Unread[id] = p.Secrets.Redact(err.Error())
			}
		}
		if a.Unread[id] != "" {
			continue
		}
		remarks = lists.Map(remarks, masked)
		taught.observations = append(taught.observations, slices.Concat(lists.Map(a.Tickets[id].Observed, masked), remarks)...)
		taught.onPulls = append(taught.onPulls, remarks...)
		taught.decisions = append(taught.decisions, a.Tickets[id].Decided...)
		if hasRemarks(id) {
			taught.remarkKeys[id] = lists.Map(remarks, func(o lessons.Observation) string { return lessons.Key(o.Text) })
		}
	}
	return taught, nil
}
