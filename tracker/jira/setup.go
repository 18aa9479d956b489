package jira

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
	"threadsmith/tracker/internal/polled"
)

var (
	_ tracker.Attacher        = (*Jira)(nil)
	_ tracker.Directory       = (*Jira)(nil)
	_ tracker.TicketInspector = (*Jira)(nil)
)

// Knows implements tracker.Directory. It takes a name as Named does.
func (j *Jira) Knows(ctx context.Context, name string) (bool, error) {
	if generatedID.MatchString(name) {
		profile, err := j.profile(ctx, name)
		return profile.Active, err
	}
	group, onlyGroup := strings.CutPrefix(name, polled.GroupPrefix)
	noGroup, err := j.isNoGroup(ctx, strings.TrimSpace(group))
	if err != nil || !noGroup || onlyGroup {
		return err == nil && !noGroup, err
	}
	query := url.Values{"username": {name}}
	if j.cloud {
		query = url.Values{"query": {name}}
	}
	var found []user
	if err := j.get(ctx, "user/search", query, &found); err != nil {
		return false, err
	}
	for _, candidate := range found {
		if named, err := j.Named(ctx, candidate.account(), name); named || err != nil {
			return named, err
		}
	}
	return false, nil
}

// Attach implements tracker.Attacher.
func (j *Jira) Attach(ctx context.Context, id, name string, content []byte) error {
	id, err := j.key.ID(id)
	if err != nil {
		return err
	}
	api := j.client.GetBaseURL()
	return httpapi.Upload(ctx, j.http, api.JoinPath("issue", id, "attachments").String(), name, content)
}

var permissions = []polled.Permission{
	{Key: "ADD_COMMENTS", Name: "Add Comments", For: polled.Posting},
	{Key: "EDIT_ISSUES", Name: "Edit Issues", For: polled.Labelling},
	{Key: "EDIT_OWN_COMMENTS", Name: "Edit Own Comments", For: polled.Editing},
	{Key: "CREATE_ISSUES", Name: "Create Issues", For: polled.Splitting},
	{Key: "LINK_ISSUES", Name: "Link Issues", For: polled.Linking},
	{Key: "TRANSITION_ISSUES", Name: "Transition Issues", For: polled.Moving},
}

// heldPermissions tells, by their keys, which of the permissions the account has in the project.
func (j *Jira) heldPermissions(ctx context.Context) (map[string]bool, error) {
	var reply struct {
		Permissions map[string]struct{ HavePermission bool }
	}
	keys := lists.Map(permissions, func(p polled.Permission) string { return p.Key })
	query := url.Values{"projectKey": {string(j.key)}, "permissions": {strings.Join(keys, ",")}}
	err := j.get(ctx, "mypermissions", query, &reply)
	held := map[string]bool{}
	for key, permission := range reply.Permissions {
		held[key] = permission.HavePermission
	}
	return held, err
}

// InspectTickets implements tracker.TicketInspector.
func (j *Jira) InspectTickets(ctx context.Context, tickets []tracker.Ticket) (obstacles []tracker.Obstacle, err error) {
	self, err := j.Self(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := j.profile(ctx, self.ID); errors.Is(err, tracker.ErrRefused) {
		obstacles = append(obstacles, tracker.Obstacle{
			What: "threadsmith cannot tell who is an approver",
			Fix:  "give its account the global permission to browse users and groups",
		})
	}
	held, err := j.heldPermissions(ctx)
	if err != nil {
		return nil, err
	}
	obstacles = append(obstacles, polled.MissingPermissions(j.key, permissions, held)...)
	var onEdit, onCreate []tracker.Obstacle
	if held["EDIT_ISSUES"] {
		onEdit, err = j.inspectEditScreens(ctx, tickets)
	}
	if err == nil && held["CREATE_ISSUES"] {
		onCreate, err = j.inspectCreateScreen(ctx)
	}
	return slices.Concat(obstacles, onEdit, onCreate), err
}

// inspectEditScreens asks about one open ticket of each type, since each type may have its own screen.
func (j *Jira) inspectEditScreens(ctx context.Context, tickets []tracker.Ticket) (obstacles []tracker.Obstacle, _ error) {
	asked := map[string]bool{}
	for _, ticket := range tickets {
		if ticket.Closed || asked[ticket.Type] {
			continue
		}
		asked[ticket.Type] = true
		var editable struct{ Fields values }
		if err := j.get(ctx, "issue/"+ticket.ID+"/editmeta", nil, &editable); err != nil {
			return nil, err
		}
		if !editable.Fields.has("labels") {
			obstacles = append(obstacles, tracker.Obstacle{
				What: fmt.Sprintf("the labels of %s cannot be changed", ticket.ID),
				Fix:  "put Labels on the edit screen of the type " + ticket.Type,
			})
		}
	}
	return obstacles, nil
}

func (j *Jira) inspectCreateScreen(ctx context.Context) (obstacles []tracker.Obstacle, _ error) {
	kind, err := j.issueType(ctx, issueType{})
	if err != nil {
		return []tracker.Obstacle{{What: err.Error(), Fix: "correct tracker.issue_type"}}, nil //nolint:nilerr // It is the finding.
	}
	form, err := j.createScreen(ctx, kind)
	if err != nil {
		return nil, err
	}
	if !form.has("description") {
		obstacles = append(obstacles, tracker.Obstacle{
			What:  "threadsmith cannot describe a new ticket",
			Fix:   "put Description on the create screen of the type " + kind.Name,
			Minor: true,
		})
	}
	required := lists.Keep(form, func(f screenField) bool { return f.Required && !f.HasDefault && !f.isOwn() })
	return append(obstacles, polled.RequiredFields(lists.Map(required, func(f screenField) string { return f.Name }))...), nil
}
