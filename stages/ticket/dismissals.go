package ticket

import (
	"slices"

	"threadsmith/internal/lists"
	"threadsmith/markers"
)

// NewDismissals lists those that no verdict has taken into account, whether by marker or by a resolved thread.
func (f *Facts) NewDismissals() []markers.Dismissal {
	typed := lists.Keep(f.State.Pull.Dismissed, func(d markers.Dismissal) bool { return !d.Settled })
	resolved := lists.Keep(f.Pull.Resolved, func(d markers.Dismissal) bool { return !f.State.Pull.IsDismissed(d.Finding) })
	return slices.Concat(typed, resolved)
}

// IsDismissed reports whether an approver has ended a finding in either way.
func (f *Facts) IsDismissed(finding string) bool {
	isIt := func(d markers.Dismissal) bool { return d.Finding == finding }
	return f.State.Pull.IsDismissed(finding) || f.Pull != nil && slices.ContainsFunc(f.Pull.Resolved, isIt)
}

// DismissedInHold names the serious findings of the newest review that an approver has ended.
func (f *Facts) DismissedInHold() (findings []string) {
	for _, finding := range f.State.Pull.Newest().Findings {
		if finding.Serious && f.IsDismissed(finding.ID) {
			findings = append(findings, finding.ID)
		}
	}
	return findings
}
