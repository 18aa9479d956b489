package e2e

import (
	"strings"
	"testing"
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
