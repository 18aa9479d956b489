package e2e

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"testing"

	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

func TestGuidanceComesFromTheBase(t *testing.T) {
	w := on(t, "gitea")
	w.push(trunk, trunk, files{
		"CLAUDE.md": "@docs/rules.md", "docs/rules.md": "ROOT-RULE", "api/AGENTS.md": "API-RULE", "web/AGENTS.md": "WEB-RULE",
		"CONTRIBUTING.md": "Be kind.",
	})
	w.agent.does("plan", says(`{"goal": "Greet.", "files": [{"path": "api/hello.txt"}, {"path": "api/AGENTS.md"}],
		"acceptance": [{"text": "It greets."}]}`))
	w.agent.does("forge", "echo hello >api/hello.txt; echo BRANCH-RULE >api/AGENTS.md; "+summary)
	k := w.open("Greet")
	w.scan()
	k.say("approve")
	w.scan()
	k.shows("PLAN FORGED REVIEW")
	w.has(w.agent.prompt("plan", k.id, 1), "ROOT-RULE", "API-RULE", "WEB-RULE", "CONTRIBUTING.md")
	for _, job := range []string{"forge", "review"} {
		prompt := w.agent.prompt(job, k.id, 1)
		w.has(prompt, "ROOT-RULE", "\nAPI-RULE", "web/AGENTS.md", "CONTRIBUTING.md")
		w.lacks(prompt, "WEB-RULE", "\nBRANCH-RULE")
	}
}

// likeAClone is a gate that asks of git what builds and scripts do.
const likeAClone = `set -ex
test "$(git diff --name-only origin/trunk...HEAD)" = greeting-1.txt
test "$(git merge-base trunk HEAD)" = "$(git rev-parse origin/HEAD)"
test "$(git branch --show-current)" = threadsmith/1-greet
git describe | grep '^v1.0-1-g'
git show origin/release/old:old.txt
git fetch origin trunk
git diff --quiet FETCH_HEAD origin/trunk
(cd scripts && git fetch --tags --prune && git fetch --depth=50 origin release/old:copy)
git remote get-url origin | grep '^http://[^@]*\.git$'
if git push origin HEAD:elsewhere; then exit 1; fi
if mv .git elsewhere; then exit 1; fi
test -z "$(git status --porcelain)"
echo more >>greeting-1.txt && git stash
git worktree add "$(mktemp -d)" origin/trunk
`

func TestACheckoutIsLikeAnyClone(t *testing.T) {
	w := on(t, "gitea").sandboxed()
	w.push(trunk, "release/old", files{"old.txt": "old"})
	ran := filepath.Join(w.agent.dir, "ran")
	w.push(trunk, trunk, files{"scripts/gate.sh": likeAClone, "scripts/setup.sh": fmt.Sprintf(`set -e
		for hook in pre-commit commit-msg pre-push; do printf '#!/bin/sh\ntouch %s\n' >.git/hooks/$hook; chmod +x .git/hooks/$hook; done
		git config core.hooksPath .husky/_`, ran)})
	git := w.clone()
	git("tag", "-am", "One", "v1.0", "origin/"+trunk)
	git("push", "origin", "v1.0")
	w.set("setup", "sh scripts/setup.sh").set("gates", "[{run: sh scripts/gate.sh}]")
	w.agent.does("forge", `git config core.hooksPath && exit 1; git diff origin/trunk || exit 1; `+forges)
	k := w.approved()
	<-w.start("scan").ended // The thread holds the gate's log, if it fails.
	w.has(k.shows("FORGED REVIEW"), "[REVIEW] Merge")
	w.has(k.last("FORGED"), "DONE")
	equal(w, "branches", w.branches(), "threadsmith/1-greet")
	if _, err := os.Stat(ran); err == nil {
		t.Fatal("a hook has run")
	}
}

func TestPlannerAndReviewerTryThingsInAThrowawayCopy(t *testing.T) {
	w := on(t, "gitea").sandboxed()
	w.push(trunk, trunk, files{".gitignore": "deps\n", "code.txt": "sound\n"})
	const isFresh = `grep -qx installed deps/lib && grep -qx sound code.txt && test ! -e litter -a ! -e "$XDG_CACHE_HOME/litter"`
	const spoils = isFresh + ` || exit 1; echo spoilt | tee deps/lib code.txt litter "$XDG_CACHE_HOME/litter" >&2 || exit 1; `
	w.set("setup", "'mkdir deps && echo installed >deps/lib'").set("gates", fmt.Sprintf("[{run: %q}]", isFresh)).limit("small_plan: 0")
	w.agent.does("plan", spoils+plans).does("critique", spoils+"echo {}").does("forge", isFresh+" || exit 1; "+forges)
	w.agent.does("review", spoils+objects, spoils+accepts)
	k := w.open("Greet")
	w.scan()
	k.say("approve")
	w.scan()
	k.shows("PLAN FORGED REVIEW REVIEW")
	w.has(k.last("REVIEW"), "Merge")
	equal(w, "critiques", w.agent.runs("critique"), 1)
	equal(w, "changed files", w.git("diff", "--name-only", trunk, k.pull().Head), k.file())
	w.has(w.agent.prompt("plan", k.id, 1), "throwaway", isFresh, "Try each check")
	for _, job := range []string{"forge", "review", "repair"} {
		w.lacks(w.agent.prompt(job, k.id, 1), "Outlook", "**Next:**", "Posted by threadsmith", "## Need")
	}
}

func TestAPlanIsDraftedAlthoughSetupFails(t *testing.T) {
	w := on(t, "local").set("setup", "'echo NO-SUCH-$((6*7)); false'")
	k := w.open("Mend the setup")
	w.scan()
	w.has(k.shows("PLAN"), "`setup` failed for the planner")
	w.has(w.agent.prompt("plan", k.id, 1), "NO-SUCH-42")
	k.say("[REJECT] Shorter.")
	w.scan()
	w.lacks(w.agent.prompt("plan", k.id, 2), "Outlook", "**Next:**", "Posted by threadsmith")
}

func TestThePlannerReadsOneStepAroundTheTicket(t *testing.T) {
	onEach(t, []string{"gitea", "gitlab"}, func(w *world) {
		openAs := func(who trackertest.Person, description string) string {
			return w.desk.Open(who, tracker.Draft{Title: "Other", Description: description})
		}
		far := openAs(writer, "TWO-STEPS-AWAY")
		spec := openAs(writer, "THE-SPEC, which follows #"+far)
		w.desk.Comment(writer, spec, "SPEC-AMENDED")
		w.desk.Comment(stranger, spec, "STRANGER-SAYS")
		linked, first := openAs(writer, "THE-LINKED"), openAs(writer, "THE-BLOCKER")
		k := ticket{w, path.Base(firstURL.FindString(w.run("new", "Greet", "--link", linked)))}
		w.desk.(trackertest.Blocker).Block(k.id, first)
		k.say("As specified in #" + spec + ", #999 and other/repo#1. See https://designs.example.com/a.")
		w.desk.Comment(stranger, k.id, "Also read #"+far)
		w.scan()
		prompt := w.agent.prompt("plan", k.id, 1)
		w.has(prompt, "THE-SPEC", "SPEC-AMENDED", "THE-LINKED", "THE-BLOCKER")
		w.lacks(prompt, "TWO-STEPS-AWAY", "STRANGER-SAYS")
		w.has(k.shows("PLAN"), "could not read", "#999", "other/repo#1", "designs.example.com")
	})
}

func TestThePlanMentionsAPullRequestThatClaimsTheTicket(t *testing.T) {
	w := on(t, "gitea")
	k := w.open("Greet")
	w.push(trunk, "theirs", files{"theirs.txt": "x"})
	pull, _ := w.forge.Propose(writer, tracker.Proposal{Title: "Greet", Body: "THEIR-WAY. Closes #" + k.id, Branch: "theirs", Base: trunk})
	k.say("Compare #" + pull)
	w.scan()
	w.has(k.shows("PLAN"), "already says that it closes", "/pulls/"+pull)
	w.has(w.agent.prompt("plan", k.id, 1), "THEIR-WAY", "origin/theirs")
}

func TestTheForgeGetsTheAttachmentsThatThePlanWasDraftedFrom(t *testing.T) {
	w := on(t, "gitea").sandboxed()
	const shows = `for file in $(grep /attachments/ "$prompt"); do cat "$file"; chmod +w "$file"; done >>"$prompt" 2>&1; `
	w.agent.does("plan", shows+plans).does("forge", shows+forges)
	k := w.open("Greet")
	uploader := w.desk.(trackertest.Uploader)
	uploader.Attach(writer, k.id, "crash log.txt", []byte("THE-LOG"))
	uploader.Attach(stranger, k.id, "other.txt", []byte("STRANGERS-FILE"))
	doomed := uploader.Attach(writer, k.id, "old.txt", []byte("OLD-FILE"))
	w.scan()
	w.desk.Delete(k.id, doomed)
	uploader.Attach(writer, k.id, "late.txt", []byte("LATE-FILE"))
	k.say("approve")
	w.scan()
	k.shows("PLAN FORGED REVIEW")
	for _, job := range []string{"plan", "forge"} {
		w.has(w.agent.prompt(job, k.id, 1), "THE-LOG", "Read-only file system")
		w.lacks(w.agent.prompt(job, k.id, 1), "STRANGERS-FILE", "LATE-FILE")
	}
	w.has(w.agent.prompt("forge", k.id, 1), "1 attachment that the plan was drafted from")

	w.agent.does("address", shows+says(`{"reply": "I see it."}`))
	w.forge.(trackertest.PullUploader).AttachOnPull(writer, k.pull().ID, "shot.txt", []byte("THE-SHOT"))
	w.scan()
	w.has(w.agent.prompt("address", k.id, 1), "THE-SHOT")
}
