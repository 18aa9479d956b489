package markers

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// report takes a report from a trusted author.
func (f *foldState) report(e *entry) {
	record := e.record()
	// A repeated run was paid for all the same, so its cost counts before its key is looked at.
	f.charge(record.Usage, e.Created)
	if record.Key != "" && f.keys[record.Key] {
		f.ignore(e, e.Report, "it repeats an earlier report")
		return
	}
	f.keys[record.Key] = true
	e.countedReport = e.Report
	if record.OnlyCost {
		return
	}
	f.Turn = e.ID
	f.Pull.Seen = append(f.Pull.Seen, record.Seen...)
	for _, comment := range record.Deferred {
		if f.Pull.Wants == nil {
			f.Pull.Wants = map[string][]string{}
		}
		f.Pull.Wants[comment] = record.Wants
	}
	if record.EndsRepairRound {
		f.Repairs++
	}
	if record.Heard != "" {
		f.hear(min(f.positionOf(record.Heard), e.position), record)
	}
	if record.Labelled && f.Label != LabelTakenOff {
		f.Label = LabelSeen
	}
	f.checkGrounds(record, e.Created)

	f.keptWork(e, record)
	f.followTrial(e, record)

	f.replied = e.Report.Kind == Answer
	read := f.readUpTo(e)
	switch e.Report.Kind {
	case Planned, Skeleton:
		f.planned(e, record, read)
	case Question:
		f.asked(e, record, read)
	case Forged:
		f.forged(e, record, read)
		f.Pull.Adopted = e.Self && record.Commit != "" && record.Usage.Runs == 0
		f.Plan.Actual = Effort{Files: f.Plan.Estimate.Files, USD: record.Usage.USD, Time: record.Took}
	case Split:
		f.Parts = record.Parts
		f.conclude(PhaseSplit, read)
	case Failed:
		f.failed(e, record)
	case Blocked:
		f.Blocked = true
		f.Setback = Setback{Origin: e.origin(), ByVerdict: record.ByVerdict}
		f.Setback.RedBase, f.Setback.Base = record.RedBase, record.OnBase
		f.Pull.Closed = cmp.Or(record.Closed, f.Pull.Closed)
	case Review:
		f.reviewed(e, record)
	case Answer:
		f.hintAtEdits(f.answered, read, record, func(ask *entry) bool { return Has(ask.countedDecisions, Ask) })
		f.answered = max(f.answered, read)
	case Note:
		f.noted(e, record, read)
	case Metta:
		f.done = true
		f.Finished = e.Created
		f.toldOfEnd = false
		f.hints.drop()
	}
}

func (f *foldState) charge(usage Usage, at time.Time) {
	f.Spent = f.Spent.Plus(usage)
	if usage != (Usage{}) {
		f.Charges = append(f.Charges, Charge{
			At: at, USD: usage.USD, Estimate: usage.Estimate, Runs: usage.Runs, Unpriced: usage.Unpriced, Tokens: usage.Tokens,
		})
	}
}

// keptWork follows the work that is kept on the host. Any other end of a try on a new base lifts the block for a red one.
func (f *foldState) keptWork(e *entry, record Record) {
	isGone := record.Discarded || record.PushedRepair || e.Report.Kind == Forged
	f.HasKeptWork = record.Kept != "" || record.RedBase != "" || f.HasKeptWork && !isGone
	if kind := e.Report.Kind; f.Setback.RedBase != "" && (kind == Failed || kind == Question) {
		f.Blocked = false
	}
}

func (f *foldState) planned(e *entry, record Record, read int) {
	f.Plan = PlanVersion{
		Origin: e.origin(), Version: max(e.Report.Version, f.Plan.Version+1), URL: e.URL,
		Project: record.Project, Estimate: record.Estimate, Took: record.Took,
	}
	// A plan that a person wrote has no record, and does not count against limits.plans.
	if e.Record != nil {
		f.Plans++
	}
	f.outdateReviews()
	f.plan = e
	f.HeldBase = cmp.Or(record.OnBase, f.Base)
	// A [BASE] that the planner had not read still stands.
	f.BaseAsked = f.base != nil && f.base.position > read
	if f.BaseAsked {
		f.HeldBase = f.Base
	}
	f.endDoubt()
	f.Approval = nil
	f.outcome = ""
	f.MissingPlaybook = ""
	f.enrolled = true
	f.resting = false
	f.questioned = false
	f.settleRequest(record, read)
	f.unblock()
	if !f.Cancelled && f.request == nil {
		f.stops.withdrawals = nil
	}
	if record.Auto && f.thread.Yolo && !f.Cancelled {
		f.approve(e, Marker{Kind: Approve}, "")
	}
}

func (f *foldState) asked(e *entry, record Record, read int) {
	f.Question = e.origin()
	f.questioned = f.enrolled
	f.resting = false
	f.Approval = nil
	f.settleRequest(record, read)
}

// settleRequest ends the request for a plan, unless it came while the planner was already running.
func (f *foldState) settleRequest(record Record, read int) {
	f.hear(read, record)
	if f.request != nil && f.request.position <= read {
		f.request = nil
		f.Trial.Leave = Origin{}
	}
}

func (f *foldState) forged(e *entry, record Record, read int) {
	id, url, ok := PullIn(e.Text, f.thread.Repo)
	moved := !ok && f.wasOurPull(e, record)
	if moved {
		id, url, ok = movedPullIn(e.Text, f.thread.Repo)
	}
	if !ok {
		e.countedReport = Marker{}
	}
	switch {
	case !ok && e.Self:
		f.ignore(e, e.Report, "it names no pull request of this repository, so it counts as a failure")
		f.failed(e, record)
		return
	case !ok:
		f.hint(e, e.Report, "its first URL is not a pull request of this project's repository")
		return
	}
	// The copies let the comment's text be freed.
	pull := Pull{ID: strings.Clone(id), URL: strings.Clone(url), Forged: e.origin(), Moved: moved, Locks: record.Locks}
	pull.OpenedWith = strings.Clone(record.Commit)
	pull.Changed = record.Changed
	if id == f.Pull.ID {
		pull.OpenedWith = f.Pull.OpenedWith
		pull.Reviews = f.Pull.Reviews
		pull.Dismissed = f.Pull.Dismissed
		pull.Disputes = f.Pull.Disputes
		pull.Seen = f.Pull.Seen
	}
	f.Pull = pull
	f.HeldBase = cmp.Or(f.HeldBase, record.OnBase)
	f.endDoubt()
	// What was said before someone else's pull request existed is no comment on it.
	if record.Key == "" {
		f.hear(e.position, Record{})
	}
	f.enrolled = true
	f.unblock()
	if f.onlyEnrolment {
		f.request = nil
	}
	f.conclude(PhaseForged, read)
}

// wasOurPull reports whether a [FORGED] must have named a pull request of this repository when it was written:
// the bridge made that pull request, or went on to review it.
func (f *foldState) wasOurPull(e *entry, record Record) bool {
	if record.Key != "" && record.Commit != "" {
		return true
	}
	for _, later := range f.entries[e.position+1:] {
		if !later.Reports(later.Reading) {
			continue
		}
		switch later.Report.Kind {
		case Review:
			return f.Pull.ID == "" || f.Pull.Moved
		case Forged:
			return false
		}
	}
	return false
}

// conclude records what became of the newest plan, if the report had read that plan.
func (f *foldState) conclude(outcome Phase, read int) {
	if f.plan != nil && read < f.plan.position {
		return
	}
	f.outcome = outcome
	f.resting = f.resting && (f.request != nil || f.questioned)
}

func (f *foldState) failed(e *entry, record Record) {
	if record.Trial != "" {
		// A trial that fails has done its job, so the planner need not wait.
		f.Failures = 0
	} else {
		f.Failures++
	}
	f.Setback = Setback{Origin: e.origin(), Gate: record.Gate, ByVerdict: record.EndsRepairRound}
	f.Blocked = f.Blocked || f.Failures >= MaxFailures
}

func (f *foldState) noted(e *entry, record Record, read int) {
	// A note that answers talk was begun long before it was posted, and gives no hints.
	if record.Heard == "" {
		f.hints.noted(read, e.Created, record.Edit)
	}
	if record.NoPlaybook && f.request != nil && f.request.position <= read && f.Playbook != "" {
		f.MissingPlaybook = f.Playbook
		f.Playbook = ""
	}
	f.disputed(e, record.Disputed)
	if newest := len(f.Pull.Reviews) - 1; record.Retitled && newest >= 0 {
		f.Pull.Reviews[newest].Retitled = e.Created
	}
	if newest := len(f.Pull.Reviews) - 1; record.Rechecked && newest >= 0 {
		f.Pull.Reviews[newest].Rechecked = true
	}
	f.Pull.Locks = slices.Concat(f.Pull.Locks, record.Locks)
	f.Parent = cmp.Or(record.Parent, f.Parent)
	if record.Parent != "" && record.Base != "" && f.Base == "" && f.plan == nil {
		f.Base = record.Base
		f.base = e
	}
	if record.Unlabelled && !f.Cancelled {
		f.Paused = true
		f.Label = LabelTakenOff
		f.HaltedBy = e.ID
	}
	f.Pull.Retargeted = cmp.Or(record.Retargeted, f.Pull.Retargeted)
	if record.Carries != "" {
		f.carried(e, record)
	}
	if len(record.After) > 0 {
		f.After = record.After
	}
}
