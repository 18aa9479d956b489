package github

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"threadsmith/tracker"
)

const (
	issueList   = "issues?state=all&"
	commentList = "issues/comments?"
	pullList    = "pulls?state=all&"
)

// ticketCursor is all that a poll needs, so a new process is as cheap as an old one.
type ticketCursor struct {
	// Scope tells a cursor of another repository or label.
	Scope            string
	Issues, Comments mark
	Tail             tail
}

type pullCursor struct {
	Scope string
	Pulls mark
	// Unsettled changed in the second of the last look. A review later in that second would leave the list as it was.
	Unsettled []string `json:",omitempty"`
}

func encode[C ticketCursor | pullCursor](cursor C) string {
	text, _ := json.Marshal(cursor) // It holds nothing that JSON refuses.
	return string(text)
}

// Changes implements tracker.Tracker. When nothing has changed it makes three
// requests, and each is a 304: for issues, for edits and for deletions.
func (g *GitHub) Changes(ctx context.Context, label, cursor string) (tracker.Changes, error) {
	next := ticketCursor{Scope: g.project() + " " + label}
	var last ticketCursor
	if json.Unmarshal([]byte(cursor), &last) != nil || last.Scope != next.Scope {
		last = ticketCursor{}
	}
	issues, err := g.follow(ctx, issueList, last.Issues)
	if errors.Is(err, tracker.ErrNotFound) {
		return tracker.Changes{}, fmt.Errorf("%s/%s does not exist, has no issues, or is hidden from this token: %w", g.server, g.project(), err)
	} else if err != nil {
		return tracker.Changes{}, err
	}
	comments, err := g.follow(ctx, commentList, last.Comments)
	if err != nil {
		return tracker.Changes{}, err
	}
	warm := issues.whole && comments.whole
	if warm {
		next.Tail, warm, err = g.watch(ctx, last.Tail, comments.changed)
		if err != nil {
			return tracker.Changes{}, err
		}
	}
	if !warm {
		next.Tail, err = g.anchor(ctx)
		if err != nil {
			return tracker.Changes{}, err
		}
	}
	next.Issues, next.Comments = issues.mark, comments.mark

	// The marks come first, so what changes during the read shows in the next one.
	changes := tracker.Changes{Cold: !warm, Cursor: encode(next)}
	var numbers []int
	for _, e := range append(issues.entries, comments.entries...) {
		if number, ok := e.ticket(); ok {
			numbers = append(numbers, number)
		}
	}
	if warm {
		err = g.readTickets(ctx, &changes, numbers)
	} else {
		err = g.readCold(ctx, &changes, label, issues.now.Add(-tracker.Recent), numbers)
	}
	if err != nil {
		return tracker.Changes{}, err
	}
	return changes, nil
}

// PullChanges implements tracker.Host, in one 304 when nothing has changed.
func (g *GitHub) PullChanges(ctx context.Context, cursor string) (tracker.PullChanges, error) {
	var last pullCursor
	if json.Unmarshal([]byte(cursor), &last) != nil || last.Scope != g.project() {
		last = pullCursor{}
	}
	pulls, err := g.follow(ctx, pullList, last.Pulls)
	if err != nil {
		return tracker.PullChanges{}, err
	}
	changes := tracker.PullChanges{All: !pulls.whole}
	next := pullCursor{Scope: g.project(), Pulls: pulls.mark}
	if !pulls.changed {
		changes.IDs = last.Unsettled
		if !pulls.now.After(last.Pulls.At.Add(time.Second)) {
			next.Unsettled = last.Unsettled
		}
	}
	for _, e := range pulls.entries {
		changes.IDs = append(changes.IDs, idOf(e.Number))
		if !e.settled(pulls.now) {
			next.Unsettled = append(next.Unsettled, idOf(e.Number))
		}
	}
	changes.Cursor = encode(next)
	return changes, nil
}
