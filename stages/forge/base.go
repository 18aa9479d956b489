package forge

import (
	"cmp"
	"context"
	"slices"

	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/evidence"
	"threadsmith/stages/gates"
	"threadsmith/stages/job"
	"threadsmith/stages/setback"
	"threadsmith/stages/ticket"
	"threadsmith/stages/writer"
)

// tryBase runs setup and the preflight gates on the base, before any model is paid.
func (f *forger) tryBase(ctx context.Context, t writer.Task) error {
	red, err := redPreflight(ctx, f.writer)
	if err != nil || red == nil {
		return err
	}
	gist := redOnBaseAlready(f.writer, *red)
	if f.branch.tip != "" {
		return setback.Blocked(gist, "fix the base, then "+markers.ThenResume, evidence.Logs(*red)...)
	}
	return f.blockOnBase(ctx, t, *red, gist, "fix the base, and the work starts by itself. `[RESUME]` tries again at once.")
}

// redPreflight returns the preflight gate that is red on the base, or nil.
func redPreflight(ctx context.Context, w *writer.Writer) (*gates.Check, error) {
	setup, err := w.Gates.Prepare(ctx, w.Base.Tip)
	if err != nil {
		return nil, err
	}
	if setup.Result == gates.Failed {
		gist := markdown.Sprintf("Setup fails on %s, so no agent was started.", markdown.Code(w.Base.Branch))
		return nil, setback.Failed(gist, evidence.Logs(setup)...)
	}
	check, err := w.Gates.Preflight(ctx)
	if err != nil {
		return nil, err
	}
	if check.Result != gates.Failed {
		return nil, w.Gates.WarmCache(ctx)
	}
	return &check, nil
}

func redOnBaseAlready(w *writer.Writer, gate gates.Check) markdown.Text {
	const form = "The gate %s is red on %s already, so no agent was started."
	return markdown.Sprintf(form, markdown.Code(gate.Name), markdown.Code(w.Base.Branch))
}

// mayWaitForBase is false once a person has been told of a red base and has had the work go on all the same.
// It is also false for a branch that exists, which a mended base would not change.
func (f *forger) mayWaitForBase() bool {
	t := f.writer.Ticket
	if f.branch.tip != "" || t.State.WaitsForBase() {
		return f.branch.tip == ""
	}
	for _, event := range slices.Backward(t.History.Events) {
		if event.Record.RedBase != "" {
			return false
		}
		if event.Report.Kind == markers.Forged || event.Comment.ID == f.writer.FirstPlan() {
			break
		}
	}
	return true
}

func (f *forger) awaitBase(ctx context.Context, t writer.Task, gate gates.Check) error {
	const form = "The gate %s is red on the base %s too, so no agent was asked to repair it."
	const next = "fix the base, and the work goes on by itself. `[RESUME]` goes on at once, and reports the gate as red."
	return f.blockOnBase(ctx, t, gate, markdown.Sprintf(form, markdown.Code(gate.Name), markdown.Code(f.writer.Base.Branch)), next)
}

// blockOnBase reports a red base, but only once.
func (f *forger) blockOnBase(ctx context.Context, t writer.Task, gate gates.Check, gist, next markdown.Text) error {
	w := f.writer
	if w.Ticket.State.WaitsForBase() {
		return cmp.Or(f.markAsTried(ctx, t), job.ErrStillRed)
	}
	block := setback.Blocked(gist, next, evidence.Logs(gate)...)
	block.Report.Record.RedBase = markers.ShortCommit(w.Base.Tip)
	block.Report.Record.OnBase = w.Base.Branch
	return block
}

// markAsTried tells every machine, by a trailer on the kept commit, that the gate is red on this tip as well.
func (f *forger) markAsTried(ctx context.Context, t writer.Task) error {
	w := f.writer
	kept, err := w.KeptFor(ctx, t)
	if err != nil {
		return err
	}
	if kept == nil {
		kept = new(w.UnpublishedCommit(writer.Change{Tree: w.Base.Tip + "^{tree}"}, w.Parents(t)))
	}
	kept.Trailers = append(kept.Trailers, workspace.Trailer{Key: ticket.RedBaseTrailer, Value: w.Base.Tip})
	kept.Unsigned = true
	id, err := w.Mirror.Commit(ctx, *kept)
	if err != nil {
		return err
	}
	return w.Mirror.Keep(ctx, w.Ticket.ID, id)
}
