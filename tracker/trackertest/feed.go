package trackertest

import (
	"testing"

	"threadsmith/tracker"
)

// follower knows only what the change feed told it. Each step is taken by a
// new adapter, as if by a new process, so the cursor must hold all that matters.
type follower struct {
	t       *testing.T
	desk    Desk
	cursor  string
	tickets map[string]tracker.Ticket
}

func follow(t *testing.T, desk Desk) *follower {
	t.Helper()
	return followFrom(t, desk, "")
}

func followFrom(t *testing.T, desk Desk, unusable string) *follower {
	t.Helper()
	f := &follower{t: t, desk: desk, cursor: unusable, tickets: map[string]tracker.Ticket{}}
	if !f.step().Cold {
		t.Errorf("the cursor %q gave no cold read", unusable)
	}
	return f
}

func (f *follower) step() tracker.Changes {
	f.t.Helper()
	changes, err := f.desk.Tracker().Changes(f.t.Context(), enrol, f.cursor)
	if err != nil || len(changes.Unread) > 0 {
		f.t.Fatalf("Changes: %v, unread: %v", err, changes.Unread)
	}
	f.cursor = changes.Cursor
	if changes.Cold {
		clear(f.tickets)
	}
	listed := map[string]bool{}
	for _, ticket := range changes.Tickets {
		if listed[ticket.ID] {
			f.t.Errorf("one step lists %s twice", ticket.ID)
		}
		f.tickets[ticket.ID] = ticket
		listed[ticket.ID] = true
	}
	for _, id := range changes.Gone {
		delete(f.tickets, id)
	}
	return changes
}

func (f *follower) await(id, what string, holds func(tracker.Ticket) bool) {
	f.t.Helper()
	Eventually(f.t, what, func() bool {
		if ticket, known := f.tickets[id]; known && holds(ticket) {
			return true
		}
		f.step()
		ticket, known := f.tickets[id]
		return known && holds(ticket)
	})
}

func hasComments(bodies ...string) func(tracker.Ticket) bool {
	return func(ticket tracker.Ticket) bool { return haveBodies(ticket.Comments, bodies...) }
}

func testColdRead(t *testing.T, desk Desk) {
	open, closed := openEnrolled(desk, "Open"), openEnrolled(desk, "Closed")
	desk.Comment(Writer, closed, "Done")
	desk.Close(closed)
	unlabelled := desk.Open(Writer, tracker.Draft{Title: "Recent"})
	desk.Comment(Writer, unlabelled, "[START]")

	for _, cursor := range []string{"", "{}", "\x00 no cursor"} {
		feed := followFrom(t, desk, cursor)
		feed.await(open, "the labelled ticket", func(ticket tracker.Ticket) bool { return ticket.HasLabel(enrol) && !ticket.Closed })
		isDone := func(ticket tracker.Ticket) bool { return ticket.Closed && haveBodies(ticket.Comments, "Done") }
		feed.await(closed, "the closed ticket", isDone)
		feed.await(unlabelled, "the recent ticket", hasComments("[START]"))
	}
}

func testFeed(t *testing.T, desk Desk) {
	feed := follow(t, desk)
	id := desk.Open(Writer, tracker.Draft{Title: "Before"})
	feed.await(id, "a new ticket", hasComments())
	desk.Comment(Writer, id, "One")
	feed.await(id, "a comment", hasComments("One"))
	must(t, desk.Tracker().Post(t.Context(), id, "Two"))
	feed.await(id, "the bridge's own comment", hasComments("One", "Two"))
	desk.Label(id, enrol)
	feed.await(id, "a label", func(ticket tracker.Ticket) bool { return ticket.HasLabel(enrol) })
	if feed.step().Cold && !isLocal(desk) {
		t.Error("a usable cursor gave a cold read")
	}
	desk.Close(id)
	feed.await(id, "the closing", func(ticket tracker.Ticket) bool { return ticket.Closed && haveBodies(ticket.Comments, "One", "Two") })
}

func testFeedOfEdits(t *testing.T, desk Desk) {
	id := openEnrolled(desk, "Before")
	first := desk.Comment(Writer, id, "One")
	desk.Comment(Writer, id, "Two")
	feed := follow(t, desk)
	feed.await(id, "the thread", hasComments("One", "Two"))

	desk.Edit(id, first, "Changed")
	feed.await(id, "an edit", hasComments("Changed", "Two"))
	for _, comments := range [][]tracker.Comment{feed.tickets[id].Comments, read(t, desk.Tracker(), id).Comments} {
		edited, later := comments[0], comments[1]
		onlyFirstIsEdited := edited.ID == first && edited.Edited.After(later.Created) && later.Edited.IsZero()
		if !onlyFirstIsEdited || edited.Created.After(later.Created) {
			t.Errorf("after an edit of the first, the comments are %+v", comments)
		}
	}
	desk.Retitle(id, "After")
	feed.await(id, "a new title", func(ticket tracker.Ticket) bool { return ticket.Title == "After" })
}

func testFeedOfDeletions(t *testing.T, desk Desk) {
	id, other := openEnrolled(desk, "One"), openEnrolled(desk, "Other")
	first, second := desk.Comment(Writer, id, "One"), desk.Comment(Writer, id, "Two")
	feed := follow(t, desk)
	feed.await(id, "the thread", hasComments("One", "Two"))

	desk.Delete(id, first)
	feed.await(id, "a deletion", hasComments("Two"))
	desk.Delete(id, second)
	desk.Comment(Writer, other, "Three")
	feed.await(id, "a deletion that leaves the number of comments as it was", hasComments())
	feed.await(other, "the comment beside it", hasComments("Three"))
}

func testManyTickets(t *testing.T, desk Desk) {
	warm := follow(t, desk)
	var ids []string
	for _, title := range numbered("Ticket", moreThanAPage) {
		ids = append(ids, desk.Open(Writer, tracker.Draft{Title: title}))
	}
	for _, feed := range []*follower{warm, follow(t, desk)} {
		for _, id := range ids {
			feed.await(id, "ticket "+id, hasComments())
		}
	}
}
