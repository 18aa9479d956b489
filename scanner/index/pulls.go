package index

import (
	"context"
	"slices"
	"time"

	"threadsmith/internal/parallel"
	"threadsmith/stages/read"
	"threadsmith/stages/ticket"
)

// No feed reports what happens to a pull request's checks and base, so the index has to ask, and does so sparingly.
const (
	// recheckAfter is the age at which an open pull request is read again, since CI may be rerun and a base may move.
	recheckAfter = 5 * time.Minute
	// recheckPace is the average time between two such reads, however many pull requests are open.
	recheckPace = 6 * time.Second
)

// pickRechecks returns the tickets whose pull requests are read again although no feed has named them. That is every
// one if the host cannot say which have changed. Otherwise it is the oldest, as many as the time since the last allows.
func pickRechecks(tickets []*ticket.Facts, all bool, last, now time.Time) map[string]bool {
	var picked []*ticket.Facts
	for _, f := range tickets {
		aged := f.Pull.IsOpen() && now.Sub(f.ReadAt) > recheckAfter
		if aged || all && f.Pull != nil {
			picked = append(picked, f)
		}
	}
	if !all {
		allowed := max(int(now.Sub(last)/recheckPace), 0)
		slices.SortFunc(picked, func(a, b *ticket.Facts) int { return a.ReadAt.Compare(b.ReadAt) })
		picked = picked[:min(len(picked), allowed)]
	}
	ids := map[string]bool{}
	for _, f := range picked {
		ids[f.ID] = true
	}
	return ids
}

// heldByFindings returns the tickets on which resolving a thread would change the verdict, which no feed reports.
// A server meets them in its rechecks. A single scan would not, so it reads those with recent activity.
func heldByFindings(tickets []*ticket.Facts, recent time.Duration, now time.Time) (ids []string) {
	for _, f := range tickets {
		if review := f.State.Pull.Newest(); f.InReview() && f.Pull.IsRecent(recent, now) && review.Held > 0 && len(review.Findings) > 0 {
			ids = append(ids, f.ID)
		}
	}
	return ids
}

// pollCI asks about the checks that may soon change, except on tickets that this pass has read anyway.
func (x *Index) pollCI(ctx context.Context, reader *read.Reader) {
	waiting := slices.DeleteFunc(x.Tickets(), func(f *ticket.Facts) bool {
		return !f.Pull.WorthPolling(x.Project.Config.Limits.CIWait, time.Now()) || !f.ReadAt.Before(reader.Started)
	})
	parallel.Each(len(waiting), func(i int) {
		polled, err := reader.PollCI(ctx, waiting[i])
		x.mu.Lock()
		defer x.mu.Unlock()
		replacedMeanwhile := x.tickets[polled.ID].facts != waiting[i]
		if err != nil {
			x.markUnread(polled.ID, err)
		} else if !replacedMeanwhile && !x.isUnread(polled.ID) {
			x.store(polled)
		}
	})
}

// pollConflicts touches the pull requests that a moved base has brought into conflict, or out of it.
func (x *Index) pollConflicts(ctx context.Context, reader *read.Reader) {
	x.mu.Lock()
	baseMoved := x.baseMoved
	x.baseMoved = false
	x.mu.Unlock()
	if !baseMoved {
		return
	}
	open := slices.DeleteFunc(x.Tickets(), func(f *ticket.Facts) bool { return !f.InReview() })
	parallel.Each(len(open), func(i int) {
		pull := open[i].Pull
		if conflicts, err := reader.Conflicts(ctx, pull.ID); err != nil || conflicts != pull.Conflicted {
			x.mu.Lock()
			defer x.mu.Unlock()
			x.touchedPulls[pull.ID] = true
		}
	})
}

// onMovedBases returns the tickets that wait for a red base which has moved. It asks the host once for each such base.
func (x *Index) onMovedBases(ctx context.Context, reader *read.Reader) (ids []string) {
	for _, f := range x.Tickets() {
		if !f.State.WaitsForBase() || f.Closed {
			continue
		}
		if moved, err := reader.BaseHasMoved(ctx, f); moved || err != nil {
			ids = append(ids, f.ID)
		}
	}
	return ids
}
