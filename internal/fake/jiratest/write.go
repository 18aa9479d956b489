package jiratest

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"threadsmith/internal/fake/polledtest"
	"threadsmith/tracker"
)

type reference struct{ ID, Key, Name string }

const maxText = 32767

func length(text string) int { return len(utf16.Encode([]rune(text))) }

// stored checks a text field as Jira does.
func (s *Server) stored(field json.RawMessage) (string, error) {
	text := string(field)
	var wiki string
	switch isWiki := json.Unmarshal(field, &wiki) == nil; {
	case len(field) == 0:
	case isWiki == s.cloud:
		return "", errors.New("the text is not in this server's format")
	case isWiki:
		text = wiki
	case length(text) <= maxText:
		if err := s.adf.Check(field); err != nil {
			s.T.Errorf("%.500s is not valid ADF: %.500v", field, err)
		}
	}
	if length(text) > maxText {
		return "", errors.New("CONTENT_LIMIT_EXCEEDED")
	}
	return text, nil
}

func hasSpace(label string) bool { return strings.Contains(label, " ") }

// newIssue holds the fields that a ticket can be created with.
type newIssue struct {
	Project, IssueType, Security, Parent reference
	Summary                              string
	Description                          json.RawMessage
	Labels                               []string
	Components                           []reference
	Area                                 reference `json:"customfield_10050"`
	Epic                                 string    `json:"customfield_10014"`
}

func (s *Server) create(c call) (int, any) {
	var body struct{ Fields json.RawMessage }
	var given map[string]json.RawMessage
	var fields newIssue
	err := c.decode(&body)
	if cmp.Or(err, json.Unmarshal(body.Fields, &given), json.Unmarshal(body.Fields, &fields)) != nil || c.who == nil ||
		fields.Project.Key != polledtest.Project {
		return refuseField("project", "valid project is required")
	}
	for id := range given {
		if s.screen(!s.quirks.NoLabelsOnCreate)[id] == nil {
			return notOnScreen(id)
		}
	}
	kind, _ := strconv.Atoi(fields.IssueType.ID)
	description, err := s.stored(fields.Description)
	switch {
	case err != nil:
		return refuseField("description", err.Error())
	case s.AreaIsRequired && fields.Area.ID == "":
		return refuseField(areaField, polledtest.AreaField+" is required.")
	case kind < 1 || kind >= len(issueTypes):
		return refuseField("issuetype", "valid issue type is required")
	case fields.Summary == "" || length(fields.Summary) > 255 || strings.Contains(fields.Summary, "\n"):
		return refuseField("summary", "The summary must be one line of at most 255 characters.")
	case slices.ContainsFunc(fields.Labels, hasSpace):
		return refuseField("labels", "A label cannot contain spaces.")
	}
	ticket := s.Add(c.who, tracker.Draft{Title: fields.Summary, Description: description, Labels: fields.Labels})
	ticket.Type = issueTypes[kind]
	ticket.Components = polledtest.Each(fields.Components, func(component reference) string { return component.ID })
	ticket.Area = fields.Area.ID
	ticket.Epic = cmp.Or(fields.Parent.Key, fields.Epic)
	ticket.Confidential = fields.Security.ID != ""
	return http.StatusCreated, object{"id": idOf(ticket.Number), "key": ticket.Key()}
}

func (s *Server) edit(c call, ticket *polledtest.Ticket) (int, any) {
	var body struct {
		Update struct {
			Labels []struct{ Add, Remove string }
		}
	}
	if err := c.decode(&body); err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	if s.quirks.NoLabelsOnEdit || s.isFrozen(ticket) {
		return notOnScreen("labels")
	}
	labels := slices.Clone(ticket.Labels)
	for _, step := range body.Update.Labels {
		if hasSpace(step.Add) {
			return refuseField("labels", "A label cannot contain spaces.")
		}
		labels = slices.DeleteFunc(labels, func(label string) bool { return label == step.Add || label == step.Remove })
		if step.Add != "" {
			labels = append(labels, step.Add)
		}
	}
	ticket.Labels = labels
	s.Record(polledtest.Labelled, ticket)
	return http.StatusNoContent, nil
}

// commentIn reads the comment that a request holds. It is internal only if the request says so.
func (s *Server) commentIn(c call) (polledtest.Comment, error) {
	var body struct {
		Body       json.RawMessage
		Properties []struct {
			Key   string
			Value struct{ Internal bool }
		}
	}
	if err := c.decode(&body); err != nil {
		return polledtest.Comment{}, err
	}
	text, err := s.stored(body.Body)
	comment := polledtest.Comment{Author: c.who, Body: text}
	for _, property := range body.Properties {
		comment.Internal = comment.Internal || s.ServiceDesk && property.Key == "sd.public.comment" && property.Value.Internal
	}
	return comment, err
}

func (s *Server) addComment(c call, ticket *polledtest.Ticket) (int, any) {
	comment, err := s.commentIn(c)
	if err != nil {
		return refuseField("comment", err.Error())
	}
	return http.StatusCreated, s.comment(s.Append(ticket, comment), false)
}

func (s *Server) editComment(c call, ticket *polledtest.Ticket) (int, any) {
	comment := s.FindComment(ticket, c.PathValue("id"))
	given, err := s.commentIn(c)
	quietly := s.cloud && c.query("notifyUsers") == "false"
	switch {
	case comment == nil || comment.Deleted:
		return refuse(http.StatusNotFound, "Can not find a comment for the id.")
	case err != nil:
		return refuseField("comment", err.Error())
	case quietly && s.quirks.NoSilence:
		return refuse(http.StatusForbidden, "To discard the user notification either admin or project admin permissions are required.")
	}
	comment.Internal = given.Internal
	s.Rewrite(ticket, comment, c.who, given.Body, quietly)
	return http.StatusOK, s.comment(*comment, false)
}

// transitions are not named as their statuses are, and those that resolve a ticket need a resolution.
func (s *Server) transitions(c call, ticket *polledtest.Ticket) (int, any) {
	var offered []object
	for i, name := range polledtest.Statuses() {
		way := object{"id": strconv.Itoa(i), "name": "Step " + strconv.Itoa(i), "to": status(name)}
		if polledtest.IsDone(name) && c.query("expand") == "transitions.fields" {
			way["fields"] = object{"resolution": object{
				"required":      true,
				"name":          "Resolution",
				"key":           "resolution",
				"operations":    []string{"set"},
				"schema":        object{"type": "resolution"},
				"allowedValues": []object{{"id": "1", "name": "Duplicate"}, {"id": "2", "name": "Fixed"}},
			}}
		}
		if name != ticket.Status {
			offered = append(offered, way)
		}
	}
	return http.StatusOK, object{"transitions": offered}
}

func (s *Server) transition(c call, ticket *polledtest.Ticket) (int, any) {
	var body struct {
		Transition reference
		Fields     struct{ Resolution reference }
	}
	malformed := c.decode(&body)
	chosen, err := strconv.Atoi(body.Transition.ID)
	statuses := polledtest.Statuses()
	if malformed != nil || err != nil || chosen >= len(statuses) || statuses[chosen] == ticket.Status {
		return refuse(http.StatusBadRequest, "The transition is not valid for this issue.")
	}
	if polledtest.IsDone(statuses[chosen]) != (body.Fields.Resolution.ID == "2") {
		return refuseField("resolution", "The resolution is missing, wrong or not on the screen.")
	}
	ticket.Status = statuses[chosen]
	s.Record(polledtest.Updated, ticket)
	return http.StatusNoContent, nil
}

func (s *Server) linkTypes(call) (int, any) {
	return http.StatusOK, object{"issueLinkTypes": []object{
		{"id": "1", "name": "Blocks", "inward": "is blocked by", "outward": "blocks"},
		{"id": "2", "name": "Relates", "inward": "relates to", "outward": "relates to"},
	}}
}

// link makes a second link of one that exists the other way round.
func (s *Server) link(c call) (int, any) {
	var body struct{ Type, InwardIssue, OutwardIssue reference }
	err := c.decode(&body)
	from, to := s.Find(body.InwardIssue.Key), s.Find(body.OutwardIssue.Key)
	if err != nil || c.who == nil || from == nil || to == nil || body.Type.Name != "Relates" {
		return refuse(http.StatusNotFound, "The issue or the link type does not exist.")
	}
	from.Links = append(from.Links, to.Number)
	to.Links = append(to.Links, from.Number)
	s.Record(polledtest.Updated, from)
	s.Record(polledtest.Updated, to)
	return http.StatusCreated, nil
}

func (s *Server) attach(c call, ticket *polledtest.Ticket) (int, any) {
	if c.Header.Get("X-Atlassian-Token") != "no-check" || s.TakeFile(c.Request, c.who, ticket) != nil {
		return refuse(http.StatusForbidden, "XSRF check failed, or there is no file.")
	}
	return http.StatusOK, []object{}
}
