package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/internal/fake/localtest"
	"threadsmith/tracker"
)

// planOf is a planner's answer with these files, each written as "change path".
func planOf(entries ...string) string {
	var listed []string
	for _, entry := range entries {
		change, path, _ := strings.Cut(entry, " ")
		listed = append(listed, fmt.Sprintf(`{"path": %q, "change": %q}`, path, change))
	}
	return says(`{"goal": "Greet.", "steps": ["Do it."], "files": [` + strings.Join(listed, ", ") + `],
		"acceptance": [{"text": "It greets."}]}`)
}

func manyFiles(count int) string {
	var entries []string
	for i := range count {
		entries = append(entries, fmt.Sprintf("add %d.txt", i))
	}
	return planOf(entries...)
}

func TestAnUngroundedPlanGoesBack(t *testing.T) {
	for fault, draft := range map[string]string{
		"listed to edit, but does not exist":   planOf("edit missing.go"),
		"listed to delete, but does not exist": planOf("delete lib/*.go"),
		"is to be added, but exists":           planOf("add README.md"),
		`no "acceptance" items`:                says(`{"goal": "Greet.", "files": [{"path": "a.txt", "change": "add"}]}`),
		"not a POSIX shell command": says(`{"goal": "Greet.", "files": [{"path": "a.txt", "change": "add"}],
			"acceptance": [{"text": "A.", "check": "echo 'open"}]}`),
		`split it into "parts"`: manyFiles(21),
		"in a cycle": says(`{"goal": "Greet.", "acceptance": [{"text": "A."}],
			"parts": [{"title": "A", "after": [1]}, {"title": "B", "after": [0]}]}`),
		"does not fit in one comment": says(`{"goal": "` + strings.Repeat("Long. ", 12_000) + `",
			"files": [{"path": "a.txt", "change": "add"}], "acceptance": [{"text": "A."}]}`),
	} {
		t.Run(fault, func(t *testing.T) {
			w := on(t, "local")
			w.agent.does("plan", "if [ $THREADSMITH_TICKET = 1 ] && [ $n = 2 ]; then\n"+plans+"\nelse\n"+draft+"\nfi")
			corrected := w.open("Greet")
			stubborn := w.open("Greet")
			w.fails("scan")
			corrected.shows("PLAN")
			w.has(w.agent.prompt("plan", corrected.id, 2), fault)
			w.has(stubborn.shows("FAILED"), fault)
		})
	}
}

func TestAPlannersChecksWaitForTheApproval(t *testing.T) {
	w := on(t, "local")
	w.agent.does("plan", says(`{"goal": "Greet.", "files": [{"path": "greeting-1.txt", "change": "add"}],
		"acceptance": [{"text": "A.", "check": "echo CHECK-RAN-$((1 + 1))"}]}`))
	k := w.open("Greet")
	w.scan()
	w.lacks(w.run("logs", k.id), "CHECK-RAN-2")
	k.say("approve")
	w.scan()
	w.has(w.run("logs", k.id), "CHECK-RAN-2")
}

func TestALargerPlanIsCritiquedOnce(t *testing.T) {
	w := on(t, "local")
	w.agent.does("plan", manyFiles(6), manyFiles(7)).does("critique", says(`{"problems": ["A caller is missed."]}`))
	k := w.open("Greet")
	w.scan()
	w.has(k.shows("PLAN"), "6.txt", "Size: 7 files", "second agent raised 1 problem")
	w.has(w.agent.prompt("critique", k.id, 1), "5.txt")
	w.has(w.agent.prompt("plan", k.id, 2), "A caller is missed.")
	equal(w, "critiques", w.agent.runs("critique"), 1)
}

func TestAPlanShowsItsOutlook(t *testing.T) {
	w := on(t, "local")
	first := w.open("Greet", "bug")
	w.scan()
	w.has(first.shows("PLAN"), "no earlier forge")
	w.has(w.agent.prompt("plan", first.id, 1), "a test that reproduces it")
	first.say("approve")
	w.scan()

	w.agent.does("plan", planOf("add greeting-1.txt", "add b.txt"))
	second := w.open("Greet again")
	w.scan()
	w.has(second.shows("PLAN"), "Size: 2 files", `about \$0.50`, "same files as #1")
}

func TestAStalePlanIsNotForged(t *testing.T) {
	w := on(t, "local")
	k := w.open("Greet")
	w.scan()
	w.push(trunk, trunk, files{k.file(): "somebody was first"})
	k.say("approve")
	w.scan()
	w.has(k.shows("PLAN QUESTION"), "does not fit the code", k.file())
	equal(w, "forges", w.agent.runs("forge"), 0)
	k.say("Yes.")
	w.scan()
	w.has(k.shows("PLAN QUESTION PLAN"), "edit `"+k.file())
}

func TestASkeletonIsPlannedBuiltAndReviewed(t *testing.T) {
	w := on(t, "local")
	w.agent.does("plan", plans, strings.Replace(plans, `{"goal"`, `{"skeleton": "func Greet(name string) string", "goal"`, 1))
	k := w.open("Greet")
	k.say("[SKELETON]")
	w.scan()
	w.has(k.shows("SKELETON"), "[SKELETON v1]")
	k.say("approve")
	w.scan()
	w.has(w.agent.prompt("forge", k.id, 1), "func Greet(name string)")
	w.has(w.agent.prompt("review", k.id, 1), "func Greet(name string)")
}

func TestResearch(t *testing.T) {
	w := on(t, "local")
	k := ticket{w, w.desk.Open(writer, tracker.Draft{Title: "Which queue?"})}
	k.say("[RESEARCH]")
	w.scan()
	k.shows("ANSWER")
	w.has(w.agent.prompt("answer", k.id, 1), "Which queue?", "Facts", "Options", "Recommendation", "Risks", "Suggested next ticket")
}

func TestALongThreadFitsTheBudget(t *testing.T) {
	t.Parallel()
	server := localtest.New(t)
	w := newWorld(t, server, server).limit("context: 50000")
	k := w.open("Greet")
	k.say("[PLAN] THE-OLD-PLAN")
	k.say("[REJECT] THE-DECISION")
	var talk strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&talk, "\n## @writer\n\nRemark %d. %s\n", i, strings.Repeat("Talk. ", 50))
	}
	talk.WriteString("\n## @writer\n\n" + strings.Repeat("A pasted log. ", 5000) + "\n")
	text, err := os.ReadFile(server.TicketFile(k.id))
	must(w, err)
	must(w, os.WriteFile(server.TicketFile(k.id), append(text, talk.String()...), 0o644))
	w.has(w.scan(), "left out of the prompt")
	w.has(k.shows("PLAN"), "For length, the planner did not read")
	prompt := w.agent.prompt("plan", k.id, 1)
	w.has(prompt, "THE-OLD-PLAN", "THE-DECISION", "Remark 1999.", "Say hello.", "Left out for length")
	if len(prompt) > 50000 {
		t.Fatalf("the prompt has %d bytes", len(prompt))
	}
}

func TestYoloApprovesOnlyWhatIsSafe(t *testing.T) {
	w := on(t, "github").set("autonomy", "yolo").set("scope", "{locks: [migrations/**]}")
	risky := []string{
		planOf("delete README.md"),
		planOf("add .github/workflows/a.yml"),
		planOf("add migrations/1.sql"),
		planOf("edit *.md"),
		manyFiles(6),
	}
	script := "case $THREADSMITH_TICKET in\n"
	var held []ticket
	for _, draft := range risky {
		held = append(held, w.open("Risky"))
		script += held[len(held)-1].id + ")\n" + draft + "\n;;\n"
	}
	w.agent.does("plan", script+"*)\n"+plans+"\n;;\nesac")
	byStranger := ticket{w, w.desk.Open(stranger, tracker.Draft{Title: "Greet"})}
	w.desk.Label(byStranger.id, "threadsmith")
	safe := w.open("Greet")
	w.scan()
	safe.shows("PLAN FORGED REVIEW")
	w.has(safe.last("PLAN"), "auto=1", "Approved by threadsmith:")
	for _, k := range append(held, byStranger) {
		w.lacks(k.shows("PLAN"), "auto=1")
	}
}

func TestYoloHoldsTheWorkToItsWord(t *testing.T) {
	for name, c := range map[string]struct{ plan, forge, stray string }{
		"a deletion": {planOf("edit README.md"), "rm README.md", "README.md"},
		"a folder":   {planOf("add pkg"), "mkdir pkg; touch pkg/a pkg/b", "pkg/b"},
	} {
		t.Run(name, func(t *testing.T) {
			w := on(t, "local").set("autonomy", "yolo")
			w.agent.does("plan", c.plan).does("forge", c.forge+"; "+summary).does("repair", summary)
			k := w.open("Greet")
			w.scan()
			w.has(k.shows("PLAN PLAN"), "the work also needs", c.stray)
			equal(w, "state", w.explain(k.id).State, "planned")
			equal(w, "branches", w.branches(), "")
			k.say("[REJECT] Let me see it first.")
			w.has(w.run("handoff", k.id), "Say hello.", "sent back: Let me see it first.")
			w.scan()
			w.lacks(k.shows("PLAN PLAN PLAN"), "auto=1")
		})
	}
}

func TestALockStaysWithItsPullRequest(t *testing.T) {
	w := on(t, "local").set("scope", `{locks: ["greeting-*", go.sum]}`)
	first := w.forged()
	second := w.approved()
	first.say("[PLAN] Something else.\n\n## Files\n- other.txt")
	w.scan()
	w.has(w.explain(second.id).Why, "ticket 1 holds the lock")

	w.forge.ClosePull(first.pull().ID)
	w.agent.does("forge", "echo x >go.sum; "+forges)
	w.scan()
	w.has(second.shows("PLAN"), "the work also needs `go.sum`")
}

func TestAGlobCountsItsFiles(t *testing.T) {
	w := on(t, "local")
	w.push(trunk, trunk, files{"src/1": "", "src/2": "", "src/3": "", "src/4": "", "src/5": ""})
	w.agent.does("plan", planOf("edit src/**", " new.txt")).does("critique", "exit 1")
	k := w.open("Greet")
	w.scan()
	w.has(k.shows("PLAN"), "Size: 6 files", "add `new.txt`", "Not checked by a second agent")
}

func TestARetryStartsFromTheHandoff(t *testing.T) {
	w := on(t, "local")
	w.agent.does("forge", "echo FIRST-TROUBLE >&2; exit 1", forges)
	k := w.approved()
	w.fails("scan")
	w.scan()
	w.has(w.agent.prompt("forge", k.id, 2), "An earlier try ended", "FIRST-TROUBLE")
}

// approvedInThreeParts has the first ticket planned as parts that are listed out of order.
func (w *world) approvedInThreeParts() ticket {
	w.Helper()
	split := says(`{"goal": "THE-WHOLE-GOAL", "acceptance": [{"text": "All greet."}], "parts": [
		{"title": "Last", "body": "Third.", "after": [1, 2]},
		{"title": "First", "body": "First."},
		{"title": "Middle", "body": "Second.", "after": [1]}]}`)
	w.agent.does("plan", "if [ $THREADSMITH_TICKET = 1 ]; then\n"+split+"\nelse\n"+plans+"\nfi")
	parent := w.open("Greet everyone")
	w.scan()
	parent.say("[APPROVE] THE-PARENTS-NOTE")
	return parent
}

func TestAnInterruptedSplitMakesEachPartOnce(t *testing.T) {
	t.Parallel()
	server := giteatest.NewLean(t)
	var created atomic.Int32
	secondMade := make(chan struct{})
	killed := make(chan struct{})
	server.Intercept(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/issues") || created.Add(1) != 2 {
				next.ServeHTTP(out, r)
				return
			}
			next.ServeHTTP(httptest.NewRecorder(), r)
			close(secondMade)
			<-killed
		})
	})
	w := newWorld(t, server, server)
	parent := w.approvedInThreeParts()
	scan := w.start("scan")
	<-secondMade
	scan.kill()
	close(killed)
	w.scan()
	w.has(parent.shows("PLAN SPLIT"), "#2 First", "#3 Middle, after #2", "#4 Last, after #2, #3")
	equal(w, "tickets made", created.Load(), 3)
	ticket{w, "2"}.shows("NOTE PLAN")
	ticket{w, "3"}.shows("NOTE")
	ticket{w, "4"}.shows("NOTE")
}

func TestThreePartsMergeInOrder(t *testing.T) {
	w := on(t, "local")
	parent := w.approvedInThreeParts()
	w.scan()
	parts := []ticket{{w, "2"}, {w, "3"}, {w, "4"}}
	for i, part := range parts {
		part.shows("NOTE PLAN")
		for _, later := range parts[i+1:] {
			later.shows("NOTE")
		}
		parent.shows("PLAN SPLIT")
		part.say("approve")
		w.scan()
		w.forge.Squash(part.pull().ID)
		w.scan()
		part.shows("NOTE PLAN FORGED REVIEW METTA")
	}
	parent.shows("PLAN SPLIT METTA")
	lastPrompt := w.agent.prompt("plan", "4", 1)
	w.has(lastPrompt, "THE-WHOLE-GOAL", "THE-PARENTS-NOTE", "Third.", "the handoff of an earlier part", "greeting-3.txt")
}

func TestDependenciesThatCannotFinishAreReported(t *testing.T) {
	w := on(t, "local")
	a := w.open("A")
	b := w.open("B")
	cancelled := w.open("C")
	waiting := w.open("D")
	lost := w.open("E")
	a.say("[AFTER: " + b.id + "]")
	b.say("[AFTER: #" + a.id + "]")
	cancelled.say("[CANCEL]")
	waiting.say("[AFTER: " + cancelled.id + "]")
	closed := w.open("F")
	w.desk.Close(closed.id)
	lost.say("[AFTER: 99, " + closed.id + "]")
	w.scan()
	w.scan()
	w.has(a.shows("NOTE"), "#1 → #2 → #1")
	w.has(waiting.shows("NOTE"), "was cancelled")
	w.has(lost.shows("NOTE"), "does not exist", "closed with nothing merged")
	equal(w, "runs", w.agent.runs("*"), 0)
	b.say("[AFTER]")
	w.scan()
	b.shows("NOTE PLAN")
	a.shows("NOTE")
}

func TestLockedPathsGoOneAtATime(t *testing.T) {
	w := on(t, "github").set("scope", `{locks: ["greeting-*"]}`)
	w.agent.does("forge", "[ $THREADSMITH_TICKET = 1 ] && hold; "+forges)
	first := w.approved()
	second := w.approved()
	scan := w.start("scan")
	run := w.agent.held("forge", first.id, 1)
	other := w.otherMachine()
	other.scan()
	other.fails("forge", second.id)
	w.has(other.explain(second.id).Why, "ticket 1 holds the lock")
	run.release()
	scan.exits(0)
	other.scan()
	second.shows("")
	w.has(w.explain(second.id).Why, "ticket 1 holds the lock")

	w.forge.Squash(first.pull().ID)
	w.scan()
	second.shows("FORGED REVIEW")
}
