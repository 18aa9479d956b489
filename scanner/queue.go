package scanner

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"threadsmith/internal/workspace"
	"threadsmith/stages"
)

// candidate is a ticket that is due.
type candidate struct {
	facts *stages.Facts
	step  stages.Step
}

// rank puts urgent tickets first, and plans after the work that a person has already waited for.
func (c candidate) rank() int {
	switch {
	case c.facts.State.Urgent:
		return 0
	case c.step != stages.Plan:
		return 1
	}
	return 2
}

// due lists what can start, first things first. Jobs and notices queue apart.
func (b *Board) due() (jobs, notices []candidate) {
	b.mu.Lock()
	defer b.mu.Unlock()
	policy, outlook := b.Policy(), b.outlook()
	for f := range b.all() {
		_, unread := b.unread[f.ID]
		if unread || b.running[f.ID] != nil || !b.benched[f.ID].until.IsZero() {
			continue
		}
		switch action := stages.Decide(f, policy, outlook); {
		case action.Step.RunsAgent():
			jobs = append(jobs, candidate{f, action.Step})
		case action.Due():
			notices = append(notices, candidate{f, action.Step})
		}
	}
	byRank := func(a, b candidate) int { return cmp.Or(a.rank()-b.rank(), stages.CompareIDs(a.facts.ID, b.facts.ID)) }
	slices.SortFunc(jobs, byRank)
	slices.SortFunc(notices, byRank)

	// Of the forges that need one lock, only the first may start.
	taken := map[string]bool{}
	return slices.DeleteFunc(jobs, func(c candidate) bool {
		if c.step != stages.Forge {
			return false
		}
		if slices.ContainsFunc(c.facts.WantedLocks(), func(lock string) bool { return taken[lock] }) {
			return true
		}
		for _, lock := range c.facts.WantedLocks() {
			taken[lock] = true
		}
		return false
	}), notices
}

func (b *Board) start(c candidate) *run {
	b.mu.Lock()
	defer b.mu.Unlock()
	running := &run{step: c.step, since: time.Now(), nudges: make(chan struct{}, 1)}
	b.running[c.facts.ID] = running
	return running
}

func (b *Board) begin(running *run, step stages.Step) {
	b.mu.Lock()
	defer b.mu.Unlock()
	running.step = step
}

// How long a ticket sits out after an error, at first and at most, and while another bridge has it.
const (
	firstPause = 2 * time.Second
	longPause  = 10 * time.Minute
	heldPause  = 10 * time.Second
)

// finish notes how a turn ended. It drops an error that is no news: a lease held elsewhere, or an outage already told.
func (b *Board) finish(turn *Turn) {
	b.mu.Lock()
	defer b.mu.Unlock()
	id, now := turn.Ticket, time.Now()
	delete(b.running, id)
	b.strike(id, turn.Err)
	errorsBefore := b.benched[id].errors
	delete(b.benched, id)
	if len(b.moved) > 0 {
		signal(b.touched)
	}
	held, isHeld := errors.AsType[*workspace.HeldError](turn.Err)
	switch reason, pause := stages.Outage(turn.Err); {
	case isHeld:
		b.Log.Info("another bridge has it", "ticket", id, "holder", held.Holder.Name)
		turn.Err = nil
		b.benched[id] = bench{until: now.Add(min(heldPause, time.Until(held.Holder.Expires))), held: held.Holder.Ticket == id}
	case reason != "":
		turn.Err = nil
		if b.outage.reason == "" {
			turn.Err = errors.New("the queue is paused: " + reason)
		}
		b.outage = outage{reason, now.Add(pause)}
	case turn.Gone:
		turn.Err = nil
		b.forget(id)
	case turn.Err != nil:
		b.benched[id] = bench{until: now.Add(min(firstPause<<min(errorsBefore, 10), longPause)), errors: errorsBefore + 1, why: b.Secrets.Redact(turn.Err.Error())}
	case turn.Circled || turn.Failed():
		b.benched[id] = bench{until: now}
	}
}

// unbench lets tickets and agents that have sat out their time try again.
func (b *Board) unbench(now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for id, benched := range b.benched {
		switch {
		case now.Before(benched.until):
		case benched.errors == 0 || benched.until.IsZero() && b.running[id] == nil:
			delete(b.benched, id)
		default:
			benched.until = time.Time{}
			b.benched[id] = benched
		}
	}
	if now.After(b.outage.until) {
		b.outage = outage{}
	}
}
