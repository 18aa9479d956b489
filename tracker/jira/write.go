package jira

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	sdk "github.com/andygrunwald/go-jira"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/polled"
)

type keyed struct {
	Key string `json:"key"`
}

// Post implements tracker.Tracker.
func (j *Jira) Post(ctx context.Context, id, body string) error {
	return j.writeComment(ctx, http.MethodPost, id, "", body)
}

// Edit implements tracker.Tracker. Only Cloud can be asked to notify nobody.
func (j *Jira) Edit(ctx context.Context, id, comment, body string) error {
	path := "/" + url.PathEscape(comment)
	if !j.cloud {
		return j.writeComment(ctx, http.MethodPut, id, path, body)
	}
	return j.quiet.Write(func(quietly bool) error {
		return j.writeComment(ctx, http.MethodPut, id, fmt.Sprint(path, "?notifyUsers=", !quietly), body)
	})
}

// writeComment sends a comment to a path below the ticket's comments. In a service desk it always says who may
// read it, since an edit that does not would show the comment to the customer.
func (j *Jira) writeComment(ctx context.Context, method, id, path, body string) error {
	id, err := j.key.ID(id)
	if err != nil {
		return err
	}
	p, err := j.project(ctx)
	if err != nil {
		return err
	}
	request := struct {
		Body       json.RawMessage `json:"body"`
		Properties []property      `json:"properties,omitempty"`
	}{Body: j.encode(body)}
	if p.isServiceDesk() {
		request.Properties = []property{{publicProperty, fmt.Appendf(nil, `{"internal":%t}`, j.audience(p) == internal)}}
	}
	return j.send(ctx, method, "issue/"+id+"/comment"+path, request, &named{})
}

// Relabel implements tracker.Tracker. It reads first, since Jira tells labels apart by case.
func (j *Jira) Relabel(ctx context.Context, id string, add, remove []string) error {
	found, err := j.issue(ctx, id, "labels,status")
	if err != nil {
		return err
	}
	type step struct {
		Add    string `json:"add,omitempty"`
		Remove string `json:"remove,omitempty"`
	}
	var request struct {
		Update struct {
			Labels []step `json:"labels"`
		} `json:"update"`
	}
	for _, label := range add {
		if !tracker.ContainsFold(found.Fields.Labels, label) {
			request.Update.Labels = append(request.Update.Labels, step{Add: label})
		}
	}
	for _, label := range found.Fields.Labels {
		if tracker.ContainsFold(remove, label) {
			request.Update.Labels = append(request.Update.Labels, step{Remove: label})
		}
	}
	if len(request.Update.Labels) == 0 {
		return nil
	}
	err = j.send(ctx, http.MethodPut, "issue/"+found.Key, request, nil)
	if errors.Is(err, tracker.ErrRefused) && isDone(found.Fields.Status) {
		return nil // A workflow may forbid edits in a final status, and a finished ticket needs no label.
	}
	return err
}

type transition struct {
	ID     string     `json:"id"`
	To     sdk.Status `json:"to"`
	Fields struct {
		Resolution struct {
			Required bool    `json:"required"`
			Choices  []named `json:"allowedValues"`
		} `json:"resolution"`
	} `json:"fields"`
}

// Move implements tracker.Tracker, by one transition.
func (j *Jira) Move(ctx context.Context, id, status string) error {
	found, err := j.issue(ctx, id, "status")
	if err != nil {
		return err
	}
	alreadyThere := status != tracker.Closed && strings.EqualFold(found.Fields.Status.Name, status)
	if alreadyThere || isDone(found.Fields.Status) {
		return nil
	}
	path := "issue/" + found.Key + "/transitions"
	var offered struct {
		Transitions []transition `json:"transitions"`
	}
	if err := j.get(ctx, path, url.Values{"expand": {"transitions.fields"}}, &offered); err != nil {
		return err
	}
	var targets, resolutions []polled.Status
	for _, way := range offered.Transitions {
		targets = append(targets, polled.Status{Name: way.To.Name, Done: isDone(way.To)})
	}
	chosen, err := polled.ChooseStatus(status, targets)
	if err != nil {
		return fmt.Errorf("moving %s from %q: %w", found.Key, found.Fields.Status.Name, err)
	}
	var request struct {
		Transition named `json:"transition"`
		Fields     struct {
			Resolution named `json:"resolution"`
		} `json:"fields,omitzero"`
	}
	way := offered.Transitions[chosen]
	request.Transition.ID = way.ID
	for _, resolution := range way.Fields.Resolution.Choices {
		resolutions = append(resolutions, polled.Status{Name: resolution.Name, Done: true})
	}
	if best, err := polled.ChooseStatus(tracker.Closed, resolutions); err == nil && way.Fields.Resolution.Required {
		request.Fields.Resolution.ID = way.Fields.Resolution.Choices[best].ID
	}
	return j.send(ctx, http.MethodPost, path, request, nil)
}

type link struct {
	Type    named `json:"type"`
	Inward  keyed `json:"inwardIssue"`
	Outward keyed `json:"outwardIssue"`
}

// Link implements tracker.Linker, with a kind of link that reads the same from both ends.
func (j *Jira) Link(ctx context.Context, id, other string) error {
	other, err := j.key.ID(other)
	if err != nil {
		return err
	}
	found, err := j.issue(ctx, id, "issuelinks")
	leadsToOther := func(l link) bool { return l.Inward.Key == other || l.Outward.Key == other }
	if err != nil || slices.ContainsFunc(found.Fields.Links, leadsToOther) {
		return err
	}
	var known struct {
		Kinds []sdk.IssueLinkType `json:"issueLinkTypes"`
	}
	if err := j.get(ctx, "issueLinkType", nil, &known); err != nil {
		return err
	}
	chosen := slices.IndexFunc(known.Kinds, func(kind sdk.IssueLinkType) bool { return strings.HasPrefix(kind.Name, "Relate") })
	if chosen < 0 {
		chosen = slices.IndexFunc(known.Kinds, func(kind sdk.IssueLinkType) bool { return kind.Inward == kind.Outward })
	}
	if chosen < 0 {
		return fmt.Errorf("%s has no link type such as Relates", j.service.URL)
	}
	request := link{Type: named{Name: known.Kinds[chosen].Name}, Inward: keyed{found.Key}, Outward: keyed{other}}
	return j.send(ctx, http.MethodPost, "issueLink", request, nil)
}
