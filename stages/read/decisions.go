package read

import (
	"context"
	"slices"
	"strings"

	"threadsmith/config"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// pullDecisions lists the decisions that approvers have typed on the pull request and that have not reached the ticket, oldest first.
func (r *Reader) pullDecisions(ctx context.Context, feedback tracker.Feedback, state *markers.State) ([]ticket.PullDecision, error) {
	if state.HearsSince.IsZero() {
		return nil, nil
	}
	comments := slices.Concat(feedback.Conversation, feedback.Requests)
	for _, discussion := range feedback.Discussions {
		for _, comment := range discussion.Comments {
			// On a line of code, a bare "cancel" or "retry" is about that code.
			if discussion.Path == "" || strings.ContainsAny(comment.Body, "[/") {
				comments = append(comments, comment)
			}
		}
	}
	slices.SortStableFunc(comments, func(a, b tracker.Comment) int { return a.Created.Compare(b.Created) })
	var decisions []ticket.PullDecision
	for _, comment := range comments {
		isNew := !comment.Created.Before(state.HearsSince) && !slices.Contains(state.Carried, comment.ID)
		if !isNew || markdown.CheckSize(comment.Body) != nil {
			continue
		}
		reading := markers.Parse(comment.Body)
		awaitsForge := state.Name() == markers.PhaseApproved && !comment.Created.Before(state.Approval.At)
		if awaitsForge && len(reading.Decisions) == 0 && reading.AsksToStop() {
			reading.Decisions = []markers.Marker{{Kind: markers.Pause}}
		}
		if len(reading.Decisions) == 0 || reading.Record != nil {
			continue
		}
		role, err := r.RoleOnPull(ctx, comment.Author)
		if err != nil {
			return nil, err
		}
		if !role.Approver {
			continue
		}
		decision := ticket.PullDecision{Comment: comment.ID, Author: comment.Author.Login, Markers: reading.Decisions}
		if comment.Audience == "" {
			decision.Text = plaintext.Clip(reading.Text, 16<<10)
		}
		decisions = append(decisions, decision)
	}
	return decisions, nil
}

// isSamePull checks a pull request that the thread names under another repository's name. It is the same one if
// it comes from the ticket's own branch, or holds one of the bridge's reviews that the thread tells of.
func (r *Reader) isSamePull(ctx context.Context, f *ticket.Facts, pull tracker.Pull) (bool, error) {
	if config.DefaultBranchPattern.Matches(f.ID, pull.Branch) || r.project.Config.Branch.Matches(f.ID, pull.Branch) {
		return true, nil
	}
	if _, reviewed := f.State.Pull.ReviewOf(pull.Head); reviewed {
		return true, nil
	}
	feedback, err := r.project.Host.Feedback(ctx, pull.ID)
	return slices.ContainsFunc(feedback.Conversation, func(comment tracker.Comment) bool {
		record := markers.RecordOf(comment)
		if record == nil || comment.Author.ID != r.Identity.HostSelf.ID {
			return false
		}
		_, reviewed := f.State.Pull.ReviewOf(record.Commit)
		return reviewed
	}), err
}
