// Package learn turns what finished tickets teach into lessons, and proposes them in one pull request.
//
// archive.go keeps what every ticket has come to, which Stats also sums up. observe.go says which of a ticket's words
// may become a lesson. Run (learn.go) groups those observations, has an agent word them (reword.go), and adds them to
// the pull request (proposal.go finds it, and publish.go writes to it). journal.go remembers what was proposed, so that
// nothing is proposed twice. skills.go exports lessons and playbooks for other tools.
package learn

import (
	"context"
	"errors"
	"fmt"

	"threadsmith/internal/lease"
	"threadsmith/internal/lessons"
	"threadsmith/markers"
	"threadsmith/stages/job"
	"threadsmith/stages/project"
	"threadsmith/stages/ticket"
)

const (
	leaseName = ticket.LockLeasePrefix + "learn"
	// maxProposed bounds the new lessons in one pull request, so that a person can read them.
	maxProposed = 50
)

// Result is what came of gathering lessons.
type Result struct {
	// Did is opened, updated or nothing, and Why says why it was nothing.
	Did string `json:"did"`
	Why string `json:"why,omitempty"`
	// Pull and Branch are those of the open pull request, if there is one.
	Pull   string `json:"pr"`
	Branch string `json:"branch"`
	// Added holds the new lessons, and Attested counts the old ones that gained tickets.
	Added    []string      `json:"added"`
	Attested int           `json:"attested"`
	Usage    markers.Usage `json:"usage"`
	// Unread says why some tickets are left out, by id.
	Unread map[string]string `json:"-"`
}

// learner is one gathering of lessons.
type learner struct {
	project  *project.Project
	index    job.Index
	result   Result
	proposal *proposal
	lease    *lease.Lease
	checkout *job.Checkout
	// entry is what the journal has yet to hear.
	entry journalEntry
}

// Run proposes what the finished tickets teach. The index tells what the project has spent today.
func Run(ctx context.Context, p *project.Project, index job.Index) (Result, error) {
	l := &learner{project: p, index: index, result: Result{Did: "nothing", Why: "nothing is new", Added: []string{}}}
	err := l.run(ctx)
	if l.proposal != nil {
		l.result.Pull = l.proposal.pull.URL
		l.result.Branch = l.proposal.pull.Branch
	}
	if held, ok := errors.AsType[*lease.HeldError](err); ok {
		l.result.Why = held.Holder.Name + " is gathering them now"
		return l.result, nil
	}
	return l.result, err
}

// run takes its first look without the lease, since even a lease is a push.
func (l *learner) run(ctx context.Context) (err error) {
	l.proposal, err = readProposal(ctx, l.project)
	if err != nil {
		return err
	}
	taught, err := observeAll(ctx, l.project, l.proposal.spent)
	l.result.Unread = taught.unread
	if err != nil {
		return err
	}
	for _, doubt := range l.proposal.doubts {
		l.project.Log.Warn("a lesson may not say what was meant", "why", doubt)
	}
	if l.proposal.room() <= 0 {
		l.result.Why = fmt.Sprintf("the pull request holds %d new lessons, and any more wait until it is merged or closed", maxProposed)
	}
	groups := lessons.Gather(taught.observations)
	if len(l.proposal.unrecorded.commits) == 0 && len(l.proposal.changes(groups)) == 0 && !l.wantsAgent(ctx, groups) {
		return nil
	}
	l.lease, err = l.project.Claim(ctx, leaseName)
	if err != nil {
		return err
	}
	defer l.project.Release(ctx, l.lease)
	leased, cancel := l.lease.Context(ctx)
	defer cancel()
	return l.propose(leased, groups, taught.remarkKeys)
}

func (l *learner) propose(ctx context.Context, groups []lessons.Group, remarkKeys map[string][]string) (err error) {
	// Another machine may have proposed something since the first look.
	l.proposal, err = readProposal(ctx, l.project)
	if err != nil {
		return err
	}
	l.checkout, err = job.Prepare(ctx, l.project, job.Wanted{})
	if err != nil {
		return err
	}
	defer l.checkout.Close()
	l.checkout.Files.Session.SkipServices()
	l.entry = l.proposal.unrecorded
	if l.wantsAgent(ctx, groups) {
		groups, err = l.reword(ctx, groups)
	}
	if err == nil {
		err = l.publish(ctx, l.proposal.changes(groups))
	}
	if err != nil {
		return errors.Join(err, l.tellCost(ctx))
	}
	return l.writeJournal(ctx, remarkKeys)
}
