package markers

import (
	"slices"
	"sort"
)

// Talk is what approvers say in their own words. It moves no ticket by itself: an agent reads it, and a report then
// says how far it was heard.

// decidesAll lists the decisions whose text has a use of its own, or none.
var decidesAll = []Kind{Approve, Reject, Ask, Cancel, Dismiss}

// talk takes the prose of an approver's comment in format 2.
func (f *folder) talk(e *entry) {
	if !f.enrolled || f.Cancelled {
		return
	}
	if phase := f.phase(); asksToStop(e) && (phase == PhaseApproved || phase == PhaseSplit) {
		f.decide(e, Marker{Kind: Pause})
	}
	hasProse := e.Text != "" || e.Report.Kind != ""
	isUsed := slices.ContainsFunc(e.countedDecisions, func(m Marker) bool { return slices.Contains(decidesAll, m.Kind) })
	// A bare "yes" may be the answer to a question.
	saysNothing := e.Pleasantry && !f.questioned
	isRestricted := e.Audience != "" && e.Audience != f.thread.Audience
	if hasProse && !isUsed && !saysNothing && !isRestricted {
		f.Turn = e.ID
		f.talks = append(f.talks, e)
	}
}

// asksToStop reports whether a comment opens with a word for stopping, or holds a stop that cannot count as it stands.
func asksToStop(e *entry) bool {
	return e.SoundsStopping || slices.ContainsFunc(e.Misses, Miss.isStop)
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
