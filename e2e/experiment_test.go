package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"threadsmith/markers"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// tries is a trial that gives all that its plan needs.
const tries = writes + `echo '{"summary": "It greets now.", "subject": "feat: greet", "goal": "Greet the user.", "cost_usd": 0.25,
	"acceptance": [{"text": "It says hello.", "check": "grep -q hello greeting-'$THREADSMITH_TICKET'.txt"}],
	"learned": ["THE-LESSON"], "ruled_out": ["THE-DEAD-END"]}'`

// tried opens a ticket, and takes it as far as a scan goes after an [EXPERIMENT].
func (w *world) tried() ticket {
	w.Helper()
	k := w.open("Greet")
	k.say("[EXPERIMENT]")
	w.scan()
	return k
}

// gateRuns sets a gate that counts its runs.
func (w *world) gateRuns() func() int {
	log := filepath.Join(w.TempDir(), "gate")
	w.set("gates", fmt.Sprintf(`[{name: test, run: "echo >>%s; test ! -e broken"}]`, log))
	return func() int {
		text, _ := os.ReadFile(log) // There is none before the first run.
		return len(text)
	}
}

func plannedFiles(report string) string {
	return fmt.Sprint(markers.ParsePlan(markers.Parse(report).Text).Files)
}

func TestAnExperimentBecomesAMergedPullRequest(t *testing.T) {
	w := on(t, "gitea")
	gateRuns := w.gateRuns()
	w.agent.does("experiment", tries)
	k := ticket{w, w.desk.Open(writer, tracker.Draft{Title: "Greet", Description: "Say hello."})}
	w.desk.Comment(stranger, k.id, "[EXPERIMENT] STRANGER-SAYS")
	w.scan()
	equal(w, "runs for a stranger", w.agent.runs("*"), 0)

	k.say("/experiment KEEP-IT-SHORT")
	equal(w, "the action", w.explain(k.id).Action, "experiment")
	w.scan()
	plan := k.shows("PLAN")
	w.has(plan, "red on the base, green now", "THE-LESSON", "THE-DEAD-END", "refs/threadsmith/work/"+k.id)
	equal(w, "its files", plannedFiles(plan), "[{"+k.file()+" add false}]")
	w.has(w.agent.prompt("experiment", k.id, 1), "KEEP-IT-SHORT", "Say hello.")
	w.lacks(w.agent.prompt("experiment", k.id, 1), "STRANGER-SAYS")
	equal(w, "branches before the approval", w.branches(), "")

	k.say("approve")
	w.otherMachine().scan()
	k.shows("PLAN FORGED REVIEW")
	w.has(k.last("FORGED"), "**DONE**", "no further agent ran", "red on the base, green now")
	equal(w, "the title", strings.TrimPrefix(k.pull().Title, "WIP: "), "feat: greet")
	w.lacks(w.git("log", "-1", "--format=%B", k.pull().Head), "Threadsmith-Proof", "Threadsmith-Notes")
	w.forge.Squash(k.pull().ID)
	w.scan()
	k.shows("PLAN FORGED REVIEW METTA")
	equal(w, "what was merged", w.git("show", trunk+":"+k.file()), "hello")
	equal(w, "runs besides the review", w.agent.runs("*")-w.agent.runs("review"), 1)
	equal(w, "runs of the gate", gateRuns(), 1)
	equal(w, "kept work", w.keptWork(), "")
}

func TestAnExperimentWaitsForAPlaybookThatDoesNotExist(t *testing.T) {
	w := on(t, "local")
	w.agent.does("experiment", tries)
	k := w.open("Greet")
	k.say("[PLAYBOOK: farewell]")
	k.say("[EXPERIMENT]")
	w.scan()
	w.scan()
	w.has(k.shows("NOTE"), "no playbook `farewell`")
	equal(w, "agent runs", w.agent.runs("*"), 0)

	w.push(trunk, trunk, files{".threadsmith/playbooks/farewell.md": greetingPlaybook})
	k.say("[RESUME]")
	w.scan()
	k.shows("NOTE PLAN")
	w.has(w.agent.prompt("experiment", k.id, 1), "the playbook to follow")
}

func TestWhatBecomesOfTriedWork(t *testing.T) {
	for name, tc := range map[string]struct {
		meanwhile        func(k ticket)
		reports, says    string
		forges, gateRuns int
	}{
		"the base moves": {
			func(k ticket) { k.push(trunk, trunk, files{"other.txt": "1\n"}) }, "PLAN FORGED REVIEW", "no further agent ran", 0, 2,
		},
		"it conflicts": {
			func(k ticket) { k.push(trunk, trunk, files{k.file(): "bye\n"}) }, "PLAN FORGED REVIEW", "**DONE**", 1, 2,
		},
		"it is lost": {
			func(k ticket) {
				k.clone()("push", "--quiet", "origin", ":refs/threadsmith/work/"+k.id)
			}, "PLAN FORGED REVIEW", "no longer kept", 1, 2,
		},
		"it is swapped": {
			func(k ticket) {
				other := k.push(trunk, "other", files{k.file(): "hello, swapped\n"})
				k.clone()("push", "--quiet", "--force", "origin", other+":refs/threadsmith/work/"+k.id)
			}, "PLAN FORGED REVIEW", "no longer kept", 1, 2,
		},
		"it is rejected first": {
			func(k ticket) {
				k.say("[REJECT]")
				k.scan()
				k.has(k.shows("PLAN NOTE"), "dropped")
				equal(k.world, "kept work", k.keptWork(), "")
			}, "PLAN NOTE FORGED REVIEW", "no longer kept", 1, 2,
		},
		"a note asks for more": {func(k ticket) { k.say("[APPROVE] Twice.") }, "PLAN FORGED REVIEW", "**DONE**", 1, 2},
		"a remark leads to another plan": {
			func(k ticket) {
				k.say("Plan it in steps.")
				k.scan()
				k.has(k.shows("PLAN PLAN"), "was not tried")
			}, "PLAN PLAN FORGED REVIEW", "**DONE**", 1, 2,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := on(t, "local")
			gateRuns := w.gateRuns()
			w.agent.does("experiment", tries)
			k := w.tried()
			tc.meanwhile(k)
			k.say("approve")
			w.scan()
			k.shows(tc.reports)
			w.has(k.last("FORGED"), tc.says)
			w.lacks(w.git("show", k.pull().Head+":"+k.file()), "swapped")
			equal(w, "forges", w.agent.runs("forge"), tc.forges)
			equal(w, "runs of the gate", gateRuns(), tc.gateRuns)
		})
	}
}

func TestAFailedTrialReachesThePlanner(t *testing.T) {
	for name, tc := range map[string]struct{ script, says string }{
		"a red gate": {"touch broken; " + says(`{"summary": "THE-APPROACH"}`), "the gate `test` stayed red"},
		"a red check": {
			writes + says(`{"summary": "THE-APPROACH", "acceptance": [{"text": "No.", "check": "false"}]}`), "1 of 1 check stayed red",
		},
		"the agent gives up": {writes + says(`{"blocked": "No such call.", "ruled_out": ["THE-APPROACH"]}`), "stopped: No such call."},
		"no change":          {says(`{"ruled_out": ["THE-APPROACH"]}`), "changed nothing"},
	} {
		t.Run(name, func(t *testing.T) {
			w := on(t, "local").set("autonomy", "yolo").set("limits", "{backoff: 1h}")
			w.gateRuns()
			w.agent.does("experiment", tc.script)
			k := w.tried()
			w.has(k.shows("FAILED PLAN"), "was not tried")
			w.has(k.last("FAILED"), tc.says, "Ruled out", "THE-APPROACH")
			w.has(w.agent.prompt("plan", k.id, 1), "an experiment that failed", "THE-APPROACH")
			equal(w, "the state", w.explain(k.id).State, "planned")
			equal(w, "what the host has", w.keptWork()+w.branches(), "")
		})
	}
}

func TestAPlannerWritesUpATrialThatNamesNoCheck(t *testing.T) {
	w := on(t, "local").set("autonomy", "yolo")
	w.agent.does("experiment", "mkdir @x; echo 1 >'@x/[a b].txt'; "+forges)
	w.agent.does("plan", `grep -q hello greeting-1.txt && touch scratch.txt && `+says(`{"goal": "Greet.", "files": [{"path": "wrong.txt"}],
		"acceptance": [{"text": "Hello.", "check": "grep -q hello greeting-1.txt"}, {"text": "IDLE", "check": "true"}]}`))
	k := w.tried()
	plan := k.shows("PLAN")
	equal(w, "its files", plannedFiles(plan), "[{@x/[a b].txt add false} {greeting-1.txt add false}]")
	w.has(plan, "red on the base, green now", "passes without the work: `true`", "It greets now.")
	w.lacks(plan, "IDLE")
	k.say("approve")
	w.scan()
	equal(w, "the change", w.git("diff", "--name-only", trunk, k.pull().Head), "@x/[a b].txt\ngreeting-1.txt")
	equal(w, "forges", w.agent.runs("forge"), 0)

	w.agent.does("plan", says(`{"goal": "Greet.", "acceptance": [{"text": "IDLE", "check": "true"}]}`))
	w.has(w.tried().shows("PLAN"), "No check was seen to go from red to green")
}

func TestTooLargeATrialBecomesParts(t *testing.T) {
	w := on(t, "local").limit("plan_size: 2, small_plan: 2")
	w.agent.does("experiment", "echo THE-CODE >a.txt; touch b.txt; "+tries)
	w.agent.does("plan", `if [ $THREADSMITH_TICKET != 1 ]; then `+plans+"; exit; fi\n"+says(`{"goal": "Greet.",
		"parts": [{"title": "First"}, {"title": "Second", "after": [0]}],
		"acceptance": [{"text": "Hello.", "check": "grep -q hello greeting-1.txt"}]}`))
	k := w.tried()
	w.has(k.shows("PLAN"), "2 parts", "to open the parts")
	k.say("approve")
	w.scan()
	w.scan()
	k.shows("PLAN SPLIT")
	w.has(w.agent.prompt("plan", "2", 1), "+THE-CODE", "An experiment showed: THE-LESSON")
	equal(w, "branches", w.branches(), "")
}

func TestAnExperimentOnAnOpenPullRequest(t *testing.T) {
	w := on(t, "github")
	w.agent.does("experiment", "echo 1 >more.txt; "+says(`{"summary": "More.",
		"acceptance": [{"text": "More.", "check": "test -s more.txt"}]}`))
	k := w.forged()
	pull := k.pull()
	w.forge.FollowUp(writer, pull.ID, tracker.Discussion{}, "[EXPERIMENT]")
	w.scan()
	w.has(k.shows("FORGED REVIEW NOTE"), "ask for it on the ticket")

	k.say("[EXPERIMENT] Add more.")
	w.scan()
	equal(w, "its files", plannedFiles(k.shows("FORGED REVIEW NOTE NOTE PLAN")), "[{more.txt add false}]")
	equal(w, "the head before the approval", k.pull().Head, pull.Head)
	k.say("approve")
	w.scan()
	equal(w, "the pull request", k.pull().ID, pull.ID)
	equal(w, "the parent", w.git("rev-parse", k.pull().Head+"^"), pull.Head)
	equal(w, "forges", w.agent.runs("forge"), 1)
}

func TestATrialHearsStops(t *testing.T) {
	for stop, want := range map[string]string{"Stop!": "paused", "[CANCEL]": "cancelled", "[REJECT]": "rejected"} {
		t.Run(want, func(t *testing.T) {
			w := on(t, "local")
			w.agent.does("experiment", "echo 1 >first.txt; hold", tries)
			k := w.open("Greet")
			k.say("[EXPERIMENT]")
			scan := w.start("scan")
			run := w.agent.held("experiment", k.id, 1)
			k.say(stop)
			run.dies()
			scan.exits(0)
			equal(w, "the state", w.explain(k.id).State, want)
			equal(w, "what the host has", w.keptWork()+w.branches(), "")
			if want == "paused" {
				k.say("[RESUME] GO-ON")
				w.scan()
				w.has(w.agent.prompt("experiment", k.id, 2), "GO-ON", "work that is there already")
				w.has(k.last("PLAN"), "first.txt")
			}
		})
	}
}

func TestATrialReadsWhatIsSaidWhileItRuns(t *testing.T) {
	w := on(t, "local")
	w.agent.does("experiment", "hold; "+tries, "echo 1 >more.txt; "+summary)
	k := w.open("Greet")
	k.say("[EXPERIMENT]")
	scan := w.start("scan")
	run := w.agent.held("experiment", k.id, 1)
	k.say("ADD-MORE")
	run.release()
	scan.exits(0)
	w.has(w.agent.prompt("experiment", k.id, 2), "ADD-MORE", "work that is there already")
	w.has(k.shows("PLAN"), "more.txt", "red on the base, green now")
	equal(w, "planners", w.agent.runs("plan"), 0)
}

func TestATrialOutlivesACrash(t *testing.T) {
	w := on(t, "local")
	w.agent.does("gate", `[ $n != 1 ] || hold`).does("experiment", strings.Replace(tries, "-q hello", `-q -e hello -e \"a  b\"`, 1))
	w.set("gates", fmt.Sprintf(`[{run: "THREADSMITH_JOB=gate THREADSMITH_TICKET=0 sh %s/agent.sh </dev/null"}]`, w.agent.dir))
	k := w.open("Greet")
	k.say("[EXPERIMENT]")
	scan := w.start("scan")
	gate := w.agent.held("gate", "0", 1)
	scan.kill()
	gate.release()
	w.git("push", "--quiet", w.forge.Remote(), ":refs/threadsmith/lease/"+k.id)
	w.otherMachine().scan()
	w.has(k.last("PLAN"), `"a  b"`, "THE-LESSON")
	equal(w, "runs", w.agent.runs("experiment")+w.agent.runs("plan"), 1)
}

func TestATrialKeepsProtectedFilesAndSecretsOffTheHost(t *testing.T) {
	w := on(t, "github")
	token := w.desk.Config().TokenEnv
	var secret string
	for _, pair := range w.desk.Env(trackertest.Bridge) {
		if value, found := strings.CutPrefix(pair, token+"="); found {
			secret = value
		}
	}
	needsFile := strings.Replace(tries, `"goal"`, `"needs": [{"path": ".gitlab-ci.yml", "why": "THE-REASON"}], "goal"`, 1)
	w.agent.does("experiment", "echo "+secret+" >key.txt; "+tries, "echo THE-JOB >.gitlab-ci.yml; "+needsFile)
	k := w.open("Greet")
	k.say("[EXPERIMENT]")
	w.fails("scan")
	w.has(k.shows("FAILED"), "key.txt")
	w.lacks(w.git("log", "--all", "--patch"), secret)
	w.scan()
	w.has(k.shows("FAILED PLAN"), "**protected**", "THE-REASON", "+THE-JOB", "on the machine that made it")
	w.lacks(w.git("log", "--all", "--patch"), "THE-JOB")
	k.say("approve")
	w.scan()
	equal(w, "the change", w.git("diff", "--name-only", trunk, k.pull().Head), ".gitlab-ci.yml\n"+k.file())
	equal(w, "forges", w.agent.runs("forge"), 0)
}

func TestNoTrialRunsWithoutLeave(t *testing.T) {
	w := on(t, "local").set("forge", "external")
	w.agent.does("experiment", tries)
	k := w.open("Greet")
	w.has(w.fails("experiment", k.id), "needs an approver's [EXPERIMENT]")
	k.say("[EXPERIMENT]")
	w.scan()
	k.shows("NOTE PLAN")
	w.has(k.last("NOTE"), "forge: external")
	equal(w, "trials", w.agent.runs("experiment"), 0)
}

func TestATrialStaysWithinTheBudget(t *testing.T) {
	w := on(t, "local").limit("ticket_usd: 0.2")
	w.gateRuns()
	w.agent.does("experiment", "touch broken; "+tries, "rm broken; "+summary)
	k := w.open("Greet")
	k.say("[EXPERIMENT]")
	w.fails("scan")
	w.has(k.shows("BLOCKED"), "limits.ticket_usd")
	equal(w, "runs", w.agent.runs("*"), 1)
	k.say("[RESUME]")
	w.scan()
	equal(w, "its files", plannedFiles(k.shows("BLOCKED PLAN")), "[{"+k.file()+" add false}]")
}

func TestTheTrialOfAConfidentialTicketStaysOnItsMachine(t *testing.T) {
	w := on(t, "gitlab")
	gateRuns := w.gateRuns()
	w.agent.does("experiment", tries)
	k := w.open("SECRET-TITLE")
	k.say("/confidential")
	k.say("[EXPERIMENT]")
	w.scan()
	w.has(k.shows("PLAN"), "on the machine that made it")
	equal(w, "kept work", w.keptWork(), "")
	k.say("approve")
	w.scan()
	w.lacks(w.git("log", "--all")+k.pull().Title+k.pull().Body, "SECRET-TITLE", "THE-LESSON", "greets")
	equal(w, "forges", w.agent.runs("forge"), 0)
	equal(w, "runs of the gate", gateRuns(), 1)
}

func TestATrialTellsAPublicRepositoryNothingOfPrivateTickets(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newService(t, "local"), newService(t, "gitea"))
	w.agent.does("experiment", tries)
	k := w.tried()
	w.has(k.shows("PLAN"), "on the machine that made it")
	equal(w, "kept work", w.keptWork(), "")
	k.say("approve")
	w.scan()
	w.has(k.last("FORGED"), "no further agent ran")
	w.lacks(w.git("log", "--all"), "THE-LESSON")
}

func TestASecondTrialSaysThatItsCodeIsNew(t *testing.T) {
	w := on(t, "local")
	w.agent.does("experiment", "echo TRIAL-$n >>greeting-1.txt; "+tries)
	k := w.tried()
	k.say("[EXPERIMENT]")
	w.scan()
	plan := k.shows("PLAN PLAN")
	w.has(plan, "**Changed since v1:** the code, which a new experiment has built.")
	diff := regexp.MustCompile(`git diff (\w+~) (\w+)`).FindStringSubmatch(plan)
	w.has(w.git("diff", diff[1], diff[2]), "+TRIAL-2")
}

func TestATrialWaitsForALockOnlyToPublish(t *testing.T) {
	w := on(t, "local").set("scope", "{locks: ['greeting-*']}")
	w.agent.does("experiment", tries)
	holder := w.forged()
	k := w.tried()
	k.say("approve")
	w.scan()
	k.shows("PLAN")
	holder.merge()
	w.scan()
	w.has(k.last("FORGED"), "no further agent ran")
}

func TestAnEditedPlanVouchesForNoProof(t *testing.T) {
	w := on(t, "local")
	gateRuns := w.gateRuns()
	w.agent.does("experiment", tries).does("forge", summary)
	k := w.tried()
	plan := k.read().Comments[1]
	w.desk.Edit(k.id, plan.ID, strings.Replace(plan.Body, "Greet the user", "Greet everyone", 1))
	k.say("approve")
	w.otherMachine().scan()
	k.shows("PLAN FORGED REVIEW")
	equal(w, "forges", w.agent.runs("forge"), 1)
	equal(w, "runs of the gate", gateRuns(), 2)
}

func TestASmallTrialKeepsItsPartsInARelatedProject(t *testing.T) {
	w := on(t, "local").set("related", "[api]")
	w.beside("api", newService(t, "local"))
	parts := `"parts": [{"title": "Contract", "project": "api"}, {"title": "Use", "after": [0]}], "goal"`
	w.agent.does("experiment", strings.Replace(tries, `"goal"`, parts, 1))
	w.has(w.tried().shows("PLAN"), "2 parts", "to open the parts")
	equal(w, "planners", w.agent.runs("plan"), 0)
}
