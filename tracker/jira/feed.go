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

// indexLag is how long a change may take to reach the search index, and still be seen before the next sweep.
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

// updatedSince counts from the epoch, since a date would be in the account's time zone. JQL may round to the minute.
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
		for tokens := map[string]bool{}; ; {
			page, err := read("search/jql")
			if err == nil && tokens[page.NextPageToken] {
				err = polled.ErrShifting
			}
			if err != nil {
				yield(issue{}, err)
				return
			}
			if slices.ContainsFunc(page.Issues, func(found issue) bool { return !yield(found, nil) }) || page.NextPageToken == "" {
				return
			}
			tokens[page.NextPageToken] = true
			query.Set("nextPageToken", page.NextPageToken)
		}
	}
}

// Changes implements tracker.Tracker, in two requests when nothing has changed.
func (j *Jira) Changes(ctx context.Context, label, cursor string) (tracker.Changes, error) {
	_, now, err := j.myself(ctx)
	if err != nil {
		return tracker.Changes{}, err
	}
	return polled.Feed{
		Scope: []string{j.service.URL, string(j.key), j.filter, label}, Lag: indexLag, Look: j.look, Read: j.Ticket,
		Cold: func(ctx context.Context, recent []polled.Sighting) (tracker.Changes, error) {
			return j.cold(ctx, fmt.Sprintf("(labels = %s OR %s)", quote(label), updatedSince(now.Add(-tracker.Recent))), recent)
		},
	}.Changes(ctx, now, cursor)
}

// look ignores the filter, so that it sees the tickets that leave it.
func (j *Jira) look(ctx context.Context, since time.Time) ([]polled.Sighting, error) {
	var sightings []polled.Sighting
	query := url.Values{"jql": {j.inProject(updatedSince(since)) + " ORDER BY updated DESC"}, "fields": {"updated"}}
	for found, err := range j.search(ctx, query, polled.Window) {
		if err != nil {
			return nil, err
		}
		sightings = append(sightings, polled.Sighting{Ticket: found.Key, At: found.updated()})
		if len(sightings) == polled.Window {
			break
		}
	}
	return sightings, nil
}

func (j *Jira) cold(ctx context.Context, wanted string, recent []polled.Sighting) (changes tracker.Changes, err error) {
	p, err := j.project(ctx)
	if err != nil {
		return changes, err
	}
	// The index may have fallen back since the look, so a sighted ticket must prove that it is as new.
	sighted, reread, listed := map[string]time.Time{}, map[string]bool{}, map[string]bool{}
	for _, s := range recent {
		sighted[s.Ticket], reread[s.Ticket] = s.At, true
	}
	partial := map[string]issue{}
	for found, err := range j.search(ctx, url.Values{"jql": {j.filtered(wanted) + " ORDER BY key ASC"}, "fields": {ticketFields}}, pageSize) {
		if err != nil {
			return changes, err
		}
		if _, foreign := j.key.ID(found.Key); foreign != nil || listed[found.Key] || found.updated().Before(sighted[found.Key]) {
			continue
		}
		listed[found.Key] = true
		if found.isWhole(p) {
			changes.Tickets = append(changes.Tickets, j.toTicket(p, found, found.Fields.Comments.Comments))
		} else {
			found.Fields.Comments = nil
			partial[found.Key] = found
		}
		delete(reread, found.Key)
	}
	changes.ReadEach(ctx, slices.Collect(maps.Keys(partial)), func(ctx context.Context, id string) (tracker.Ticket, error) {
		return j.complete(ctx, partial[id])
	})
	changes.ReadEach(ctx, slices.Collect(maps.Keys(reread)), j.Ticket)
	// A token that expired meanwhile would have cut the list short.
	_, _, err = j.myself(ctx)
	return changes, err
}
