package lease

import (
	"context"
	"time"

	"threadsmith/internal/workspace"
)

const (
	// doubtPrefix holds a note on each lease whose dates cannot be believed.
	doubtPrefix = "refs/threadsmith/doubt/"
	// clockSlack is how far apart two machines' clocks may be before a date is doubted.
	clockSlack = time.Minute
	// longestTerm is the longest limits.lease that another bridge is believed to have.
	longestTerm = 24 * time.Hour
)

// expiryOf returns when another run's lease may be taken over. That is the date in its record, unless that lies further
// ahead than the lease could last, as when the holder's clock is wrong. Such a lease lasts for one term from when its commit
// was first seen, in which time a live holder renews it. That time is noted on the host, so that it holds for every machine.
func (l *Lease) expiryOf(ctx context.Context, commit string, holder Holder) (time.Time, error) {
	term := l.ttl
	if stated := holder.Expires.Sub(holder.Heartbeat); stated <= longestTerm {
		term = max(term, stated)
	}
	isCredible := func(expires time.Time) bool { return time.Until(expires) <= term+clockSlack }
	if isCredible(holder.Expires) {
		return holder.Expires, nil
	}
	ref := doubtPrefix + inRef(l.record.Ticket)
	refs, err := l.mirror.Fetch(ctx, ref)
	if err != nil {
		return time.Time{}, err
	}
	if refs[ref] != "" {
		notes, err := readRecords(ctx, l.mirror, refs[ref])
		if err != nil {
			return time.Time{}, err
		}
		if note := notes[0]; note.Nonce == commit && isCredible(note.Expires) {
			if time.Now().After(note.Expires) {
				l.doubt = workspace.RefUpdate{Ref: ref, From: refs[ref]}
			}
			return note.Expires, nil
		}
	}
	expires := time.Now().Add(term)
	note, err := writeRecord(ctx, l.mirror, record{Holder: Holder{Expires: expires.UTC()}, Nonce: commit})
	if err != nil {
		return time.Time{}, err
	}
	// If this fails, another run has noted it first, or the next claim will.
	_ = l.mirror.PushRefs(ctx, workspace.RefUpdate{Ref: ref, From: refs[ref], To: note})
	return expires, nil
}

// dropDoubt removes the note on a lease that has been taken over. One that stays does no harm, since it names its commit.
func (l *Lease) dropDoubt(ctx context.Context) {
	if l.doubt.Ref != "" {
		_ = l.mirror.PushRefs(ctx, l.doubt)
	}
}
