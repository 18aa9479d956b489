package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	sdk "github.com/google/go-github/v66/github"

	"threadsmith/tracker"
)

// maxBody is GitHub's limit on a comment, in characters.
const maxBody = 65536

func fits(body string) bool { return utf8.RuneCountInString(body) <= maxBody }

// Traits implements tracker.Tracker.
func (g *GitHub) Traits() tracker.Traits {
	return tracker.Traits{Fits: fits, Folds: true, Statuses: true}
}

// TicketID implements tracker.Tracker. It also takes owner/repository#12.
func (g *GitHub) TicketID(ref string) (string, bool) {
	if project, number, ok := strings.Cut(strings.TrimSpace(ref), "#"); ok && g.repo.Is(project) {
		ref = number
	}
	return g.repo.TicketID(ref, g.server)
}

// restIssue refuses a pull request, and an issue that REST has followed to another repository.
func (g *GitHub) restIssue(ctx context.Context, id string) (*sdk.Issue, error) {
	number, err := numberOf(id)
	if err != nil {
		return nil, err
	}
	found, err := checked(g.rest.Issues.Get(ctx, g.repo.Owner(), g.repo.Base(), number))
	if err == nil && (found.IsPullRequest() || found.GetNumber() != number) {
		return nil, fmt.Errorf("%s#%d is a pull request, or was moved: issue %w", g.repo.String(), number, tracker.ErrNotFound)
	}
	return found, err
}

func isClosed(of *sdk.Issue) bool { return of.GetState() == "closed" }

func labelsOf(of *sdk.Issue) (names []string) {
	for _, label := range of.Labels {
		names = append(names, label.GetName())
	}
	return names
}

// Create implements tracker.Tracker.
func (g *GitHub) Create(ctx context.Context, draft tracker.Draft) (tracker.Ticket, error) {
	if err := g.ensureLabels(ctx, draft.Labels, tracker.StyleOf); err != nil {
		return tracker.Ticket{}, err
	}
	labels := append([]string{}, draft.Labels...)
	request := &sdk.IssueRequest{Title: &draft.Title, Body: &draft.Description, Labels: &labels}
	made, err := checked(g.rest.Issues.Create(ctx, g.repo.Owner(), g.repo.Base(), request))
	if err != nil {
		return tracker.Ticket{}, err
	}
	ticket := tracker.Ticket{
		Draft:  tracker.Draft{Title: made.GetTitle(), Description: made.GetBody(), Labels: labelsOf(made)},
		ID:     idOf(made.GetNumber()),
		URL:    made.GetHTMLURL(),
		Author: toAccount(made.GetUser()),
	}
	if len(ticket.Labels) == 0 && len(labels) > 0 {
		return ticket, fmt.Errorf("%s was opened without its labels, which GitHub takes only from accounts that may push", ticket.URL)
	}
	return ticket, nil
}

// Post implements tracker.Tracker.
func (g *GitHub) Post(ctx context.Context, id, body string) error {
	number, err := numberOf(id)
	if err != nil {
		return err
	}
	_, err = checked(g.rest.Issues.CreateComment(ctx, g.repo.Owner(), g.repo.Base(), number, &sdk.IssueComment{Body: &body}))
	return err
}

// Relabel implements tracker.Tracker. It writes only what differs, since writes are scarce and this read is free.
func (g *GitHub) Relabel(ctx context.Context, id string, add, remove []string) error {
	found, err := g.restIssue(ctx, id)
	if err != nil {
		return err
	}
	has := tracker.Draft{Labels: labelsOf(found)}
	if missing := slices.DeleteFunc(slices.Clone(add), has.HasLabel); len(missing) > 0 {
		if err := g.addLabels(ctx, found.GetNumber(), missing); err != nil {
			return err
		}
	}
	for _, name := range has.Labels {
		if !tracker.ContainsFold(remove, name) || tracker.ContainsFold(add, name) {
			continue
		}
		err := explain(g.rest.Issues.RemoveLabelForIssue(ctx, g.repo.Owner(), g.repo.Base(), found.GetNumber(), segment(name)))
		if err != nil && !errors.Is(err, tracker.ErrNotFound) {
			return err
		}
	}
	return nil
}

// addLabels sends the object that GitHub documents, where go-github would send a bare list.
func (g *GitHub) addLabels(ctx context.Context, number int, names []string) error {
	if err := g.ensureLabels(ctx, names, tracker.StyleOf); err != nil {
		return err
	}
	req, err := g.rest.NewRequest(http.MethodPost, g.address(fmt.Sprintf("issues/%d/labels", number)), sdk.IssueRequest{Labels: &names})
	if err != nil {
		return err
	}
	return explain(g.rest.Do(ctx, req, nil))
}

// ensureLabels creates labels in their own colours, which GitHub would leave grey.
func (g *GitHub) ensureLabels(ctx context.Context, names []string, styleOf func(string) tracker.LabelStyle) error {
	for _, name := range names {
		if _, known := g.labels.Load(name); known {
			continue
		}
		_, err := checked(g.rest.Issues.GetLabel(ctx, g.repo.Owner(), g.repo.Base(), segment(name)))
		if errors.Is(err, tracker.ErrNotFound) {
			style := styleOf(name)
			label := &sdk.Label{Name: &name, Color: new(strings.TrimPrefix(style.Color, "#")), Description: &style.Description}
			_, err = checked(g.rest.Issues.CreateLabel(ctx, g.repo.Owner(), g.repo.Base(), label))
		}
		if err != nil && !refused(err, http.StatusUnprocessableEntity, "already_exists") {
			return fmt.Errorf("label %q: %w", name, err)
		}
		g.labels.Store(name, true)
	}
	return nil
}

// segment makes text one segment of a path, which go-github leaves to its caller.
func segment(text string) string { return strings.ReplaceAll(url.PathEscape(text), ".", "%2E") }

// Retitled implements tracker.TitleHistory.
func (g *GitHub) Retitled(ctx context.Context, id string) (time.Time, error) {
	const fields = `timelineItems(last: 1, itemTypes: [RENAMED_TITLE_EVENT]) { nodes { ... on RenamedTitleEvent { createdAt } } }`
	found, err := queryByNumber[struct {
		TimelineItems page[struct{ CreatedAt time.Time }]
	}](ctx, g, "issue", id, fields)
	if err != nil || len(found.TimelineItems.Nodes) == 0 {
		return time.Time{}, err
	}
	return found.TimelineItems.Nodes[0].CreatedAt, nil
}
