package markers

import (
	"slices"
	"time"

	"threadsmith/tracker"
)

// Talk is what approvers say in their own words. It moves no ticket by itself: an agent reads it, and a report then
// says how far it was heard.

// decidesAll lists the decisions whose text has a use of its own, or none.
var decidesAll = []Kind{Approve, Reject, Ask, Cancel, Dismiss, Experiment}

// Together is the longest gap between remarks that were made together. It is short, since an agent that has finished
// with the first of them runs again for both.
const Together = 2 * time.Minute

// MadeTogether reports whether one remark goes on from another, so that one run should read both.
func MadeTogether(first, second tracker.Comment) bool {
	return first.Author == second.Author && second.Created.Sub(first.Created) <= Together
}

// UseTheirText reports whether the words that follow some decisions belong to one of them.
func UseTheirText(decisions []Marker) bool { return Has(decisions, decidesAll...) }

// talk takes the prose of an approver's comment in format 2. wasHalted is as the ticket stood before that comment.
func (f *foldState) talk(e *entry, wasHalted bool) {
	if f.Cancelled && len(e.Decisions) == 0 {
		f.tellOfEnd(e, "the ticket was cancelled; `[START]` restarts it")
	}
	if !f.enrolled || f.Cancelled {
		return
	}
	if phase := f.phase(); e.AsksToStop() && (phase == PhaseApproved || phase == PhaseSplit || f.IsTrying()) {
		f.decide(e, Marker{Kind: Pause})
	}
	hasProse := e.Text != "" || e.Report.Kind != ""
	// A bare "yes" may be the answer to what the bridge has asked.
	mayAnswer := f.questioned || e.SoundsApproving && (f.replied || f.Blocked || f.Paused)
	saysNothing := e.Pleasantry && !mayAnswer
	saysSomething := hasProse && !UseTheirText(e.countedDecisions) && !saysNothing || e.OnlyQuotes
	isRestricted := e.Audience != "" && e.Audience != f.thread.Audience
	if liftsStop := f.liftStopWords(e); (saysSomething || liftsStop) && !isRestricted {
		f.addTalk(e, wasHalted)
	}
	if f.Turn == e.ID {
		f.LastWord = e.ID
	}
}

// liftStopWords reports whether a comment resumes work after words that asked to stop it, and that an agent has yet to read.
// That agent must then read this comment too, or it would obey them.
func (f *foldState) liftStopWords(e *entry) bool {
	if f.stopWords == nil || !Has(e.countedDecisions, Resume) {
		return false
	}
	isUnheard := f.stopWords.position > f.heard
	f.stopWords = nil
	return isUnheard
}

// addTalk also joins all that is said while a ticket is halted, since no run can have begun in between.
func (f *foldState) addTalk(e *entry, wasHalted bool) {
	pauses := Has(e.countedDecisions, Pause)
	if pauses || e.AsksToStop() {
		f.stopWords = e
	}
	e.awaitsResume = f.Halted() || e.OrdersStop()
	if len(f.talks) > 0 {
		last := f.talks[len(f.talks)-1]
		goesOn := !pauses && !e.OrdersStop() && MadeTogether(last.Comment.Comment, e.Comment.Comment)
		e.continuesTalk = goesOn || wasHalted && last.awaitsResume
	}
	e.isTalk = true
	f.Turn = e.ID
	f.talks = append(f.talks, e)
}

// tellOfEnd owes a hint for the first thing said after a ticket's end. Later talk is between people,
// unless it tries to get the work going.
func (f *foldState) tellOfEnd(e *entry, why string) {
	triesToStart := e.SoundsRestarting || slices.ContainsFunc(e.Misses, func(m Miss) bool { return m.Kind == Start })
	if triesToStart || !f.toldOfEnd && !e.Pleasantry {
		f.toldOfEnd = true
		f.owe(e, Ignored{Comment: e.ID, Author: e.Author.Login, Why: why}, time.Time{})
	}
}

// hear notes that all talk up to a position is dealt with, by the run that a record tells of.
func (f *foldState) hear(position int, record Record) {
	f.hintAtEdits(f.heard, position, record, func(e *entry) bool {
		return e.isTalk && !Has(e.countedDecisions, Pause) || Has(e.countedDecisions, Reject)
	})
	f.heard = max(f.heard, position)
}

// hintAtEdits owes a hint for each comment that a run has read, and that was edited later. The new words are not read,
// since anyone with write access can edit an approver's comment.
func (f *foldState) hintAtEdits(after, upTo int, record Record, wasRead func(*entry) bool) {
	// A plan that a person wrote ends the talk before it, but has read none.
	if record.Usage.Runs == 0 || f.Cancelled {
		return
	}
	for position := after + 1; position <= upTo; position++ {
		if e := &f.entries[position]; e.isFormat2 && wasRead(e) && record.Predates(e.Edited) {
			ignored := Ignored{Comment: e.ID, Author: e.Author.Login, Why: ReadBeforeEdit, OfEdit: true}
			f.hints.add(hint{Ignored: ignored, position: position, outlastsApproval: true}, e.Edited)
		}
	}
}

// ReadBeforeEdit says why an edit had no effect.
const ReadBeforeEdit = "that comment had been read already; if the change matters, say it in a new comment"

func (f *foldState) addUnheardTalk() {
	for _, e := range f.talks {
		if e.position <= f.heard {
			continue
		}
		f.Talk = append(f.Talk, e.origin())
		if e.continuesTalk {
			f.Continuing = append(f.Continuing, e.ID)
		}
		if e == f.stopWords && e.OrdersStop() {
			f.ToldToStop = e.origin()
		}
	}
}
