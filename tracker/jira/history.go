package jira

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"time"

	sdk "github.com/andygrunwald/go-jira"

	"threadsmith/tracker/internal/polled"
)

// history is the change log that comes with an issue. Data Center sends all of it, and Cloud only a part of a long one.
type history struct {
	Total   int      `json:"total"`
	Entries []change `json:"histories"`
}

type change struct {
	ID      string   `json:"id"`
	Created sdk.Time `json:"created"`
	Items   []struct {
		Field string `json:"field"`
	} `json:"items"`
}

func (h history) isWhole() bool { return len(h.Entries) >= h.Total }

// deletions lists when comments were deleted, which is the only change to a comment that Jira logs.
func (h history) deletions() []time.Time { return h.changesOf("Comment") }

// changesOf lists when a field was changed, oldest first.
func (h history) changesOf(field string) []time.Time {
	var times []time.Time
	for _, entry := range h.Entries {
		for _, item := range entry.Items {
			if item.Field == field {
				times = append(times, time.Time(entry.Created).UTC())
			}
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	return times
}

// Retitled implements tracker.TitleHistory.
func (j *Jira) Retitled(ctx context.Context, id string) (time.Time, error) {
	found, err := j.issue(ctx, id, ticketFields)
	if err == nil {
		err = j.completeHistory(ctx, &found)
	}
	times := found.History.changesOf("summary")
	if err != nil || len(times) == 0 {
		return time.Time{}, err
	}
	return times[len(times)-1], nil
}

// completeHistory reads an issue's history if it did not come whole with it.
func (j *Jira) completeHistory(ctx context.Context, found *issue) (err error) {
	if !found.History.isWhole() {
		found.History.Entries, err = j.changes(ctx, found.Key)
	}
	return err
}

func (j *Jira) changes(ctx context.Context, id string) ([]change, error) {
	readPage := func(start int) ([]change, bool, error) {
		var page struct {
			Total  int      `json:"total"`
			Values []change `json:"values"`
		}
		query := url.Values{"startAt": {strconv.Itoa(start)}, "maxResults": {strconv.Itoa(pageSize)}}
		err := j.get(ctx, "issue/"+id+"/changelog", query, &page)
		return page.Values, start+len(page.Values) < page.Total, err
	}
	return polled.Collect(polled.ByOffset(func(c change) string { return c.ID }, readPage))
}
