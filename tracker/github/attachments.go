package github

import (
	"context"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

var (
	_ tracker.Surroundings    = (*GitHub)(nil)
	_ tracker.PullAttachments = (*GitHub)(nil)
)

// Attachments implements tracker.Surroundings.
func (g *GitHub) Attachments(ctx context.Context, ticket tracker.Ticket) ([]tracker.Attachment, error) {
	return tracker.Attached(ticket, func(c tracker.Comment) ([]tracker.Attachment, error) {
		if c.ID == "" {
			return g.attachedTo(ctx, "issues/"+segment(ticket.ID), c)
		}
		return g.attachedTo(ctx, "issues/comments/"+segment(c.ID), c)
	})
}

// AttachmentsOnPull implements tracker.PullAttachments.
func (g *GitHub) AttachmentsOnPull(ctx context.Context, pull string, comment tracker.Comment) ([]tracker.Attachment, error) {
	switch kind, id, _ := strings.Cut(comment.ID, "-"); kind {
	case reviewKind:
		return g.attachedTo(ctx, "pulls/"+segment(pull)+"/reviews/"+segment(id), comment)
	case remarkKind:
		return g.attachedTo(ctx, "pulls/comments/"+segment(id), comment)
	}
	return g.attachedTo(ctx, "issues/comments/"+segment(comment.ID), comment)
}

var (
	mayHoldFiles = regexp.MustCompile(`/(?:user-attachments|assets|files|storage/user|user/\d+)/|user-images\.`)
	linkedInHTML = regexp.MustCompile(`<(?:a|img|video)\b[^>]*?\s(?:href|src)="([^"]+)"`)
)

// attachedTo reads a text as HTML, since only there do the pictures of a private repository have addresses that are signed.
func (g *GitHub) attachedTo(ctx context.Context, apiPath string, text tracker.Comment) (files []tracker.Attachment, _ error) {
	if !mayHoldFiles.MatchString(text.Body) {
		return nil, nil
	}
	req, err := g.rest.NewRequest(http.MethodGet, g.address(apiPath), nil, func(req *http.Request) {
		req.Header.Set("Accept", "application/vnd.github.full+json")
		req.Header.Set("Cache-Control", "no-store")
	})
	if err != nil {
		return nil, err
	}
	var rendered struct {
		HTML string `json:"body_html"`
	}
	if err := explain(g.rest.Do(ctx, req, &rendered)); err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, match := range linkedInHTML.FindAllStringSubmatch(rendered.HTML, -1) {
		address, err := url.Parse(html.UnescapeString(match[1]))
		if err == nil && !seen[address.Path] && (g.isUpload(address) || g.isPictureStore(address)) {
			seen[address.Path] = true
			files = append(files, text.File(path.Base(address.Path), address.String()))
		}
	}
	return files, nil
}

// isUpload reports whether an address is one at which GitHub's own site serves attachments.
func (g *GitHub) isUpload(address *url.URL) bool {
	folders := []string{"user-attachments", "storage/user", g.repo.String() + "/files", g.repo.String() + "/assets"}
	isBelow := func(folder string) bool { return strings.HasPrefix(address.Path, "/"+folder+"/") }
	return address.Scheme+"://"+address.Host == g.server && address.Path == path.Clean(address.Path) &&
		slices.ContainsFunc(folders, isBelow)
}

func (g *GitHub) isPictureStore(address *url.URL) bool {
	stores := []string{strings.Replace(g.server, "://", "://media.", 1)}
	if g.server == "https://github.com" {
		stores = []string{"https://user-images.githubusercontent.com", "https://private-user-images.githubusercontent.com"}
	}
	return slices.Contains(stores, address.Scheme+"://"+address.Host)
}

// Download implements tracker.Downloader. It logs in only for a private repository: anyone can write in a public one,
// and so could name a file that only the token may see.
func (g *GitHub) Download(ctx context.Context, file tracker.Attachment, limit int64) ([]byte, error) {
	address, err := url.Parse(file.Source)
	if err != nil || !g.isUpload(address) && !g.isPictureStore(address) {
		return nil, fmt.Errorf("%w: %s is no attachment of GitHub's", tracker.ErrRefused, file.Name)
	}
	client := g.anonymous
	if g.isUpload(address) {
		repo, err := checked(g.rest.Repositories.Get(ctx, g.repo.Owner(), g.repo.Base()))
		if err != nil {
			return nil, err
		}
		if repo.GetPrivate() {
			client = g.site
		}
	}
	return httpapi.Download(ctx, client, file.Source, limit)
}
