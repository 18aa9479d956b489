package markers

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// Fold goes through a thread's comments in order, in time linear in its size.
func Fold(thread Thread) (History, error) {
	if err := thread.checkSize(); err != nil {
		return History{}, err
	}
	f := newFoldState(thread)
	for i := range f.entries {
		e := &f.entries[i]
		f.take(e)
		f.takeQuietRuns(e)
		f.restoreStops(e)
	}
	f.checkDeletions()
	return f.history(), nil
}

// entry is a comment as it was parsed, with its position in the thread and what has become of its markers.
type entry struct {
	*Comment
	Reading
	position int
	// isFormat2 is set for a comment that is read in that format, where plain words count.
	isFormat2 bool
	// isCarried is set on the copy of a note that stands for the decisions in it.
	isCarried bool
	// isTalk is set once its words wait for an agent, and continuesTalk if they belong with the talk before them.
	isTalk, continuesTalk bool
	// awaitsResume is set on talk that halts the ticket or finds it halted.
	awaitsResume bool

	countedReport    Marker
	countedDecisions []Marker
	ignored          []Ignored
}

func (e *entry) origin() Origin { return Origin{Comment: e.ID, Author: e.Author.Login, At: e.Created} }

// Reports says whether a comment, so read, is a report that counts from this author.
func (r Role) Reports(reading Reading) bool {
	kind := reading.Report.Kind
	return kind != "" && r.Trusted() && (r.Bot || reading.Record != nil || !kind.spec().NeedsRecord)
}

// foldState is a State that is being built, with what else is known part-way through a thread.
// The phase is never stored, since it follows from these facts.
type foldState struct {
	State
	thread    Thread
	entries   []entry
	positions map[string]int
	keys      map[string]bool

	enrolled, done bool
	// resting is set by a [REJECT] with no text.
	resting bool
	// request is the newest comment that asked for a plan, until a plan or a question has read it.
	request *entry
	// onlyEnrolment says that the request did no more than enrol the ticket, so a pull request settles it too.
	onlyEnrolment bool
	// questioned holds from the planner's question until the next plan.
	questioned bool
	// outcome is what became of the newest plan: forged, split or nothing yet.
	outcome Phase
	// tried names the comments whose leave for a trial has been used. It is filled when it is first needed.
	tried map[string]bool
	// plan and base are the comments that an approval would cover.
	plan, base *entry

	// asks holds every [ASK], and answered is the position up to which answers have read.
	asks     []*entry
	answered int

	// talks holds all talk, and heard is the position up to which agents have read it.
	talks []*entry
	heard int
	quiet map[int][]QuietRun
	// stopWords is the newest talk that asked to stop, until a [RESUME].
	stopWords *entry
	// replied says that the newest report is a reply, which may have asked something.
	replied bool
	// toldOfEnd says that talk after the ticket's end has had its one hint.
	toldOfEnd bool

	namedStops map[int][]namedStop
	// pausedInDoubt says that the pause stands in for a stop whose comment is gone, and whose effect is not known.
	pausedInDoubt bool
	// approvalConfirmed says that no deletion can have moved the standing approval.
	approvalConfirmed bool
	// lastReport is the position of the newest report that the bridge wrote in format 2.
	lastReport int

	hints hintLedger
	stops stopLedger
}

func newFoldState(thread Thread) *foldState {
	f := &foldState{
		State:     State{Turn: ReadNothing},
		thread:    thread,
		entries:   parseAll(thread.Comments),
		positions: make(map[string]int, len(thread.Comments)),
		keys:      map[string]bool{},
		enrolled:  thread.Labelled,
		answered:  -1,
		heard:     -1,
		hints:     hintLedger{seen: make([]time.Time, len(thread.Comments))},
	}
	for i, e := range f.entries {
		f.positions[e.ID] = i
		if e.isFormat2 && e.Record != nil && e.Reports(e.Reading) && e.Report.Kind != Status && e.Report.Kind != Note {
			f.lastReport = i
		}
	}
	f.stops.findAcknowledged(f.entries)
	f.findNamedStops()
	f.findQuietRuns()
	return f
}

// take applies one comment, as far as its author's role allows.
func (f *foldState) take(e *entry) {
	switch {
	case e.Report.Kind == Status && e.Reports(e.Reading):
		f.status(e)
	case f.done && !f.reopens(e):
		f.afterDone(e)
	case e.Reports(e.Reading):
		f.report(e)
	case e.Approver:
		f.decisions(e)
	case f.stops.acknowledges(e):
		f.keptDecisions(e)
	case e.Bot:
		f.ignoreAll(e, "bots report, and do not decide")
	case e.Self && e.Report.Kind != "":
		f.ignoreAll(e, "it lacks the record that this report needs")
	default:
		f.ignoreAll(e, "its author is not an approver")
	}
}

func (f *foldState) phase() Phase {
	switch {
	case f.done:
		return PhaseDone
	case !f.enrolled:
		return PhaseIdle
	case f.resting:
		return PhaseRejected
	case f.request != nil:
		return PhasePlanning
	case f.questioned:
		return PhaseAsking
	case f.outcome != "":
		return f.outcome
	case f.plan == nil:
		return PhasePlanning
	case f.Approval != nil:
		return PhaseApproved
	}
	return PhasePlanned
}

// readUpTo is the position of the newest comment that a report had read, or -1.
func (f *foldState) readUpTo(e *entry) int {
	if e.Record == nil || e.Record.Read == "" {
		return e.position - 1
	}
	read := e.Record.Read
	if read == ReadNothing {
		return -1
	}
	if position, exists := f.positions[read]; exists {
		return min(position, e.position-1)
	}
	// That comment was deleted, but its id or its time still tells where it stood.
	firstUnread := sort.Search(e.position, func(i int) bool {
		other := f.entries[i]
		if at := e.Record.ReadAt; !at.IsZero() {
			return !other.Created.Before(at)
		}
		return CompareIDs(other.ID, read) > 0
	})
	return firstUnread - 1
}

// positionOf returns where a comment stands. For one that was deleted, it is the position before, or -1.
func (f *foldState) positionOf(comment string) int {
	if position, exists := f.positions[comment]; exists {
		return position
	}
	return sort.Search(len(f.entries), func(i int) bool { return CompareIDs(f.entries[i].ID, comment) > 0 }) - 1
}

// CompareIDs orders tickets or comments by age, whether their ids are numbers or keys such as SHOP-12.
func CompareIDs(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

func (f *foldState) unblock() {
	f.Blocked = false
	f.Failures = 0
}

func (f *foldState) history() History {
	h := History{Events: make([]Event, len(f.entries)), Keys: f.keys, positions: f.positions}
	for i := range f.entries {
		h.Events[i] = f.entries[i].event()
	}
	f.Phase = f.phase()
	f.HearsSince = f.hearsSince()
	f.Ignored = slices.Clone(f.Ignored[max(len(f.Ignored)-maxIgnored, 0):])
	if f.enrolled {
		f.Hints = f.hints.owed()
	}
	if !f.done {
		f.addWhatIsOwed(h)
	}
	h.State = f.State
	return h
}

func (f *foldState) hearsSince() (since time.Time) {
	for _, e := range slices.Backward(f.entries) {
		if !e.isFormat2 {
			break
		}
		since = e.Created
	}
	return since
}

// addWhatIsOwed completes the state of an unfinished ticket with all that still waits for the bridge.
func (f *foldState) addWhatIsOwed(h History) {
	for _, ask := range f.asks {
		if ask.position > f.answered {
			f.Asks = append(f.Asks, ask.origin())
		}
	}
	if !f.Cancelled {
		f.addUnheardTalk()
	}
	f.Stops = f.stops.owed(f.Approval != nil, f.IsTrying())
	for i, review := range slices.All(f.Pull.Reviews) {
		if review.Verdict != Merge {
			f.Pull.Reviews[i].Open = h.openPoints(review, f.Pull)
		}
	}
}
