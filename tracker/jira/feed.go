package jira

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/polled"
)

// indexLag is how long a change may take to reach the search index, and still be seen before the next cold read.
const indexLag = 5 * time.Minute

var jqlEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)

func quote(text string) string { return `"` + jqlEscapes.Replace(text) + `"` }

func (j *Jira) inProject(clause string) string {
	return "project = " + quote(string(j.key)) + " AND " + clause
}

func (j *Jira) filtered(clause string) string {
	if j.filter != "" {
		clause = j.filter + " AND " + clause
	}
	return j.inProject(clause)
}

// updatedSince returns a JQL clause. It counts from the epoch, since a date would be in the account's
// time zone, and from a whole minute, since JQL may round to one.
func updatedSince(since time.Time) string {
	return fmt.Sprint("updated >= ", since.Truncate(time.Minute).UnixMilli())
}

type searchPage struct {
	Issues []issue `json:"issues"`
	// Cloud sends a token, and Data Center a total.
	NextPageToken string `json:"nextPageToken"`
	Total         int    `json:"total"`
}

func (j *Jira) search(ctx context.Context, query url.Values, perPage int) iter.Seq2[issue, error] {
	query.Set("maxResults", strconv.Itoa(perPage))
	read := func(path string) (page searchPage, err error) {
		err = j.get(ctx, path, query, &page)
		if err == nil && page.Issues == nil {
			err = errors.New("the reply to a search holds no list of tickets")
		}
		return page, err
	}
	if !j.cloud {
		return polled.ByOffset(func(found issue) string { return found.ID }, func(start int) ([]issue, bool, error) {
			query.Set("startAt", strconv.Itoa(start))
			page, err := read("search")
			return page.Issues, start+len(page.Issues) < page.Total, err
		})
	}
	return func(yield func(issue, error) bool) {
		tokens := map[string]bool{}
		for {
			page, err := read("search/jql")
			if err == nil && tokens[page.NextPageToken] {
				err = polled.ErrShifting
			}
			if err != nil {
				yield(issue{}, err)
				return
			}
			for _, found := range page.Issues {
				if !yield(found, nil) {
					return
				}
			}
			if page.NextPageToken == "" {
				return
			}
			tokens[page.NextPageToken] = true
			query.Set("nextPageToken", page.NextPageToken)
		}
	}
}

// Changes implements tracker.Tracker, in two requests when nothing has changed.
func (j *Jira) Changes(ctx context.Context, label, cursor string) (tracker.Changes, error) {
	_, now, err := j.whoAmI(ctx)
	if err != nil {
		return tracker.Changes{}, err
	}
	wanted := fmt.Sprintf("(labels = %s OR %s)", quote(label), updatedSince(now.Add(-tracker.Recent)))
	feed := polled.Feed{
		Scope:   []string{j.service.URL, string(j.key), j.filter, label},
		Lag:     indexLag,
		Updates: j.updates,
		Read:    j.Ticket,
		ReadCold: func(ctx context.Context, recent []polled.Update) (tracker.Changes, error) {
			return j.readCold(ctx, wanted, recent)
		},
	}
	return feed.Changes(ctx, now, cursor)
}

// updates lists the newest changes. It ignores the filter, so that it sees the tickets that leave it.
func (j *Jira) updates(ctx context.Context, since time.Time) ([]polled.Update, error) {
	var updates []polled.Update
	query := url.Values{"jql": {j.inProject(updatedSince(since)) + " ORDER BY updated DESC"}, "fields": {"updated"}}
	for found, err := range j.search(ctx, query, polled.Window) {
		if err != nil {
			return nil, err
		}
		updates = append(updates, polled.Update{Ticket: found.Key, At: found.updated()})
		if len(updates) == polled.Window {
			break
		}
	}
	return updates, nil
}

// readCold reads the tickets that match the JQL clause wanted, and those with a recent update.
func (j *Jira) readCold(ctx context.Context, wanted string, recent []polled.Update) (changes tracker.Changes, err error) {
	p, err := j.project(ctx)
	if err != nil {
		return changes, err
	}
	// This search may reach an index that is further behind than the one that showed the updates.
	// A ticket that it lists as older than its update, or not at all, is read again by itself.
	updatedAt := map[string]time.Time{}
	reread := map[string]bool{}
	for _, update := range recent {
		updatedAt[update.Ticket] = update.At
		reread[update.Ticket] = true
	}
	listed := map[string]bool{}
	partial := map[string]issue{}
	query := url.Values{"jql": {j.filtered(wanted) + " ORDER BY key ASC"}, "fields": {ticketFields}, "expand": {"changelog"}}
	for found, err := range j.search(ctx, query, pageSize) {
		if err != nil {
			return changes, err
		}
		if _, foreign := j.key.ID(found.Key); foreign != nil || listed[found.Key] || found.updated().Before(updatedAt[found.Key]) {
			continue
		}
		listed[found.Key] = true
		if found.hasAllComments(p) && found.History.isWhole() {
			changes.Tickets = append(changes.Tickets, j.toTicket(p, found, found.Fields.Comments.Comments))
		} else {
			partial[found.Key] = found
		}
		delete(reread, found.Key)
	}
	changes.ReadEach(ctx, slices.Collect(maps.Keys(partial)), func(ctx context.Context, id string) (tracker.Ticket, error) {
		return j.complete(ctx, partial[id])
	})
	changes.ReadEach(ctx, slices.Collect(maps.Keys(reread)), j.Ticket)
	// A token that expired meanwhile would have cut the list short.
	_, _, err = j.whoAmI(ctx)
	return changes, err
}
