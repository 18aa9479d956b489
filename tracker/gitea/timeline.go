package gitea

import (
	"context"
	"fmt"
	"net/http"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/tracker"
)

var _ tracker.TitleHistory = (*Gitea)(nil)

// timelineEntry is an event in the life of a ticket or pull request.
type timelineEntry struct {
	ID      int64      `json:"id"`
	Type    string     `json:"type"`
	Created time.Time  `json:"created_at"`
	Review  int64      `json:"review_id"`
	Action  string     `json:"ref_action"`
	Source  *sdk.Issue `json:"ref_issue"`
}

// timeline reads all events, oldest first. Asked for no page, an older Gitea gives them all, and a newer one the first page.
// It drops entries from a page and counts only what is left, so the end is the first page that brings nothing new.
func (g *Gitea) timeline(ctx context.Context, id string) ([]timelineEntry, error) {
	var events []timelineEntry
	seen := map[int64]bool{}
	for page := 1; ; page++ {
		path := fmt.Sprintf("/issues/%d/timeline?limit=%d", numberOf(id), pageSize)
		if page > 1 {
			path += fmt.Sprint("&page=", page)
		}
		more, err := checked(call[[]timelineEntry](ctx, g, http.MethodGet, path, nil))
		if err != nil {
			return nil, err
		}
		before := len(events)
		for _, e := range more {
			if !seen[e.ID] {
				seen[e.ID] = true
				events = append(events, e)
			}
		}
		if len(events) == before {
			return events, nil
		}
	}
}

// Retitled implements tracker.TitleHistory.
func (g *Gitea) Retitled(ctx context.Context, id string) (last time.Time, _ error) {
	events, err := g.timeline(ctx, id)
	if err != nil {
		return last, g.orNotFound(ctx, id, err)
	}
	for _, e := range events {
		if e.Type == "change_title" && e.Created.After(last) {
			last = e.Created
		}
	}
	return last, nil
}
