package decide

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"threadsmith/config"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/ticket"
)

const readyToMerge = "the pull request is ready for a person to merge"

// pullWork is what a forged ticket's pull request calls for.
func (d decider) pullWork() Action {
	if !d.facts.Pull.IsOpen() {
		return d.afterClosing()
	}
	return d.withRequests(d.verdictWork())
}

// verdictWork is what the head of an open pull request calls for.
func (d decider) verdictWork() Action {
	pull := d.facts.Pull
	head := markers.ShortCommit(pull.Head)
	review, reviewed := d.state.Pull.ReviewOf(pull.Head)
	if update := d.verdictUpdate(); update.Due() {
		return update
	}
	switch {
	case d.awaitsCI(review):
		return WaitForCI(pull)
	case !reviewed:
		return Action{Step: Review, Why: "commit " + head + " has no verdict"}
	case review.Verdict == markers.Refuse:
		return wait(OnPerson, "the reviewer refused the approach; merge, close or [REJECT] with text")
	case len(d.state.Pull.UnheardDisputes()) > 0:
		return Action{Step: Review, Why: "a repair disputes a finding on " + head}
	case review.Rechecked:
		return Action{Step: Review, Why: "the checks that were red on " + head + " pass now"}
	case review.Verdict == markers.Hold && d.canBeRepaired(review):
		return d.repairing("the verdict on "+head+" is Hold", review)
	case review.Held > 0:
		return contested(d.contestedFindings(review), review)
	case pull.Conflicted:
		return d.repairing("the branch conflicts with "+pull.Base, review)
	case review.Verdict == markers.Hold:
		return d.heldByCI()
	}
	return wait(OnPerson, readyToMerge)
}

func (d decider) awaitsCI(review markers.Reviewed) bool {
	// A verdict that gave up on CI does not wait for it a second time.
	return d.facts.Pull.AwaitsCI(d.policy.Config.Limits.CIWait, d.outlook.Now) && ticket.CI(review.CI) != ticket.CISilent
}

// verdictUpdate is due when the verdict on the head can be derived again to a new effect, which takes no agent.
func (d decider) verdictUpdate() Action {
	pull := d.facts.Pull
	head := markers.ShortCommit(pull.Head)
	review, reviewed := d.state.Pull.ReviewOf(pull.Head)
	// Whoever types [DISMISS] is owed an answer. Resolving the thread of a minor finding calls for none.
	matters := func(dismissal markers.Dismissal) bool {
		isTyped := d.state.Pull.IsDismissed(dismissal.Finding)
		return review.IsSerious(dismissal.Finding) || isTyped && review.Number(dismissal.Finding) > 0
	}
	switch {
	case !reviewed || d.awaitsCI(review):
	case slices.ContainsFunc(d.facts.NewDismissals(), matters):
		return Action{Step: UpdateVerdict, Why: "an approver has dismissed a finding on " + head}
	case ciOverturns(review, pull.SettledCI()):
		return Action{Step: UpdateVerdict, Why: "CI has a new result on " + head}
	}
	return rest("the verdict stands")
}

// canBeRepaired reports whether anything that holds the pull request is the work's own fault, and not for a person to decide.
func (d decider) canBeRepaired(review markers.Reviewed) bool {
	// A verdict from elsewhere may give no reasons in its record.
	givesNoReason := review.Held == 0 && !ticket.CI(review.CI).Holds()
	return review.Held > len(d.contestedFindings(review)) || d.facts.Pull.SettledCI() == ticket.CIFailed || givesNoReason
}

// contestedFindings numbers the serious findings on which the reviewer and a repair still disagree.
func (d decider) contestedFindings(review markers.Reviewed) (numbers []string) {
	for i, finding := range review.Findings {
		if finding.Serious && d.state.Pull.IsContested(finding.ID) {
			numbers = append(numbers, strconv.Itoa(i+1))
		}
	}
	return numbers
}

// heldByCI is for a pull request whose CI is not green, through no fault of its own.
func (d decider) heldByCI() Action {
	pull := d.facts.Pull
	switch ci := pull.SettledCI(); {
	case ci == ticket.CIInherited && pull.BaseCI.Mended:
		// Merging the base in takes no agent, and so no round of repairs.
		return d.writing(pull.Base + " is green again, and the branch lacks its fix")
	case ci == ticket.CIInherited:
		return wait(OnCI, "CI is red on "+pull.Base+" too; the work goes on once that is mended")
	case ci == ticket.CICancelled:
		return wait(OnPerson, "CI was cancelled; run it again, and the verdict follows")
	}
	return WaitForCI(pull)
}

// WaitForCI is the action for a pull request whose checks may still arrive.
func WaitForCI(pull *ticket.Pull) Action {
	return wait(OnCI, "CI has not finished on "+markers.ShortCommit(pull.Head))
}

// ciOverturns reports whether CI's result has changed since a review in a way that changes its verdict.
func ciOverturns(review markers.Reviewed, now ticket.CI) bool {
	then := ticket.CI(review.CI)
	if review.Verdict == markers.Refuse || review.Held > 0 || now == then || now == "" || now == ticket.CISilent {
		return false
	}
	return now.Holds() || then.Holds() || then == ticket.CISkipped
}

// afterClosing blocks once for each closing. A ticket that is resumed after that is forged afresh.
func (d decider) afterClosing() Action {
	switch {
	case d.state.Pull.Closed != d.facts.Pull.Closing():
		return closedUnmerged(d.facts)
	case d.state.Approval == nil:
		return wait(OnPerson, "its pull request was closed; [APPROVE] the plan, or [REJECT] it with text, to forge afresh")
	}
	return d.forging()
}

// mayWrite reports whether an agent may add to the pull request.
func (d decider) mayWrite() bool {
	return d.state.Approval != nil && d.policy.agentsWrite() && !d.facts.Pull.FromFork()
}

// repairing is a round of repairs, while any are left.
func (d decider) repairing(why string, review markers.Reviewed) Action {
	rounds, most := d.state.Repairs, d.policy.Config.Limits.Repairs
	if d.mayWrite() && rounds >= most {
		return d.repairsSpent(why, review)
	}
	action := d.writing(why)
	if action.Step == Repair {
		action.Why += fmt.Sprintf("; round %d of %d", rounds+1, most)
	}
	return action
}

// writing is a repair, if the bridge may make one.
func (d decider) writing(why string) Action {
	switch {
	case d.state.Approval == nil:
		return wait(OnPerson, why+", and no agent repairs it without an approved plan")
	case !d.mayWrite():
		return wait(OnPerson, why+", which is for its author to repair")
	case d.policy.Config.Autonomy == config.AutonomyAsk && !d.state.Pull.Resumed && !d.policy.byHand():
		return repairNeedsConsent(why)
	}
	return Action{Step: Repair, Why: why}
}

// blockByVerdict is a block that a better verdict lifts.
func blockByVerdict(why string, report markers.Report) Action {
	report.Record.ByVerdict = true
	return block(why, report)
}

func listOpen(review markers.Reviewed) markdown.Text {
	return markdown.Bullets(lists.Map(review.Open, func(point string) markdown.Text { return markdown.Line(plaintext.Clip(point, 300)) }))
}

func (d decider) repairsSpent(why string, review markers.Reviewed) Action {
	next := markdown.Text("fix the branch or merge it as it is; for more rounds, " + markers.ThenResume)
	stands := func(finding markers.Listed) bool { return finding.Serious && !d.facts.IsDismissed(finding.ID) }
	if at := slices.IndexFunc(review.Findings, stands); at >= 0 {
		dismiss := markers.Marker{Kind: markers.Dismiss, Argument: strconv.Itoa(at + 1)}
		next += markdown.Sprintf(" %s ends a finding, by its number in the review.", markdown.Code(dismiss.String()))
	}
	return blockByVerdict(why+", and its repairs are spent", markers.Report{
		Gist: markdown.Sprintf("After %s of repairs, %s.", markdown.Count(d.state.Repairs, "round"), markdown.Line(why)),
		Body: listOpen(review),
		Next: next,
	})
}

func repairNeedsConsent(why string) Action {
	return blockByVerdict(why+", and autonomy is ask", markers.Report{
		Gist: markdown.Sprintf("A repair is due, since %s.", markdown.Line(why)),
		Next: "to let an agent make it, " + markers.ThenResume,
	})
}

func contested(numbers []string, review markers.Reviewed) Action {
	dismiss := markers.Marker{Kind: markers.Dismiss, Argument: strings.Join(numbers, ", ")}
	const gist = "The reviewer has heard the repair's objection and keeps %s, so a person decides."
	return blockByVerdict("the reviewer and the repair disagree", markers.Report{
		Gist: markdown.Sprintf(gist, markdown.Count(len(numbers), "finding")),
		Body: listOpen(review),
		Next: markdown.Sprintf("if the repair is right, comment %s; to have it fixed, "+markers.ThenResume,
			markdown.Code(dismiss.String())),
	})
}
