package polledtest

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// Env implements trackertest.Service.
func (b *Board) Env(who trackertest.Person) []string {
	return []string{b.tokenEnv(trackertest.Bridge) + "=" + token(who)}
}

// SendHooks implements trackertest.Sender.
func (b *Board) SendHooks(handler http.Handler, secret string) {
	b.Do(func() {
		b.hooks = handler
		b.secret = secret
	})
}

// TakeRequests returns the requests since it was last called, each as "GET /path?query".
func (b *Board) TakeRequests() []string { return b.counter.Take() }

// Intercept shows each request to a function first, which returns true if it has answered.
func (b *Board) Intercept(first func(http.ResponseWriter, *http.Request) bool) {
	b.Do(func() { b.intercept = first })
}

// Advance moves the server's clock.
func (b *Board) Advance(by time.Duration) { b.Do(func() { b.ahead += by }) }

// MakeServiceDesk gives the project customers, from whom internal comments are hidden.
func (b *Board) MakeServiceDesk() { b.Do(func() { b.ServiceDesk = true }) }

// RequireArea refuses new tickets that have no value for AreaField.
func (b *Board) RequireArea() { b.Do(func() { b.AreaIsRequired = true }) }

// ExpireTokens logs everyone out.
func (b *Board) ExpireTokens() { b.Do(func() { b.Expired = true }) }

// Profile changes an account.
func (b *Board) Profile(who trackertest.Person, change func(*Account)) {
	b.Do(func() { change(b.Accounts[who]) })
}

// Leave takes someone out of a group.
func (b *Board) Leave(who trackertest.Person, group string) {
	b.Profile(who, func(a *Account) {
		a.Groups = slices.DeleteFunc(a.Groups, func(name string) bool { return name == group })
	})
}

// Open implements trackertest.Desk.
func (b *Board) Open(who trackertest.Person, draft tracker.Draft) (id string) {
	draft.Description = b.Dialect.Editor(draft.Description)
	b.Do(func() { id = b.Add(b.Accounts[who], draft).Key() })
	return id
}

// Seed adds tickets that were last changed at one moment, age ago, each with Writer's comments. It sends no webhooks.
func (b *Board) Seed(count int, age time.Duration, draft tracker.Draft, comments ...string) {
	draft.Description = b.Dialect.Editor(draft.Description)
	comments = Each(comments, b.Dialect.Editor)
	b.Do(func() {
		at := b.tick().Add(-age)
		author := b.Accounts[trackertest.Writer]
		for range count {
			ticket := &Ticket{
				Draft:   draft,
				Number:  len(b.Tickets) + 1,
				Project: Project,
				Status:  Open,
				Type:    "Task",
				Author:  author,
				Updated: at,
			}
			ticket.Title = draft.Title + " " + strconv.Itoa(ticket.Number)
			ticket.Labels = slices.Clone(draft.Labels)
			for _, body := range comments {
				b.comments++
				ticket.Comments = append(ticket.Comments, Comment{Number: b.comments, Author: author, Body: body, Created: at})
			}
			b.Tickets = append(b.Tickets, ticket)
		}
	})
}

func (b *Board) with(id string, use func(*Ticket)) {
	b.T.Helper()
	b.Do(func() {
		if ticket := b.Find(id); ticket != nil {
			use(ticket)
		} else {
			b.T.Errorf("there is no ticket %s", id)
		}
	})
}

// Update changes a ticket's fields.
func (b *Board) Update(id string, change func(*Ticket)) {
	b.with(id, func(ticket *Ticket) {
		change(ticket)
		b.Record(Updated, ticket)
	})
}

// Stored returns a ticket as the server holds it.
func (b *Board) Stored(id string) (stored Ticket) {
	b.with(id, func(ticket *Ticket) { stored = *ticket.Copy() })
	return stored
}

// Copy shares nothing with the ticket that a change could reach.
func (t Ticket) Copy() *Ticket {
	t.Labels = slices.Clone(t.Labels)
	t.Comments = slices.Clone(t.Comments)
	return &t
}

// Status returns the name of a ticket's status.
func (b *Board) Status(id string) string { return b.Stored(id).Status }

// Retitle implements trackertest.Desk.
func (b *Board) Retitle(id, title string) {
	b.Update(id, func(t *Ticket) {
		t.Title = title
		t.Renames = append(slices.Clone(t.Renames), b.tick())
	})
}

// Close implements trackertest.Desk.
func (b *Board) Close(id string) { b.Update(id, func(t *Ticket) { t.Status = Done }) }

// SetComponents files a ticket under components, which YouTrack calls subsystems.
func (b *Board) SetComponents(id string, names ...string) {
	b.Update(id, func(t *Ticket) { t.Components = names })
}

// MakeConfidential hides a ticket from most who can read the project.
func (b *Board) MakeConfidential(id string) { b.Update(id, func(t *Ticket) { t.Confidential = true }) }

// Label implements trackertest.Desk.
func (b *Board) Label(id, label string) {
	b.with(id, func(ticket *Ticket) {
		ticket.Labels = append(ticket.Labels, label)
		b.Record(Labelled, ticket)
	})
}

// Store adds a comment whose body is already in the tracker's own format.
func (b *Board) Store(who trackertest.Person, id string, comment Comment) (commentID string) {
	b.with(id, func(ticket *Ticket) {
		comment.Author = b.Accounts[who]
		commentID = b.Dialect.CommentID(b.Append(ticket, comment).Number)
	})
	return commentID
}

// Comment implements trackertest.Desk.
func (b *Board) Comment(who trackertest.Person, id, body string) string {
	return b.Store(who, id, Comment{Body: b.Dialect.Editor(body)})
}

// Restricted adds a comment that only a group can read. The bridge is in Team.
func (b *Board) Restricted(who trackertest.Person, id, group, body string) string {
	return b.Store(who, id, Comment{Body: b.Dialect.Editor(body), Group: group})
}

// Internal adds a comment that a service desk's customers cannot read.
func (b *Board) Internal(who trackertest.Person, id, body string) string {
	return b.Store(who, id, Comment{Body: b.Dialect.Editor(body), Internal: true})
}

func (b *Board) withComment(id, commentID string, use func(*Ticket, *Comment)) {
	b.with(id, func(ticket *Ticket) {
		if comment := b.FindComment(ticket, commentID); comment != nil {
			use(ticket, comment)
		} else {
			b.T.Errorf("%s has no comment %s", id, commentID)
		}
	})
}

// Edit implements trackertest.Desk.
func (b *Board) Edit(id, comment, body string) {
	b.withComment(id, comment, func(ticket *Ticket, c *Comment) {
		b.Rewrite(ticket, c, b.Accounts[trackertest.Writer], b.Dialect.Editor(body), false)
	})
}

// Delete implements trackertest.Desk.
func (b *Board) Delete(id, comment string) {
	b.withComment(id, comment, func(ticket *Ticket, c *Comment) {
		c.Deleted = true
		c.DeletedAt = b.Record(CommentDeleted, ticket)
	})
}

// Eyes implements trackertest.ReactionCounter.
func (b *Board) Eyes(id string, comment tracker.Comment) (count int) {
	b.withComment(id, comment.ID, func(_ *Ticket, c *Comment) { count = len(c.SeenBy) })
	return count
}
