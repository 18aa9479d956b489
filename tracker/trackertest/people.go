// Package trackertest is the contract suite that every adapter passes, and the
// means by which tests act as people on any service.
//
// people.go defines what a test service offers: a Desk is what people do on a
// tracker, and a Forge what they do on a host. The packages under internal/fake
// implement them, and so does live.go for a real service. An adapter's tests hand
// one to TestTracker (tickets.go, comments.go, context.go, feed.go), TestHost (pulls.go), TestReviews
// (reviews.go), TestHooks (hooks.go) and TestRename (renames.go), which share the helpers in suite.go.
// gitserver.go, counter.go and editors.go are parts from which the fakes are built.
package trackertest

import (
	"net/http"

	"threadsmith/config"
	"threadsmith/tracker"
)

// Person is the login of an account that every test service has.
type Person string

// The accounts.
const (
	// Bridge holds the adapter's token. It may push, and is no admin.
	Bridge Person = "smith"
	// Writer and CI may push.
	Writer Person = "writer"
	CI     Person = "ci-bot"
	// Stranger may only read and comment.
	Stranger Person = "stranger"
)

// Service is one fresh project on a real or fake server. It and the types
// built on it fail the test that made them when an action fails.
type Service interface {
	// Config is the project's entry in a config file.
	Config() config.Service
	// Env holds the NAME=value entries by which Config logs in as that person.
	Env(who Person) []string
	// Name is what a config file calls that person under trust.
	Name(who Person) string
}

// Desk is what people do on a tracker. None of it goes through the adapter.
type Desk interface {
	Service
	// Tracker makes a new adapter that logs in as Bridge.
	Tracker() tracker.Tracker

	Open(who Person, draft tracker.Draft) (id string)
	// Comment takes Markdown, and stores what the tracker's own editor would make of it.
	Comment(who Person, id, body string) (comment string)
	// Edit is seen as later than all that came before it.
	Edit(id, comment, body string)
	Delete(id, comment string)
	Retitle(id, title string)
	Label(id, label string)
	Close(id string)
}

// Forge is what people do on a host. None of it goes through the adapter.
// The repository starts with one commit, holding README.md, on DefaultBranch.
type Forge interface {
	Service
	// Host makes a new adapter that logs in as Bridge.
	Host() tracker.Host
	// Remote is a URL by which git fetches and pushes as Writer.
	Remote() string

	// Propose opens a pull request from a branch that was pushed.
	Propose(who Person, proposal tracker.Proposal) (id, url string)
	// Squash merges a pull request, draft or not, deletes its branch, and closes the tickets that it says it closes.
	Squash(id string)
	ClosePull(id string)

	// Remark starts a discussion on a line of the head commit.
	Remark(who Person, id string, remark tracker.Remark)
	// FollowUp answers in a discussion. The zero Discussion is the pull request's own conversation.
	FollowUp(who Person, id string, in tracker.Discussion, body string)
	Resolve(id string, discussion tracker.Discussion)
	RequestChanges(who Person, id, body string)
	// ReportCheck sets a CI result. Where the host keeps no logs, log becomes the summary.
	ReportCheck(commit, name string, state tracker.CheckState, log string)
}

// DefaultBranch is not main, so that nothing passes by assuming it.
const DefaultBranch = "trunk"

// Sender is a Service that sends webhooks.
type Sender interface {
	// SendHooks has every later event delivered to handler, signed with secret.
	SendHooks(handler http.Handler, secret string)
}

// Retargeter is a Forge on which people can change a pull request's base.
type Retargeter interface {
	Retarget(id, base string)
}

// Reopener is a Forge on which people can undo ClosePull.
type Reopener interface {
	ReopenPull(id string)
}

// ReactionCounter is a Service that can tell how many "eyes" reactions a comment on a ticket or pull request has.
type ReactionCounter interface {
	Eyes(id string, comment tracker.Comment) int
}

// Reviewer is a Forge on which people submit remarks together, as one review that neither approves nor requests changes.
type Reviewer interface {
	SubmitReview(who Person, id, body string, remarks ...tracker.Remark)
}

// ReviewerLister is a Forge that can tell the logins of those who are asked to review a pull request.
type ReviewerLister interface {
	Reviewers(id string) []string
}
