package youtrack

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
	"threadsmith/tracker/internal/polled"
)

var (
	_ tracker.LabelDeleter    = (*YouTrack)(nil)
	_ tracker.Attacher        = (*YouTrack)(nil)
	_ tracker.Directory       = (*YouTrack)(nil)
	_ tracker.TicketInspector = (*YouTrack)(nil)
)

// Knows implements tracker.Directory. It takes a name as Named does.
func (y *YouTrack) Knows(ctx context.Context, name string) (bool, error) {
	if accountID.MatchString(name) {
		return y.Named(ctx, tracker.Account{ID: name}, name)
	}
	groupName, onlyGroup := strings.CutPrefix(name, polled.GroupPrefix)
	found, err := y.group(ctx, strings.TrimSpace(groupName))
	if err != nil || found.exists || onlyGroup {
		return found.exists, err
	}
	for candidate, err := range list[user](ctx, y, "users", url.Values{"query": {name}, "fields": {"id,login,email"}}) {
		if err != nil {
			return false, err
		}
		if strings.EqualFold(candidate.Login, name) || strings.EqualFold(candidate.Email, name) {
			if named, err := y.Named(ctx, candidate.account(), name); named || err != nil {
				return named, err
			}
		}
	}
	return false, nil
}

// DeleteLabel implements tracker.LabelDeleter.
func (y *YouTrack) DeleteLabel(ctx context.Context, name string) error {
	tags, err := y.findTags(ctx, name)
	if err != nil || len(tags) == 0 {
		return err
	}
	_, err = y.call(ctx, http.MethodDelete, "tags/"+tags[0].ID, nil, nil, nil)
	return err
}

// Attach implements tracker.Attacher.
func (y *YouTrack) Attach(ctx context.Context, id, name string, content []byte) error {
	id, err := y.key.ID(id)
	if err != nil {
		return err
	}
	return httpapi.Upload(ctx, y.client, y.service.URL+"/api/issues/"+url.PathEscape(id)+"/attachments", name, content)
}

// InspectTickets implements tracker.TicketInspector.
func (y *YouTrack) InspectTickets(ctx context.Context, _ []tracker.Ticket) ([]tracker.Obstacle, error) {
	p, err := y.project(ctx)
	if err != nil {
		return nil, err
	}
	obstacles, err := y.inspectPermissions(ctx, p)
	if err != nil {
		return nil, err
	}
	if p.Team.ID == "" {
		obstacles = append(obstacles, tracker.Obstacle{
			What: "threadsmith cannot share its tags", Fix: "add its account to the project's team",
		})
	}
	query := fields("id,canBeEmpty,defaultValues(id),field(name)")
	definitions, err := polled.Collect(list[definition](ctx, y, "admin/projects/"+p.ID+"/customFields", query))
	if err != nil && !errors.Is(err, tracker.ErrRefused) {
		return nil, err
	}
	var required []string
	for _, d := range definitions {
		if d.needsValue() && (d.Field.Name != typeField || y.service.IssueType == "") {
			required = append(required, d.Field.Name)
		}
	}
	return append(obstacles, polled.RequiredFields(required)...), nil
}

var permissions = []polled.Permission{
	{Key: "CREATE_COMMENT", Name: "Create Issue Comment", For: polled.Posting},
	{Key: "UPDATE_COMMENT", Name: "Update Issue Comment", For: polled.Editing},
	{Key: "UPDATE_ISSUE", Name: "Update Issue", For: polled.Moving},
	{Key: "CREATE_ISSUE", Name: "Create Issue", For: polled.Splitting},
	{Key: "LINK_ISSUE", Name: "Link Issues", For: polled.Linking},
}

// inspectPermissions reads the list that YouTrack's own apps use. Its reference omits that, so where it is missing, nothing is found.
func (y *YouTrack) inspectPermissions(ctx context.Context, p project) ([]tracker.Obstacle, error) {
	var grants []struct {
		Global     bool
		Permission struct{ Key string }
		Projects   []entity
	}
	err := y.get(ctx, "permissions/cache", fields("global,permission(key),projects(id)"), &grants)
	if tracker.IsTemporary(err) {
		return nil, err
	}
	held := map[string]bool{}
	for _, grant := range grants {
		held[strings.TrimPrefix(grant.Permission.Key, "JetBrains.YouTrack.")] = grant.Global || slices.Contains(grant.Projects, p.entity)
	}
	if !held["READ_ISSUE"] {
		return nil, nil
	}
	return polled.MissingPermissions(y.key, permissions, held), nil
}
