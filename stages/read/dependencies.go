package read

import (
	"context"
	"errors"
	"slices"

	"threadsmith/markers"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// maxWalk bounds the tickets that the search for a cycle visits.
const maxWalk = 200

// Offer lets dependencies be looked up in a ticket that this pass has read anyway.
func (r *Reader) Offer(f *ticket.Facts) { r.others.set(f.ID, new(*f)) }

// other returns the facts of the ticket that a number, key or URL names, without what surrounds it.
func (r *Reader) other(ctx context.Context, ref string) (*ticket.Facts, error) {
	id, ok := r.project.Tracker.TicketID(ref)
	if !ok {
		return nil, tracker.ErrNotFound
	}
	return r.others.get(id, func() (*ticket.Facts, error) {
		source, err := r.project.Tracker.Ticket(ctx, id)
		if err != nil {
			return nil, err
		}
		return r.Facts(ctx, source)
	})
}

func (r *Reader) addParts(ctx context.Context, f *ticket.Facts) error {
	for _, ref := range f.State.Parts {
		part, err := r.locate(ctx, r, ref)
		switch {
		case errors.Is(err, tracker.ErrNotFound):
		case errors.Is(err, errElsewhere) && (isStopped(f) || f.State.Approval == nil):
			f.LacksPart = true
		case err != nil:
			return err
		default:
			f.Parts = append(f.Parts, r.progressOf(f, part))
		}
	}
	return nil
}

// dropsCancelledParts reports whether a split ticket can be done without them. It cannot be done without any part at all.
func dropsCancelledParts(f *ticket.Facts) bool {
	someIsKept := slices.ContainsFunc(f.Parts, func(part ticket.PartProgress) bool { return !part.IsDropped() })
	return f.State.Phase == markers.PhaseSplit && someIsKept && !f.State.IsFormat1()
}

// isStopped is true for a ticket that can do without a project which cannot be read. Nothing starts on it in any case,
// and its stop must still reach its other parts.
func isStopped(f *ticket.Facts) bool { return f.State.Cancelled || f.State.Paused }

func (r *Reader) addDependencies(ctx context.Context, f *ticket.Facts) (err error) {
	for _, ref := range f.State.WaitsFor() {
		other, err := r.locate(ctx, r, ref)
		switch {
		case errors.Is(err, tracker.ErrNotFound):
			f.Awaited = append(f.Awaited, ticket.Dependency{ID: ref, Stuck: r.explainStuck(ref, ticket.StuckMissing)})
		case errors.Is(err, errElsewhere) && isStopped(f):
			f.Awaited = append(f.Awaited, ticket.Dependency{ID: ref})
		case err != nil:
			return err
		case other.facts.State.Cancelled && dropsCancelledParts(f):
		case !other.facts.Finished():
			why, err := other.reader.whyStuck(ctx, other.facts)
			if err != nil && other.reader != r {
				return unreadable(other.ref, err)
			}
			if err != nil {
				return err
			}
			f.Awaited = append(f.Awaited, ticket.Dependency{ID: other.ref, Stuck: r.explainStuck(other.ref, why)})
		}
	}
	if len(f.Awaited) > 0 {
		f.Cycle, err = r.cycle(ctx, []string{f.ID}, located{reader: r, facts: f}, map[string]bool{})
	}
	return err
}

// whyStuck says why an unfinished ticket will not finish by itself. It is empty if the ticket may yet finish.
func (r *Reader) whyStuck(ctx context.Context, f *ticket.Facts) (ticket.StuckReason, error) {
	switch {
	case f.State.Cancelled:
		return ticket.StuckCancelled, nil
	case !f.Closed || f.State.Phase == markers.PhaseSplit || !f.RoutedTo(r.project.Config.Name):
		return "", nil
	case f.State.Pull.ID != "":
		// A merge closes a ticket before the bridge can say that it is done.
		pull, err := r.project.Host.Pull(ctx, f.State.Pull.ID)
		if pull.State == tracker.PullMerged || err != nil && !errors.Is(err, tracker.ErrNotFound) {
			return "", err
		}
	}
	return ticket.StuckClosed, nil
}

// cycle extends a trail of waiting tickets until it returns to its start, if it can.
// It does not go on through a project that cannot be read, since all that rests on a cycle is a note.
func (r *Reader) cycle(ctx context.Context, trail []string, last located, visited map[string]bool) ([]string, error) {
	for _, ref := range last.facts.State.WaitsFor() {
		other, err := r.locate(ctx, last.reader, ref)
		switch {
		case errors.Is(err, tracker.ErrNotFound), errors.Is(err, errElsewhere):
			continue
		case err != nil:
			return nil, err
		case other.ref == trail[0]:
			return append(slices.Clone(trail), other.ref), nil
		case visited[other.ref] || len(visited) >= maxWalk || other.facts.Finished():
			continue
		}
		visited[other.ref] = true
		if found, err := r.cycle(ctx, append(trail, other.ref), other, visited); found != nil || err != nil {
			return found, err
		}
	}
	return nil, nil
}
