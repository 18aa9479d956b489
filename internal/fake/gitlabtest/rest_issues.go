package gitlabtest

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"threadsmith/tracker/trackertest"
)

func (u user) rest() object {
	shown := object{"id": u.id, "username": u.login, "state": "active", "bot": u.login == TokenBot}
	if u.login == Blocked {
		shown["state"] = "blocked"
	}
	return shown
}

func (p *Project) getProject(call) (int, any) {
	return http.StatusOK, object{
		"id":                  projectID,
		"path_with_namespace": p.path(),
		"web_url":             p.Page(),
		"default_branch":      trackertest.DefaultBranch,
		"visibility":          "private",
	}
}

func (p *Project) listMembers(c call) (int, any) {
	ids := c.URL.Query()["user_ids[]"]
	members := matching(users(), func(u user) bool { return u.access > 0 && (ids == nil || slices.Contains(ids, strconv.Itoa(u.id))) })
	return paged(p, c, members, func(u user) object {
		member := u.rest()
		member["access_level"] = u.access
		member["membership_state"] = "active"
		if u.login == Awaiting {
			member["membership_state"] = "awaiting"
		}
		return member
	})
}

func (p *Project) listLabels(c call) (int, any) {
	search := strings.ToLower(c.URL.Query().Get("search"))
	found := matching(p.labels, func(label string) bool { return strings.Contains(strings.ToLower(label), search) })
	return paged(p, c, found, func(label string) object { return object{"name": label} })
}

func (p *Project) createLabel(c call) (int, any) {
	switch {
	case c.who.access < reporter:
		return refuse(http.StatusForbidden, "403 Forbidden")
	case c.params.Color == "":
		return refuse(http.StatusBadRequest, "color is missing")
	case slices.Contains(p.labels, c.params.Name):
		return refuse(http.StatusConflict, "Label already exists")
	}
	p.labels = append(p.labels, c.params.Name)
	return http.StatusCreated, object{"name": c.params.Name}
}

func (p *Project) deleteLabel(c call) (int, any) {
	isIt := func(label string) bool { return label == c.PathValue("name") }
	switch {
	case !slices.ContainsFunc(p.labels, isIt):
		return refuse(http.StatusNotFound, "404 Label Not Found")
	case c.who.access < reporter:
		return refuse(http.StatusForbidden, "403 Forbidden")
	}
	p.labels = slices.DeleteFunc(p.labels, isIt)
	for _, issue := range p.issues {
		issue.labels = slices.DeleteFunc(issue.labels, isIt)
	}
	return http.StatusNoContent, []byte{}
}

func (p *Project) rest(it *item) object {
	shown := object{
		"id":               it.iid + 5000,
		"iid":              it.iid,
		"project_id":       projectID,
		"title":            it.title,
		"description":      it.description,
		"state":            it.state,
		"labels":           append([]string{}, it.labels...),
		"author":           it.author.rest(),
		"updated_at":       it.updated.Truncate(time.Millisecond),
		"web_url":          p.pageOf(it),
		"user_notes_count": it.userNotes(),
	}
	if it.state != "opened" {
		shown[it.state+"_at"] = it.closed.Truncate(time.Millisecond)
	}
	if it.isPull() {
		p.describePull(it, shown)
	}
	return shown
}

func (p *Project) listIssues(c call) (int, any) {
	return paged(p, c, newestFirst(p.issues, func(*item) bool { return true }), p.rest)
}

func (p *Project) getItem(c call) (int, any) { return http.StatusOK, p.rest(c.item) }

func split(labels string) []string {
	return strings.FieldsFunc(labels, func(r rune) bool { return r == ',' })
}

func badTitle(title string) bool { return title == "" || utf8.RuneCountInString(title) > 255 }

func (p *Project) createIssue(c call) (int, any) {
	if badTitle(c.params.Title) {
		return refuse(http.StatusBadRequest, "title is blank or too long")
	}
	it := p.add(&p.issues, &item{
		title: c.params.Title, description: c.params.Description, author: c.who, confidential: c.params.Confidential,
	})
	p.relabel(it, c.who, split(c.params.Labels), nil)
	return http.StatusCreated, p.rest(it)
}

func (p *Project) updateItem(c call) (int, any) {
	it, given := c.item, c.params
	if c.who.access < reporter && c.who != it.author {
		return refuse(http.StatusForbidden, "403 Forbidden")
	}
	if given.Title+given.Description != "" {
		it.title = cmp.Or(given.Title, it.title)
		it.updated = p.Now()
		it.description = cmp.Or(p.runQuickActions(it, c.who, given.Description), it.description)
		p.queueItemHook(it)
	}
	if given.AddLabels+given.RemoveLabels != "" {
		p.relabel(it, c.who, split(given.AddLabels), split(given.RemoveLabels))
	}
	if given.ReviewerIDs != nil {
		it.reviewers = matching(users(), func(u user) bool { return slices.Contains(given.ReviewerIDs, u.id) })
	}
	if given.StateEvent == "close" {
		p.setState(it, c.who, "closed")
	}
	return http.StatusOK, p.rest(it)
}

func (n *note) rest() object {
	if n.hidden {
		return nil
	}
	return object{
		"id":         n.id,
		"body":       n.body,
		"author":     n.author.rest(),
		"system":     n.system,
		"internal":   n.internal,
		"created_at": n.created,
		"updated_at": n.updated,
	}
}

func (p *Project) listNotes(c call) (int, any) {
	notes := slices.Clone(c.item.notes)
	slices.Reverse(notes)
	return paged(p, c, notes, (*note).rest)
}

func (p *Project) createNote(c call) (int, any) {
	discussion := c.PathValue("discussion")
	switch {
	case discussion != "" && !slices.ContainsFunc(c.item.notes, func(n *note) bool { return n.discussion == discussion }):
		return refuse(http.StatusNotFound, "404 Discussion Not Found")
	case strings.TrimSpace(c.params.Body) == "" || utf8.RuneCountInString(c.params.Body) > 1_000_000:
		return refuse(http.StatusBadRequest, "400 Bad request - Note is blank or too long")
	}
	n := p.write(c.item, &note{author: c.who, body: c.params.Body, discussion: discussion, internal: c.params.Internal})
	if n.id == 0 {
		return http.StatusAccepted, object{"commands_changes": object{}}
	}
	return http.StatusCreated, n.rest()
}
