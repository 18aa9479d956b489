package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"threadsmith/tracker"
)

// planFor is a person's plan for some files, with one acceptance item for each check.
func planFor(paths []string, checks ...string) string {
	plan := "[PLAN]\n\n**Goal:** Mend the sum.\n\n## Files\n- " + strings.Join(paths, "\n- ") + "\n\n## Acceptance\n"
	for _, check := range checks {
		plan += "- It adds up.\n  ```sh\n  " + check + "\n  ```\n"
	}
	return plan
}

func (w *world) approvedPlan(plan string, labels ...string) ticket {
	k := w.open("Greet", labels...)
	k.say(plan)
	k.say("approve")
	return k
}

func TestABugThatIsStillThereIsNotFixed(t *testing.T) {
	w := on(t, "local").set("gates", `[{name: test, run: "for test in tests/*.sh; do sh $test; done"}]`)
	w.push(trunk, trunk, files{"sum.sh": "echo 5\n", "tests/old.sh": "sh sum.sh | grep 5\n"})
	w.agent.does("forge", `case $THREADSMITH_TICKET in
		1) echo '# Fixed.' >>sum.sh; echo true >tests/new.sh ;;
		2) echo 'echo 4' >sum.sh; echo 'sh sum.sh | grep 4' >tests/new.sh; rm tests/old.sh ;;
	esac; `+summary)
	plan := planFor([]string{"sum.sh", "tests/"}, "sh tests/new.sh")
	vacuous := w.approvedPlan(plan, "bug")
	mended := w.approvedPlan(plan, "bug")
	w.scan()
	w.has(vacuous.last("FORGED"), "PARTIAL", "green on the base with the new tests already")
	w.lacks(vacuous.last("FORGED")+vacuous.pull().Body, "FIXED")

	told := []string{"edited or deleted: `tests/old.sh`", "with the old tests, no longer passes: gate `test`"}
	w.has(mended.last("FORGED"), append(told, "FIXED")...)
	w.has(mended.pull().Body, told...)
	w.has(w.agent.prompt("review", mended.id, 1), append(told, "when the tests are as they were")...)
}

func TestWordsDescribeTheFinalDiff(t *testing.T) {
	w := on(t, "local").set("gates", `[{name: names, run: "! grep -r --include=*.txt renamed ."}]`)
	w.agent.does("forge", writes+"echo renamed >>greeting-1.txt; "+says(`{"summary": "It greets, and is RENAMED."}`))
	w.agent.does("repair", "sed -i /renamed/d greeting-1.txt; "+says(`{"summary": "It only greets."}`))
	w.agent.does("address", "echo renamed >>greeting-1.txt; "+says(`{"reply": "RENAMED it as you asked."}`))
	k := w.forged()
	pull := k.pull()
	for _, words := range []string{k.last("FORGED"), pull.Body, w.git("log", "-1", pull.Head)} {
		w.has(words, "It only greets.")
		w.lacks(words, "RENAMED")
	}

	k.remark(writer, 1, "Rename it")
	w.scan()
	equal(w, "head", k.pull().Head, pull.Head)
	w.has(k.replies("Rename it"), "No commit was made")
	w.lacks(k.replies("Rename it"), "RENAMED", "Done in")
}

func TestTheDescriptionFollowsTheCommits(t *testing.T) {
	w := on(t, "github").limit("repairs: 0")
	k := w.forged()
	first := k.pull()
	w.has(k.last("FORGED"), "[FORGED] Opened draft pull request #"+first.ID, first.URL)
	w.has(first.Body, "It greets now.", "To ask for a change")
	must(w, w.forge.Host().DescribePull(w.Context(), first.ID, "BY-HAND\n\n"+first.Body))

	k.remark(writer, 1, "Once more")
	w.run("address", k.id)
	w.has(k.pull().Body, "BY-HAND", "on commit "+k.pull().Head, "(+2 −0)", "DONE")

	theirs := w.push(first.Branch, first.Branch, files{k.file(): "goodbye\n", "more.txt": "x"})
	w.scan()
	w.has(k.pull().Body, "BY-HAND", "on commit "+theirs, "PARTIAL", "0 of 1 acceptance item proven", "also changed `more.txt`")
	w.lacks(k.pull().Body, "It greets now.", "DONE", first.Head)
}

func TestPlannedFilesAreCommittedWhoeverIgnoresOrWritesThem(t *testing.T) {
	w := on(t, "local").set("setup", `"cat deps.txt >deps.lock; cat deps.txt >new.lock; echo x >litter.txt"`)
	w.push(trunk, trunk, files{".gitignore": "lib/\n*.log\n", "deps.txt": "one\n", "deps.lock": "one\n", "web/index.js": ""})
	w.agent.does("forge", `mkdir web/lib; echo 1 >web/lib/price.js; echo x >web/lib/other.js; echo x >web/a.log; echo two >>deps.txt; `+
		summary)
	k := w.approvedPlan(planFor([]string{
		"add web/lib/price.js", "web/**", "deps.txt", "deps.lock", "new.lock",
	}, "test -e web/lib/price.js"))
	w.scan()
	w.has(k.last("FORGED"), "**PARTIAL** (ignored files were left out)", "by name: `web/lib/other.js`.")
	head := k.pull().Head
	equal(w, "committed", w.git("diff", "--name-only", trunk, head), "deps.lock\ndeps.txt\nnew.lock\nweb/lib/price.js")
	equal(w, "the lock files", w.git("show", head+":deps.lock", head+":new.lock"), "one\ntwo\none\ntwo")
}

func TestAnUntouchedPlannedFileIsNeverPassedOver(t *testing.T) {
	w := on(t, "local")
	edit := w.approvedPlan(planFor([]string{"greeting-1.txt", "edit README.md"}, "test -e greeting-1.txt"))
	add := w.approvedPlan(planFor([]string{"greeting-2.txt", "add docs.md"}, "test -e greeting-2.txt"))
	w.scan()
	w.has(edit.last("FORGED"), "**DONE** (1 planned file not changed)", "did not change `README.md`")
	w.has(add.last("FORGED"), "**PARTIAL** (1 planned file not changed)", "did not change `docs.md`")
}

func TestATitleIsWholeOrUnused(t *testing.T) {
	w := on(t, "github")
	const title = "Support vector<unsigned int> <!-- and more -->"
	whole := w.open(title)
	retitled := w.open("Greet")
	w.scan()
	strangers := ticket{w, w.desk.Open(stranger, tracker.Draft{Title: "Greet"})}
	strangers.say(planFor([]string{strangers.file()}, "true"))
	byHand := w.approvedPlan(planFor([]string{"greeting-4.txt"}, "true"))
	keptByHand := w.approvedPlan(planFor([]string{"greeting-5.txt"}, "true"))
	for _, k := range []ticket{whole, retitled, strangers} {
		k.say("approve")
	}
	w.desk.Retitle(byHand.id, "UNAPPROVED")
	w.desk.Retitle(retitled.id, "UNAPPROVED")
	w.desk.Retitle(strangers.id, "UNAPPROVED")
	w.desk.Label(strangers.id, "threadsmith")
	w.scan()
	w.has(w.agent.prompt("plan", whole.id, 1), title)
	equal(w, "subject", w.git("log", "-1", "--format=%s", whole.pull().Head), title)
	equal(w, "branch", retitled.pull().Branch, "threadsmith/2-greet-the-user")
	equal(w, "title", keptByHand.pull().Title, "Greet")
	for _, k := range []ticket{retitled, strangers, byHand} {
		pull := k.pull()
		w.lacks(strings.ToUpper(fmt.Sprint(pull, w.git("log", pull.Head), w.agent.prompt("forge", k.id, 1))), "UNAPPROVED")
	}
}

func TestAWiderPlanLetsNoNewTitleIn(t *testing.T) {
	onEach(t, []string{"local", "github"}, func(w *world) {
		w.agent.does("forge", needsMore)
		k := w.approved()
		w.scan()
		w.desk.Retitle(k.id, "UNAPPROVED")
		w.desk.Edit(k.id, w.desk.Comment(writer, k.id, "[NOTE] Tick"), "[NOTE] Tock") // Time passes.
		k.say("approve")
		w.scan()
		// The plan has no goal to take the title's place.
		equal(w, "branch", k.pull().Branch, "threadsmith/1-work")
		w.lacks(fmt.Sprint(k.pull())+w.git("log", k.pull().Head), "UNAPPROVED")
	})
}

// purge force-pushes the base without its newest commit, and with another in its place.
func (w *world) purge() (tip string) {
	git := w.clone()
	tip = git("commit-tree", "-p", trunk+"^", "-m", "Purge", trunk+"^^{tree}")
	git("push", "--quiet", "--force", "origin", tip+":refs/heads/"+trunk)
	return tip
}

func TestAForcePushedBaseStaysPurged(t *testing.T) {
	for name, c := range map[string]struct {
		forge string
		runs  int
	}{
		"the work moves":             {forges, 1},
		"the work touched that file": {"[ $n = 1 ] && echo more >>leak.txt; " + forges, 2},
	} {
		t.Run(name, func(t *testing.T) {
			w := on(t, "local").set("gates", `[{name: test, run: "true"}]`)
			purged := w.push(trunk, trunk, files{"leak.txt": "SECRET\n"})
			w.agent.does("forge", "[ $n = 1 ] && hold; "+c.forge)
			k := w.approvedPlan(planFor([]string{"*.txt"}, "! test -e leak.txt"))
			scan := w.start("scan")
			run := w.agent.held("forge", k.id, 1)
			tip := w.purge()
			run.release()
			scan.exits(0)
			w.has(k.last("FORGED"), "DONE")
			equal(w, "parent", w.git("rev-parse", k.pull().Head+"^"), tip)
			w.lacks(w.git("log", "--all", "--patch"), purged, "SECRET")
			equal(w, "forges", w.agent.runs("*")-w.agent.runs("review"), c.runs)
		})
	}
}

// tellsOfRenaming is an answer with the word in every place that an agent writes.
const tellsOfRenaming = `{"summary": "It is RENAMED.", "subject": "feat: RENAMED", "body": "RENAMED, as planned.",
	"sections": [{"heading": "What and why", "text": "RENAMED it.\n\n- [x] It is tested"}]}`

func TestNoMessageTellsOfWhatIsNotThere(t *testing.T) {
	const greets = `{"summary": "It greets.", "subject": "feat: greet"}`
	for name, c := range map[string]struct{ gate, check, forge, repair, subject string }{
		"a repair undoes it, and gives no subject": {
			gate: "! grep -q renamed greeting-1.txt", check: "true", forge: "echo renamed >>greeting-1.txt; " + says(tellsOfRenaming),
			repair: "sed -i /renamed/d greeting-1.txt; " + summary, subject: "feat: greet",
		},
		"a repair of a check only claims it": {
			gate: "true", check: "false", forge: says(greets), repair: says(tellsOfRenaming), subject: "feat: greet",
		},
		"a repair only claims it, and the gate passes by chance": {
			gate: "! test -e greeting-1.txt || test -e $RUNS/repair.1.1", check: "true", forge: says(greets),
			repair: says(tellsOfRenaming), subject: "feat: greet",
		},
		"a check judges the message": {
			gate: "true", check: "git log -1 --format=%s | grep -q feat:", forge: summary, repair: says(greets), subject: "feat: greet",
		},
		"a script judges the message in silence": {
			gate: "mkdir out; ! test -e greeting-1.txt || sh judge.sh", check: "true", forge: summary, repair: says(greets),
			subject: "feat: greet",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := on(t, "local")
			w.set("gates", fmt.Sprintf("[{name: test, run: %q}]", strings.ReplaceAll(c.gate, "$RUNS", w.agent.dir+"/runs")))
			w.push(trunk, trunk, files{".github/pull_request_template.md": pullTemplate, "judge.sh": "git log -1 | grep -q feat:\n"})
			w.agent.does("forge", writes+c.forge).does("repair", c.repair)
			k := w.approvedPlan(planFor([]string{"greeting-1.txt"}, c.check))
			w.run("forge", k.id)
			pull := k.pull()
			equal(w, "title", pull.Title, c.subject)
			w.lacks(k.last("FORGED")+pull.Body+w.messageOn(pull.Branch), "RENAMED")
		})
	}
}

func TestAPullRequestStopsTellingOfWhatALaterCommitUndid(t *testing.T) {
	const undo = "sed -i /renamed/d greeting-1.txt; "
	for name, c := range map[string]struct {
		then  func(k ticket)
		title string
	}{
		"a repair":  {func(k ticket) { k.agent.does("review", objects, accepts) }, "feat: greet"},
		"a request": {func(k ticket) { k.say("Please keep the old name.") }, "feat: greet"},
		"a person, who gave it a title": {func(k ticket) {
			must(k, k.forge.Host().RetitlePull(k.Context(), k.pull().ID, "By hand"))
			k.push(k.pull().Branch, k.pull().Branch, files{k.file(): "hello\n"})
		}, "By hand"},
		"a person, who amended it": {func(k ticket) {
			git := k.clone()
			git("checkout", "--quiet", k.pull().Branch)
			must(k, os.WriteFile(filepath.Join(git("rev-parse", "--show-toplevel"), k.file()), []byte("hello\n"), 0o644))
			git("commit", "--quiet", "--all", "--amend", "-m", "Greet only")
			git("push", "--quiet", "--force")
		}, "feat: greet"},
		"another plan": {func(k ticket) {
			k.agent.does("forge", undo+summary)
			k.say("[REJECT] Keep the old name.")
			k.say(handPlan(k.id))
			k.say("approve")
		}, "feat: greet"},
	} {
		t.Run(name, func(t *testing.T) {
			w := on(t, "local")
			w.push(trunk, trunk, files{".github/pull_request_template.md": pullTemplate})
			w.agent.does("forge", writes+"echo renamed >>greeting-1.txt; "+says(tellsOfRenaming))
			w.agent.does("repair", undo+summary).does("address", undo+says(`{"reply": "Done."}`))
			k := w.approved()
			w.run("forge", k.id)
			first := k.pull()
			w.has(first.Body, "RENAMED it.")
			w.lacks(first.Body, "- [x]")
			must(w, w.forge.Host().DescribePull(w.Context(), first.ID, strings.Replace(first.Body, "[ ] I have", "[x] I have", 1)))
			c.then(k)
			w.scan()
			pull := k.pull()
			equal(w, "title", pull.Title, c.title)
			told, _, _ := strings.Cut(pull.Body, "### Commits")
			w.has(told, "[x] I have read", "A later commit undid")
			w.lacks(told, "RENAMED")
		})
	}
}

func TestATestAloneIsNoFixEvenIfItCannotRunTwice(t *testing.T) {
	w := on(t, "local")
	w.agent.does("forge", "mkdir tests; echo 'mkdir scratch' >tests/new.sh; "+summary)
	k := w.approvedPlan(planFor([]string{"tests/"}, "sh tests/new.sh"), "bug")
	w.run("forge", k.id)
	w.has(k.last("FORGED"), "PARTIAL", "green on the base with the new tests already")
}

func TestAnAgentsMessageCostsNoFurtherRuns(t *testing.T) {
	w := on(t, "local").set("commit", "{signoff: true}")
	countGate, gates := w.counter("gates")
	countCheck, checks := w.counter("checks")
	w.set("gates", fmt.Sprintf("[{run: %q}]", countGate))
	w.push(trunk, trunk, files{"sum.sh": "echo 5\n", "tests/old.sh": "true\n"})
	w.agent.does("forge", "echo 'echo 4' >sum.sh; echo 'sh sum.sh | grep 4' >tests/old.sh; "+
		says(`{"summary": "Mended.", "subject": "fix: sum vector<unsigned int>", "body": "# Why  \r\n\n\nFixes #3.\n\nRefs: #1"}`))
	k := w.approvedPlan(planFor([]string{"sum.sh", "tests/"}, countCheck+"; sh tests/old.sh"), "bug")
	w.scan()
	w.has(k.last("FORGED"), "FIXED")
	equal(w, "title", k.pull().Title, "fix: sum vector<unsigned int>")
	equal(w, "runs of the gate and the check", [2]int{gates(), checks()}, [2]int{2, 3})

	// A new message is proved, but the mixed trees are known.
	git := w.clone()
	git("checkout", "--quiet", k.pull().Branch)
	git("commit", "--quiet", "--amend", "-m", "Mend the sum")
	git("push", "--quiet", "--force")
	w.scan()
	k.shows("FORGED REVIEW REVIEW")
	equal(w, "runs after rewording", [2]int{gates(), checks()}, [2]int{3, 4})
}

func TestARepairOfTheCodeLeavesTheTitleAlone(t *testing.T) {
	w := on(t, "github").withCI()
	w.agent.does("repair", writes+says(`{"summary": "Mended.", "title": "Mend the build"}`))
	k := w.forged()
	first := k.pull()
	// A failed job first gets a second run.
	for range 2 {
		w.forge.ReportCheck(first.Head, "build", tracker.CheckFailed, "it does not compile")
		w.scan()
	}
	equal(w, "repairs", w.agent.runs("repair"), 1)
	equal(w, "title", k.pull().Title, first.Title)
}
