package jira

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/tracker"
	"threadsmith/tracker/internal/polled"
)

// values holds the fields of an issue by their ids. Each site has fields of its own, so they have no fixed type.
type values map[string]json.RawMessage

func jsonOf[T any](value T) json.RawMessage {
	text, _ := json.Marshal(value) // It holds nothing that JSON refuses.
	return text
}

// has reports whether a field holds anything.
func (v values) has(id string) bool {
	return !slices.Contains([]string{"", "null", "[]", "{}", `""`}, string(v[id]))
}

// Create implements tracker.Tracker. The filter does not hide the new ticket from its result.
func (j *Jira) Create(ctx context.Context, draft tracker.Draft) (tracker.Ticket, error) {
	parent, err := j.parentOf(ctx, draft)
	if err != nil {
		return tracker.Ticket{}, err
	}
	kind, err := j.issueType(ctx, parent.kind)
	if err != nil {
		return tracker.Ticket{}, err
	}
	form, err := j.createScreen(ctx, kind)
	if err != nil {
		return tracker.Ticket{}, err
	}
	fields, err := j.inherited(parent, form)
	if err != nil {
		return tracker.Ticket{}, err
	}
	fields["project"] = jsonOf(keyed{string(j.key)})
	fields["issuetype"] = jsonOf(named{ID: kind.ID})
	fields["summary"] = jsonOf(summary(draft.Title))
	if draft.Description != "" {
		fields["description"] = j.encode(draft.Description)
	}
	labels := polled.PartLabels(draft.Labels, parent.labels, j.filter)
	if len(labels) > 0 && form.has("labels") {
		fields["labels"] = jsonOf(labels)
	}
	var created keyed
	request := struct {
		Fields values `json:"fields"`
	}{fields}
	if err := j.send(ctx, http.MethodPost, "issue", request, &created); err != nil {
		return tracker.Ticket{}, err
	}
	if len(labels) > 0 && !form.has("labels") {
		if err := j.Relabel(ctx, created.Key, labels, nil); err != nil {
			return tracker.Ticket{}, fmt.Errorf("%s was created, but cannot be labelled: %w", created.Key, err)
		}
	}
	found, err := j.issue(ctx, created.Key, ticketFields)
	if err != nil {
		return tracker.Ticket{}, fmt.Errorf("%s was created, but cannot be read: %w", created.Key, err)
	}
	return j.complete(ctx, found)
}

// summary fits a title to Jira's one line of 255 UTF-16 units.
func summary(title string) string {
	const longest = 255
	title = plaintext.OneLine(title)
	runes := []rune(title)
	for utf16Length(title) > longest {
		runes = runes[:min(len(runes), longest)-1]
		title = string(runes) + "…"
	}
	return title
}

type issueType struct {
	named
	Subtask bool `json:"subtask"`
	// Level is above 0 for an epic and what holds epics. Only Cloud has it.
	Level int `json:"hierarchyLevel"`
}

func (t issueType) isEpic() bool { return t.Level > 0 || t.Name == "Epic" }

// issueType returns the configured type. With none, it picks one that is neither an epic nor a sub-task:
// the parent's if the filter names it, or else Task, Story or the first.
func (j *Jira) issueType(ctx context.Context, ofParent issueType) (issueType, error) {
	p, err := j.project(ctx)
	if err != nil {
		return issueType{}, err
	}
	kinds := slices.DeleteFunc(slices.Clone(p.IssueTypes), func(kind issueType) bool {
		return kind.Subtask || kind.isEpic() && j.service.IssueType == ""
	})
	wanted := []string{j.service.IssueType}
	if j.service.IssueType == "" && len(kinds) > 0 {
		wanted = []string{"Task", "Story", kinds[0].Name}
		if polled.Mentions(j.filter, ofParent.Name) {
			wanted = slices.Insert(wanted, 0, ofParent.Name)
		}
	}
	for _, name := range wanted {
		if at := slices.IndexFunc(kinds, func(kind issueType) bool { return strings.EqualFold(kind.Name, name) }); at >= 0 {
			return kinds[at], nil
		}
	}
	names := lists.Map(kinds, func(kind issueType) string { return kind.Name })
	return issueType{}, fmt.Errorf("issue_type %q is not one of %s, which has %q", j.service.IssueType, j.key, names)
}

// parent is the ticket that a part is made from. For any other new ticket, it is the zero value.
type parent struct {
	key    string
	kind   issueType
	labels []string
	fields values
}

func (j *Jira) parentOf(ctx context.Context, draft tracker.Draft) (p parent, err error) {
	if draft.Parent == "" {
		return p, nil
	}
	p.key, err = j.key.ID(draft.Parent)
	if err != nil {
		return p, err
	}
	found, err := j.wholeIssue(ctx, p.key)
	if err != nil {
		return p, err
	}
	p.fields = found.Fields
	// A field that the site hides is left empty.
	_ = json.Unmarshal(p.fields["issuetype"], &p.kind)
	_ = json.Unmarshal(p.fields["labels"], &p.labels)
	return p, nil
}

// inherited returns the fields that a part takes from its parent.
func (j *Jira) inherited(from parent, form screen) (values, error) {
	fields := values{}
	for _, f := range form {
		wanted := f.Required || f.ID == "components" || f.ID == "security" || f.isNamedIn(j.filter)
		switch {
		case from.key == "" || f.isOwn():
		case f.ID == "parent" && from.kind.isEpic():
			fields[f.ID] = jsonOf(keyed{from.key})
		case f.isEpicLink() && from.kind.isEpic() && !form.has("parent"):
			fields[f.ID] = jsonOf(from.key)
		case !from.fields.has(f.ID), f.ID == "parent" && from.kind.Subtask, f.isEpicLink() && form.has("parent"):
		case wanted || f.ID == "parent" || f.isEpicLink():
			fields[f.ID] = f.writable(from.fields[f.ID])
		}
	}
	if from.fields.has("security") && !fields.has("security") {
		const advice = "put Security Level on the create screen, and let the token's account set it"
		return nil, fmt.Errorf("%w: a part of %s would lack its security level: %s", tracker.ErrRefused, from.key, advice)
	}
	return fields, nil
}

// writable turns a field's value as it is read into the form in which it is written.
func (f screenField) writable(value json.RawMessage) json.RawMessage {
	var list []json.RawMessage
	isList := json.Unmarshal(value, &list) == nil
	switch {
	case isList && strings.HasSuffix(f.Schema.Custom, ":gh-sprint"):
		return sprintID(list[len(list)-1])
	case isList:
		return jsonOf(lists.Map(list, f.writable))
	}
	var object values
	if json.Unmarshal(value, &object) != nil {
		return value
	}
	if f.Schema.Type == "team" {
		return object["id"]
	}
	keys := []string{"accountId", "id", "name"}
	if f.ID == "parent" {
		keys = []string{"key"}
	}
	at := slices.IndexFunc(keys, object.has)
	if at < 0 {
		return value // It is a document, or another value that names nothing.
	}
	reference := values{keys[at]: object[keys[at]]}
	if object.has("child") { // The second choice of a cascading list.
		reference["child"] = f.writable(object["child"])
	}
	return jsonOf(reference)
}

// sprintNumber finds the id in either form of a sprint: Cloud's object, or the string that Data Center prints for one.
var sprintNumber = regexp.MustCompile(`\bid(?:"\s*:\s*|=)(\d+)`)

func sprintID(sprint json.RawMessage) json.RawMessage {
	if match := sprintNumber.FindSubmatch(sprint); match != nil {
		return match[1]
	}
	return sprint
}
