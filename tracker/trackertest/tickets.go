package trackertest

import (
	"errors"
	"slices"
	"sort"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"threadsmith/tracker"
)

const enrol = "threadsmith"

// report has the shapes that the bridge's comments have.
const report = "[PLAN v1] Add a cart\n\n### Steps\n\n- Edit `a_b*c.go`\n- Keep it **short**\n\n> Quoted\n\n" +
	"```go\nif a < b && c {\n\treturn \"{x}\"\n}\n```\n\nЦена 100 €, 日本語\n\n`threadsmith read=0 key=plan-1`"

// TestTracker checks the promises of tracker.Tracker.
func TestTracker(t *testing.T, fresh func(*testing.T) Desk) {
	runCases(t, fresh, []testCase[Desk]{
		{"Read", testRead},
		{"Write", testWrite},
		{"Edit", testEdit},
		{"React", testReact},
		{"Deletions", testDeletions},
		{"TitleHistory", testTitleHistory},
		{"Attachments", testAttachments},
		{"Links", testLinks},
		{"LongThread", testLongThread},
		{"Rights", testRights},
		{"Labels", testLabels},
		{"DeleteLabel", testDeleteLabel},
		{"Move", testMove},
		{"ColdRead", testColdRead},
		{"Feed", testFeed},
		{"FeedOfEdits", testFeedOfEdits},
		{"FeedOfDeletions", testFeedOfDeletions},
		{"ManyTickets", testManyTickets},
	})
}

func read(t *testing.T, adapter tracker.Tracker, id string) tracker.Ticket {
	t.Helper()
	ticket, err := adapter.Ticket(t.Context(), id)
	must(t, err)
	return ticket
}

func openEnrolled(desk Desk, title string) string {
	return desk.Open(Writer, tracker.Draft{Title: title, Description: "Please.", Labels: []string{enrol}})
}

func testRead(t *testing.T, desk Desk) {
	adapter := desk.Tracker()
	draft := tracker.Draft{Title: `Корзина: "50% off" & <more>`, Description: "It is **empty**.\n\n- Fill it", Labels: []string{enrol}}
	id := desk.Open(Writer, draft)
	bodies := []string{"[APPROVE]", "[BASE: release/1.2]", "> [CANCEL]\n\nNot `[PAUSE]` either."}
	var ids []string
	for _, body := range bodies {
		ids = append(ids, desk.Comment(Writer, id, body))
	}

	ticket := read(t, adapter, id)
	sameText := ticket.Title == draft.Title && sameMarkdown(ticket.Description, draft.Description)
	if ticket.ID != id || !sameText || !slices.Equal(ticket.Labels, draft.Labels) || ticket.Closed || ticket.Confidential {
		t.Errorf("read %+v, want %+v", ticket, draft)
	}
	if !haveBodies(ticket.Comments, bodies...) {
		t.Fatalf("read %+v, want %q", ticket.Comments, bodies)
	}
	checkCommentIDs(t, ticket.Comments)
	for i, c := range ticket.Comments {
		if c.ID != ids[i] || c.Author.ID != ticket.Author.ID || c.Author.App || !c.Edited.IsZero() || c.Audience != "" {
			t.Errorf("comment %s by %+v was read as %+v", ids[i], ticket.Author, c)
		}
	}
	checkNamed(t, desk, adapter, ticket.Comments[0].Author, Writer)

	for _, ref := range []string{id, ticket.URL} {
		if got, ok := adapter.TicketID(ref); !ok || got != id {
			t.Errorf("TicketID(%q) = %q, %v", ref, got, ok)
		}
	}
	for _, ref := range []string{"", "no ticket", "../" + id, "https://elsewhere.example/other/thing/issues/1"} {
		if got, ok := adapter.TicketID(ref); ok {
			t.Errorf("TicketID(%q) = %q", ref, got)
		}
	}
	if _, err := adapter.Ticket(t.Context(), missingID(id)); !errors.Is(err, tracker.ErrNotFound) {
		t.Errorf("reading a missing ticket: %v", err)
	}
	if err := adapter.Post(t.Context(), missingID(id), "Hello"); !errors.Is(err, tracker.ErrNotFound) {
		t.Errorf("posting on a missing ticket: %v", err)
	}
}

func testWrite(t *testing.T, desk Desk) {
	adapter := desk.Tracker()
	self, err := adapter.Self(t.Context())
	must(t, err)
	checkNamed(t, desk, adapter, self, Bridge)
	created, err := adapter.Create(t.Context(), tracker.Draft{Title: "Part one", Description: report, Labels: []string{enrol, "part"}})
	must(t, err)

	fits := adapter.Traits().Fits
	words := func(count int) string { return strings.Repeat("wörd ", count) + "end" }
	longest := words(sort.Search(1<<20, func(count int) bool { return !fits(words(count + 1)) }))
	if !fits(report) || len(longest) < 10_000 || len(longest) > 5<<20 {
		t.Fatalf("the longest comment that fits has %d bytes", len(longest))
	}
	must(t, adapter.Post(t.Context(), created.ID, report))
	must(t, adapter.Post(t.Context(), created.ID, longest))

	ticket := read(t, adapter, created.ID)
	asDrafted := ticket.Title == "Part one" && sameMarkdown(ticket.Description, report) && ticket.HasLabel(enrol) && ticket.HasLabel("part")
	if !asDrafted || ticket.URL != created.URL || ticket.Author.ID != self.ID {
		t.Errorf("created %+v by %+v at %s", ticket.Draft, ticket.Author, ticket.URL)
	}
	if !haveBodies(ticket.Comments, report, longest) {
		t.Fatalf("the comments came back as %.600v", ticket.Comments)
	}
	if c := ticket.Comments[0]; c.Author.ID != self.ID || !c.Edited.IsZero() {
		t.Errorf("the comment of %+v was read as %+v", self, c)
	}
}

func testLongThread(t *testing.T, desk Desk) {
	id := openEnrolled(desk, "Long")
	bodies := numbered("Comment", moreThanAPage)
	for _, body := range bodies {
		desk.Comment(Writer, id, body)
	}
	comments := read(t, desk.Tracker(), id).Comments
	if !haveBodies(comments, bodies...) {
		t.Errorf("read %d of %d comments, or not in order", len(comments), len(bodies))
	}
	checkCommentIDs(t, comments)

	feed := follow(t, desk)
	feed.await(id, "the whole thread in a cold read", func(ticket tracker.Ticket) bool { return haveBodies(ticket.Comments, bodies...) })
	desk.Comment(Writer, id, "Last")
	feed.await(id, "the whole thread in the feed", hasComments(append(bodies, "Last")...))

	if history, logs := desk.Tracker().(tracker.TitleHistory); logs {
		desk.Retitle(id, "Longer")
		if at, err := history.Retitled(t.Context(), id); err != nil || at.IsZero() {
			t.Errorf("a new title after a long thread shows as %v, %v", at, err)
		}
	}
}

func testTitleHistory(t *testing.T, desk Desk) {
	history, logs := desk.Tracker().(tracker.TitleHistory)
	if !logs {
		if !isLocal(desk) {
			t.Error("the tracker does not tell when a title changed")
		}
		return
	}
	kept, changed := openEnrolled(desk, "Kept"), openEnrolled(desk, "First")
	desk.Comment(Writer, kept, "changed title from **a** to **b**")
	desk.Retitle(changed, "Second")
	letTimePass(desk)
	desk.Comment(Writer, changed, "Before")
	desk.Retitle(changed, "Third")
	desk.Comment(Writer, changed, "After")

	if at, err := history.Retitled(t.Context(), kept); err != nil || !at.IsZero() {
		t.Errorf("a title that never changed shows as %v, %v", at, err)
	}
	comments := read(t, desk.Tracker(), changed).Comments
	at, err := history.Retitled(t.Context(), changed)
	if err != nil || at.Before(comments[0].Created) || at.After(comments[1].Created) {
		t.Errorf("the title last changed between %v and %v, which shows as %v, %v", comments[0].Created, comments[1].Created, at, err)
	}
	if _, err := history.Retitled(t.Context(), missingID(kept)); !errors.Is(err, tracker.ErrNotFound) {
		t.Errorf("a missing ticket gives %v", err)
	}
}

func testRights(t *testing.T, desk Desk) {
	adapter := desk.Tracker()
	id := openEnrolled(desk, "Rights")
	desk.Comment(Writer, id, "Yes")
	desk.Comment(Stranger, id, "No")
	comments := read(t, adapter, id).Comments
	writer, stranger := comments[0].Author, comments[1].Author
	checkNamed(t, desk, adapter, stranger, Stranger)
	_, writerErr := adapter.CanWrite(t.Context(), writer)
	can, strangerErr := adapter.CanWrite(t.Context(), stranger)
	if _, hosts := desk.(Forge); !hosts && writerErr != nil && strangerErr != nil && !can {
		return // A tracker that holds no code may not know.
	}
	checkRights(t, desk, adapter, writer, stranger)
}

func testLabels(t *testing.T, desk Desk) {
	const planned, approved = enrol + ":planned", enrol + ":approved"
	adapter := desk.Tracker()
	ids := []string{openEnrolled(desk, "One"), openEnrolled(desk, "Two"), openEnrolled(desk, "Three")}
	expect := func(id string, want ...string) {
		t.Helper()
		if got := read(t, adapter, id).Labels; !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("%s has the labels %q, want %q", id, got, want)
		}
	}
	var together errgroup.Group
	for _, id := range ids {
		together.Go(func() error { return adapter.Relabel(t.Context(), id, []string{planned}, nil) })
	}
	must(t, together.Wait())
	for _, id := range ids {
		expect(id, enrol, planned)
	}

	id := ids[0]
	desk.Label(id, "bug")
	for range 2 {
		must(t, adapter.Relabel(t.Context(), id, []string{approved}, []string{planned, "never-made"}))
		expect(id, enrol, "bug", approved)
	}
	must(t, desk.Tracker().Relabel(t.Context(), id, nil, []string{approved, enrol}))
	must(t, adapter.Relabel(t.Context(), id, nil, nil))
	expect(id, "bug")
	expect(ids[1], enrol, planned)
}

func testDeleteLabel(t *testing.T, desk Desk) {
	adapter := desk.Tracker()
	deleter, deletes := adapter.(tracker.LabelDeleter)
	if !deletes {
		return
	}
	const label = "threadsmith:short-lived"
	id := openEnrolled(desk, "Labelled")
	// The second round shows that nothing remembers the label.
	for range 2 {
		must(t, adapter.Relabel(t.Context(), id, []string{label}, nil))
		if labels := read(t, adapter, id).Labels; len(labels) != 2 {
			t.Fatalf("the labels are %q before the deletion", labels)
		}
		must(t, deleter.DeleteLabel(t.Context(), label))
		if labels := read(t, adapter, id).Labels; !slices.Equal(labels, []string{enrol}) {
			t.Fatalf("the labels are %q after the deletion", labels)
		}
	}
	must(t, deleter.DeleteLabel(t.Context(), label))
}

func testMove(t *testing.T, desk Desk) {
	adapter := desk.Tracker()
	id := openEnrolled(desk, "Move")
	if err := adapter.Move(t.Context(), id, "No Such Status"); err == nil || read(t, adapter, id).Closed {
		t.Errorf("moving to a status that does not exist: %v", err)
	}
	for range 2 {
		must(t, adapter.Move(t.Context(), id, tracker.Closed))
	}
	if adapter.Traits().Statuses {
		must(t, adapter.Move(t.Context(), id, "In Progress"))
	}
	must(t, adapter.Post(t.Context(), id, "[METTA] Merged."))
	ticket := read(t, adapter, id)
	unchanged := ticket.Title == "Move" && sameMarkdown(ticket.Description, "Please.") && ticket.HasLabel(enrol)
	if !ticket.Closed || !unchanged || !haveBodies(ticket.Comments, "[METTA] Merged.") {
		t.Errorf("the closed ticket is %+v", ticket)
	}
}
