package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"threadsmith/internal/lease"
	"threadsmith/stages/project"
	"threadsmith/stages/toolkit"
	"threadsmith/tracker"
)

// trial takes a scratch ticket and a pull request through the calls that the bridge makes. The ticket is never enrolled,
// so a bridge that is running leaves it alone.
type trial struct {
	project  *project.Project
	checkout *toolkit.Checkout
	// others are the tickets that the project has already.
	others []tracker.Ticket
	// title is that of the ticket and the pull request. Like the names of the branch and the label, it is this trial's alone.
	title, branch, label string

	// The rest is what earlier steps have made.
	ticket tracker.Ticket
	// openingError is why no ticket came back. One may have been opened all the same.
	openingError     error
	labelled, forged bool
	comment          string
	held             *lease.Lease
	commit           string
	pull             tracker.Pull
	remark           tracker.Discussion
}

// step is one call, or a few that belong together. It returns what it has shown.
type step struct {
	name, needs string
	run         func(context.Context) (string, error)
	// minor says that a ticket can get from its plan to its merge without it.
	minor bool
	// fix is what may help besides another token.
	fix string
}

// stepTimeout leaves room for a host that is slow to learn of a branch.
const stepTimeout = 2 * time.Minute

func newTrial(p *project.Project, checkout *toolkit.Checkout, others []tracker.Ticket) *trial {
	name := "doctor-" + strings.ToLower(rand.Text()[:8])
	return &trial{
		project: p, checkout: checkout, others: others,
		title: "A trial by threadsmith " + name,
		// The host may have rules about names, so these have the forms that the bridge uses.
		branch: p.Config.Branch.Name(name, "trial"),
		label:  tracker.StateLabelPrefix + name,
	}
}

// tryDeep runs the trial, and clears it away also when ctx has ended.
func (e *examiner) tryDeep(ctx context.Context) {
	if e.checkout == nil || ctx.Err() != nil {
		e.try(ctx, "trial", nil, "checkout")
		return
	}
	// A closed pipe would end the program, and leave the trial open. It is short, so it just goes on.
	unheeded := make(chan os.Signal, 1)
	signal.Notify(unheeded, syscall.SIGPIPE)
	defer signal.Stop(unheeded)

	t := newTrial(e.project, e.checkout, e.tickets)
	const notice = "This opens a ticket and a draft pull request called %q, pushes the branch %s, makes the label %s, " +
		"and comments on both. People who watch the project may be notified. Nothing is merged. " +
		"At the end both are closed, and the branch and the label are deleted."
	e.checkup.Announce(fmt.Sprintf(notice, t.title, t.branch, t.label))

	e.trySteps(ctx, t.ticketSteps(), TokenAdvice(e.project.Config.Tracker))
	e.try(ctx, "trial: scripted agent", t.forge, "sandbox")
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
			if s.fix != "" {
				check.Fix = s.fix + ", and " + fix
			}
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
