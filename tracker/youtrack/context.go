package youtrack

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
	"threadsmith/tracker/internal/polled"
)

var (
	_ tracker.Surroundings = (*YouTrack)(nil)
	_ tracker.FieldReader  = (*YouTrack)(nil)
)

type attachment struct {
	entity
	URL        string     `json:"url"`
	Author     user       `json:"author"`
	Comment    entity     `json:"comment"`
	Removed    bool       `json:"removed"`
	Visibility visibility `json:"visibility"`
}

// Attachments implements tracker.Surroundings. It leaves out a file that is restricted by itself, and not by its comment.
func (y *YouTrack) Attachments(ctx context.Context, ticket tracker.Ticket) (files []tracker.Attachment, _ error) {
	id, err := y.key.ID(ticket.ID)
	if err != nil {
		return nil, err
	}
	query := fields("id,name,url,removed,author(id,login),comment(id)," + visibilityFields)
	all, err := polled.Collect(list[attachment](ctx, y, "issues/"+url.PathEscape(id)+"/attachments", query))
	audiences := map[string]string{"": ""}
	for _, c := range ticket.Comments {
		audiences[c.ID] = c.Audience
	}
	for _, a := range all {
		audience, isInThread := audiences[a.Comment.ID]
		if isInThread && !a.Removed && slices.Contains([]string{"", audience}, a.Visibility.audience(a.ID)) {
			files = append(files, tracker.Attachment{Name: a.Name, Author: a.Author.account(), Comment: a.Comment.ID, Source: a.URL})
		}
	}
	return files, err
}

// Download implements tracker.Downloader. A file's address starts at the server's root, so it holds any context path.
func (y *YouTrack) Download(ctx context.Context, file tracker.Attachment, limit int64) ([]byte, error) {
	_, rest, isFile := strings.Cut(file.Source, "/api/files/")
	if !isFile || strings.Contains(rest, "/..") || strings.HasPrefix(rest, "..") {
		return nil, fmt.Errorf("%w: %s is no attachment of YouTrack's", tracker.ErrRefused, file.Name)
	}
	return httpapi.Download(ctx, y.client, y.service.URL+"/api/files/"+rest, limit)
}

// linkKinds holds YouTrack's standard links by their name and the direction in which they lead away from a ticket.
var linkKinds = map[string]tracker.LinkKind{"Subtask INWARD": tracker.LinkParent, "Depend INWARD": tracker.LinkBlocker}

// Links implements tracker.Surroundings.
func (y *YouTrack) Links(ctx context.Context, id string) (links []tracker.Link, _ error) {
	id, err := y.key.ID(id)
	if err != nil {
		return nil, err
	}
	var found struct {
		Links []struct {
			Direction string
			LinkType  entity
			Issues    []issue
		}
	}
	err = y.get(ctx, "issues/"+url.PathEscape(id), fields("links(direction,linkType(name),issues(idReadable))"), &found)
	for _, l := range found.Links {
		kind := cmp.Or(linkKinds[l.LinkType.Name+" "+l.Direction], tracker.LinkRelated)
		for _, other := range l.Issues {
			if key, foreign := y.key.ID(other.Key); foreign == nil {
				links = append(links, tracker.Link{Kind: kind, ID: key})
			}
		}
	}
	return links, err
}

// Fields implements tracker.FieldReader. It leaves out a private field, which not all who read the ticket may see.
func (y *YouTrack) Fields(ctx context.Context, id string) (named []tracker.Field, _ error) {
	found, err := y.issue(ctx, id, "id,idReadable,customFields(name,value(name,text,presentation),projectCustomField(isPublic))")
	for _, name := range polled.FieldNames(y.service) {
		for _, f := range found.Fields {
			isPrivate := f.Definition.IsPublic != nil && !*f.Definition.IsPublic
			if value := f.shown(); strings.EqualFold(f.Name, name) && value != "" && !isPrivate {
				named = append(named, tracker.Field{Name: name, Value: value})
			}
		}
	}
	return named, err
}

// shown turns the value of any field into Markdown.
func (f field) shown() string {
	var (
		text   string
		number json.Number
		worded struct{ Text, Presentation string }
	)
	switch {
	case len(f.names()) > 0:
		return strings.Join(f.names(), ", ")
	case json.Unmarshal(f.Value, &text) == nil:
		return text
	case json.Unmarshal(f.Value, &worded) == nil:
		return cmp.Or(worded.Text, worded.Presentation)
	case json.Unmarshal(f.Value, &number) != nil:
		return ""
	}
	if millis, err := number.Int64(); err == nil && strings.HasPrefix(f.Type, "Date") {
		return time.UnixMilli(millis).UTC().Format(time.DateOnly)
	}
	return number.String()
}
