package e2e

import (
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/internal/fake/githubtest"
	"threadsmith/internal/lists"
	"threadsmith/tracker/trackertest"
)

// server is a running serve.
type server struct {
	*process
	url string
}

// listening finds an address in the log.
func (p *process) listening(key string) string {
	p.Helper()
	line := regexp.MustCompile(" " + key + `=(http://\S+)`)
	trackertest.Eventually(p, "the server's address", func() bool { return line.MatchString(p.stderr.String()) })
	return line.FindStringSubmatch(p.stderr.String())[1]
}

func (w *world) serve(schedule string) server {
	w.Helper()
	w.top["schedule"] = `"` + schedule + `"`
	p := w.start("serve")
	return server{p, p.listening("listen")}
}

func request(t testing.TB, method, url, body string) (int, string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	must(t, err)
	resp, err := http.DefaultClient.Do(req)
	must(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	must(t, err)
	return resp.StatusCode, string(text)
}

func (s server) get(path string) (int, string) { return request(s, http.MethodGet, s.url+path, "") }

func (s server) measures(metric string) {
	s.Helper()
	trackertest.Eventually(s, metric, func() bool {
		_, text := s.get("/metrics")
		return strings.Contains(text, "threadsmith_"+metric)
	})
}

const (
	often = "@every 1s"
	never = "CRON_TZ=Asia/Tokyo 0 0 29 2 *"
)

func TestWebhooksAloneDriveTheLoop(t *testing.T) {
	onEach(t, hosts, func(w *world) {
		const secret = "made-up-hook-secret"
		w.set("webhook_secret_env", "HOOK_SECRET")
		w.env = append(w.env, "HOOK_SECRET="+secret)
		w.top["hooks_listen"] = "127.0.0.1:0"
		s := w.serve(never)
		s.measures(`scans_total{project="shop"} 1`)
		hooks, err := url.Parse(s.listening("hooks_listen") + "/hooks/shop")
		must(w, err)
		w.desk.(trackertest.Sender).SendHooks(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL = hooks }}, secret)

		k := w.open("Greet")
		k.comesTo("PLAN")
		k.say("approve")
		k.comesTo("PLAN FORGED REVIEW")
		w.forge.Squash(k.pull().ID)
		k.comesTo("PLAN FORGED REVIEW METTA")
		s.measures(`tickets{project="shop",state="done"} 1`)
		s.measures(`cost_usd_total{project="shop"} 0.25`)

		_, metrics := s.get("/metrics")
		manual, err := os.ReadFile("../docs/operations.md")
		must(w, err)
		for _, name := range regexp.MustCompile(`# TYPE threadsmith_(\w+)`).FindAllStringSubmatch(metrics, -1) {
			w.has(string(manual), "`"+name[1])
		}

		for target, want := range map[string]int{hooks.String(): http.StatusUnauthorized, s.url + "/hooks/other": http.StatusNotFound} {
			status, _ := request(w, http.MethodPost, target, "{}")
			equal(w, target, status, want)
		}
		status, _ := request(w, http.MethodGet, s.listening("hooks_listen")+"/metrics", "")
		equal(w, "metrics beside the hooks", status, http.StatusNotFound)
	})
}

func TestWebhooksNeedASecret(t *testing.T) {
	w := on(t, "github").set("webhook_secret_env", "UNSET_SECRET")
	s := w.serve(never)
	s.logs("every webhook is refused")
	w.open("Greet")
	w.has(w.run("doctor"), "UNSET_SECRET is not set")
	status, text := request(w, http.MethodPost, s.url+"/hooks/shop", "{}")
	equal(w, "status", status, http.StatusForbidden)
	w.has(text, "webhook_secret_env")
}

func TestAStopEndsTheRunningAgent(t *testing.T) {
	w := on(t, "local")
	w.top["concurrency"] = "5"
	w.agent.does("forge", writes+"hold; "+summary)
	stops := []func(k ticket){
		func(k ticket) { k.say("[PAUSE]") },
		func(k ticket) { k.say("[CANCEL]") },
		func(k ticket) { k.say("[REJECT]") },
		func(k ticket) { w.desk.Delete(k.id, k.read().Comments[1].ID) },
		func(k ticket) { w.desk.Close(k.id) },
	}
	var tickets []ticket
	for range stops {
		tickets = append(tickets, w.approved())
	}
	s := w.serve(often)
	for i, k := range tickets {
		run := w.agent.held("forge", k.id, 1)
		stops[i](k)
		run.dies()
	}
	must(w, s.cmd.Process.Signal(syscall.SIGTERM))
	s.exits(0)
	equal(w, "branches", w.branches(), "")
	for _, k := range tickets {
		kinds, _ := k.reports()
		w.lacks(strings.Join(kinds, " "), "FORGED", "FAILED")
	}
}

func TestTheLogTellsOfAReportBeforeTheNextJobEnds(t *testing.T) {
	w := on(t, "local")
	w.agent.does("review", "hold; "+accepts)
	k := w.approved()
	s := w.serve(often)
	w.agent.held("review", k.id, 1)
	s.logs("marker=[FORGED]")
	w.lacks(s.said(), "**")
}

func TestALongJobDelaysNothingElse(t *testing.T) {
	w := on(t, "github")
	w.top["concurrency"] = "1"
	w.agent.does("forge", "hold; "+forges)
	long := w.approved()
	s := w.serve(often)
	run := w.agent.held("forge", long.id, 1)

	hinted := w.open("Greet")
	hinted.say(handPlan(hinted.id))
	hinted.say("Please [APPROVE]")
	hinted.comesTo("NOTE")
	byHand := w.open("Greet")
	w.run("plan", byHand.id)
	if lease := w.status()[0].Lease; lease == nil || lease.Name == "" {
		t.Fatalf("status shows the lease %v", lease)
	}
	w.has(w.run("status"), "held by", "last heartbeat")

	// SIGTERM lets the job end, and starts no review.
	must(w, s.cmd.Process.Signal(syscall.SIGTERM))
	trackertest.Eventually(w, "the drain", func() bool { return strings.Contains(s.said(), "finishing the running jobs") })
	run.release()
	s.exits(0)
	long.shows("FORGED")
	equal(w, "leases left", w.git("for-each-ref", "refs/threadsmith/lease"), "")
}

func TestTheQueueIsUrgentFirstAndFair(t *testing.T) {
	w := on(t, "local").set("route", "{labels: [a]}")
	w.top["concurrency"] = "1"
	w.siblings = []string{"{name: other, route: {labels: [b]}}"}
	for _, label := range []string{"a", "a", "a", "a", "b", "b"} {
		w.open("Greet", label)
	}
	ticket{w, "4"}.say("[URGENT]")
	var order []string
	for _, did := range decode[struct{ Did []ticketStatus }](w, "scan").Did {
		order = append(order, did.ID)
	}
	equal(w, "order", strings.Join(order, " "), "4 5 1 6 2 3")
}

func TestHealthFollowsTheTracker(t *testing.T) {
	t.Parallel()
	gitea := giteatest.NewLean(t)
	var down atomic.Pointer[string]
	gitea.Intercept(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			if spoiled := down.Load(); spoiled != nil && strings.Contains(r.URL.Path, *spoiled) {
				http.Error(out, "down", http.StatusBadGateway)
				return
			}
			next.ServeHTTP(out, r)
		})
	})
	w := newWorld(t, gitea, gitea).set("autonomy", "off")
	s := w.serve(often)
	comesTo := func(want int) {
		trackertest.Eventually(t, "health", func() bool {
			status, _ := s.get("/healthz")
			return status == want
		})
	}
	for _, path := range []string{"/", "/issues/2"} {
		comesTo(http.StatusOK)
		down.Store(&path)
		w.open("Greet").say("Hello.")
		comesTo(http.StatusServiceUnavailable)
		down.Store(nil)
	}
	comesTo(http.StatusOK)
}

func TestARunThatKeepsDyingBlocks(t *testing.T) {
	w := on(t, "local")
	w.agent.does("plan", "hold")
	k := w.open("Greet")
	for n := 1; n <= 3; n++ {
		scan := w.start("scan")
		w.agent.held("plan", k.id, n)
		scan.kill()
	}
	w.scan()
	w.has(k.shows("BLOCKED"), "3 times")
	w.agent.does("plan", plans)
	k.say("[RESUME]")
	w.scan()
	k.shows("BLOCKED PLAN")
}

func TestAnIdleScanIsFree(t *testing.T) {
	t.Parallel()
	gitea := giteatest.NewLean(t)
	var requests trackertest.Counter
	gitea.Intercept(requests.Wrap)
	w := newWorld(t, gitea, gitea)
	k := w.forged()
	w.open("Greet")
	w.scan()
	trackertest.Eventually(w, "an idle scan", func() bool {
		requests.Take()
		w.scan()
		return len(requests.Take()) <= 4
	})

	// A comment that changes nothing costs a reading of its thread, and none of the pull request.
	w.desk.Comment(stranger, k.id, "We see this too.")
	requests.Take()
	w.scan()
	made := strings.Join(requests.Take(), "\n")
	w.has(made, "/issues/"+k.id+"/comments")
	w.lacks(made, "/pulls/", "/statuses")

	// Without git on its PATH, it can call neither that nor an agent.
	w.env = []string{"PATH=" + t.TempDir()}
	w.scan()
	w.env = nil

	caches, err := filepath.Glob(filepath.Join(w.stateDir(), "*", "tickets.gob.gz"))
	must(w, err)
	before := w.status()
	whole, err := os.ReadFile(caches[0])
	must(w, err)
	flipped := slices.Clone(whole)
	flipped[len(flipped)/2] ^= 1
	for _, damaged := range [][]byte{nil, whole[:len(whole)/2], flipped} {
		must(w, os.WriteFile(caches[0], damaged, 0o600))
		equal(w, "status with a damaged cache", slices.Equal(w.status(), before), true)
	}
}

// What packages allocate before main begins delays every command, and mostly stays for as long as a server runs.
func TestTheStartAllocatesLittle(t *testing.T) {
	w := on(t, "local")
	w.env = append(w.env, "GODEBUG=inittrace=1")
	trace := w.run("--version")
	const most = 2 << 20
	w.has(trace, "init threadsmith/markers ")
	for _, match := range regexp.MustCompile(`init (\S+) .* (\d+) bytes`).FindAllStringSubmatch(trace, -1) {
		if size, _ := strconv.Atoi(match[2]); size > most {
			t.Errorf("%s allocates %d bytes at the start", match[1], size)
		}
	}
}

func TestQueuedTicketsShareThePushesOfTheirLeases(t *testing.T) {
	t.Parallel()
	host := githubtest.New(t)
	var requests trackertest.Counter
	host.Intercept(requests.Wrap)
	w := newWorld(t, host, host)
	w.top["concurrency"] = "1"
	const count = 4
	var tickets []ticket
	for range count {
		tickets = append(tickets, w.open("Greet"))
	}
	w.scan()
	if pushes := countPushes(requests.Take()); pushes >= 2*count {
		t.Errorf("%d plans took %d pushes", count, pushes)
	}
	for _, k := range tickets {
		k.shows("PLAN")
	}
	equal(w, "leases left", w.git("for-each-ref", "refs/threadsmith/lease"), "")
}

func countPushes(requests []string) int {
	return len(lists.Keep(requests, func(request string) bool { return strings.HasSuffix(request, "/git-receive-pack") }))
}
