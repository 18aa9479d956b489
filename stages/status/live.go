package status

import (
	"context"
	"fmt"
	"sync"
	"time"

	"threadsmith/internal/digest"
	"threadsmith/internal/lists"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/decide"
)

const (
	// After is how long a job runs, or waits in the queue, before that is worth a comment.
	After = 15 * time.Second
	// editEvery is the least time between two edits while a job runs.
	editEvery = 30 * time.Second
	maxSteps  = 12
)

// Progress is what a running job has done so far. It is safe for concurrent use, and a nil Progress keeps nothing.
type Progress struct {
	mu    sync.Mutex
	steps []string
	usage markers.Usage
}

// Begin notes the next step, in a few words.
func (p *Progress) Begin(step string) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.steps = append(p.steps, step)
}

// Spend notes all that the job has consumed so far.
func (p *Progress) Spend(usage markers.Usage) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.usage = usage
}

// Running is the job that a status comment tells of.
type Running struct {
	Step     decide.Step
	Since    time.Time
	Progress *Progress
	// NextEdit, if set, says when the tracker's quota allows another edit.
	NextEdit func() time.Time
}

func (r Running) report() markers.Report {
	r.Progress.mu.Lock()
	defer r.Progress.mu.Unlock()
	steps := r.Progress.steps[max(len(r.Progress.steps)-maxSteps, 0):]
	lines := lists.Map(steps, markdown.Line)
	if len(lines) > 0 {
		lines[len(lines)-1] += " (now)"
	}
	var spent markdown.Text
	if r.Progress.usage != (markers.Usage{}) {
		spent = markdown.Sprintf("Spent so far: %s.", markdown.Line(r.Progress.usage.String()))
	}
	report := markers.Report{
		Marker: markers.Marker{Kind: markers.Status},
		Gist:   markdown.Text(fmt.Sprintf("%s, since %s.", r.Step.Info().Doing, r.Since.UTC().Format("15:04 MST on 2 January"))),
		Body:   markdown.Paragraphs(markdown.Bullets(lines), spent),
		Next:   "nothing. To stop it, comment `[PAUSE]`, or `[CANCEL]` to stop for good.",
	}
	report.Record.Shows = digest.Of(string(report.Gist), string(report.Body))[:8]
	return report
}

// Follow shows a job on the ticket once it has run for a while, and keeps that current until stop is called.
func (w *Writer) Follow(ctx context.Context, job Running) (stop func()) {
	w.mu.Lock()
	delay := After
	if w.latest.State.Status.Comment != "" {
		// What the comment says is no longer true, and an edit disturbs nobody.
		delay = After / 5
	}
	w.mu.Unlock()
	stopped := make(chan struct{})
	var following sync.WaitGroup
	following.Go(func() {
		shown := ""
		for ; ; delay = editEvery {
			select {
			case <-stopped:
				return
			case <-time.After(delay):
			}
			report := job.report()
			overQuota := shown != "" && job.NextEdit != nil && time.Now().Before(job.NextEdit())
			if report.Record.Shows == shown || overQuota {
				continue
			}
			if err := w.Show(ctx, report); err != nil {
				w.project.Log.Warn("the ticket does not show what is running", "error", err)
				continue
			}
			shown = report.Record.Shows
		}
	})
	return func() {
		close(stopped)
		following.Wait()
	}
}
