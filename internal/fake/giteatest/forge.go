package giteatest

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// Remote implements trackertest.Forge.
func (p *Project) Remote() string {
	login := string(trackertest.Writer) + ":" + p.server.accounts[trackertest.Writer].token
	return strings.Replace(p.Page(), "://", "://"+login+"@", 1) + ".git"
}

// Propose implements trackertest.Forge.
func (p *Project) Propose(who trackertest.Person, proposal tracker.Proposal) (id, url string) {
	p.t.Helper()
	options := sdk.CreatePullRequestOption{Title: proposal.Title, Body: proposal.Body, Head: proposal.Branch, Base: proposal.Base}
	pull, _, err := p.Client(who).CreatePullRequest(Organisation, p.Repo, options)
	p.must(err)
	return strconv.FormatInt(pull.Index, 10), pull.HTMLURL
}

func (p *Project) pull(id string) *sdk.PullRequest {
	p.t.Helper()
	pull, _, err := p.Client(trackertest.Writer).GetPullRequest(Organisation, p.Repo, p.number(id))
	p.must(err)
	return pull
}

// Squash implements trackertest.Forge. Gitea refuses while it checks for conflicts.
func (p *Project) Squash(id string) {
	p.t.Helper()
	p.must(eventually(func() error {
		// Each try looks first, since a look has Gitea check again, and a try that ended in an error may have merged all the same.
		pull := p.pull(id)
		if pull.HasMerged {
			return nil
		}
		if pull.Draft {
			p.Retitle(id, strings.TrimPrefix(pull.Title, "WIP:"))
		}
		options := sdk.MergePullRequestOption{Style: sdk.MergeStyleSquash, DeleteBranchAfterMerge: new(true)}
		merged, resp, err := p.Client(trackertest.Writer).MergePullRequest(Organisation, p.Repo, p.number(id), options)
		if err == nil && !merged {
			return fmt.Errorf("merging #%s %q, which is %s (mergeable: %t): %s", id, pull.Title, pull.State, pull.Mergeable, resp.Status)
		}
		return err
	}))
}

// ClosePull implements trackertest.Forge.
func (p *Project) ClosePull(id string) {
	p.t.Helper()
	p.Close(id)
}

// Retarget implements trackertest.Retargeter.
func (p *Project) Retarget(id, base string) {
	p.t.Helper()
	number, err := strconv.ParseInt(id, 10, 64)
	p.must(err)
	_, _, err = p.Client(trackertest.Writer).EditPullRequest(Organisation, p.Repo, number, sdk.EditPullRequestOption{Base: base})
	p.must(err)
}

// ReopenPull implements trackertest.Reopener.
func (p *Project) ReopenPull(id string) {
	p.t.Helper()
	p.change(id, sdk.EditIssueOption{State: new(sdk.StateOpen)})
}

// Remark implements trackertest.Forge.
func (p *Project) Remark(who trackertest.Person, id string, remark tracker.Remark) {
	p.t.Helper()
	p.SubmitReview(who, id, "", remark)
}

// SubmitReview implements trackertest.Reviewer.
func (p *Project) SubmitReview(who trackertest.Person, id, body string, remarks ...tracker.Remark) {
	p.t.Helper()
	review := sdk.CreatePullReviewOptions{State: sdk.ReviewStateComment, Body: body}
	for _, r := range remarks {
		review.Comments = append(review.Comments, sdk.CreatePullReviewComment{Path: r.Path, NewLineNum: int64(r.Line), Body: r.Body})
	}
	p.review(who, id, review)
}

// RequestChanges implements trackertest.Forge.
func (p *Project) RequestChanges(who trackertest.Person, id, body string) {
	p.t.Helper()
	p.review(who, id, sdk.CreatePullReviewOptions{State: sdk.ReviewStateRequestChanges, Body: body})
}

func (p *Project) review(who trackertest.Person, id string, review sdk.CreatePullReviewOptions) {
	p.t.Helper()
	_, _, err := p.Client(who).CreatePullReview(Organisation, p.Repo, p.number(id), review)
	p.must(err)
}

// FollowUp implements trackertest.Forge, with the reply box of the pull request's page.
func (p *Project) FollowUp(who trackertest.Person, id string, in tracker.Discussion, body string) {
	p.t.Helper()
	if in.ID == "" {
		p.Comment(who, id, body)
		return
	}
	first := p.firstComment(id, in)
	p.submit(who, "/pulls/"+id+"/files/reviews/comments", url.Values{
		"origin": {"timeline"}, "single_review": {"true"}, "reply": {fmt.Sprint(first.ReviewID)},
		"side": {"proposed"}, "path": {first.Path}, "line": {fmt.Sprint(first.LineNum)}, "content": {body},
	})
}

// Resolve implements trackertest.Forge, with the button on the pull request's page.
func (p *Project) Resolve(_ string, discussion tracker.Discussion) {
	p.t.Helper()
	form := url.Values{"origin": {"timeline"}, "action": {"Resolve"}, "comment_id": {discussion.Comments[0].ID}}
	p.submit(trackertest.Writer, "/issues/resolve_conversation", form)
}

func (p *Project) firstComment(id string, discussion tracker.Discussion) *sdk.PullReviewComment {
	p.t.Helper()
	client := p.Client(trackertest.Writer)
	options := sdk.ListPullReviewsOptions{ListOptions: sdk.ListOptions{Page: -1}}
	reviews, _, err := client.ListPullReviews(Organisation, p.Repo, p.number(id), options)
	p.must(err)
	for _, review := range reviews {
		comments, _, err := client.ListPullReviewComments(Organisation, p.Repo, p.number(id), review.ID)
		p.must(err)
		opens := func(c *sdk.PullReviewComment) bool { return c.ID == p.number(discussion.Comments[0].ID) }
		if at := slices.IndexFunc(comments, opens); at >= 0 {
			return comments[at]
		}
	}
	p.t.Fatalf("#%s has no discussion %s", id, discussion.ID)
	return nil
}

// ReportCheck implements trackertest.Forge, with a commit status.
func (p *Project) ReportCheck(commit, name string, state tracker.CheckState, log string) {
	p.t.Helper()
	states := map[tracker.CheckState]sdk.StatusState{
		tracker.CheckPending:   sdk.StatusPending,
		tracker.CheckPassed:    sdk.StatusSuccess,
		tracker.CheckFailed:    sdk.StatusFailure,
		tracker.CheckSkipped:   "skipped",
		tracker.CheckCancelled: sdk.StatusFailure,
	}
	if state == tracker.CheckCancelled {
		log = "Has been cancelled" // So Actions reports it.
	}
	options := sdk.CreateStatusOption{State: states[state], Context: name, Description: log}
	_, _, err := p.Client(trackertest.CI).CreateStatus(Organisation, p.Repo, commit, options)
	p.must(err)
}
