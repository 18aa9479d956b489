// Package tracker defines what threadsmith needs from the outside: a Tracker
// holds tickets, and a Host holds code and pull requests. The two are
// independent, and one adapter may be both. All text is Markdown.
//
// The two contracts are in tracker.go and host.go. An adapter may also have the
// optional abilities in review.go (CI and reviews), context.go (attachments, links and fields),
// hook.go (webhooks) and
// setup.go (labels, accounts and rights). Its errors wrap those in errors.go, and
// labels.go and read.go hold helpers for writing one.
//
// Each service has an adapter in a folder of its own, and every adapter must
// pass the suite in package trackertest. The packages under internal hold what
// the adapters share.
package tracker

import (
	"context"
	"slices"
	"strings"
	"time"
)

// Recent is how far back a cold read looks for tickets that lack the enrol label.
const Recent = 7 * 24 * time.Hour

// Eyes is the name that every service has for the reaction which says that a comment was seen.
const Eyes = "eyes"

// Closed is the status that every tracker knows.
const Closed = "closed"

// People tells who is who on one service.
type People interface {
	// Self is the account that the bridge writes as.
	Self(ctx context.Context) (Account, error)
	// Named reports whether name, as written in a config file, stands for the account.
	Named(ctx context.Context, who Account, name string) (bool, error)
	// CanWrite reports whether the account may push. When that cannot be known it is an error, never a no.
	CanWrite(ctx context.Context, who Account) (bool, error)
}

// Tracker is one project's tickets. Its methods are safe for concurrent use,
// and none of them repeats a write.
type Tracker interface {
	People
	// Traits makes no request.
	Traits() Traits
	// TicketID extracts the id from a number, key or URL, if it can belong to this project.
	TicketID(ref string) (id string, ok bool)

	// Changes lists what may have changed since the call that returned cursor.
	// An empty or unusable cursor gives a cold read: every ticket with the
	// label, open or closed, and every ticket updated within Recent.
	Changes(ctx context.Context, label, cursor string) (Changes, error)
	// Ticket reads one ticket afresh, with its whole thread or not at all.
	Ticket(ctx context.Context, id string) (Ticket, error)

	// Create opens a ticket, and any of its labels that the project lacks.
	Create(ctx context.Context, draft Draft) (Ticket, error)
	// Post appends a comment.
	Post(ctx context.Context, id, body string) error
	// Edit replaces the text of one of the bridge's own comments, and notifies nobody where the service allows that.
	// It returns ErrNotFound if the comment is gone.
	Edit(ctx context.Context, id, comment, body string) error
	// Relabel adds and removes labels, and leaves the ticket's others alone.
	Relabel(ctx context.Context, id string, add, remove []string) error
	// Move sets a ticket's status by name, and leaves a closed ticket alone.
	// Without Traits.Statuses, the only status is Closed.
	Move(ctx context.Context, id, status string) error
}

// Linker is a Tracker whose tickets are not linked by a mention alone.
type Linker interface {
	// Link relates two tickets. Linking them again changes nothing.
	Link(ctx context.Context, id, other string) error
}

// Reactor is a Tracker whose comments take reactions.
type Reactor interface {
	// React puts the "eyes" reaction on a comment. Doing it again changes nothing, and the comment does not look edited.
	React(ctx context.Context, id, comment string) error
}

// TitleHistory is a Tracker that logs changes of a title. Asking costs requests of its own, so a scan never does.
type TitleHistory interface {
	// Retitled tells when a ticket's title last changed, by the clock of its comments. It is zero if it never has.
	Retitled(ctx context.Context, id string) (time.Time, error)
}

// Traits says what a tracker can do.
type Traits struct {
	// Fits reports whether the body is short enough for one comment.
	Fits func(body string) bool
	// Folds is set where <details> hides long text behind a click.
	Folds bool
	// Statuses is set where tickets move through named statuses.
	Statuses bool
}

// UpTo makes a Fits for a limit in bytes.
func UpTo(limit int) func(string) bool {
	return func(body string) bool { return len(body) <= limit }
}

// Changes is one step of a tracker's change feed.
type Changes struct {
	// Tickets have their whole threads. Unchanged tickets may be among them.
	Tickets []Ticket
	// Unread holds the tickets that could not be read whole, by id.
	Unread map[string]error
	// Gone lists tickets that were deleted, moved or left the filter, where the tracker can tell.
	Gone []string
	// Cold says that this was a cold read, which replaces all earlier ones.
	Cold bool
	// Absent names the place that should hold the tickets, if it does not exist. That is no error in a new project.
	Absent string
	// Cursor is for the next call. Only the adapter knows its form.
	Cursor string
}

// Account is whoever wrote something.
type Account struct {
	// ID is stable across renames.
	ID    string
	Login string
	// App is set for accounts that the service marks as programs.
	App bool
}

// Comment is one entry of a thread.
type Comment struct {
	ID      string
	URL     string
	Author  Account
	Body    string
	Created time.Time
	// Edited is zero for a comment that was never changed.
	Edited time.Time
	// Audience names who may read a restricted or internal comment. It is empty for any other.
	Audience string
}

// Draft is what a person writes to open a ticket.
type Draft struct {
	Title       string
	Description string
	Labels      []string
	// Parent is the id of the ticket that this one is a part of. Create gives the part what the tracker requires of it,
	// what keeps it within the configured filter, and the parent's confidentiality. It is empty in a ticket that was read.
	Parent string
}

// Ticket is an issue with its thread, oldest comment first.
type Ticket struct {
	Draft
	ID       string
	URL      string
	Author   Account
	Closed   bool
	Comments []Comment
	// Deletions holds the times at which comments were deleted, oldest first, where the tracker shows that.
	Deletions []time.Time
	// Type is the tracker's own kind of ticket, such as Bug, where it has kinds.
	Type string
	// Components are the parts of a product that the ticket is filed under.
	Components []string
	// Confidential is set when fewer people may read the ticket than its project, or it holds a customer's words.
	Confidential bool
	// Audience names who may read the comments that Post writes on this ticket, as Comment.Audience does.
	Audience string
}

// HasLabel reports whether the ticket has the label. It ignores case, as people do when they type one.
func (d Draft) HasLabel(name string) bool { return ContainsFold(d.Labels, name) }

// ContainsFold reports whether name is among names, ignoring case.
func ContainsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}
