package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/project"
	"threadsmith/stages/pulltext"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// publisher puts verdicts on one commit of a pull request.
//
// The first is posted as a review, and so is a later one that opens threads. Any other would only repeat the ticket's
// email, so it goes into the description instead, where the bridge wrote that.
type publisher struct {
	project *project.Project
	pull    *ticket.Pull
	// feedback is what was on the pull request when the step began, or nil if that was not read.
	feedback *tracker.Feedback
	// round counts the verdicts that the ticket has had on this pull request.
	round int
	// plan names the ticket and the plan that the work is judged by. It is empty where there is no ticket.
	plan string
	// confidential leaves out all that could quote the ticket.
	confidential bool
	// approver is asked for a review once the verdict is Merge. It is the zero value if there is no such account on the host.
	approver tracker.Account
	// confirm is the last look before anything is published.
	confirm func(context.Context) error
}

// A review's key is made of the commit, the round, the plan and the verdict.
func commitKey(pull *ticket.Pull) string { return "review-" + markers.ShortCommit(pull.Head) + "-" }
func (p publisher) roundKey() string {
	return fmt.Sprintf("%s%d.%s-", commitKey(p.pull), p.round, p.plan)
}

// postedReview is one that the bridge has put on a pull request.
type postedReview struct {
	verdict markers.Verdict
	// findings are those that it lists as new, and ids those of all that stood.
	findings []markers.Finding
	ids      []string
}

// reviewIn reads a text of the bridge's. It returns nil unless that is a review whose key has a prefix.
func reviewIn(text, keyPrefix string) *postedReview {
	record := markers.RecordOf(tracker.Comment{Body: text})
	if record == nil || !strings.HasPrefix(record.Key, keyPrefix) {
		return nil
	}
	verdict := markers.Verdict(record.Key[strings.LastIndex(record.Key, "-")+1:])
	return &postedReview{verdict: verdict, findings: markers.FindingsOnPull(text), ids: record.Findings}
}

// traces is what the bridge has left on a pull request.
type traces struct {
	// posted is the newest review with the key that was looked for, or nil.
	posted *postedReview
	// threads holds the thread of each finding that has one.
	threads map[string]tracker.Discussion
}

func (p publisher) tracesOf(ctx context.Context, keyPrefix string) (traces, error) {
	found := traces{threads: map[string]tracker.Discussion{}}
	identity, err := p.project.Identity(ctx)
	if err != nil {
		return found, err
	}
	feedback, err := p.readFeedback(ctx)
	if err != nil {
		return found, err
	}
	comments := slices.Clone(feedback.Conversation)
	for _, discussion := range feedback.Discussions {
		// On GitLab, a reply turns a comment into a discussion.
		comments = append(comments, discussion.Comments...)
		for _, finding := range findingsOpenedBy(identity.HostSelf, discussion) {
			found.threads[finding] = discussion
		}
	}
	for _, comment := range slices.Backward(comments) {
		if found.posted == nil && comment.Author.ID == identity.HostSelf.ID {
			found.posted = reviewIn(comment.Body, keyPrefix)
		}
	}
	return found, nil
}

// findingsOpenedBy can find several, since a local pull request has only one discussion for each line.
func findingsOpenedBy(self tracker.Account, discussion tracker.Discussion) []string {
	var findings []string
	for i, comment := range discussion.Comments {
		if comment.Author.ID != self.ID {
			continue
		}
		fromHere := discussion
		fromHere.Comments = discussion.Comments[i:]
		if finding := markers.FindingOf(fromHere); finding != "" {
			findings = append(findings, finding)
		}
	}
	return findings
}

func (p publisher) readFeedback(ctx context.Context) (tracker.Feedback, error) {
	if p.feedback != nil {
		return *p.feedback, nil
	}
	return p.project.Host.Feedback(ctx, p.pull.ID)
}

// HasVerdict reports whether the bridge has put any verdict on a pull request's head.
func HasVerdict(ctx context.Context, p *project.Project, pull *ticket.Pull) (bool, error) {
	onPull := publisher{project: p, pull: pull}
	found, err := onPull.tracesOf(ctx, commitKey(pull))
	if err != nil || found.posted != nil {
		return err == nil, err
	}
	described, err := onPull.findDescribed(ctx, commitKey(pull))
	return described != nil, err
}

func (p publisher) findTraces(ctx context.Context) (traces, error) {
	return p.tracesOf(ctx, p.roundKey())
}

// ownDescription returns the description if the bridge wrote it, and otherwise nothing: its author can make it say anything.
func (p publisher) ownDescription(ctx context.Context) (string, error) {
	identity, err := p.project.Identity(ctx)
	if err != nil {
		return "", err
	}
	now, err := p.project.Host.Pull(ctx, p.pull.ID)
	isOwn := now.Author.ID == identity.HostSelf.ID || now.Author.ID == "" && !p.pull.FromFork()
	if err != nil || !isOwn || pulltext.ReportFrame.In(now.Body) == "" {
		return "", err
	}
	return now.Body, nil
}

func (p publisher) findDescribed(ctx context.Context, keyPrefix string) (*postedReview, error) {
	description, err := p.ownDescription(ctx)
	return reviewIn(pulltext.VerdictFrame.In(description), keyPrefix), err
}

// interrupted returns the review of this round that an interrupted run has published in either place, or nil.
func (p publisher) interrupted(ctx context.Context, found traces) (*postedReview, error) {
	if found.posted != nil || p.round == 0 {
		return found.posted, nil
	}
	return p.findDescribed(ctx, p.roundKey())
}

// publish shows a verdict on the pull request, and does what follows from it there. Each step can be repeated.
func (p publisher) publish(ctx context.Context, v *verdict, found traces) error {
	if err := p.confirm(ctx); err != nil {
		return err
	}
	if err := p.rerunCI(ctx, v); err != nil {
		return err
	}
	if err := p.show(ctx, v, found); err != nil {
		return err
	}
	p.resolveThreads(ctx, v, found.threads)
	if v.outcome() != markers.Merge {
		return nil
	}
	p.askApprover(ctx, v)
	if !p.project.Config.Review.Ready || v.partial || !p.pull.Draft || p.pull.Conflicted {
		return nil
	}
	// A verdict never stands for a later commit.
	now, err := p.project.Host.Pull(ctx, p.pull.ID)
	if err != nil || now.Head != p.pull.Head {
		return err
	}
	v.madeReady = true
	return p.project.Host.MarkReady(ctx, p.pull.ID)
}

// askApprover asks once for each commit. The ticket tells of the verdict too, so a failure stops nothing.
func (p publisher) askApprover(ctx context.Context, v *verdict) {
	wasAsked := v.follows && v.past.last.Verdict == markers.Merge
	if wasAsked || p.approver.ID == "" {
		return
	}
	err := p.project.Host.RequestReview(ctx, p.pull.ID, p.approver)
	if err != nil && !errors.Is(err, tracker.ErrUnsupported) {
		p.project.Log.Warn("the approver could not be asked for a review", "pull", p.pull.ID, "error", err)
	}
}

// rerunCI gives CI a second run on a commit, if nothing else holds it and the host allows that. A run costs less than a repair.
func (p publisher) rerunCI(ctx context.Context, v *verdict) error {
	if p.plan == "" || p.pull.FromFork() || !p.pull.Rerun.IsZero() || v.refusal != "" || v.reasonsToHold() > 0 {
		return nil
	}
	for _, check := range p.pull.WorthRerunning() {
		err := p.project.Host.Rerun(ctx, check)
		if tracker.IsTemporary(err) && !v.rerun {
			return err
		}
		if err != nil && !errors.Is(err, tracker.ErrUnsupported) {
			p.project.Log.Info("CI could not be started again", "job", check.Name, "error", err)
		}
		v.rerun = v.rerun || err == nil
	}
	return nil
}

func (p publisher) show(ctx context.Context, v *verdict, found traces) (err error) {
	text := v.pullText(p.confidential, p.roundKey()+string(v.outcome()))
	review := tracker.Review{Commit: p.pull.Head, Body: p.project.Secrets.Redact(string(text))}
	if !p.confidential {
		review.Remarks = v.remarks(found.threads)
	}
	var description string
	if !v.isFirst() {
		description, err = p.ownDescription(ctx)
		if err != nil {
			return err
		}
	}
	isPosted := found.posted != nil && found.posted.verdict == v.outcome()
	if !isPosted && (description == "" || len(review.Remarks) > 0) {
		if err := p.project.Host.PostReview(ctx, p.pull.ID, review); err != nil {
			return err
		}
	}
	if description == "" {
		return nil
	}
	section := markdown.Paragraphs("### Newest review", markdown.WithoutClosing(text))
	err = p.project.Host.DescribePull(ctx, p.pull.ID, pulltext.VerdictFrame.Renew(p.project, description, section))
	if errors.Is(err, tracker.ErrRefused) && !isPosted && len(review.Remarks) == 0 {
		// The description may be too long with it.
		return p.project.Host.PostReview(ctx, p.pull.ID, review)
	}
	return err
}

// resolveThreads closes those of the findings that are fixed or dismissed. The verdict says so too, so a failure stops nothing.
func (p publisher) resolveThreads(ctx context.Context, v *verdict, threads map[string]tracker.Discussion) {
	for _, earlier := range v.past.last.Findings {
		thread, exists := threads[earlier.ID]
		// Where a person has had the last word, resolving the thread would bury it.
		if !exists || thread.Resolved || v.numberOf(earlier.ID) > 0 || markers.RecordOf(thread.Comments[len(thread.Comments)-1]) == nil {
			continue
		}
		err := p.project.Host.Resolve(ctx, p.pull.ID, thread)
		if errors.Is(err, tracker.ErrUnsupported) {
			return
		}
		if err != nil {
			p.project.Log.Warn("a finding's thread could not be resolved", "pull", p.pull.ID, "error", err)
		}
	}
}
