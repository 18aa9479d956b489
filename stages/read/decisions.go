package read

import (
	"context"
	"slices"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// pullDecisions lists what approvers have typed on the pull request that must reach the ticket and has not yet, oldest first.
func (r *Reader) pullDecisions(ctx context.Context, feedback tracker.Feedback, f *ticket.Facts) ([]ticket.PullDecision, error) {
	state := &f.State
	if state.IsFormat1() {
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
	onClosing, err := r.saidOnClosing(ctx, feedback, f)
	if err != nil {
		return nil, err
	}
	var decisions []ticket.PullDecision
	for _, comment := range comments {
		isNew := state.Hears(comment.Created) && !slices.Contains(state.Carried, comment.ID)
		if !isNew || markdown.CheckSize(comment.Body) != nil {
			continue
		}
		decision := decisionIn(comment, state, onClosing[comment.ID])
		if len(decision.Markers) == 0 && !decision.IsRemark {
			continue
		}
		role, err := r.RoleOnPull(ctx, comment.Author)
		if err != nil {
			return nil, err
		}
		if role.Approver {
			decisions = append(decisions, decision)
		}
	}
	return decisions, nil
}

// saidOnClosing names the unanswered comments in the conversation of a closed pull request. People give their reason just
// before they close it, or after. What was said earlier ends with the pull request.
func (r *Reader) saidOnClosing(ctx context.Context, feedback tracker.Feedback, f *ticket.Facts) (map[string]bool, error) {
	if !f.Pull.IsClosedUnmerged() || f.State.Phase != markers.PhaseForged || f.State.Cancelled {
		return nil, nil
	}
	said, err := r.said(ctx, feedback, &f.State)
	onClosing := map[string]bool{}
	for _, request := range said.Requests {
		for _, comment := range request.Open() {
			onClosing[comment.ID] = request.Discussion.Path == "" && f.Pull.Closed.Sub(comment.Created) <= markers.Together
		}
	}
	return onClosing, err
}

// decisionIn reads a comment on the pull request, whoever wrote it.
func decisionIn(comment tracker.Comment, state *markers.State, isAboutClosing bool) ticket.PullDecision {
	reading := markers.Parse(comment.Body)
	if reading.Record != nil {
		return ticket.PullDecision{}
	}
	decision := ticket.PullDecision{Comment: comment.ID, Author: comment.Author.Login, Markers: reading.Decisions}
	if comment.Audience == "" {
		decision.Text = plaintext.Clip(reading.Text, 16<<10)
	}
	awaitsForge := state.Name() == markers.PhaseApproved && !comment.Created.Before(state.Approval.At)
	awaitsTrial := state.IsTrying() && !state.Halted() && !comment.Created.Before(state.Trial.Leave.At)
	if (awaitsForge || awaitsTrial) && len(reading.Decisions) == 0 && reading.AsksToStop() {
		decision.Markers = []markers.Marker{{Kind: markers.Pause}}
		decision.InPlainWords = true
	}
	// An approval does not count here, and so has no use for its text.
	counting := lists.Keep(decision.Markers, func(m markers.Marker) bool { return m.Kind != markers.Approve })
	hasWords := decision.Text != "" && !markers.UseTheirText(counting) && !markers.Parse(decision.Text).Pleasantry
	decision.IsRemark = hasWords && (len(decision.Markers) > 0 || isAboutClosing)
	return decision
}

// editsToTell lists the edits that came too late, and whose authors have not been told so.
func editsToTell(edited []tracker.Comment, state *markers.State) []ticket.PullDecision {
	edits := lists.Map(edited, func(comment tracker.Comment) ticket.PullDecision {
		return ticket.PullDecision{Comment: comment.ID, Author: comment.Author.Login, Edited: comment.Edited}
	})
	return lists.Keep(edits, func(edit ticket.PullDecision) bool {
		return !slices.Contains(state.Carried, edit.ID()) && !slices.Contains(state.Carried, edit.Comment)
	})
}

// stopAmong returns the plain comment that waits for the bridge and can only be meant to stop the work, if there is one.
func stopAmong(requests []ticket.Request, feedback tracker.Feedback) ticket.PullDecision {
	for _, request := range requests {
		// Such a comment never joins the one before it.
		comment := request.Open()[0]
		isPlain := request.ByApprover && !request.Deferred && request.Discussion.Path == "" && !isReviewsBody(feedback, comment)
		if reading := markers.Parse(comment.Body); isPlain && reading.OrdersStop() {
			return ticket.PullDecision{
				Comment: comment.ID, Author: comment.Author.Login, Markers: []markers.Marker{{Kind: markers.Pause}},
				Text: plaintext.Clip(reading.Text, 16<<10), InPlainWords: true, IsRemark: true,
			}
		}
	}
	return ticket.PullDecision{}
}
