package gitea

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/internal/lists"
	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

var (
	_ tracker.Surroundings    = (*Gitea)(nil)
	_ tracker.PullAttachments = (*Gitea)(nil)
)

type asset struct{ Name, UUID string }

func filesOf(c tracker.Comment, assets []asset) []tracker.Attachment {
	return lists.Map(assets, func(a asset) tracker.Attachment { return c.File(a.Name, a.UUID) })
}

// Attachments implements tracker.Surroundings. It goes by Gitea's own lists, since a text may link to a file of another repository.
func (g *Gitea) Attachments(ctx context.Context, ticket tracker.Ticket) ([]tracker.Attachment, error) {
	path := "/issues/" + idOf(numberOf(ticket.ID))
	own, err := checked(call[[]asset](ctx, g, http.MethodGet, path+"/assets", nil))
	if err != nil {
		return nil, err
	}
	comments, err := checked(call[[]struct {
		ID     int64
		Assets []asset
	}](ctx, g, http.MethodGet, path+"/comments", nil))
	if err != nil {
		return nil, err
	}
	assets := map[string][]asset{"": own}
	for _, c := range comments {
		assets[idOf(c.ID)] = c.Assets
	}
	return tracker.Attached(ticket, func(c tracker.Comment) ([]tracker.Attachment, error) { return filesOf(c, assets[c.ID]), nil })
}

// AttachmentsOnPull implements tracker.PullAttachments.
func (g *Gitea) AttachmentsOnPull(ctx context.Context, _ string, comment tracker.Comment) ([]tracker.Attachment, error) {
	assets, err := checked(call[[]asset](ctx, g, http.MethodGet, "/issues/comments/"+idOf(commentNumber(comment.URL))+"/assets", nil))
	return filesOf(comment, assets), err
}

// Download implements tracker.Downloader.
func (g *Gitea) Download(ctx context.Context, file tracker.Attachment, limit int64) ([]byte, error) {
	return httpapi.Download(ctx, g.http, g.url+"/attachments/"+url.PathEscape(file.Source), limit)
}

// Links implements tracker.Surroundings.
func (g *Gitea) Links(ctx context.Context, id string) (links []tracker.Link, _ error) {
	path := "/issues/" + idOf(numberOf(id))
	timeline, err := g.timeline(ctx, id)
	if err != nil {
		return nil, err
	}
	blockers, err := checked(call[[]*sdk.Issue](ctx, g, http.MethodGet, fmt.Sprint(path, "/dependencies?limit=", pageSize), nil))
	if err != nil && !errors.Is(err, tracker.ErrNotFound) { // Dependencies may be switched off.
		return nil, err
	}
	isOwn := func(issue *sdk.Issue) bool {
		return issue != nil && issue.Repository != nil && g.repo.Is(issue.Repository.FullName)
	}
	for _, blocker := range blockers {
		if isOwn(blocker) && blocker.PullRequest == nil {
			links = append(links, tracker.Link{Kind: tracker.LinkBlocker, ID: idOf(blocker.Index)})
		}
	}
	for _, e := range timeline {
		if e.Action != "closes" || !isOwn(e.Source) || e.Source.PullRequest == nil || e.Source.State != sdk.StateOpen {
			continue
		}
		if link := (tracker.Link{Kind: tracker.LinkClosingPull, ID: idOf(e.Source.Index)}); !slices.Contains(links, link) {
			links = append(links, link)
		}
	}
	return links, nil
}
