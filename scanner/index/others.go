package index

import (
	"maps"
	"slices"
	"strings"
	"time"

	"threadsmith/internal/lists"
	"threadsmith/markers"
)

// A ticket that waits for one of another project learns of changes from that project's index, at no cost in requests.
// That index remembers when it heard of each, since another process may have read its feeds in between.

// heardFor is how long that is remembered. It must outlast the time after which every ticket is read again in any case.
const heardFor = 2 * time.Hour

// AwaitedProjects names the other projects that are waited for by the tickets which were last read before a time.
func (x *Index) AwaitedProjects(before time.Time) (names []string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for id, refs := range x.elsewhere {
		if x.tickets[id].facts.ReadAt.Before(before) {
			names = append(names, lists.Map(refs, func(ref markers.Ref) string { return strings.ToLower(ref.Project) })...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// CatchUp asks for a Reread of the tickets that wait for one which has changed in another index, and reports whether there are any.
func (x *Index) CatchUp(other *Index) bool {
	return x.rereadAwaiting(other.Project.Config.Name, func(id string) time.Time {
		id = other.Project.OwnTicket(id)
		other.mu.Lock()
		defer other.mu.Unlock()
		return other.heard[id]
	})
}

// Doubt is CatchUp for a project whose index cannot be had, so that any of its tickets may have changed.
func (x *Index) Doubt(project string) {
	now := time.Now()
	x.rereadAwaiting(project, func(string) time.Time { return now })
}

func (x *Index) rereadAwaiting(project string, changedAt func(id string) time.Time) (found bool) {
	// Two indexes can wait for each other, so this one is not locked while the other is asked.
	x.mu.Lock()
	elsewhere := maps.Clone(x.elsewhere)
	x.mu.Unlock()
	for id, refs := range elsewhere {
		for _, ref := range refs {
			if !ref.Leaves(project) {
				found = x.rereadIfOlder(id, changedAt(ref.ID)) || found
			}
		}
	}
	return found
}

// rereadIfOlder asks only once for each change, however long the reading takes and whether or not it succeeds.
func (x *Index) rereadIfOlder(id string, changed time.Time) (asked bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	known, isKnown := x.tickets[id]
	// A change that lies ahead was heard before the clock was set back, and no reading would ever be newer.
	if !isKnown || !changed.After(known.facts.ReadAt) || !changed.After(known.doubted) || changed.After(time.Now()) {
		return false
	}
	known.doubted = time.Now()
	x.tickets[id] = known
	x.stale[id] = true
	x.askForReread()
	return true
}

// The methods from here on expect the caller to hold mu.

// noteHeard is for the indexes of other projects.
func (x *Index) noteHeard(id string) {
	if x.Project.HasOthers() {
		x.heard[id] = time.Now()
	}
}

func (x *Index) forgetOldChanges() {
	maps.DeleteFunc(x.heard, func(_ string, at time.Time) bool { return time.Since(at) > heardFor })
}
