package address

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"threadsmith/internal/digest"
	"threadsmith/internal/lease"
	"threadsmith/internal/lists"
	"threadsmith/internal/scope"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/gates"
	"threadsmith/stages/job"
	"threadsmith/stages/setback"
	"threadsmith/stages/ticket"
	"threadsmith/stages/writer"
)

// This file has what a batch of review comments needs before it is pushed: green gates, and the locks on its paths.

// proveAll runs the gates on the last commit alone. If one is red, the commit that turned it so is mended or dropped,
// the later ones are put on top again, and the gates run once more.
func (a *addresser) proveAll(ctx context.Context) error {
	for proved := 0; ; {
		culprit, err := a.firstRed(ctx, proved)
		if err != nil || culprit < 0 {
			return err
		}
		faulty, later := a.responses[culprit], slices.Clone(a.responses[culprit+1:])
		a.responses = a.responses[:culprit]
		a.tip = faulty.made.From
		a.prepared = false
		for _, r := range lists.Keep(append([]response{faulty}, later...), response.isUnpushed) {
			a.putDraft(r.request, r.made, writer.Ready)
		}
		if err := a.keep(ctx); err != nil {
			return err
		}
		mended := a.mend(ctx, faulty)
		proved = len(a.responses)
		for _, r := range later {
			a.redo(ctx, r, mended)
		}
		if ctx.Err() != nil || errors.Is(a.stopped, job.ErrToldToStop) {
			return cmp.Or(a.stopped, ctx.Err())
		}
	}
}

// mostTriedInTurn is how many commits are tried one by one, from the newest. Halving needs fewer runs, but it can blame
// a commit that was red only until the next request was dealt with.
const mostTriedInTurn = 8

// firstRed returns the place of the response that made the last commit red, or -1 if that is green.
// Those before proved are known to be green.
func (a *addresser) firstRed(ctx context.Context, proved int) (int, error) {
	var suspects []int
	for i := proved; i < len(a.responses); i++ {
		if a.responses[i].isUnpushed() {
			suspects = append(suspects, i)
		}
	}
	if len(suspects) == 0 {
		return -1, nil
	}
	if red, err := a.hasTurnedRed(ctx); err != nil || !red {
		return -1, err
	}
	for len(suspects) > 1 {
		older := len(suspects) - 1
		if len(suspects) > mostTriedInTurn {
			older = len(suspects) / 2
		}
		red, err := a.isRed(ctx, a.responses[suspects[older-1]].commit, nil)
		if err != nil {
			return -1, err
		}
		if red {
			suspects = suspects[:older]
		} else {
			suspects = suspects[older:]
		}
	}
	return suspects[0], nil
}

// hasTurnedRed proves the tip. A gate that fails without the batch as well is left to the review and its repair.
func (a *addresser) hasTurnedRed(ctx context.Context) (bool, error) {
	w := a.writer
	// The review needs the acceptance checks, which cannot be run later without running the gates again.
	acceptance := w.Job.Acceptance()
	if !w.Gates.HasWork(acceptance) {
		return false, nil
	}
	// Commands may take long, and the machine may die in them.
	if err := a.share(ctx); err != nil {
		return false, err
	}
	red, err := a.isRed(ctx, a.tip, acceptance)
	if err != nil || !red || a.redAtStart != "" {
		return red, err
	}
	before, err := w.Gates.Prove(ctx, w.Start, nil)
	failed := gates.With(gates.Failed, before.Gates)
	if errors.As(err, new(*gates.TimeoutError)) || err == nil && len(failed) == 0 {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	a.redAtStart = failed[0].Name
	return a.isRed(ctx, a.tip, acceptance)
}

// isRed takes a gate that hangs for red, so that one such change holds up no other.
func (a *addresser) isRed(ctx context.Context, commit string, acceptance []gates.Check) (bool, error) {
	results, err := a.writer.Gates.Prove(ctx, commit, acceptance)
	if gates.IsTimeoutOfChange(err) {
		return true, nil
	}
	return slices.ContainsFunc(gates.With(gates.Failed, results.Gates), func(gate gates.Check) bool {
		return gate.Name != a.redAtStart
	}), err
}

// mend sends a red commit back to the agent, and reports whether its request still has one.
func (a *addresser) mend(ctx context.Context, faulty response) (mended bool) {
	w := a.writer
	w.Tools.Clock.Restart()
	made, err := w.Mend(ctx, a.taskFor(ctx, faulty.request), faulty.made)
	var answered response
	if err == nil {
		answered, err = a.commitWithLocks(ctx, faulty.request, made)
	} else {
		answered, err = a.withoutCommit(faulty.request, made, err)
	}
	if err != nil {
		a.fail(faulty.request, err)
		return false
	}
	a.responses = append(a.responses, answered)
	return answered.commit != ""
}

// redo puts a response on a tip that has changed beneath it. The agent is asked again if its change no longer applies,
// or if its reply may rest on a commit that is gone.
func (a *addresser) redo(ctx context.Context, r response, mended bool) {
	if !r.isUnpushed() && (mended || r.reply == "") {
		a.responses = append(a.responses, r)
		return
	}
	delete(a.writer.Tools.Memo.Replies, requestKey(r.request))
	a.take(ctx, r.request)
}

// commitWithLocks commits a change, unless it needs a lock that another ticket holds.
func (a *addresser) commitWithLocks(ctx context.Context, request ticket.Request, made writer.Change) (response, error) {
	needed, err := a.locksBetween(ctx, made.From, made.Tree)
	if err != nil {
		return response{}, err
	}
	busy, err := a.takeLocks(ctx, needed)
	if err != nil || busy != "" {
		return response{request: request, waitsFor: busy}, err
	}
	return a.commit(ctx, request, made)
}

// locksBetween lists the globs of scope.locks that a change touches, and that the ticket does not hold.
func (a *addresser) locksBetween(ctx context.Context, from, to string) ([]string, error) {
	w := a.writer
	others := lists.Without(w.Config.Scope.Locks, w.Ticket.HeldLocks())
	if len(others) == 0 || from == to {
		return nil, nil
	}
	changes, err := w.Mirror.Changes(ctx, from, to)
	return lists.Keep(others, func(glob string) bool {
		return slices.ContainsFunc(changes, func(change workspace.Change) bool { return scope.Match(glob, change.Path) })
	}), err
}

// globsNamed lists the locks that have some names, less those that the ticket holds.
func (a *addresser) globsNamed(names []string) []string {
	w := a.writer
	others := lists.Without(w.Config.Scope.Locks, w.Ticket.HeldLocks())
	return lists.Keep(others, func(glob string) bool { return slices.Contains(names, ticket.LockName(glob)) })
}

// takeLocks returns the first that another ticket holds, or nothing once the job has them all.
func (a *addresser) takeLocks(ctx context.Context, globs []string) (busy string, err error) {
	for _, glob := range globs {
		if _, tried := a.locks[glob]; !tried {
			err := a.writer.Job.TakeLocks(ctx, []string{glob})
			isHeld := errors.As(err, new(*lease.HeldError)) || errors.As(err, new(*setback.StaleError))
			if err != nil && !isHeld {
				return "", err
			}
			a.locks[glob] = !isHeld
		}
		if !a.locks[glob] {
			return glob, nil
		}
	}
	return "", nil
}

// holdLocks tells the ticket which locks its pull request holds from now on. That comes before the push, so that no
// interruption can leave a change on the branch without its lock.
func (a *addresser) holdLocks(ctx context.Context) error {
	w := a.writer
	needed, err := a.locksBetween(ctx, w.Start, a.tip)
	if err != nil || len(needed) == 0 {
		return err
	}
	now, err := w.Job.Confirm(ctx)
	if err != nil {
		return err
	}
	note := markers.Report{
		Marker: markers.Marker{Kind: markers.Note},
		Gist:   markdown.Sprintf("For a review comment, the pull request now holds the lock on %s.", markdown.Codes(needed)),
		Next:   "nothing. Other tickets that need it wait until this pull request is merged or closed.",
		Record: markers.Record{Key: "lock-" + digest.Of(append(needed, now.State.Turn)...), Locks: lists.Map(needed, ticket.LockName)},
	}
	note.Follow(w.Ticket.Source.Comments, now.State)
	return job.Post(ctx, w.Job.Project, w.Job.Lease, w.Ticket.ID, note)
}
