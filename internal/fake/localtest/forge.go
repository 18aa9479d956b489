package localtest

import (
	"fmt"
	"path/filepath"
	"regexp"

	"go.yaml.in/yaml/v3"

	"threadsmith/tracker"
	"threadsmith/tracker/local"
	"threadsmith/tracker/trackertest"
)

// Host implements trackertest.Forge.
func (p *Project) Host() tracker.Host { return local.NewRepository(p.Dir) }

// Remote implements trackertest.Forge.
func (p *Project) Remote() string { return p.Dir }

func (p *Project) pulls() string { return filepath.Join(p.Dir, "threadsmith", "pulls") }

// PullFile is where a pull request is kept.
func (p *Project) PullFile(id string) string { return filepath.Join(p.pulls(), id+".md") }

// Propose implements trackertest.Forge.
func (p *Project) Propose(who trackertest.Person, proposal tracker.Proposal) (id, url string) {
	p.t.Helper()
	id = p.create(p.pulls(), fmt.Sprintf("---\ntitle: %q\nauthor: %q\nbranch: %q\nbase: %q\nfork: %q\nhead: %q\n---\n%s\n",
		proposal.Title, p.Name(who), proposal.Branch, proposal.Base, p.Tip(proposal.Base), p.Tip(proposal.Branch), proposal.Body))
	return id, "local://repo/pulls/" + id
}

func (p *Project) branches(id string) (branch, base string) {
	p.t.Helper()
	var front struct{ Branch, Base string }
	p.must(yaml.Unmarshal(regexp.MustCompile(`(?s)^.*?\n---\n`).Find([]byte(p.read(p.PullFile(id)))), &front))
	return front.Branch, front.Base
}

var closes = regexp.MustCompile(`(?i)\bcloses #(\d+)`)

// Squash implements trackertest.Forge. Here it is the person who closes the tickets.
func (p *Project) Squash(id string) {
	p.t.Helper()
	branch, base := p.branches(id)
	p.Repository.Squash(branch, base, "Merge "+branch)
	for _, match := range closes.FindAllStringSubmatch(p.read(p.PullFile(id)), -1) {
		p.Close(match[1])
	}
}

// ClosePull implements trackertest.Forge, by taking the branch away.
func (p *Project) ClosePull(id string) {
	p.t.Helper()
	branch, _ := p.branches(id)
	p.Git("branch", "--move", "--force", branch, "shelved/"+id)
}

// ReopenPull implements trackertest.Reopener.
func (p *Project) ReopenPull(id string) {
	p.t.Helper()
	branch, _ := p.branches(id)
	p.Git("branch", "--move", "shelved/"+id, branch)
}

// Remark implements trackertest.Forge.
func (p *Project) Remark(who trackertest.Person, id string, remark tracker.Remark) {
	p.t.Helper()
	p.Type(who, p.PullFile(id), fmt.Sprintf("On %s:%d\n\n%s", remark.Path, remark.Line, remark.Body))
}

// FollowUp implements trackertest.Forge. Outside a discussion it is a request for changes, as every comment is.
func (p *Project) FollowUp(who trackertest.Person, id string, in tracker.Discussion, body string) {
	p.t.Helper()
	if in.ID == "" {
		p.RequestChanges(who, id, body)
		return
	}
	p.Remark(who, id, tracker.Remark{Path: in.Path, Line: in.Line, Body: body})
}

// RequestChanges implements trackertest.Forge.
func (p *Project) RequestChanges(who trackertest.Person, id, body string) {
	p.t.Helper()
	p.Type(who, p.PullFile(id), body)
}

// Resolve implements trackertest.Forge, by skipping the test.
func (p *Project) Resolve(string, tracker.Discussion) {
	p.t.Skip("the local host resolves no discussions")
}

// ReportCheck implements trackertest.Forge, by skipping the test.
func (p *Project) ReportCheck(string, string, tracker.CheckState, string) {
	p.t.Skip("the local host has no CI")
}
