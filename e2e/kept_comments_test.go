package e2e

import (
	"testing"
)

const cleanGate = `[{name: clean, run: "! grep -rs junk --include=*.txt ."}]`

// adds answers a comment with a line in a file.
func adds(line, file string) string {
	return "echo " + line + " >>" + file + `; echo '{"reply": "Added."}'`
}

func TestUnfinishedWorkOnACommentSurvives(t *testing.T) {
	for name, ends := range map[string]string{"a crash": "exit 1", "an outage": "echo Overloaded >&2; exit 75"} {
		t.Run(name, func(t *testing.T) {
			w := on(t, "local")
			w.agent.does("forge", tenLines)
			w.agent.does("address", adds("a", "a.txt"), "echo FIRST >b.txt; echo x >.gitlab-ci.yml; "+ends, adds("SECOND", "b.txt"))
			k := w.forged()
			forged := k.pull()
			k.remark(writer, 1, "One")
			k.remark(writer, 2, "Two")
			<-w.start("address", k.id).ended
			w.has(k.replies("One"), "Done in")
			equal(w, "kept work", w.keptWork(), "refs/threadsmith/work/1")

			w.push(forged.Branch, forged.Branch, files{"theirs.txt": "x"})
			w.otherMachine().run("address", k.id)
			w.has(w.agent.prompt("address", k.id, 3), "work that is there already")
			equal(w, "the file", w.git("show", k.pull().Head+":b.txt"), "FIRST\nSECOND")
			equal(w, "files", w.git("diff", "--name-only", forged.Head, k.pull().Head), "a.txt\nb.txt\ntheirs.txt")
			equal(w, "commits", len(k.commitsSince(forged.Head)), 3)
			equal(w, "kept work", w.keptWork(), "")
		})
	}
}

func TestFinishedWorkOnACommentNeedsNoAgentUnlessThatWasEdited(t *testing.T) {
	w := on(t, "local")
	w.agent.does("address", adds("1", "a.txt"), adds("2", "a.txt"), "hold; "+adds("3", "b.txt"), adds("4", "b.txt"))
	w.agent.does("forge", tenLines)
	k := w.forged()
	forged := k.pull()
	k.remark(writer, 1, "One")
	k.remark(writer, 2, "Two")
	third := w.desk.Comment(writer, k.id, "Three")
	address := w.start("address", k.id)
	run := w.agent.held("address", k.id, 3)
	w.push(forged.Branch, forged.Branch, files{"theirs.txt": "x"})
	w.desk.Edit(k.id, third, "Three, and FOUR")
	run.release()
	<-address.ended
	w.scan()
	equal(w, "runs", w.agent.runs("address"), 4)
	w.has(w.agent.prompt("address", k.id, 4), "FOUR")
	equal(w, "lines", w.git("show", k.pull().Head+":a.txt", k.pull().Head+":b.txt"), "1\n2\n3\n4")
	equal(w, "commits", len(k.commitsSince(forged.Head)), 4)
}

func TestAFollowUpStartsFromWorkThatStayedRed(t *testing.T) {
	w := on(t, "local").set("gates", cleanGate).limit("repairs: 0")
	w.agent.does("forge", tenLines)
	w.agent.does("address", "echo FIRST >a.txt; "+adds("junk", "a.txt"), adds("b", "b.txt"), obeys,
		says(`{"reply": "It finds junk. THE-REST of the answer."}`), "sed -i /junk/d a.txt; "+adds("SECOND", "a.txt"))
	k := w.forged()
	k.remark(writer, 1, "One")
	w.scan()
	w.has(k.replies("One"), "No commit was made", "`clean`", "The work is kept")
	k.remark(writer, 2, "Two")
	w.scan()
	equal(w, "files", w.git("diff", "--name-only", trunk, k.pull().Head), "b.txt\n"+k.file())

	w.forge.FollowUp(writer, k.pull().ID, k.discussion("One"), "Just CHAT")
	w.scan()
	equal(w, "comments in the thread", len(k.discussion("One").Comments), 3)
	w.forge.FollowUp(writer, k.pull().ID, k.discussion("One"), "Why?")
	w.scan()
	w.has(k.replies("One"), "THE-REST")
	w.forge.FollowUp(writer, k.pull().ID, k.discussion("One"), "Leave out the last line")
	w.otherMachine().scan()
	equal(w, "the file", w.git("show", k.pull().Head+":a.txt"), "FIRST\nSECOND")
	equal(w, "kept work", w.keptWork(), "")
}

func TestACommentIsNotBlamedForAGateThatWasRedBeforeIt(t *testing.T) {
	w := on(t, "local").set("gates", cleanGate)
	k := w.forged()
	w.push(k.pull().Branch, k.pull().Branch, files{"theirs.txt": "junk"})
	k.remark(writer, 1, "One")
	w.run("address", k.id)
	w.has(k.replies("One"), "Done in "+k.pull().Head)
	equal(w, "repairs", w.agent.runs("repair"), 0)
}
