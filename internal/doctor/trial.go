package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"threadsmith/internal/git"
	"threadsmith/internal/lease"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/stages/decide"
	"threadsmith/stages/job"
	"threadsmith/stages/project"
	"threadsmith/tracker"
)

// trialTitle is the title of the scratch ticket, and of its pull request.
const trialTitle = "A trial by threadsmith doctor"

// trial takes a scratch ticket and a pull request through the calls that the bridge makes. The ticket is never enrolled,
// so a bridge that is running leaves it alone.
type trial struct {
	project  *project.Project
	checkout *job.Checkout
	// others are the tickets that the project has already.
	others []tracker.Ticket
	branch string

	// The rest is what earlier steps have made.
	ticket  tracker.Ticket
	comment string
	held    *lease.Lease
	commit  string
	pull    tracker.Pull
	remark  tracker.Discussion
}

// step is one call, or a few that belong together. It returns what it has shown.
type step struct {
	name, needs string
	run         func(context.Context) (string, error)
	// minor says that a ticket can get from its plan to its merge without it.
	minor bool
}

// stepTimeout leaves room for a host that is slow to learn of a branch.
const stepTimeout = 2 * time.Minute

func trialLabel() string { return decide.StateLabel(markers.PhaseCancelled) }

// tryDeep runs the trial, and clears it away also when ctx has ended.
func (e *examiner) tryDeep(ctx context.Context) {
	if e.checkout == nil || ctx.Err() != nil {
		e.try(ctx, "trial", nil, "checkout")
		return
	}
	t := &trial{project: e.project, checkout: e.checkout, others: e.tickets}
	t.branch = "threadsmith/doctor-" + strings.ToLower(rand.Text()[:8])
	const notice = "This opens a ticket and a draft pull request called %q, pushes the branch %s, and comments on both. " +
		"People who watch the project may be notified. Nothing is merged. " +
		"At the end both are closed and the branch is deleted. The label %s stays."
	e.checkup.Announce(fmt.Sprintf(notice, trialTitle, t.branch, trialLabel()))

	e.trySteps(ctx, t.ticketSteps(), TokenAdvice(e.project.Config.Tracker))
	e.trySteps(ctx, t.pullSteps(), TokenAdvice(e.project.Config.Host))
	e.try(context.WithoutCancel(ctx), "trial: close", t.clearAway)
}

func (e *examiner) trySteps(ctx context.Context, steps []step, fix string) {
	const prefix = "trial: "
	for _, s := range steps {
		e.try(ctx, prefix+s.name, func(ctx context.Context) Check {
			// A step that has begun is finished, or else nobody would know what it has made.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepTimeout)
			defer cancel()
			shown, err := s.run(ctx)
			if err == nil {
				return ok("%s", shown)
			}
			if errors.Is(err, tracker.ErrUnsupported) {
				return Check{Status: Skipped, Detail: err.Error()}
			}
			check := failed(err, fix)
			if errors.Is(err, errMisread) {
				check.Fix = "report this as a bug, with the output of `threadsmith doctor --deep --json`"
			}
			if s.minor {
				check.Status = Warning
			}
			return check
		}, prefix+s.needs)
	}
}

// errMisread is about a write that the service took, and that did not read back as it should.
var errMisread = errors.New("it did not read back as it was written")

func misread(what string, got any) error { return fmt.Errorf("%s: %w: %+v", what, errMisread, got) }

// clearAway closes and deletes all that the trial has made. One failure does not keep the rest from being tried.
func (t *trial) clearAway(ctx context.Context) Check {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	var left []string
	var errs []error
	note := func(what string, err error) {
		if err != nil {
			left = append(left, what)
			errs = append(errs, err)
		}
	}
	if t.held != nil {
		note("the pull request from "+t.branch, t.closePull(ctx))
		note("the branch "+t.branch, t.deleteBranch(ctx))
		t.project.Release(ctx, t.held)
	}
	if t.ticket.ID != "" {
		note(t.ticket.URL, t.project.Tracker.Move(ctx, t.ticket.ID, tracker.Closed))
	}
	if len(errs) > 0 {
		return failed(errors.Join(errs...), "close or delete by hand: "+strings.Join(left, ", "))
	}
	return ok("closed or deleted all that the trial made")
}

// closePull looks for the pull request, since it may have been opened by a request that seemed to fail.
func (t *trial) closePull(ctx context.Context) error {
	if t.pull.ID == "" {
		found, err := t.project.Host.FindPull(ctx, t.branch)
		if errors.Is(err, tracker.ErrNotFound) || errors.Is(err, tracker.ErrRefused) {
			return nil
		} else if err != nil {
			return err
		}
		t.pull = found
	}
	return t.project.Host.ClosePull(ctx, t.pull.ID)
}

func (t *trial) deleteBranch(ctx context.Context) error {
	ref := git.Heads + t.branch
	tips, err := t.project.Mirror.HostRefs(ctx, ref)
	if err != nil || tips[ref] == "" {
		return err
	}
	return t.project.Mirror.PushRefs(ctx, workspace.RefUpdate{Ref: ref, From: tips[ref]})
}
