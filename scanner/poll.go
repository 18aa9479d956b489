package scanner

import (
	"context"
	"slices"
	"time"

	"threadsmith/internal/parallel"
	"threadsmith/stages"
)

// What happens to a pull request's checks and base is in no feed, so it is asked about sparingly.

const (
	// An open pull request is looked at again after recheckAfter, since CI may be rerun and a base may move.
	// Such looks average one in recheckPace.
	recheckAfter = 5 * time.Minute
	recheckPace  = 6 * time.Second
)

// rechecks picks the pull requests to read again although no feed has named them.
func (b *Board) rechecks(next *feed, all bool) map[string]bool {
	var aged []*stages.Facts
	for f := range b.all() {
		if f.Pull != nil && (all || f.Pull.IsOpen() && time.Since(f.Read) > recheckAfter) {
			aged = append(aged, f)
		}
	}
	if allowed := int(time.Since(next.Rechecked) / recheckPace); !all && len(aged) > 0 {
		slices.SortFunc(aged, func(a, b *stages.Facts) int { return a.Read.Compare(b.Read) })
		aged = aged[:max(min(len(aged), allowed), 0)]
		if len(aged) > 0 {
			next.Rechecked = time.Now()
		}
	}
	ids := map[string]bool{}
	for _, f := range aged {
		ids[f.ID] = true
	}
	return ids
}

// pollCI asks only about checks that are still expected.
func (b *Board) pollCI(ctx context.Context, reader *stages.Reader) {
	waiting := slices.DeleteFunc(b.Tickets(), func(f *stages.Facts) bool {
		return !f.Pull.AwaitsCI(b.Config.Limits.CIWait, time.Now()) || !f.Read.Before(reader.Started)
	})
	parallel.Each(len(waiting), func(i int) {
		polled, err := reader.PollCI(ctx, waiting[i])
		b.mu.Lock()
		defer b.mu.Unlock()
		if _, unread := b.unread[polled.ID]; err != nil {
			b.fail(polled.ID, err)
		} else if !unread && b.tickets[polled.ID].facts == waiting[i] {
			b.store(polled)
		}
	})
}

// pollConflicts marks the pull requests that a moved base has brought into conflict, or out of it.
func (b *Board) pollConflicts(ctx context.Context, reader *stages.Reader) {
	b.mu.Lock()
	moved := b.baseMoved
	b.baseMoved = false
	b.mu.Unlock()
	if !moved {
		return
	}
	open := slices.DeleteFunc(b.Tickets(), func(f *stages.Facts) bool { return !f.InReview() })
	parallel.Each(len(open), func(i int) {
		pull := open[i].Pull
		if conflicts, err := reader.Conflicts(ctx, pull.ID); err != nil || conflicts != pull.Conflicted {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.touchedPulls[pull.ID] = true
		}
	})
}
