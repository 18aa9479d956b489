package trackertest

import (
	"errors"
	"slices"
	"testing"
	"time"

	"threadsmith/tracker"
)

// postStatus has the bridge write the comment that it goes on to edit.
func postStatus(t *testing.T, adapter tracker.Tracker, id string) tracker.Comment {
	t.Helper()
	must(t, adapter.Post(t.Context(), id, "[STATUS] Planning"))
	comments := read(t, adapter, id).Comments
	return comments[len(comments)-1]
}

func testEdit(t *testing.T, desk Desk) {
	adapter := desk.Tracker()
	id := openEnrolled(desk, "Edit")
	status := postStatus(t, adapter, id)
	desk.Comment(Writer, id, "Later")
	feed := follow(t, desk)
	for _, body := range []string{"[STATUS] Forging", report, report} {
		must(t, adapter.Edit(t.Context(), id, status.ID, body))
	}
	feed.await(id, "the edit", hasComments(report, "Later"))
	comments := read(t, adapter, id).Comments
	if !haveBodies(comments, report, "Later") {
		t.Fatalf("after the edit, the comments are %+v", comments)
	}
	edited := comments[0]
	if edited.ID != status.ID || edited.Author != status.Author || !edited.Created.Equal(status.Created) || !comments[1].Edited.IsZero() {
		t.Errorf("%+v was edited, and the comments are %+v", status, comments)
	}

	desk.Delete(id, status.ID)
	if err := adapter.Edit(t.Context(), id, status.ID, "Back"); !errors.Is(err, tracker.ErrNotFound) {
		t.Errorf("editing a deleted comment: %v", err)
	}
	if comments := read(t, adapter, id).Comments; !haveBodies(comments, "Later") {
		t.Errorf("after the deletion, the comments are %+v", comments)
	}
}

// letTimePass makes what follows later than all before it, also on a service that counts whole seconds.
func letTimePass(desk Desk) {
	id := desk.Open(Writer, tracker.Draft{Title: "Clock"})
	desk.Edit(id, desk.Comment(Writer, id, "Tick"), "Tock")
}

func checkEyes(t *testing.T, service Service, id string, comment tracker.Comment) {
	t.Helper()
	if counter, counts := service.(ReactionCounter); counts && counter.Eyes(id, comment) != 1 {
		t.Errorf("%q has %d reactions", comment.Body, counter.Eyes(id, comment))
	}
	if !comment.Edited.IsZero() {
		t.Errorf("a reaction made %+v look edited", comment)
	}
}

func testReact(t *testing.T, desk Desk) {
	adapter := desk.Tracker()
	reactor, reacts := adapter.(tracker.Reactor)
	if !reacts {
		t.Skip("the tracker has no reactions")
	}
	id := openEnrolled(desk, "React")
	comment := desk.Comment(Writer, id, "approve")
	letTimePass(desk)
	for range 2 {
		must(t, reactor.React(t.Context(), id, comment))
	}
	checkEyes(t, desk, id, read(t, adapter, id).Comments[0])
	desk.Delete(id, comment)
	if err := reactor.React(t.Context(), id, comment); !errors.Is(err, tracker.ErrNotFound) {
		t.Errorf("reacting to a deleted comment: %v", err)
	}
}

func testReactOnPull(t *testing.T, forge Forge) {
	reactor, reacts := forge.Host().(tracker.PullReactor)
	if !reacts {
		t.Skip("the host has no reactions")
	}
	r := openForReview(t, forge, 1)
	forge.RequestChanges(Writer, r.id, "Add a test")
	forge.FollowUp(Writer, r.id, tracker.Discussion{}, "Why?")
	forge.Remark(Writer, r.id, tracker.Remark{Path: r.change.file, Line: 1, Body: "Rename this"})
	if desk, isDesk := forge.(Desk); isDesk {
		letTimePass(desk)
	}
	said := allComments(r.feedback())
	for _, comment := range slices.Concat(said, said) {
		must(t, reactor.ReactOnPull(t.Context(), r.id, comment.ID))
	}
	for _, comment := range allComments(r.feedback()) {
		checkEyes(t, forge, r.id, comment)
	}
	if len(said) < 3 {
		t.Errorf("three things were said, and the feedback holds %+v", said)
	}
}

func testDeletions(t *testing.T, desk Desk) {
	id := openEnrolled(desk, "Deletions")
	first, second := desk.Comment(Writer, id, "One"), desk.Comment(Writer, id, "Two")
	letTimePass(desk)
	desk.Comment(Writer, id, "Three")
	if deletions := read(t, desk.Tracker(), id).Deletions; len(deletions) > 0 {
		t.Errorf("nothing was deleted, and the ticket shows %v", deletions)
	}
	feed := follow(t, desk)
	desk.Delete(id, second)
	desk.Delete(id, first)
	feed.await(id, "the deletions", hasComments("Three"))
	want := 0
	if slices.Contains([]string{"github", "jira", "youtrack"}, desk.Config().Kind) {
		want = 2
	}
	for _, ticket := range []tracker.Ticket{read(t, desk.Tracker(), id), feed.tickets[id], follow(t, desk).tickets[id]} {
		times := append([]time.Time{ticket.Comments[0].Created}, ticket.Deletions...)
		if len(ticket.Deletions) != want || !slices.IsSortedFunc(times, time.Time.Compare) {
			t.Errorf("two comments were deleted after %v, and the ticket shows %v", times[0], ticket.Deletions)
		}
	}
}
