package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/internal/fake/githubtest"
	"threadsmith/markers"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// waitingPlan is a plan of the usual length, as the bridge posts it.
func waitingPlan(b *testing.B) string {
	const step = "In `cart/discount.go`, compare the code's last day with today and return `ErrExpired` once it has passed."
	report := markers.Plan{
		Goal:  "Expired discount codes are refused at the checkout.",
		Steps: slices.Repeat([]string{step}, 6),
		Files: []markers.File{
			{Path: "cart/discount.go", Change: "edit"},
			{Path: "cart/discount_test.go", Change: "edit"},
			{Path: "docs/codes.md", Change: "add"},
		},
		Acceptance: []markers.Acceptance{{Text: "An expired code is refused.", Check: "go test ./cart"}},
	}.Report(1)
	report.Next = "comment `approve`."
	report.Record = markers.Record{Key: "plan-0", Usage: markers.Usage{Runs: 1, Tokens: 90_000}}
	body, err := report.Render(tracker.Traits{Fits: tracker.UpTo(65535)})
	must(b, err)
	return body
}

var waitingDraft = tracker.Draft{
	Title:       "Expired codes still work",
	Description: strings.Repeat("Steps to see it. ", 20),
	Labels:      []string{"threadsmith", "threadsmith:planned"},
}

// measureScans reports a cold scan, an idle one, and the memory of an idle server.
func measureScans(b *testing.B, w *world, requests func() int) {
	for _, kind := range []string{"cold", "", "idle"} {
		requests()
		began := time.Now()
		scan := w.start("scan")
		w.has(scan.exits(0), "Nothing to do")
		if kind != "" {
			b.ReportMetric(time.Since(began).Seconds(), kind+"-s")
			b.ReportMetric(float64(requests()), kind+"-requests")
			b.ReportMetric(float64(scan.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, kind+"-MB")
		}
	}
	w.dropState = true
	s := w.serve(often)
	for scans := 1; scans <= 20; {
		time.Sleep(time.Second)
		_, metrics := s.get("/metrics")
		scans, _ = strconv.Atoi(regexp.MustCompile(`scans_total\S* (\d+)`).FindStringSubmatch(metrics)[1])
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
	must(b, err)
	for field, unit := range map[string]string{"VmRSS": "serve-MB", "RssAnon": "serve-own-MB"} {
		size, _ := strconv.Atoi(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]))
		b.ReportMetric(float64(size)/1024, unit)
	}
	equal(w, "agent runs", w.agent.runs("*"), 0)
}

func counting(b *testing.B, server *giteatest.Project) (*world, func() int) {
	var requests trackertest.Counter
	server.Intercept(requests.Wrap)
	return newWorld(b, server, server), func() int { return len(requests.Take()) }
}

func BenchmarkWaitingTickets(b *testing.B) {
	for _, count := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint("gitea-", count), func(b *testing.B) {
			thread := []giteatest.Said{{Who: writer, Body: "[START]"}, {Who: trackertest.Bridge, Body: waitingPlan(b)}}
			seed := giteatest.Seed{Draft: waitingDraft, Thread: thread}
			w, requests := counting(b, giteatest.Seeded(b, slices.Repeat([]giteatest.Seed{seed}, count)))
			measureScans(b, w, requests)
		})
	}
	b.Run("github-10000", func(b *testing.B) {
		server := githubtest.New(b)
		talk := githubtest.Said{By: stranger, Body: "We see this too."}
		thread := []githubtest.Said{{By: writer, Body: "[START]"}, {By: trackertest.Bridge, Body: waitingPlan(b)}, talk, talk, talk}
		server.Seed(10_000, time.Hour, waitingDraft, thread...)
		measureScans(b, newWorld(b, server, server), func() int { return len(server.TakeRequests()) })
	})
}

func BenchmarkOpenPullRequests(b *testing.B) {
	const count = 200
	approved := giteatest.Seed{
		Draft:  tracker.Draft{Title: "Greet", Labels: []string{"threadsmith"}},
		Thread: []giteatest.Said{{Who: writer, Body: "[PLAN] Greet."}, {Who: writer, Body: "approve"}},
	}
	seeds := slices.Repeat([]giteatest.Seed{approved}, count)
	for i := range count {
		seeds = append(seeds, giteatest.Seed{Draft: tracker.Draft{Title: "Greet"}, Branch: fmt.Sprint("work-", i)})
	}
	server := giteatest.Seeded(b, seeds)
	for i := 1; i <= count; i++ {
		pull, err := server.Host().Pull(b.Context(), fmt.Sprint(count+i))
		must(b, err)
		server.ReportCheck(pull.Head, "build", tracker.CheckPassed, "")
		server.Comment(ciBot, fmt.Sprint(i), "[FORGED] "+pull.URL)
		server.Comment(ciBot, fmt.Sprint(i), "[REVIEW] Merge\n\n`threadsmith commit="+pull.Head+"`")
	}
	time.Sleep(3 * time.Second) // Gitea's times are whole seconds, so the newest are read twice.
	w, requests := counting(b, server)
	measureScans(b, w, requests)
}

// BenchmarkOneChange measures what one small change costs among 10,000 tickets.
func BenchmarkOneChange(b *testing.B) {
	const count = 10_000
	b.Run("gitea-deletion", func(b *testing.B) {
		thread := []giteatest.Said{{Who: trackertest.Bridge, Body: waitingPlan(b)}, {Who: stranger, Body: "We see this too."}}
		server := giteatest.Seeded(b, slices.Repeat([]giteatest.Seed{{Draft: waitingDraft, Thread: thread}}, count))
		w, requests := counting(b, server)
		w.scan()
		server.Delete("3333", ticket{w, "3333"}.read().Comments[1].ID)
		requests()
		w.scan()
		b.ReportMetric(float64(requests()), "requests")
	})
	b.Run("local-edit", func(b *testing.B) {
		k := localPlans(b, count, waitingDraft.Labels...)
		for _, kind := range []string{"cold", "edit"} {
			b.ReportMetric(k.cpuOf("status").Seconds(), kind+"-cpu-s")
			k.say("Hello.")
		}
	})
}

// localPlans makes a local project in which every ticket has a plan that waits, and returns the first.
func localPlans(b *testing.B, count int, labels ...string) ticket {
	local := newService(b, "local")
	k := newWorld(b, local, local).open(waitingDraft.Title, labels...)
	must(b, local.Tracker().Post(b.Context(), k.id, waitingPlan(b)))
	first := k.read().URL
	text, err := os.ReadFile(first)
	must(b, err)
	for id := 2; id <= count; id++ {
		file := filepath.Join(filepath.Dir(first), fmt.Sprint(id, ".md"))
		must(b, cmp.Or(os.WriteFile(file, text, 0o600), os.Chtimes(file, time.Time{}, time.Now().Add(-time.Hour))))
	}
	return k
}

// cpuOf runs a command, and returns the time that it and its children had on a processor.
func (w *world) cpuOf(args ...string) time.Duration {
	p := w.start(args...)
	p.exits(0)
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
}

// BenchmarkDueTickets has every ticket wear a stale label. That is the cheapest of turns, so the queue's own cost shows most.
func BenchmarkDueTickets(b *testing.B) {
	const count = 1000
	scan := func(count int) time.Duration {
		k := localPlans(b, count, "threadsmith:planning")
		took := k.cpuOf("scan")
		k.has(strings.Join(k.read().Labels, " "), "threadsmith:planned")
		return took
	}
	few, many := scan(count), scan(4*count)
	b.ReportMetric(few.Seconds(), "cpu-s-1000")
	b.ReportMetric(float64(many)/float64(few), "x-for-4x")
}
