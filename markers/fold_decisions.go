package markers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"threadsmith/markers/markdown"
)

// decisions takes a comment by an approver that is not a report.
func (f *folder) decisions(e *entry) {
	if e.Report.Kind != "" {
		f.ignore(e, e.Report, "it lacks the record that this report needs, so it is prose")
	}
	if has(e.Decisions, Approve) {
		f.stops.contest(e)
	}
	if one, other, found := conflict(e.Decisions); found {
		f.hint(e, Marker{Kind: one}, fmt.Sprintf("it conflicts with %s in the same comment, so the comment did nothing; send one of them", markdown.Code(Marker{Kind: other}.String())))
		return
	}
	for _, decision := range inOrder(e.Decisions) {
		f.decide(e, decision)
	}
	f.nearMisses(e)

	isProse := (e.Text != "" || e.Report.Kind != "") && !slices.ContainsFunc(e.Decisions, func(m Marker) bool { return m.Kind != Base })
	if f.questioned && isProse && !f.Cancelled {
		f.Turn = e.ID
		f.requestPlan(e)
	}
}

func has(markers []Marker, kind Kind) bool {
	return slices.ContainsFunc(markers, func(m Marker) bool { return m.Kind == kind })
}

func conflict(decisions []Marker) (one, other Kind, found bool) {
	if len(decisions) < 2 {
		return "", "", false
	}
	for _, spec := range table {
		for _, other := range spec.Conflicts {
			if has(decisions, spec.Kind) && has(decisions, other) {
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

func (f *folder) decide(e *entry, m Marker) {
	if f.Cancelled && m.Kind != Start {
		f.ignore(e, m, "the ticket was cancelled; `[START]` restarts it")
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
		f.rebase(e, m)
	case Skeleton, Playbook:
		if m.Kind == Skeleton {
			f.WantsSkeleton = true
		} else {
			f.Playbook = m.Argument
		}
		f.withdraw(e, m)
		f.requestPlan(e)
	case After:
		f.After, f.stops.after = nil, nil
		if m.Argument != "" {
			f.After, f.stops.after = strings.Split(m.Argument, ", "), f.stop(e, m)
		}
	case Urgent:
		f.Urgent = true
	case Pause:
		if !f.Paused {
			f.Paused, f.stops.pause = true, f.stop(e, m)
		}
	case Resume:
		f.Paused, f.stops.pause = false, nil
		f.Playbook, f.Lacks = cmp.Or(f.Lacks, f.Playbook), ""
		f.Plans, f.Repairs, f.Spent, f.Pull.Resumed = 0, 0, Usage{}, true
		f.unblock()
	case Cancel:
		f.withdraw(e, m)
		f.Cancelled = true
	}
}

func (f *folder) requestPlan(e *entry) {
	f.enrolled, f.resting, f.Approval = true, false, nil
	f.request, f.onlyEnrolment, f.Lacks = e, false, ""
	f.unblock()
}

func (f *folder) start(e *entry, m Marker) {
	switch {
	case f.Cancelled:
		f.Cancelled, f.Paused, f.stops.pause = false, false, nil
		f.requestPlan(e)
	case f.resting, f.Lacks != "":
		f.requestPlan(e)
	case !f.enrolled:
		f.requestPlan(e)
		f.onlyEnrolment = true
	case f.plan != nil || f.questioned:
		f.ignore(e, m, "the ticket was already under way")
	}
}

func (f *folder) reject(e *entry, m Marker) {
	if !f.enrolled {
		f.ignore(e, m, "the ticket was not enrolled")
		return
	}
	f.withdraw(e, m)
	f.resting = e.Text == ""
	if !f.resting {
		f.requestPlan(e)
	}
}

func (f *folder) rebase(e *entry, m Marker) {
	if f.phase() == PhaseForged && !f.Blocked {
		f.hint(e, m, "the pull request is already open; to change its base, close it and send this again once the ticket is blocked")
		return
	}
	if m.Argument != f.Base && f.Approval != nil {
		approval := &f.entries[f.places[f.Approval.Comment]]
		why := fmt.Sprintf("the base then changed to %s; approve again to forge from there", markdown.Code(m.Argument))
		f.hints.add(hint{Ignored: f.ignore(approval, Marker{Kind: Approve}, why), place: e.place, reapprovable: true}, e.Edited)
		f.withdraw(e, m)
	}
	f.Base, f.base = m.Argument, e
}

// approve takes an [APPROVE], or a plan that approves itself.
func (f *folder) approve(e *entry, m Marker, note string) {
	if why := f.whyNotApproval(e, m); why != "" {
		f.hint(e, m, why)
		return
	}
	f.resting = false
	if f.Approval == nil {
		if f.voided(e, m, f.plan, "the plan") || f.voided(e, m, f.base, "the `[BASE]` comment") {
			return
		}
		f.Approval = &Approval{Comment: e.ID, Author: e.Author.Login}
	}
	if notes := f.Approval.Notes; note != "" && (len(notes) == 0 || notes[len(notes)-1].Text != note) {
		f.Approval.Notes = append(notes, e.said())
	}
	f.hints.approval = e
	f.stops.withdrawals = nil
}

func (f *folder) whyNotApproval(e *entry, m Marker) string {
	switch {
	case !e.Edited.IsZero():
		return "its comment was edited, and anyone with write access can do that; approve in a new comment"
	case e.Report.Kind == "" && len(e.Misses) > 0:
		return "another decision in the same comment was not understood; approve again in a new comment"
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

// voided reports whether something that an approval covers was edited after it.
func (f *folder) voided(e *entry, m Marker, covered *entry, name string) bool {
	if covered == nil || covered.Edited.IsZero() || covered.Edited.Before(e.Created) {
		return false
	}
	why := name + " was edited afterwards; read it as it stands, then approve again"
	f.hints.add(hint{Ignored: f.ignore(e, m, why), place: e.place}, covered.Edited)
	return true
}
