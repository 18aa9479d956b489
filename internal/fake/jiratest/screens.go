package jiratest

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"threadsmith/internal/fake/polledtest"
)

// The custom fields. Only Data Center has the link to an epic, where Cloud has the field parent.
const (
	areaField = "customfield_10050"
	epicField = "customfield_10014"
)

// screen describes the fields that a ticket can be created or edited with, by their ids.
func (s *Server) screen(withLabels bool) map[string]object {
	fields := map[string]object{}
	add := func(id, name string, required bool, schema object) {
		fields[id] = object{
			"key": id, "name": name, "required": required, "hasDefaultValue": false, "operations": []string{"set"}, "schema": schema,
		}
	}
	add("project", "Project", true, object{"type": "project"})
	add("issuetype", "Issue Type", true, object{"type": "issuetype"})
	add("reporter", "Reporter", true, object{"type": "user"})
	add("summary", "Summary", true, object{"type": "string"})
	add("description", "Description", false, object{"type": "string"})
	add("components", "Component/s", false, object{"type": "array", "items": "component"})
	add(areaField, polledtest.AreaField, s.AreaIsRequired, object{"type": "option"})
	if !s.quirks.NoSecurityOnScreen {
		add("security", "Security Level", false, object{"type": "securitylevel"})
	}
	if withLabels {
		add("labels", "Labels", false, object{"type": "array", "items": "string"})
	}
	if s.cloud {
		add("parent", "Parent", false, object{"type": "issuelink"})
	} else {
		add(epicField, "Epic Link", false, object{"type": "any", "custom": "com.pyxis.greenhopper.jira:gh-epic-link"})
	}
	return fields
}

func (s *Server) createScreen(c call) (int, any) {
	fields := s.screen(!s.quirks.NoLabelsOnCreate)
	all := polledtest.Each(slices.Sorted(maps.Keys(fields)), func(id string) object {
		fields[id]["fieldId"] = id
		return fields[id]
	})
	list := "values"
	if s.cloud {
		list = "fields"
	}
	return http.StatusOK, object{"total": len(all), list: polledtest.Page(all, c.query("startAt"), c.query("maxResults"), 50, s.most(200))}
}

func (s *Server) editScreen(_ call, ticket *polledtest.Ticket) (int, any) {
	if s.isFrozen(ticket) {
		return http.StatusOK, object{"fields": object{}}
	}
	return http.StatusOK, object{"fields": s.screen(!s.quirks.NoLabelsOnEdit)}
}

func (s *Server) isFrozen(ticket *polledtest.Ticket) bool {
	return s.quirks.FrozenWhenDone && polledtest.IsDone(ticket.Status)
}

func notOnScreen(field string) (int, any) {
	return refuseField(field, "Field '"+field+"' cannot be set. It is not on the appropriate screen, or unknown.")
}

func (s *Server) permissions(c call) (int, any) {
	asked := strings.Split(c.query("permissions"), ",")
	if !s.cloud {
		asked = strings.Fields("BROWSE_PROJECTS ADD_COMMENTS EDIT_OWN_COMMENTS EDIT_ISSUES CREATE_ISSUES LINK_ISSUES TRANSITION_ISSUES")
	}
	held := object{}
	for _, key := range asked {
		held[key] = object{"key": key, "havePermission": key != s.quirks.Lacks}
	}
	return http.StatusOK, object{"permissions": held}
}
