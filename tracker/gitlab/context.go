package gitlab

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/xanzy/go-gitlab"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

var (
	_ tracker.Surroundings    = (*GitLab)(nil)
	_ tracker.PullAttachments = (*GitLab)(nil)
)

// upload matches the end of a link to an uploaded file: its secret and its name.
var upload = regexp.MustCompile(`/uploads/([0-9a-f]{32})/([^\s/)"'<>?#]+)`)

func uploadsIn(text tracker.Comment) (files []tracker.Attachment, _ error) {
	for _, match := range upload.FindAllStringSubmatch(text.Body, -1) {
		name, err := url.PathUnescape(match[2])
		file := text.File(name, "/uploads/"+match[1]+"/"+url.PathEscape(name))
		if err == nil && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files, nil
}

// Attachments implements tracker.Surroundings, with no request.
func (g *GitLab) Attachments(_ context.Context, ticket tracker.Ticket) ([]tracker.Attachment, error) {
	return tracker.Attached(ticket, uploadsIn)
}

// AttachmentsOnPull implements tracker.PullAttachments.
func (g *GitLab) AttachmentsOnPull(_ context.Context, _ string, comment tracker.Comment) ([]tracker.Attachment, error) {
	return uploadsIn(comment)
}

// Download implements tracker.Downloader, from GitLab 17.4. It asks this project, so another's upload is not found.
func (g *GitLab) Download(ctx context.Context, file tracker.Attachment, limit int64) ([]byte, error) {
	if file.Source == "" || upload.FindString(file.Source) != file.Source {
		return nil, fmt.Errorf("%w: %s is no upload of GitLab's", tracker.ErrRefused, file.Name)
	}
	return httpapi.Download(ctx, g.http, g.url+"/api/v4/projects/"+sdk.PathEscape(g.repo.String())+file.Source, limit)
}

// Links implements tracker.Surroundings. An epic belongs to a group, so it is never among them.
func (g *GitLab) Links(ctx context.Context, id string) (links []tracker.Link, _ error) {
	related, err := checked(g.api.IssueLinks.ListIssueRelations(g.repo.String(), numberOf(id), sdk.WithContext(ctx)))
	if err != nil {
		return nil, err
	}
	for _, r := range related {
		link := tracker.Link{Kind: tracker.LinkRelated, ID: strconv.Itoa(r.IID)}
		if r.LinkType == "is_blocked_by" {
			link.Kind = tracker.LinkBlocker
		}
		if _, isOwn := g.TicketID(r.WebURL); isOwn {
			links = append(links, link)
		}
	}
	closing, err := allPages(func(page sdk.ListOptions) ([]*sdk.MergeRequest, *sdk.Response, error) {
		options := sdk.ListMergeRequestsClosingIssueOptions(page)
		return g.api.Issues.ListMergeRequestsClosingIssue(g.repo.String(), numberOf(id), &options, sdk.WithContext(ctx))
	})
	for _, request := range closing {
		if request.State == "opened" && strings.HasPrefix(strings.ToLower(request.WebURL), strings.ToLower(g.page()+"/-/")) {
			links = append(links, tracker.Link{Kind: tracker.LinkClosingPull, ID: strconv.Itoa(request.IID)})
		}
	}
	return links, err
}
