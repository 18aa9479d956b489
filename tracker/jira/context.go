package jira

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
	"threadsmith/tracker/internal/polled"
)

var (
	_ tracker.Surroundings = (*Jira)(nil)
	_ tracker.FieldReader  = (*Jira)(nil)
)

type attachment struct {
	ID     string `json:"id"`
	Name   string `json:"filename"`
	Author user   `json:"author"`
}

// Attachments implements tracker.Surroundings. Jira keeps every file on the ticket itself,
// so one belongs to the first comment in which its author names it.
func (j *Jira) Attachments(ctx context.Context, ticket tracker.Ticket) ([]tracker.Attachment, error) {
	found, err := j.issue(ctx, ticket.ID, "attachment")
	return lists.Map(found.Fields.Attachments, func(a attachment) tracker.Attachment {
		file := tracker.Attachment{Name: a.Name, Author: a.Author.account(), Source: a.ID}
		namesIt := func(c tracker.Comment) bool {
			return c.Author.ID == file.Author.ID && strings.Contains(strings.ReplaceAll(c.Body, `\`, ""), a.Name)
		}
		if at := slices.IndexFunc(ticket.Comments, namesIt); at >= 0 {
			file.Comment = ticket.Comments[at].ID
		}
		return file
	}), err
}

// Download implements tracker.Downloader.
func (j *Jira) Download(ctx context.Context, file tracker.Attachment, limit int64) ([]byte, error) {
	path := "/secure/attachment/" + url.PathEscape(file.Source) + "/" + url.PathEscape(file.Name)
	if j.cloud {
		path = "/rest/api/3/attachment/content/" + url.PathEscape(file.Source)
	}
	return httpapi.Download(ctx, j.http, j.service.URL+path, limit)
}

// wholeIssue has every field of an issue, and the names that people know them by.
type wholeIssue struct {
	Fields values
	Names  map[string]string
}

func (j *Jira) wholeIssue(ctx context.Context, id string) (found wholeIssue, err error) {
	id, err = j.key.ID(id)
	if err == nil {
		err = j.get(ctx, "issue/"+id, url.Values{"fields": {"*all,-comment"}, "expand": {"names"}}, &found)
	}
	return found, err
}

// idOf finds a field by its name or id.
func (i wholeIssue) idOf(name string) string {
	for _, id := range slices.Sorted(maps.Keys(i.Names)) {
		if strings.EqualFold(i.Names[id], name) && i.Fields.has(id) {
			return id
		}
	}
	return name
}

// Links implements tracker.Surroundings.
func (j *Jira) Links(ctx context.Context, id string) (links []tracker.Link, _ error) {
	found, err := j.wholeIssue(ctx, id)
	if err != nil {
		return nil, err
	}
	add := func(kind tracker.LinkKind, key string) {
		if other, err := j.key.ID(key); err == nil {
			links = append(links, tracker.Link{Kind: kind, ID: other})
		}
	}
	var (
		parent keyed
		epic   string
		others []link
	)
	// A field that the site lacks is left empty.
	_ = json.Unmarshal(found.Fields["parent"], &parent)
	_ = json.Unmarshal(found.Fields[found.idOf("Epic Link")], &epic)
	_ = json.Unmarshal(found.Fields["issuelinks"], &others)
	add(tracker.LinkParent, cmp.Or(parent.Key, epic))
	for _, other := range others {
		if other.Type.Name == "Blocks" && other.Inward.Key != "" {
			add(tracker.LinkBlocker, other.Inward.Key)
		} else {
			add(tracker.LinkRelated, cmp.Or(other.Inward.Key, other.Outward.Key))
		}
	}
	return links, nil
}

// Fields implements tracker.FieldReader.
func (j *Jira) Fields(ctx context.Context, id string) (fields []tracker.Field, _ error) {
	found, err := j.wholeIssue(ctx, id)
	if err != nil {
		return nil, err
	}
	for _, name := range polled.FieldNames(j.service) {
		if value := shown(found.Fields[found.idOf(name)]); value != "" {
			fields = append(fields, tracker.Field{Name: name, Value: value})
		}
	}
	return fields, nil
}

// shown turns the value of any field into Markdown.
func shown(value json.RawMessage) string {
	var list []json.RawMessage
	if json.Unmarshal(value, &list) == nil {
		return strings.Join(lists.Map(list, shown), ", ")
	}
	var object values
	switch isObject := json.Unmarshal(value, &object) == nil; {
	case bytes.HasPrefix(value, []byte(`"`)), object.has("content"):
		return decode(value)
	case !isObject:
		return string(value)
	}
	for _, key := range []string{"displayName", "value", "name", "key"} {
		if object.has(key) {
			return strings.TrimSuffix(shown(object[key])+" / "+shown(object["child"]), " / ")
		}
	}
	return ""
}
