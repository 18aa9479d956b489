package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// These time the program on real Gitea, in the default sandbox, with an agent that answers at once.

func onGitea(b *testing.B, server *giteatest.Project) *world {
	return newWorld(b, server, server).sandboxed()
}

// manyFilesOn fills the repository.
func manyFilesOn(w *world, count int) {
	all := files{}
	for i := range count {
		all[fmt.Sprintf("src/%02d/%d.txt", i%100, i)] = strings.Repeat(fmt.Sprintln("line", i), 40)
	}
	w.push(trunk, trunk, all)
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}

// forgeStart waits for a ticket's forge and review, and returns when its agent began.
func (k ticket) forgeStart() time.Time {
	var info os.FileInfo
	// The service is left alone until then, since a bare push shares the machine with no such questions either.
	trackertest.Eventually(k, "the forge to start", func() bool {
		info, _ = os.Stat(k.agent.runFile("forge", k.id, 1, "prompt"))
		return info != nil
	})
	k.comesTo("FORGED REVIEW")
	return info.ModTime()
}

const samples = 15

func BenchmarkApprovalToAgent(b *testing.B) {
	w := onGitea(b, giteatest.New(b))
	manyFilesOn(w, 5000)
	w.forged()
	w.serve("@every 5s")
	var waits []time.Duration
	for _, slot := range rand.Perm(samples) {
		k := w.open("Greet")
		k.say(handPlan(k.id))
		// People approve at any moment of the schedule, so the samples are spread evenly over it.
		const period = 5 * time.Second
		time.Sleep(time.Until(time.Now().Truncate(period).Add(period + period*time.Duration(slot)/samples)))
		k.say("approve")
		approved := time.Now()
		waits = append(waits, k.forgeStart().Sub(approved))
	}
	b.ReportMetric(median(waits).Seconds(), "s-median")
}

func BenchmarkWebhookToAgent(b *testing.B) {
	server := giteatest.New(b)
	w := onGitea(b, server).set("webhook_secret_env", "HOOK_SECRET")
	w.env = append(w.env, "HOOK_SECRET=made-up-hook-secret")
	manyFilesOn(w, 5000)
	w.forged()
	hooks, err := url.Parse(w.serve(never).url + "/hooks/shop")
	must(b, err)
	var arrival atomic.Pointer[time.Time]
	server.SendHooks(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		if r.In.Header.Get("X-Gitea-Event") == "issue_comment" {
			arrival.CompareAndSwap(nil, new(time.Now()))
		}
		r.Out.URL = hooks
	}}, "made-up-hook-secret")

	bare := w.clone()
	var waits, pushes []time.Duration
	for i := range samples {
		k := w.open("Greet")
		k.say(handPlan(k.id))
		time.Sleep(time.Second) // Earlier deliveries and jobs must not be timed.
		lease := bare("commit-tree", "-m", fmt.Sprint(i), bare("mktree"))
		began := time.Now()
		bare("push", "--quiet", fmt.Sprintf("--force-with-lease=refs/bare/%d:", i), "origin", fmt.Sprintf("%s:refs/bare/%d", lease, i))
		pushes = append(pushes, time.Since(began))
		arrival.Store(nil)
		k.say("approve")
		waits = append(waits, k.forgeStart().Sub(*arrival.Load()))
	}
	b.ReportMetric(median(waits).Seconds(), "s-median")
	b.ReportMetric(float64(median(waits))/float64(median(pushes)), "x-lease-push")
}

func BenchmarkFiftyApprovals(b *testing.B) {
	const count, concurrency = 50, 4
	server := giteatest.New(b)
	var requests trackertest.Counter
	server.Intercept(requests.Wrap)
	w := onGitea(b, server)
	other := onGitea(b, giteatest.New(b))
	var tickets, others []ticket
	for range count {
		k := w.open("Greet")
		k.say("[PLAN] Greet the user.\n\n## Files\n- `" + k.file() + "`")
		k.say("approve")
		tickets = append(tickets, k)
		others = append(others, other.open("Greet"))
	}
	clones := make(chan func(...string) string, concurrency)
	for range concurrency {
		clones <- other.clone()
	}
	began := time.Now()
	var bare errgroup.Group
	for _, k := range others {
		run := <-clones
		bare.Go(func() error {
			defer func() { clones <- run }()
			return k.bareCalls(run)
		})
	}
	must(b, bare.Wait())
	bareTook := time.Since(began)

	requests.Take()
	began = time.Now()
	w.scan()
	took := time.Since(began)
	made := requests.Take()
	b.ReportMetric(float64(len(made))/count, "requests/ticket")
	b.ReportMetric(float64(countPushes(made))/count, "pushes/ticket")
	for _, k := range tickets {
		k.shows("FORGED REVIEW")
	}
	b.ReportMetric(took.Seconds(), "s")
	b.ReportMetric(float64(took)/float64(bareTook), "x-bare")
}

// bareCalls is the least that gives a reviewed draft: commit, push, pull request, its review and two comments.
func (k ticket) bareCalls(run func(...string) string) error {
	branch := "work-" + k.id
	host := k.forge.Host()
	desk := k.desk.Tracker()
	run("checkout", "--quiet", "-b", branch, "origin/"+trunk)
	must(k, os.WriteFile(filepath.Join(run("rev-parse", "--show-toplevel"), k.file()), []byte("hello\n"), 0o644))
	run("add", ".")
	run("commit", "--quiet", "-m", "Greet")
	run("push", "--quiet", "origin", branch)
	pull, err := host.OpenPull(k.Context(), tracker.Proposal{Title: "Greet", Body: "Closes #" + k.id, Branch: branch, Base: trunk})
	return cmp.Or(
		err,
		desk.Post(k.Context(), k.id, "Forged: "+pull.URL),
		host.(tracker.Reviews).PostReview(k.Context(), pull.ID, tracker.Review{Commit: pull.Head, Body: "Merge"}),
		desk.Post(k.Context(), k.id, "Merge"),
	)
}

func BenchmarkReviewComments(b *testing.B) {
	for _, count := range []int{5, 200} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			server := giteatest.New(b)
			var requests trackertest.Counter
			server.Intercept(requests.Wrap)
			w := onGitea(b, server).limit("runs: 1000")
			w.agent.does("forge", strings.Replace(tenLines, "10", "200", 1))
			k := w.forged()
			review := tracker.Review{Commit: k.pull().Head, Body: "Some things."}
			// The review's body is a comment too.
			for line := range count - 1 {
				review.Remarks = append(review.Remarks, tracker.Remark{Path: k.file(), Line: line + 1, Body: "Change this."})
			}
			must(b, server.Adapter(writer).PostReview(b.Context(), k.pull().ID, review))
			requests.Take()
			began := time.Now()
			said := w.run("address", k.id)
			b.ReportMetric(time.Since(began).Seconds()/float64(count), "s/comment")
			b.ReportMetric(float64(len(requests.Take()))/float64(count), "requests/comment")
			w.has(said, fmt.Sprint(count, " got a commit"))
		})
	}
}

// BenchmarkSealing compares a forge and its review in a network of their own, with a cache to mount for each command,
// against the same on the machine's network with no cache. Each scan also proves its sandbox, which serve does only once.
func BenchmarkSealing(b *testing.B) {
	const pairs, jobs = 21, 2
	newLocal := func(sandbox, setup string) *world {
		s := newService(b, "local")
		w := newWorld(b, s, s).sandboxed().set("sandbox", sandbox).set("setup", setup).set("gates", `[{run: "true"}]`)
		w.forged()
		return w
	}
	sealed := newLocal("{}", `': >>"$XDG_CACHE_HOME/built"'`)
	open := newLocal("{network: shared}", `":"`)
	forge := func(w *world) (took, cpu time.Duration) {
		k := w.approved()
		began := time.Now()
		scan := w.start("scan")
		scan.exits(0)
		took = time.Since(began)
		k.shows("FORGED REVIEW")
		return took, scan.cmd.ProcessState.UserTime() + scan.cmd.ProcessState.SystemTime()
	}
	var added, addedCPU []time.Duration
	for range pairs {
		took, cpu := forge(sealed)
		tookOpen, cpuOpen := forge(open)
		added = append(added, (took-tookOpen)/jobs)
		addedCPU = append(addedCPU, (cpu-cpuOpen)/jobs)
	}
	b.ReportMetric(median(added).Seconds()*1000, "ms-added/job")
	b.ReportMetric(median(addedCPU).Seconds()*1000, "cpu-ms-added/job")
}
