// Package pulltext has the words that tie a pull request to its ticket, for a job and for whoever opens one without a job.
//
// title.go makes a title of words that were approved, reference.go names the ticket, and frame.go marks the parts of a
// description that are the bridge's.
package pulltext

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"threadsmith/internal/digest"
	"threadsmith/markers/markdown"
	"threadsmith/stages/commitmsg"
	"threadsmith/stages/project"
	"threadsmith/stages/read"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// ApprovedTitle is the ticket's title if the approval covers it, and otherwise the plan's goal, which may be empty.
// A title is plain text, and is never read as Markdown.
func ApprovedTitle(ctx context.Context, p *project.Project, t *ticket.Whole) (string, error) {
	if t.TitleIsApproved == nil {
		isApproved, err := titleIsApproved(ctx, p, t)
		if err != nil {
			return "", err
		}
		t.TitleIsApproved = &isApproved
	}
	if *t.TitleIsApproved {
		return markdown.Unwrap(t.Title), nil
	}
	return strings.TrimSuffix(t.Plan.Goal, "."), nil
}

// ApprovedTitleDigest is for the record of a wider plan, whose approval is of its files and must not let a newer title in.
func ApprovedTitleDigest(ctx context.Context, p *project.Project, t *ticket.Whole) (string, error) {
	isApproved, err := titleIsApproved(ctx, p, t)
	if isApproved {
		return t.TitleDigest(), err
	}
	ofNoTitle := digest.Of()
	return cmp.Or(t.PlanEvent().Record.Title, ofNoTitle), err
}

func titleIsApproved(ctx context.Context, p *project.Project, t *ticket.Whole) (bool, error) {
	if drafted := t.PlanEvent().Record.Title; drafted != "" {
		return drafted == t.TitleDigest(), nil
	}
	// This plan does not say under which title it was written, and a stranger may retitle their own ticket at any time.
	reader, err := read.WithRecentRoles(ctx, p)
	if err != nil {
		return false, err
	}
	author, err := reader.Role(ctx, t.Source.Author)
	history, logsTitles := p.Tracker.(tracker.TitleHistory)
	if err != nil || !author.Trusted() || !logsTitles {
		return author.Trusted(), err
	}
	retitled, err := history.Retitled(ctx, t.ID)
	seen := t.State.Plan.At
	if t.State.Approval != nil {
		seen = t.State.Approval.At
	}
	// Some clocks count whole seconds, so a change at the same time may have come later.
	return retitled.Before(seen), err
}

// TitleFrom makes a pull request's title of a message that may be public. It has the key, such as SHOP-12, by which trackers link to it.
func TitleFrom(message commitmsg.Message, t *ticket.Whole) string {
	title := message.Title()
	if hasKey(t) && !slices.Contains(strings.FieldsFunc(title, isBetweenKeys), t.ID) {
		title += " (" + t.ID + ")"
	}
	return title
}

func hasKey(t *ticket.Whole) bool { return !strings.HasPrefix(string(markdown.TicketRef(t.ID)), "#") }

func isBetweenKeys(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_'
}

// PullTitle is for work that no agent has given a subject. It starts with the ticket's key, if that has one.
func PullTitle(ctx context.Context, p *project.Project, t *ticket.Whole) (string, error) {
	title, err := ApprovedTitle(ctx, p, t)
	if t.IsBug() && t.Plan.Goal != "" && !t.PlanIsRestricted() {
		// A bug's own title says what is wrong, and a squash would put that in the history.
		title = strings.TrimSuffix(t.Plan.Goal, ".")
	}
	return SubjectOf(t, title), err
}

// SubjectOf makes some words of a ticket fit to stand in its repository.
func SubjectOf(t *ticket.Whole, title string) string {
	switch {
	case t.Confidential() || title == "":
		title = "Work on ticket " + t.ID
	case hasKey(t):
		title = t.ID + ": " + title
	}
	return commitmsg.Message{Subject: title}.Title()
}
