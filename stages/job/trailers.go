package job

import (
	"fmt"
	"slices"

	"threadsmith/internal/digest"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/stages/prompt"
)

// A commit's trailers say what it serves, which is how the work of an interrupted run is found again.
const (
	// PlanTrailer holds the Stamp.
	PlanTrailer = "Threadsmith-Plan"
	// RepairTrailer holds the commit that was repaired.
	RepairTrailer = "Threadsmith-Repair"
	// CommentTrailer holds the id of the review comment that asked for the commit.
	CommentTrailer = "Threadsmith-Comment"
	// HeardTrailer holds the id of the newest remark on the ticket that the forge was given, if there was any.
	HeardTrailer = "Threadsmith-Heard"
)

// Stamp names one forge of one plan, as it was approved.
func (j *Job) Stamp() string {
	state := &j.Ticket.State
	approved := digest.Of(state.Plan.Comment, j.Ticket.PlanText(), j.Tools.Checkout.Base.Branch, state.Pull.Forged.Comment)
	return fmt.Sprintf("ticket %s v%d %s", j.Ticket.ID, state.Plan.Version, approved)
}

// RequestedSection tells a later agent what people asked for on the pull request, which the plan does not show.
func RequestedSection(commits []workspace.Commit) prompt.Section {
	var lines []string
	for _, commit := range slices.Backward(commits) {
		if commit.Trailer(CommentTrailer) != "" {
			lines = append(lines, markers.ShortCommit(commit.ID)+": "+plaintext.Clip(plaintext.OneLine(commit.Message), 400))
		}
	}
	const title = "commits that were asked for in review: they belong to the work, although the plan lacks them"
	return prompt.Section{Title: title, Text: plaintext.Bullets(lines), Rank: prompt.Useful}
}
