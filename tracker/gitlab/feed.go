package gitlab

import (
	"context"
	"strconv"
	"time"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

// Lists keep their default order, by creation, so that nothing moves between pages while they are read.
const (
	// Half pages stay well inside the limits of 250 on complexity and of 30 seconds on a query.
	issuesQuery = `query($project: ID!, $after: String, $since: Time, $label: [String], $not: NegatedIssueFilterInput, $iids: [String!]) { project(fullPath: $project) {
		found: issues(first: 50, after: $after, updatedAfter: $since, labelName: $label, not: $not, iids: $iids) { nodes { ` + issueFields + ` } ` + nextPage + ` } } }`

	countsQuery = `query($project: ID!, $after: String, $iids: [String!]) { project(fullPath: $project) {
		found: issues(first: 100, after: $after, iids: $iids) { nodes { iid userNotesCount } ` + nextPage + ` } } }`

	pullsQuery = `query($project: ID!, $after: String, $since: Time) { project(fullPath: $project) {
		found: mergeRequests(first: 50, after: $after, updatedAfter: $since) {
			nodes { iid state updatedAt diffHeadSha userNotesCount notes(last: 100) { nodes { id body resolved } } } ` + nextPage + ` } } }`
)

// step is one call of Changes.
type step struct {
	*reader
	changes tracker.Changes
	last    look
	seen    map[string]uint64
	notes   tally
	// read holds the issues that this step has read.
	read map[string]bool
}

// Changes implements tracker.Tracker, in two requests when nothing has changed.
func (g *GitLab) Changes(ctx context.Context, label, cursor string) (tracker.Changes, error) {
	last, warm := parseLook(cursor)
	notes, err := unpack(last.Notes)
	if !warm || err != nil || last.Label != label {
		return g.coldChanges(ctx, label)
	}
	s := g.step(last, notes)
	if err := s.list(ctx, httpapi.Variables{"since": last.At.Add(-overlap)}); err != nil {
		return tracker.Changes{}, err
	}
	if s.began.Before(last.At.Add(-overlap / 2)) {
		return g.coldChanges(ctx, label) // The server's clock was set back.
	}
	if err := s.sweep(ctx); err != nil {
		return tracker.Changes{}, err
	}
	return s.finish(), nil
}

func (g *GitLab) step(last look, notes tally) *step {
	return &step{reader: g.reader(), last: last, notes: notes, seen: map[string]uint64{}, read: map[string]bool{}}
}

func (g *GitLab) coldChanges(ctx context.Context, label string) (tracker.Changes, error) {
	s := g.step(look{Label: label}, tally{})
	s.changes.Cold = true
	// A query for nothing tells the server's time before anything is read.
	if _, err := query[issue](ctx, s.reader, issueQuery, httpapi.Variables{"iid": "0"}); err != nil {
		return tracker.Changes{}, err
	}
	spellings, err := g.spellings(ctx, label)
	if err != nil {
		return tracker.Changes{}, err
	}
	recent := httpapi.Variables{"since": s.began.Add(-tracker.Recent)}
	for _, spelling := range spellings {
		if err := s.list(ctx, httpapi.Variables{"label": []string{spelling}}); err != nil {
			return tracker.Changes{}, err
		}
		recent["not"] = httpapi.Variables{"labelName": []string{spelling}}
	}
	if err := s.list(ctx, recent); err != nil {
		return tracker.Changes{}, err
	}
	return s.finish(), nil
}

// list reads the issues that match, and keeps those that differ from the last look.
func (s *step) list(ctx context.Context, filter httpapi.Variables) error {
	return each(ctx, s.reader, issuesQuery, filter, func(found issue) {
		if s.read[found.IID] {
			return
		}
		s.read[found.IID] = true
		ticket, err := s.ticket(ctx, found)
		if err != nil {
			s.notes[numberOf(found.IID)] = unread
			s.changes.Fail(found.IID, err)
			return
		}
		s.notes[numberOf(found.IID)] = found.UserNotesCount
		sum := digest(ticket)
		if sum != s.last.Seen[found.IID] {
			s.changes.Tickets = append(s.changes.Tickets, ticket)
		}
		if !found.UpdatedAt.Before(s.began.Add(-overlap - time.Second)) {
			s.seen[found.IID] = sum
		}
	})
}

// sweep checks the next page of known issues for what moves no timestamp: a deleted note, or a deleted issue.
func (s *step) sweep(ctx context.Context) error {
	var iids, changed []string
	for _, iid := range s.notes.after(s.last.Swept) {
		s.last.Swept = iid
		if !s.read[strconv.Itoa(iid)] {
			iids = append(iids, strconv.Itoa(iid))
		}
	}
	if len(iids) == 0 {
		return nil
	}
	counts := map[string]int{}
	if err := each(ctx, s.reader, countsQuery, httpapi.Variables{"iids": iids}, func(found issue) { counts[found.IID] = found.UserNotesCount }); err != nil {
		return err
	}
	for _, iid := range iids {
		if count, exists := counts[iid]; !exists {
			delete(s.notes, numberOf(iid))
			s.changes.Gone = append(s.changes.Gone, iid)
		} else if count != s.notes[numberOf(iid)] {
			changed = append(changed, iid)
		}
	}
	if len(changed) == 0 {
		return nil
	}
	return s.list(ctx, httpapi.Variables{"iids": changed})
}

func (s *step) finish() tracker.Changes {
	s.changes.Cursor = look{Label: s.last.Label, At: s.began, Seen: s.seen, Notes: s.notes.pack(), Swept: s.last.Swept}.cursor()
	return s.changes
}

// pullOutline changes with whatever happens to a merge request, also while updated_at stands still.
type pullOutline struct {
	IID, State, UpdatedAt, DiffHeadSha string
	UserNotesCount                     int
	Notes                              connection[note]
}

// PullChanges implements tracker.Host, in one request when nothing has changed.
func (g *GitLab) PullChanges(ctx context.Context, cursor string) (tracker.PullChanges, error) {
	last, warm := parseLook(cursor)
	if !warm {
		// This clock only bounds what is noted as seen. If it is wrong, some are reported twice.
		last = look{At: time.Now()}
	}
	var changes tracker.PullChanges
	r, seen := g.reader(), map[string]uint64{}
	err := each(ctx, r, pullsQuery, httpapi.Variables{"since": last.At.Add(-overlap)}, func(found pullOutline) {
		seen[found.IID] = digest(found)
		if seen[found.IID] != last.Seen[found.IID] {
			changes.IDs = append(changes.IDs, found.IID)
		}
	})
	if err != nil {
		return tracker.PullChanges{}, err
	}
	changes.All = !warm || r.began.Before(last.At.Add(-overlap/2))
	changes.Cursor = look{At: r.began, Seen: seen}.cursor()
	return changes, nil
}
