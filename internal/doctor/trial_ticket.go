package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/tracker"
)

func (t *trial) ticketSteps() []step {
	return []step{
		{name: "ticket", run: t.openTicket, fix: "let the account open tickets"},
		{name: "label", needs: "ticket", run: t.relabel, fix: "let the account make and set labels"},
		{name: "comment", needs: "ticket", run: t.post},
		{name: "edit", needs: "comment", run: t.edit, minor: true},
		{name: "react", needs: "comment", run: t.react, minor: true},
		{name: "attachment", needs: "ticket", run: t.attach, minor: true, fix: "let the account attach text files"},
		{name: "links", needs: "ticket", run: t.readLinks, minor: true},
		{name: "history", needs: "ticket", run: t.readHistory},
	}
}

// openTicket models the ticket on another where a filter or a required field calls for that, as a part is on its parent.
func (t *trial) openTicket(ctx context.Context) (_ string, err error) {
	draft := tracker.Draft{Title: t.title, Description: "This ticket tests threadsmith's connection, and is closed in a moment."}
	asPart := draft
	if len(t.others) > 0 {
		asPart.Parent = t.others[0].ID
	}
	if t.project.Config.Tracker.Filter != "" {
		draft = asPart
	}
	t.ticket, err = t.project.Tracker.Create(ctx, draft)
	if errors.Is(err, tracker.ErrRefused) && draft.Parent != asPart.Parent {
		t.ticket, err = t.project.Tracker.Create(ctx, asPart)
	}
	if err != nil {
		t.openingError = err
		return "", err
	}
	read, err := t.reread(ctx)
	if errors.Is(err, tracker.ErrNotFound) {
		return "", fmt.Errorf("%s was opened, but tracker.filter hides it, as it would the parts of a split ticket", t.ticket.URL)
	}
	if err == nil && read.Title != t.title {
		err = misread("the title", read.Title)
	}
	return "opened " + t.ticket.URL, err
}

func (t *trial) reread(ctx context.Context) (tracker.Ticket, error) {
	return t.project.Tracker.Ticket(ctx, t.ticket.ID)
}

func (t *trial) relabel(ctx context.Context) (string, error) {
	labels := []string{t.label}
	t.labelled = true
	if err := t.project.Tracker.Relabel(ctx, t.ticket.ID, labels, nil); err != nil {
		return "", err
	}
	with, err := t.reread(ctx)
	if err != nil {
		return "", err
	}
	if err := t.project.Tracker.Relabel(ctx, t.ticket.ID, nil, labels); err != nil {
		return "", err
	}
	without, err := t.reread(ctx)
	if err == nil && (!with.HasLabel(t.label) || without.HasLabel(t.label)) {
		err = misread("the labels", [][]string{with.Labels, without.Labels})
	}
	return "made " + t.label + ", put it on, and took it off", err
}

// report is a comment in the bridge's own form, whose record must survive the tracker's format.
func (t *trial) report(key string) (string, error) {
	report := markers.Report{
		Marker: markers.Marker{Kind: markers.Status},
		Gist:   markdown.Sprintf("A trial of %s.", markdown.Code(key)),
		Record: markers.Record{Key: key},
	}
	return report.Render(t.project.Tracker.Traits())
}

// ownReport finds the comment that report made, and checks that the bridge would take it for its own.
func (t *trial) ownReport(ctx context.Context, key string) (tracker.Comment, error) {
	identity, err := t.project.Identity(ctx)
	if err != nil {
		return tracker.Comment{}, err
	}
	read, err := t.reread(ctx)
	if err != nil {
		return tracker.Comment{}, err
	}
	for _, comment := range read.Comments {
		record := markers.Parse(comment.Body).Record
		if record != nil && record.Key == key && comment.Author.ID == identity.Self.ID {
			return comment, nil
		}
	}
	return tracker.Comment{}, misread("the comment of "+identity.Self.Login, read.Comments)
}

func (t *trial) post(ctx context.Context) (string, error) {
	body, err := t.report("posting")
	if err == nil {
		err = t.project.Tracker.Post(ctx, t.ticket.ID, body)
	}
	if err != nil {
		return "", err
	}
	comment, err := t.ownReport(ctx, "posting")
	if err == nil && !comment.Edited.IsZero() {
		err = misread("a new comment's time of editing", comment.Edited)
	}
	t.comment = comment.ID
	return "posted a report, and read its record back", err
}

func (t *trial) edit(ctx context.Context) (string, error) {
	body, err := t.report("editing")
	if err == nil {
		err = t.project.Tracker.Edit(ctx, t.ticket.ID, t.comment, body)
	}
	if err == nil {
		_, err = t.ownReport(ctx, "editing")
	}
	return "changed it in place", err
}

// react also checks that the reaction is not taken for an edit, which would void the approval that it was put on.
func (t *trial) react(ctx context.Context) (string, error) {
	reactor, reacts := t.project.Tracker.(tracker.Reactor)
	if !reacts {
		return "", fmt.Errorf("reactions: %w", tracker.ErrUnsupported)
	}
	before, err := t.reread(ctx)
	if err == nil {
		err = reactor.React(ctx, t.ticket.ID, t.comment)
	}
	if err != nil {
		return "", err
	}
	after, err := t.reread(ctx)
	for i, comment := range before.Comments {
		if err == nil && comment.ID == t.comment && (i >= len(after.Comments) || !after.Comments[i].Edited.Equal(comment.Edited)) {
			err = misread("a comment with a reaction", after.Comments)
		}
	}
	return "reacted to it", err
}

func (t *trial) attach(ctx context.Context) (string, error) {
	const name, content = "trial.txt", "This file tests the reading of attachments.\n"
	attacher, attaches := t.project.Tracker.(tracker.Attacher)
	surroundings, reads := t.project.Tracker.(tracker.Surroundings)
	if !attaches || !reads {
		return "", fmt.Errorf("attaching a file through the API: %w", tracker.ErrUnsupported)
	}
	if err := attacher.Attach(ctx, t.ticket.ID, name, []byte(content)); err != nil {
		return "", fmt.Errorf("no file could be attached, so reading one was not tried: %w", err)
	}
	read, err := t.reread(ctx)
	if err != nil {
		return "", err
	}
	files, err := surroundings.Attachments(ctx, read)
	if err != nil {
		return "", err
	}
	at := slices.IndexFunc(files, func(file tracker.Attachment) bool { return file.Name == name })
	if at < 0 {
		return "", misread("the number of attachments", len(files))
	}
	got, err := surroundings.Download(ctx, files[at], 1<<20)
	if err == nil && string(got) != content {
		err = misread("the file", plaintext.Clip(string(got), 100))
	}
	return "attached a file, and downloaded it", err
}

func (t *trial) readLinks(ctx context.Context) (string, error) {
	surroundings, reads := t.project.Tracker.(tracker.Surroundings)
	if !reads {
		return "", fmt.Errorf("links: %w", tracker.ErrUnsupported)
	}
	links, err := surroundings.Links(ctx, t.ticket.ID)
	return "read " + plaintext.Plural(len(links), "link"), err
}

// readHistory is what a forge does to learn whether the title is the one that was approved.
func (t *trial) readHistory(ctx context.Context) (string, error) {
	history, keeps := t.project.Tracker.(tracker.TitleHistory)
	if !keeps {
		return "", fmt.Errorf("a title's history: %w", tracker.ErrUnsupported)
	}
	retitled, err := history.Retitled(ctx, t.ticket.ID)
	if err == nil && !retitled.IsZero() {
		err = misread("a new title's time of change", retitled)
	}
	return "read that the title has not changed", err
}
