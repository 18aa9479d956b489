package read

import (
	"context"
	"errors"
	"fmt"

	"threadsmith/markers"
	"threadsmith/stages/project"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// errElsewhere is wrapped by the error for a ticket of another project that could not be read.
var errElsewhere = errors.New("cannot read")

// located is a ticket of any project, without what surrounds it.
type located struct {
	// reader is that of its own project, under whose approvers it was folded.
	reader *Reader
	facts  *ticket.Facts
	// ref names it in the project that the pass is over.
	ref string
}

// locate finds the ticket that is named in the project of another Reader of this pass, or of this one.
func (r *Reader) locate(ctx context.Context, writtenIn *Reader, written string) (found located, err error) {
	home := r.project.Config.Name
	ref := markers.ParseRef(written).Moved(writtenIn.project.Config.Name, home)
	if ref.Project == "" {
		found.reader = r
		found.facts, err = r.other(ctx, ref.ID)
	} else {
		found, err = r.locateElsewhere(ctx, ref)
	}
	if err != nil {
		return located{}, err
	}
	found.ref = markers.Ref{ID: found.facts.ID}.Moved(found.reader.project.Config.Name, home).String()
	return found, nil
}

// locateElsewhere wraps tracker.ErrNotFound only if the ticket or its project surely does not exist.
func (r *Reader) locateElsewhere(ctx context.Context, ref markers.Ref) (located, error) {
	p, err := r.project.Other(ref.Project)
	if errors.Is(err, project.ErrUnknown) {
		return located{}, fmt.Errorf("%w: %w", tracker.ErrNotFound, err)
	}
	if err != nil {
		return located{}, unreadable(ref.String(), err)
	}
	reader, err := r.elsewhere.get(p.Config.Name, func() (*Reader, error) { return New(ctx, p) })
	if err != nil {
		return located{}, unreadable(ref.String(), err)
	}
	facts, err := reader.other(ctx, ref.ID)
	if errors.Is(err, tracker.ErrNotFound) {
		// A service gives the same answer for what a token may not see, so the project must still be there.
		if _, err := p.Readers(ctx); err != nil {
			return located{}, unreadable(ref.String(), err)
		}
		return located{}, err
	}
	if err != nil {
		return located{}, unreadable(ref.String(), err)
	}
	return located{reader: reader, facts: facts}, nil
}

// unreadable does not wrap its cause. That must neither read as a ticket being gone, nor be posted here as a refusal.
func unreadable(ref string, cause error) error {
	return fmt.Errorf("%w %s: %s", errElsewhere, ref, cause.Error())
}

// progressOf describes one of a ticket's parts.
func (r *Reader) progressOf(parent *ticket.Facts, part located) ticket.PartProgress {
	f := part.facts
	progress := ticket.PartProgress{
		ID: part.ref, State: f.State.Name(), Finished: f.Finished(), Plan: f.Part.Plan,
		PausedByParent: f.State.PausedByParent, Carried: f.State.Carried,
	}
	if part.reader != r {
		progress.Parent = markers.Ref{Project: r.project.Config.Name, ID: parent.ID}.String()
		_, isRelated := r.project.Config.RelatedName(part.reader.project.Config.Name)
		// An approver here can write a [SPLIT] that lists any ticket, so the part must name its parent too.
		progress.Detached = !isRelated || f.State.Parent != progress.Parent
	}
	return progress
}

// explainStuck gives the reason that may be told here. Of a project that is not related, it does not tell which tickets exist.
func (r *Reader) explainStuck(written string, why ticket.StuckReason) ticket.StuckReason {
	ref := markers.ParseRef(written)
	if why == "" || !ref.Leaves(r.project.Config.Name) {
		return why
	}
	if _, isRelated := r.project.Config.RelatedName(ref.Project); isRelated {
		return why
	}
	if _, err := r.project.Other(ref.Project); errors.Is(err, project.ErrUnknown) {
		return ticket.StuckInNoProject
	}
	return ticket.StuckUndisclosed
}
