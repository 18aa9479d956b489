package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"threadsmith/internal/fake/githubtest"
	"threadsmith/internal/fake/localtest"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// projectStats is part of what stats prints as JSON.
type projectStats struct {
	States    map[string]int
	FirstTime share `json:"approved_first_time"`
	NoRepair  share `json:"merged_without_repair"`
	Cost      struct {
		USD       *float64 `json:"known_usd"`
		PerMerged *float64 `json:"per_merged_pr_usd"`
	}
	Failures []struct {
		Reason string
		Count  int
	}
}

type share struct{ Count, Of int }

func (w *world) stats() projectStats {
	w.Helper()
	return decode[struct{ Projects []projectStats }](w, "stats").Projects[0]
}

func TestStats(t *testing.T) {
	w := on(t, "local")
	w.has(w.run("stats"), "no ticket is enrolled")
	w.agent.does("review", objects, accepts)
	repaired := w.open("Greet")
	w.scan()
	repaired.say("[REJECT] Be warmer.")
	w.scan()
	repaired.say("approve")
	w.scan()
	repaired.merge()
	w.has(w.run("stats"), "Cost per merged PR     unknown; 1 left out", "Merged with no repair  0 of 1", "Approved first time    0 of 1")
	if cost := w.stats().Cost; cost.PerMerged != nil || *cost.USD != 0.25 {
		t.Errorf("the cost is %+v", cost)
	}

	w.agent.does("review", says(`{"summary": "It is sound.", "cost_usd": 0.5}`))
	w.forged().merge()
	w.agent.does("forge", "exit 3")
	w.approved()
	w.fails("scan")
	w.fails("scan")
	summary := w.stats()
	equal(w, "states", fmt.Sprint(summary.States), fmt.Sprint(map[string]int{"approved": 1, "done": 2}))
	equal(w, "approved first time", summary.FirstTime, share{Count: 2, Of: 3})
	equal(w, "merged with no repair", summary.NoRepair, share{Count: 1, Of: 2})
	equal(w, "cost per merged PR", *summary.Cost.PerMerged, 0.75)
	equal(w, "failures", summary.Failures[0].Count, 2)
	w.has(summary.Failures[0].Reason, "The forge job failed")
	equal(w, "with no cache", w.otherMachine().run("stats", "--json"), w.run("stats", "--json"))
}

// pastThread is the thread of a merged ticket. One in ten had its plan sent back, and one in five a review comment addressed.
func pastThread(n int, pull string) []githubtest.Said {
	const record = "\n\n**Next:** nothing.\n\n`threadsmith secs=40 cost=0.2`"
	bridge := func(body string) githubtest.Said { return githubtest.Said{By: trackertest.Bridge, Body: body} }
	plan := bridge(strings.Replace(handPlan("1"), "Greet the user.", strings.Repeat("Greet the user, and mean it. ", 30), 1) + record)
	thread := []githubtest.Said{plan}
	if n%10 == 0 {
		thread = append(thread, githubtest.Said{By: writer, Body: fmt.Sprintf("[REJECT] Keep module %d out of it.", n%200)}, plan)
	}
	thread = append(thread, githubtest.Said{By: writer, Body: "approve"},
		bridge(fmt.Sprintf("[FORGED] %s\n\n**Lessons**\n\n- %s\n- Ticket %d needed care.%s", pull, lowercase, n, record)),
		bridge("[REVIEW] Merge"+record))
	if n%5 == 0 {
		thread = append(thread, bridge("[NOTE] Read 1 review comment.\n\n`threadsmith commit=abcdef1 cost=0.1`"))
	}
	return append(thread, bridge("[METTA] Merged.\n\n`threadsmith key=metta`"))
}

func seedLocal(b *testing.B, count int) (w *world, requests func() int) {
	project := localtest.New(b)
	w = newWorld(b, project, project)
	first := project.TicketFile(w.open("Greet").id)
	opening, err := os.ReadFile(first)
	must(b, err)
	repo, err := project.Host().Repo(b.Context())
	must(b, err)
	for n := 1; n <= count; n++ {
		text := string(opening)
		for _, said := range pastThread(n, fmt.Sprint(repo.URL, "/pulls/", n)) {
			text += fmt.Sprintf("\n## @%s\n\n%s\n", project.Name(said.By), said.Body)
		}
		name := filepath.Join(filepath.Dir(first), fmt.Sprint(n, ".md"))
		must(b, os.WriteFile(name, []byte(text), 0o644))
		must(b, os.Chtimes(name, time.Time{}, time.Now().Add(-time.Hour)))
	}
	return w, func() int { return 0 }
}

func seedGitHub(b *testing.B, count int) (w *world, requests func() int) {
	server := githubtest.New(b)
	for n := 1; n <= count; n++ {
		draft := tracker.Draft{Title: "Greet", Labels: []string{"threadsmith"}}
		server.Seed(1, time.Duration(count-n+3600)*time.Second, draft, pastThread(n, fmt.Sprint(server.Page(), "/pull/", count+n))...)
	}
	return newWorld(b, server, server), func() int { return len(server.TakeRequests()) }
}

// BenchmarkArchive times stats, and a learn that finds nothing new, with no cache and with one.
func BenchmarkArchive(b *testing.B) {
	for kind, seed := range map[string]func(*testing.B, int) (*world, func() int){"local": seedLocal, "github": seedGitHub} {
		for _, count := range []int{100, 10_000} {
			b.Run(fmt.Sprint(kind, "/", count), func(b *testing.B) {
				w, requests := seed(b, count)
				// All of the tickets' costs fall within the last day.
				w.limit("daily_usd: 100000")
				w.agent.does("learn", says(`{}`))
				equal(w, "lessons", len(w.learn().Added), 1+min(count, 200)/10)
				equal(w, "merged", w.stats().NoRepair.Of, count)
				for _, command := range []string{"stats", "learn"} {
					for _, cache := range []string{"cold", "warm"} {
						b.Run(command+"/"+cache, func(b *testing.B) {
							var cpu time.Duration
							w.dropState = cache == "cold"
							requests()
							for b.Loop() {
								run := w.start(command)
								run.exits(0)
								cpu += run.cmd.ProcessState.UserTime() + run.cmd.ProcessState.SystemTime()
							}
							b.ReportMetric(float64(requests())/float64(b.N), "requests/op")
							b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms/op")
						})
					}
				}
				equal(w, "runs of the agent", w.agent.runs("learn"), 1)
			})
		}
	}
}
