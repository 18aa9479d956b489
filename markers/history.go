package markers

import (
	"cmp"
	"slices"
)

// History is what a thread folds into.
type History struct {
	State State
	// Events has one entry for each comment, oldest first.
	Events []Event
	// Keys holds the keys of the reports that counted.
	Keys map[string]bool

	positions map[string]int
}

// Event returns what became of a comment. It is the zero value if the thread has no such comment.
func (h History) Event(comment string) Event {
	if position, exists := h.positions[comment]; exists {
		return h.Events[position]
	}
	return Event{}
}

// HasCostOf reports whether the runs that made a commit for a plan are told of, though the commit was never reported as forged.
// Either the job was stopped after its push, or a note tells of runs that came to no other report.
func (h History) HasCostOf(commit, plan string) bool {
	sincePlan := h.Events[min(h.positions[plan], len(h.Events)):]
	return slices.ContainsFunc(sincePlan, func(e Event) bool {
		return e.Record.OnlyCost || e.Record.Pushed == ShortCommit(commit)
	})
}

// Text returns what a comment says after its markers. State holds no texts, and names comments instead.
func (h History) Text(comment string) string { return h.Event(comment).Text }

// Event is one comment, with what the fold made of it.
type Event struct {
	Comment Comment
	// Written is the comment as it was parsed, whether or not anything in it counted.
	Written Reading
	// IsReport is set for a report by someone who may report, even if it was then ignored as a repeat.
	IsReport bool
	// Report and Decisions are the markers that counted, and Ignored those that did not.
	Report    Marker
	Decisions []Marker
	Ignored   []Ignored
	// Record is empty unless IsReport is set. A repeated report keeps its record, since its run was paid for.
	Record Record
	// Text is what follows the markers. For a report, it leaves out the line that says what to do next.
	Text string
}

// Decides reports whether one of these decisions counted.
func (e Event) Decides(kinds ...Kind) bool { return Has(e.Decisions, kinds...) }

// Verdict is that of a review, and empty for any other comment.
func (e Event) Verdict() Verdict {
	if e.Report.Kind != Review {
		return ""
	}
	return verdictIn(e.Text)
}

func (e *entry) event() Event {
	event := Event{
		Comment: *e.Comment, Written: e.Reading, IsReport: e.Reports(e.Reading),
		Report: e.countedReport, Decisions: e.countedDecisions, Ignored: e.ignored, Text: e.text(),
	}
	if event.IsReport {
		event.Record = e.record()
	}
	return event
}

// record returns a report's record, with the facts that the first format left to its wording.
func (e *entry) record() Record {
	return withFormat1Facts(*cmp.Or(e.Record, &Record{}), e.Report.Kind, e.Text)
}

func (e *entry) text() string {
	if e.Report.Kind != "" && e.Record != nil {
		return withoutNextLine(e.Text)
	}
	return e.Text
}
