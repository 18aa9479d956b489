package lease

import (
	"context"
	"errors"
	"fmt"
	"time"

	"threadsmith/internal/git"
	"threadsmith/internal/workspace"
)

// maxTries bounds the pushes for a ref that others keep changing.
const maxTries = 5

// Push moves a branch from expected to commit, atomically with a renewal.
// Expected is "" if the branch must not exist, and otherwise an ancestor of commit.
// The error may be ErrLost, workspace.ErrMoved or a *workspace.RefusedError.
// Any other updates are made in the same push.
func (l *Lease) Push(ctx context.Context, commit, branch, expected string, others ...workspace.RefUpdate) error {
	update := workspace.RefUpdate{Ref: git.Heads + branch, From: expected, To: commit}
	if !git.ValidRef(update.Ref) {
		return fmt.Errorf("%q is not a valid branch name", branch)
	}
	if err := l.mirror.PrepareBranch(ctx, update); err != nil {
		return err
	}
	return l.push(ctx, append(others, update)...)
}

// PushWork moves the ticket's WorkRef from expected to any commit, atomically with a renewal. An empty commit deletes it.
func (l *Lease) PushWork(ctx context.Context, commit, expected string) error {
	if commit != "" {
		if err := l.mirror.PrepareBranch(ctx, workspace.RefUpdate{To: commit}); err != nil {
			return err
		}
	}
	return l.push(ctx, workspace.RefUpdate{Ref: WorkRef(l.record.Ticket), From: expected, To: commit})
}

func (l *Lease) push(ctx context.Context, updates ...workspace.RefUpdate) error {
	err := l.inTurn(ctx, func() error {
		// No renewal can overtake this push, so the watchdog would cut a long one short.
		// Stopping it is safe, because the host takes the push only if the lease is still ours.
		l.watchdog.Stop()
		defer l.resetWatchdog()
		err := l.renew(ctx, updates...)
		if l.remaining() < l.ttl/2 {
			_ = l.renew(ctx) // The watchdog acts on failure.
		}
		return err
	})
	return l.mirror.RepairAfter(ctx, err)
}

// renew gives the lease a new expiry, and moves any branches in the same push. The caller has the turn.
func (l *Lease) renew(ctx context.Context, branches ...workspace.RefUpdate) (err error) {
	for range maxTries {
		if l.held.Err() != nil {
			return ErrLost
		}
		var next string
		next, err = l.writeNext(ctx)
		if err != nil {
			return err
		}
		updates := append([]workspace.RefUpdate{l.moveTo(next)}, branches...)
		err = l.mirror.PushRefs(ctx, updates...)
		if err == nil {
			l.adopt(next)
			return nil
		}
		err = l.checkFailedPush(ctx, err, next, branches)
		if !errors.Is(err, workspace.ErrContended) {
			return err
		}
	}
	return err
}

// checkFailedPush asks the host what became of a push that reported an error.
// It returns nil if the push landed and only the reply was lost.
func (l *Lease) checkFailedPush(ctx context.Context, pushErr error, next string, branches []workspace.RefUpdate) error {
	refs := []string{l.ref}
	for _, branch := range branches {
		refs = append(refs, branch.Ref)
	}
	onHost, err := l.mirror.HostRefs(ctx, refs...)
	if err != nil {
		if errors.Is(pushErr, workspace.ErrContended) {
			return err
		}
		return pushErr
	}
	stillOurs := l.adopt(onHost[l.ref])
	if !stillOurs {
		l.lose(ErrLost)
		return ErrLost
	}
	if onHost[l.ref] == next {
		return nil
	}
	for _, branch := range branches {
		tip := onHost[branch.Ref]
		if tip != branch.From && tip != branch.To {
			return workspace.ErrMoved
		}
	}
	return pushErr
}

// moveTo describes a move of the lease's ref from where it was last seen. An empty commit deletes the ref.
func (l *Lease) moveTo(commit string) workspace.RefUpdate {
	return workspace.RefUpdate{Ref: l.ref, From: l.current, To: commit}
}

// writeNext makes a commit that holds the lease for a full term from now. It does not push it.
func (l *Lease) writeNext(ctx context.Context) (commit string, err error) {
	now := time.Now()
	expires := now.Add(l.ttl)
	next := l.record
	next.Heartbeat = now.UTC()
	next.Expires = expires.UTC()
	if spending := l.spending.Load(); spending != nil {
		next.Spending = *spending
	}
	commit, err = writeRecord(ctx, l.mirror, next)
	if err != nil {
		return "", err
	}
	l.written[commit] = expires
	return commit, nil
}

// adopt reports whether the commit that the host has is one of this lease's.
// If it is, its expiry applies from now on.
func (l *Lease) adopt(commit string) bool {
	expires, ours := l.written[commit]
	if !ours {
		return false
	}
	if commit != l.current {
		l.current = commit
		l.expires.Store(&expires)
		// The other pushes expected an older commit, so none of them can land now.
		l.written = map[string]time.Time{commit: expires}
	}
	return true
}
