package giteatest

import (
	"slices"
	"strconv"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// Open implements trackertest.Desk. Gitea drops the labels of someone who may not write.
func (p *Project) Open(who trackertest.Person, draft tracker.Draft) string {
	p.t.Helper()
	issue, _, err := p.Client(who).CreateIssue(Organisation, p.Repo, sdk.CreateIssueOption{Title: draft.Title, Body: draft.Description})
	p.must(err)
	id := strconv.FormatInt(issue.Index, 10)
	for _, label := range draft.Labels {
		p.Label(id, label)
	}
	return id
}

// Comment implements trackertest.Desk.
func (p *Project) Comment(who trackertest.Person, id, body string) string {
	p.t.Helper()
	comment, _, err := p.Client(who).CreateIssueComment(Organisation, p.Repo, p.number(id), sdk.CreateIssueCommentOption{Body: body})
	p.must(err)
	return strconv.FormatInt(comment.ID, 10)
}

// Edit implements trackertest.Desk. Gitea's times are whole seconds, so it waits for the next.
func (p *Project) Edit(_, comment, body string) {
	p.t.Helper()
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	options := sdk.EditIssueCommentOption{Body: body}
	_, _, err := p.Client(trackertest.Writer).EditIssueComment(Organisation, p.Repo, p.number(comment), options)
	p.must(err)
}

// Delete implements trackertest.Desk.
func (p *Project) Delete(_, comment string) {
	p.t.Helper()
	_, err := p.Client(trackertest.Writer).DeleteIssueComment(Organisation, p.Repo, p.number(comment))
	p.must(err)
}

// Retitle implements trackertest.Desk.
func (p *Project) Retitle(id, title string) {
	p.t.Helper()
	p.change(id, sdk.EditIssueOption{Title: title})
}

// Close implements trackertest.Desk.
func (p *Project) Close(id string) {
	p.t.Helper()
	p.change(id, sdk.EditIssueOption{State: new(sdk.StateClosed)})
}

// Reopen has a writer open a closed ticket again.
func (p *Project) Reopen(id string) {
	p.t.Helper()
	p.change(id, sdk.EditIssueOption{State: new(sdk.StateOpen)})
}

func (p *Project) change(id string, change sdk.EditIssueOption) {
	p.t.Helper()
	_, _, err := p.Client(trackertest.Writer).EditIssue(Organisation, p.Repo, p.number(id), change)
	p.must(err)
}

// Label implements trackertest.Desk.
func (p *Project) Label(id, name string) {
	p.t.Helper()
	options := sdk.IssueLabelsOption{Labels: []int64{p.labelID(name)}}
	_, _, err := p.Client(trackertest.Writer).AddIssueLabels(Organisation, p.Repo, p.number(id), options)
	p.must(err)
}

func (p *Project) labelID(name string) int64 {
	p.t.Helper()
	p.labelling.Lock()
	defer p.labelling.Unlock()
	client := p.Client(trackertest.Writer)
	labels, _, err := client.ListRepoLabels(Organisation, p.Repo, sdk.ListLabelsOptions{ListOptions: sdk.ListOptions{Page: -1}})
	p.must(err)
	if at := slices.IndexFunc(labels, func(label *sdk.Label) bool { return label.Name == name }); at >= 0 {
		return labels[at].ID
	}
	label, _, err := client.CreateLabel(Organisation, p.Repo, sdk.CreateLabelOption{Name: name, Color: tracker.StyleOf(name).Color})
	p.must(err)
	return label.ID
}
