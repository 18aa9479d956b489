package e2e

import (
	"strings"
	"testing"

	"threadsmith/tracker"
)

func wholeLoop(w *world) {
	k := w.open("Greet the user")
	w.has(w.run("scan", "--dry-run"), "ready to draft a plan, since it has no plan yet")
	k.shows("")
	w.scan()
	w.has(k.shows("PLAN"), "[PLAN v1]", "Greet the user.", "**Next:**")

	if w.desk.Config().Kind != "local" {
		w.desk.Comment(stranger, k.id, "approve")
		w.scan()
		k.shows("PLAN")
		w.has(w.run("explain", k.id), "planned", "its author is not an approver")
	}
	k.say("approve")
	w.scan()
	w.has(k.shows("PLAN FORGED REVIEW"), "[REVIEW] Merge")
	w.has(k.last("FORGED"), "DONE", "cost=0.25", "red on the base, green now")
	pull := k.pull()
	equal(w, "draft", pull.Draft, true)
	equal(w, "state", pull.State, tracker.PullOpen)
	equal(w, "base", pull.Base, trunk)
	if !strings.HasPrefix(pull.Branch, "threadsmith/"+k.id+"-greet") {
		w.Fatalf("the branch is %s", pull.Branch)
	}
	equal(w, "the file", w.git("show", pull.Head+":"+k.file()), "hello")
	equal(w, "the label", k.read().HasLabel("threadsmith:forged"), true)

	w.has(w.scan(), "Nothing to do")
	k.shows("PLAN FORGED REVIEW")
	equal(w, "agent runs", w.agent.runs("*"), 3)

	w.forge.Squash(pull.ID)
	if w.desk.Config().Equal(w.forge.Config()) && w.desk.Config().Kind != "local" {
		equal(w, "closed by the merge", k.read().Closed, true)
	}
	w.scan()
	k.shows("PLAN FORGED REVIEW METTA")
	equal(w, "labels", len(k.read().Labels), 2)
	done := ticketStatus{Project: "shop", ID: k.id, State: "done", PR: pull.URL, Plan: 1, Action: "none", Why: "it is done"}
	equal(w, "status", w.status()[0], done)
	equal(w, "leases left", w.git("for-each-ref", "refs/threadsmith/lease"), "")
}

func TestWholeLoop(t *testing.T) {
	onEach(t, []string{"local", stockGitea, "github", "gitlab"}, wholeLoop)
}

func TestWholeLoopWithNoLocalState(t *testing.T) {
	onEach(t, hosts, func(w *world) {
		w.dropState = true
		wholeLoop(w)
	})
}
