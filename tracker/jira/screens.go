package jira

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/polled"
)

// screen lists the fields that can be given to a new issue. Jira refuses any other.
type screen []screenField

type screenField struct {
	ID         string                        `json:"fieldId"`
	Name       string                        `json:"name"`
	Required   bool                          `json:"required"`
	HasDefault bool                          `json:"hasDefaultValue"`
	Schema     struct{ Type, Custom string } `json:"schema"`
}

func (s screen) has(id string) bool {
	return slices.ContainsFunc(s, func(f screenField) bool { return f.ID == id })
}

// isOwn reports whether the field is one that every new issue gets from its draft, or from Jira.
func (f screenField) isOwn() bool {
	return slices.Contains([]string{
		"project", "issuetype", "summary", "description", "labels", "reporter", "attachment", "issuelinks",
	}, f.ID)
}

func (f screenField) isEpicLink() bool { return strings.HasSuffix(f.Schema.Custom, ":gh-epic-link") }

var jqlNames = map[string]string{"fixVersions": "fixVersion", "versions": "affectedVersion", "duedate": "due"}

// isNamedIn reports whether a filter may depend on the field.
func (f screenField) isNamedIn(jql string) bool {
	number, isCustom := strings.CutPrefix(f.ID, "customfield_")
	return polled.Mentions(jql, f.ID, f.Name, jqlNames[f.ID]) || isCustom && polled.Mentions(jql, "cf["+number+"]")
}

func (j *Jira) createScreen(ctx context.Context, kind issueType) (screen, error) {
	readPage := func(start int) ([]screenField, bool, error) {
		// Cloud has had two names for the list, and Data Center has a third.
		var page struct {
			Total                   int
			Fields, Results, Values []screenField
		}
		query := url.Values{"startAt": {strconv.Itoa(start)}, "maxResults": {strconv.Itoa(pageSize)}}
		err := j.get(ctx, "issue/createmeta/"+string(j.key)+"/issuetypes/"+url.PathEscape(kind.ID), query, &page)
		fields := slices.MaxFunc([][]screenField{page.Fields, page.Results, page.Values},
			func(a, b []screenField) int { return len(a) - len(b) })
		return fields, start+len(fields) < page.Total, err
	}
	form, err := polled.Collect(polled.ByOffset(func(f screenField) string { return f.ID }, readPage))
	if errors.Is(err, tracker.ErrNotFound) {
		// A server before 8.4 does not tell, so these are taken to be there, as they are by default.
		return screen{{ID: "description"}, {ID: "labels"}, {ID: "components"}, {ID: "security"}}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the fields of a new %s: %w", kind.Name, err)
	}
	return form, nil
}
