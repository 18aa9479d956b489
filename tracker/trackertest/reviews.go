package trackertest

import (
	"errors"
	"fmt"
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
		{"Review", testReview},
		{"Resolve", testResolve},
		{"ReactOnPull", testReactOnPull},
		{"AttachmentsOnPull", testAttachmentsOnPull},
		{"Checks", testChecks},
		{"Rerun", testRerun},
	})
}

// underReview is a draft pull request that adds one file.
type underReview struct {
	change  *change
	reviews tracker.Reviews
	id      string
}

func openForReview(t *testing.T, forge Forge, lines int) underReview {
	t.Helper()
	c := newChange(t, forge)
	c.push(numbered("line", lines)...)
	return underReview{change: c, reviews: forge.Host().(tracker.Reviews), id: c.open().ID}
}

func (r underReview) feedback() tracker.Feedback {
	r.change.t.Helper()
	feedback, err := r.reviews.Feedback(r.change.t.Context(), r.id)
	must(r.change.t, err)
	checkCommentIDs(r.change.t, allComments(feedback))
	return feedback
}

func allComments(feedback tracker.Feedback) []tracker.Comment {
	all := slices.Concat(feedback.Requests, feedback.Conversation)
	for _, discussion := range feedback.Discussions {
		all = append(all, discussion.Comments...)
	}
	return all
}

// discussion is the one that consists of these comments, or else the zero one.
func (r underReview) discussion(bodies ...string) tracker.Discussion {
	r.change.t.Helper()
	for _, discussion := range r.feedback().Discussions {
		if haveBodies(discussion.Comments, bodies...) {
			return discussion
		}
	}
	return tracker.Discussion{}
}

func testDiscussions(t *testing.T, forge Forge) {
	r := openForReview(t, forge, 5)
	self, err := forge.Host().Self(t.Context())
	must(t, err)
	remarks := []tracker.Remark{{Path: r.change.file, Line: 2, Body: "A **finding**"}}
	must(t, r.reviews.PostReview(t.Context(), r.id, tracker.Review{Commit: r.change.head, Body: report, Remarks: remarks}))
	feedback := r.feedback()
	bodyIsOwn := haveBodies(feedback.Conversation, report) && feedback.Conversation[0].Author.ID == self.ID
	if len(feedback.Discussions) != 1 || len(feedback.Requests) != 0 || !bodyIsOwn {
		t.Fatalf("the bridge's review was read as %+v", feedback)
	}
	finding := feedback.Discussions[0]
	remarkIsOwn := haveBodies(finding.Comments, "A **finding**") && finding.Comments[0].Author.ID == self.ID
	if finding.ID == "" || finding.Path != r.change.file || finding.Line != 2 || finding.Resolved || !remarkIsOwn {
		t.Errorf("its remark was read as %+v", finding)
	}

	feed := watch(t, forge, r.id)
	forge.Remark(Writer, r.id, tracker.Remark{Path: r.change.file, Line: 5, Body: "Drop this"})
	feed.await("a remark", func() bool { return r.discussion("Drop this").ID != "" })
	remark := r.discussion("Drop this")
	if remark.Path != r.change.file || remark.Line != 5 {
		t.Errorf("a person's remark was read as %+v", remark)
	}
	checkNamed(t, forge, forge.Host(), remark.Comments[0].Author, Writer)

	r.change.push(numbered("line", 3)...)
	feed.awaitPull("the push that drops the line", func(pull tracker.Pull) bool { return pull.Head == r.change.head })
	must(t, r.reviews.Reply(t.Context(), r.id, remark, "Dropped"))
	forge.FollowUp(Writer, r.id, remark, "Still wrong")
	feed.await("a reply and a follow-up in their discussion", func() bool {
		return r.discussion("Drop this", "Dropped", "Still wrong").ID == remark.ID
	})

	forge.Resolve(r.id, remark)
	feedback = r.feedback()
	all := feedback.Discussions
	sameTwo := len(all) == 2 && all[0].ID == finding.ID && all[1].ID == remark.ID
	if !sameTwo || all[0].Resolved || !all[1].Resolved || !haveBodies(feedback.Conversation, report) {
		t.Fatalf("with the second discussion resolved, the feedback is %+v", feedback)
	}
	checkNamed(t, forge, forge.Host(), all[1].ResolvedBy, Writer)
}

// testReview checks that each remark is still known by its place and its review after the branch has moved on.
func testReview(t *testing.T, forge Forge) {
	reviewer, can := forge.(Reviewer)
	if !can {
		t.Skip("the host has no reviews of several remarks")
	}
	r := openForReview(t, forge, 5)
	reviewed := r.change.head
	reviewer.SubmitReview(Writer, r.id, "Two things",
		tracker.Remark{Path: r.change.file, Line: 2, Body: "Drop this"},
		tracker.Remark{Path: r.change.file, Line: 4, Body: "Same here"})
	feed := watch(t, forge, r.id)
	r.change.push(numbered("other", 3)...)
	feed.awaitPull("the push", func(pull tracker.Pull) bool { return pull.Head == r.change.head })

	feedback := r.feedback()
	if len(feedback.Discussions) != 2 || !haveBodies(feedback.Conversation, "Two things") {
		t.Fatalf("the review was read as %+v", feedback)
	}
	for i, line := range []int{2, 4} {
		d := feedback.Discussions[i]
		showsLine := d.Hunk == "" || strings.Contains(d.Hunk, fmt.Sprint("+line ", line))
		if d.Commit != reviewed || d.OriginalLine != line || d.OldSide || d.StartLine != 0 || !showsLine {
			t.Errorf("the remark on line %d of %s was read as %+v", line, reviewed, d)
		}
		if feedback.Reviews[d.Review] != feedback.Conversation[0] {
			t.Errorf("the review %q is not among %+v", d.Review, feedback.Reviews)
		}
	}
}

func testResolve(t *testing.T, forge Forge) {
	r := openForReview(t, forge, 2)
	remarks := []tracker.Remark{{Path: r.change.file, Line: 1, Body: "Fixed"}, {Path: r.change.file, Line: 2, Body: "Open"}}
	must(t, r.reviews.PostReview(t.Context(), r.id, tracker.Review{Commit: r.change.head, Body: "Hold", Remarks: remarks}))
	for range 2 {
		err := r.reviews.Resolve(t.Context(), r.id, r.discussion("Fixed"))
		if errors.Is(err, tracker.ErrUnsupported) && !r.discussion("Fixed").Resolved {
			return
		}
		must(t, err)
	}
	fixed, open := r.discussion("Fixed"), r.discussion("Open")
	if !fixed.Resolved || open.Resolved || open.ResolvedBy != (tracker.Account{}) {
		t.Errorf("the first of these was resolved: %+v, %+v", fixed, open)
	}
	checkNamed(t, forge, forge.Host(), fixed.ResolvedBy, Bridge)
}

func testRerun(t *testing.T, forge Forge) {
	r := openForReview(t, forge, 1)
	only := func() tracker.Check {
		t.Helper()
		checks, err := r.reviews.Checks(t.Context(), r.change.head)
		if err != nil || len(checks) != 1 {
			t.Fatalf("the checks are %+v, %v", checks, err)
		}
		return checks[0]
	}
	forge.ReportCheck(r.change.head, "test", tracker.CheckFailed, "FAIL")
	first := only()
	err := r.reviews.Rerun(t.Context(), first)
	if errors.Is(err, tracker.ErrUnsupported) && only() == first {
		return
	}
	must(t, err)
	if second := only(); first.Attempt != 1 || second.Attempt != 2 || second.State != tracker.CheckPending {
		t.Errorf("%+v was run again, as %+v", first, second)
	}
}

func testConversation(t *testing.T, forge Forge) {
	r := openForReview(t, forge, 1)
	if _, err := r.reviews.Feedback(t.Context(), missingID("")); !errors.Is(err, tracker.ErrNotFound) {
		t.Errorf("reading a missing pull request: %v", err)
	}
	for range 2 {
		must(t, r.reviews.MarkReady(t.Context(), r.id))
	}
	must(t, r.reviews.PostReview(t.Context(), r.id, tracker.Review{Commit: r.change.head, Body: "Nothing found"}))
	must(t, r.reviews.Reply(t.Context(), r.id, tracker.Discussion{}, "Ready"))
	must(t, forge.Host().DescribePull(t.Context(), r.id, "New"))
	if pull := readPull(t, forge, r.id); pull.Draft || pull.State != tracker.PullOpen || !sameMarkdown(pull.Body, "New") {
		t.Errorf("once ready it is %+v", pull)
	}
	feedback := r.feedback()
	if !haveBodies(feedback.Conversation, "Nothing found", "Ready") || len(feedback.Requests)+len(feedback.Discussions) > 0 {
		t.Errorf("the bridge's words were read as %+v", feedback)
	}

	feed := watch(t, forge, r.id)
	forge.RequestChanges(Writer, r.id, "Add a test")
	feed.await("a request for changes", func() bool { return haveBodies(r.feedback().Requests, "Add a test") })
	writer := r.feedback().Requests[0].Author

	forge.FollowUp(Stranger, r.id, tracker.Discussion{}, "Nice")
	var comments []tracker.Comment
	feed.await("a comment", func() bool {
		feedback := r.feedback()
		comments = feedback.Conversation
		if isLocal(forge) {
			comments = append(comments, feedback.Requests[1:]...)
		}
		return haveBodies(comments, "Nothing found", "Ready", "Nice")
	})
	checkRights(t, forge, forge.Host(), writer, comments[2].Author)

	if lister, lists := forge.(ReviewerLister); lists {
		for range 2 {
			must(t, r.reviews.RequestReview(t.Context(), r.id, writer))
		}
		if asked := lister.Reviewers(r.id); !slices.Contains(asked, writer.Login) {
			t.Errorf("%s was asked to review, and the reviewers are %q", writer.Login, asked)
		}
	}
}

func testManyRemarks(t *testing.T, forge Forge) {
	r := openForReview(t, forge, moreThanAPage)
	bodies := numbered("Remark", moreThanAPage)
	review := tracker.Review{Commit: r.change.head, Body: "Many"}
	for i, body := range bodies {
		review.Remarks = append(review.Remarks, tracker.Remark{Path: r.change.file, Line: i + 1, Body: body})
	}
	must(t, r.reviews.PostReview(t.Context(), r.id, review))
	discussions := r.feedback().Discussions
	if len(discussions) != len(bodies) {
		t.Fatalf("read %d of %d discussions", len(discussions), len(bodies))
	}
	for _, discussion := range discussions {
		if discussion.Line < 1 || !haveBodies(discussion.Comments, bodies[discussion.Line-1]) {
			t.Errorf("read %+v", discussion)
		}
	}
}

func testChecks(t *testing.T, forge Forge) {
	r := openForReview(t, forge, 1)
	expect := func(commit string, want ...string) []tracker.Check {
		t.Helper()
		checks, err := r.reviews.Checks(t.Context(), commit)
		must(t, err)
		slices.SortFunc(checks, func(a, b tracker.Check) int { return strings.Compare(a.Name, b.Name) })
		matches := func(check tracker.Check, want string) bool { return check.Name+" "+string(check.State) == want }
		if !slices.EqualFunc(checks, want, matches) {
			t.Fatalf("the checks are %+v, want %q", checks, want)
		}
		return checks
	}
	first := r.change.head
	expect(first)
	forge.ReportCheck(first, "test", tracker.CheckPending, "")
	forge.ReportCheck(first, "lint", tracker.CheckPassed, "clean")
	expect(first, "lint passed", "test pending")
	const failure = "FAIL: TestCart"
	forge.ReportCheck(first, "test", tracker.CheckFailed, failure)
	failed := expect(first, "lint passed", "test failed")[1]
	log, err := r.reviews.CheckLog(t.Context(), failed)
	if errors.Is(err, tracker.ErrNotFound) {
		log = failed.Summary
		err = nil
	}
	if err != nil || !strings.Contains(log, failure) {
		t.Errorf("the log of %+v is %q, %v", failed, log, err)
	}

	r.change.push("mended")
	expect(r.change.head)
	forge.ReportCheck(r.change.head, "lint", tracker.CheckSkipped, "")
	forge.ReportCheck(r.change.head, "test", tracker.CheckCancelled, "")
	expect(r.change.head, "lint skipped", "test cancelled")
	expect(first, "lint passed", "test failed")
}
