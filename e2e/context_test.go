package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestGuidanceComesFromTheBase(t *testing.T) {
	w := on(t, "local")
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
git worktree add "$TMPDIR/base$$" origin/trunk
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
	k := w.forged()
	w.has(k.shows("FORGED REVIEW"), "[REVIEW] Merge")
	w.has(k.last("FORGED"), "DONE")
	equal(w, "branches", w.branches(), "threadsmith/1-greet")
	if _, err := os.Stat(ran); err == nil {
		t.Fatal("a hook has run")
	}
}
