package youtracktest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"threadsmith/internal/fake/polledtest"
	"threadsmith/tracker"
)

// find takes a key or a database id.
func (s *Server) find(id string) *polledtest.Ticket {
	if number, ok := strings.CutPrefix(id, "2-"); ok {
		id = polledtest.Project + "-" + number
	}
	return s.Find(id)
}

func (s *Server) onTicket(handle func(call, *polledtest.Ticket) any) handler {
	return func(c call) any {
		if ticket := s.find(c.PathValue("id")); ticket != nil {
			return handle(c, ticket)
		}
		return notFound
	}
}

func (s *Server) issue(c call, ticket *polledtest.Ticket) any { return s.show(c, ticket) }

func issueReference(t *polledtest.Ticket) object {
	return object{"$type": "Issue", "id": fmt.Sprint("2-", t.Number), "idReadable": t.Key()}
}

func orNull[T comparable](value T) any {
	var none T
	if value == none {
		return nil
	}
	return value
}

func (s *Server) show(c call, t *polledtest.Ticket) object {
	comments := visible(c, t)
	shown := issueReference(t)
	shown["summary"] = t.Title
	shown["description"] = orNull(t.Description)
	shown["reporter"] = person(t.Author)
	shown["updated"] = t.Updated.UnixMilli()
	shown["commentsCount"] = len(slices.DeleteFunc(slices.Clone(comments), func(c polledtest.Comment) bool { return c.Deleted }))
	if s.quirks.ShortPages {
		comments = comments[:min(len(comments), defaultPage)]
	}
	shown["resolved"] = nil
	if polledtest.IsDone(t.Status) {
		shown["resolved"] = t.Updated.UnixMilli()
	}
	shown["visibility"] = visibility("", t.Confidential)
	shown["comments"] = func() any { return polledtest.Each(comments, s.comment) }
	shown["customFields"] = func() any { return s.customFields(t) }
	shown["tags"] = func() any {
		return polledtest.Each(t.Labels, func(label string) object {
			return object{"$type": "Tag", "id": s.tagFor(label).id, "name": label}
		})
	}
	shown["links"] = func() any {
		related := polledtest.Each(t.Links, func(number int) object { return issueReference(s.Tickets[number-1]) })
		parents := []object{}
		if t.Epic != "" {
			parents = append(parents, issueReference(s.Find(t.Epic)))
		}
		return []object{
			{"id": "112-3t", "direction": "INWARD", "linkType": element("Subtask"), "issues": parents},
			{"id": "112-1s", "direction": "OUTWARD", "issues": []object{}},
			{"id": relates, "direction": "BOTH", "linkType": element("Relates"), "issues": related},
			{"id": "112-1t", "direction": "INWARD", "linkType": element("Depend"),
				"issues": polledtest.Each(t.Blockers, func(key string) object {
					return issueReference(s.Find(key))
				})},
		}
	}
	return shown
}

const relates = "112-0"

func element(name string) object { return object{"name": name} }

func (s *Server) stateType() string {
	if s.quirks.StateMachine {
		return "StateMachineIssueCustomField"
	}
	return "StateIssueCustomField"
}

func (s *Server) customFields(t *polledtest.Ticket) []object {
	state := object{"$type": s.stateType(), "name": "State", "value": element(t.Status), "projectCustomField": func() any {
		values := polledtest.Each(polledtest.Statuses(), func(name string) object {
			return object{"name": name, "isResolved": polledtest.IsDone(name)}
		})
		return object{"bundle": object{"$type": "StateBundle", "values": values}}
	}}
	if s.quirks.StateMachine {
		state["possibleEvents"] = polledtest.Each(polledtest.Statuses(), func(name string) object {
			return object{"$type": "Event", "id": strings.ToLower(name), "presentation": strings.ToLower(name)}
		})
	}
	var area any
	if t.Area != "" {
		area = element(t.Area)
	}
	return []object{
		{"$type": "SingleEnumIssueCustomField", "name": "Type", "value": element(t.Type)},
		{"$type": "SimpleIssueCustomField", "name": "Story points", "value": 3},
		{"$type": "SingleUserIssueCustomField", "name": "Assignee", "value": nil},
		{"$type": "MultiOwnedIssueCustomField", "name": "Subsystem", "value": polledtest.Each(t.Components, element)},
		{"$type": "SingleEnumIssueCustomField", "name": polledtest.AreaField, "value": area, "projectCustomField": s.areaDefinition()},
		{"$type": "TextIssueCustomField", "name": "Environment", "value": object{"text": t.Environment}},
		state,
	}
}

func (s *Server) areaDefinition() object {
	return object{"id": "92-1", "field": element(polledtest.AreaField), "canBeEmpty": !s.AreaIsRequired, "defaultValues": []object{}}
}

func (s *Server) projectFields(c call) any {
	state := object{"id": "92-2", "field": element("State"), "canBeEmpty": false, "defaultValues": []object{{"id": "1"}}}
	return page(s, c, []object{s.areaDefinition(), state}, func(field object) object { return field })
}

func visibility(only string, team bool) object {
	if team {
		only = Team
	}
	if only == "" {
		return object{"$type": "UnlimitedVisibility"}
	}
	return object{"$type": "LimitedVisibility", "permittedGroups": []object{group(only)}, "permittedUsers": []object{}}
}

// visible keeps the deleted comments, which can still be restored.
func visible(c call, ticket *polledtest.Ticket) []polledtest.Comment {
	return slices.DeleteFunc(slices.Clone(ticket.Comments), func(comment polledtest.Comment) bool { return !c.who.Sees(comment) })
}

func (s *Server) comment(c polledtest.Comment) object {
	shown := object{
		"$type": "IssueComment", "id": s.Dialect.CommentID(c.Number), "text": c.Body, "author": person(c.Author), "deleted": c.Deleted,
		"created": c.Created.UnixMilli(), "updated": nil, "visibility": visibility(c.Group, c.Internal),
		"reactions": polledtest.Each(c.SeenBy, func(who *polledtest.Account) object {
			return object{"reaction": "eyes", "author": person(who)}
		}),
	}
	if !c.Edited.IsZero() {
		shown["updated"] = c.Edited.UnixMilli()
	}
	return shown
}

func (s *Server) comments(c call, ticket *polledtest.Ticket) any {
	return page(s, c, visible(c, ticket), s.comment)
}

func (s *Server) addComment(c call, ticket *polledtest.Ticket) any {
	var body struct {
		Text       string
		Visibility sharing
	}
	if err := c.decode(&body); err != nil || body.Text == "" {
		return invalid("The comment is empty or malformed: %v", err)
	}
	internal := body.Visibility.Type == "LimitedVisibility" && body.Visibility.has(Team)
	return s.comment(s.Append(ticket, polledtest.Comment{Author: c.who, Body: body.Text, Internal: internal}))
}

type fieldChange struct {
	reference
	Value reference
	Event struct {
		reference
		Presentation string
	}
}

func (s *Server) create(c call) any {
	var body struct {
		Project              reference
		Summary, Description string
		Tags                 []reference
		Visibility           sharing
		CustomFields         []struct {
			reference
			Value json.RawMessage
		}
	}
	if err := c.decode(&body); err != nil || body.Project.ID != projectID || body.Summary == "" {
		return invalid("An issue needs a summary and its project's database id: %v", err)
	}
	draft := tracker.Draft{Title: body.Summary, Description: body.Description}
	for _, given := range body.Tags {
		if s.findTag(given.ID) == nil {
			return invalid("To find an entity of type Tag, specify its ID")
		}
		draft.Labels = append(draft.Labels, s.findTag(given.ID).Name)
	}
	kind := reference{Name: "Task"}
	var area reference
	var components []reference
	for _, field := range body.CustomFields {
		into := map[string]any{
			"SingleEnumIssueCustomField Type":                    &kind,
			"SingleEnumIssueCustomField " + polledtest.AreaField: &area,
			"MultiOwnedIssueCustomField Subsystem":               &components,
		}[field.Type+" "+field.Name]
		if into == nil || json.Unmarshal(field.Value, into) != nil || !slices.Contains([]string{"Bug", "Task", "Story"}, kind.Name) {
			return invalid("A value of %s such as %s was not found", field.Name, field.Value)
		}
	}
	if s.AreaIsRequired && area.Name == "" {
		return invalid("%s is required", polledtest.AreaField)
	}
	ticket := s.Add(c.who, draft)
	ticket.Type = kind.Name
	ticket.Area = area.Name
	ticket.Components = polledtest.Each(components, func(component reference) string { return component.Name })
	ticket.Confidential = body.Visibility.Type == "LimitedVisibility" && body.Visibility.has(Team)
	return s.show(c, ticket)
}

func (s *Server) update(c call, ticket *polledtest.Ticket) any {
	var body struct{ CustomFields []fieldChange }
	if err := c.decode(&body); err != nil || len(body.CustomFields) != 1 {
		return invalid("The change is malformed: %v", err)
	}
	field := body.CustomFields[0]
	at := slices.IndexFunc(polledtest.Statuses(), func(name string) bool {
		return !s.quirks.StateMachine && field.Value.Name == name || s.quirks.StateMachine && field.Event.ID == strings.ToLower(name)
	})
	if at < 0 || field.Name != "State" || field.Type != s.stateType() {
		return invalid("The field %s cannot take that value", field.Name)
	}
	ticket.Status = polledtest.Statuses()[at]
	s.Record(polledtest.Updated, ticket)
	return s.show(c, ticket)
}

func (s *Server) link(c call, from *polledtest.Ticket) any {
	var body reference
	if err := c.decode(&body); err != nil || s.find(body.ID) == nil || c.PathValue("link") != relates {
		return notFound
	}
	to := s.find(body.ID)
	from.Links = append(from.Links, to.Number)
	to.Links = append(to.Links, from.Number)
	s.Record(polledtest.Updated, from)
	return issueReference(to)
}
