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
	// threadsPerPage stays well inside the limit of 250 on a query's complexity.
	threadsPerPage = 50

	issuesQuery = `query(` + issuesParams + `) { project(fullPath: $project) {
		found: issues(first: $size, after: $after, updatedAfter: $since, labelName: $label, not: $not, iids: $iids) {
			nodes { ` + issueFields + ` } ` + nextPage + ` } } }`
	issuesParams = `$project: ID!, $size: Int!, $after: String, $since: Time,
		$label: [String], $not: NegatedIssueFilterInput, $iids: [String!]`

	countsQuery = `query($project: ID!, $size: Int!, $after: String, $iids: [String!]) { project(fullPath: $project) {
		found: issues(first: $size, after: $after, iids: $iids) { nodes { iid userNotesCount } ` + nextPage + ` } } }`

	pullsQuery = `query($project: ID!, $size: Int!, $after: String, $since: Time) { project(fullPath: $project) {
		found: mergeRequests(first: $size, after: $after, updatedAfter: $since) {
			nodes { iid state updatedAt diffHeadSha userNotesCount notes(last: 100) { nodes { id body resolved } } } ` + nextPage + ` } } }`
)

// poll is one call of Changes.
type poll struct {
	reader  *reader
	changes tracker.Changes
	last    snapshot
	seen    map[string]uint64
	notes   noteCounts
	// read holds the issues that this poll has read.
	read map[string]bool
}

// Changes implements tracker.Tracker, in two requests when nothing has changed.
func (g *GitLab) Changes(ctx context.Context, label, cursor string) (tracker.Changes, error) {
	last, warm := parseCursor(cursor)
	notes, err := unpack(last.Notes)
	if !warm || err != nil || last.Label != label {
		return g.coldChanges(ctx, label)
	}
	p := g.newPoll(last, notes)
	if err := p.list(ctx, httpapi.Variables{"since": last.At.Add(-overlap)}); err != nil {
		return tracker.Changes{}, err
	}
	if p.reader.began.Before(last.At.Add(-overlap / 2)) {
		return g.coldChanges(ctx, label) // The server's clock was set back.
	}
	if err := p.findDeletions(ctx); err != nil {
		return tracker.Changes{}, err
	}
	return p.finish(), nil
}

func (g *GitLab) newPoll(last snapshot, notes noteCounts) *poll {
	return &poll{reader: g.newReader(), last: last, notes: notes, seen: map[string]uint64{}, read: map[string]bool{}}
}

func (g *GitLab) coldChanges(ctx context.Context, label string) (tracker.Changes, error) {
	p := g.newPoll(snapshot{Label: label}, noteCounts{})
	p.changes.Cold = true
	// A query for nothing tells the server's time before anything is read.
	if _, err := query[issue](ctx, p.reader, issueQuery, httpapi.Variables{"iid": "0"}); err != nil {
		return tracker.Changes{}, err
	}
	spellings, err := g.spellings(ctx, label)
	if err != nil {
		return tracker.Changes{}, err
	}
	recent := httpapi.Variables{"since": p.reader.began.Add(-tracker.Recent)}
	for _, spelling := range spellings {
		if err := p.list(ctx, httpapi.Variables{"label": []string{spelling}}); err != nil {
			return tracker.Changes{}, err
		}
		recent["not"] = httpapi.Variables{"labelName": []string{spelling}}
	}
	if err := p.list(ctx, recent); err != nil {
		return tracker.Changes{}, err
	}
	return p.finish(), nil
}

// list reads the issues that match, and keeps those that differ from the last poll.
func (p *poll) list(ctx context.Context, filter httpapi.Variables) error {
	return eachNode(ctx, p.reader, issuesQuery, threadsPerPage, filter, func(found issue) {
		if p.read[found.IID] {
			return
		}
		p.read[found.IID] = true
		ticket, err := p.reader.ticket(ctx, found)
		if err != nil {
			p.notes[numberOf(found.IID)] = unread
			p.changes.Fail(found.IID, err)
			return
		}
		p.notes[numberOf(found.IID)] = found.UserNotesCount
		sum := digest(ticket)
		if sum != p.last.Seen[found.IID] {
			p.changes.Tickets = append(p.changes.Tickets, ticket)
		}
		if !found.UpdatedAt.Before(p.reader.began.Add(-overlap - time.Second)) {
			p.seen[found.IID] = sum
		}
	})
}

// findDeletions checks the next page of known issues for what moves no timestamp: a deleted note, or a deleted issue.
func (p *poll) findDeletions(ctx context.Context) error {
	var iids, changed []string
	for _, iid := range p.notes.after(p.last.Swept) {
		p.last.Swept = iid
		if !p.read[strconv.Itoa(iid)] {
			iids = append(iids, strconv.Itoa(iid))
		}
	}
	if len(iids) == 0 {
		return nil
	}
	counts := map[string]int{}
	noteCount := func(found issue) { counts[found.IID] = found.UserNotesCount }
	if err := eachNode(ctx, p.reader, countsQuery, pageSize, httpapi.Variables{"iids": iids}, noteCount); err != nil {
		return err
	}
	for _, iid := range iids {
		if count, exists := counts[iid]; !exists {
			delete(p.notes, numberOf(iid))
			p.changes.Gone = append(p.changes.Gone, iid)
		} else if count != p.notes[numberOf(iid)] {
			changed = append(changed, iid)
		}
	}
	if len(changed) == 0 {
		return nil
	}
	return p.list(ctx, httpapi.Variables{"iids": changed})
}

func (p *poll) finish() tracker.Changes {
	next := snapshot{Label: p.last.Label, At: p.reader.began, Seen: p.seen, Notes: p.notes.pack(), Swept: p.last.Swept}
	p.changes.Cursor = next.cursor()
	return p.changes
}

// pullOutline changes with whatever happens to a merge request, also while updated_at stands still.
type pullOutline struct {
	IID, State, UpdatedAt, DiffHeadSha string
	UserNotesCount                     int
	Notes                              connection[note]
}

// PullChanges implements tracker.Host, in one request when nothing has changed.
func (g *GitLab) PullChanges(ctx context.Context, cursor string) (tracker.PullChanges, error) {
	last, warm := parseCursor(cursor)
	if !warm {
		// This clock only bounds what is noted as seen. If it is wrong, some are reported twice.
		last = snapshot{At: time.Now()}
	}
	var changes tracker.PullChanges
	r := g.newReader()
	seen := map[string]uint64{}
	err := eachNode(ctx, r, pullsQuery, threadsPerPage, httpapi.Variables{"since": last.At.Add(-overlap)}, func(found pullOutline) {
		seen[found.IID] = digest(found)
		if seen[found.IID] != last.Seen[found.IID] {
			changes.IDs = append(changes.IDs, found.IID)
		}
	})
	if err != nil {
		return tracker.PullChanges{}, err
	}
	changes.All = !warm || r.began.Before(last.At.Add(-overlap/2))
	changes.Cursor = snapshot{At: r.began, Seen: seen}.cursor()
	return changes, nil
}
