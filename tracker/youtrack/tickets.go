package youtrack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/polled"
)

const (
	visibilityFields = "visibility(permittedGroups(id),permittedUsers(id))"
	commentFields    = "id,text,created,updated,deleted,author(id,login)," + visibilityFields
	threadFields     = "commentsCount,comments(" + commentFields + ")"
	summaryFields    = "id,idReadable,summary,description,resolved,reporter(id,login),tags(id,name),customFields(name,value(name))"
	ticketFields     = summaryFields + "," + threadFields + "," + visibilityFields
)

type issue struct {
	entity
	Key         string     `json:"idReadable"`
	Summary     string     `json:"summary"`
	Description string     `json:"description"`
	Updated     int64      `json:"updated"`
	Resolved    *int64     `json:"resolved"`
	Reporter    user       `json:"reporter"`
	Tags        []entity   `json:"tags"`
	Fields      []field    `json:"customFields"`
	Visibility  visibility `json:"visibility"`
	Count       int        `json:"commentsCount"`
	Comments    []comment  `json:"comments"`
	Links       []link     `json:"links"`
}

type field struct {
	Type string `json:"$type"`
	Name string `json:"name"`
	// Value is an entity, a list of them, or a plain value.
	Value      json.RawMessage `json:"value"`
	Events     []event         `json:"possibleEvents"`
	Definition definition      `json:"projectCustomField"`
}

// names returns the names in a field's value. A plain value has none.
func (f field) names() []string {
	var one entity
	var values []entity
	if json.Unmarshal(f.Value, &one) == nil {
		values = []entity{one}
	} else if json.Unmarshal(f.Value, &values) != nil {
		return nil
	}
	var names []string
	for _, value := range values {
		if value.Name != "" {
			names = append(names, value.Name)
		}
	}
	return names
}

type comment struct {
	entity
	Text       string     `json:"text"`
	Author     user       `json:"author"`
	Created    int64      `json:"created"`
	Updated    int64      `json:"updated"`
	Deleted    bool       `json:"deleted"`
	Reactions  []reaction `json:"reactions"`
	Visibility visibility `json:"visibility"`
}

// visibility also serves as a tag's sharing settings, which have no type.
type visibility struct {
	Type   string   `json:"$type,omitempty"`
	Groups []entity `json:"permittedGroups"`
	Users  []entity `json:"permittedUsers,omitempty"`
}

const limited = "LimitedVisibility"

// audience names the readers. Where this token may not see who they are, the
// audience is named after the owner's id, so that it equals no other.
func (v visibility) audience(owner string) string {
	if v.Type != limited {
		return ""
	}
	var readers []string
	for _, reader := range v.Groups {
		readers = append(readers, "group "+reader.ID)
	}
	for _, reader := range v.Users {
		readers = append(readers, "user "+reader.ID)
	}
	if len(readers) == 0 {
		return "readers of " + owner
	}
	slices.Sort(readers)
	return strings.Join(readers, ", ")
}

type project struct {
	entity
	Team    entity `json:"team"`
	Plugins struct {
		Helpdesk struct {
			Enabled bool `json:"enabled"`
		} `json:"helpDeskSettings"`
	} `json:"plugins"`
}

func (y *YouTrack) project(ctx context.Context) (project, error) {
	return y.projects.Get("", func() (p project, err error) {
		err = y.get(ctx, "admin/projects/"+url.PathEscape(string(y.key)), fields("id,team(id),plugins(helpDeskSettings(enabled))"), &p)
		if errors.Is(err, tracker.ErrNotFound) {
			// The error is not wrapped, or the ticket would seem to be gone.
			return p, fmt.Errorf("the project %s does not exist at %s, or the token's account may not read it", y.key, y.service.URL)
		}
		return p, err
	})
}

func (p project) team() ([]entity, error) {
	if p.Team.ID == "" {
		return nil, errors.New("the token's account cannot see the project's team: add it to that team")
	}
	return []entity{p.Team}, nil
}

// ownVisibility returns who may read the bridge's comments. In a helpdesk they are limited to the team, which makes them internal.
func (y *YouTrack) ownVisibility(p project) (visibility, error) {
	if !p.Plugins.Helpdesk.Enabled || y.service.Public {
		return visibility{}, nil
	}
	team, err := p.team()
	return visibility{Type: limited, Groups: team}, err
}

// issue reads the wanted fields of a ticket. One that has moved to another
// project is not found, although YouTrack finds it by its old id.
func (y *YouTrack) issue(ctx context.Context, id, wanted string) (found issue, err error) {
	id, err = y.key.ID(id)
	if err != nil {
		return found, err
	}
	if err := y.get(ctx, "issues/"+url.PathEscape(id), fields(wanted), &found); err != nil {
		return found, err
	}
	if found.Key == "" {
		return found, fmt.Errorf("the reply for %s holds no ticket", id)
	}
	if !strings.EqualFold(found.Key, id) {
		return found, fmt.Errorf("%s is now %s: %w", id, found.Key, tracker.ErrNotFound)
	}
	found.Key = id
	return found, nil
}

// Ticket implements tracker.Tracker.
func (y *YouTrack) Ticket(ctx context.Context, id string) (tracker.Ticket, error) {
	found, err := y.issue(ctx, id, ticketFields)
	if err == nil && y.filter != "" {
		var matches []entity
		err = y.get(ctx, "issues", url.Values{"query": {y.filtered("issue id: " + found.Key)}, "fields": {"id"}}, &matches)
		if err == nil && !slices.Contains(matches, found.entity) {
			err = fmt.Errorf("%s is outside the filter: %w", found.Key, tracker.ErrNotFound)
		}
	}
	if err != nil {
		return tracker.Ticket{}, err
	}
	return y.complete(ctx, found)
}

// isWhole reports whether the issue came with all of its comments. It leaves deleted
// comments out, so that a yes is right whether or not YouTrack counts them.
func (i issue) isWhole() bool {
	live := slices.DeleteFunc(slices.Clone(i.Comments), func(c comment) bool { return c.Deleted })
	return len(live) >= i.Count
}

// complete makes a ticket of an issue, and reads its comments if they did not all come with it.
func (y *YouTrack) complete(ctx context.Context, found issue) (tracker.Ticket, error) {
	p, err := y.project(ctx)
	if err != nil {
		return tracker.Ticket{}, err
	}
	own, err := y.ownVisibility(p)
	if err == nil && !found.isWhole() {
		found.Comments, err = polled.Collect(list[comment](ctx, y, "issues/"+found.ID+"/comments", fields(commentFields)))
	}
	if err != nil {
		return tracker.Ticket{}, err
	}
	deletions, err := y.deletions(ctx, found)
	if err != nil {
		return tracker.Ticket{}, err
	}
	ticket := tracker.Ticket{
		Draft:        tracker.Draft{Title: found.Summary, Description: found.Description, Labels: namesOf(found.Tags)},
		ID:           found.Key,
		URL:          y.service.URL + "/issue/" + found.Key,
		Author:       found.Reporter.account(),
		Deletions:    deletions,
		Closed:       found.Resolved != nil,
		Confidential: found.Visibility.Type == limited || p.Plugins.Helpdesk.Enabled,
		Audience:     own.audience(""),
	}
	for _, f := range found.Fields {
		if f.Name == typeField {
			ticket.Type = strings.Join(f.names(), ", ")
		} else if f.holdsComponents() {
			ticket.Components = append(ticket.Components, f.names()...)
		}
	}
	for _, c := range found.Comments {
		if !c.Deleted {
			ticket.Comments = append(ticket.Comments, c.toComment(ticket.URL))
		}
	}
	slices.SortStableFunc(ticket.Comments, func(a, b tracker.Comment) int { return a.Created.Compare(b.Created) })
	return ticket, nil
}

func (c comment) toComment(page string) tracker.Comment {
	read := tracker.Comment{
		ID:       c.ID,
		URL:      page + "#focus=Comments-" + c.ID + ".0-0",
		Author:   c.Author.account(),
		Body:     c.Text,
		Created:  time.UnixMilli(c.Created).UTC(),
		Audience: c.Visibility.audience(c.ID),
	}
	if c.Updated > c.Created {
		read.Edited = time.UnixMilli(c.Updated).UTC()
	}
	return read
}

func namesOf(entities []entity) []string {
	var names []string
	for _, e := range entities {
		names = append(names, e.Name)
	}
	return names
}
