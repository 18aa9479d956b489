package jiratest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"threadsmith/internal/fake/polledtest"
)

const timeLayout = "2006-01-02T15:04:05.000-0700"

var accountZone = time.FixedZone("Asia/Tokyo", 9*60*60)

func stamp(at time.Time) string { return at.In(accountZone).Format(timeLayout) }

func (s *Server) onTicket(handle func(call, *polledtest.Ticket) (int, any)) handler {
	return func(c call) (int, any) {
		ticket := s.Find(c.PathValue("issueIdOrKey"))
		if ticket == nil || c.who == nil {
			return refuse(http.StatusNotFound, "Issue does not exist or you do not have permission to see it.")
		}
		return handle(c, ticket)
	}
}

func (s *Server) serverInfo(call) (int, any) {
	return http.StatusOK, object{"baseUrl": s.URL}
}

var issueTypes = []string{"Sub-task", "Epic", "Bug", "Task", "Story"}

func (s *Server) project(c call) (int, any) {
	if c.who == nil || c.PathValue("projectIdOrKey") != polledtest.Project {
		return refuse(http.StatusNotFound, "No project could be found with that key.")
	}
	kind := "software"
	if s.ServiceDesk {
		kind = "service_desk"
	}
	types := polledtest.Each(issueTypes, func(name string) object {
		return object{"id": strconv.Itoa(slices.Index(issueTypes, name)), "name": name, "subtask": name == "Sub-task"}
	})
	types = slices.DeleteFunc(types, func(kind object) bool { return s.quirks.NoTask && kind["name"] == "Task" })
	return http.StatusOK, object{"key": polledtest.Project, "projectTypeKey": kind, "issueTypes": types}
}

func status(name string) object {
	category := "indeterminate"
	if polledtest.IsDone(name) {
		category = "done"
	}
	return object{"name": name, "statusCategory": object{"key": category}}
}

func (s *Server) text(stored string) any {
	switch {
	case stored == "":
		return nil
	case s.cloud:
		return json.RawMessage(stored)
	}
	return stored
}

func (s *Server) issue(c call, ticket *polledtest.Ticket) (int, any) {
	return http.StatusOK, s.show(c, ticket, false)
}

// show has only the fields that were asked for.
func (s *Server) show(c call, t *polledtest.Ticket, inSearch bool) object {
	fields := object{}
	const all = "summary,description,labels,components,issuetype,status,reporter,security,parent,issuelinks,environment," + areaField +
		"," + epicField
	for field := range strings.SplitSeq(strings.Replace(c.query("fields"), "*all", all, 1), ",") {
		switch field {
		case "summary":
			fields[field] = t.Title
		case "description":
			fields[field] = s.text(t.Description)
		case "labels":
			fields[field] = append([]string{}, t.Labels...)
		case "components":
			fields[field] = polledtest.Each(t.Components, option)
		case "issuetype":
			fields[field] = name(t.Type)
		case "status":
			fields[field] = status(t.Status)
		case "reporter":
			fields[field] = s.person(t.Author)
		case "updated":
			fields[field] = stamp(t.Updated)
		case "security":
			fields[field] = nil
			if t.Confidential {
				fields[field] = option("Staff only")
			}
		case areaField:
			fields[field] = nil
			if t.Area != "" {
				fields[field] = object{"id": t.Area, "value": t.Area}
			}
		case "parent":
			if s.cloud && t.Epic != "" {
				fields[field] = object{"id": idOf(s.Find(t.Epic).Number), "key": t.Epic, "fields": object{"summary": s.Find(t.Epic).Title}}
			}
		case epicField:
			if !s.cloud && t.Epic != "" {
				fields[field] = t.Epic
			}
		case "issuelinks":
			fields[field] = polledtest.Each(t.Links, func(number int) object {
				return object{"type": name("Relates"), "outwardIssue": object{"key": s.Tickets[number-1].Key()}}
			})
			for _, blocker := range t.Blockers {
				fields[field] = append(fields[field].([]object), object{"type": name("Blocks"), "inwardIssue": object{"key": blocker}})
			}
		case "environment":
			fields[field] = s.text(s.Dialect.Editor(t.Environment))
		case "attachment":
			fields[field] = polledtest.Each(s.FilesOf(t), func(file polledtest.File) object {
				return object{"id": strconv.Itoa(file.Number), "filename": file.Name, "author": s.person(file.Author)}
			})
		case "comment":
			fields[field] = s.embedded(c, t, inSearch)
		}
	}
	shown := object{"id": idOf(t.Number), "key": t.Key(), "fields": fields}
	if c.query("expand") == "names" {
		shown["names"] = object{"environment": "Environment", areaField: polledtest.AreaField, epicField: "Epic Link"}
	}
	if c.query("expand") == "changelog" {
		all := history(t)
		newest := all
		if s.cloud {
			newest = all[max(len(all)-s.most(40), 0):]
		}
		shown["changelog"] = object{"startAt": 0, "maxResults": len(newest), "total": len(all), "histories": newest}
	}
	return shown
}

// history logs the new titles, and the deleted comments with their text.
func history(t *polledtest.Ticket) []object {
	entries := []object{}
	for i, at := range t.Renames {
		items := []object{{"field": "summary", "fieldtype": "jira"}}
		entries = append(entries, object{"id": strconv.Itoa(i + 1), "created": stamp(at), "items": items})
	}
	for _, c := range t.Comments {
		if c.Deleted {
			items := []object{{"field": "Comment", "fieldtype": "jira", "from": c.Body}}
			entries = append(entries, object{"id": idOf(c.Number), "created": stamp(c.DeletedAt), "items": items})
		}
	}
	return entries
}

func (s *Server) changelog(c call, ticket *polledtest.Ticket) (int, any) {
	all := history(ticket)
	return http.StatusOK, object{
		"total": len(all), "values": polledtest.Page(all, c.query("startAt"), c.query("maxResults"), 100, s.most(100)),
	}
}

// option is a value that is written by its id alone. Here, that is the same as its name.
func option(text string) object { return object{"id": text, "name": text} }

func visible(c call, ticket *polledtest.Ticket) []polledtest.Comment {
	hidden := func(comment polledtest.Comment) bool { return comment.Deleted || !c.who.Sees(comment) }
	return slices.DeleteFunc(slices.Clone(ticket.Comments), hidden)
}

// embedded is cut on Cloud, to the newest comments.
func (s *Server) embedded(c call, ticket *polledtest.Ticket, inSearch bool) object {
	all := visible(c, ticket)
	start := 0
	if s.cloud && inSearch {
		start = max(len(all)-20, 0)
	} else if s.cloud {
		start = max(len(all)-100, 0)
	}
	return s.commentPage(all[start:], start, len(all), false)
}

func (s *Server) comments(c call, ticket *polledtest.Ticket) (int, any) {
	all := visible(c, ticket)
	start, _ := strconv.Atoi(c.query("startAt"))
	page := polledtest.Page(all, c.query("startAt"), c.query("maxResults"), 50, s.most(100))
	return http.StatusOK, s.commentPage(page, start, len(all), c.query("expand") == "properties")
}

func (s *Server) commentPage(page []polledtest.Comment, start, total int, properties bool) object {
	comments := polledtest.Each(page, func(c polledtest.Comment) object { return s.comment(c, properties) })
	return object{"startAt": start, "maxResults": len(page), "total": total, "comments": comments}
}

func (s *Server) comment(c polledtest.Comment, properties bool) object {
	shown := object{
		"id":      idOf(c.Number),
		"author":  s.person(c.Author),
		"body":    s.text(c.Body),
		"created": stamp(c.Created),
		"updated": stamp(cmp.Or(c.Edited, c.Created)),
	}
	if s.cloud {
		shown["jsdPublic"] = !c.Internal
	}
	if properties && s.ServiceDesk {
		shown["properties"] = []object{{"key": "sd.public.comment", "value": object{"internal": c.Internal}}}
	}
	if c.Group != "" {
		shown["visibility"] = object{"type": "group", "value": c.Group}
	}
	return shown
}
