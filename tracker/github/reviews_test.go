package github_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"threadsmith/internal/fake/githubtest"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

const file = "cart.txt"

func openPull(t *testing.T, server *githubtest.Server, branch, text string) tracker.Pull {
	t.Helper()
	trackertest.Push(t, server.Repository.Dir, trackertest.DefaultBranch, branch, trackertest.Files{file: text})
	pull, err := server.Host().OpenPull(t.Context(), tracker.Proposal{Title: "Add a cart", Branch: branch, Base: trackertest.DefaultBranch})
	must(t, err)
	return pull
}

func feedbackOn(t *testing.T, server *githubtest.Server, id string) tracker.Feedback {
	t.Helper()
	feedback, err := server.Adapter(bridge).Feedback(t.Context(), id)
	must(t, err)
	return feedback
}

func bodies(comments []tracker.Comment) (texts []string) {
	for _, c := range comments {
		texts = append(texts, c.Body)
	}
	return texts
}

func TestWithoutDraftsTheTitleSaysIt(t *testing.T) {
	server := fresh(t)
	server.SetQuirks(githubtest.Quirks{NoDrafts: true})
	adapter := server.Adapter(bridge)
	pull := openPull(t, server, "cart", "one")
	if title := server.Title(pull.ID); !pull.Draft || title != "[Draft] Add a cart" {
		t.Errorf("opened %+v as %q", pull, title)
	}
	must(t, adapter.MarkReady(t.Context(), pull.ID))
	if pull, err := adapter.Pull(t.Context(), pull.ID); err != nil || pull.Draft || server.Title(pull.ID) != "Add a cart" {
		t.Errorf("once ready it is %+v, %v", pull, err)
	}
	server.ClosePull(pull.ID)
	_, err := adapter.OpenPull(t.Context(), tracker.Proposal{Title: strings.Repeat("ж", 256), Branch: pull.Branch, Base: pull.Base})
	must(t, err)
}

func TestOneReadShowsAConflict(t *testing.T) {
	server := fresh(t)
	id := openPull(t, server, "cart", "ours").ID
	trackertest.Push(t, server.Remote(), trackertest.DefaultBranch, trackertest.DefaultBranch, trackertest.Files{file: "theirs"})
	if pull, err := server.Host().Pull(t.Context(), id); err != nil || !pull.Conflicted {
		t.Errorf("read %+v, %v", pull, err)
	}
}

func TestARemarkOutsideTheDiffGoesInTheBody(t *testing.T) {
	server := fresh(t)
	adapter := server.Adapter(bridge)
	first := openPull(t, server, "cart", "one\ntwo\n")
	review := tracker.Review{Commit: first.Head, Body: "Hold", Remarks: []tracker.Remark{
		{Path: file, Line: 2, Body: "Inside"},
		{Path: file, Line: 3, Body: "Beyond"},
		{Path: "a`\n@team.go", Line: 1, Body: "Elsewhere"},
		{Path: "README.md", Line: 1, Body: strings.Repeat("long ", 13_100)},
	}}
	must(t, adapter.PostReview(t.Context(), first.ID, review))
	const want = "Hold\n\n---\n\n`cart.txt:3`\n\nBeyond\n\n---\n\n`a' @team.go:1`\n\nElsewhere\n\nRemarks that did not fit: 1."
	got := feedbackOn(t, server, first.ID)
	if len(got.Discussions) != 1 || got.Discussions[0].Line != 2 || !slices.Equal(bodies(got.Conversation), []string{want}) {
		t.Errorf("the review was read as %.300v", got)
	}

	// The third line is now in the diff, though not in that of the commit under review.
	trackertest.Push(t, server.Remote(), "cart", "cart", trackertest.Files{file: "one\ntwo\nthree\n"})
	must(t, adapter.PostReview(t.Context(), first.ID, review))
	got = feedbackOn(t, server, first.ID)
	if len(got.Discussions) != 1 || len(got.Conversation) != 2 || !strings.Contains(got.Conversation[1].Body, "Inside") {
		t.Errorf("the review of an earlier commit was read as %.300v", got)
	}
}

func TestFeedbackLeavesOutWhatIsUnsubmittedOrWithdrawn(t *testing.T) {
	server := fresh(t)
	id := openPull(t, server, "cart", "one").ID
	server.RequestChanges(writer, id, "Withdrawn")
	server.RequestChanges(trackertest.CI, id, "Stands")
	server.Approve(writer, id)
	server.RequestChanges(writer, id, "New")
	server.Remark(writer, id, tracker.Remark{Path: file, Line: 1, Body: "Why?"})
	server.BeginReview(bridge, id, tracker.Remark{Path: file, Line: 1, Body: "Unsubmitted"})
	discussion := feedbackOn(t, server, id).Discussions[0]
	if err := server.Adapter(bridge).Reply(t.Context(), id, discussion, "Because"); !mentions(err, "submit or discard") {
		t.Errorf("a reply that nobody can see gave %v", err)
	}
	got := feedbackOn(t, server, id)
	if !slices.Equal(bodies(got.Requests), []string{"Stands", "New"}) || !slices.Equal(bodies(got.Conversation), []string{"Withdrawn"}) ||
		len(got.Discussions) != 1 || !slices.Equal(bodies(got.Discussions[0].Comments), []string{"Why?"}) {
		t.Errorf("read %+v", got)
	}
}

func TestLongFeedbackIsReadWhole(t *testing.T) {
	server := fresh(t)
	id := openPull(t, server, "cart", "one").ID
	server.Remark(writer, id, tracker.Remark{Path: file, Line: 1, Body: "Why?"})
	discussion := feedbackOn(t, server, id).Discussions[0]
	for range 101 {
		server.FollowUp(writer, id, discussion, "Again")
		server.FollowUp(writer, id, tracker.Discussion{}, "Hello")
	}
	server.RequestChanges(writer, id, "Last")
	spent(server)
	got := feedbackOn(t, server, id)
	requests, _ := spent(server)
	replies, comments, changes := len(got.Discussions[0].Comments), len(got.Conversation), len(got.Requests)
	if requests != 4 || replies != 102 || comments != 101 || changes != 1 {
		t.Errorf("%d requests read %d replies, %d comments and %d requests for changes", requests, replies, comments, changes)
	}
}

func TestChecks(t *testing.T) {
	t.Parallel()
	const commit = "0123456789012345678901234567890123456789"
	run := func(workflow, event, conclusion string, jobs ...string) githubtest.Run {
		made := githubtest.Run{Commit: commit, Workflow: workflow, Event: event, Conclusion: conclusion}
		for _, job := range jobs {
			name, conclusion, _ := strings.Cut(job, " ")
			made.Jobs = append(made.Jobs, githubtest.Job{Name: name, Conclusion: conclusion})
		}
		return made
	}
	for want, runs := range map[string][]githubtest.Run{
		"a skipped, b passed, c cancelled, d failed": {
			run("ci", "push", "failure", "a skipped", "b neutral", "c cancelled", "d timed_out"),
		},
		"test failed, test passed": {
			run("one", "push", "failure", "test failure"),
			run("two", "push", "success", "test success"),
		},
		"e2e failed, e2e passed": {
			run("ci", "push", "failure", "e2e failure"),
			run("ci", "pull_request", "success", "e2e success"),
		},
		"build pending": {
			run("ci", "push", "cancelled", "build success", "test cancelled"),
			run("ci", "push", "", "build"),
		},
		"all passed, test passed": {
			run("ci", "pull_request", "success", "test success", "all success"),
			run("ci", "push", "cancelled", "test cancelled", "all failure"),
		},
		"test cancelled, test skipped": {
			run("ci", "push", "skipped", "test skipped"),
			run("ci", "pull_request", "cancelled", "test cancelled"),
		},
		"queued cancelled":         {run("queued", "push", "cancelled")},
		"build passed, ci pending": {run("ci", "push", "", "build success")},
		"allow pending":            {run("allow", "pull_request", "action_required")},
		"broken failed":            {run("broken", "push", "startup_failure")},
	} {
		server := githubtest.New(t)
		for _, run := range runs {
			server.RunWorkflow(run)
		}
		for _, fineGrained := range []bool{false, true} {
			server.SetQuirks(githubtest.Quirks{NoCheckRuns: fineGrained})
			if got := checksOn(t, server, commit); got != want {
				t.Errorf("the checks are %q, want %q; fine-grained token: %v", got, want, fineGrained)
			}
		}
	}

	server := githubtest.New(t)
	for _, state := range []string{"pending", "success", "failure", "error"} {
		server.SetStatus(commit, state, state, "")
	}
	if got := checksOn(t, server, commit); got != "error failed, failure failed, pending pending, success passed" {
		t.Errorf("the statuses are %q", got)
	}
	server.RunWorkflow(run("matrix", "push", "success", strings.Split(strings.Repeat("x", 101), "")...))
	spent(server)
	checksOn(t, server, commit)
	if requests, _ := spent(server); requests != 4 {
		t.Errorf("two pages of check runs took %d requests", requests)
	}
}

func checksOn(t *testing.T, server *githubtest.Server, commit string) string {
	t.Helper()
	checks, err := server.Adapter(bridge).Checks(t.Context(), commit)
	must(t, err)
	var texts []string
	for _, check := range checks {
		texts = append(texts, check.Name+" "+string(check.State))
	}
	slices.Sort(texts)
	return strings.Join(texts, ", ")
}

// The fake fails the test if the token reaches the store of logs.
func TestALogIsPlainText(t *testing.T) {
	server := fresh(t)
	adapter := server.Adapter(bridge)
	commit := server.Repository.Tip(trackertest.DefaultBranch)
	server.SetStatus(commit, "outside", "failure", "See elsewhere")
	server.ReportCheck(commit, "test", tracker.CheckFailed, "\x1b[31mFAIL\x1b[0m\r\n  at cart.go\n")
	server.ReportCheck(commit, "expired", tracker.CheckFailed, "")
	checks, err := adapter.Checks(t.Context(), commit)
	if err != nil || len(checks) != 3 {
		t.Fatalf("the checks are %+v, %v", checks, err)
	}
	for i, want := range []string{"", "FAIL\n  at cart.go\n", ""} {
		log, err := adapter.CheckLog(t.Context(), checks[i])
		if log != want || errors.Is(err, tracker.ErrNotFound) != (want == "") || mentions(err, "signature") {
			t.Errorf("the log of %s is %q, %v", checks[i].Name, log, err)
		}
	}
}

func TestTheJobsOfOneRunAreRerunTogether(t *testing.T) {
	server := fresh(t)
	adapter := server.Adapter(bridge)
	commit := server.Repository.Tip(trackertest.DefaultBranch)
	jobs := []githubtest.Job{{Name: "a", Conclusion: "failure"}, {Name: "b", Conclusion: "cancelled"}}
	server.RunWorkflow(githubtest.Run{Commit: commit, Workflow: "ci", Event: "push", Conclusion: "failure", Jobs: jobs})
	server.SetStatus(commit, "outside", "failure", "")
	checks, err := adapter.Checks(t.Context(), commit)
	must(t, err)
	for _, check := range checks {
		if err := adapter.Rerun(t.Context(), check); err != nil && (check.Name != "outside" || !errors.Is(err, tracker.ErrUnsupported)) {
			t.Errorf("rerunning %s: %v", check.Name, err)
		}
	}
	if got := checksOn(t, server, commit); got != "a pending, b pending, outside failed" {
		t.Errorf("the checks are %q", got)
	}
}

// An account has one pending review at most, and the bridge may share its account with a person who has begun one.
func TestAReviewBesideAPendingOneIsAComment(t *testing.T) {
	server := fresh(t)
	pull := openPull(t, server, "cart", "one")
	server.BeginReview(bridge, pull.ID, tracker.Remark{Path: file, Line: 1, Body: "Unsubmitted"})
	review := tracker.Review{Commit: pull.Head, Body: "Hold", Remarks: []tracker.Remark{{Path: file, Line: 1, Body: "Why?"}}}
	must(t, server.Adapter(bridge).PostReview(t.Context(), pull.ID, review))
	got := feedbackOn(t, server, pull.ID)
	if len(got.Discussions) > 0 || !slices.Equal(bodies(got.Conversation), []string{"Hold\n\n---\n\n`cart.txt:1`\n\nWhy?"}) {
		t.Errorf("read %+v", got)
	}
}
