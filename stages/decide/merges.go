package decide

import (
	"path"
	"slices"

	"threadsmith/internal/lists"
	"threadsmith/internal/scope"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/ticket"
)

const (
	// mergesShown is how many merges a status comment names. They are the oldest, so however many more change a file that
	// every ticket touches, each ticket's comment is edited only a few times.
	mergesShown = 5
	// mergesCompared bounds the merges that are compared with one path of a plan, which matters for a glob such as **/*.sql.
	mergesCompared = 500
)

// Merges finds a project's merged tickets by the paths that they changed, so that no ticket is compared with all the others.
// The zero value has none. It is never changed once it is made.
type Merges struct {
	// within lists under each file and folder the merges that changed something in it, and rooted lists only those whose
	// path or glob starts exactly there. Each list is oldest first.
	within, rooted map[string][]*ticket.Facts
}

// NewMerges takes the tickets for which IsMerge holds, and sorts them.
func NewMerges(merged []*ticket.Facts) Merges {
	slices.SortFunc(merged, byMerge)
	m := Merges{within: map[string][]*ticket.Facts{}, rooted: map[string][]*ticket.Facts{}}
	for _, f := range merged {
		add := func(to map[string][]*ticket.Facts, key string) {
			if listed := to[key]; len(listed) == 0 || listed[len(listed)-1] != f {
				to[key] = append(listed, f)
			}
		}
		for _, changed := range f.Touches() {
			root := rootOf(changed)
			add(m.rooted, root)
			add(m.within, root)
			for _, folder := range foldersOf(root) {
				add(m.within, folder)
			}
		}
	}
	return m
}

func byMerge(a, b *ticket.Facts) int {
	if order := a.MergedAt().Compare(b.MergedAt()); order != 0 {
		return order
	}
	return markers.CompareIDs(a.ID, b.ID)
}

func rootOf(pattern string) string { return path.Clean("/" + scope.Root(pattern)) }

// foldersOf lists those above an absolute path.
func foldersOf(name string) (folders []string) {
	for name != "/" {
		name = path.Dir(name)
		folders = append(folders, name)
	}
	return folders
}

// Overlap is a merge that changed files which another ticket touches.
type Overlap struct {
	Ticket string
	Files  []string
}

// First returns the oldest merges that the ticket's plan or pull request did not know of, and that changed its files.
func (m Merges) First(f *ticket.Facts, most int) []Overlap {
	found := m.overlapping(f, most, func(later []*ticket.Facts) []*ticket.Facts { return lists.First(later, mergesCompared) })
	return describeOverlaps(f, lists.First(found, most))
}

// Last is First for the newest, which are still given oldest first.
func (m Merges) Last(f *ticket.Facts, most int) []Overlap {
	found := m.overlapping(f, most, func(later []*ticket.Facts) []*ticket.Facts {
		newest := slices.Clone(later[max(len(later)-mergesCompared, 0):])
		slices.Reverse(newest)
		return newest
	})
	return describeOverlaps(f, found[max(len(found)-most, 0):])
}

// overlapping takes up to most merges from each list that bears on the ticket, in the order that choose puts them.
func (m Merges) overlapping(f *ticket.Facts, most int, choose func(later []*ticket.Facts) []*ticket.Facts) (found []*ticket.Facts) {
	if len(m.within) == 0 {
		return nil
	}
	since := f.SawBaseAt()
	search := func(pattern string, listed []*ticket.Facts) {
		start, _ := slices.BinarySearchFunc(listed, since, func(merged *ticket.Facts, since ticket.Moment) int {
			return merged.MergedAt().Compare(since)
		})
		taken := 0
		for _, merged := range choose(listed[start:]) {
			meets := func(changed string) bool { return sharedPath(pattern, changed) != "" }
			if merged.ID != f.ID && merged.ApprovedBase() == f.ApprovedBase() && slices.ContainsFunc(merged.Touches(), meets) {
				found = append(found, merged)
				taken++
			}
			if taken == most {
				return
			}
		}
	}
	for _, pattern := range f.Touches() {
		root := rootOf(pattern)
		search(pattern, m.within[root])
		for _, folder := range foldersOf(root) {
			search(pattern, m.rooted[folder])
		}
	}
	slices.SortFunc(found, byMerge)
	return slices.Compact(found)
}

// sharedPath returns the narrower of two paths or globs that meet, and is empty if they do not.
func sharedPath(ours, theirs string) string {
	switch {
	case scope.Match(ours, theirs):
		return theirs
	case scope.Match(theirs, ours), scope.IsGlob(ours) && scope.IsGlob(theirs) && scope.Overlap(ours, theirs):
		return ours
	}
	return ""
}

func describeOverlaps(f *ticket.Facts, merges []*ticket.Facts) []Overlap {
	return lists.Map(merges, func(merged *ticket.Facts) Overlap {
		var files []string
		for _, ours := range f.Touches() {
			for _, theirs := range merged.Touches() {
				if shared := sharedPath(ours, theirs); shared != "" {
					files = append(files, shared)
				}
			}
		}
		slices.Sort(files)
		return Overlap{Ticket: merged.ID, Files: slices.Compact(files)}
	})
}

// mergesMeanwhile is what the status comment says of them. It is empty unless a plan waits or a pull request is open.
func mergesMeanwhile(f *ticket.Facts, merges Merges) markdown.Text {
	var work markdown.Text
	switch phase := f.State.Phase; {
	case f.Closed || f.State.Cancelled:
		return ""
	case phase == markers.PhasePlanned, phase == markers.PhaseApproved:
		work = "plan"
	case phase == markers.PhaseForged && f.Pull.IsOpen():
		work = "pull request"
	default:
		return ""
	}
	overlaps := merges.First(f, mergesShown+1)
	if len(overlaps) == 0 {
		return ""
	}
	lines := lists.Map(lists.First(overlaps, mergesShown), func(overlap Overlap) markdown.Text {
		return markdown.Sprintf("%s changed %s", markdown.TicketRef(overlap.Ticket), markdown.Codes(overlap.Files))
	})
	if len(overlaps) > mergesShown {
		lines = append(lines, "and later merges changed them too")
	}
	opening := markdown.Sprintf("Since this %s was written, other work has been merged into its files. The next agent here is told.", work)
	return markdown.Paragraphs(opening, markdown.Bullets(lines))
}
