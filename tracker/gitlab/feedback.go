package gitlab

import (
	"cmp"
	"slices"
	"time"

	"threadsmith/tracker"
)

// The system notes that end a review.
const (
	requestedChanges = "requested changes"
	approved         = "approved this merge request"
	commented        = "left review comments"
)

// wordless stands in for the text of a request for changes that has none.
const wordless = "Requested changes."

// toFeedback sorts a merge request's notes into discussions, requests for changes that still stand, and the rest.
func toFeedback(notes []note, page string) (feedback tracker.Feedback) {
	discussions := map[string]int{}
	for _, n := range notes {
		comment := n.comment(page)
		switch {
		case n.System && slices.Contains([]string{requestedChanges, approved, commented}, n.Body):
			endReview(&feedback, comment)
		case n.System:
		case n.Resolvable:
			id := localID(n.Discussion.ID)
			if _, known := discussions[id]; !known {
				discussions[id] = len(feedback.Discussions)
				feedback.Discussions = append(feedback.Discussions, n.startDiscussion(id))
			}
			discussion := &feedback.Discussions[discussions[id]]
			discussion.Comments = append(discussion.Comments, comment)
			discussion.Resolved = discussion.Resolved && n.Resolved
			discussion.ResolvedBy = tracker.Account{}
			if discussion.Resolved && n.ResolvedBy != nil {
				discussion.ResolvedBy = n.ResolvedBy.account()
			}
		default:
			feedback.Conversation = append(feedback.Conversation, comment)
		}
	}
	return feedback
}

// startDiscussion gives the place that GitLab shows, which it moves along with each push until the line itself changes.
func (n note) startDiscussion(id string) tracker.Discussion {
	at := n.Position
	return tracker.Discussion{
		ID:           id,
		Path:         at.NewPath,
		Line:         at.NewLine,
		Resolved:     true,
		Commit:       at.DiffRefs.HeadSha,
		OldSide:      at.NewLine == 0 && at.OldLine > 0,
		OriginalLine: cmp.Or(at.NewLine, at.OldLine),
	}
}

// endReview puts a review together, since GitLab's API does not. Its remarks and then its summary are saved as
// ordinary notes, just before the system note for its verdict.
func endReview(feedback *tracker.Feedback, verdict tracker.Comment) {
	const sameReview = 30 * time.Second
	belongs := func(c tracker.Comment) bool {
		return c.Author.ID == verdict.Author.ID && verdict.Created.Sub(c.Created) <= sameReview
	}
	for i, discussion := range feedback.Discussions {
		if discussion.Review == "" && belongs(discussion.Comments[0]) {
			feedback.Discussions[i].Review = verdict.ID
		}
	}
	summary := -1
	for i, c := range feedback.Conversation {
		if belongs(c) {
			summary = i
		}
	}
	if summary >= 0 {
		feedback.AddReview(verdict.ID, feedback.Conversation[summary])
	}
	switch {
	case verdict.Body == approved:
		withdrawRequests(feedback, verdict.Author)
	case verdict.Body == requestedChanges && summary >= 0:
		feedback.Requests = append(feedback.Requests, feedback.Conversation[summary])
		feedback.Conversation = slices.Delete(feedback.Conversation, summary, summary+1)
	case verdict.Body == requestedChanges:
		// A review with no summary says it all in its discussions.
		verdict.Body = wordless
		feedback.Requests = append(feedback.Requests, verdict)
	}
}

// withdrawRequests moves what an account has asked for to the conversation.
func withdrawRequests(feedback *tracker.Feedback, of tracker.Account) {
	var standing []tracker.Comment
	for _, request := range feedback.Requests {
		switch {
		case request.Author.ID != of.ID:
			standing = append(standing, request)
		case request.Body != wordless:
			feedback.Conversation = append(feedback.Conversation, request)
		}
	}
	feedback.Requests = standing
	slices.SortStableFunc(feedback.Conversation, func(a, b tracker.Comment) int { return a.Created.Compare(b.Created) })
}
