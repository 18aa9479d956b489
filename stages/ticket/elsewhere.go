package ticket

import "threadsmith/markers"

// WatchedElsewhere lists the tickets of other projects whose next change may matter to this one, which is in home.
func (f *Facts) WatchedElsewhere(home string) (refs []markers.Ref) {
	add := func(written string) {
		if ref := markers.ParseRef(written); ref.Leaves(home) {
			refs = append(refs, ref)
		}
	}
	for _, part := range f.Parts {
		if !part.Finished && (!part.IsDropped() || !f.State.Cancelled) {
			add(part.ID)
		}
	}
	if f.State.Cancelled {
		return refs
	}
	for _, dependency := range f.Awaited {
		add(dependency.ID)
	}
	for _, ref := range f.Cycle {
		add(ref)
	}
	return refs
}
