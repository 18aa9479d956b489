package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	sdk "github.com/xanzy/go-gitlab"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

const (
	issueFields = `iid title description state type confidential webUrl updatedAt userNotesCount author { id username bot }
		labels(first: 100) { nodes { title } pageInfo { hasNextPage } }
		notes(first: 100) { nodes { ` + noteFields + ` } ` + nextPage + ` }`

	issueQuery = `query($project: ID!, $iid: String!) { project(fullPath: $project) {
		found: issue(iid: $iid) { ` + issueFields + ` } } }`

	originQuery = `query($project: ID!, $iid: String!) { project(fullPath: $project) {
		found: issue(iid: $iid) { type confidential author { id username bot } } } }`

	issueNotesQuery = `query($project: ID!, $iid: String!, $after: String) { project(fullPath: $project) { found: issue(iid: $iid) {
		notes(first: 100, after: $after) { nodes { ` + noteFields + ` } ` + nextPage + ` } } } }`
)

type issue struct {
	withNotes
	IID, Title, Description, State, Type string
	Confidential                         bool
	UserNotesCount                       int
	UpdatedAt                            time.Time
	Author                               *user
	Labels                               connection[struct{ Title string }]
}

// Traits implements tracker.Tracker. GitLab takes a million characters, which is more than anyone reads.
func (g *GitLab) Traits() tracker.Traits {
	return tracker.Traits{Fits: tracker.UpTo(128 << 10), Folds: true}
}

// TicketID implements tracker.Tracker.
func (g *GitLab) TicketID(ref string) (string, bool) { return g.repo.TicketID(ref, g.url) }

// Ticket implements tracker.Tracker.
func (g *GitLab) Ticket(ctx context.Context, id string) (tracker.Ticket, error) {
	r := g.newReader()
	found, err := r.issue(ctx, id)
	if err != nil {
		return tracker.Ticket{}, err
	}
	return r.ticket(ctx, found)
}

// issue reads an issue with the first page of its notes.
func (r *reader) issue(ctx context.Context, id string) (issue, error) {
	found, err := query[issue](ctx, r, issueQuery, httpapi.Variables{"iid": strconv.Itoa(numberOf(id))})
	if err != nil {
		return issue{}, err
	}
	if found == nil {
		return issue{}, fmt.Errorf("issue %s of %s: %w", id, r.gitlab.repo.String(), tracker.ErrNotFound)
	}
	return *found, nil
}

// Retitled implements tracker.TitleHistory. GitLab words its note as Markdown or, in newer versions, as HTML, and always in English.
func (g *GitLab) Retitled(ctx context.Context, id string) (last time.Time, _ error) {
	r := g.newReader()
	found, err := r.issue(ctx, id)
	if err != nil {
		return last, err
	}
	notes, err := r.allNotes(ctx, issueNotesQuery, found.IID, found.Notes)
	for _, n := range notes {
		if n.System && strings.HasPrefix(strings.TrimPrefix(n.Body, "<p>"), "changed title from ") {
			last = n.CreatedAt
		}
	}
	return last, err
}

// ticket reads the rest of an issue's thread.
func (r *reader) ticket(ctx context.Context, from issue) (tracker.Ticket, error) {
	if from.Labels.PageInfo.HasNextPage {
		return tracker.Ticket{}, fmt.Errorf("issue %s has more than %d labels; remove some", from.IID, pageSize)
	}
	notes, err := r.allNotes(ctx, issueNotesQuery, from.IID, from.Notes)
	if err != nil {
		return tracker.Ticket{}, err
	}
	ticket := tracker.Ticket{
		Draft:        tracker.Draft{Title: from.Title, Description: fromGitLab(from.Description)},
		ID:           from.IID,
		URL:          from.WebURL,
		Author:       from.Author.account(),
		Closed:       from.State == "closed",
		Confidential: from.Confidential || from.fromServiceDesk(),
	}
	if from.fromServiceDesk() && !r.gitlab.public {
		ticket.Audience = internal
	}
	if from.Type != "ISSUE" {
		ticket.Type = strings.ToLower(from.Type)
	}
	for _, label := range from.Labels.Nodes {
		ticket.Labels = append(ticket.Labels, label.Title)
	}
	for _, n := range notes {
		if !n.System {
			ticket.Comments = append(ticket.Comments, n.comment(from.WebURL))
		}
	}
	return ticket, nil
}

// Create implements tracker.Tracker.
func (g *GitLab) Create(ctx context.Context, draft tracker.Draft) (tracker.Ticket, error) {
	labels, err := g.ensureLabels(ctx, draft.Labels, tracker.StyleOf)
	if err != nil {
		return tracker.Ticket{}, err
	}
	options := &sdk.CreateIssueOptions{
		Title:       toTitle(draft.Title),
		Description: new(toGitLab(draft.Description)),
		Labels:      labels,
	}
	if draft.Parent != "" {
		parent, err := g.origin(ctx, draft.Parent)
		if err != nil {
			return tracker.Ticket{}, err
		}
		options.Confidential = new(parent.Confidential || parent.fromServiceDesk())
	}
	made, err := checked(g.api.Issues.CreateIssue(g.repo.String(), options, sdk.WithContext(ctx)))
	if err != nil {
		return tracker.Ticket{}, err
	}
	ticket := tracker.Ticket{
		Draft: tracker.Draft{Title: made.Title, Description: fromGitLab(made.Description), Labels: made.Labels},
		ID:    strconv.Itoa(made.IID),
		URL:   made.WebURL,
	}
	if made.Author != nil {
		ticket.Author = tracker.Account{ID: strconv.Itoa(made.Author.ID), Login: made.Author.Username}
	}
	return ticket, checkLabels(made, draft.Labels, nil)
}

// fromServiceDesk reports whether a customer's email opened the issue. GitLab mails them every note that is not internal.
func (i issue) fromServiceDesk() bool {
	author := i.Author.account()
	return i.Type == "TICKET" || author.App && strings.HasPrefix(strings.ReplaceAll(author.Login, "_", "-"), "support-bot")
}

// origin reads where an issue came from, and whether it is confidential. For one that does not exist, it is the zero value.
func (g *GitLab) origin(ctx context.Context, id string) (*issue, error) {
	found, err := query[issue](ctx, g.newReader(), originQuery, httpapi.Variables{"iid": strconv.Itoa(numberOf(id))})
	return cmp.Or(found, &issue{}), err
}

// Post implements tracker.Tracker.
func (g *GitLab) Post(ctx context.Context, id, body string) error {
	found, err := g.origin(ctx, id)
	if err != nil {
		return err
	}
	// The library's options have no field for an internal note.
	note := struct {
		Body     string `json:"body"`
		Internal bool   `json:"internal,omitempty"`
	}{toGitLab(body), found.fromServiceDesk() && !g.public}
	path := fmt.Sprintf("projects/%s/issues/%d/notes", sdk.PathEscape(g.repo.String()), numberOf(id))
	req, err := g.api.NewRequest(http.MethodPost, path, note, []sdk.RequestOptionFunc{sdk.WithContext(ctx)})
	if err != nil {
		return err
	}
	made := new(sdk.Note)
	resp, err := g.api.Do(req, made)
	return errorOf(made, resp, err)
}

// Move implements tracker.Tracker.
func (g *GitLab) Move(ctx context.Context, id, status string) error {
	if !strings.EqualFold(status, tracker.Closed) {
		return fmt.Errorf("GitLab issues have no status %q: they can only be %s", status, tracker.Closed)
	}
	options := &sdk.UpdateIssueOptions{StateEvent: new("close")}
	return errorOf(g.api.Issues.UpdateIssue(g.repo.String(), numberOf(id), options, sdk.WithContext(ctx)))
}
