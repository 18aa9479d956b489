package gitea

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"path"
	"slices"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/tracker"
)

// overlap covers a write that is stamped before one poll and committed after it.
const overlap = 10 * time.Second

// snapshot is what one poll saw. As JSON, it is the cursor.
type snapshot struct {
	Label string
	At    time.Time
	// Total counts the repository's comments, since nothing else shows a deletion.
	Total int
	// Issues and Comments hold digests of what lies in the overlap, so that it is reported once.
	Issues, Comments map[int64]uint64
	// Ledger is encoded, and empty unless the cold read has listed all the repository's comments.
	Ledger []byte `json:",omitempty"`
}

// parseCursor decodes a cursor. An old one is unusable, since all that was said since then would come in one reply.
func parseCursor(cursor string) (last snapshot, usable bool) {
	err := json.Unmarshal([]byte(cursor), &last)
	return last, err == nil && time.Since(last.At) < tracker.Recent
}

func (s snapshot) cursor() string {
	text, _ := json.Marshal(s) // It holds nothing that JSON refuses.
	return string(text)
}

func digest(updated time.Time, content string) uint64 {
	sum := fnv.New64a()
	_, _ = fmt.Fprint(sum, updated.Unix(), content) // A hash takes every write.
	return sum.Sum64()
}

// Changes implements tracker.Tracker, in three requests when nothing has changed.
func (g *Gitea) Changes(ctx context.Context, label, cursor string) (tracker.Changes, error) {
	last, warm := parseCursor(cursor)
	warm = warm && last.Label == label
	if !warm {
		now, err := g.checkRepo(ctx)
		if err != nil {
			return tracker.Changes{}, err
		}
		last = snapshot{Label: label, At: now}
	}
	found, err := g.deltaSince(ctx, last)
	if err != nil {
		return tracker.Changes{}, err
	}
	changes := tracker.Changes{Cold: !warm || found.needsColdRead}
	if changes.Cold {
		clear(found.commented)
		found.issues, err = g.coldIssues(ctx, label, found.next.At)
		if err != nil {
			return tracker.Changes{}, err
		}
	}
	changes.ReadEach(ctx, slices.Collect(maps.Keys(found.commented)), g.Ticket)
	listed, err := g.addThreads(ctx, &changes, found.issues, found.next.Total)
	if err != nil {
		return tracker.Changes{}, err
	}
	if changes.Cold {
		found.next.Ledger = listed.encode()
	}
	changes.Cursor = found.next.cursor()
	return changes, nil
}

// delta is what changed between two polls.
type delta struct {
	next snapshot
	// issues holds the tickets that have changed, by id.
	issues map[string]*sdk.Issue
	// commented holds the other tickets with a new, edited or deleted comment.
	commented map[string]bool
	// needsColdRead is set when something happened that no list shows: a deletion that cannot be placed, or the clock going back.
	needsColdRead bool
}

func (g *Gitea) deltaSince(ctx context.Context, last snapshot) (delta, error) {
	since := last.At.Add(-overlap)
	// The count ends where the list begins, so that no new comment can fall between the two.
	older, now, err := g.countComments(ctx, since.Add(-time.Second))
	if errors.Is(err, tracker.ErrNotFound) {
		return delta{}, fmt.Errorf("%s is gone, or its issues are turned off: %w", g.page(), err)
	} else if err != nil {
		return delta{}, err
	}
	comments, err := g.commentsBetween(ctx, since, time.Time{})
	if err != nil {
		return delta{}, err
	}
	issues, _, err := g.issues(ctx, sdk.ListIssueOption{State: sdk.StateAll, Type: sdk.IssueTypeIssue, Since: since})
	if err != nil {
		return delta{}, err
	}

	next := snapshot{Label: last.Label, At: now, Total: older + len(comments), Issues: map[int64]uint64{}, Comments: map[int64]uint64{}}
	found := delta{next: next, issues: map[string]*sdk.Issue{}, commented: map[string]bool{}}
	expected := last.Total
	for _, c := range comments {
		sum := digest(c.Updated, c.Body)
		before, known := last.Comments[c.ID]
		if !known && !c.Created.Before(since) {
			expected++
		}
		if before != sum && c.IssueURL != "" {
			found.commented[path.Base(c.IssueURL)] = true
		}
		if now.Sub(c.Updated) <= overlap {
			next.Comments[c.ID] = sum
		}
	}
	for _, issue := range issues {
		id := idOf(issue.Index)
		sum := digest(issue.Updated, fmt.Sprint(toTicket(issue, nil)))
		if last.Issues[issue.Index] != sum || found.commented[id] {
			found.issues[id] = issue
			delete(found.commented, id)
		}
		if now.Sub(issue.Updated) <= overlap {
			next.Issues[issue.Index] = sum
		}
	}
	found.next.Ledger = last.Ledger
	if len(last.Ledger) > 0 && len(comments) > 0 {
		found.next.Ledger = decodeLedger(last.Ledger).with(comments).encode()
	}
	found.needsColdRead = last.At.After(now)
	if expected != next.Total && !found.needsColdRead {
		err = g.placeDeletions(ctx, &found)
	}
	return found, err
}

// placeDeletions adds the tickets that have lost a comment to a delta, or else asks for a cold read.
func (g *Gitea) placeDeletions(ctx context.Context, found *delta) error {
	deleted, left, err := g.findDeleted(ctx, decodeLedger(found.next.Ledger), found.next.Total)
	if errors.Is(err, errLedgerIsOff) {
		found.needsColdRead = true
		return nil
	}
	found.next.Ledger = left.encode()
	for _, entry := range deleted {
		if id := idOf(entry.ticket); entry.ticket != 0 {
			delete(found.issues, id)
			found.commented[id] = true
		}
	}
	return err
}
