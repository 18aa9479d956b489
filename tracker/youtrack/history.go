package youtrack

import (
	"context"
	"net/url"
	"slices"
	"time"

	"threadsmith/tracker/internal/polled"
)

// activity is an entry of a ticket's history. Removed is a list only in the category of comments, so no other asks for it.
type activity struct {
	entity
	At      int64    `json:"timestamp"`
	Removed []entity `json:"removed"`
}

// deletions lists when the comments that are marked as deleted were deleted. Only a ticket that has one costs a request.
// Where its history does not say, a comment's last change stands in.
func (y *YouTrack) deletions(ctx context.Context, of issue) ([]time.Time, error) {
	deletedAt := map[string]int64{}
	for _, c := range of.Comments {
		if c.Deleted {
			deletedAt[c.ID] = max(c.Created, c.Updated)
		}
	}
	if len(deletedAt) == 0 {
		return nil, nil
	}
	query := url.Values{"categories": {"CommentsCategory"}, "fields": {"id,timestamp,removed(id)"}}
	history, err := polled.Collect(list[activity](ctx, y, "issues/"+of.ID+"/activities", query))
	if err != nil {
		return nil, err
	}
	for _, entry := range history {
		for _, c := range entry.Removed {
			if at, isDeleted := deletedAt[c.ID]; isDeleted {
				deletedAt[c.ID] = max(at, entry.At)
			}
		}
	}
	var times []time.Time
	for _, at := range deletedAt {
		times = append(times, time.UnixMilli(at).UTC())
	}
	slices.SortFunc(times, time.Time.Compare)
	return times, nil
}

// Retitled implements tracker.TitleHistory.
func (y *YouTrack) Retitled(ctx context.Context, id string) (last time.Time, err error) {
	id, err = y.key.ID(id)
	if err != nil {
		return last, err
	}
	query := url.Values{"categories": {"SummaryCategory"}, "fields": {"id,timestamp"}}
	history, err := polled.Collect(list[activity](ctx, y, "issues/"+url.PathEscape(id)+"/activities", query))
	for _, entry := range history {
		if at := time.UnixMilli(entry.At).UTC(); at.After(last) {
			last = at
		}
	}
	return last, err
}
