// Package learn turns what tickets teach and decide into lessons and decisions, and proposes them in one pull request.
//
// archive.go keeps what every ticket has come to, and stats.go sums that up. observe.go says which of a ticket's words
// may become a lesson, and decisions.go which may become a decision. Run (learn.go) groups the observations, has an agent
// word them (reword.go), and adds them to the pull request (proposal.go finds it, publish.go writes to it, and
// description.go words it). journal.go remembers what was proposed, so that nothing is proposed twice.
//
// Survey (survey.go) adds a guide to the same pull request, from what agents find in each area (areas.go) and from the
// commands that pass (commands.go). shared.go offers lessons for the shared file, and skills.go exports them for other tools.
// Both Run and Survey reach their agent through ask.go.
package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"threadsmith/internal/lease"
	"threadsmith/internal/lessons"
	"threadsmith/markers"
	"threadsmith/stages/job"
	"threadsmith/stages/project"
	"threadsmith/stages/ticket"
	"threadsmith/stages/toolkit"
)

const (
	leaseName = ticket.LockLeasePrefix + "learn"
	// maxProposed bounds the new lessons, and the new decisions, in one pull request, so that a person can read them.
	maxProposed = 50
)

// Action is what a run did to the pull request.
type Action string

// The actions.
const (
	Opened  Action = "opened"
	Updated Action = "updated"
	Nothing Action = "nothing"
)

// Result is what came of gathering lessons.
type Result struct {
	Did Action `json:"did"`
	// Why is the reason for doing nothing.
	Why string `json:"why,omitempty"`
	// Pull and Branch are those of the open pull request, if there is one.
	Pull   string `json:"pr"`
	Branch string `json:"branch"`
	// Added holds the new lessons, and Attested counts the old ones that gained tickets.
	Added    []string `json:"added"`
	Attested int      `json:"attested"`
	// Decided holds the new decisions, and Withheld says why any other decisions or lessons were not proposed.
	Decided  []string `json:"decided"`
	Withheld string   `json:"withheld,omitempty"`
	// Survey is set only by the function of that name.
	Survey *Surveyed     `json:"context,omitempty"`
	Usage  markers.Usage `json:"usage"`
	// Unread says why some tickets are left out, by id.
	Unread map[string]string `json:"-"`
}

// Proposed reports whether the run opened or updated the pull request.
func (r Result) Proposed() bool { return r.Did == Opened || r.Did == Updated }

// learner is one run of learn.
type learner struct {
	project   *project.Project
	index     job.Index
	result    Result
	proposal  *proposal
	lease     *lease.Lease
	checkout  *toolkit.Checkout
	allowance *toolkit.Allowance
	// entry is what the journal has yet to hear.
	entry journalEntry
}

// Run proposes what the tickets teach and have decided. The index tells what the project has spent today.
func Run(ctx context.Context, p *project.Project, index job.Index) (Result, error) {
	l := newLearner(p, index)
	return l.finish(l.run(ctx))
}

func newLearner(p *project.Project, index job.Index) *learner {
	return &learner{project: p, index: index, result: Result{Did: Nothing, Why: "nothing is new", Added: []string{}, Decided: []string{}}}
}

func (l *learner) finish(err error) (Result, error) {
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
	taught, err := observeAll(ctx, l.project, l.proposal.exhausted)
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
	if !l.hasWork(ctx, taught) {
		return nil
	}
	readers, err := l.project.Readers(ctx)
	if err != nil {
		return err
	}
	if !readers.MayQuoteTickets() {
		l.result.Withheld = "more people may read the repository than the tickets; set `visibility: public` if those are public too"
		taught.observations = taught.onPulls
		taught.decisions = nil
		if !l.hasWork(ctx, taught) {
			return nil
		}
	}
	return l.underLease(ctx, taught.remarkKeys, func(ctx context.Context) error { return l.propose(ctx, taught) })
}

func (l *learner) hasWork(ctx context.Context, taught teaching) bool {
	groups := lessons.Gather(taught.observations)
	news := len(l.proposal.unrecorded.commits) + len(l.proposal.changes(groups)) + len(l.newDecisions(taught))
	return news > 0 || l.wantsAgent(ctx, groups)
}

// newDecisions returns those to propose now, and notes why any others are not.
func (l *learner) newDecisions(taught teaching) []lessons.Decision {
	fresh, withheld := l.proposal.newDecisions(taught.decisions)
	l.result.Withheld = cmp.Or(withheld, l.result.Withheld)
	return fresh
}

func (l *learner) propose(ctx context.Context, taught teaching) (err error) {
	groups := lessons.Gather(taught.observations)
	if l.wantsAgent(ctx, groups) {
		groups, err = l.reword(ctx, groups)
		if err != nil {
			return err
		}
	}
	return l.pushFindings(ctx, l.proposal.changes(groups), l.newDecisions(taught))
}

// underLease does some work that adds to the branch, and then tells the pull request and the journal of it.
func (l *learner) underLease(ctx context.Context, remarkKeys map[string][]string, work func(context.Context) error) (err error) {
	l.lease, err = l.project.Claim(ctx, leaseName)
	if err != nil {
		return err
	}
	defer l.project.Release(ctx, l.lease)
	leased, cancel := l.lease.Context(ctx)
	defer cancel()
	// Another machine may have proposed something since the first look.
	l.proposal, err = readProposal(leased, l.project)
	if err != nil {
		return err
	}
	l.checkout, err = toolkit.Prepare(leased, l.project, toolkit.Wanted{})
	if err != nil {
		return err
	}
	defer l.checkout.Close()
	l.checkout.Files.Session.SkipServices()
	if err := l.takeOverCost(leased); err != nil {
		return err
	}
	l.entry = l.proposal.unrecorded
	l.allowance = toolkit.NewAllowance(l.project, l.index, l.lease, project.Learning)
	err = work(leased)
	if err == nil {
		err = l.publish(leased)
	}
	if err != nil {
		return errors.Join(err, l.tellCost(leased))
	}
	return l.writeJournal(leased, remarkKeys)
}
