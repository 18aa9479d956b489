package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/internal/testneed"
)

func TestARedGateGoesBackToTheAgent(t *testing.T) {
	w := on(t, "local")
	w.set("gates", `[{name: tidy, run: "grep -q tidy greeting-*.txt || { echo NOT-TIDY; false; }\necho The last line passes."}]`)
	w.limit("repairs: 2")
	w.agent.does("repair", `git diff --quiet HEAD && exit 1; [ $THREADSMITH_TICKET = 1 ] && echo tidy >>greeting-1.txt; `+writes+summary)
	mended := w.approved()
	hopeless := w.approved()
	w.fails("scan")
	w.has(mended.last("FORGED"), "DONE", "passed: gate `tidy`", "runs=2")
	w.has(w.agent.prompt("repair", mended.id, 1), "NOT-TIDY", "Greet the user.")
	w.has(hopeless.shows("FAILED"), "still red after 2 repairs", "NOT-TIDY")
	equal(w, "repairs", w.agent.runs("repair"), 3)
	equal(w, "branches", w.branches(), mended.pull().Branch)
}

func TestGatesSeeExactlyWhatIsCommitted(t *testing.T) {
	w := on(t, "local")
	w.push(trunk, trunk, files{".gitignore": "*.local\n", "kept.txt": "kept\n"})
	w.set("setup", `"echo x >from-setup.txt; echo x >deps.local; echo spoilt >kept.txt"`)
	w.limit("repairs: 0")
	w.set("gates", `[
    {name: messy, run: "test -e from-setup.txt && test -e deps.local && grep -q kept kept.txt &&
      echo x >from-gate.txt && echo spoilt >kept.txt"},
    {name: honest, run: "grep -q kept kept.txt && ! test -e crutch.local && test -e from-gate.txt &&
      git diff --quiet HEAD -- greeting-1.txt"}]`)
	w.agent.does("forge", "echo x >crutch.local; "+forges)
	k := w.forged()
	w.has(k.last("FORGED"), "2 of 2 gates passed")
	equal(w, "committed", w.git("diff", "--name-only", trunk, k.pull().Head), k.file())
}

func TestGatesRunInTheWrittenOrder(t *testing.T) {
	w := on(t, "local").limit("repairs: 0")
	w.push(trunk, trunk, files{".gitignore": "dist/\n"})
	w.set("gates", `[{name: build, run: "seq 2000000 | cksum >sum.txt; mkdir dist; cp README.md dist"},
    {name: test, run: "test -e dist/README.md && test -e sum.txt"}]`)
	for range 2 {
		k := w.forged()
		w.has(k.last("FORGED"), "2 of 2 gates passed")
		equal(w, "committed", w.git("diff", "--name-only", trunk, k.pull().Head), k.file())
	}
}

func TestNoModelIsPaidOnABrokenBase(t *testing.T) {
	w := on(t, "local")
	k := w.approved()
	w.set("setup", `"echo NO-REGISTRY; false"`)
	w.fails("scan")
	w.has(k.shows("FAILED"), "Setup fails", "NO-REGISTRY")
	w.set("setup", `"true"`).set("gates", `[{name: test, run: "echo RED-ALREADY; false", preflight: true}]`)
	w.fails("scan")
	w.has(k.shows("FAILED BLOCKED"), "red on `trunk` already", "RED-ALREADY")
	equal(w, "agent runs", w.agent.runs("*"), 0)
}

func TestScope(t *testing.T) {
	for name, c := range map[string]struct{ plan, forge, repair, want, names string }{
		"a stray that is undone": {handPlan("1"), "echo x >stray.txt", "rm stray.txt", "FORGED REVIEW", ""},
		"a stray that stays":     {handPlan("1"), "echo x >stray.txt", ":", "PLAN", "stray.txt"},
		"a deletion":             {handPlan("1"), "rm README.md", ":", "PLAN", "README.md"},
		"a lock file":            {handPlan("1"), "echo x >go.sum", "exit 1", "FORGED REVIEW", "also changed `go.sum`"},
		"a free-form plan":       {"[PLAN] Do it.", "echo x >any.txt", "exit 1", "FORGED REVIEW", "PARTIAL"},
		"a workflow under a glob": {
			"[PLAN] Do it.\n\n## Files\n- `**`", "mkdir -p .github/workflows; echo x >.github/workflows/a.yml", ":",
			"PLAN", ".github/workflows/a.yml",
		},
		"a workflow by name": {
			"[PLAN] Do it.\n\n## Files\n- `*.txt`\n- `.gitlab-ci.yml`", "echo x >.gitlab-ci.yml", "exit 1",
			"FORGED REVIEW", "",
		},
		"the bridge's own files": {"[PLAN] Do it.", "echo x >threadsmith.yaml", ":", "PLAN", "threadsmith.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			w := on(t, "local")
			w.agent.does("forge", c.forge+"; "+forges).does("repair", c.repair+"; "+summary)
			k := w.open("Greet")
			k.say(c.plan)
			k.say("approve")
			if c.want != "PLAN" {
				w.scan()
				k.shows(c.want)
				w.has(k.last("FORGED"), c.names)
				return
			}
			w.scan()
			w.has(k.shows(c.want), "[PLAN v2]", c.names, "[REJECT]")
			equal(w, "chances to undo", w.agent.runs("repair"), 1)
			equal(w, "branches", w.branches(), "")
		})
	}
}

func TestStatusIsDerived(t *testing.T) {
	item := func(text, check string) string { return "- " + text + "\n  ```sh\n  " + check + "\n  ```\n" }
	greets := item("Greets.", "test -e greeting-1.txt")
	for name, c := range map[string]struct {
		items, label, verdict string
		want                  []string
	}{
		"all proven": {
			greets + item("Keeps.", "test -e README.md"), "task", "Merge",
			[]string{"DONE", "Greets. (red on the base, green now)", "Keeps. (green on the base already"},
		},
		"one with no check":    {greets + "- Looks good.\n", "task", "Merge", []string{"PARTIAL", "not checked: Looks good."}},
		"one that fails":       {greets + item("Flies.", "false"), "task", "Hold", []string{"PARTIAL", "failed: Flies."}},
		"a bug":                {item("Edits.", "grep -q MENDED README.md"), "bug", "Merge", []string{"FIXED"}},
		"a bug and a new file": {greets, "bug", "Merge", []string{"PARTIAL", "the added files alone"}},
		"a bug never shown":    {item("Keeps.", "true"), "bug", "Merge", []string{"PARTIAL", "no check reproduced"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := on(t, "local").limit("repairs: 0")
			w.agent.does("forge", "echo MENDED >>README.md; "+writes+says(`{"summary": "All of it is done. Fixes #99, @writer."}`))
			k := w.open("Greet", c.label)
			k.say("[PLAN] Greet.\n\n## Acceptance\n" + c.items)
			k.say("approve")
			w.scan()
			pull := k.pull()
			w.has(k.last("FORGED"), c.want...)
			w.has(pull.Body, append(c.want, pull.Head, k.file())...)
			w.lacks(pull.Body+w.git("log", "-1", pull.Head), "Fixes #99", "@writer")
			w.has(k.last("REVIEW"), "[REVIEW] "+c.verdict)
		})
	}
}

func TestAnIgnoredFileIsNeverDroppedInSilence(t *testing.T) {
	w := on(t, "local")
	w.push(trunk, trunk, files{".gitignore": "lib/\nnode_modules/\n"})
	w.agent.does("forge", "mkdir -p web/lib web/node_modules; touch web/a.js web/lib/price.js web/node_modules/x.js; "+forges)
	w.agent.does("address", "mkdir lib; touch lib/p.js; echo x >>web/a.js; "+says(`{"reply": "Added it."}`))
	k := w.approvedPlan(planFor([]string{"web/**/*.js", "*.txt"}, "test -e web/a.js"))
	w.scan()
	for _, words := range []string{k.last("FORGED"), k.pull().Body} {
		w.has(words, "PARTIAL", "Not committed", "`web/lib/price.js`")
		w.lacks(words, "DONE", "node_modules")
	}
	k.remark(writer, 1, "Add lib/p.js")
	w.scan()
	w.has(k.replies("Add lib/p.js"), "Not committed", "`lib/p.js`")
}

func TestAPullRequestThatHoldsAPurgedCommitIsBlocked(t *testing.T) {
	w := on(t, "local")
	w.push(trunk, trunk, files{"leak.txt": "SECRET\n"})
	w.agent.does("address", "echo more >>greeting-1.txt; "+says(`{"reply": "Added."}`))
	k := w.forged()
	pull := k.pull()
	w.purge()
	k.remark(writer, 1, "More")
	<-w.start("scan").ended
	w.has(k.last("BLOCKED"), "was force-pushed", "has dropped")
	equal(w, "head", k.pull().Head, pull.Head)

	git := w.clone()
	git("rebase", "--quiet", "--onto", "origin/"+trunk, pull.Head+"^", pull.Head)
	git("push", "--quiet", "--force", "origin", "HEAD:refs/heads/"+pull.Branch)
	k.say("[RESUME]")
	w.scan()
	w.has(k.replies("More"), "Done in")
}

func TestAReplyWithNoCommitSaysSoFirst(t *testing.T) {
	w := on(t, "local")
	w.agent.does("address", says(`{"reply": "RENAMED it as you asked."}`))
	k := w.forged()
	k.remark(writer, 1, "Rename it")
	w.scan()
	opening, _, _ := strings.Cut(k.replies("Rename it"), "RENAMED")
	w.has(opening, "No commit was made.")
}

func TestRefusedWorkIsKept(t *testing.T) {
	t.Parallel()
	server := giteatest.NewLean(t)
	w := newWorld(t, server, server)
	owner := server.Client(giteatest.Admin)
	protection := sdk.CreateBranchProtectionOption{RuleName: "threadsmith/*", EnablePush: true, RequireSignedCommits: true}
	_, _, err := owner.CreateBranchProtection(giteatest.Organisation, server.Repo, protection)
	must(t, err)
	k := w.approved()
	w.fails("scan")
	w.has(k.shows("BLOCKED"), "refused the push", "The work so far is kept")

	_, err = owner.DeleteBranchProtection(giteatest.Organisation, server.Repo, "threadsmith/*")
	must(t, err)
	k.say("[RESUME]")
	w.scan()
	k.shows("BLOCKED FORGED REVIEW")
	equal(w, "forges", w.agent.runs("forge"), 1)
}

func TestKeptWorkIsSignedOnceThereIsAKey(t *testing.T) {
	keygen := testneed.Program(t, "ssh-keygen")
	w := on(t, "local")
	key := filepath.Join(w.dir, "key")
	w.set("commit", "{sign: ssh, key: key}")
	k := w.approved()
	w.fails("scan")
	w.has(k.shows("BLOCKED"), "could not be signed")

	must(w, exec.Command(keygen, "-q", "-t", "ed25519", "-N", "", "-f", key).Run())
	k.say("[RESUME]")
	w.scan()
	w.has(w.git("cat-file", "commit", k.pull().Head), "BEGIN SSH SIGNATURE")
	equal(w, "forges", w.agent.runs("forge"), 1)
}

func TestTicketLimits(t *testing.T) {
	for limit, spend := range map[string]string{"ticket_usd: 0.2": "$0.25", "runs: 1": "1 agent run", "ticket_tokens: 10": "tokens"} {
		t.Run(limit, func(t *testing.T) {
			w := on(t, "local").limit(limit)
			w.dropState = true
			k := w.forged()
			w.scan()
			w.has(k.shows("FORGED BLOCKED"), "limits."+limit, spend)
			k.say("[RESUME]")
			w.scan()
			w.has(k.shows("FORGED BLOCKED REVIEW"), "cost=unknown")
		})
	}
}

func TestThePlanLimit(t *testing.T) {
	w := on(t, "local").limit("plans: 1")
	k := w.open("Greet")
	w.scan()
	k.say("[REJECT] Again.")
	w.scan()
	w.has(k.shows("PLAN BLOCKED"), "limits.plans: 1", "cost unknown")
}

func TestTheDailyLimitHoldsTheQueue(t *testing.T) {
	w := on(t, "local").limit("daily_usd: 0.2")
	w.top["concurrency"] = "1"
	w.dropState = true
	first := w.approved()
	second := w.approved()
	w.has(w.scan(), "limits.daily_usd")
	w.scan()
	first.shows("FORGED")
	second.shows("")
}

func TestAProviderOutagePausesTheQueue(t *testing.T) {
	w := on(t, "local")
	w.top["concurrency"] = "2"
	w.agent.does("plan", "echo Rate limited >&2; exit 75")
	tickets := []ticket{w.open("One"), w.open("Two"), w.open("Three"), w.open("Four")}
	equal(w, "messages", strings.Count(w.fails("scan"), "the queue is paused"), 1)
	equal(w, "runs", w.agent.runs("plan"), 2)
	w.agent.does("plan", plans)
	w.scan()
	for _, k := range tickets {
		k.shows("PLAN")
	}
}
