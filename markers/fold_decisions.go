package markers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"threadsmith/markers/markdown"
)

// decisions takes a comment by an approver that is not a report.
func (f *foldState) decisions(e *entry) {
	if e.Report.Kind != "" {
		f.ignore(e, e.Report, "it lacks the record that this report needs, so it is prose")
	}
	if !e.isFormat2 {
		f.passOverExperiment(e)
	}
	if Has(e.Decisions, Approve) {
		f.stops.contest(e)
	}
	if one, other, found := conflict(e.Decisions); found {
		const why = "it conflicts with %s in the same comment, so the comment did nothing; send one of them"
		f.hint(e, Marker{Kind: one}, fmt.Sprintf(why, markdown.Code(Marker{Kind: other}.String())))
		return
	}
	wasHalted := f.Halted()
	for _, decision := range inOrder(e.Decisions) {
		f.decide(e, decision)
	}
	if e.isFormat2 {
		f.talk(e, wasHalted)
	}
	f.nearMisses(e)

	// In format 1, an approver's prose after the planner's question is the answer. A [BASE] may come with it.
	decidesMore := slices.ContainsFunc(e.Decisions, func(m Marker) bool { return m.Kind != Base })
	isProse := (e.Text != "" || e.Report.Kind != "") && !decidesMore
	if !e.isFormat2 && f.questioned && isProse && !f.Cancelled {
		f.Turn = e.ID
		f.requestPlan(e)
	}
}

func conflict(decisions []Marker) (one, other Kind, found bool) {
	if len(decisions) < 2 {
		return "", "", false
	}
	for _, spec := range table {
		for _, other := range spec.Conflicts {
			if Has(decisions, spec.Kind) && Has(decisions, other) {
				return spec.Kind, other, true
			}
		}
	}
	return "", "", false
}

// inOrder puts [START] and then [BASE] first.
func inOrder(decisions []Marker) []Marker {
	rank := func(m Marker) int { return slices.Index([]Kind{Base, Start}, m.Kind) }
	return slices.SortedStableFunc(slices.Values(decisions), func(a, b Marker) int { return rank(b) - rank(a) })
}

// decide takes one decision, and notes whether it counted.
func (f *foldState) decide(e *entry, m Marker) {
	ignoredBefore := len(e.ignored)
	// The argument may stay in the state, which must not keep the whole comment alive.
	m.Argument = strings.Clone(m.Argument)
	f.apply(e, m)
	if len(e.ignored) == ignoredBefore {
		e.countedDecisions = append(e.countedDecisions, m)
	}
}

func (f *foldState) apply(e *entry, m Marker) {
	if f.Cancelled && m.Kind != Start {
		ignored := f.ignore(e, m, "the ticket was cancelled; `[START]` restarts it")
		if e.isFormat2 && (!m.Halts() || m.Grants()) {
			f.owe(e, ignored, e.Edited)
		}
		return
	}
	f.Turn = e.ID
	switch m.Kind {
	case Start:
		f.start(e, m)
	case Approve:
		f.approve(e, m, e.Text)
	case Reject:
		f.reject(e, m)
	case Ask:
		f.asks = append(f.asks, e)
	case Base:
		f.changeBase(e, m)
	case Skeleton:
		f.WantsSkeleton = true
		f.withdraw(e, m)
		f.requestPlan(e)
	case Playbook:
		f.Playbook = m.Argument
		f.withdraw(e, m)
		f.requestPlan(e)
	case Experiment:
		f.experiment(e, m)
	case After:
		f.after(e, m)
	case Dismiss:
		f.dismiss(e, m)
	case Urgent:
		f.Urgent = true
	case Pause:
		f.PausedByParent = false
		if !f.Paused || f.pausedInDoubt {
			f.Paused = true
			f.pausedInDoubt = false
			f.stops.pause = f.stop(e, m)
		}
	case Resume:
		f.resume()
	case Cancel:
		f.withdraw(e, m)
		f.Cancelled = true
		f.hints.drop()
		f.toldOfEnd = false
	}
}

func (f *foldState) requestPlan(e *entry) {
	f.request = e
	f.Trial.Leave = Origin{}
	f.onlyEnrolment = false
	f.enrolled = true
	f.resting = false
	f.Approval = nil
	f.MissingPlaybook = ""
	f.unblock()
}

func (f *foldState) after(e *entry, m Marker) {
	f.After = nil
	f.stops.after = nil
	if m.Argument != "" {
		f.After = strings.Split(m.Argument, ", ")
		f.stops.after = f.stop(e, m)
	}
}

func (f *foldState) unpause() {
	f.Paused = false
	f.pausedInDoubt = false
	f.PausedByParent = false
	if f.Label == LabelTakenOff {
		f.Label = LabelWanted
	}
	f.stops.pause = nil
}

// resume lifts a pause or a block, looks again for a missing playbook, and starts every limit afresh.
func (f *foldState) resume() {
	f.unpause()
	f.unblock()
	f.Playbook = cmp.Or(f.MissingPlaybook, f.Playbook)
	f.MissingPlaybook = ""
	f.Plans = 0
	f.Repairs = 0
	f.Spent = Usage{}
	f.Pull.Resumed = true
	f.overruleDisputes()
}

func (f *foldState) start(e *entry, m Marker) {
	switch {
	case f.done:
		f.beginRound(e)
	case f.Cancelled:
		f.Cancelled = false
		f.unpause()
		f.requestPlan(e)
	case f.resting, f.MissingPlaybook != "":
		f.requestPlan(e)
	case !f.enrolled:
		f.requestPlan(e)
		f.onlyEnrolment = true
	case (f.plan != nil || f.questioned || f.Halted()) && e.isFormat2 && len(e.Decisions) == 1:
		f.hint(e, m, "the ticket was already under way")
	case f.plan != nil || f.questioned:
		f.ignore(e, m, "the ticket was already under way")
	}
}

// reopens reports whether a comment is the [START] of a new round on a ticket that was done. The ticket must be open,
// unless a report shows that the round began.
func (f *foldState) reopens(e *entry) bool {
	return e.Approver && e.isFormat2 && e.Report.Kind == "" && Has(e.Decisions, Start) && (!f.thread.Closed || f.lastReport > e.position)
}

// afterDone takes a comment that cannot move the ticket. Someone who wants a new round is told how to get one.
func (f *foldState) afterDone(e *entry) {
	const why = "the ticket was already done"
	switch {
	case e.isFormat2 && e.Report.Kind == Note && e.Reports(e.Reading):
		record := e.record()
		f.charge(record.Usage, e.Created)
		f.hints.noted(f.readUpTo(e), e.Created, record.Edit)
	case e.Approver && e.Report.Kind == "" && Has(e.Decisions, Start) && (e.isFormat2 || !f.thread.Closed):
		ignored := f.ignore(e, Marker{Kind: Start}, why+"; for a new round, the ticket must be open, and then get a new `[START]`")
		f.owe(e, ignored, e.Edited)
	case e.Reports(e.Reading):
		// A run that ended too late was paid for all the same.
		f.charge(e.record().Usage, e.Created)
		f.ignoreAll(e, why)
	default:
		f.ignoreAll(e, why)
		if e.Approver && e.isFormat2 && !f.thread.Closed {
			f.tellOfEnd(e, "the ticket is done; `[START]` begins a new round")
		}
	}
}

// beginRound forgets how the last round ended. Its plan stays, for the planner to read and to number the next from.
func (f *foldState) beginRound(e *entry) {
	f.done = false
	f.Finished = time.Time{}
	f.Cancelled = false
	f.resume()
	f.questioned = false
	f.outcome = ""
	f.Pull = Pull{}
	f.Parts = nil
	f.After = nil
	f.Setback = Setback{}
	f.answered = max(f.answered, e.position-1)
	f.stops = stopLedger{acknowledged: f.stops.acknowledged}
	f.hints.drop()
	f.toldOfEnd = false
	f.requestPlan(e)
}

func (f *foldState) reject(e *entry, m Marker) {
	if !f.enrolled {
		f.ignore(e, m, "the ticket was not enrolled")
		return
	}
	f.rejectTrial()
	f.withdraw(e, m)
	f.resting = e.Text == ""
	if !f.resting {
		f.requestPlan(e)
	}
}

func (f *foldState) changeBase(e *entry, m Marker) {
	if f.phase() == PhaseForged && !f.Blocked && m.Argument != f.Pull.Retargeted {
		f.hint(e, m, "the pull request is already open; to change its base, close it and send this again once the ticket is blocked")
		return
	}
	if m.Argument != f.HeldBase && f.Approval != nil {
		approval := &f.entries[f.positions[f.Approval.Comment]]
		why := fmt.Sprintf("the base then changed to %s; approve again to forge from there", markdown.Code(m.Argument))
		ignored := f.ignore(approval, Marker{Kind: Approve}, why)
		f.hints.add(hint{Ignored: ignored, position: e.position, reapprovable: true}, e.Edited)
		f.withdraw(e, m)
	}
	f.Base = m.Argument
	f.HeldBase = m.Argument
	f.BaseAsked = true
	f.base = e
}

// approve takes an [APPROVE], or a plan that approves itself.
func (f *foldState) approve(e *entry, m Marker, note string) {
	if why := f.whyNotApproval(e, m); why != "" {
		f.hint(e, m, why)
		return
	}
	f.resting = false
	if f.Approval == nil {
		if f.voided(e, m, f.plan, "the plan") || f.voided(e, m, f.base, "the `[BASE]` comment") {
			return
		}
		f.Approval = &Approval{Comment: e.ID, Author: e.Author.Login, At: e.Created}
		f.approvalConfirmed = false
		f.outdateReviews()
	}
	f.approvalConfirmed = f.approvalConfirmed || m.Version != 0 || e == f.plan
	f.endDoubt()
	if notes := f.Approval.Notes; note != "" && (len(notes) == 0 || f.entries[f.positions[notes[len(notes)-1].Comment]].Text != note) {
		f.Approval.Notes = append(notes, e.origin())
	}
	f.hints.approval = e
	f.stops.withdrawals = nil
}

func (f *foldState) whyNotApproval(e *entry, m Marker) string {
	switch {
	case !e.Edited.IsZero():
		return "its comment was edited, and anyone with write access can do that; approve in a new comment"
	case e.Report.Kind == "" && len(e.Misses) > 0:
		return "another decision in the same comment was not understood; approve again in a new comment"
	case e.Addressee != "" && !f.isBridge(e.Addressee):
		return "it is addressed to someone else; to approve the plan yourself, comment just `approve`"
	case f.request != nil && f.plan != nil:
		return "a new plan had been asked for; approve that one when it arrives"
	case f.questioned && f.request == nil:
		return "the planner's question is still open; answer it first"
	case f.plan == nil:
		return "there was no plan yet; approve once there is one"
	case m.Version != 0 && m.Version != f.Plan.Version:
		return fmt.Sprintf("the newest plan was v%d; read that one, then approve it", f.Plan.Version)
	}
	return ""
}

// isBridge reports whether a mention is of the bridge. That of an app leaves out the end of its login.
func (f *foldState) isBridge(name string) bool {
	return strings.EqualFold(name, "threadsmith") || strings.EqualFold(name, strings.TrimSuffix(f.thread.Self, "[bot]"))
}

// voided reports whether something that an approval covers was edited after it.
func (f *foldState) voided(e *entry, m Marker, covered *entry, name string) bool {
	if covered == nil || covered.Edited.IsZero() || covered.Edited.Before(e.Created) {
		return false
	}
	ignored := f.ignore(e, m, name+" was edited afterwards; read it as it stands, then approve again")
	f.owe(e, ignored, covered.Edited)
	return true
}
