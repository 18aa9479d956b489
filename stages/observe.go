package stages

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"threadsmith/internal/lessons"
	"threadsmith/internal/parallel"
	"threadsmith/internal/stats"
	"threadsmith/markers"
	"threadsmith/tracker"
)

// This file is the one place that says which words may become a lesson.

// observe returns what a thread teaches, and its pull request if review comments may have been addressed there.
func (c *Case) observe(events []stats.Event) (observed []lessons.Observation, pull string) {
	files := c.Files
	if c.private(c.State.Plan.Comment) {
		files = nil
	}
	add := func(text string, kind lessons.Kind, correction bool) {
		if text != "" {
			observed = append(observed, lessons.Observation{Ticket: c.ID, Text: text, Kind: kind, Correction: correction, Files: files})
		}
	}
	forged := false
	for _, e := range events {
		kind := e.Report.Kind
		// A batch of comments ends in a note with a commit, or in a setback after some were dealt with.
		setback := kind == markers.Failed || kind == markers.Blocked
		forged = forged || kind == markers.Forged
		if forged && (setback || kind == markers.Note && e.Record != nil && e.Record.Commit != "") {
			pull = c.State.Pull.ID
		}
		switch {
		case c.restricts(e.Comment.Comment):
		case e.Decides(markers.Reject) && !teachesNothing.MatchString(e.Text):
			add(lessons.Said(e.Text), lessons.Strategic, true)
		case kind == markers.Forged, kind == markers.Failed, kind == markers.Note:
			for _, text := range lessons.Reported(e.Text) {
				add(text, lessons.Tactical, false)
			}
		}
	}
	return observed, pull
}

// teachesNothing is a rejection that gives no reason.
var teachesNothing = regexp.MustCompile(`(?i)^(?:[^\pL\pN]|\b(?:no|nope|wrong|bad|stop|please|try|again|redo|retry|replan|it|this|that|is|not|good|right)\b)*$`)

// remark is a review comment that a commit answered. Whether its authors count is decided at each use.
type remark struct {
	Author, Answerer tracker.Account
	Path, Text       string
}

func addressed(feedback tracker.Feedback) []remark {
	var remarks []remark
	whole := tracker.Discussion{Comments: slices.Concat(feedback.Requests, feedback.Conversation)}
	for _, discussion := range append(feedback.Discussions, whole) {
		for _, reply := range discussion.Comments {
			record := recordOf(reply)
			if record == nil || record.Commit == "" {
				continue
			}
			at := slices.IndexFunc(discussion.Comments, func(c tracker.Comment) bool { return c.ID == record.Read })
			if at >= 0 && discussion.Comments[at].Audience == "" && recordOf(discussion.Comments[at]) == nil {
				asked := discussion.Comments[at]
				if text, err := markers.Visible(asked.Body); err == nil {
					remarks = append(remarks, remark{asked.Author, reply.Author, discussion.Path, lessons.Said(text)})
				}
			}
		}
	}
	return remarks
}

// readRemarks fetches a pull request's feedback once, and again only when the host names it as changed.
func (r *Reader) readRemarks(ctx context.Context, a *archive, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	changes, err := r.Host.PullChanges(ctx, a.PullsFrom)
	if err != nil {
		return err
	}
	for _, pull := range changes.IDs {
		delete(a.Remarks, pull)
	}
	a.PullsFrom = changes.Cursor
	ids = slices.DeleteFunc(ids, func(id string) bool { _, known := a.Remarks[a.Tickets[id].Pull]; return known })
	remarks, failures := make([][]remark, len(ids)), make([]error, len(ids))
	parallel.Each(len(ids), func(i int) {
		var feedback tracker.Feedback
		feedback, failures[i] = r.Host.Feedback(ctx, a.Tickets[ids[i]].Pull)
		remarks[i] = addressed(feedback)
	})
	for i, id := range ids {
		if failures[i] == nil || errors.Is(failures[i], tracker.ErrNotFound) {
			a.Remarks[a.Tickets[id].Pull] = remarks[i]
		} else {
			a.Unread[id] = r.Secrets.Redact(failures[i].Error())
		}
	}
	return ctx.Err()
}

// harvest is all that the finished tickets teach.
type harvest struct {
	// observations go oldest first.
	observations []lessons.Observation
	// remarked holds the keys of the review comments, for each ticket whose pull request was read.
	remarked map[string][]string
	// unread says why some tickets are left out, by id.
	unread map[string]string
}

// harvest spares the pull requests of the tickets in spent, which have nothing more to teach.
func (r *Reader) harvest(ctx context.Context, spent map[string]bool) (harvest, error) {
	a, err := r.readArchive(ctx)
	if err != nil {
		return harvest{}, err
	}
	defer r.saveArchive(a)
	h, ids := harvest{remarked: map[string][]string{}, unread: a.Unread}, a.ids()
	reviewed := func(id string) bool { return a.Tickets[id].Pull != "" && !spent[id] }
	if err := r.readRemarks(ctx, a, slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !reviewed(id) })); err != nil {
		return h, err
	}
	for _, id := range ids {
		var remarks []lessons.Observation
		if reviewed(id) {
			remarks, err = r.heeded(ctx, id, a.Remarks[a.Tickets[id].Pull])
			if err != nil {
				a.Unread[id] = r.Secrets.Redact(err.Error())
			}
		}
		if a.Unread[id] != "" {
			continue
		}
		own := a.Tickets[id].Observed
		keys := []string{}
		for i, observation := range slices.Concat(own, remarks) {
			observation.Text = r.Secrets.Redact(observation.Text)
			h.observations = append(h.observations, observation)
			if i >= len(own) {
				keys = append(keys, lessons.Key(observation.Text))
			}
		}
		if reviewed(id) {
			h.remarked[id] = keys
		}
	}
	return h, nil
}

// heeded keeps the remarks of approvers and bots that someone trusted answered.
func (r *Reader) heeded(ctx context.Context, ticket string, remarks []remark) (kept []lessons.Observation, err error) {
	for _, remark := range remarks {
		answerer, err := r.onPull.of(ctx, remark.Answerer)
		if err != nil {
			return nil, err
		}
		author, err := r.onPull.of(ctx, remark.Author)
		if err != nil {
			return nil, err
		}
		if answerer.Trusted() && (author.Approver || author.Bot) && remark.Text != "" {
			kept = append(kept, lessons.Observation{Ticket: ticket, Text: remark.Text, Kind: lessons.Tactical, Correction: author.Approver, Files: []string{remark.Path}})
		}
	}
	return kept, nil
}
