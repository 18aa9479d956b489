package markers

import (
	"slices"
	"strings"
	"time"
)

// Reviewed is the verdict on one commit, under one plan.
type Reviewed struct {
	Comment string
	At      time.Time
	Commit  string
	Verdict Verdict
	// Outdated is set once a plan or an approval has come after it. It then stands for nothing.
	Outdated bool
	// Source is the comment that lists the Findings. It is an earlier one if the verdict was derived again with no review.
	Source   string
	Findings []Listed
	// Open lists the failed checks and serious findings, for as long as the ticket is not done.
	Open []string
	// Rerun is when the bridge started the commit's CI again, if it did.
	Rerun time.Time
	// Retitled is when a repair last answered this verdict with another title.
	Retitled time.Time
	// Rechecked is set once its red checks have passed with no change, so that another verdict is due.
	Rechecked bool

	// The rest is as in its record.
	CI         string
	Held       int
	Partial    bool
	Superseded []string
}

// Listed is a finding in a review's list, which gives it its number.
type Listed struct {
	ID      string
	Serious bool
}

// Number is the finding's place in the review's list, counted from 1, or 0 if it is not there.
func (r Reviewed) Number(finding string) int {
	return 1 + slices.IndexFunc(r.Findings, func(listed Listed) bool { return listed.ID == finding })
}

// IsSerious reports whether the review lists the finding as one that holds up a merge.
func (r Reviewed) IsSerious(finding string) bool {
	return slices.Contains(r.Findings, Listed{ID: finding, Serious: true})
}

// Dismissal is an approver's word that ends a finding for good.
type Dismissal struct {
	Finding string
	// By is empty where only a report of the bridge tells of it.
	By string
	// Settled is set once a verdict has taken it into account.
	Settled bool
}

// NoteDismissals puts some in a verdict's record.
func (r *Record) NoteDismissals(dismissals []Dismissal) {
	for _, dismissal := range dismissals {
		r.Dismissed = append(r.Dismissed, dismissal.Finding)
		if dismissal.By != "" {
			r.Dismissers = append(r.Dismissers, dismissal.Finding+":"+dismissal.By)
		}
	}
}

// Dismisser is who dismissed a finding, if the record tells.
func (r Record) Dismisser(finding string) string {
	for _, entry := range r.Dismissers {
		if login, found := strings.CutPrefix(entry, finding+":"); found {
			return login
		}
	}
	return ""
}

// Dispute is a repair's objection to a finding.
type Dispute struct {
	Finding string
	// Comment is the note that gives the reasons.
	Comment string
	// Heard is set once a review has followed, and Overruled once a person has then had the repairs go on.
	Heard, Overruled bool
}

// ReviewOf returns the newest verdict on a commit under the plan that stands, if there is one.
func (p Pull) ReviewOf(commit string) (Reviewed, bool) {
	for _, review := range slices.Backward(p.Reviews) {
		if review.Commit != "" && !review.Outdated && strings.HasPrefix(commit, review.Commit) {
			return review, true
		}
	}
	return Reviewed{}, false
}

// Newest returns the last verdict, whatever its commit and plan. It is the zero value if there is none.
func (p Pull) Newest() Reviewed {
	if len(p.Reviews) == 0 {
		return Reviewed{}
	}
	return p.Reviews[len(p.Reviews)-1]
}

// IsDismissed reports whether the thread shows that an approver has ended a finding.
func (p Pull) IsDismissed(finding string) bool {
	return slices.ContainsFunc(p.Dismissed, func(d Dismissal) bool { return d.Finding == finding })
}

// IsContested reports whether a reviewer has kept a finding that a repair disputed, so that it is for a person to decide.
func (p Pull) IsContested(finding string) bool {
	isWaiting := func(d Dispute) bool { return d.Finding == finding && d.Heard && !d.Overruled }
	return slices.ContainsFunc(p.Disputes, isWaiting) && !p.IsDismissed(finding)
}

// UnheardDisputes lists the notes whose objections no reviewer has read.
func (p Pull) UnheardDisputes() (notes []string) {
	for _, dispute := range p.Disputes {
		if !dispute.Heard && !p.IsDismissed(dispute.Finding) {
			notes = append(notes, dispute.Comment)
		}
	}
	return slices.Compact(notes)
}

// BlockedByVerdict reports whether all that halts the ticket is a block which a better verdict would lift.
func (s State) BlockedByVerdict() bool { return s.Name() == PhaseBlocked && s.Setback.ByVerdict }
