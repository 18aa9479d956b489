package markers

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/markers/markdown"
)

// reviewed takes a [REVIEW]. One that follows an earlier verdict keeps that one's findings, and their numbers.
func (f *foldState) reviewed(e *entry, record Record) {
	review, follows := f.Pull.ReviewOf(record.Commit)
	if !follows || !record.Follows {
		review = f.freshReview(e, record)
	}
	review.Comment = e.ID
	review.At = e.Created
	review.Verdict = verdictIn(e.Text)
	review.CI = record.CI
	review.Held = record.Held
	if record.Rerun {
		review.Rerun = e.Created
	}
	f.Pull.Reviews = append(f.Pull.Reviews, review)
	for _, finding := range record.Dismissed {
		f.addDismissal(Dismissal{Finding: finding}).Settled = true
	}
	if record.Lifts && f.Setback.ByVerdict {
		f.unblock()
	}
}

func (f *foldState) freshReview(e *entry, record Record) Reviewed {
	f.Failures = 0
	f.Pull.Resumed = false
	f.Pull.Changed = record.Changed
	for i := range f.Pull.Disputes {
		f.Pull.Disputes[i].Heard = true
	}
	listed := lists.Map(identify(findingsIn(e.Text), record), func(found Finding) Listed {
		return Listed{ID: found.ID, Serious: found.Serious()}
	})
	return Reviewed{Commit: record.Commit, Source: e.ID, Findings: listed, Partial: record.Partial, Superseded: record.Superseded}
}

// outdateReviews is for a new plan, and for a new approval, which may be of an edited plan and lets its checks run.
func (f *foldState) outdateReviews() {
	for i := range f.Pull.Reviews {
		f.Pull.Reviews[i].Outdated = true
	}
}

// addDismissal returns the finding's entry, which is the older one if it was dismissed before.
func (f *foldState) addDismissal(dismissal Dismissal) *Dismissal {
	at := slices.IndexFunc(f.Pull.Dismissed, func(d Dismissal) bool { return d.Finding == dismissal.Finding })
	if at < 0 {
		at = len(f.Pull.Dismissed)
		f.Pull.Dismissed = append(f.Pull.Dismissed, dismissal)
	}
	return &f.Pull.Dismissed[at]
}

// dismiss takes a [DISMISS]. It ends all the findings that it names, or none.
func (f *foldState) dismiss(e *entry, m Marker) {
	listed := f.Pull.Newest().Findings
	if len(listed) == 0 {
		f.hint(e, m, "the newest review lists no findings")
		return
	}
	var findings []string
	for text := range strings.SplitSeq(m.Argument, ", ") {
		number, err := strconv.Atoi(text)
		if err != nil || number < 1 || number > len(listed) {
			f.hint(e, m, fmt.Sprintf("the newest review lists %s, numbered from 1", markdown.Count(len(listed), "finding")))
			return
		}
		findings = append(findings, listed[number-1].ID)
	}
	if !e.Edited.IsZero() && !f.settledBeforeEdit(e, findings) {
		f.hint(e, m, "its comment was edited, and anyone with write access can do that; send it in a new comment")
		return
	}
	by := e.Author.Login
	if e.isCarried {
		by = ""
	}
	for _, finding := range findings {
		f.addDismissal(Dismissal{Finding: finding, By: by})
	}
}

// settledBeforeEdit reports whether a verdict had acted on the dismissal of these findings when its comment was edited.
func (f *foldState) settledBeforeEdit(e *entry, findings []string) bool {
	return slices.ContainsFunc(f.entries[e.position:], func(later entry) bool {
		isVerdict := later.Report.Kind == Review && later.Record != nil && later.Trusted()
		return isVerdict && !later.Created.After(e.Edited) && len(lists.Without(findings, later.Record.Dismissed)) == 0
	})
}

// disputed takes the findings that a repair holds to be wrong. A reviewer hears of each only once.
func (f *foldState) disputed(e *entry, findings []string) {
	for _, finding := range findings {
		at := slices.IndexFunc(f.Pull.Disputes, func(d Dispute) bool { return d.Finding == finding })
		if at < 0 {
			f.Pull.Disputes = append(f.Pull.Disputes, Dispute{Finding: finding, Comment: e.ID})
		} else {
			f.Pull.Disputes[at].Overruled = false
		}
	}
}

// overruleDisputes takes a person's wish to go on as siding with the reviewer.
func (f *foldState) overruleDisputes() {
	for i, dispute := range f.Pull.Disputes {
		f.Pull.Disputes[i].Overruled = dispute.Heard
	}
}
