package learn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"threadsmith/internal/digest"
	"threadsmith/internal/feed"
	"threadsmith/internal/lessons"
	"threadsmith/internal/lists"
	"threadsmith/internal/parallel"
	"threadsmith/internal/stats"
	"threadsmith/markers"
	"threadsmith/stages/project"
	"threadsmith/stages/read"
	"threadsmith/tracker"
)

// archive is what every enrolled ticket has come to. It is kept as a disposable cache.
type archive struct {
	// Settings is a digest of what it was read under.
	Settings string
	Position feed.Position
	Tickets  map[string]*archived
	// Remarks holds the addressed comments of merged pull requests. It outlasts a change of settings.
	Remarks map[string][]remark
	// Unread says why some tickets could not be read, by id.
	Unread map[string]string
}

type archived struct {
	Stats stats.Ticket
	// Observed is what the thread of a finished ticket teaches.
	Observed []lessons.Observation
	// Decided is what has been settled on it, finished or not.
	Decided []decided
	// Pull is its pull request, if review comments may have been addressed there.
	Pull string
}

func archiveFile(p *project.Project) string { return filepath.Join(p.Dir, "archive.gob.gz") }

// loadArchive keeps of the cache what is still of use.
func loadArchive(p *project.Project, reader *read.Reader) *archive {
	a := &archive{
		Settings: digest.Of(p.Settings(), fmt.Sprint(reader.Identity)),
		Tickets:  map[string]*archived{},
		Remarks:  map[string][]remark{},
	}
	saved, err := feed.Load[archive](archiveFile(p))
	if err != nil {
		return a
	}
	maps.Copy(a.Remarks, saved.Remarks)
	a.Position.Pulls = saved.Position.Pulls
	if saved.Settings == a.Settings && !saved.Position.Expired(reader.Started) {
		maps.Copy(a.Tickets, saved.Tickets)
		a.Position = saved.Position
		a.Unread = saved.Unread
	}
	return a
}

func (a *archive) save(p *project.Project) {
	if err := feed.Save(archiveFile(p), a); err != nil {
		p.Log.Warn("the cache was not saved, so the next run reads everything", "error", err)
	}
}

// readArchive reads only the threads that have changed, or that could not be read before.
func readArchive(ctx context.Context, p *project.Project) (*archive, *read.Reader, error) {
	reader, err := read.New(ctx, p)
	if err != nil {
		return nil, nil, err
	}
	a := loadArchive(p, reader)
	changes, err := p.Tracker.Changes(ctx, p.Config.Label, a.Position.Tickets)
	if err != nil {
		return nil, nil, err
	}
	a.Position.Tickets = changes.Cursor
	if changes.Cold {
		a.Position.Reconciled = reader.Started
		clear(a.Tickets)
		clear(a.Unread)
	}
	retry := map[string]bool{}
	for id := range a.Unread {
		if changes.Unread[id] == nil {
			retry[id] = true
		}
	}
	a.apply(p, feed.Digest(ctx, p.Tracker, changes, retry, func(ctx context.Context, source tracker.Ticket) (*archived, error) {
		return summarize(ctx, p, reader, source)
	}))
	return a, reader, ctx.Err()
}

func (a *archive) apply(p *project.Project, batch feed.Batch[*archived]) {
	maps.Copy(a.Tickets, batch.Digests)
	maps.DeleteFunc(a.Tickets, func(id string, entry *archived) bool { return entry == nil || batch.Unread[id] != nil })
	for _, id := range batch.Gone {
		delete(a.Tickets, id)
	}
	a.Unread = map[string]string{}
	for id, err := range batch.Unread {
		a.Unread[id] = p.Secrets.Redact(err.Error())
	}
}

// summarize is nil for a ticket that is not enrolled in this project.
func summarize(ctx context.Context, p *project.Project, reader *read.Reader, source tracker.Ticket) (*archived, error) {
	t, err := reader.Fold(ctx, source)
	if err != nil || !t.State.Enrolled() || !p.Policy().Owns(&t.Facts) {
		return nil, err
	}
	entry := &archived{Stats: stats.Of(t.History, t.Closed)}
	if t.Confidential() {
		return entry, nil
	}
	for _, found := range observeDecisions(t) {
		// Secrets are masked first, since clipping could leave half of one.
		found.Decision.Text = p.Secrets.Redact(found.Decision.Text)
		found.Decision.Why = p.Secrets.Redact(found.Decision.Why)
		found.Decision = found.Decision.Clipped()
		entry.Decided = append(entry.Decided, found)
	}
	if t.State.Phase != markers.PhaseDone {
		return entry, nil
	}
	entry.Observed = observeThread(t)
	if mayHaveRemarks(t.History.Events) {
		entry.Pull = t.State.Pull.ID
	}
	return entry, nil
}

func (a *archive) ids() []string { return slices.SortedFunc(maps.Keys(a.Tickets), markers.CompareIDs) }

// readRemarks fetches the feedback on some tickets' pull requests once, and again only when the host names one as changed.
func (a *archive) readRemarks(ctx context.Context, p *project.Project, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	changes, err := p.Host.PullChanges(ctx, a.Position.Pulls)
	if err != nil {
		return err
	}
	for _, pull := range changes.IDs {
		delete(a.Remarks, pull)
	}
	a.Position.Pulls = changes.Cursor
	ids = lists.Keep(ids, func(id string) bool {
		_, known := a.Remarks[a.Tickets[id].Pull]
		return !known
	})
	remarks := make([][]remark, len(ids))
	failures := make([]error, len(ids))
	parallel.Each(len(ids), func(i int) {
		feedback, err := p.Host.Feedback(ctx, a.Tickets[ids[i]].Pull)
		remarks[i] = addressedRemarks(feedback)
		failures[i] = err
	})
	for i, id := range ids {
		if failures[i] == nil || errors.Is(failures[i], tracker.ErrNotFound) {
			a.Remarks[a.Tickets[id].Pull] = remarks[i]
		} else {
			a.Unread[id] = p.Secrets.Redact(failures[i].Error())
		}
	}
	return ctx.Err()
}
