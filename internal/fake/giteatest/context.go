package giteatest

import (
	"bytes"
	"fmt"
	"net/url"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/internal/lists"
	"threadsmith/tracker/trackertest"
)

// Attach implements trackertest.Uploader. Gitea lets only those who may write attach a file to a comment that exists.
func (p *Project) Attach(who trackertest.Person, id, name string, content []byte) string {
	p.t.Helper()
	comment := p.Comment(who, id, "See the file.")
	_, _, err := p.Client(Admin).CreateIssueCommentAttachment(Organisation, p.Repo, p.number(comment), bytes.NewReader(content), name)
	p.must(err)
	return comment
}

// AttachOnPull implements trackertest.PullUploader.
func (p *Project) AttachOnPull(who trackertest.Person, id, name string, content []byte) {
	p.t.Helper()
	p.Attach(who, id, name, content)
}

// Block implements trackertest.Blocker.
func (p *Project) Block(id, blocker string) {
	p.t.Helper()
	form := url.Values{"newDependency": {fmt.Sprint(p.issue(blocker).ID)}}
	p.submit(trackertest.Writer, "/issues/"+id+"/dependency/add", form)
}

func (p *Project) issue(id string) *sdk.Issue {
	p.t.Helper()
	issue, _, err := p.Client(trackertest.Writer).GetIssue(Organisation, p.Repo, p.number(id))
	p.must(err)
	return issue
}

// Reviewers implements trackertest.ReviewerLister.
func (p *Project) Reviewers(id string) []string {
	p.t.Helper()
	return lists.Map(p.pull(id).RequestedReviewers, func(who *sdk.User) string { return who.UserName })
}
