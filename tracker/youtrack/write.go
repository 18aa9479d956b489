package youtrack

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"threadsmith/internal/plaintext"
	"threadsmith/tracker"
	"threadsmith/tracker/internal/polled"
)

const (
	typeField    = "Type"
	stateField   = "StateIssueCustomField"
	machineField = "StateMachineIssueCustomField"
)

// issueChange is the body that creates or updates an issue.
type issueChange struct {
	Project     entity        `json:"project,omitzero"`
	Summary     string        `json:"summary,omitempty"`
	Description string        `json:"description,omitempty"`
	Tags        []entity      `json:"tags,omitempty"`
	Fields      []fieldChange `json:"customFields,omitempty"`
	Visibility  visibility    `json:"visibility,omitzero"`
}

type fieldChange struct {
	Type  string          `json:"$type"`
	Name  string          `json:"name"`
	Value json.RawMessage `json:"value,omitempty"`
	Event event           `json:"event,omitzero"`
}

func valueNamed(name string) json.RawMessage {
	value, _ := json.Marshal(entity{Name: name}) // It holds nothing that JSON refuses.
	return value
}

// Create implements tracker.Tracker. The filter does not hide the new ticket from its result.
func (y *YouTrack) Create(ctx context.Context, draft tracker.Draft) (tracker.Ticket, error) {
	p, err := y.project(ctx)
	if err != nil {
		return tracker.Ticket{}, err
	}
	request := issueChange{Project: p.entity, Summary: plaintext.OneLine(draft.Title), Description: draft.Description}
	if y.service.IssueType != "" {
		request.Fields = []fieldChange{{Type: "SingleEnumIssueCustomField", Name: typeField, Value: valueNamed(y.service.IssueType)}}
	}
	var ofParent []string
	if draft.Parent != "" {
		ofParent, err = y.inherit(ctx, &request, draft.Parent)
		if err != nil {
			return tracker.Ticket{}, err
		}
	}
	for _, name := range polled.PartLabels(draft.Labels, ofParent, y.filter) {
		wanted, err := y.tag(ctx, name)
		if err != nil {
			return tracker.Ticket{}, err
		}
		request.Tags = append(request.Tags, wanted)
	}
	created, err := y.post(ctx, "issues", request)
	if err != nil {
		return tracker.Ticket{}, err
	}
	var found issue
	err = y.get(ctx, "issues/"+created.ID, fields(ticketFields), &found)
	if err == nil {
		found.Key, err = y.key.ID(found.Key)
	}
	if err != nil {
		return tracker.Ticket{}, fmt.Errorf("the ticket was created, but cannot be read: %w", err)
	}
	return y.complete(ctx, found)
}

// Post implements tracker.Tracker.
func (y *YouTrack) Post(ctx context.Context, id, body string) error {
	id, err := y.key.ID(id)
	if err != nil {
		return err
	}
	p, err := y.project(ctx)
	if err != nil {
		return err
	}
	own, err := y.ownVisibility(p)
	if err != nil {
		return err
	}
	_, err = y.post(ctx, "issues/"+url.PathEscape(id)+"/comments", struct {
		Text       string     `json:"text"`
		Visibility visibility `json:"visibility,omitzero"`
	}{body, own})
	return err
}

type event struct {
	Type         string `json:"$type"`
	ID           string `json:"id"`
	Presentation string `json:"presentation,omitempty"`
}

// definition is how a project has set a field up.
type definition struct {
	entity
	Field      entity   `json:"field"`
	CanBeEmpty *bool    `json:"canBeEmpty"`
	IsPublic   *bool    `json:"isPublic"`
	Defaults   []entity `json:"defaultValues"`
	Bundle     struct {
		Type   string  `json:"$type"`
		Values []state `json:"values"`
	} `json:"bundle"`
}

type state struct {
	Name     string `json:"name"`
	Resolved bool   `json:"isResolved"`
	Archived bool   `json:"archived"`
}

// Move implements tracker.Tracker. Where a workflow's state machine rules the field, status names one of its events.
func (y *YouTrack) Move(ctx context.Context, id, status string) error {
	const choiceFields = "possibleEvents(id,presentation),projectCustomField(bundle(values(name,isResolved,archived)))"
	found, err := y.issue(ctx, id, "id,idReadable,resolved,customFields(name,value(name),"+choiceFields+")")
	if err != nil || found.Resolved != nil {
		return err
	}
	current, ok := found.statusField()
	if !ok {
		return fmt.Errorf("%s has no field of the type state", found.Key)
	}
	if status != tracker.Closed && tracker.ContainsFold(current.names(), status) {
		return nil
	}
	choices := current.choices()
	chosen, err := polled.ChooseStatus(status, choices)
	if err != nil {
		return fmt.Errorf("moving %s: %w", found.Key, err)
	}
	change := fieldChange{Type: current.Type, Name: current.Name}
	if current.Type == machineField {
		change.Event = current.Events[chosen]
	} else {
		change.Value = valueNamed(choices[chosen].Name)
	}
	_, err = y.post(ctx, "issues/"+found.ID, issueChange{Fields: []fieldChange{change}})
	return err
}

// statusField returns the field that holds the ticket's status: the one named State, or else the first that holds states.
func (i issue) statusField() (field, bool) {
	var candidates []field
	for _, f := range i.Fields {
		if !f.holdsStates() {
			continue
		}
		if f.Name == "State" {
			return f, true
		}
		candidates = append(candidates, f)
	}
	if len(candidates) == 0 {
		return field{}, false
	}
	return candidates[0], true
}

// choices lists where a ticket can move to: the field's states, or the events of its state machine.
// An event is taken to resolve a ticket if a resolved state starts with its name, as Fixed does with fix.
func (f field) choices() []polled.Status {
	var states, events []polled.Status
	for _, value := range f.Definition.Bundle.Values {
		if !value.Archived {
			states = append(states, polled.Status{Name: value.Name, Done: value.Resolved})
		}
	}
	if f.Type != machineField {
		return states
	}
	for _, e := range f.Events {
		resolves := slices.ContainsFunc(states, func(s polled.Status) bool {
			return s.Done && strings.HasPrefix(strings.ToLower(s.Name), strings.ToLower(e.Presentation))
		})
		events = append(events, polled.Status{Name: e.Presentation, Done: resolves})
	}
	return events
}

// link holds the issues at the far end of one kind of link.
type link struct {
	ID        string   `json:"id"`
	Direction string   `json:"direction"`
	Issues    []entity `json:"issues"`
}

// Link implements tracker.Linker, with a kind of link that reads the same from both ends.
func (y *YouTrack) Link(ctx context.Context, id, other string) error {
	far, err := y.issue(ctx, other, "id,idReadable")
	if err != nil {
		return err
	}
	near, err := y.issue(ctx, id, "id,idReadable,links(id,direction,issues(id))")
	if err != nil || slices.ContainsFunc(near.Links, func(l link) bool { return slices.Contains(l.Issues, far.entity) }) {
		return err
	}
	chosen := slices.IndexFunc(near.Links, func(l link) bool { return l.Direction == "BOTH" })
	if chosen < 0 {
		return fmt.Errorf("%s has no link type such as Relates", y.service.URL)
	}
	_, err = y.post(ctx, "issues/"+near.ID+"/links/"+near.Links[chosen].ID+"/issues", far.entity)
	return err
}
