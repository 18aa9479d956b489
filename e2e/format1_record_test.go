package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/fake/polledtest"
	"threadsmith/tracker"
)

var recordTo = flag.String("record", "", "a new folder, in which to record what the program in "+programVariable+" writes and prints")

// TestRecord made testdata/format1. It stays to show how each thread came about, and to record later formats.
func TestRecord(t *testing.T) {
	if *recordTo == "" {
		t.Skip("it runs only with -record")
	}
	if os.Getenv(programVariable) == "" {
		t.Fatalf("set %s to the released program", programVariable)
	}
	must(t, os.Mkdir(*recordTo, 0o755))
	for _, kind := range append([]string{"gitea"}, frozenTrackers...) {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			r := recorder{world: newFrozenWorld(t, kind), folder: filepath.Join(*recordTo, kind), ids: map[string]string{}}
			r.finishedTickets()
			r.lessonsAndPlaybook()
			r.restingTickets()
			r.ticketsWithWorkDue()
			if kind == "gitea" {
				r.saveThreads()
			} else {
				r.saveProject()
			}
		})
	}
	for _, kind := range []string{"local", "gitea"} {
		t.Run("init-"+kind, func(t *testing.T) {
			n := newNewcomer(on(t, kind))
			n.install("claude", "exit 1")
			if kind == "local" {
				n.inClone("remote", "remove", "origin")
			}
			n.types(0, "init")
			r := recorder{world: n.world, folder: filepath.Join(*recordTo, "configs")}
			r.save("init-"+kind+".yaml", n.file(config.DefaultFile))
		})
	}
}

// recorder takes one ticket to each state, and saves the project.
type recorder struct {
	*world
	folder string
	// ids maps each ticket's title, which names its state, to its id.
	ids map[string]string
}

// Words such as THE-GOAL are how the test tells what people and agents said from the program's own wording.
const (
	fullPlan = `echo '{"goal": "Greet *THE-USER* in <file> & [more].", "steps": ["Write THE-STEP."],
		"avoid": ["THE-PITFALL of é|_x_"],
		"files": [{"path": "greeting-'$THREADSMITH_TICKET'.txt", "change": "add"}], "cost_usd": 0.125,
		"acceptance": [{"text": "It passes THE-ITEM.", "check": "grep -q hello greeting-'$THREADSMITH_TICKET'.txt"},
			{"text": "THE-LOOK"}]}'`
	twoFindings = `echo '{"summary": "THE-VERDICT", "cost_usd": 0.5, "findings": [
		{"axis": "correctness", "severity": "high", "path": "greeting-'$THREADSMITH_TICKET'.txt", "line": 1, "text": "a_b*THE-FINDING*<c>"},
		{"axis": "security", "severity": "critical", "text": "THE-UNLOCATED"}, {"axis": "style", "severity": "low", "text": "THE-NIT"}]}'`
	twoParts = `{"goal": "THE-WHOLE", "acceptance": [{"text": "ALL-GREET"}],
		"parts": [{"title": "part-first", "body": "FIRST-PART"}, {"title": "part-second", "body": "SECOND-PART", "after": [0]}]}`
	writesUntidily = `echo hello untidy >greeting-$THREADSMITH_TICKET.txt; `
)

// opened also restores the usual agent, so that no ticket's scripts carry over to the next.
func (r recorder) opened(title string) ticket {
	r.agent.does("plan", fullPlan).does("forge", forges).does("repair", writes+summary)
	r.agent.does("review", says(`{"summary": "THE-VERDICT", "cost_usd": 0.5}`))
	k := r.open(title)
	r.ids[title] = k.id
	return k
}

func (r recorder) planned(title string) ticket {
	k := r.opened(title)
	r.run("plan", k.id)
	return k
}

func (r recorder) approved(title string) ticket {
	k := r.planned(title)
	k.say("[APPROVE] THE-NOTE")
	return k
}

func (r recorder) forged(title string) ticket {
	k := r.approved(title)
	r.run("forge", k.id)
	return k
}

func (r recorder) finishedTickets() {
	k := r.approved("done")
	r.agent.does("forge", teaches("Keep TWICE-SEEN greetings in lowercase."))
	r.scan()
	k.remark(writer, 1, "End with THE-REMARK.")
	r.scan()
	k.merge()

	k = r.planned("done-after-repair")
	k.say("[REJECT] Mind THE-UNWANTED advice.")
	r.scan()
	k.say("[REJECT] Mind THE-RETIRED advice.")
	r.scan()
	k.say("approve")
	r.agent.does("forge", teaches("Keep TWICE-SEEN greetings in lowercase.")).does("review", twoFindings, accepts)
	r.scan()
	k.merge()
}

func (r recorder) lessonsAndPlaybook() {
	r.agent.does("learn", says(`{}`))
	pull, file := r.proposed(r.learn())
	r.save("lessons-as-proposed.md", file+"\n")
	var kept, retired string
	for line := range strings.Lines(file + "\n") {
		switch {
		case strings.Contains(line, "THE-UNWANTED"):
		case strings.Contains(line, "THE-RETIRED"):
			retired = line
		default:
			kept += strings.Replace(line, "Keep TWICE-SEEN greetings in lowercase.", "Write THE-REWORDED greeting in small letters.", 1)
		}
	}
	edited := kept + "\n## Ours\n\nSome prose.\n\n- Obey THE-RULE. (strategic; rule; tickets: #1, #2, #3)\n" +
		"- Run THE-GENERATOR. (tactical; paths: `api/**`)\n* Follow THE-PLAIN line,\n  which is wrapped.\n- ~~THE-STRUCK advice.~~\n" +
		"\n## Retired\n\n" + retired
	r.push(pull.Branch, pull.Branch, files{lessonsFile: edited})
	r.forge.Squash(pull.ID)
	r.push(trunk, trunk, files{
		".threadsmith/prompts/forge.md": "THE-ADDITION\n",
		".threadsmith/playbooks/greeting.md": "# Greeting\n\nWhen: a ticket asks for THE-OCCASION.\n\n## Parts\n\n" +
			"1. Choose THE-WORDS\n\n   Start from the nearest greeting.\n   - It is intact: `test -s README.md`\n" +
			"2. Tell THE-TRANSLATORS\n   - They know\n     ```sh\n     test -d .\n     ```\n\n## Acceptance\n\n- It is in THE-CHANGELOG.\n",
	})
}

// restingTickets are those that a scan leaves as they are.
func (r recorder) restingTickets() {
	k := ticket{r.world, r.desk.Open(writer, tracker.Draft{Title: "idle", Description: "Say hello."})}
	r.ids["idle"] = k.id
	k.say("[ASK] Where does THE-QUESTION go?")
	r.scan()

	r.opened("asking")
	r.agent.does("plan", says(`{"question": "In WHICH-LANGUAGE?"}`))
	r.scan()

	k = r.planned("planned")
	r.desk.Comment(stranger, k.id, "approve")
	k.say("I think we should [APPROVE] this.")
	r.planned("redrafted").say("[REJECT] Shorter, for THE-REASON.")
	r.planned("rejected").say("[REJECT]")
	r.opened("from-playbook").say("[PLAYBOOK: greeting]")
	r.approved("paused").say("[PAUSE]")
	r.approved("cancelled").say("[CANCEL]")
	r.opened("after").say("[AFTER: " + k.id + "] [URGENT]")
	k = r.opened("edited-after-approval")
	plan := k.say(handPlan(k.id))
	k.say("approve")
	r.desk.Edit(k.id, plan, handPlan(k.id)+"\n\nAnd more.")
	r.scan()

	r.opened("skeleton").say("[SKELETON]")
	r.agent.does("plan", strings.Replace(fullPlan, `{"goal"`, `{"skeleton": "func Greet() string // THE-SKELETON", "goal"`, 1))
	r.scan()

	r.forged("reviewed-merge")
	k = r.forged("addressed")
	r.scan()
	k.remark(writer, 1, "Change THE-LINE.")
	r.forge.ClosePull(r.forged("closed-unmerged").pull().ID)
	r.scan()

	r.forged("reviewed-refuse")
	r.agent.does("review", says(`{"refuse": "It belongs in THE-TEMPLATE."}`))
	r.scan()

	r.planned("blocked").say("[BASE: release/1.2] [APPROVE]")
	r.fails("scan")

	for _, title := range []string{"lock-holder", "lock-waiter"} {
		k = r.opened(title)
		k.say("[PLAN] Share.\n\n## Files\n- `locked.txt`")
		k.say("approve")
		r.agent.does("forge", "echo x >locked.txt; "+summary)
		r.scan()
	}

	k = r.opened("split")
	r.agent.does("plan", says(twoParts))
	r.scan()
	k.say("approve")
	r.agent.does("plan", fullPlan)
	r.scan()
	for _, row := range decode[struct{ Tickets []struct{ ID, Title string } }](r.world, "status").Tickets {
		r.ids[row.Title] = row.ID
	}
}

// ticketsWithWorkDue come last, and are moved one stage at a time, because a scan would take them further.
func (r recorder) ticketsWithWorkDue() {
	r.opened("planning")
	r.approved("approved")
	r.forged("forged")

	k := r.opened("yolo")
	r.set("autonomy", "yolo").run("plan", k.id)
	r.set("autonomy", "on")

	for _, title := range []string{"reviewed-hold", "repaired"} {
		k = r.approved(title)
		r.agent.does("forge", `echo goodbye >greeting-$THREADSMITH_TICKET.txt; `+summary)
		r.agent.does("repair", summary).does("review", twoFindings)
		r.run("forge", k.id)
		r.run("review", k.id)
	}
	r.agent.does("repair", teaches("Read THE-FINDINGS."))
	r.run("repair", k.id)

	k = r.approved("failed")
	r.agent.does("forge", writesUntidily+says(`{"summary": "Tried.", "lessons": ["Mind THE-TIDINESS."]}`)).does("repair", summary)
	r.fails("forge", k.id)

	if r.forge.Config().Kind == "gitea" {
		k = r.forged("reviewed-hold-by-ci")
		r.forge.ReportCheck(k.pull().Head, "build", tracker.CheckFailed, "THE-LINKER")
		r.run("review", k.id)
	}

	// A deleted comment leaves no trace, so this is what a crash before the report leaves.
	k = r.forged("never-reported")
	comments := k.read().Comments
	r.desk.Delete(k.id, comments[len(comments)-1].ID)
}

func (r recorder) saveThreads() {
	var results []frozenResult
	for _, title := range slices.Sorted(maps.Keys(r.ids)) {
		r.set("autonomy", "on")
		if title == "yolo" {
			r.set("autonomy", "yolo")
		}
		r.save(title+".json", r.run("explain", "--thread", r.ids[title]))
		printed := decode[any](r.world, "replay", filepath.Join(r.folder, title+".json"))
		results = append(results, frozenResult{Args: []string{"replay", title + ".json"}, Printed: printed})
	}
	r.saveJSON("results.json", frozenResults{Tickets: r.ids, Results: results})
}

func (r recorder) saveProject() {
	r.save("repository.fast-export", r.git("fast-export", "--branches")+"\n")
	r.saveFolder("pulls", filepath.Join(r.forge.Remote(), "threadsmith", "pulls"))
	if jira := jiraOf(r.world); jira != nil {
		var tickets []*polledtest.Ticket
		jira.Do(func() { tickets = jira.Tickets })
		r.saveJSON("tickets.json", storedInJira(tickets))
	} else {
		r.saveFolder("tickets", r.desk.Config().Path)
	}

	// The results come from a project that was restored from the saved files, as they will in the test.
	restored := restore(r.TB, r.folder)
	results := []frozenResult{{Args: []string{"status"}}, {Args: []string{"stats"}}}
	for _, title := range []string{"idle", "planned", "edited-after-approval"} {
		results = append(results, frozenResult{Args: []string{"explain", r.ids[title]}})
	}
	results = append(results, frozenResult{Args: []string{"explain", r.ids["yolo"]}, Autonomy: "yolo"})
	for _, title := range slices.Sorted(maps.Keys(r.ids)) {
		results = append(results, frozenResult{Args: []string{"handoff", r.ids[title]}})
	}
	for i, result := range results {
		results[i].Printed = printedFor(restored, result)
	}
	r.saveJSON("results.json", frozenResults{Tickets: r.ids, Results: results})
	r.save("skill-of-lessons.md", exportSkill(restored))
	r.save("skill-of-playbook.md", exportSkill(restored, "--playbook", "greeting"))
}

func storedInJira(tickets []*polledtest.Ticket) (stored []jiraTicket) {
	for _, t := range tickets {
		saved := jiraTicket{t.Title, t.Description, t.Author.Login, t.Status, t.Labels, t.Links, t.Updated.UTC(), nil}
		for _, c := range t.Comments {
			if !c.Deleted {
				saved.Comments = append(saved.Comments, jiraComment{c.Number, c.Author.Login, c.Created.UTC(), c.Edited.UTC(), c.Body})
			}
		}
		stored = append(stored, saved)
	}
	return stored
}

func (r recorder) saveFolder(name, from string) {
	paths, err := filepath.Glob(filepath.Join(from, "*.md"))
	must(r, err)
	for _, path := range paths {
		r.save(filepath.Join(name, filepath.Base(path)), readFile(r, path))
	}
}

func (r recorder) saveJSON(name string, value any) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	must(r, encoder.Encode(value))
	r.save(name, text.String())
}

// save refuses text that tells of this machine.
func (r recorder) save(name, text string) {
	r.Helper()
	r.lacks(text, filepath.Clean(os.TempDir())+"/")
	if r.desk.Config().Kind != config.Local {
		r.lacks(text, r.token())
	}
	path := filepath.Join(r.folder, name)
	must(r, os.MkdirAll(filepath.Dir(path), 0o755))
	must(r, os.WriteFile(path, []byte(text), 0o644))
}
