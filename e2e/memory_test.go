package e2e

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"threadsmith/internal/fake/gitlabtest"
	"threadsmith/internal/lessons"
	"threadsmith/tracker"
)

const decisionsFile = ".threadsmith/decisions.md"

// pullOf returns the pull request of learn, and one of its files.
func (w *world) pullOf(result learned, file string) (tracker.Pull, string) {
	w.Helper()
	pull, err := w.forge.Host().Pull(w.Context(), path.Base(result.PR))
	must(w, err)
	return pull, w.git("show", pull.Head+":"+file)
}

// asksUnlessDecided is a planner that asks for the language until it is told, by a person or by a decision.
var asksUnlessDecided = `if grep -q 'Always French' "$prompt"; then ` + strings.Replace(plans, `{"goal"`, `{"decisions": [1], "goal"`, 1) +
	`; else echo '{"question": "Which language should a greeting be in?"}'; fi`

func TestADecisionReachesTheNextPlanOnlyOnceMerged(t *testing.T) {
	w := on(t, "gitea")
	w.agent.does("plan", asksUnlessDecided).does("review", objects).does("repair", summary).does("learn", says(`{}`))
	first := w.open("Greet")
	w.scan()
	w.desk.Comment(stranger, first.id, "POISON from a stranger")
	first.say("> POISON quoted\n\nAlways French.<!-- POISON hidden -->")
	w.scan()
	w.learnsNothing()
	first.say("approve")
	w.start("scan").exits(1)
	first.say("[DISMISS: 1] Slips are our house style.")
	w.scan()
	first.merge()

	pull, file := w.pullOf(w.learn(), decisionsFile)
	name := w.desk.Name(writer)
	w.has(file, fmt.Sprintf("- Always French.\n  - Why: The planner asked: Which language should a greeting be in?\n"+
		"  - By: %s\n  - Ticket: #%s\n", name, first.id), "dismissed: Slip number 1.\n  - Why: Slips are our house style.\n  - By: "+name)
	w.lacks(file+pull.Body, "POISON")
	w.has(pull.Body, "Always French.")
	w.otherMachine().learnsNothing()

	before := w.open("Greet again")
	w.scan()
	before.shows("QUESTION")
	w.lacks(w.agent.prompt("plan", before.id, 1), "French")

	w.forge.Squash(pull.ID)
	after := w.open("Greet once more")
	w.scan()
	w.has(after.shows("PLAN"), fmt.Sprintf("Decisions followed:\n  - Always French. (%s, #%s)", name, first.id))
	w.otherMachine().learnsNothing()
}

// decidedOn writes the thread of a ticket on which a plan was sent back for a reason.
func (w *world) decidedOn(reason string) ticket {
	k := w.open("Greet")
	k.say(handPlan(k.id))
	k.say("[REJECT] " + reason)
	k.say("[CANCEL]")
	return k
}

func TestPeopleHaveTheLastWordOnDecisions(t *testing.T) {
	w := on(t, "local").set("sandbox", "{kind: none, env: [API_TOKEN]}")
	w.env = append(w.env, "API_TOKEN=made-up-token-0123456789")
	w.dropState = true
	w.decidedOn("First decision, with made-up-token-0123456789.")
	w.decidedOn("Second decision.")
	pull, file := w.pullOf(w.learn(), decisionsFile)
	w.has(file, "First decision, with \\[redacted]", "sending a plan back")
	equal(w, "files changed", w.git("diff", "--name-only", trunk, pull.Head), decisionsFile)

	edited := "\ufeff# Ours\r\n\r\n" + strings.ReplaceAll(file[strings.Index(file, "- Second"):], "\n", "\r\n")
	edited = strings.Replace(edited, "Second decision.", "Reworded.", 1)
	w.push(pull.Branch, pull.Branch, files{decisionsFile: edited})
	w.learnsNothing()
	w.decidedOn("Third decision.")
	_, file = w.pullOf(w.learn(), decisionsFile)
	w.has(file, edited+"\r\n- Third decision.\r\n")
	w.lacks(file, "First", "Second")

	w.forge.ClosePull(pull.ID)
	w.learnsNothing()
	equal(w, "agent runs", w.agent.runs("*"), 0)
}

func TestRestrictedWordsNeverBecomeDecisions(t *testing.T) {
	w := on(t, "gitlab")
	w.decidedOn("SECRET of a confidential ticket").say("/confidential")
	k := w.open("Greet")
	w.desk.(*gitlabtest.Project).CommentInternally(writer, k.id, "[REJECT] SECRET of an internal note")
	k.say("[CANCEL]")
	w.learnsNothing()
}

func TestThePlannerGetsTheDecisionsThatBearOnItsTicket(t *testing.T) {
	w := on(t, "local")
	w.push(trunk, trunk, files{decisionsFile: "- Always French.\n  - Why: The planner asked: Which language for a greeting?\n" +
		"  - Paths: i18n/\n- Invoices are FAR away.\n  - Paths: billing/\n- Banners are NEAR.\n  - Paths: web/\n- ~~WITHDRAWN~~\n"})
	w.agent.does("plan", asksUnlessDecided)
	k := w.open("Add a banner")
	w.scan()
	first := w.agent.prompt("plan", k.id, 1)
	w.has(first, "3. Banners are NEAR.", "2 more decisions")
	w.lacks(first, "French", "FAR", "WITHDRAWN")
	w.has(w.agent.prompt("plan", k.id, 2), "1. Always French.", "about to ask")
	w.has(k.shows("PLAN"), "Decisions followed:\n  - Always French.\n")

	w.push(trunk, trunk, files{decisionsFile: "\x00"})
	k.say("[REJECT] Once more.")
	w.fails("scan")
	w.has(k.last("BLOCKED"), "decisions.md is not text")
}

func TestAPlaybooksPartsAreBuiltWithTheirSkillsAndRoles(t *testing.T) {
	const playbook = "# Story\n\n1. Design it\n   - Role: architect\n2. Build it\n   Skills: `dev-story`, absent\n"
	w := on(t, "local")
	w.push(trunk, trunk, files{
		".threadsmith/playbooks/story.md": playbook,
		"_bmad/bmm/agents/architect.md":   "THE-ROLE", ".claude/skills/bmad-dev-story/SKILL.md": "THE-SKILL",
	})
	whole := w.open("Greet")
	whole.say("[PLAYBOOK: story]")
	w.scan()
	w.has(w.agent.prompt("plan", whole.id, 1), "THE-ROLE", "THE-SKILL")
	w.has(whole.shows("PLAN"), "Its builder is given the role `architect`, the skill `dev-story`.", "names the skill `absent`, which")
	w.agent.does("review", objects, accepts)
	whole.say("approve")
	w.dropState = true
	w.scan()
	w.has(w.agent.prompt("forge", whole.id, 1), "THE-ROLE", "THE-SKILL")
	w.has(w.agent.prompt("repair", whole.id, 1), "THE-SKILL")

	parent := w.open("Greet everyone")
	parent.say("[PLAYBOOK: story]")
	parent.say("[PLAN] Split.\n\n## Parts\n1. Design it\n2. Build it")
	parent.say("approve")
	w.scan()
	part := ticket{w, "4"}
	part.say("approve")
	w.scan()
	for _, job := range []string{"plan", "forge"} {
		w.has(w.agent.prompt(job, part.id, 1), "THE-SKILL")
		w.lacks(w.agent.prompt(job, part.id, 1), "THE-ROLE")
	}
}

// surveys is an agent that finds one thing of each kind in its area, for a dollar.
const surveys = `area=$(grep -A1 'is="your area"' "$prompt" | tail -1)
echo '{"layout": "The files of '$area'", "stack": ["POSIX shell"], "cost_usd": 1,
	"conventions": ["Indent with tabs.", "Ask @owner <b>first</b> about '$area'"], "commands": ["touch invented"]}'`

func TestContextIsSurveyedWithinItsBudget(t *testing.T) {
	w := on(t, "local").set("gates", "[{name: red, run: 'test -e absent'}, {name: green, run: 'test -s README.md'}]")
	w.dropState = true
	w.agent.does("learn", surveys)
	const own = "# Ours\r\n\r\n## Conventions\r\n\r\n- Indent with tabs, always.\r\n\r\n## Releases\r\n\r\nBy hand."
	w.push(trunk, trunk, files{
		"CLAUDE.md": own, "api/a.sh": "", "api/b.sh": "", "web/c.sh": "", "vendor/d.sh": "",
		".github/workflows/ci.yml": "on: pull_request\njobs:\n  test:\n    steps:\n      - run: sh ./test.sh\n", "test.sh": "true\n",
	})
	git := w.clone()
	must(w, os.Symlink("CLAUDE.md", filepath.Join(git("rev-parse", "--show-toplevel"), "AGENTS.md")))
	git("add", "AGENTS.md")
	git("commit", "-m", "Link")
	git("push")

	w.has(w.run("learn", "--context", "--budget", "2.5"), "opened", "surveyed: ./ api/\n", "skipped web/: the budget is spent",
		"skipped vendor/", "left out: test -e absent (it failed)", "$2.00, of a budget of $2.50")
	pull, file := w.pullOf(w.learn(), "CLAUDE.md")
	equal(w, "files changed", w.git("diff", "--name-only", trunk, pull.Head), "CLAUDE.md")
	w.has(file, "- Indent with tabs, always.\r\n- Ask `@owner` \\<b>first\\</b> about ./\r\n- In `api/`: Ask", "By hand.\r\n\r\n## Stack",
		"- `api/`: The files of api/", "- `test -s README.md`\r\n- `sh ./test.sh`")
	w.lacks(file, "absent", "invented", "web/", "- Indent with tabs.")
	w.has(pull.Body, "`web/`: the budget is spent", "`test -e absent`: it failed")

	w.push(pull.Branch, pull.Branch, files{"CLAUDE.md": strings.Replace(file, "- POSIX shell\r\n", "", 1)})
	w.has(w.run("learn", "--context"), "updated", "surveyed: web/\n")
	w.decidedOn("A decision.")
	pull, file = w.pullOf(w.learn(), "CLAUDE.md")
	w.has(file, "- `api/`: The files of api/\r\n- `web/`: ")
	w.lacks(file+pull.Body, "POSIX shell", "budget is spent")
	w.has(pull.Body, "A decision.", "AGENTS.md", "`vendor/`")

	w.forge.Squash(pull.ID)
	refs := w.git("for-each-ref")
	w.has(w.run("learn", "--context"), "nothing is new")
	equal(w, "the refs", w.git("for-each-ref"), refs)
	equal(w, "agent runs", w.agent.runs("learn"), 3)

	w.limit("daily_usd: 3.5")
	w.has(w.run("learn", "--context", "--again"), "nothing is new", "surveyed: ./\n", "skipped api/: the day's limit is reached")
}

func TestASurveyKeepsWhatItHasWhenAgentsFail(t *testing.T) {
	w := on(t, "local")
	w.push(trunk, trunk, files{"a/x": "", "b/x": "", "c/x": "", "d/x": ""})
	w.agent.does("learn", surveys, "exit 3")
	w.has(w.fails("learn", "--context"), "skipped c/: its agent failed", "skipped d/: agents were failing")
	_, file := w.pullOf(w.learn(), "AGENTS.md")
	w.has(file, "# Working in this repository\n\n## Stack\n\n- POSIX shell\n")

	w.push(trunk, trunk, files{"AGENTS.md": "Ours.\n"})
	w.has(w.fails("learn", "--context"), "AGENTS.md has changed on")
	equal(w, "agent runs", w.agent.runs("learn"), 4)
	w.has(w.start("learn", "--context", "--budget", "0").exits(2), "above 0")
}

func TestAKilledSurveyStillCountsAgainstTheDay(t *testing.T) {
	w := on(t, "local").limit("daily_usd: 2.5")
	w.push(trunk, trunk, files{"a/x": "", "b/x": "", "c/x": ""})
	w.agent.does("learn", surveys, surveys, "hold", surveys)
	survey := w.start("learn", "--context", "--budget", "10")
	run := w.agent.held("learn", "", 3)
	survey.kill()
	run.release()
	w.has(w.run("learn", "--context", "--budget", "10"), "surveyed: ./\n", "skipped a/: the day's limit is reached")
	w.has(w.otherMachine().run("learn", "--context"), "skipped a/: the day's limit is reached")
	equal(w, "agent runs", w.agent.runs("learn"), 4)
}

func TestALessonOfTwoProjectsIsOfferedForTheSharedFile(t *testing.T) {
	const common, private = "- COMMON advice. (tickets: 1, 2)\n", "- PRIVATE advice. (tickets: 3, 4)\n"
	w := on(t, "local").set("learn", "{shared: shared.md}")
	shared := filepath.Join(w.dir, "shared.md")
	must(w, os.WriteFile(shared, []byte("- Ours.\r\n"), 0o644))
	w.push(trunk, trunk, files{lessonsFile: common + private + "- LONELY advice. (tickets: 5, 6)\n"})
	w.beside("api", newService(t, "local")).push(trunk, trunk, files{lessonsFile: private})
	w.has(w.run("learn"), "Reliable in shop and api: PRIVATE advice.")

	w.beside("site", newService(t, "local"), "visibility: public").push(trunk, trunk, files{lessonsFile: common})
	said := w.run("learn")
	w.has(said, "Reliable in shop and site: COMMON advice.")
	w.lacks(said, "PRIVATE", "LONELY")
	w.has(w.fails("learn", "--share", lessons.Key("PRIVATE advice.")), "is on offer")
	_, id, _ := strings.Cut(strings.TrimSpace(said), "--share ")
	w.run("learn", "--share", id)
	file, err := os.ReadFile(shared)
	must(w, err)
	w.has(string(file), "- Ours.\r\n- COMMON advice. (reliable; paths: `**`; tickets: shop-1, shop-2, site-1, site-2; id: "+id+")\r\n")

	must(w, os.WriteFile(shared, nil, 0o644))
	w.lacks(w.run("learn"), "COMMON")
}

func TestPrivateTicketsTeachAPublicRepositoryNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newService(t, "local"), newService(t, "gitea"))
	w.decidedOn("SECRET of the tracker.")
	w.finished("Never name the HIDDEN customer.")
	w.finished("Never name the HIDDEN customer.")
	w.has(w.run("learn"), "more people may read the repository than the tickets")
	equal(w, "the branches", w.branches(), "")
	w.has(w.set("visibility", "public").run("learn"), "+ decided: SECRET", "Never name the HIDDEN")
}

func TestAnInterruptedProposalIsAdoptedAndNotPaidForAgain(t *testing.T) {
	w := on(t, "github")
	w.agent.does("learn", surveys)
	w.refusePullOnce()
	w.fails("learn", "--context")
	w.has(w.otherMachine().run("learn", "--context"), "opened")
	equal(w, "agent runs", w.agent.runs("learn"), 1)
	pull, _ := w.pullOf(w.learn(), "AGENTS.md")
	w.forge.ClosePull(pull.ID)

	w.decidedOn("A decision.")
	w.refusePullOnce()
	w.fails("learn")
	pull, file := w.pullOf(w.otherMachine().learn(), decisionsFile)
	equal(w, "entries", strings.Count(file, "A decision."), 1)
	equal(w, "files changed", w.git("diff", "--name-only", trunk, pull.Head), decisionsFile)
	w.forge.ClosePull(pull.ID)
	w.learnsNothing()
}
