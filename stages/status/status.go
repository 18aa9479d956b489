// Package status shows people what the bridge is doing on a ticket, without a notification for each step.
// A Writer (status.go) keeps the ticket's one [STATUS] comment, and reacts to the comments that were heard.
// live.go renews that comment while a job runs. Package decide says what it shows at any other time.
package status

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"threadsmith/markers"
	"threadsmith/stages/project"
	"threadsmith/stages/read"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// Writer is for one turn on one ticket. It needs no lease, since nothing that it writes grants anything.
// It is safe for concurrent use, and must be closed.
type Writer struct {
	project *project.Project

	// writing is held from the look at the thread to the end of a write, so that one turn never posts two comments.
	writing sync.Mutex

	mu sync.Mutex
	// latest is the newest reading of the ticket.
	latest    *ticket.Whole
	reacted   map[string]bool
	reactions sync.WaitGroup
}

// NewWriter returns a Writer that must See the ticket before it writes.
func NewWriter(p *project.Project) *Writer { return &Writer{project: p, reacted: map[string]bool{}} }

// Close waits for the reactions that are under way.
func (w *Writer) Close() { w.reactions.Wait() }

// See takes a fresh reading of the ticket, and reacts in the background to what is newly heard in it.
func (w *Writer) See(ctx context.Context, t *ticket.Whole) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.latest = t
	reactor, canReact := w.project.Tracker.(tracker.Reactor)
	if !canReact || !t.RoutedTo(w.project.Config.Name) {
		return
	}
	for _, comment := range newlyHeard(t) {
		if w.reacted[comment] {
			continue
		}
		w.reacted[comment] = true
		w.reactions.Go(func() {
			if err := reactor.React(ctx, t.ID, comment); err != nil && ctx.Err() == nil {
				w.project.Log.Warn("a comment got no reaction", "ticket", t.ID, "error", err)
			}
		})
	}
}

// newlyHeard lists the newest few comments of approvers that counted, and that no report has read yet.
func newlyHeard(t *ticket.Whole) []string {
	const most = 5
	var heard []string
	for _, event := range slices.Backward(t.History.Events) {
		id := event.Comment.ID
		if event.Written.Record != nil && event.IsReport && event.Report.Kind != markers.Status || len(heard) == most {
			break
		}
		isTalk := slices.ContainsFunc(t.State.Talk, func(said markers.Origin) bool { return said.Comment == id })
		if isTalk || len(event.Decisions) > 0 {
			heard = append(heard, id)
		}
	}
	return heard
}

// Show makes the status comment say what a report does, and posts that comment if there is none.
// It adds any quiet runs to those that the comment records already.
func (w *Writer) Show(ctx context.Context, report markers.Report, quiet ...markers.QuietRun) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	w.mu.Lock()
	id := w.latest.ID
	w.mu.Unlock()
	// Another turn may have written since the last look, and its record must not be lost.
	reader, err := read.WithRecentRoles(ctx, w.project)
	if err != nil {
		return err
	}
	t, err := reader.Thread(ctx, id)
	if err != nil {
		return err
	}
	if t.State.Status.Shows == report.Record.Shows && len(quiet) == 0 {
		return nil
	}
	report.Record.Quiet = slices.Concat(t.State.Status.Quiet, quiet)
	for _, run := range report.Record.Quiet {
		report.Record.Usage = report.Record.Usage.Plus(run.Usage)
	}
	report.Record.Labelled = t.Thread.Labelled
	report.Record.RestOn(t.State)
	body, err := report.Render(w.project.Tracker.Traits())
	if err == nil {
		err = w.write(ctx, t, w.project.Secrets.Redact(body))
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", report.Marker, err)
	}
	return nil
}

func (w *Writer) write(ctx context.Context, t *ticket.Whole, body string) error {
	if comment := t.State.Status.Comment; comment != "" {
		if err := w.project.Tracker.Edit(ctx, t.ID, comment, body); !errors.Is(err, tracker.ErrNotFound) {
			return err
		}
	}
	return w.project.Tracker.Post(ctx, t.ID, body)
}
