package gitea_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

func feedbackOn(t *testing.T, p *giteatest.Project, id string) tracker.Feedback {
	t.Helper()
	feedback, err := p.Adapter(trackertest.Bridge).Feedback(t.Context(), id)
	must(t, err)
	return feedback
}

func pullChanges(t testing.TB, p *giteatest.Project, cursor string) tracker.PullChanges {
	t.Helper()
	changes, err := p.Host().PullChanges(t.Context(), cursor)
	must(t, err)
	return changes
}

func TestPullChangesNamesOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	p := giteatest.Seeded(t, proposed(6))
	counter := counted(p)
	cursor := pullChanges(t, p, "").Cursor
	counter.Take()
	if idle := pullChanges(t, p, cursor); idle.All || len(idle.IDs) > 0 {
		t.Errorf("an idle repository gave %+v", idle)
	}
	atMost(t, counter, 1, "an idle step")

	p.Comment(trackertest.Writer, "1", "Why?")
	p.Remark(trackertest.CI, "2", tracker.Remark{Path: giteatest.SeedFile, Line: 1, Body: "Rename"})
	p.RequestChanges(trackertest.CI, "3", "No")
	p.ClosePull("4")
	trackertest.Push(t, p.Remote(), "topic/5", "topic/5", trackertest.Files{"more": "1\n"})
	trackertest.Eventually(t, "the five changes", func() bool {
		return slices.Equal(slices.Sorted(slices.Values(pullChanges(t, p, cursor).IDs)), []string{"1", "2", "3", "4", "5"})
	})
	if pull, err := p.Host().Pull(t.Context(), "5"); err != nil || time.Since(pull.Updated) > 30*time.Minute {
		t.Errorf("after a push it is %+v, %v", pull, err)
	}
	trackertest.Eventually(t, "the feed come to rest", func() bool {
		step := pullChanges(t, p, cursor)
		cursor = step.Cursor
		return len(step.IDs) == 0
	})

	p.FollowUp(trackertest.Writer, "2", feedbackOn(t, p, "2").Discussions[0], "Typed in the reply box")
	if step := pullChanges(t, p, cursor); !slices.Equal(step.IDs, []string{"2"}) {
		t.Errorf("a follow-up gave %+v", step)
	}
}

func TestFindPullFollowsWhatOthersDo(t *testing.T) {
	t.Parallel()
	seeds := proposed(3)
	seeds[2].Closed = true
	p := giteatest.Seeded(t, seeds)
	counter := counted(p)
	host := p.Host()
	expect := func(branch, want string, requests int) {
		t.Helper()
		if pull, err := host.FindPull(t.Context(), branch); pull.ID != want || (want == "") != errors.Is(err, tracker.ErrNotFound) {
			t.Errorf("FindPull(%q) = %q, %v; want %q", branch, pull.ID, err, want)
		}
		atMost(t, counter, requests, "finding "+branch)
	}
	expect("topic/1", "1", 3)
	expect("topic/3", "", 1)
	p.ClosePull("1")
	expect("topic/1", "", 2)
	p.ReopenPull("3")
	expect("topic/3", "3", 3)
	id, _ := p.Propose(trackertest.Writer, tracker.Proposal{Title: "Again", Branch: "topic/1", Base: trackertest.DefaultBranch})
	expect("topic/1", id, 3)

	p.ClosePull("2")
	stranger := p.Client(trackertest.Stranger)
	got(stranger.CreateFork(org, p.Repo, sdk.CreateForkOption{}))
	fromFork := sdk.CreatePullRequestOption{Title: "Fork", Head: "stranger:topic/2", Base: trackertest.DefaultBranch}
	forked := got(stranger.CreatePullRequest(org, p.Repo, fromFork))
	expect("topic/2", "", 3)
	if pull, err := host.Pull(t.Context(), fmt.Sprint(forked.Index)); err != nil || pull.Branch != "" {
		t.Errorf("a fork's pull request is %+v, %v", pull, err)
	}
	if _, err := p.Tracker().Ticket(t.Context(), id); !errors.Is(err, tracker.ErrNotFound) {
		t.Errorf("reading a pull request as a ticket: %v", err)
	}
}

func TestWritesClearNothing(t *testing.T) {
	t.Parallel()
	seeds := append(proposed(1), waiting(1)...)
	seeds[0].Draft = tracker.Draft{Title: "[wip] WIP: Topic", Labels: []string{enrol}}
	p := giteatest.Seeded(t, seeds)
	writer := p.Client(trackertest.Writer)
	adapter := p.Adapter(trackertest.Bridge)
	milestone := got(writer.CreateMilestone(org, p.Repo, sdk.CreateMilestoneOption{Title: "1.0"}))
	for _, number := range []int64{1, 2} {
		details := sdk.EditIssueOption{
			Milestone: &milestone.ID,
			Assignees: []string{"writer"},
			Deadline:  new(time.Now().AddDate(0, 1, 0)),
		}
		got(writer.EditIssue(org, p.Repo, number, details))
	}
	must(t, adapter.DescribePull(t.Context(), "1", "New"))
	must(t, adapter.MarkReady(t.Context(), "1"))
	must(t, adapter.Move(t.Context(), "2", "Closed"))
	for number, want := range map[int64]string{1: "Topic New open", 2: "Ticket 1  closed"} {
		issue := got(writer.GetIssue(org, p.Repo, number))
		keptDetails := issue.Milestone != nil && len(issue.Assignees) == 1 && len(issue.Labels) == 1 && issue.Deadline != nil
		if fmt.Sprint(issue.Title, " ", issue.Body, " ", issue.State) != want || !keptDetails {
			t.Errorf("#%d is now %+v", number, issue)
		}
	}
}

func TestWhichReviewsStand(t *testing.T) {
	t.Parallel()
	p := giteatest.Seeded(t, proposed(1))
	review := func(who trackertest.Person, state sdk.ReviewStateType, body string, remarks ...sdk.CreatePullReviewComment) int64 {
		options := sdk.CreatePullReviewOptions{State: state, Body: body, Comments: remarks}
		return got(p.Client(who).CreatePullReview(org, p.Repo, 1, options)).ID
	}
	review(trackertest.Stranger, sdk.ReviewStateRequestChanges, "withdrawn")
	review(trackertest.Stranger, sdk.ReviewStateApproved, "approved")
	dismissed := review(trackertest.CI, sdk.ReviewStateRequestChanges, "dismissed")
	_, err := p.Client(giteatest.Admin).DismissPullReview(org, p.Repo, 1, dismissed, sdk.DismissPullReviewOptions{Message: "No"})
	must(t, err)
	review(trackertest.CI, sdk.ReviewStateRequestChanges, "first")
	p.Comment(trackertest.Writer, "1", "plain")
	review(trackertest.CI, sdk.ReviewStateComment, "aside", sdk.CreatePullReviewComment{Path: "README.md", OldLineNum: 1, Body: "old side"})
	review(trackertest.CI, sdk.ReviewStateRequestChanges, "second")
	unsent := sdk.CreatePullReviewComment{Path: giteatest.SeedFile, NewLineNum: 1, Body: "unsent"}
	review(giteatest.Admin, sdk.ReviewStatePending, "unsent", unsent)

	// An admin is shown unsubmitted reviews.
	adapter := p.Adapter(giteatest.Admin)
	feedback, err := adapter.Feedback(t.Context(), "1")
	must(t, err)
	requests, rest := bodiesOf(feedback.Requests), bodiesOf(feedback.Conversation)
	if requests != "first, second" || rest != "withdrawn, approved, dismissed, plain, aside" || len(feedback.Discussions) != 1 {
		t.Fatalf("the requests are %q, the conversation is %q, and the discussions are %+v", requests, rest, feedback.Discussions)
	}
	must(t, p.Adapter(trackertest.Bridge).Reply(t.Context(), "1", feedback.Discussions[0], "reply"))
	if all := feedbackOn(t, p, "1").Discussions; len(all) != 1 || bodiesOf(all[0].Comments) != "old side, reply" || all[0].Line != 0 {
		t.Errorf("the discussions are %+v", all)
	}
}

func TestANewRemarkOnAResolvedLineIsOpen(t *testing.T) {
	t.Parallel()
	p := giteatest.Seeded(t, proposed(1))
	p.Remark(trackertest.CI, "1", tracker.Remark{Path: giteatest.SeedFile, Line: 1, Body: "Old"})
	p.Resolve("1", feedbackOn(t, p, "1").Discussions[0])
	head := trackertest.Push(t, p.Remote(), "topic/1", "topic/1", trackertest.Files{giteatest.SeedFile: "mended\n"})
	onMended := tracker.Review{Commit: head, Remarks: []tracker.Remark{{Path: giteatest.SeedFile, Line: 1, Body: "New"}}}
	must(t, p.Adapter(trackertest.CI).PostReview(t.Context(), "1", onMended))
	all := feedbackOn(t, p, "1").Discussions
	if len(all) != 2 || !all[0].Resolved || all[1].Resolved || bodiesOf(all[1].Comments) != "New" {
		t.Errorf("the discussions are %+v", all)
	}
}

func BenchmarkOpenPulls(b *testing.B) {
	p := giteatest.Seeded(b, proposed(200))
	counter := counted(p)
	host := p.Host()
	cursor := pullChanges(b, p, "").Cursor
	find := func(host tracker.Host) {
		if _, err := host.FindPull(b.Context(), "absent"); !errors.Is(err, tracker.ErrNotFound) {
			b.Fatal(err)
		}
	}
	find(host)
	for name, run := range map[string]func(){
		"first FindPull":   func() { find(p.Host()) },
		"later FindPull":   func() { find(host) },
		"idle PullChanges": func() { pullChanges(b, p, cursor) },
	} {
		b.Run(name, func(b *testing.B) {
			counter.Take()
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(len(counter.Take()))/float64(b.N), "requests/op")
		})
	}
}
