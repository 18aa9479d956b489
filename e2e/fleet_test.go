package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/tracker/trackertest"
)

// holdsOnce holds the first run of a job on the first ticket.
const holdsOnce = "[ $THREADSMITH_TICKET.$n = 1.1 ] && hold; "

func TestAFleetOutlivesAWorker(t *testing.T) {
	w := on(t, "gitea").limit("lease: 8s")
	w.top["concurrency"] = "1"
	w.agent.does("forge", holdsOnce+forges)
	first := w.approved()
	second := w.approved()
	temporal := w.joinFleet()
	doomed := w.worker()
	s := w.dispatcher()
	run := w.agent.held("forge", first.id, 1)
	name := fmt.Sprintf(":%d", doomed.cmd.Process.Pid)
	s.measures(`fleet_workers{queue="threadsmith"} 1`)
	s.measures(`fleet_jobs_offered 1`)
	_, metrics := s.get("/metrics")
	w.has(metrics, name+`"} 1`)

	doomed.kill()
	run.release()
	w.top["concurrency"] = "2"
	w.limit("lease: 2m").worker()
	s.logs(name + " sent no heartbeat")
	w.agent.began("forge", first.id, 2)
	w.forgedOnce(first, second)
	equal(w, "forges", w.agent.runs("forge"), 3)
	s.measures(`cost_usd_total{project="shop"} 0.5`)

	histories := temporal.histories()
	w.has(histories, "threadsmith/shop/1", `"Project"`, `"FORGED"`)
	w.lacks(histories, "Greet", "greet", "hello", "It is sound", w.token(), w.desk.Config().URL)
}

func TestAFleetOutlivesTemporalsDatabase(t *testing.T) {
	w := on(t, "github")
	w.top["concurrency"] = "1"
	w.agent.does("forge", holdsOnce+forges).does("review", holdsOnce+accepts)
	running := w.approved()
	waiting := w.approved()
	temporal := w.joinFleet()
	worker := w.worker()
	s := w.dispatcher()
	forge := w.agent.held("forge", running.id, 1)
	s.measures("fleet_jobs_offered 1")
	s.answersHealth(http.StatusOK)

	temporal.stop()
	forge.release()
	s.answersHealth(http.StatusServiceUnavailable)
	_, board := s.get("/")
	w.has(board, "No job starts until Temporal answers")
	review := w.agent.held("review", running.id, 1)
	temporal.launch()
	w.top["concurrency"] = "2"
	other := w.worker()
	s.answersHealth(http.StatusOK)
	// The running ticket is handed out again, and its lease refuses that.
	w.agent.began("forge", waiting.id, 1)
	s.logs("another threadsmith process is working on it")
	review.release()

	w.forgedOnce(running, waiting)
	equal(w, "runs", w.agent.runs("*"), 4)
	equal(w, "errors in the log", strings.Count(s.said(), "level=ERROR"), 1)
	w.has(s.said(), "no job starts until Temporal answers", "Temporal answers again")

	// The worker that saw the outage takes jobs again.
	other.drain()
	other.exits(0)
	w.open("Greet").comesTo("PLAN")
	w.has(worker.said(), `msg="starting to draft a plan"`, "action=plan")
}

func TestAFleetIsSteeredFromTheThread(t *testing.T) {
	w := on(t, "local")
	w.top["concurrency"] = "1"
	w.agent.does("forge", "hold; "+forges)
	paused := w.approved()
	cancelled := w.approved()
	last := w.approved()
	urgent := w.approved()
	w.joinFleet()
	worker := w.worker()
	s := w.dispatcher()
	run := w.agent.held("forge", paused.id, 1)
	w.offers(cancelled)
	w.has(w.run("status"), fmt.Sprintf(":%d", worker.cmd.Process.Pid), "shop#1 forge (", "(the next free)")
	cancelled.say("[CANCEL]")
	w.offers(last)

	// The next server adopts both the job and the offer.
	s.drain()
	s.exits(0)
	s = w.dispatcher()
	s.measures("fleet_jobs_offered 1")
	s.measures(`tickets_running{project="shop"} 1`)
	_, board := s.get("/")
	w.has(board, fmt.Sprintf(":%d</span>", worker.cmd.Process.Pid), `forge</span> · <span class="ref">shop#1<`)
	w.has(board, `id="running/tickets/shop/1"`)
	w.lacks(board, `id="running/tickets/shop/3"`)
	urgent.say("[URGENT]")
	w.offers(urgent)
	paused.say("[PAUSE]")
	run.dies()

	run = w.agent.held("forge", urgent.id, 1)
	worker.drain()
	run.release()
	worker.exits(0)
	urgent.shows("FORGED")
	s.measures(`reports_total{action="forge",failed="false",project="shop"} 1`)
	equal(w, "runs", w.agent.runs("*"), 2)
	w.worker()
	urgent.comesTo("FORGED REVIEW")
	w.lacks(s.said(), "level=ERROR", "another threadsmith process")
}

func TestLimitsHoldAcrossAFleet(t *testing.T) {
	w := on(t, "local").limit("daily_usd: 0.4").set("scope", `{locks: ["greeting-{1,2}.txt"]}`)
	w.top["concurrency"] = "1"
	w.agent.does("forge", "hold; "+forges)
	first := w.approved()
	locked := w.approved()
	third := w.approved()
	late := w.approved()
	w.joinFleet()
	w.worker()
	w.worker()
	s := w.dispatcher()
	one := w.agent.held("forge", first.id, 1)
	other := w.agent.held("forge", third.id, 1)
	w.offers(late)

	// With serve gone, only the workers can refuse the offer.
	s.kill()
	w.agent.does("review", "hold; "+accepts)
	one.release()
	review := w.agent.held("review", first.id, 1)
	other.release()
	trackertest.Eventually(w, "the refusal of the offer", func() bool { return !strings.Contains(w.run("status"), "(the next free)") })
	review.release()
	first.comesTo("FORGED REVIEW")
	trackertest.Eventually(w, "idle workers", func() bool { return strings.Count(w.run("status"), "idle") == 2 })
	third.shows("FORGED")
	locked.shows("")
	equal(w, "runs", w.agent.runs("*"), 3)
}

func TestAWorkersOutagePausesDispatch(t *testing.T) {
	w := on(t, "local").set("task_queue", "small").set("route", "{labels: [a]}")
	w.top["concurrency"] = "1"
	w.siblings = []string{"{name: other, task_queue: big, route: {labels: [b]}}"}
	w.agent.does("plan", "[ $THREADSMITH_TICKET = 3 ] || { echo No tokens for Greet >&2; exit 75; }; "+plans)
	w.has(w.worker().exits(2), "has no fleet")
	w.open("Greet", "a")
	w.open("Greet", "a")
	elsewhere := w.open("Greet", "b")
	temporal := w.joinFleet()
	w.has(w.worker().exits(2), "small, big; choose one with --queue")
	w.has(w.worker("--queue", "bog").exits(2), `"bog"`)

	worker := w.worker("--queue", "small")
	s := w.dispatcher()
	s.answersHealth(http.StatusServiceUnavailable)
	s.logs("threadsmith worker --queue big")
	w.worker("--queue", "big")
	elsewhere.comesTo("PLAN")
	equal(w, "runs", w.agent.runs("plan"), 2)
	equal(w, "messages", strings.Count(s.said(), "the queue is paused"), 1)
	w.has(worker.said(), "No tokens for Greet")
	histories := temporal.histories()
	w.has(histories, `"outage"`)
	w.lacks(histories, "Greet")
}

func TestOneBrokenWorkerStallsNoOther(t *testing.T) {
	w := on(t, "local").set("sandbox", "{kind: none, env: [BROKEN]}")
	w.top["concurrency"] = "1"
	w.agent.does("plan", `[ -z "$BROKEN" ] || exit 75; [ $THREADSMITH_TICKET != 1 ] || hold; `+plans)
	w.joinFleet()
	doctor := w.start("doctor")
	<-doctor.ended
	w.has(doctor.said(), "no worker polls")
	tickets := []ticket{w.open("One"), w.open("Two"), w.open("Three")}
	s := w.dispatcher()
	s.answersHealth(http.StatusServiceUnavailable)
	w.worker()
	run := w.agent.held("plan", "1", 1)
	s.measures(`fleet_worker_jobs{`)
	w.env = []string{"BROKEN=1"}
	w.worker()
	s.logs("others take its jobs")
	run.release()
	for _, k := range tickets {
		k.comesTo("PLAN")
	}
}

// guarded puts a proxy before the server that wants TLS, a client certificate and an API key.
func (s *temporal) guarded(key string) (address, certFile, keyFile string) {
	plain := &http.Transport{Protocols: new(http.Protocols)}
	plain.Protocols.SetUnencryptedHTTP2(true)
	quiet := log.New(io.Discard, "", 0)
	target := &url.URL{Scheme: "http", Host: s.address}
	proxy := &httputil.ReverseProxy{Transport: plain, ErrorLog: quiet, Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }}
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+key {
			out.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(out, r)
	}))
	front.EnableHTTP2 = true
	front.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	front.Config.ErrorLog = quiet
	front.StartTLS()
	s.Cleanup(front.Close)
	private, err := x509.MarshalPKCS8PrivateKey(front.TLS.Certificates[0].PrivateKey)
	must(s, err)
	save := func(kind string, der []byte) string {
		path := filepath.Join(s.TempDir(), "saved.pem")
		text := "\ufeff" + strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})), "\n", "\r\n")
		must(s, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	return front.Listener.Addr().String(), save("CERTIFICATE", front.Certificate().Raw), save("PRIVATE KEY", private)
}

func TestAFleetLearnsBehindTLSAndAKey(t *testing.T) {
	const key = "made-up-temporal-key"
	w := on(t, "local").set("learn", `{schedule: "@every 1s"}`)
	w.agent.does("learn", says(`{}`))
	w.finished(lowercase)
	w.finished(lowercase)
	address, cert, private := w.joinFleet().guarded(key)
	use := func(keys string, files ...any) {
		certificates := fmt.Sprintf(keys, files...)
		w.top["fleet"] = fmt.Sprintf("{temporal: %q, namespace: %s, api_key_env: TEMPORAL_KEY, %s}", address, namespace, certificates)
	}
	use("cert_file: %s, key_file: %s", cert, private)
	w.has(w.worker().exits(2), "TEMPORAL_KEY is not set")
	w.env = []string{"TEMPORAL_KEY=wrong-" + key}
	w.has(w.run("status"), "unknown authority")
	use("ca_file: %s, cert_file: %[1]s, key_file: %[1]s", cert)
	w.has(w.worker().exits(2), "fleet.key_file")
	use("ca_file: %s, cert_file: %[1]s, key_file: %s", cert, private)
	w.has(w.run("status"), "401")

	w.env = []string{"TEMPORAL_KEY=" + key + "\n"}
	w.has(w.run("status"), "No worker is running")
	w.dispatcher()
	seen := filepath.Join(w.agent.dir, "seen")
	w.agent.does("plan", fmt.Sprintf("{ env; cat %s %s; } >%s; ", cert, private, seen)+plans)
	w.sandboxed().set("sandbox", fmt.Sprintf("{mounts: [%q, %q]}", filepath.Dir(cert), filepath.Dir(private)))
	w.worker().logs("proposed lessons")
	w.open("Greet").comesTo("PLAN")
	found, err := os.ReadFile(seen)
	must(w, err)
	w.has(string(found), "BEGIN CERTIFICATE")
	w.lacks(string(found), "PRIVATE KEY", key)
}

// BenchmarkFleet times eight plans on one worker and on four, with an agent that only sleeps.
func BenchmarkFleet(b *testing.B) {
	const tickets, sleep = 8, "sleep 30; "
	took := func(workers int) time.Duration {
		gitea := giteatest.NewLean(b)
		w := newWorld(b, gitea, gitea)
		w.top["concurrency"] = "1"
		w.agent.does("plan", sleep+plans)
		var all []ticket
		for range tickets {
			all = append(all, w.open("Greet"))
		}
		defer w.joinFleet().stop()
		began := time.Now()
		for range workers {
			defer w.worker().kill()
		}
		s := w.dispatcher()
		defer s.kill()
		for strings.Count(s.said(), "msg=posted") < tickets {
			w.lacks(s.said(), "level=ERROR")
			time.Sleep(50 * time.Millisecond)
		}
		elapsed := time.Since(began)
		for _, k := range all {
			k.shows("PLAN")
		}
		return elapsed
	}
	program(b)
	for b.Loop() {
		one := took(1).Seconds()
		four := took(4).Seconds()
		b.ReportMetric(one, "s/1-worker")
		b.ReportMetric(four, "s/4-workers")
		b.ReportMetric(one/four, "speed-up")
	}
}
