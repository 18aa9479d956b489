package stages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/tracker"
)

// stage does one job and returns its report.
type stage func(context.Context, *job) (markers.Report, error)

func stageOf(step Step) stage {
	return map[Step]stage{Plan: plan, Answer: answer, Forge: forge, Review: review, Repair: repair, Address: address, Split: split, Rejudge: rejudge}[step]
}

// setback ends a job with a report that says why.
type setback struct{ markers.Report }

func (s *setback) Error() string { return string(s.Gist) }

// failed is for what another try may cure. Its Next line depends on how many are left.
func failed(gist markdown.Text, passages ...markers.Passage) error {
	return &setback{markers.Report{Marker: markers.Marker{Kind: markers.Failed}, Gist: gist, Passages: passages}}
}

// blocked is for what only a person can cure.
func blocked(gist, next markdown.Text, passages ...markers.Passage) error {
	return &setback{markers.Report{Marker: markers.Marker{Kind: markers.Blocked}, Gist: gist, Next: next, Passages: passages}}
}

// staleError ends a job whose grounds have changed. Nothing of it is published.
type staleError struct{ why string }

func (e *staleError) Error() string { return e.why }

func (t *turn) perform(ctx context.Context, c *Case, action Action) error {
	t.Log.Info(string(action.Step), "ticket", c.ID, "why", action.Why)
	do := stageOf(action.Step)
	if do == nil {
		return t.post(ctx, c, c, action.Report, Deed{Step: action.Step})
	}
	j := t.newJob(c, action)
	defer j.close()
	report, err := j.run(ctx, do)
	deed := Deed{Step: action.Step}
	if errors.Is(err, tracker.ErrRefused) {
		err = failed(md("A request was refused: %s", markdown.Line(t.Secrets.Redact(err.Error()))))
	}
	if back, ok := errors.AsType[*setback](err); ok {
		report, deed.Failed, err = back.Report, true, nil
	}
	if err == nil {
		err = j.confirm(ctx)
	}
	if stale, ok := errors.AsType[*staleError](err); ok {
		t.Log.Info("stopped; nothing was published", "ticket", c.ID, "why", stale.why)
		return j.mourn(ctx)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", action.Step, err)
	}
	if report.Marker.Kind == markers.Failed {
		// A round that fails has no review to count it.
		report.Next, report.Record.Repair = afterFailure(j.confirmed.State.Failures+1), action.Step == Repair
	}
	deed.Took = time.Since(j.started)
	if action.Step.RunsAgent() {
		report.Record.Took = deed.Took
	}
	return t.post(ctx, c, j.confirmed, report, deed)
}

func afterFailure(failures int) markdown.Text {
	if failures >= markers.MaxFailures {
		return md("this was failure %s in a row, so the ticket is blocked. Fix the cause and "+thenResume, markdown.Text(strconv.Itoa(failures)))
	}
	return markdown.Text(fmt.Sprintf("nothing; a later scan tries again (failure %d of %d). `[RESUME]` tries at once.", failures, markers.MaxFailures))
}

// placeRecord ties a record to the comments that a run had read, and to the state that it has just seen.
func placeRecord(report *markers.Report, read []tracker.Comment, now markers.State) {
	record := &report.Record
	record.Read = markers.ReadNothing
	if len(read) > 0 {
		newest := read[len(read)-1]
		record.Read = newest.ID
		if _, err := strconv.ParseUint(newest.ID, 10, 64); err != nil {
			record.ReadAt = newest.Created
		}
	}
	record.Key = cmp.Or(record.Key, strings.ToLower(string(report.Marker.Kind))+"-"+now.Turn)
}

// post publishes the report of a step, with all that was spent on it.
func (t *turn) post(ctx context.Context, read, now *Case, report markers.Report, deed Deed) error {
	placeRecord(&report, read.Ticket.Comments, now.State)
	report.Record.Usage = t.memo.Usage
	t.memo.posting(report.Record.Key)
	if err := t.publish(ctx, read.ID, report); err != nil {
		return err
	}
	t.did(deed, report)
	return nil
}

func (t *turn) did(deed Deed, report markers.Report) {
	deed.Marker, deed.Gist, deed.Usage = report.Marker.String(), t.Secrets.Redact(string(report.Gist)), t.memo.Usage
	t.Did = append(t.Did, deed)
	t.memo.posted()
}

// publish is the one way that a report reaches a ticket.
func (t *turn) publish(ctx context.Context, id string, report markers.Report) error {
	body, err := report.Render(t.Tracker.Traits())
	if err == nil {
		err = t.lease.Confirm(ctx)
	}
	if err == nil {
		err = t.Tracker.Post(ctx, id, t.Secrets.Redact(body))
	}
	if err != nil {
		return fmt.Errorf("post %s: %w", report.Marker, err)
	}
	return nil
}
