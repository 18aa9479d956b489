package github

import (
	"context"
	"errors"
	"net/http"
	"slices"

	sdk "github.com/google/go-github/v66/github"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

type crossReference struct {
	WillCloseTarget, IsCrossRepository bool
	Source                             struct {
		Number int
		State  string
	}
}

// Links implements tracker.Surroundings. An Enterprise Server that has no sub-issues or dependencies answers as if there were none.
func (g *GitHub) Links(ctx context.Context, id string) ([]tracker.Link, error) {
	links, err := g.closingPulls(ctx, id)
	if err != nil {
		return nil, err
	}
	add := func(kind tracker.LinkKind, issue *sdk.Issue) {
		if other, isOwn := g.TicketID(issue.GetHTMLURL()); isOwn {
			links = append(links, tracker.Link{Kind: kind, ID: other})
		}
	}
	req, err := g.rest.NewRequest(http.MethodGet, g.address("issues/"+segment(id)+"/parent"), nil)
	if err != nil {
		return nil, err
	}
	var parent sdk.Issue
	if err := explain(g.rest.Do(ctx, req, &parent)); err != nil && !errors.Is(err, tracker.ErrNotFound) {
		return nil, err
	}
	add(tracker.LinkParent, &parent)
	blockers, err := httpapi.All[*sdk.Issue](ctx, g.http, g.address("issues/"+segment(id)+"/dependencies/blocked_by?per_page=100"))
	if err != nil && !errors.Is(err, tracker.ErrNotFound) {
		return nil, err
	}
	for _, blocker := range blockers {
		add(tracker.LinkBlocker, blocker)
	}
	return links, nil
}

func (g *GitHub) closingPulls(ctx context.Context, id string) (links []tracker.Link, _ error) {
	references := connection[crossReference]{
		on:     "Issue",
		name:   "timelineItems",
		fields: `... on CrossReferencedEvent { willCloseTarget isCrossRepository source { ... on PullRequest { number state } } }`,
		filter: `, itemTypes: [CROSS_REFERENCED_EVENT]`,
	}
	found, err := queryByNumber[struct {
		ID            string
		TimelineItems page[crossReference]
	}](ctx, g, "issue", id, `id `+references.first())
	if err != nil {
		return nil, err
	}
	all, err := references.readAll(ctx, g, found.ID, found.TimelineItems)
	for _, r := range all {
		link := tracker.Link{Kind: tracker.LinkClosingPull, ID: idOf(r.Source.Number)}
		if r.WillCloseTarget && !r.IsCrossRepository && r.Source.State == "OPEN" && !slices.Contains(links, link) {
			links = append(links, link)
		}
	}
	return links, err
}
