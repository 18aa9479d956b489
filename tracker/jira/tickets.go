package jira

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "github.com/andygrunwald/go-jira"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/polled"
)

const (
	ticketFields = "summary,description,labels,components,issuetype,status,reporter,security,updated,comment"
	pageSize     = 100

	// internal is the audience of what a service desk hides from its customers.
	internal       = "internal"
	publicProperty = "sd.public.comment"
)

type issue struct {
	ID      string  `json:"id"`
	Key     string  `json:"key"`
	History history `json:"changelog"`
	Fields  struct {
		Summary     string          `json:"summary"`
		Description json.RawMessage `json:"description"`
		Labels      []string        `json:"labels"`
		Components  []named         `json:"components"`
		Type        named           `json:"issuetype"`
		Status      sdk.Status      `json:"status"`
		Reporter    user            `json:"reporter"`
		Security    *named          `json:"security"`
		Updated     sdk.Time        `json:"updated"`
		Comments    *commentPage    `json:"comment"`
		Links       []link          `json:"issuelinks"`
		Attachments []attachment    `json:"attachment"`
	} `json:"fields"`
}

type named struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"name,omitempty"`
}

func (i issue) updated() time.Time { return time.Time(i.Fields.Updated) }

func isDone(status sdk.Status) bool { return status.StatusCategory.Key == sdk.StatusCategoryComplete }

type commentPage struct {
	Total    int       `json:"total"`
	Comments []comment `json:"comments"`
}

type comment struct {
	ID         string                `json:"id"`
	Author     user                  `json:"author"`
	Body       json.RawMessage       `json:"body"`
	Created    sdk.Time              `json:"created"`
	Updated    sdk.Time              `json:"updated"`
	Visibility sdk.CommentVisibility `json:"visibility"`
	// Only Cloud has Public, and only a list of comments has Properties.
	Public     *bool      `json:"jsdPublic"`
	Properties []property `json:"properties"`
}

type property struct {
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value"`
}

// marksInternal reports whether the property hides its comment from customers. Some clients write the flag as a string.
func (p property) marksInternal() bool {
	var value struct{ Internal json.RawMessage }
	return p.Key == publicProperty && json.Unmarshal(p.Value, &value) == nil && strings.Trim(string(value.Internal), `"`) == "true"
}

func (c comment) audience(serviceDesk bool) string {
	switch {
	case c.Visibility != sdk.CommentVisibility{}:
		return c.Visibility.Type + " " + c.Visibility.Value
	case serviceDesk && (c.Public != nil && !*c.Public || slices.ContainsFunc(c.Properties, property.marksInternal)):
		return internal
	}
	return ""
}

type project struct {
	Kind       string      `json:"projectTypeKey"`
	IssueTypes []issueType `json:"issueTypes"`
	// Site is where people browse it.
	Site string `json:"baseUrl"`
}

func (p project) isServiceDesk() bool { return p.Kind == "service_desk" }

// audience names who may read the bridge's own comments.
func (j *Jira) audience(p project) string {
	if p.isServiceDesk() && !j.service.Public {
		return internal
	}
	return ""
}

func (j *Jira) project(ctx context.Context) (project, error) {
	return j.projects.Get("", func() (project, error) {
		p := project{Site: j.service.URL}
		err := j.get(ctx, "project/"+string(j.key), nil, &p)
		if errors.Is(err, tracker.ErrNotFound) {
			// The error is not wrapped, or the ticket would seem to be gone.
			return p, fmt.Errorf("the project %s does not exist at %s, or the token's account may not browse it", j.key, j.service.URL)
		}
		if err == nil && j.gateway {
			err = j.get(ctx, "serverInfo", nil, &p)
		}
		return p, err
	})
}

// issue reads those fields of a ticket. One that has moved to another project is not found, although Jira finds it by its old key.
func (j *Jira) issue(ctx context.Context, id, fields string) (found issue, err error) {
	id, err = j.key.ID(id)
	if err != nil {
		return found, err
	}
	query := url.Values{"fields": {fields}}
	if fields == ticketFields {
		query.Set("expand", "changelog")
	}
	if err := j.get(ctx, "issue/"+id, query, &found); err != nil {
		return found, err
	}
	if found.Key == "" {
		return found, fmt.Errorf("the reply for %s holds no ticket", id)
	}
	if found.Key != id {
		return found, fmt.Errorf("%s is now %s: %w", id, found.Key, tracker.ErrNotFound)
	}
	return found, nil
}

// Ticket implements tracker.Tracker.
func (j *Jira) Ticket(ctx context.Context, id string) (tracker.Ticket, error) {
	found, err := j.issue(ctx, id, ticketFields)
	if err == nil && j.filter != "" {
		err = j.checkFilter(ctx, found)
	}
	if err != nil {
		return tracker.Ticket{}, err
	}
	return j.complete(ctx, found)
}

// checkFilter returns tracker.ErrNotFound for a ticket that the configured filter leaves out.
func (j *Jira) checkFilter(ctx context.Context, found issue) error {
	query := url.Values{"jql": {j.filtered("issuekey = " + quote(found.Key))}, "fields": {"updated"}}
	if j.cloud {
		query.Set("reconcileIssues", found.ID)
	}
	// One result is enough, and so is one error.
	for _, err := range j.search(ctx, query, pageSize) {
		return err
	}
	return j.confirmNotFound(ctx, fmt.Errorf("%s is outside the filter: %w", found.Key, tracker.ErrNotFound))
}

// hasAllComments reports whether an issue came with all of its comments, and with who may read them.
func (i issue) hasAllComments(p project) bool {
	page := i.Fields.Comments
	return page != nil && len(page.Comments) >= page.Total &&
		(!p.isServiceDesk() || !slices.ContainsFunc(page.Comments, func(c comment) bool { return c.Public == nil }))
}

// complete makes a ticket of an issue, and reads its comments and its history if they did not come whole with it.
func (j *Jira) complete(ctx context.Context, found issue) (tracker.Ticket, error) {
	p, err := j.project(ctx)
	if err != nil {
		return tracker.Ticket{}, err
	}
	if err := j.completeHistory(ctx, &found); err != nil {
		return tracker.Ticket{}, err
	}
	if found.hasAllComments(p) {
		return j.toTicket(p, found, found.Fields.Comments.Comments), nil
	}
	comments, err := j.comments(ctx, found.Key)
	if err != nil {
		return tracker.Ticket{}, err
	}
	return j.toTicket(p, found, comments), nil
}

func (j *Jira) comments(ctx context.Context, id string) ([]comment, error) {
	readPage := func(start int) ([]comment, bool, error) {
		query := url.Values{
			"startAt":    {strconv.Itoa(start)},
			"maxResults": {strconv.Itoa(pageSize)},
			"orderBy":    {"created"},
			"expand":     {"properties"},
		}
		var page commentPage
		err := j.get(ctx, "issue/"+id+"/comment", query, &page)
		return page.Comments, start+len(page.Comments) < page.Total, err
	}
	return polled.Collect(polled.ByOffset(func(c comment) string { return c.ID }, readPage))
}

func (j *Jira) toTicket(p project, found issue, comments []comment) tracker.Ticket {
	fields := found.Fields
	ticket := tracker.Ticket{
		Draft:        tracker.Draft{Title: fields.Summary, Description: decode(fields.Description), Labels: fields.Labels},
		ID:           found.Key,
		URL:          p.Site + "/browse/" + found.Key,
		Author:       fields.Reporter.account(),
		Deletions:    found.History.deletions(),
		Type:         fields.Type.Name,
		Closed:       isDone(fields.Status),
		Confidential: fields.Security != nil || p.isServiceDesk(),
		Audience:     j.audience(p),
	}
	for _, component := range fields.Components {
		ticket.Components = append(ticket.Components, component.Name)
	}
	for _, c := range comments {
		read := tracker.Comment{
			ID:       c.ID,
			URL:      ticket.URL + "?focusedCommentId=" + c.ID,
			Author:   c.Author.account(),
			Body:     decode(c.Body),
			Created:  time.Time(c.Created).UTC(),
			Audience: c.audience(p.isServiceDesk()),
		}
		if edited := time.Time(c.Updated).UTC(); edited.After(read.Created) {
			read.Edited = edited
		}
		ticket.Comments = append(ticket.Comments, read)
	}
	slices.SortFunc(ticket.Comments, func(a, b tracker.Comment) int {
		// The ids are numbers, so the shorter one is the smaller.
		return cmp.Or(a.Created.Compare(b.Created), len(a.ID)-len(b.ID), strings.Compare(a.ID, b.ID))
	})
	return ticket
}
