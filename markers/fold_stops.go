package markers

import (
	"slices"
	"time"

	"threadsmith/markers/markdown"
)

// Roles are as of now, so a stop would lapse when its author leaves, and the
// work would go on. A note that acknowledges the stop keeps it counting.

// stop is a halting decision that is still in force.
type stop struct {
	Stop
	position int
	// ofApproved says that an approval, or leave for a trial, stood when it came.
	ofApproved bool
	// carried says that it came in a note, which needs no second one to acknowledge it.
	carried bool
}

type stopLedger struct {
	// acknowledged holds the time of the note that names each comment.
	acknowledged map[string]time.Time
	pause, after *stop
	// withdrawals are the decisions since which no approval or fresh plan has come.
	withdrawals []*stop
	// contested is the newest comment that tried to approve.
	contested *entry
}

func (l *stopLedger) findAcknowledged(entries []entry) {
	l.acknowledged = map[string]time.Time{}
	for _, e := range entries {
		if e.Report.Kind == Note && e.Record != nil && e.Trusted() {
			for _, id := range e.Record.Stops {
				l.acknowledged[id] = e.Created
			}
		}
	}
}

func (l *stopLedger) acknowledges(e *entry) bool {
	_, named := l.acknowledged[e.ID]
	return named
}

func (l *stopLedger) contest(e *entry) { l.contested = e }

// owed lists the stops without which an agent might write.
func (l *stopLedger) owed(approved, trying bool) []Stop {
	stops := slices.Clone(l.withdrawals)
	if approved || trying {
		stops = append(stops, l.pause, l.after)
	}
	var owed []Stop
	for _, s := range stops {
		if s == nil {
			continue
		}
		_, named := l.acknowledged[s.Comment]
		named = named || s.carried
		if !named && (approved || s.ofApproved || l.contested != nil && l.contested.position > s.position) {
			owed = append(owed, s.Stop)
		}
	}
	return owed
}

func (f *foldState) stop(e *entry, m Marker) *stop {
	f.HaltedBy = e.ID
	// In format 2, an open pull request is told of a stop, so that too makes it worth a note.
	matters := f.Approval != nil || f.IsTrying() || e.isFormat2 && f.phase() == PhaseForged
	said := Stop{Comment: e.ID, Author: e.Author.Login, Marker: m, InPlainWords: !Has(e.Decisions, m.Kind)}
	return &stop{Stop: said, position: e.position, ofApproved: matters, carried: e.isCarried}
}

func (f *foldState) withdraw(e *entry, m Marker) {
	f.stops.withdrawals = append(f.stops.withdrawals, f.stop(e, m))
	f.Approval = nil
	f.Trial.Leave = Origin{}
}

// keptDecisions takes an acknowledged comment whose author is no longer an approver.
func (f *foldState) keptDecisions(e *entry) {
	if e.Edited.After(f.stops.acknowledged[e.ID]) || markdown.CheckSize(e.Body) != nil {
		// What it said is lost, and what it says now is a stranger's word.
		f.decide(e, Marker{Kind: Pause})
		return
	}
	e.Reading = parse(e.Body, e.isFormat2)
	if e.AsksToStop() && e.isFormat2 && len(e.Decisions) == 0 {
		f.decide(e, Marker{Kind: Pause})
	}
	for _, m := range inOrder(e.Decisions) {
		if m.Halts() {
			f.decide(e, m)
		}
	}
}
