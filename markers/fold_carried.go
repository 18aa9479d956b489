package markers

import (
	"cmp"
	"strings"
)

// A decision that was made elsewhere counts by a note that carries it here. The note's record holds the markers,
// and the words that came with them follow the note's first paragraph.

// EncodeDecided makes a record's Decided. Some decisions mean more with a text, so a placeholder stands for one.
func EncodeDecided(decisions []Marker, hasText bool) string {
	if hasText {
		return JoinMarkers(decisions) + " text"
	}
	return JoinMarkers(decisions)
}

// CarriedText returns the words that a note has carried here, without the note's own opening. It is empty if there are none.
func (e Event) CarriedText() string {
	_, words, _ := strings.Cut(e.Text, "\n\n")
	return words
}

// carried takes the decisions that a note brings from elsewhere: the pull request, or a part's parent.
// No approval, and no leave for a trial, is ever carried. A bot may be another bridge, but it can only stop.
func (f *foldState) carried(e *entry, record Record) {
	said := *e
	said.Reading = Parse(record.Decided)
	said.isCarried = true
	said.Comment = new(*e.Comment)
	said.Author.Login = cmp.Or(record.By, e.Author.Login)
	tookAll := true
	wasHalted := f.Halted()
	for _, m := range inOrder(said.Decisions) {
		if m.Grants() || !e.Self && !e.Approver && !m.Halts() {
			tookAll = false
			continue
		}
		if m.Kind == Resume && ParseRef(record.Parent).Project != "" {
			f.followParentElsewhere()
			continue
		}
		f.decide(&said, m)
	}
	if e.Self && f.enrolled && !f.Cancelled && (f.liftStopWords(&said) || record.Remark) {
		f.addTalk(&said, wasHalted)
	}
	e.countedDecisions = said.countedDecisions
	e.ignored = said.ignored
	f.PausedByParent = f.PausedByParent || record.Parent != "" && Has(said.countedDecisions, Pause)
	if tookAll || e.Self {
		f.Carried = append(f.Carried, record.Carries)
	}
}

// followParentElsewhere takes the [RESUME] of a parent in another project. Whoever wrote it need not be an approver here,
// so it only ends the pause that the parent began. It lifts no block, and renews no budget.
func (f *foldState) followParentElsewhere() {
	if f.PausedByParent {
		f.unpause()
	}
}
