package e2e

import (
	"strings"
	"testing"
)

func TestWorkOnAnOpenPullRequestCanBeStopped(t *testing.T) {
	w := on(t, "gitea")
	w.agent.does("review", objects, accepts).does("repair", "hold; "+writes+summary).does("address", says(`{}`))
	k := w.approved()
	for i, stop := range []func(){
		func() { k.say("Stop! Do not touch that branch.") },
		func() { k.converse(writer, "Hold on, I must ask legal.") },
		k.unlabel,
	} {
		scan := w.start("scan")
		run := w.agent.held("repair", k.id, i+1)
		head := k.pull().Head
		stop()
		run.dies()
		scan.exits(0)
		w.has(k.last("NOTE"), "Paused, since")
		equal(w, "state", w.explain(k.id).State, "paused")
		equal(w, "the head", k.pull().Head, head)
		equal(w, "the label", k.read().HasLabel("threadsmith"), i < 2)
		k.say("resume")
	}
	w.has(w.agent.prompt("repair", k.id, 3), "Do not touch that branch.", "I must ask legal.", "resume")
	w.has(w.conversation(k.pull().ID), "Paused.")
}

func TestAClosedPullRequestIsStillHeard(t *testing.T) {
	w := on(t, "gitea")
	w.agent.does("forge", forges, forges, "hold; "+forges)
	k := w.forged()
	k.converse(writer, "Too formal for us.")
	w.forge.ClosePull(k.pull().ID)
	w.scan()
	k.shows("FORGED REVIEW NOTE BLOCKED")
	k.converse(stranger, "[CANCEL] STRANGER-SAYS")
	k.converse(writer, "/retry with a plain hello")
	w.scan()
	k.shows("FORGED REVIEW NOTE BLOCKED NOTE FORGED REVIEW")
	w.has(w.agent.prompt("forge", k.id, 2), "Too formal for us.", "with a plain hello")
	w.lacks(w.agent.prompt("forge", k.id, 2), "STRANGER-SAYS")

	second := k.pull()
	w.forge.ClosePull(second.ID)
	w.scan()
	k.say("retry")
	scan := w.start("scan")
	run := w.agent.held("forge", k.id, 3)
	k.converse(writer, "[CANCEL]")
	run.release()
	scan.exits(0)
	equal(w, "state", w.explain(k.id).State, "cancelled")
	equal(w, "the newest pull request", k.pull().ID, second.ID)
}

func TestALocalPullRequestThatIsMarkedClosedIsStillHeard(t *testing.T) {
	w := on(t, "local")
	k := w.forged()
	k.converse(writer, "Too formal for us.")
	must(w, w.forge.Host().ClosePull(t.Context(), k.pull().ID))
	w.scan()
	k.shows("FORGED REVIEW NOTE BLOCKED")
	w.has(k.last("NOTE"), "Too formal for us.")
}

func TestRemarksMadeTogetherGetOneRun(t *testing.T) {
	w := on(t, "gitea")
	w.dropState = true
	k := w.forged()
	k.converse(writer, "Add a second line.")
	k.converse(writer, "Thanks!")
	k.converse(writer, "In lower case, that is.")
	k.say("Wait, why only English?")
	k.say("I mean the first line.")
	w.scan()
	w.has(w.scan(), "Nothing to do")
	w.has(w.fails("explain", k.pull().ID), "is a pull request, and its ticket is "+k.id)
	equal(w, "runs", w.agent.runs("address"), 2)
	for run, remarks := range [][]string{{"Add a second line.", "In lower case"}, {"why only English?", "I mean the first line."}} {
		_, toDealWith, _ := strings.Cut(w.agent.prompt("address", k.id, run+1), "where the discussion is")
		w.has(toDealWith, remarks...)
		equal(w, "comments to deal with", strings.Count(toDealWith, "the comment to deal with"), 2)
		w.has(w.conversation(k.pull().ID)+k.last("NOTE"), "** "+remarks[1])
	}

	k.say("pause")
	w.scan()
	k.converse(writer, "[RESUME] And sign it.")
	w.scan()
	w.has(w.agent.prompt("address", k.id, 3), "And sign it.")
	equal(w, "runs", w.agent.runs("address"), 3)

	k.converse(writer, "Approved, thanks!\n\nOne nit: end it with a full stop.")
	w.scan()
	w.has(k.last("NOTE"), "** One nit: end it with a full stop.", "Done in")

	k.say("/reject Greet in French.")
	w.scan()
	k.converse(writer, "Is this one still needed?")
	w.scan()
	w.has(w.conversation(k.pull().ID), "no standing approval")
}

func TestAnEditThatComesTooLateGetsOneHint(t *testing.T) {
	w := on(t, "gitea")
	w.agent.does("plan", plans, says(`{}`))
	k := w.open("Greet")
	w.scan()
	early := k.say("Use Danish.")
	w.desk.Edit(k.id, early, "Use English.")
	w.scan()
	k.shows("PLAN")
	w.desk.Edit(k.id, early, "Use French.")
	w.scan()
	w.scan()
	w.has(k.shows("PLAN NOTE"), "The edit to a comment by", "in a new comment")
	equal(w, "runs", w.agent.runs("plan"), 2)
}

func TestARemarkThatGoesOnFromAnotherKeepsItsWork(t *testing.T) {
	w := on(t, "local")
	w.agent.does("address", "hold; "+adds("FIRST", "a.txt"), adds("SECOND", "a.txt"))
	k := w.forged()
	k.say("Add a file.")
	scan := w.start("scan")
	run := w.agent.held("address", k.id, 1)
	k.say("With two lines.")
	run.release()
	scan.exits(0)
	equal(w, "the file", w.git("show", k.pull().Head+":a.txt"), "FIRST\nSECOND")
	equal(w, "runs", w.agent.runs("address"), 2)
}
