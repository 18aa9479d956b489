package stages

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"threadsmith/internal/lessons"
	"threadsmith/internal/parallel"
	"threadsmith/internal/stats"
	"threadsmith/internal/textfile"
	"threadsmith/markers"
	"threadsmith/tracker"
)

const (
	// rereadAfter is when all threads are read again, which catches what no feed reports, such as a change of roles.
	rereadAfter = time.Hour
)

// archive is what every enrolled ticket has come to. It is kept as a disposable cache.
type archive struct {
	// Settings is a digest of what it was read under.
	Settings          string
	Cursor, PullsFrom string
	Whole             time.Time
	Tickets           map[string]archived
	// Remarks holds the addressed comments of merged pull requests. It outlasts a change of settings.
	Remarks map[string][]remark
	// Unread says why some tickets could not be read, by id.
	Unread map[string]string
}

type archived struct {
	Stats stats.Ticket
	// Observed is what the thread of a finished ticket teaches.
	Observed []lessons.Observation
	// Pull is its pull request, if review comments may have been addressed there.
	Pull string
}

func (p *Project) archiveFile() string { return filepath.Join(p.Dir, "archive.gob") }

func (r *Reader) openArchive() *archive {
	settings := digest(r.Settings(), fmt.Sprint(r.Identity))
	a := &archive{Tickets: map[string]archived{}, Remarks: map[string][]remark{}}
	var saved archive
	if data, err := os.ReadFile(r.archiveFile()); err == nil && gob.NewDecoder(bytes.NewReader(data)).Decode(&saved) == nil {
		maps.Copy(a.Remarks, saved.Remarks)
		if age := time.Since(saved.Whole); saved.Settings == settings && age >= 0 && age < rereadAfter {
			maps.Copy(a.Tickets, saved.Tickets)
			a.Cursor, a.Whole, a.Unread = saved.Cursor, saved.Whole, saved.Unread
		}
	}
	a.Settings, a.PullsFrom = settings, saved.PullsFrom
	return a
}

func (p *Project) saveArchive(a *archive) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(a)
	if err == nil {
		err = textfile.Write(p.archiveFile(), data.Bytes(), 0o600)
	}
	if err != nil {
		p.Log.Warn("the cache was not saved, so the next run reads everything", "error", err)
	}
}

// readArchive reads only the threads that have changed.
func (r *Reader) readArchive(ctx context.Context) (*archive, error) {
	a := r.openArchive()
	changes, err := r.Tracker.Changes(ctx, r.Config.Label, a.Cursor)
	if err != nil {
		return nil, err
	}
	a.Cursor = changes.Cursor
	if changes.Cold {
		a.Tickets, a.Whole, a.Unread = map[string]archived{}, r.Started, nil
	}
	maps.DeleteFunc(a.Unread, func(id, _ string) bool { return changes.Unread[id] != nil })
	changes.ReadEach(ctx, slices.Collect(maps.Keys(a.Unread)), r.Tracker.Ticket)

	entries, failures := make([]*archived, len(changes.Tickets)), make([]error, len(changes.Tickets))
	parallel.Each(len(entries), func(i int) {
		entries[i], failures[i] = r.archived(ctx, changes.Tickets[i])
		changes.Tickets[i] = tracker.Ticket{ID: changes.Tickets[i].ID}
	})
	for i, ticket := range changes.Tickets {
		delete(a.Tickets, ticket.ID)
		if failures[i] != nil {
			changes.Fail(ticket.ID, failures[i])
		} else if entries[i] != nil {
			a.Tickets[ticket.ID] = *entries[i]
		}
	}
	a.Unread = map[string]string{}
	for id, err := range changes.Unread {
		a.Unread[id] = r.Secrets.Redact(err.Error())
	}
	for _, id := range slices.AppendSeq(changes.Gone, maps.Keys(a.Unread)) {
		delete(a.Tickets, id)
	}
	return a, ctx.Err()
}

// archived is nil for a ticket that is not enrolled in this project.
func (r *Reader) archived(ctx context.Context, ticket tracker.Ticket) (*archived, error) {
	// The bridge's own comments are most of a thread, and one look-up spares parsing them once more. After a question, prose counts.
	others := slices.DeleteFunc(slices.Clone(ticket.Comments[:min(len(ticket.Comments), markers.MaxComments)]), func(c tracker.Comment) bool {
		return c.Author.ID == r.Self.ID && !strings.Contains(c.Body, string(markers.Question))
	})
	speakers := markers.Speakers(others, r.Self)
	speakers[r.Self.ID] = true
	c, err := r.fold(ctx, ticket, speakers)
	if err != nil || !c.State.Enrolled() || !r.Policy().Owns(&c.Facts) {
		return nil, err
	}
	events := stats.Events(c.Thread, c.State)
	entry := &archived{Stats: stats.Of(c.State, c.Closed, events)}
	if c.State.Phase == markers.PhaseDone && !c.discreet() {
		entry.Observed, entry.Pull = c.observe(events)
	}
	return entry, nil
}

func (a *archive) ids() []string { return slices.SortedFunc(maps.Keys(a.Tickets), CompareIDs) }

// Stats sums up the project's tickets. unread says why some are left out, by id.
func (p *Project) Stats(ctx context.Context) (summary stats.Summary, unread map[string]string, err error) {
	reader, err := p.NewReader(ctx)
	if err != nil {
		return summary, nil, err
	}
	a, err := reader.readArchive(ctx)
	if err != nil {
		return summary, nil, err
	}
	p.saveArchive(a)
	var tickets []stats.Ticket
	for _, id := range a.ids() {
		tickets = append(tickets, a.Tickets[id].Stats)
	}
	return stats.Sum(tickets), a.Unread, nil
}
