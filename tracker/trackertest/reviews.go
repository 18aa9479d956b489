package trackertest

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"threadsmith/tracker"
)

// TestReviews checks the promises of tracker.Reviews, which the Forge's Host must implement.
func TestReviews(t *testing.T, fresh func(*testing.T) Forge) {
	runCases(t, fresh, []testCase[Forge]{
		{"Discussions", testDiscussions},
		{"Conversation", testConversation},
		{"ManyRemarks", testManyRemarks},
		{"Checks", testChecks},
	})
}

// reviewed is a draft pull request that adds one file.
type reviewed struct {
	*change
	tracker.Reviews
	id string
}

func openForReview(t *testing.T, forge Forge, lines int) reviewed {
	t.Helper()
	c := newChange(t, forge)
	c.push(numbered("line", lines)...)
	return reviewed{c, forge.Host().(tracker.Reviews), c.open().ID}
}

func (r reviewed) feedback() tracker.Feedback {
	r.t.Helper()
	feedback, err := r.Feedback(r.t.Context(), r.id)
	must(r.t, err)
	all := slices.Concat(feedback.Requests, feedback.Conversation)
	for _, discussion := range feedback.Discussions {
		all = append(all, discussion.Comments...)
	}
	checkCommentIDs(r.t, all)
	return feedback
}

// discussion is the one that consists of these comments, or else the zero one.
func (r reviewed) discussion(bodies ...string) tracker.Discussion {
	r.t.Helper()
	for _, discussion := range r.feedback().Discussions {
		if say(discussion.Comments, bodies...) {
			return discussion
		}
	}
	return tracker.Discussion{}
}

func testDiscussions(t *testing.T, forge Forge) {
	r := openForReview(t, forge, 5)
	self, err := forge.Host().Self(t.Context())
	must(t, err)
	must(t, r.PostReview(t.Context(), r.id, tracker.Review{Commit: r.head, Body: report, Remarks: []tracker.Remark{{Path: r.file, Line: 2, Body: "A **finding**"}}}))
	feedback := r.feedback()
	if len(feedback.Discussions) != 1 || len(feedback.Requests) != 0 || !say(feedback.Conversation, report) || feedback.Conversation[0].Author.ID != self.ID {
		t.Fatalf("the bridge's review was read as %+v", feedback)
	}
	finding := feedback.Discussions[0]
	if finding.ID == "" || finding.Path != r.file || finding.Line != 2 || finding.Resolved || !say(finding.Comments, "A **finding**") || finding.Comments[0].Author.ID != self.ID {
		t.Errorf("its remark was read as %+v", finding)
	}

	feed := watch(t, forge, r.id)
	forge.Remark(Writer, r.id, tracker.Remark{Path: r.file, Line: 5, Body: "Drop this"})
	feed.await("a remark", func() bool { return r.discussion("Drop this").ID != "" })
	remark := r.discussion("Drop this")
	if remark.Path != r.file || remark.Line != 5 {
		t.Errorf("a person's remark was read as %+v", remark)
	}
	checkNamed(t, forge, forge.Host(), remark.Comments[0].Author, Writer)

	r.push(numbered("line", 3)...)
	feed.awaitPull("the push that drops the line", func(pull tracker.Pull) bool { return pull.Head == r.head })
	must(t, r.Reply(t.Context(), r.id, remark, "Dropped"))
	forge.FollowUp(Writer, r.id, remark, "Still wrong")
	feed.await("a reply and a follow-up in their discussion", func() bool { return r.discussion("Drop this", "Dropped", "Still wrong").ID == remark.ID })

	forge.Resolve(r.id, remark)
	feedback = r.feedback()
	if all := feedback.Discussions; len(all) != 2 || all[0].ID != finding.ID || all[0].Resolved || all[1].ID != remark.ID || !all[1].Resolved || !say(feedback.Conversation, report) {
		t.Errorf("with the second discussion resolved, the feedback is %+v", feedback)
	}
}

func testConversation(t *testing.T, forge Forge) {
	r := openForReview(t, forge, 1)
	if _, err := r.Feedback(t.Context(), missing("")); !errors.Is(err, tracker.ErrNotFound) {
		t.Errorf("reading a missing pull request: %v", err)
	}
	for range 2 {
		must(t, r.MarkReady(t.Context(), r.id))
	}
	must(t, r.PostReview(t.Context(), r.id, tracker.Review{Commit: r.head, Body: "Nothing found"}))
	must(t, r.Reply(t.Context(), r.id, tracker.Discussion{}, "Ready"))
	must(t, forge.Host().DescribePull(t.Context(), r.id, "New"))
	if pull := readPull(t, forge, r.id); pull.Draft || pull.State != tracker.PullOpen || !reads(pull.Body, "New") {
		t.Errorf("once ready it is %+v", pull)
	}
	if feedback := r.feedback(); !say(feedback.Conversation, "Nothing found", "Ready") || len(feedback.Requests)+len(feedback.Discussions) > 0 {
		t.Errorf("the bridge's words were read as %+v", feedback)
	}

	feed := watch(t, forge, r.id)
	forge.RequestChanges(Writer, r.id, "Add a test")
	feed.await("a request for changes", func() bool { return say(r.feedback().Requests, "Add a test") })
	writer := r.feedback().Requests[0].Author

	forge.FollowUp(Stranger, r.id, tracker.Discussion{}, "Nice")
	var comments []tracker.Comment
	feed.await("a comment", func() bool {
		feedback := r.feedback()
		comments = feedback.Conversation
		if isLocal(forge) {
			comments = append(comments, feedback.Requests[1:]...)
		}
		return say(comments, "Nothing found", "Ready", "Nice")
	})
	checkRights(t, forge, forge.Host(), writer, comments[2].Author)
}

func testManyRemarks(t *testing.T, forge Forge) {
	r, bodies := openForReview(t, forge, pastAPage), numbered("Remark", pastAPage)
	review := tracker.Review{Commit: r.head, Body: "Many"}
	for i, body := range bodies {
		review.Remarks = append(review.Remarks, tracker.Remark{Path: r.file, Line: i + 1, Body: body})
	}
	must(t, r.PostReview(t.Context(), r.id, review))
	discussions := r.feedback().Discussions
	if len(discussions) != len(bodies) {
		t.Fatalf("read %d of %d discussions", len(discussions), len(bodies))
	}
	for _, discussion := range discussions {
		if discussion.Line < 1 || !say(discussion.Comments, bodies[discussion.Line-1]) {
			t.Errorf("read %+v", discussion)
		}
	}
}

func testChecks(t *testing.T, forge Forge) {
	r := openForReview(t, forge, 1)
	expect := func(commit string, want ...string) []tracker.Check {
		t.Helper()
		checks, err := r.Checks(t.Context(), commit)
		must(t, err)
		slices.SortFunc(checks, func(a, b tracker.Check) int { return strings.Compare(a.Name, b.Name) })
		if !slices.EqualFunc(checks, want, func(check tracker.Check, want string) bool { return check.Name+" "+string(check.State) == want }) {
			t.Fatalf("the checks are %+v, want %q", checks, want)
		}
		return checks
	}
	first := r.head
	expect(first)
	forge.ReportCheck(first, "test", tracker.CheckPending, "")
	forge.ReportCheck(first, "lint", tracker.CheckPassed, "clean")
	expect(first, "lint passed", "test pending")
	const failure = "FAIL: TestCart"
	forge.ReportCheck(first, "test", tracker.CheckFailed, failure)
	failed := expect(first, "lint passed", "test failed")[1]
	log, err := r.CheckLog(t.Context(), failed)
	if errors.Is(err, tracker.ErrNotFound) {
		log, err = failed.Summary, nil
	}
	if err != nil || !strings.Contains(log, failure) {
		t.Errorf("the log of %+v is %q, %v", failed, log, err)
	}

	r.push("mended")
	expect(r.head)
	expect(first, "lint passed", "test failed")
}
