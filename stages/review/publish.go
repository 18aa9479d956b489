package review

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"threadsmith/markers"
	"threadsmith/stages/project"
	"threadsmith/stages/ticket"
)

// publisher puts verdicts on one commit of a pull request.
type publisher struct {
	project *project.Project
	pull    *ticket.Pull
	// round counts the verdicts that the ticket has had on this pull request.
	round int
	// confidential leaves out all that could quote the ticket.
	confidential bool
	// confirm is the last look before anything is published.
	confirm func(context.Context) error
}

// A review's key is made of the commit, the round and the verdict.
func commitKey(pull *ticket.Pull) string { return "review-" + markers.ShortCommit(pull.Head) + "-" }
func (p publisher) roundKey() string     { return fmt.Sprintf("%s%d-", commitKey(p.pull), p.round) }

// postedReview is one that the bridge has put on a pull request.
type postedReview struct {
	verdict  markers.Verdict
	findings []markers.Finding
}

// findPosted returns the review of this round that an interrupted run has posted, or nil.
func (p publisher) findPosted(ctx context.Context) (*postedReview, error) {
	return findReview(ctx, p.project, p.pull.ID, p.roundKey())
}

// HasVerdict reports whether the bridge has put any verdict on a pull request's head.
func HasVerdict(ctx context.Context, p *project.Project, pull *ticket.Pull) (bool, error) {
	posted, err := findReview(ctx, p, pull.ID, commitKey(pull))
	return posted != nil, err
}

// findReview returns the bridge's newest review whose key has a prefix, or nil.
func findReview(ctx context.Context, p *project.Project, pull, keyPrefix string) (*postedReview, error) {
	identity, err := p.Identity(ctx)
	if err != nil {
		return nil, err
	}
	feedback, err := p.Host.Feedback(ctx, pull)
	if err != nil {
		return nil, err
	}
	comments := feedback.Conversation
	// On GitLab, a reply turns a comment into a discussion.
	for _, discussion := range feedback.Discussions {
		comments = append(comments, discussion.Comments...)
	}
	for _, comment := range slices.Backward(comments) {
		record := markers.RecordOf(comment)
		if comment.Author.ID != identity.HostSelf.ID || record == nil || !strings.HasPrefix(record.Key, keyPrefix) {
			continue
		}
		verdict := markers.Verdict(record.Key[strings.LastIndex(record.Key, "-")+1:])
		return &postedReview{verdict: verdict, findings: markers.FindingsOnPull(comment.Body)}, nil
	}
	return nil, nil
}

// publish posts a verdict, unless an interrupted run has posted the same.
func (p publisher) publish(ctx context.Context, v *verdict, posted *postedReview) error {
	if err := p.confirm(ctx); err != nil {
		return err
	}
	if posted == nil || posted.verdict != v.outcome() {
		review := v.pullReview(p.confidential, p.roundKey()+string(v.outcome()))
		review.Body = p.project.Secrets.Redact(review.Body)
		if err := p.project.Host.PostReview(ctx, p.pull.ID, review); err != nil {
			return err
		}
	}
	if !p.project.Config.Review.Ready || v.outcome() != markers.Merge || v.partial || !p.pull.Draft || p.pull.Conflicted {
		return nil
	}
	// A verdict never stands for a later commit.
	now, err := p.project.Host.Pull(ctx, p.pull.ID)
	if err != nil || now.Head != v.commit {
		return err
	}
	return p.project.Host.MarkReady(ctx, p.pull.ID)
}
