package ticket

import (
	"slices"

	"threadsmith/markers"
	"threadsmith/tracker"
)

// OpenTalk is what approvers have said on the ticket, and no batch of review comments has dealt with.
func (f *Facts) OpenTalk() []markers.Origin { return slices.Concat(f.TalkByRun()...) }

// TalkByRun groups the open talk, so that remarks which were made together are read in one run.
func (f *Facts) TalkByRun() (runs [][]markers.Origin) {
	isSeen := func(run []markers.Origin) bool {
		return slices.Contains(f.State.Pull.Seen, TicketPrefix+run[len(run)-1].Comment)
	}
	for _, said := range f.State.Talk {
		last := len(runs) - 1
		mayJoin := last >= 0 && !isSeen(runs[last]) && len(f.LocksWantedBy(runs[last])) == 0
		if mayJoin && slices.Contains(f.State.Continuing, said.Comment) {
			runs[last] = append(runs[last], said)
		} else {
			runs = append(runs, []markers.Origin{said})
		}
	}
	return slices.DeleteFunc(runs, isSeen)
}

// LocksWantedBy names the locks that one run's comments on the ticket wait for.
func (f *Facts) LocksWantedBy(run []markers.Origin) WantedLocks {
	return f.State.Pull.Wants[TicketPrefix+run[len(run)-1].Comment]
}

// Remark returns the comment that holds some talk. A note that has carried it here stands for the person who said it.
func (t *Whole) Remark(said markers.Origin) tracker.Comment {
	event := t.History.Event(said.Comment)
	comment := event.Comment.Comment
	if !event.IsReport {
		return comment
	}
	comment.Author.Login = said.Author
	comment.Body = event.Text
	// The note's opening is not their words, but it alone tells of a [RESUME].
	if words := event.CarriedText(); words != "" && !event.Decides(markers.Resume) {
		comment.Body = words
	}
	return comment
}

// SettleTalk notes in a record that some comments on the ticket were dealt with. Heard covers all talk up to a comment,
// so those that follow one which still waits are named one by one. isDone is asked about the newest comment of each request.
func (f *Facts) SettleTalk(record *markers.Record, isDone func(comment string) bool) {
	answeredWith := map[string]string{}
	for _, run := range f.TalkByRun() {
		for _, said := range run {
			answeredWith[said.Comment] = run[len(run)-1].Comment
		}
	}
	waits := false
	for _, said := range f.State.Talk {
		newest, isOpen := answeredWith[said.Comment]
		switch {
		case isOpen && !isDone(newest):
			waits = true
		case !waits:
			record.Heard = said.Comment
		case isOpen:
			record.Seen = append(record.Seen, TicketPrefix+said.Comment)
		}
	}
}
