package gitlab_test

import (
	"slices"
	"strings"
	"testing"

	"threadsmith/internal/fake/gitlabtest"
	"threadsmith/internal/lists"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

func TestAMergeRequestWaitsUntilGitLabKnowsItsBranch(t *testing.T) {
	p := fresh(t)
	p.SetQuirks(gitlabtest.Quirks{LateBranches: 2})
	same(t, openPull(t, p).Branch, "cart")
}

func TestTheGhostIsNoEditor(t *testing.T) {
	p := fresh(t)
	p.SetQuirks(gitlabtest.Quirks{GhostEdits: true})
	adapter := p.Adapter(trackertest.Bridge)
	id := p.Open(trackertest.Writer, tracker.Draft{Title: "Cart"})
	approval := p.Comment(trackertest.Writer, id, "approve")
	p.Edit(id, p.Comment(trackertest.Writer, id, "Typo"), "Mended")
	for range 2 {
		ticket, err := adapter.Ticket(t.Context(), id)
		must(t, err)
		same(t, []bool{ticket.Comments[0].Edited.IsZero(), ticket.Comments[1].Edited.IsZero()}, []bool{true, false})
		must(t, adapter.React(t.Context(), id, approval))
	}
}

func TestPagesShrinkUntilAQueryEndsInTime(t *testing.T) {
	p := gitlabtest.Seeded(t, slices.Repeat([]gitlabtest.Seed{{Draft: tracker.Draft{Title: "Cart"}}}, 20))
	p.SetQuirks(gitlabtest.Quirks{SlowAbove: 5})
	changes, err := p.Tracker().Changes(t.Context(), "threadsmith", "")
	must(t, err)
	same(t, len(changes.Tickets), 20)
	_, err = p.Host().PullChanges(t.Context(), "")
	must(t, err)
}

func TestAPipelineCountsBeyondItsOwnJobs(t *testing.T) {
	p := fresh(t)
	p.SetQuirks(gitlabtest.Quirks{StampedLogs: true})
	adapter := p.Adapter(trackertest.Bridge)
	pull := openPull(t, p)
	expect := func(want ...string) []tracker.Check {
		t.Helper()
		checks, err := adapter.Checks(t.Context(), pull.Head)
		must(t, err)
		slices.SortFunc(checks, func(a, b tracker.Check) int { return strings.Compare(a.Name, b.Name) })
		same(t, lists.Map(checks, func(check tracker.Check) string { return check.Name + " " + string(check.State) }), want)
		return checks
	}
	p.StartPipeline(pull.ID, pull.Head, "")
	for status, want := range map[string]string{"created": "pending", "canceled": "cancelled", "failed": "failed"} {
		p.SetPipelineStatus(pull.ID, status)
		expect("pipeline " + want)
	}
	p.SetPipelineStatus(pull.ID, "failed")
	p.ReportCheck(pull.Head, "lint", tracker.CheckPassed, "")
	expect("lint passed", "pipeline failed")

	// A trigger job passes at once, unless it is told to wait for its child.
	p.ReportChildJob(pull.Head, "failed", "api", "failed", "FAIL: TestCart")
	p.ReportChildJob(pull.Head, "success", "web", "running", "")
	if checks := expect("lint passed", "trigger-api / api failed", "trigger-web / web pending"); len(checks) == 3 {
		log, err := adapter.CheckLog(t.Context(), checks[1])
		must(t, err)
		same(t, strings.TrimSpace(log), "$ api\nFAIL: TestCart")
	}
}

func TestAPartOfAConfidentialIssueIsConfidential(t *testing.T) {
	p := fresh(t)
	adapter := p.Tracker()
	for description, want := range map[string]bool{"Open": false, "/confidential": true} {
		parent := p.Open(trackertest.Writer, tracker.Draft{Title: "Leak", Description: description})
		made, err := adapter.Create(t.Context(), tracker.Draft{Title: "Part", Parent: parent})
		must(t, err)
		part, err := adapter.Ticket(t.Context(), made.ID)
		must(t, err)
		same(t, part.Confidential, want)
	}
}
