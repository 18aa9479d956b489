package read

import (
	"context"
	"slices"

	"threadsmith/internal/lists"
	"threadsmith/markers"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// asksSomething is false for the bridge's own comments, for praise, and for a comment that cannot be read.
func asksSomething(comment tracker.Comment) bool {
	text, err := markers.Visible(comment.Body)
	return err == nil && markers.RecordOf(comment) == nil && !markers.IsOnlyPraise(text)
}

// requestFinder goes through what was said on one pull request.
type requestFinder struct {
	feedback tracker.Feedback
	// state is that of the pull request's ticket.
	state *markers.State
	// trusted holds the comments that an agent may read, and byApprover those of them that an approver wrote,
	// and not a bridge with an approver's account.
	trusted, byApprover map[string]bool
	// settled holds the comments that a reply has read, or that were found to need none.
	settled map[string]bool
	// answers holds the record of each reply, by the comment that it read.
	answers map[string]*markers.Record
	// deferred holds those that were told to wait, with the locks that they wait for.
	deferred map[string][]string
}

// said finds the comments on a pull request that wait for the bridge.
func (r *Reader) said(ctx context.Context, feedback tracker.Feedback, state *markers.State) (ticket.Said, error) {
	f := requestFinder{
		feedback: feedback, state: state, answers: map[string]*markers.Record{},
		trusted: map[string]bool{}, byApprover: map[string]bool{}, settled: map[string]bool{}, deferred: map[string][]string{},
	}
	for _, id := range slices.Concat(state.Pull.Seen, state.Carried) {
		f.settled[id] = true
	}
	var said ticket.Said
	for _, remark := range f.remarks() {
		if err := f.weigh(ctx, r.onPull, remark.Comment); err != nil {
			return said, err
		}
		if id := remark.Comment.ID; f.trusted[id] && f.byApprover[id] && asksSomething(remark.Comment) {
			said.Asked = append(said.Asked, remark)
		}
	}
	said.Requests = slices.Concat(f.inThreads(), f.onTheWhole())
	said.Edited = f.editedSinceAnswered()
	for i := range said.Requests {
		request := &said.Requests[i]
		request.ByApprover = slices.ContainsFunc(request.Comments, func(c tracker.Comment) bool { return f.byApprover[c.ID] })
		request.Wants, request.Deferred = f.deferred[request.ID()]
	}
	return said, nil
}

// remarks lists the comments that can count for anything, oldest first.
func (f requestFinder) remarks() []ticket.Remark {
	var remarks []ticket.Remark
	for _, discussion := range f.feedback.Discussions {
		for _, comment := range discussion.Comments {
			remarks = append(remarks, ticket.Remark{Comment: comment, In: discussion})
		}
	}
	conversation := lists.Keep(f.feedback.Conversation, func(c tracker.Comment) bool {
		return f.state.Hears(c.Created) || markers.RecordOf(c) != nil
	})
	for _, comment := range slices.Concat(f.feedback.Requests, conversation) {
		remarks = append(remarks, ticket.Remark{Comment: comment})
	}
	slices.SortStableFunc(remarks, func(a, b ticket.Remark) int { return a.Comment.Created.Compare(b.Comment.Created) })
	return remarks
}

// weigh notes whose comment it is, and which others it has answered.
func (f requestFinder) weigh(ctx context.Context, roles *roles, comment tracker.Comment) error {
	role, err := roles.of(ctx, comment.Author)
	if err != nil {
		return err
	}
	record := markers.RecordOf(comment)
	if record != nil && role.Trusted() {
		f.settled[record.Read] = true
		f.answers[record.Read] = record
		for _, id := range record.Deferred {
			f.deferred[id] = record.Wants
		}
	}
	f.byApprover[comment.ID] = role.Approver && record == nil
	f.trusted[comment.ID] = comment.Audience == "" && (role.Approver || role.Bot || role.Self && record != nil)
	return nil
}

func (f requestFinder) isTrusted(comment tracker.Comment) bool { return f.trusted[comment.ID] }

// inThreads has a request for each unresolved thread, with the comments up to the newest that asks something, if one does.
func (f requestFinder) inThreads() (requests []ticket.Request) {
	for _, discussion := range f.feedback.Discussions {
		comments := lists.Keep(discussion.Comments, f.isTrusted)
		for i, comment := range slices.Backward(comments) {
			if discussion.Resolved || f.settled[comment.ID] {
				break
			}
			if !asksSomething(comment) {
				continue
			}
			request := ticket.Request{Discussion: discussion, Comments: comments[:i+1]}
			// A follow-up on an answered remark is no part of that review.
			if !f.settled[comments[0].ID] {
				request.Review = f.restOfReview(discussion.Review, comments[0].ID)
			}
			requests = append(requests, request)
			break
		}
	}
	return requests
}

// onTheWhole has a request for each review's body that waits, and for each run of plain comments that were made together.
func (f requestFinder) onTheWhole() (requests []ticket.Request) {
	all := f.eachOnTheWhole()
	// An answer names only the newest comment of its run.
	for i := len(all) - 1; i > 0; i-- {
		if first, second := all[i-1].ID(), all[i].ID(); f.settled[second] && !f.settled[first] && f.joins(all[i-1], all[i]) {
			f.settled[first] = true
			f.answers[first] = f.answers[second]
		}
	}
	for i, request := range all {
		switch {
		case f.settled[request.ID()]:
		case i > 0 && !f.settled[all[i-1].ID()] && f.joins(all[i-1], request):
			run := &requests[len(requests)-1]
			run.Comments = append(run.Comments, request.Newest())
			run.Joined++
		default:
			requests = append(requests, request)
		}
	}
	return requests
}

func (f requestFinder) joins(first, second ticket.Request) bool {
	isPlain := func(request ticket.Request) bool {
		id := request.ID()
		return f.byApprover[id] && !slices.Contains(f.state.Carried, id) && !isReviewsBody(f.feedback, request.Newest())
	}
	return markers.MadeTogether(first.Newest(), second.Newest()) && isPlain(first) && isPlain(second) &&
		!markers.Parse(second.Newest().Body).OrdersStop()
}

// editedSinceAnswered leaves out threads, since a host may take resolving or outdating one for an edit.
func (f requestFinder) editedSinceAnswered() []tracker.Comment {
	return lists.Keep(slices.Concat(f.feedback.Requests, f.feedback.Conversation), func(comment tracker.Comment) bool {
		answer := f.answers[comment.ID]
		return answer != nil && answer.Format >= markers.Format && f.byApprover[comment.ID] && answer.Predates(comment.Edited)
	})
}

// eachOnTheWhole has a request for each review's body and plain comment, answered or not. Bots talk there all day, so of
// theirs only a request for changes counts.
func (f requestFinder) eachOnTheWhole() (requests []ticket.Request) {
	// leadUp is how many earlier comments of the conversation come with one, which may refer to them.
	const leadUp = 4
	var talk []tracker.Comment
	afterReply := false
	for _, remark := range f.remarks() {
		comment := remark.Comment
		if remark.In.ID != "" || !f.isTrusted(comment) {
			continue
		}
		record := markers.RecordOf(comment)
		isReply := record != nil && record.Read != ""
		asksForChanges := slices.ContainsFunc(f.feedback.Requests, func(c tracker.Comment) bool { return c.ID == comment.ID })
		if !isReply && !asksForChanges && !f.byApprover[comment.ID] {
			continue
		}
		talk = append(talk, comment)
		// A bare "yes" asks nothing, unless it answers the bridge.
		if asksSomething(comment) && (afterReply || !markers.Parse(comment.Body).Pleasantry) {
			comments := slices.Clone(talk[max(len(talk)-1-leadUp, 0):])
			if !f.byApprover[comment.ID] {
				// A bot must not borrow the wider bounds of an approver who spoke before it.
				comments = []tracker.Comment{comment}
			}
			review := f.restOfReview(reviewWithBody(f.feedback, comment), comment.ID)
			requests = append(requests, ticket.Request{Comments: comments, Review: review})
		}
		afterReply = isReply
	}
	return requests
}

func isReviewsBody(feedback tracker.Feedback, comment tracker.Comment) bool {
	isIt := func(other tracker.Comment) bool { return other.ID == comment.ID }
	return reviewWithBody(feedback, comment) != "" || slices.ContainsFunc(feedback.Requests, isIt)
}

func reviewWithBody(feedback tracker.Feedback, comment tracker.Comment) string {
	for id, body := range feedback.Reviews {
		if body.ID == comment.ID {
			return id
		}
	}
	return ""
}

// restOfReview returns a review's body and the remarks that open its threads, less one of them.
func (f requestFinder) restOfReview(review, except string) []ticket.Remark {
	if review == "" {
		return nil
	}
	remarks := []ticket.Remark{{Comment: f.feedback.Reviews[review]}}
	for _, discussion := range f.feedback.Discussions {
		if discussion.Review == review && len(discussion.Comments) > 0 {
			remarks = append(remarks, ticket.Remark{Comment: discussion.Comments[0], In: discussion})
		}
	}
	return lists.Keep(remarks, func(r ticket.Remark) bool {
		return r.Comment.ID != except && f.isTrusted(r.Comment) && asksSomething(r.Comment)
	})
}
