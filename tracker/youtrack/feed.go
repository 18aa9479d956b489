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
	// commitLag covers a change that is stamped before one poll and committed after it.
	commitLag = 30 * time.Second
	// categories are the changes that may leave a ticket's own time as it was.
	categories = "TagsCategory,CommentsCategory,CommentTextCategory,CommentVisibilityCategory,IssueVisibilityCategory"
)

func (y *YouTrack) inProject(terms string) string { return "project: {" + string(y.key) + "} " + terms }

// filtered limits a search to the project and the configured filter. It spells out its
// "and", since YouTrack reads an attribute that is merely repeated as "or".
func (y *YouTrack) filtered(terms string) string {
	if y.filter == "" {
		return y.inProject(terms)
	}
	return y.filter + " and " + y.inProject(terms)
}

// updatedWithin returns a search term. It is relative, since a date would be in the account's time zone.
func updatedWithin(span time.Duration) string {
	return fmt.Sprintf("updated: {minus %dh} .. *", int(span.Hours()))
}

// Changes implements tracker.Tracker, in three requests when nothing has changed.
func (y *YouTrack) Changes(ctx context.Context, label, cursor string) (tracker.Changes, error) {
	_, now, err := y.whoAmI(ctx)
	if err != nil {
		return tracker.Changes{}, err
	}
	feed := polled.Feed{
		Scope:    []string{y.service.URL, string(y.key), y.filter, label},
		Lag:      commitLag,
		Updates:  y.updates,
		Read:     y.Ticket,
		ReadCold: func(ctx context.Context, _ []polled.Update) (tracker.Changes, error) { return y.readCold(ctx, label) },
	}
	return feed.Changes(ctx, now, cursor)
}

// updates lists the newest changes. It ignores the filter, so that it sees the tickets that leave it.
func (y *YouTrack) updates(ctx context.Context, since time.Time) ([]polled.Update, error) {
	top := strconv.Itoa(polled.Window)
	var issues []issue
	query := url.Values{
		"query":  {y.inProject(updatedWithin(2*polled.ColdInterval) + " sort by: updated desc")},
		"fields": {"idReadable,updated,commentsCount"},
		"$top":   {top},
	}
	if err := y.get(ctx, "issues", query, &issues); err != nil {
		// The search also fails when the project is not there, and reading the project says so plainly.
		_, missing := y.project(ctx)
		return nil, cmp.Or(missing, err)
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
		"categories": {categories},
		"issueQuery": {strings.TrimSpace(y.inProject(""))},
		"start":      {strconv.FormatInt(since.UnixMilli()-1, 10)},
		"reverse":    {"true"},
		"fields":     {"id,timestamp,target(idReadable,issue(idReadable))"},
		"$top":       {top},
	}
	if err := y.get(ctx, "activities", query, &activities); err != nil {
		return nil, err
	}
	var updates []polled.Update
	add := func(key string, at int64, detail string) {
		id, _ := y.key.ID(key) // A comment that is gone for good names no ticket, but fills the window.
		updates = append(updates, polled.Update{Ticket: id, At: time.UnixMilli(at), Detail: detail})
	}
	for _, found := range issues {
		add(found.Key, found.Updated, strconv.Itoa(found.Count))
	}
	for _, activity := range activities {
		add(cmp.Or(activity.Target.Key, activity.Target.Issue.Key), activity.At, activity.ID)
	}
	return updates, nil
}

// readCold reads the recent tickets, and those with the label.
func (y *YouTrack) readCold(ctx context.Context, label string) (changes tracker.Changes, err error) {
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
		query := url.Values{"query": {y.filtered(terms + " sort by: created asc")}, "fields": {ticketFields}}
		for found, err := range list[issue](ctx, y, "issues", query) {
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
