package githubtest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

const defaultBranch = trackertest.DefaultBranch

// The states of a review.
const (
	pending          = "PENDING"
	commented        = "COMMENTED"
	approved         = "APPROVED"
	changesRequested = "CHANGES_REQUESTED"
)

type pull struct {
	branch, base, head, baseCommit string
	draft                          bool
	squashed                       string
	// mergeable is nil until the merge has been tried.
	mergeable *bool
	reviews   []*comment
	threads   []*thread
	reviewers []string
}

type thread struct {
	id         string
	path, hunk string
	line       int
	resolvedBy *account
	comments   []*comment
}

func (s *Server) propose(by *account, proposal tracker.Proposal, draft bool) (*issue, error) {
	branches := s.Repository.Branches()
	p := &pull{
		branch:     proposal.Branch,
		base:       proposal.Base,
		head:       branches[proposal.Branch],
		baseCommit: branches[proposal.Base],
		draft:      draft,
	}
	switch {
	case p.head == "" || p.baseCommit == "":
		return nil, errors.New("head or base is invalid")
	case slices.ContainsFunc(s.openPulls(), func(i *issue) bool { return i.pull.branch == p.branch && i.pull.base == p.base }):
		return nil, fmt.Errorf("a pull request already exists for %s:%s", owner, p.branch)
	case s.Repository.Git("rev-list", "--count", p.baseCommit+".."+p.head) == "0":
		return nil, fmt.Errorf("no commits between %s and %s", p.base, p.branch)
	}
	i := s.openIssue(by, tracker.Draft{Title: proposal.Title, Description: proposal.Body}, p)
	s.moveHead(i, p.head)
	return i, nil
}

func (s *Server) openPulls() []*issue {
	return where(s.state.issues, func(i *issue) bool { return i.pull != nil && i.isOpen() })
}

func (s *Server) moveHead(i *issue, commit string) {
	i.pull.head = commit
	i.pull.mergeable = nil
	s.Repository.Git("update-ref", fmt.Sprintf("refs/pull/%d/head", i.number), commit)
}

func (s *Server) pushed(branch, commit string) { s.do(func() { s.moved(branch, commit) }) }

// moved leaves a pull request's time alone when it is only its base that has moved.
func (s *Server) moved(branch, commit string) {
	for _, i := range s.openPulls() {
		switch p := i.pull; {
		case p.branch != branch && p.base != branch:
		case commit == "":
			s.close(i)
		case p.base == branch:
			p.mergeable = nil
		default:
			s.moveHead(i, commit)
			s.touch(i, "synchronize")
		}
	}
}

func (s *Server) review(by *account, on *issue, state, body string, remarks ...tracker.Remark) *comment {
	review := &comment{authoredText: s.write(by, body), on: on, state: state, commit: on.pull.head}
	on.pull.reviews = append(on.pull.reviews, review)
	var patches []patch
	if len(remarks) > 0 {
		patches = s.patches(on.pull, on.pull.head)
	}
	for _, remark := range remarks {
		t := &thread{id: nodeID("PRRT", s.state.nextID()), path: remark.Path, line: remark.Line}
		if at := slices.IndexFunc(patches, func(p patch) bool { return p.path == remark.Path }); at >= 0 {
			t.hunk = patches[at].hunks
		}
		t.add(s, review, remark.Body)
		on.pull.threads = append(on.pull.threads, t)
	}
	if state != pending {
		on.updated = review.created
		s.queueHook("pull_request_review", "submitted", func() object { return object{"pull_request": s.pullJSON(on)} })
	}
	return review
}

func (t *thread) add(s *Server, review *comment, body string) *comment {
	c := &comment{authoredText: s.write(review.author, body), on: review.on, state: "SUBMITTED", review: review}
	if review.state == pending {
		c.state = pending
	}
	t.comments = append(t.comments, c)
	return c
}

// answer gives a reply a review of its own with no body, as GitHub does, unless its writer has one pending.
func (s *Server) answer(by *account, in *thread, body string) *comment {
	on := in.comments[0].on
	begun := where(on.pull.reviews, func(review *comment) bool { return review.author == by && review.state == pending })
	if len(begun) > 0 {
		return in.add(s, begun[0], body)
	}
	return in.add(s, s.review(by, on, commented, ""), body)
}

func (s *Server) threadWith(id string) *thread {
	for _, i := range where(s.state.issues, func(i *issue) bool { return i.pull != nil }) {
		if at := slices.IndexFunc(i.pull.threads, func(t *thread) bool { return t.id == id }); at >= 0 {
			return i.pull.threads[at]
		}
	}
	return nil
}

// Remote implements trackertest.Forge.
func (s *Server) Remote() string {
	return strings.Replace(s.Page(), "://", "://writer:"+tokenOf(trackertest.Writer)+"@", 1) + ".git"
}

// Propose implements trackertest.Forge.
func (s *Server) Propose(who trackertest.Person, proposal tracker.Proposal) (id, url string) {
	s.t.Helper()
	var i *issue
	var err error
	s.do(func() { i, err = s.propose(s.logins.people[who], proposal, false) })
	if err != nil {
		s.t.Fatal(err)
	}
	return strconv.Itoa(i.number), s.pageOf(i)
}

const (
	closingWord = `\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +`
	issuePrefix = `(?:#|` + Project + `#|https?://\S+/` + Project + `/issues/)`
)

var closingReference = regexp.MustCompile(`(?i)` + closingWord + issuePrefix + `(\d+)`)

// Squash implements trackertest.Forge.
func (s *Server) Squash(id string) {
	s.t.Helper()
	s.on(id, func(i *issue) {
		p := i.pull
		p.squashed = s.Repository.Squash(p.branch, p.base, i.title)
		p.mergeable = nil
		s.close(i)
		s.moved(p.base, p.squashed)
		for _, match := range closingReference.FindAllStringSubmatch(i.body, -1) {
			number, _ := strconv.ParseInt(match[1], 10, 64)
			if ticket := s.issueAt(number); ticket != nil && p.base == defaultBranch {
				s.close(ticket)
			}
		}
	})
}

// ClosePull implements trackertest.Forge.
func (s *Server) ClosePull(id string) {
	s.t.Helper()
	s.Close(id)
}

// ReopenPull implements trackertest.Reopener. It takes a second, so that the next closing has a later time.
func (s *Server) ReopenPull(id string) {
	s.t.Helper()
	s.on(id, func(i *issue) {
		s.skew += time.Second
		i.closed = time.Time{}
		s.moveHead(i, s.Repository.Tip(i.pull.branch))
		s.touch(i, "reopened")
	})
}

// Remark implements trackertest.Forge.
func (s *Server) Remark(who trackertest.Person, id string, remark tracker.Remark) {
	s.t.Helper()
	s.SubmitReview(who, id, "", remark)
}

// SubmitReview implements trackertest.Reviewer.
func (s *Server) SubmitReview(who trackertest.Person, id, body string, remarks ...tracker.Remark) {
	s.t.Helper()
	s.on(id, func(i *issue) { s.review(s.logins.people[who], i, commented, body, remarks...) })
}

// BeginReview writes a review with one remark, and does not submit it.
func (s *Server) BeginReview(who trackertest.Person, id string, remark tracker.Remark) {
	s.t.Helper()
	s.on(id, func(i *issue) { s.review(s.logins.people[who], i, pending, remark.Body, remark) })
}

// RequestChanges implements trackertest.Forge.
func (s *Server) RequestChanges(who trackertest.Person, id, body string) {
	s.t.Helper()
	s.on(id, func(i *issue) { s.review(s.logins.people[who], i, changesRequested, body) })
}

// Approve submits an approving review.
func (s *Server) Approve(who trackertest.Person, id string) {
	s.t.Helper()
	s.on(id, func(i *issue) { s.review(s.logins.people[who], i, approved, "") })
}

// FollowUp implements trackertest.Forge.
func (s *Server) FollowUp(who trackertest.Person, id string, in tracker.Discussion, body string) {
	s.t.Helper()
	if in.ID == "" {
		s.Comment(who, id, body)
		return
	}
	s.on(id, func(*issue) { s.answer(s.logins.people[who], s.threadWith(in.ID), body) })
}

// Resolve implements trackertest.Forge. It moves no time.
func (s *Server) Resolve(id string, discussion tracker.Discussion) {
	s.t.Helper()
	s.on(id, func(*issue) { s.resolve(s.logins.people[trackertest.Writer], discussion.ID) })
}

func (s *Server) resolve(by *account, id string) any {
	t := s.threadWith(id)
	if t == nil {
		return unresolved("a PullRequestReviewThread")
	}
	t.resolvedBy = by
	s.queueHook("pull_request_review_thread", "resolved", func() object { return object{"pull_request": s.pullJSON(t.comments[0].on)} })
	return object{}
}

// guardWorkflows compares a new branch with the default branch as it is at the push.
const guardWorkflows = `#!/bin/sh
while read old new ref; do
	case $old$ref in 0000000*refs/heads/*) ;; *) continue ;; esac
	file=$(git diff --name-only HEAD $new -- .github/workflows)
	[ -z "$file" ] || { echo "refusing to allow a GitHub App to create or update workflow $file without workflows permission"; exit 1; }
done
`

// GuardWorkflows takes the right to change workflow files away from those who push new branches.
func (s *Server) GuardWorkflows() {
	s.t.Helper()
	hooks := filepath.Join(s.Repository.Dir, "hooks")
	if err := errors.Join(os.MkdirAll(hooks, 0o755),
		os.WriteFile(filepath.Join(hooks, "pre-receive"), []byte(guardWorkflows), 0o755)); err != nil {
		s.t.Fatal(err)
	}
}
