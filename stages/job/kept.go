package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"threadsmith/internal/lease"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/decide"
	"threadsmith/stages/project"
	"threadsmith/stages/read"
	"threadsmith/stages/setback"
	"threadsmith/stages/toolkit"
)

// Work that is not published yet is one commit, which the mirror keeps. A copy on the host lets any machine go on from it.
// That copy is deleted with the push of the branch, when a person stops the job, and when the ticket ends.

// ErrStillRed ends a job that has tried a new base, and found nothing to report. Its work is kept.
var ErrStillRed error = &setback.StaleError{Why: "the gate is still red on the base"}

// ErrToldToStop marks the block of an agent that a comment has told to stop. Nothing of its job then leaves the machine.
var ErrToldToStop = errors.New("a comment has stopped the work")

// shareTimeout bounds the push of kept work, which goes on after the job was ended.
const shareTimeout = time.Minute

// fetchKept takes the host's copy of the work, if another machine has changed or deleted that since this one saw it.
func (j *Job) fetchKept(ctx context.Context) (err error) {
	onHost := j.Tools.Checkout.Work
	switch onHost {
	case j.Memo.Shared:
		local, err := j.Project.Mirror.Kept(ctx, j.Ticket.ID)
		if err != nil || local != "" || onHost == "" {
			return err
		}
		return j.Project.Mirror.Keep(ctx, j.Ticket.ID, onHost)
	case "":
		err = j.Project.Mirror.Drop(ctx, j.Ticket.ID)
	default:
		err = j.Project.Mirror.Keep(ctx, j.Ticket.ID, onHost)
	}
	j.noteShared(onHost)
	return err
}

func (j *Job) noteShared(commit string) {
	if j.Memo.Shared != commit {
		j.Memo.Shared = commit
		j.Memo.Save()
	}
}

// ShareKept puts the kept work on the host, if the ticket still allows the job. Any error is a *setback.StaleError:
// work that cannot be shared is only logged, since this machine has it.
func (j *Job) ShareKept(ctx context.Context) error {
	err := j.share(ctx)
	if err != nil && !errors.As(err, new(*setback.StaleError)) {
		j.Project.Log.Warn("the work is kept on this machine only", "ticket", j.Ticket.ID, "why", err)
		return nil
	}
	return err
}

func (j *Job) share(ctx context.Context) error {
	kept, err := j.Project.Mirror.Kept(ctx, j.Ticket.ID)
	if err != nil || kept == j.Memo.Shared {
		return err
	}
	if kept != "" {
		if err := j.mayShare(ctx, kept); err != nil {
			return err
		}
	}
	return j.moveShared(ctx, kept)
}

func (j *Job) mayShare(ctx context.Context, kept string) error {
	if j.Ticket.State.Approval == nil {
		if err := j.mayShareUnapproved(ctx); err != nil {
			return err
		}
	}
	reader, err := read.New(ctx, j.Project)
	if err != nil {
		return err
	}
	now, err := reader.Thread(ctx, j.Ticket.ID)
	if err != nil {
		return err
	}
	if err := setback.Stale(decide.TicketInterrupts(j.Action.Step, j.Ticket, now)); err != nil {
		return err
	}
	if err := j.checkBase(ctx); err != nil {
		return err
	}
	mirror := j.Project.Mirror
	// Work that an earlier job kept may rest on a commit that has since been purged.
	fork, err := mirror.MergeBase(ctx, kept, j.Tools.Checkout.Start)
	if err != nil {
		return err
	}
	commits, err := mirror.Log(ctx, fork, kept)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(commits, func(commit workspace.Commit) bool { return commit.Trailer(PlanTrailer) != j.Stamp() }) {
		return errors.New("it is not the work of this job")
	}
	changes, err := mirror.Changes(ctx, fork, kept)
	bounds := j.UnprotectedBounds()
	if j.Ticket.State.Approval != nil {
		bounds.Planned = j.Ticket.Files
	}
	if slices.ContainsFunc(changes, func(change workspace.Change) bool { return !bounds.Allows(change.Path) }) {
		return errors.New("it changes a protected file that nobody has approved")
	}
	return err
}

// mayShareUnapproved keeps work that tells of its ticket away from those who can read only the repository.
func (j *Job) mayShareUnapproved(ctx context.Context) error {
	if j.Ticket.Confidential() {
		return errors.New("its ticket is confidential, and nobody has approved the work")
	}
	readers, err := j.Project.Readers(ctx)
	if err == nil && !readers.MayQuoteTickets() {
		return errors.New("more people may read the repository than the tickets, and nobody has approved the work")
	}
	return err
}

// moveShared points the host's copy to a commit, or deletes it.
func (j *Job) moveShared(ctx context.Context, commit string) error {
	if commit == j.Memo.Shared {
		return nil
	}
	err := j.Lease.PushWork(ctx, commit, j.Memo.Shared)
	if err == nil {
		j.noteShared(commit)
	}
	return err
}

// settleKeptWork sees to the kept work of a job that has ended, and says in the report of a setback where its work is.
func (j *Job) settleKeptWork(ctx context.Context, report *markers.Report, ended error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shareTimeout)
	defer cancel()
	isStopped := func(err error) bool { return errors.As(err, new(*setback.StaleError)) && !errors.Is(err, ErrStillRed) }
	if isStopped(ended) || errors.Is(ended, ErrToldToStop) || isStopped(j.ShareKept(ctx)) {
		if err := j.moveShared(ctx, ""); err != nil {
			j.Project.Log.Warn("stopped work is still on the host", "ticket", j.Ticket.ID, "error", err)
		}
		return ended
	}
	if back := SetbackOf(j.Project, ended); back != nil {
		report, ended = &back.Report, back
		report.Record.Pushed = markers.ShortCommit(j.pushed)
	}
	kept, err := j.Project.Mirror.Kept(ctx, j.Ticket.ID)
	if err != nil || kept == "" || report.Marker.Kind == markers.Forged || report.Marker.Kind == markers.Note {
		return ended
	}
	where := markdown.Text("on the machine that made it")
	if kept == j.Memo.Shared {
		where = "at " + markdown.Code(lease.WorkRef(j.Ticket.ID))
	}
	if report.Record.Trial != "" {
		// The plan of a trial has named its commit already.
		if kept == j.Memo.Shared {
			// The ref may come to hold other work, so the command names the commit that an approval would adopt.
			command := fmt.Sprintf("git fetch origin %s && git diff %[2]s~ %[2]s", lease.WorkRef(j.Ticket.ID), markers.ShortCommit(kept))
			where += ". To read it, run " + markdown.Code(command)
		}
		report.Body = markdown.Paragraphs(report.Body, "The work is on no branch. It is kept "+where+".")
		return ended
	}
	report.Record.Kept = markers.ShortCommit(kept)
	report.Body = markdown.Paragraphs(report.Body, "The work so far is kept "+where+", and the next try starts from it.")
	return ended
}

// DiscardWork deletes what was kept of a ticket. This machine's copy stays unless the work is given up for good.
func DiscardWork(ctx context.Context, p *project.Project, held *lease.Lease, id string, memo *toolkit.Memo, isForGood bool) error {
	ref := lease.WorkRef(id)
	onHost, err := p.Mirror.HostRefs(ctx, ref)
	if err == nil && onHost[ref] != "" {
		err = held.PushWork(ctx, "", onHost[ref])
	}
	if err != nil {
		return err
	}
	memo.Shared = ""
	memo.Session = ""
	clear(memo.Evidence)
	memo.Save()
	err = p.Agents.KeptSession(p.SessionFile(id)).Forget()
	if isForGood {
		return errors.Join(err, p.Mirror.Drop(ctx, id))
	}
	return err
}

// resumeSession lets the forge and the repairs of one plan be one conversation, over all their jobs on this machine.
func (j *Job) resumeSession() error {
	j.Tools.KeepSession(j.Project.SessionFile(j.Ticket.ID))
	about := j.Ticket.State.Plan.Comment + " " + j.Tools.Checkout.Base.Branch + j.trialSuffix()
	if j.Memo.Session == about {
		return nil
	}
	j.Memo.Session = about
	return j.Tools.ForgetSession()
}
