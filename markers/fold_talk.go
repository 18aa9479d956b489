package markers

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// Talk is what approvers say in their own words. It moves no ticket by itself: an agent reads it, and a report then
// says how far it was heard.

// decidesAll lists the decisions whose text has a use of its own, or none.
var decidesAll = []Kind{Approve, Reject, Ask, Cancel, Dismiss}

// talk takes the prose of an approver's comment in format 2.
func (f *folder) talk(e *entry) {
	if f.Cancelled && len(e.Decisions) == 0 {
		f.tellOfEnd(e, "the ticket was cancelled; `[START]` restarts it")
	}
	if !f.enrolled || f.Cancelled {
		return
	}
	if phase := f.phase(); e.AsksToStop() && (phase == PhaseApproved || phase == PhaseSplit) {
		f.decide(e, Marker{Kind: Pause})
	}
	hasProse := e.Text != "" || e.Report.Kind != ""
	isUsed := slices.ContainsFunc(e.countedDecisions, func(m Marker) bool { return slices.Contains(decidesAll, m.Kind) })
	// A bare "yes" may be the answer to what the bridge has asked.
	mayAnswer := f.questioned || e.SoundsApproving && (f.replied || f.Blocked || f.Paused)
	saysNothing := e.Pleasantry && !mayAnswer
	isRestricted := e.Audience != "" && e.Audience != f.thread.Audience
	if hasProse && !isUsed && !saysNothing && !isRestricted {
		f.Turn = e.ID
		f.talks = append(f.talks, e)
	}
	if f.Turn == e.ID {
		f.LastWord = e.ID
	}
}

// tellOfEnd owes a hint for the first thing said after a ticket's end. Later talk is between people.
func (f *folder) tellOfEnd(e *entry, why string) {
	if !f.toldOfEnd && !e.Pleasantry {
		f.toldOfEnd = true
		f.hints.add(hint{Ignored: Ignored{Comment: e.ID, Author: e.Author.Login, Why: why}, position: e.position}, time.Time{})
	}
}

// AsksToStop reports whether a comment opens with a word for stopping, or holds a stop that cannot count as it stands.
func (r Reading) AsksToStop() bool {
	return r.SoundsStopping || slices.ContainsFunc(r.Misses, Miss.isStop)
}

func (m Miss) isStop() bool { return m.Kind == Cancel || m.Kind == Pause }

// hear notes that an agent has read all talk up to a position.
func (f *folder) hear(position int) { f.heard = max(f.heard, position) }

func (f *folder) unheardTalk() []Origin {
	var unheard []Origin
	for _, e := range f.talks {
		if e.position > f.heard {
			unheard = append(unheard, e.origin())
		}
	}
	return unheard
}

// positionOf returns where a comment stands. For one that was deleted, it is the position before, or -1.
func (f *folder) positionOf(comment string) int {
	if position, exists := f.positions[comment]; exists {
		return position
	}
	return sort.Search(len(f.entries), func(i int) bool { return CompareIDs(f.entries[i].ID, comment) > 0 }) - 1
}

// carried takes the decisions that a note brings from elsewhere: the pull request, or a part's parent.
// No approval is ever carried. A bot may be another bridge, but it can only stop.
func (f *folder) carried(e *entry, record Record) {
	said := *e
	said.Reading = Parse(record.Decided)
	said.isCarried = true
	said.Comment = new(*e.Comment)
	said.Author.Login = cmp.Or(record.By, e.Author.Login)
	tookAll := true
	for _, m := range inOrder(said.Decisions) {
		if m.Kind == Approve || !e.Self && !e.Approver && !m.Halts() {
			tookAll = false
			continue
		}
		f.decide(&said, m)
	}
	e.countedDecisions = said.countedDecisions
	e.ignored = said.ignored
	f.PausedByParent = f.PausedByParent || record.Parent != "" && has(said.countedDecisions, Pause)
	if tookAll || e.Self {
		f.Carried = append(f.Carried, record.Carries)
	}
}
