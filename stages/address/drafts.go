package address

import (
	"cmp"
	"context"
	"slices"
	"time"

	"threadsmith/internal/digest"
	"threadsmith/internal/lists"
	"threadsmith/internal/workspace"
	"threadsmith/stages/job"
	"threadsmith/stages/ticket"
	"threadsmith/stages/writer"
	"threadsmith/tracker"
)

// This file keeps the work on review comments. What is kept is one row of commits: the batch's own, and then its drafts.
// In that row, each change is the difference between a commit that names a comment and its parent.

// askedTrailer holds the requestKey, so that the work on a comment is not taken for done once that has been edited.
const askedTrailer = "Threadsmith-Asked"

// shareEvery bounds the agents' time that is lost with a machine, without a push for every small remark.
const shareEvery = time.Minute

// draft is a change for a review comment that has no commit in the batch. Its made.From is always a commit.
type draft struct {
	// request is the id of that comment, and asked its requestKey.
	request, asked string
	made           writer.Change
	state          writer.DraftState
	// lost names the files whose changes were given up when it was moved.
	lost []string
}

// requestKey names a request as it is worded now.
func requestKey(request ticket.Request) string {
	bodies := lists.Map(request.Open(), func(comment tracker.Comment) string { return comment.Body })
	return digest.Of(append([]string{request.ID()}, bodies...)...)
}

// serves reports whether the draft was made for a request, or for an earlier comment in its discussion.
func (d *draft) serves(request ticket.Request) bool {
	return slices.ContainsFunc(request.Comments, func(comment tracker.Comment) bool { return request.IDOf(comment) == d.request })
}

// isReadyFor is false for a nil draft. The commits that the first release kept have no askedTrailer.
func (d *draft) isReadyFor(request ticket.Request) bool {
	return d != nil && d.state == writer.Ready && d.request == request.ID() && (d.asked == "" || d.asked == requestKey(request))
}

func (a *addresser) findDraft(request ticket.Request) *draft {
	at := slices.IndexFunc(a.drafts, func(d *draft) bool { return d.serves(request) })
	if at < 0 {
		return nil
	}
	return a.drafts[at]
}

// putDraft replaces a request's draft in its place, since later ones may build on it.
func (a *addresser) putDraft(request ticket.Request, made writer.Change, state writer.DraftState) {
	d := draft{request: request.ID(), asked: requestKey(request), made: made, state: state}
	if old := a.findDraft(request); old != nil {
		*old = d
	} else {
		a.drafts = append(a.drafts, &d)
	}
}

func (a *addresser) dropDraft(request ticket.Request) {
	a.drafts = slices.DeleteFunc(a.drafts, func(d *draft) bool { return d.serves(request) })
}

// draftFor returns a request's draft, moved onto the tip. It is nil if there is none, or if the tip has all of it already.
func (a *addresser) draftFor(ctx context.Context, request ticket.Request) (*draft, error) {
	d := a.findDraft(request)
	if d == nil {
		return nil, nil
	}
	if err := a.moveDraft(ctx, d, a.tip); err != nil {
		return nil, err
	}
	isEmpty, err := a.writer.IsSameTree(ctx, d.made.Tree, a.tip)
	if err != nil || !isEmpty {
		return d, err
	}
	a.dropDraft(request)
	return nil, nil
}

// moveDraft puts a draft on another commit. An agent must make again the changes that conflict.
func (a *addresser) moveDraft(ctx context.Context, d *draft, onto string) error {
	isInPlace, err := a.writer.IsSameTree(ctx, d.made.From, onto)
	if err != nil {
		return err
	}
	if isInPlace {
		d.made.From = onto
		return nil
	}
	commit, err := a.commitDraft(ctx, d, d.made.From)
	if err != nil {
		return err
	}
	tree, conflicts, err := a.writer.Mirror.Transplant(ctx, d.made.From, commit, onto)
	if err != nil {
		return err
	}
	d.made.From = onto
	d.made.Tree = tree
	if len(conflicts) > 0 {
		d.state = writer.Unfinished
		d.lost = append(d.lost, conflicts...)
	}
	return nil
}

func (a *addresser) commitDraft(ctx context.Context, d *draft, parent string) (string, error) {
	return a.writer.CommitUnpublished(ctx, d.made, []string{parent}, d.state.Trailer(),
		workspace.Trailer{Key: job.CommentTrailer, Value: d.request}, workspace.Trailer{Key: askedTrailer, Value: d.asked})
}

// loadDrafts takes what an earlier try has kept. It moves that onto the pull request as it is now, so that nothing
// which a force-push has dropped is kept any longer.
func (a *addresser) loadDrafts(ctx context.Context) error {
	w := a.writer
	// What a repair has kept stays for as long as this batch has nothing to keep.
	w.LastKept = w.Start
	kept, err := w.Mirror.Kept(ctx, w.Ticket.ID)
	if err != nil || kept == "" {
		return err
	}
	commits, err := w.Mirror.Log(ctx, w.Start, kept)
	if err != nil {
		return err
	}
	onto := w.Start
	for _, commit := range slices.Backward(commits) {
		d := &draft{
			request: commit.Trailer(job.CommentTrailer), asked: commit.Trailer(askedTrailer),
			made: changeIn(commit), state: cmp.Or(writer.DraftStateIn(commit), writer.Ready),
		}
		if d.request == "" {
			continue
		}
		w.LastKept = ""
		if !w.IsStamped(commit) || !a.mayNeed(d) {
			continue
		}
		d.made.From = commit.Parents[0]
		err := a.moveDraft(ctx, d, onto)
		if err == nil && d.state == writer.Ready {
			onto, err = a.commitDraft(ctx, d, onto)
		}
		if err != nil {
			return err
		}
		a.drafts = append(a.drafts, d)
	}
	return nil
}

// mayNeed reports whether a request waits for a draft, or may yet come to.
func (a *addresser) mayNeed(d *draft) bool {
	isPushed := slices.ContainsFunc(a.responses, func(r response) bool { return d.serves(r.request) })
	return !isPushed && (d.state == writer.StayedRed || slices.ContainsFunc(a.writer.Ticket.AllRequests(), d.serves))
}

// keep saves the batch and its drafts on this machine, if they have changed.
func (a *addresser) keep(ctx context.Context) (err error) {
	w := a.writer
	name := a.tip
	for _, d := range a.drafts {
		name = digest.Of(name, d.request, d.asked, string(d.state), d.made.From, d.made.Tree, d.made.Words.AsUnpublished())
	}
	if name == w.LastKept {
		return nil
	}
	if name == a.pushed {
		return w.Drop(ctx)
	}
	head := a.tip
	for _, d := range a.drafts {
		if d.made.From != head {
			head, err = w.CommitUnpublished(ctx, writer.Change{Tree: d.made.From + "^{tree}"}, []string{head})
		}
		if err == nil {
			head, err = a.commitDraft(ctx, d, head)
		}
		if err != nil {
			return err
		}
	}
	return w.KeepCommit(ctx, head, name)
}

// share keeps them on the host too.
func (a *addresser) share(ctx context.Context) error {
	if err := a.keep(ctx); err != nil {
		return err
	}
	a.shared = time.Now()
	return a.writer.Job.ShareKept(ctx)
}

func (a *addresser) keepBeforeAgent(ctx context.Context) error {
	if time.Since(a.shared) > shareEvery {
		return a.share(ctx)
	}
	return a.keep(ctx)
}

// keepAtEnd only logs a failure, which must not hide why the job has ended.
func (a *addresser) keepAtEnd(ctx context.Context) {
	if err := a.keep(context.WithoutCancel(ctx)); err != nil {
		a.writer.Job.Project.Log.Warn("the work on review comments was not kept", "ticket", a.writer.Ticket.ID, "error", err)
	}
}

// draftKeeper keeps the work on one request as its draft.
type draftKeeper struct {
	batch   *addresser
	request ticket.Request
}

// Store leaves out what is beyond the bounds, since no wider plan will allow that.
func (k draftKeeper) Store(ctx context.Context, t writer.Task, made writer.Change, treeish string, finished bool) error {
	mirror := k.batch.writer.Mirror
	changes, err := mirror.Changes(ctx, t.Parent, treeish)
	if err != nil {
		return err
	}
	made.From = t.Parent
	made.Tree = treeish
	state := writer.Unfinished
	if strays := t.Strays(changes); len(strays) > 0 {
		made.Tree, err = mirror.Overlay(ctx, treeish, t.Parent, strays)
	} else if finished {
		state = writer.Ready
	}
	if err != nil {
		return err
	}
	k.batch.putDraft(k.request, made, state)
	return k.batch.keep(ctx)
}

func (k draftKeeper) Drop(ctx context.Context) error {
	k.batch.dropDraft(k.request)
	return k.batch.keep(ctx)
}
