package e2e

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"threadsmith/internal/fake/agenttest"
	"threadsmith/tracker/trackertest"
)

func TestARunThatIsStoppedStillCountsAgainstTheDay(t *testing.T) {
	w := on(t, "local").limit("daily_usd: 7")
	w.dropState = true
	// The first answer is paid for and malformed, and the ticket is closed during the second.
	w.agent.does("forge", `echo '{"cost_usd": 6}'`, "hold")
	closed := w.approved()
	scan := w.start("scan")
	run := w.agent.held("forge", closed.id, 2)
	w.desk.Close(closed.id)
	run.dies()
	scan.exits(0)
	w.has(closed.last("NOTE"), "2 agent runs", "cost=6", "only_cost=1")

	w.limit("daily_usd: 5")
	next := w.open("Greet")
	w.has(w.scan(), "limits.daily_usd")
	next.shows("")
}

func TestAClosedTerminalOrPipeHidesNoCost(t *testing.T) {
	w := on(t, "local")
	w.dropState = true
	w.agent.does("forge", `echo '{"cost_usd": 6}'`, "hold", forges)
	k := w.approved()
	scan := w.start("scan")
	w.agent.held("forge", k.id, 2)
	must(w, scan.cmd.Process.Signal(syscall.SIGHUP))
	<-scan.ended
	w.has(k.shows("NOTE"), "cost=6")

	runUnread := func(args ...string) {
		output, input, err := os.Pipe()
		must(w, cmp.Or(err, output.Close()))
		unread := exec.Command(program(w), args...)
		unread.Dir = w.dir
		unread.Env = scan.cmd.Env
		unread.Stdout = input
		unread.Stderr = input
		must(w, cmp.Or(unread.Run(), input.Close()))
	}
	runUnread("scan")
	k.shows("NOTE FORGED REVIEW")

	w.agent.does("learn", surveys)
	runUnread("learn", "--context")
	w.has(w.git("log", "threadsmith/learned"), "Threadsmith-Cost: 1.0")
}

func TestARunOnAnotherMachineCountsAgainstTheDayBeforeItIsReported(t *testing.T) {
	w := on(t, "local").limit("daily_usd: 10")
	w.agent.does("forge", `echo '{"cost_usd": 6}'`, "hold; "+forges)
	first, second := w.approved(), w.approved()
	forge := w.start("forge", first.id)
	run := w.agent.held("forge", first.id, 2)

	w.has(w.otherMachine().scan(), "limits.daily_usd")
	equal(w, "turns on the other machine", w.agent.runs("forge."+second.id), 1)
	w.has(second.shows("NOTE"), "cost=6")
	run.release()
	forge.exits(0)
	first.shows("FORGED")
}

func TestRealAgentsOnTwoMachinesPassTheDayByATurnEach(t *testing.T) {
	if !isolated(t, agenttest.Claude) {
		return
	}
	const day = 10
	model := agenttest.NewModel(t, agenttest.Steps(agenttest.Step{Shell: "echo again"}))
	w := withRealAgent(t, model, agenttest.Claude).limit(fmt.Sprintf("daily_usd: %d", day))
	// Each turn costs a dollar.
	prices := fmt.Sprintf(`{model: dear, prices: {dear: {input: %d, output: 0}}, `, 1_000_000/agenttest.InputTokens)
	w.set("agent", strings.Replace(w.project["agent"], "{", prices, 1))
	first, second := w.open("One"), w.open("Two")
	here, there := w.start("plan", first.id), w.otherMachine().start("plan", second.id)
	<-here.ended
	<-there.ended
	paid := len(model.Requests())
	if paid < day || paid > day+1 {
		t.Errorf("%d turns were paid for", paid)
	}
	w.has(w.otherMachine().run("status"), fmt.Sprintf("spent $%d.00", paid))
}

func TestAScanOfShortJobsLearnsWhatOthersHaveSpentSinceItBegan(t *testing.T) {
	w := on(t, "local").limit("daily_usd: 10")
	w.top["concurrency"] = "1"
	costs := func(usd string) string { return strings.Replace(plans, `{"goal"`, `{"cost_usd": `+usd+`, "goal"`, 1) }
	first, second := w.open("One"), w.open("Two")
	w.agent.does("plan", "hold; "+costs("1"))
	scan := w.start("scan")
	run := w.agent.held("plan", first.id, 1)
	w.agent.does("answer", `echo '{"text": "Yes.", "cost_usd": 9}'`)
	asked := w.open("Three")
	asked.say("[ASK] Is it possible?")
	w.otherMachine().run("answer", asked.id)

	w.agent.does("plan", costs("1"))
	run.release()
	scan.exits(0)
	first.shows("PLAN")
	second.shows("")
}

func TestAKilledRunIsCountedOnceByWhoeverTakesOver(t *testing.T) {
	w := on(t, "local").limit("lease: 3s")
	w.agent.does("forge", `echo '{"cost_usd": 6}'`, "hold", forges)
	k := w.approved()
	killed := w.start("scan")
	w.agent.held("forge", k.id, 2)
	killed.kill()
	other := w.otherMachine()
	trackertest.Eventually(w, "a takeover", func() bool { return strings.Contains(other.scan(), "[FORGED]") })
	k.shows("NOTE FORGED REVIEW")
	w.has(k.last("NOTE"), "estimate=6")

	// The first machine still has that cost in its state folder.
	k.say("[ASK] Why?")
	w.scan()
	w.has(w.run("explain", k.id), "4 agent runs", "an estimated $6.2")
	w.lacks(k.last("ANSWER"), "cost=6")
}

func TestRunsThatEndInErrorsReachTheTicketsLimit(t *testing.T) {
	w := on(t, "local").limit("ticket_usd: 20")
	w.dropState = true
	w.agent.does("forge", `echo '{"cost_usd": 13}'; exit 75`)
	k := w.approved()
	w.fails("scan")
	w.fails("scan")
	w.scan()
	w.has(k.shows("NOTE NOTE BLOCKED"), "limits.ticket_usd: 20", "$26.00")
	equal(w, "runs", w.agent.runs("forge"), 2)
}

func TestTokensOfUnknownPriceCountAsAnEstimate(t *testing.T) {
	w := on(t, "local").limit("daily_usd: 100, ticket_usd: 1000")
	w.top["concurrency"] = "1"
	w.dropState = true
	w.agent.does("plan", strings.Replace(plans, `{"goal"`, `{"tokens": 19000000, "goal"`, 1))
	first, second := w.open("One"), w.open("Two")
	w.scan()
	w.has(first.shows("PLAN"), "cost=unknown", "estimate=190")
	w.has(w.run("explain", first.id), "an estimated $190.00")
	w.has(w.scan(), "limits.daily_usd")
	second.shows("")

	w.set("agent", strings.Replace(w.agent.config(), "{", `{prices: {"*": {input: 0.1, output: 1}}, `, 1)).limit("daily_usd: 200")
	w.scan()
	w.has(second.shows("PLAN"), "estimate=1.9")
}

func TestLearnCountsAgainstTheDayOnEveryMachine(t *testing.T) {
	w := on(t, "local").limit("daily_usd: 5")
	w.dropState = true
	w.agent.does("learn", says(`{"cost_usd": 6}`))
	w.finished(lowercase)
	w.finished(lowercase)
	w.learn()
	k := w.open("Greet")
	planned := w.agent.runs("plan")
	w.has(w.scan(), "limits.daily_usd")
	k.shows("")

	w.finished("Another lesson.")
	w.finished("Another lesson.")
	w.learn()
	equal(w, "runs", w.agent.runs("plan")-planned+w.agent.runs("learn"), 1)
}

func TestAFullDiskHidesNoCost(t *testing.T) {
	w := on(t, "local")
	w.dropState = true
	// Nothing can be written under the state folder once it has become a file.
	w.agent.does("forge", "cd /; rm -rf "+w.stateDir()+"; : >"+w.stateDir()+`; echo '{"summary": "Done.", "cost_usd": 13}'`)
	k := w.approved()
	w.fails("scan")
	_, reports := k.reports()
	w.has(strings.Join(reports, "\n"), "cost=13")
}
