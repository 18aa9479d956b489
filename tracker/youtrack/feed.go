package youtrack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/polled"
)

const (
	// commitLag covers a change that is stamped before one look and committed after it.
	commitLag = 30 * time.Second
	// categories are the changes that may leave a ticket's own time as it was.
	categories = "TagsCategory,CommentsCategory,CommentTextCategory,CommentVisibilityCategory,IssueVisibilityCategory"
)

func (y *YouTrack) inProject(terms string) string { return "project: {" + string(y.key) + "} " + terms }

// filtered spells out its "and", since YouTrack reads an attribute that is merely repeated as "or".
func (y *YouTrack) filtered(terms string) string {
	if y.filter == "" {
		return y.inProject(terms)
	}
	return y.filter + " and " + y.inProject(terms)
}

// updatedWithin is relative, since a date would be in the account's time zone.
func updatedWithin(span time.Duration) string {
	return fmt.Sprintf("updated: {minus %dh} .. *", int(span.Hours()))
}

// Changes implements tracker.Tracker, in three requests when nothing has changed.
func (y *YouTrack) Changes(ctx context.Context, label, cursor string) (tracker.Changes, error) {
	_, now, err := y.me(ctx)
	if err != nil {
		return tracker.Changes{}, err
	}
	return polled.Feed{
		Scope: []string{y.service.URL, string(y.key), y.filter, label}, Lag: commitLag, Look: y.look, Read: y.Ticket,
		Cold: func(ctx context.Context, _ []polled.Sighting) (tracker.Changes, error) { return y.cold(ctx, label) },
	}.Changes(ctx, now, cursor)
}

// look ignores the filter, so that it sees the tickets that leave it.
func (y *YouTrack) look(ctx context.Context, since time.Time) ([]polled.Sighting, error) {
	// The project is only read to explain a query that names one which is not there.
	explained := func(err error) error {
		_, missing := y.project(ctx)
		return cmp.Or(missing, err)
	}
	top := strconv.Itoa(polled.Window)
	var issues []issue
	query := url.Values{"query": {y.inProject(updatedWithin(2*polled.Sweep) + " sort by: updated desc")}, "fields": {"idReadable,updated,commentsCount"}, "$top": {top}}
	if err := y.get(ctx, "issues", query, &issues); err != nil {
		return nil, explained(err)
	}
	var activities []struct {
		ID     string `json:"id"`
		At     int64  `json:"timestamp"`
		Target struct {
			Key   string `json:"idReadable"`
			Issue issue  `json:"issue"`
		} `json:"target"`
	}
	query = url.Values{
		"categories": {categories}, "issueQuery": {strings.TrimSpace(y.inProject(""))}, "start": {strconv.FormatInt(since.UnixMilli()-1, 10)}, "reverse": {"true"},
		"fields": {"id,timestamp,target(idReadable,issue(idReadable))"}, "$top": {top},
	}
	if err := y.get(ctx, "activities", query, &activities); err != nil {
		return nil, err
	}
	var sightings []polled.Sighting
	sight := func(key string, at int64, detail string) {
		id, _ := y.key.ID(key) // A comment that is gone for good names no ticket, but fills the window.
		sightings = append(sightings, polled.Sighting{Ticket: id, At: time.UnixMilli(at), Detail: detail})
	}
	for _, found := range issues {
		sight(found.Key, found.Updated, strconv.Itoa(found.Count))
	}
	for _, activity := range activities {
		sight(cmp.Or(activity.Target.Key, activity.Target.Issue.Key), activity.At, activity.ID)
	}
	return sightings, nil
}

func (y *YouTrack) cold(ctx context.Context, label string) (changes tracker.Changes, err error) {
	if strings.ContainsAny(label, "{}") {
		return changes, fmt.Errorf("label %q has a brace, which no query can hold", label)
	}
	if _, err := y.project(ctx); err != nil {
		return changes, err
	}
	// A query that names a tag which does not exist is refused.
	tags, err := y.findTags(ctx, label)
	if err != nil {
		return changes, err
	}
	searches := []string{updatedWithin(tracker.Recent)}
	if len(tags) > 0 {
		searches = append(searches, "tag: {"+tags[0].Name+"}")
	}
	issues := map[string]issue{}
	for _, terms := range searches {
		for found, err := range list[issue](ctx, y, "issues", url.Values{"query": {y.filtered(terms + " sort by: created asc")}, "fields": {ticketFields}}) {
			if err != nil {
				return changes, err
			}
			found.Key, err = y.key.ID(found.Key)
			if err == nil {
				issues[found.Key] = found
			}
		}
	}
	changes.ReadEach(ctx, slices.Collect(maps.Keys(issues)), func(ctx context.Context, id string) (tracker.Ticket, error) {
		return y.complete(ctx, issues[id])
	})
	return changes, nil
}
