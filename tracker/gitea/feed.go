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

// overlap covers a write that is stamped before one look and committed after it.
const overlap = 10 * time.Second

// look is what one poll saw. As JSON, it is the cursor.
type look struct {
	Label string
	At    time.Time
	// Total counts the repository's comments, since nothing else shows a deletion.
	Total int
	// Issues and Comments hold digests of what lies in the overlap, so that it is reported once.
	Issues, Comments map[int64]uint64
}

// parseLook refuses an old cursor, since all that was said since then would come in one reply.
func parseLook(cursor string) (last look, usable bool) {
	err := json.Unmarshal([]byte(cursor), &last)
	return last, err == nil && time.Since(last.At) < tracker.Recent
}

func (l look) cursor() string {
	text, _ := json.Marshal(l) // It holds nothing that JSON refuses.
	return string(text)
}

func digest(updated time.Time, content string) uint64 {
	sum := fnv.New64a()
	_, _ = fmt.Fprint(sum, updated.Unix(), content) // A hash takes every write.
	return sum.Sum64()
}

// Changes implements tracker.Tracker, in three requests when nothing has changed.
func (g *Gitea) Changes(ctx context.Context, label, cursor string) (tracker.Changes, error) {
	last, warm := parseLook(cursor)
	warm = warm && last.Label == label
	if !warm {
		now, err := g.clock(ctx)
		if err != nil {
			return tracker.Changes{}, err
		}
		last = look{Label: label, At: now}
	}
	step, err := g.stepFrom(ctx, last)
	if err != nil {
		return tracker.Changes{}, err
	}
	changes := tracker.Changes{Cursor: step.next.cursor(), Cold: !warm || step.lost}
	if changes.Cold {
		clear(step.commented)
		step.issues, err = g.coldIssues(ctx, label, step.next.At)
		if err != nil {
			return tracker.Changes{}, err
		}
	}
	changes.ReadEach(ctx, slices.Collect(maps.Keys(step.commented)), g.Ticket)
	if err := g.addThreads(ctx, &changes, step.issues, step.next.Total); err != nil {
		return tracker.Changes{}, err
	}
	return changes, nil
}

// step is the difference between two looks.
type step struct {
	next look
	// issues have changed. Of the tickets in commented, only a comment has.
	issues    map[string]*sdk.Issue
	commented map[string]bool
	// lost says that something happened that leaves no trace: a deletion, or the clock going back.
	lost bool
}

func (g *Gitea) stepFrom(ctx context.Context, last look) (step, error) {
	since := last.At.Add(-overlap)
	// The count ends where the list begins, so that no new comment can fall between the two.
	older, now, err := g.countComments(ctx, since.Add(-time.Second))
	if errors.Is(err, tracker.ErrNotFound) {
		return step{}, fmt.Errorf("%s is gone, or its issues are turned off: %w", g.page(), err)
	} else if err != nil {
		return step{}, err
	}
	comments, err := g.commentsBetween(ctx, since, time.Time{})
	if err != nil {
		return step{}, err
	}
	issues, _, err := g.issues(ctx, sdk.ListIssueOption{State: sdk.StateAll, Type: sdk.IssueTypeIssue, Since: since})
	if err != nil {
		return step{}, err
	}

	next := look{Label: last.Label, At: now, Total: older + len(comments), Issues: map[int64]uint64{}, Comments: map[int64]uint64{}}
	s := step{next: next, issues: map[string]*sdk.Issue{}, commented: map[string]bool{}}
	expected := last.Total
	for _, c := range comments {
		sum := digest(c.Updated, c.Body)
		before, known := last.Comments[c.ID]
		if !known && !c.Created.Before(since) {
			expected++
		}
		if before != sum && c.IssueURL != "" {
			s.commented[path.Base(c.IssueURL)] = true
		}
		if now.Sub(c.Updated) <= overlap {
			next.Comments[c.ID] = sum
		}
	}
	for _, issue := range issues {
		id, sum := idOf(issue.Index), digest(issue.Updated, fmt.Sprint(toTicket(issue, nil)))
		if last.Issues[issue.Index] != sum || s.commented[id] {
			s.issues[id] = issue
			delete(s.commented, id)
		}
		if now.Sub(issue.Updated) <= overlap {
			next.Issues[issue.Index] = sum
		}
	}
	s.lost = expected != next.Total || last.At.After(now)
	return s, nil
}
