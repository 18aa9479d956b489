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
	// Scope names the repository and label, so that a cursor made for others is not used.
	Scope            string
	Issues, Comments position
	Tail             tail
}

type pullCursor struct {
	Scope string
	Pulls position
	// Unsettled lists the pull requests that changed in the second of the last poll. They are
	// reported again, since a review later in that second would leave the list as it was.
	Unsettled []string `json:",omitempty"`
}

func encode[C ticketCursor | pullCursor](cursor C) string {
	text, _ := json.Marshal(cursor) // It holds nothing that JSON refuses.
	return string(text)
}

// Changes implements tracker.Tracker. When nothing has changed it makes three
// requests, and each is a 304: for issues, for edits and for deletions.
func (g *GitHub) Changes(ctx context.Context, label, cursor string) (tracker.Changes, error) {
	next := ticketCursor{Scope: g.repo.Configured() + " " + label}
	var last ticketCursor
	if json.Unmarshal([]byte(cursor), &last) != nil || last.Scope != next.Scope {
		last = ticketCursor{}
	}
	issues, err := g.follow(ctx, issueList, last.Issues)
	if errors.Is(err, tracker.ErrNotFound) {
		const reasons = "does not exist, has no issues, or is hidden from this token"
		return tracker.Changes{}, fmt.Errorf("%s/%s %s: %w", g.server, g.repo.String(), reasons, err)
	} else if err != nil {
		return tracker.Changes{}, err
	}
	comments, err := g.follow(ctx, commentList, last.Comments)
	if err != nil {
		return tracker.Changes{}, err
	}
	warm := issues.complete && comments.complete
	if warm {
		next.Tail, warm, err = g.checkTail(ctx, last.Tail, comments.changed)
		if err != nil {
			return tracker.Changes{}, err
		}
	}
	if !warm {
		next.Tail, err = g.findTail(ctx)
		if err != nil {
			return tracker.Changes{}, err
		}
	}
	next.Issues = issues.next
	next.Comments = comments.next

	// The cursor is made before the tickets are read, so that what changes meanwhile shows in the next poll.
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
	if json.Unmarshal([]byte(cursor), &last) != nil || last.Scope != g.repo.Configured() {
		last = pullCursor{}
	}
	pulls, err := g.follow(ctx, pullList, last.Pulls)
	if err != nil {
		return tracker.PullChanges{}, err
	}
	changes := tracker.PullChanges{All: !pulls.complete}
	next := pullCursor{Scope: g.repo.Configured(), Pulls: pulls.next}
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
