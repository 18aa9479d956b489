package markers

import (
	"slices"
	"time"

	"threadsmith/markers/markdown"
)

// hint is an ignored marker that its author should hear about.
type hint struct {
	Ignored
	// position is that of the comment that a note must have read.
	position int
	// reapprovable is set if an approval in that same comment makes the hint needless.
	reapprovable bool
	// outlastsApproval is set where the hint has nothing to do with approving.
	outlastsApproval bool
}

// hintLedger collects hints and what settles them, and compares the two once, at the end.
type hintLedger struct {
	all []hint
	// seen has an entry for each comment. It is the time of the newest note that had read up to that comment,
	// and that note knew of every edit before that time.
	seen []time.Time
	// approval is the newest that counted.
	approval *entry
}

func (l *hintLedger) add(h hint, edit time.Time) {
	h.Edit = edit
	l.all = append(l.all, h)
}

// drop forgets the hints so far, which the end of a ticket has made needless.
func (l *hintLedger) drop() { l.all = nil }

func (l *hintLedger) noted(read int, created, edit time.Time) {
	if read >= 0 {
		// Records keep milliseconds, and a note has seen the edit that it names.
		l.seen[read] = latest(l.seen[read], created, edit.Add(time.Millisecond))
	}
}

func (l *hintLedger) owed() []Ignored {
	for position := len(l.seen) - 2; position >= 0; position-- {
		l.seen[position] = latest(l.seen[position], l.seen[position+1])
	}
	var owed []Ignored
	for _, h := range l.all {
		approved := l.approval != nil && (l.approval.position > h.position || l.approval.position == h.position && h.reapprovable)
		if (!approved || h.outlastsApproval) && !l.seen[h.position].After(h.Edit) {
			owed = append(owed, h.Ignored)
		}
	}
	return owed
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func (f *foldState) ignore(e *entry, m Marker, why string) Ignored {
	ignored := Ignored{Comment: e.ID, Author: e.Author.Login, Marker: m.String(), Why: why}
	f.Ignored = append(f.Ignored, ignored)
	e.ignored = append(e.ignored, ignored)
	return ignored
}

func (f *foldState) ignoreAll(e *entry, why string) {
	if e.Report.Kind != "" {
		f.ignore(e, e.Report, why)
	}
	for _, m := range e.Decisions {
		f.ignore(e, m, why)
	}
}

// hint ignores a marker and owes a note for it, unless the ticket is cancelled.
func (f *foldState) hint(e *entry, m Marker, why string) {
	ignored := f.ignore(e, m, why)
	if !f.Cancelled {
		f.owe(e, ignored, e.Edited)
	}
}

// owe notes that a hint about a comment is due, until a note has read that comment and knew of that edit.
func (f *foldState) owe(e *entry, ignored Ignored, edit time.Time) {
	f.hints.add(hint{Ignored: ignored, position: e.position}, edit)
}

func (f *foldState) nearMisses(e *entry) {
	told := map[Miss]bool{}
	for _, miss := range e.Misses {
		why := "it counts only at the very start of a comment"
		if miss.Malformed {
			why = "write it as " + string(markdown.Code(miss.Kind.spec().Example()))
		}
		pausedInstead := miss.isStop() && e.isFormat2 && Has(e.countedDecisions, Pause)
		if !told[miss] && !pausedInstead {
			f.hint(e, Marker{Kind: miss.Kind}, why)
		}
		told[miss] = true
	}
	if e.SoundsApproving && f.phase() == PhasePlanned {
		f.nearApproval(e)
	}
}

func (f *foldState) nearApproval(e *entry) {
	if !e.isFormat2 {
		f.hint(e, Marker{Kind: Approve},
			"the comment sounds like an approval but says more or less than that; start a new one with `[APPROVE]`")
		return
	}
	ignored := f.ignore(e, Marker{Kind: Approve}, "only a comment that says just `approve` approves the plan")
	if !f.Cancelled {
		ignored.Marker = ""
		f.owe(e, ignored, e.Edited)
	}
}
