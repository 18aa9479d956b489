package e2e

import (
	"strings"
	"testing"

	"threadsmith/internal/fake/githubtest"
	"threadsmith/markers"
	"threadsmith/tracker"
)

// withCI makes verdicts wait for CI.
func (w *world) withCI() *world {
	w.push(trunk, trunk, files{"Jenkinsfile": "pipeline {}\n"})
	return w
}

// verdicts returns the first word of each [REVIEW] so far.
func (k ticket) verdicts() string {
	var words []string
	kinds, bodies := k.reports()
	for i, body := range bodies {
		if kinds[i] == "REVIEW" {
			word, _, _ := strings.Cut(markers.Parse(body).Text, ":")
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

func TestAVerdictIsOfOnePlan(t *testing.T) {
	w := on(t, "local").limit("repairs: 0")
	first := w.forged()
	second := w.open("Greet again")
	second.say("[PLAN] Take leave.")
	second.say("approve")
	w.agent.does("review", objects)
	w.desk.Comment(ciBot, second.id, "[FORGED] "+first.pull().URL)
	w.scan()
	equal(w, "the second ticket's verdicts", second.verdicts(), "Hold")
	w.has(w.agent.prompt("review", second.id, 1), "Take leave.")

	// The same ticket, with a new plan for the same commit.
	first.say("[PLAN] Wave.")
	first.say("approve")
	w.desk.Comment(ciBot, first.id, "[FORGED] "+first.pull().URL)
	w.scan()
	equal(w, "the first ticket's verdicts", first.verdicts(), "Merge Hold")
	w.has(w.agent.prompt("review", first.id, 2), "Wave.", "+hello")
}

func TestAPartlyReadDiffStaysADraftWhenCITurnsGreen(t *testing.T) {
	w := on(t, "github").withCI().set("review", "{ready: true}").limit("repairs: 0")
	w.agent.does("forge", `printf 'hello\0' >greeting-1.txt; `+summary)
	k := w.forged()
	w.forge.ReportCheck(k.pull().Head, "build", tracker.CheckFailed, "")
	w.scan()
	w.forge.ReportCheck(k.pull().Head, "build", tracker.CheckPassed, "")
	w.scan()
	equal(w, "verdicts", k.verdicts(), "Hold Merge")
	equal(w, "draft", k.pull().Draft, true)
}

func TestAGreenRerunLiftsTheVerdictsOwnBlock(t *testing.T) {
	w := on(t, "gitea").withCI().limit("repairs: 0")
	k := w.forged()
	w.forge.ReportCheck(k.pull().Head, "build", tracker.CheckFailed, "")
	w.scan()
	k.shows("FORGED REVIEW BLOCKED")
	w.forge.ReportCheck(k.pull().Head, "build", tracker.CheckPassed, "")
	w.scan()
	w.has(k.shows("FORGED REVIEW BLOCKED REVIEW"), "[REVIEW] Merge", "CI passed")
	equal(w, "state", w.explain(k.id).State, "forged")
	equal(w, "reviews", w.agent.runs("review"), 1)
}

// objectsTwice are on the first two lines, whatever the reviewer is told.
const objectsTwice = `echo '{"summary": "Two.", "findings": [
	{"axis": "style", "severity": "high", "path": "greeting-1.txt", "line": 1, "text": "FIRST-FAULT"},
	{"axis": "style", "severity": "high", "path": "greeting-1.txt", "line": 2, "text": "SECOND-FAULT"}]}'`

func (k ticket) threadOn(text string) tracker.Discussion {
	k.Helper()
	for _, discussion := range k.feedback(k.pull().ID).Discussions {
		if strings.Contains(discussion.Comments[0].Body, text) {
			return discussion
		}
	}
	k.Fatalf("no discussion is about %q", text)
	return tracker.Discussion{}
}

func TestADismissedFindingEndsForGood(t *testing.T) {
	w := on(t, "local").limit("repairs: 0")
	w.dropState = true
	w.agent.does("forge", tenLines).does("review", objectsTwice)
	k := w.forged()
	w.desk.Comment(ciBot, k.id, "[DISMISS: 1, 2]")
	k.say("[DISMISS: 1, 3]")
	w.scan()
	w.has(k.shows("FORGED REVIEW BLOCKED NOTE"), "lists 2 findings")

	k.say("[DISMISS: 1] That is our style.")
	w.scan()
	w.has(k.shows("FORGED REVIEW BLOCKED NOTE REVIEW"), "[REVIEW] Hold", "dismissed finding 1", "Finding 2: high")
	equal(w, "state", w.explain(k.id).State, "blocked")
	k.say("[RESUME]")
	w.scan()
	w.has(k.last("BLOCKED"), "`[DISMISS: 2]` ends a finding")
	k.say("[DISMISS: 2]")
	w.scan()
	equal(w, "verdicts", k.verdicts(), "Hold Hold Merge")
	equal(w, "runs", w.agent.runs("*"), 2)

	w.push(k.pull().Branch, k.pull().Branch, files{"more.txt": "x\n"})
	w.scan()
	equal(w, "verdicts", k.verdicts(), "Hold Hold Merge Merge")
	w.has(w.agent.prompt("review", k.id, 2), "an approver has dismissed", "FIRST-FAULT")
	equal(w, "threads", len(w.feedback(k.pull().ID).Discussions), 2)
}

func TestAReReviewReadsOnlyWhatChanged(t *testing.T) {
	w := on(t, "local")
	w.push(trunk, trunk, files{"old/big.txt": "MOVED-TEXT\n", "old/logo.png": "\x00\x01"})
	w.agent.does("forge", `mv old new; echo FIRST-ROUND >a.txt; `+summary)
	k := w.open("Move")
	k.say("[PLAN] Move.")
	k.say("approve")
	w.scan()
	w.has(w.agent.prompt("review", k.id, 1), "old/big.txt -> new/big.txt", "+FIRST-ROUND")
	w.lacks(w.agent.prompt("review", k.id, 1), "MOVED-TEXT")
	w.lacks(k.last("REVIEW"), "not reviewed")

	branch := k.pull().Branch
	w.push(branch, branch, files{"b.txt": "SECOND-ROUND\n"})
	w.scan()
	w.has(w.agent.prompt("review", k.id, 2), "+SECOND-ROUND", "a.txt")
	w.lacks(w.agent.prompt("review", k.id, 2), "FIRST-ROUND")

	w.push(trunk, trunk, files{"c.txt": "FROM-THE-BASE\n"})
	git := w.clone()
	git("checkout", "--quiet", branch)
	git("merge", "--quiet", "--no-edit", "origin/"+trunk)
	git("push", "--quiet", "origin", branch)
	w.scan()
	equal(w, "verdicts", k.verdicts(), "Merge Merge Merge")
	equal(w, "runs of the reviewer", w.agent.runs("review"), 2)
}

func TestTwoFindingsOnOneLineAreEachPostedOnce(t *testing.T) {
	w := on(t, "local").limit("repairs: 0")
	w.agent.does("review", `echo '{"summary": "Two slips.", "findings": [
		{"axis": "correctness", "severity": "low", "path": "greeting-1.txt", "line": 1, "text": "It is rude."},
		{"axis": "correctness", "severity": "low", "path": "greeting-1.txt", "line": 1, "text": "Nothing translates this."}]}'`)
	k := w.forged()
	branch := k.pull().Branch
	w.push(branch, branch, files{k.file(): "hello again\n"})
	w.scan()
	equal(w, "verdicts", k.verdicts(), "Merge Merge")
	equal(w, "comments on the line", len(k.threadOn("It is rude.").Comments), 2)
}

func TestSkippedCIIsNotCalledPassed(t *testing.T) {
	w := on(t, "gitea").withCI()
	k := w.forged()
	w.forge.ReportCheck(k.pull().Head, "build", tracker.CheckSkipped, "")
	w.scan()
	w.has(k.shows("FORGED REVIEW"), "CI did not run", "ready for review")
	w.lacks(k.last("REVIEW")+allSaid(w.feedback(k.pull().ID)), "CI passed")
}

func TestCancelledCIIsRunAgainAndCostsNoRepair(t *testing.T) {
	w := on(t, "gitlab").withCI()
	k := w.forged()
	head := k.pull().Head
	w.forge.ReportCheck(head, "build", tracker.CheckCancelled, "")
	w.scan()
	w.has(k.shows("FORGED REVIEW"), "CI was cancelled, and has been started again")
	w.forge.ReportCheck(head, "build", tracker.CheckCancelled, "")
	w.scan()
	w.has(w.explain(k.id).Why, "CI was cancelled")
	w.forge.ReportCheck(head, "build", tracker.CheckPassed, "")
	w.scan()
	equal(w, "verdicts", k.verdicts(), "Hold Merge")
	equal(w, "runs", w.agent.runs("*"), 2)
}

func TestTheBridgesOwnJobIsNotTheProjectsCI(t *testing.T) {
	t.Parallel()
	server := githubtest.New(t)
	w := newWorld(t, server, server)
	tip := w.push(trunk, trunk, files{".github/workflows/release.yml": "on: {push: {tags: ['v*']}}\n"})
	for _, name := range []string{"threadsmith", "release"} {
		jobs := []githubtest.Job{{Name: "scan", Conclusion: "success"}}
		server.RunWorkflow(githubtest.Run{Commit: tip, Workflow: name, Event: "issue_comment", Conclusion: "success", Jobs: jobs})
	}
	k := w.forged()
	w.lacks(k.shows("FORGED REVIEW"), "CI")

	jobs := []githubtest.Job{{Name: "scan", Conclusion: "failure"}}
	server.RunWorkflow(githubtest.Run{Commit: k.pull().Head, Workflow: "threadsmith", Event: "issues", Conclusion: "failure", Jobs: jobs})
	w.has(w.explain(k.id).Why, "ready")
}

func TestResolvingAFindingsThreadDismissesIt(t *testing.T) {
	onEach(t, []string{"gitea", "github"}, func(w *world) {
		w.limit("repairs: 0").agent.does("forge", tenLines).does("review", objectsTwice)
		k := w.forged()
		w.forge.Resolve(k.pull().ID, k.threadOn("SECOND-FAULT"))
		w.scan()
		w.has(k.shows("FORGED REVIEW BLOCKED REVIEW"), "[REVIEW] Hold", "dismissed finding 2")
		k.say("[DISMISS: 1]")
		w.scan()
		equal(w, "verdicts", k.verdicts(), "Hold Hold Merge")
		equal(w, "runs", w.agent.runs("*"), 2)
		equal(w, "resolved by the bridge", k.threadOn("FIRST-FAULT").Resolved, w.desk.Config().Kind != "gitea")
	})
}
