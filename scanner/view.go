package scanner

import (
	"cmp"
	"slices"
	"time"

	"threadsmith/internal/secrets"
	"threadsmith/markers"
	"threadsmith/stages/decide"
	"threadsmith/stages/ticket"
)

// view is a copy of a project's index and queue. Its methods take no lock, make no request and read no clock.
type view struct {
	tickets []*ticket.Facts
	unread  map[string]string
	running map[string]run
	backoff backoff
	policy  decide.Policy
	outlook decide.Outlook
	secrets *secrets.Set
}

func (p *Project) view() *view { return p.viewOf(p.Index.Snapshot) }

// viewOf is a view of only some tickets.
func (p *Project) viewOf(tickets func() ([]*ticket.Facts, map[string]string)) *view {
	v := &view{policy: p.Project.Policy(), secrets: p.Project.Secrets}
	// The queue is copied first. A change in between then leaves a ticket waiting for the next dispatch, where
	// the other order could start it on the very facts that it has just failed with.
	v.running, v.backoff = p.Queue.snapshot()
	v.tickets, v.unread = tickets()
	v.survey(time.Now())
	p.heedParents(v)
	v.outlook.Merges = p.Index.Merges()
	v.outlook.Spent += p.Project.Ledger.Beyond(v.tickets, v.outlook.Now)
	return v
}

// survey works out what the tickets mean for each other: the money spent and the locks held.
func (v *view) survey(now time.Time) {
	isWorkedOn := func(id string) bool { return v.isRunning(id) || v.backoff.delays[id].heldElsewhere }
	v.outlook = decide.Survey(slices.Values(v.tickets), isWorkedOn, now)
	v.outlook.Outage = v.backoff.outage.Reason
}

func (v *view) isRunning(id string) bool {
	_, running := v.running[id]
	return running
}

func (v *view) isUnread(id string) bool {
	_, unread := v.unread[id]
	return unread
}

// lastError says why a ticket's last turn ended early, if it did.
func (v *view) lastError(id string) string {
	text := v.backoff.delays[id].lastError
	if text == "" {
		return ""
	}
	return v.secrets.Redact(text)
}

// Candidate is a ticket with a step that is due.
type Candidate struct {
	Facts *ticket.Facts
	Step  decide.Step
}

// Urgent reports whether a person has asked for the ticket to go first.
func (c Candidate) Urgent() bool { return c.Facts.State.Urgent }

// rank puts urgent tickets first, and plans after the work that a person has already waited for.
func (c Candidate) rank() int {
	switch {
	case c.Urgent():
		return 0
	case c.Step != decide.Plan:
		return 1
	}
	return 2
}

// due lists what can start, in the order in which it should. Jobs run an agent, and notices do not.
func (v *view) due() (jobs, notices []Candidate) {
	for _, f := range v.tickets {
		if v.isUnread(f.ID) || v.isRunning(f.ID) || v.backoff.isDelayed(f.ID) {
			continue
		}
		switch action := decide.Next(f, v.policy, v.outlook); {
		case action.Step.RunsAgent():
			jobs = append(jobs, Candidate{Facts: f, Step: action.Step})
		case action.Due() || action.StatusIsStale:
			notices = append(notices, Candidate{Facts: f, Step: action.Step})
		}
	}
	slices.SortFunc(jobs, byRankThenAge)
	slices.SortFunc(notices, byRankThenAge)
	return dropLockRivals(jobs), notices
}

func byRankThenAge(a, b Candidate) int {
	return cmp.Or(cmp.Compare(a.rank(), b.rank()), markers.CompareIDs(a.Facts.ID, b.Facts.ID))
}

// dropLockRivals keeps only the first of the forges that want the same lock.
func dropLockRivals(jobs []Candidate) []Candidate {
	taken := map[string]bool{}
	return slices.DeleteFunc(jobs, func(job Candidate) bool {
		if !job.Step.Info().OpensPull {
			return false
		}
		wanted := job.Facts.WantedLocks()
		if slices.ContainsFunc(wanted, func(lock string) bool { return taken[lock] }) {
			return true
		}
		for _, lock := range wanted {
			taken[lock] = true
		}
		return false
	})
}

// Load says how much work a project has.
type Load struct {
	// Queued counts the jobs that wait for a slot.
	Queued int
	// Running counts the tickets that are being worked on, without those that wait for a fleet's worker.
	Running int
}

// Load counts the project's work.
func (p *Project) Load() Load {
	v := p.view()
	jobs, _ := v.due()
	load := Load{Queued: len(jobs)}
	for _, r := range v.running {
		if !r.since.IsZero() {
			load.Running++
		}
	}
	return load
}
