package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"threadsmith/markers"
	"threadsmith/tracker/trackertest"
)

var (
	fakeSchedules  = flag.Int("schedules", 7, "how many fault schedules to run on the GitHub and GitLab fakes")
	giteaSchedules = flag.Int("gitea-schedules", 1, "how many fault schedules to run on Gitea")
)

// fault is what happens at one of the bridge's writes.
type fault string

const (
	killBefore fault = "killed before"
	killAfter  fault = "killed after"
	loseReply  fault = "reply lost"
	refuse     fault = "refused"
	stall      fault = "stalled"
	// hangAfter takes the write and never answers. hangNext does not even take the request that follows, which may be a read.
	hangAfter fault = "never answered"
	hangNext  fault = "followed by a hang"
)

// writesPerTicket is a little more than a ticket takes from its plan to its merge.
const writesPerTicket = 32

// faultProxy stands between the bridge and a service, and applies one schedule.
type faultProxy struct {
	mu     sync.Mutex
	faults map[int]fault
	status int
	writes int
	// refusals counts the requests that are still to be refused.
	refusals int
	// hanging is set while the next request is to hang.
	hanging bool
	// scans are the scans that are running. While there are none, requests are the test's own and get no fault.
	scans []*process
	// stalled is sent to when a scan has been frozen.
	stalled chan struct{}
	// thaw lets the frozen scan's write through.
	thaw chan struct{}
}

// probeAgent marks the requests with which an agent's script looks at the host for the test. They get no fault.
const probeAgent = "git/probe"

func (s *faultProxy) wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if r.UserAgent() == probeAgent {
			next.ServeHTTP(out, r)
			return
		}
		isWrite := r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "/graphql") && !strings.HasSuffix(r.URL.Path, "upload-pack")
		s.mu.Lock()
		var now fault
		scans := s.scans
		if isWrite && scans != nil {
			now = s.faults[s.writes]
			s.writes++
			if now == refuse {
				s.refusals = 4
			}
		}
		if s.refusals > 0 && scans != nil && now != stall {
			s.refusals--
			now = refuse
		}
		hangs := s.hanging && scans != nil && now != stall
		s.hanging = now == hangNext
		s.mu.Unlock()

		if hangs {
			hang(r)
			return
		}
		if now == killAfter || now == loseReply || now == hangAfter {
			next.ServeHTTP(httptest.NewRecorder(), r)
		}
		switch now {
		case killBefore, killAfter:
			for _, scan := range scans {
				_ = scan.cmd.Process.Kill() // It may have ended.
			}
			panic(http.ErrAbortHandler)
		case loseReply:
			panic(http.ErrAbortHandler)
		case hangAfter:
			hang(r)
			return
		case refuse:
			out.Header().Set("Retry-After", "0")
			http.Error(out, "not now", s.status)
			return
		case stall:
			_ = scans[0].cmd.Process.Signal(syscall.SIGSTOP)
			s.aim(nil)
			s.stalled <- struct{}{}
			<-s.thaw
		}
		next.ServeHTTP(out, r)
	})
}

// aim names the scans that the next faults hit.
func (s *faultProxy) aim(scans []*process) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scans = scans
	s.refusals = 0
}

// faultRun takes a ticket from plan to merge under one seeded schedule. The first 224 seeds put each fault at each write.
type faultRun struct {
	*world
	*faultProxy
	random   *rand.Rand
	machines []*world
	stalls   bool
	// widens has the work wait on the host for a wider plan, and crashes has the first agent of the forge and of the comment die half way.
	widens, crashes bool
	// tries has the plan come of an experiment, whose work is then adopted.
	tries bool
}

func newFaultRun(t *testing.T, kind string, seed int) *faultRun {
	t.Parallel()
	random := rand.New(rand.NewPCG(uint64(seed), 1))
	kinds := []fault{killAfter, loseReply, stall, killBefore, refuse, hangAfter, hangNext}
	s := &faultProxy{
		faults:  map[int]fault{},
		status:  []int{429, 500, 502, 503}[random.IntN(4)],
		stalled: make(chan struct{}),
		thaw:    make(chan struct{}),
	}
	s.faults[random.IntN(2*writesPerTicket)] = []fault{killAfter, loseReply, killBefore, refuse}[random.IntN(4)]
	first := kinds[seed%len(kinds)]
	s.faults[seed*7%writesPerTicket] = first
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("faults by write: %v, status %d", s.faults, s.status)
		}
	})

	server := newService(t, kind)
	server.(interface {
		Intercept(func(http.Handler) http.Handler)
	}).Intercept(s.wrap)
	t.Cleanup(func() { close(s.thaw) })
	f := &faultRun{world: newWorld(t, server, server).limit("lease: 5s"), faultProxy: s, random: random, stalls: first == stall}
	f.widens = seed%3 == 0
	f.crashes = seed%3 == 1
	f.tries = seed%6 == 5
	f.machines = []*world{f.world}
	if !f.stalls && random.IntN(4) == 0 {
		f.machines = append(f.machines, f.otherMachine(), f.otherMachine())
	}
	return f
}

// scanUntil scans under the schedule until a ticket has as many reviews, or a report.
func (f *faultRun) scanUntil(k ticket, kind string, count int) {
	f.Helper()
	reached := func() bool {
		reports, _ := distinctReports(k)
		return strings.Count(reports, kind) >= count
	}
	trackertest.Eventually(f, fmt.Sprintf("%s number %d", kind, count), func() bool {
		var scans []*process
		f.mu.Lock() // No request is served until the scans are known.
		for _, machine := range f.machines {
			machine.dropState = f.random.IntN(4) == 0
			scans = append(scans, machine.start("scan"))
		}
		f.scans = scans
		f.mu.Unlock()
		for _, scan := range scans {
			select {
			case <-scan.ended:
			case <-f.stalled:
				other := f.otherMachine()
				trackertest.Eventually(f, "a takeover", func() bool {
					<-other.start("scan").ended
					return reached()
				})
				f.thaw <- struct{}{}
				must(f, scan.cmd.Process.Signal(syscall.SIGCONT))
				<-scan.ended
			}
		}
		f.aim(nil)
		return reached()
	})
}

// distinctReports lists a ticket's reports without those that repeat a key, and counts those. It also leaves out the notes
// that tell what an interrupted run has cost, since one may follow any fault.
func distinctReports(k ticket) (reports string, repeats int) {
	kinds, bodies := k.reports()
	var keys, kept []string
	for i, body := range bodies {
		record := markers.Parse(body).Record
		if slices.Contains(keys, record.Key) {
			repeats++
		} else if !record.OnlyCost {
			kept = append(kept, kinds[i])
		}
		keys = append(keys, record.Key)
	}
	return strings.Join(kept, " "), repeats
}

// checkCosts makes up for the notes that expectedReports does not see. Each tells of a run, and no run is told of twice.
// Where several machines took part, one may have guessed at a run that another went on to report, so only the notes are summed.
func (f *faultRun) checkCosts(k ticket) {
	f.Helper()
	isAlone := len(f.machines) == 1 && !f.stalls
	_, bodies := k.reports()
	runsByKey := map[string]int{}
	for _, body := range bodies {
		record := markers.Parse(body).Record
		if record.OnlyCost && record.Usage.Runs == 0 {
			f.Fatalf("a note tells the cost of no run:\n%s", body)
		}
		if record.OnlyCost || isAlone {
			runsByKey[record.Key] = record.Usage.Runs
		}
	}
	told := 0
	for _, runs := range runsByKey {
		told += runs
	}
	if made := f.agent.runs("*"); told > made {
		f.Fatalf("the ticket tells of %d runs, but only %d were made", told, made)
	}
}

// The note that follows the replies is lost in a crash between the two, and comes late from a stalled holder.
var expectedReports = regexp.MustCompile(`^(PLAN ){1,2}(FAILED )?FORGED REVIEW (FAILED )?(REVIEW|NOTE REVIEW|REVIEW NOTE) METTA$`)

// watched is a script that first notes in a file if its work is paid for twice. That is so if the host has one of some refs,
// unless what the agent was given is the half that a crashed agent left.
func (f *faultRun) watched(script, refs, wasted string) string {
	const start = `half=HALF-$THREADSMITH_JOB; file=greeting-$THREADSMITH_TICKET.txt
		[ "$(tail -1 $file)" = $half ] || git -c http.userAgent=%s ls-remote %q %s | grep . >>%s; `
	if f.crashes {
		script = `if mkdir "$here/crashed-$THREADSMITH_JOB"; then echo $half >>$file; exit 1; fi; ` + script
	}
	return fmt.Sprintf(start, probeAgent, f.forge.Remote(), refs, wasted) + script
}

func (f *faultRun) planToMerge() {
	wasted := filepath.Join(f.agent.dir, "wasted")
	forge := forges
	if f.widens {
		forge = needsMore
	}
	f.agent.does("forge", f.watched(forge, "'refs/threadsmith/work/*' 'refs/heads/threadsmith/*'", wasted))
	f.agent.does("address", f.watched(writes+`echo '{"reply": "Changed."}'`, "'refs/threadsmith/work/*'", wasted))
	unapproved := f.open("Never approved")
	unapproved.say(handPlan(unapproved.id))
	f.desk.Comment(stranger, unapproved.id, "approve")
	k := f.open("Greet")
	approval := "[APPROVE] THE-NOTE"
	if f.tries {
		f.agent.does("experiment", f.watched(tries, "'refs/threadsmith/work/*'", wasted))
		k.say("[EXPERIMENT]")
		approval = "approve"
	}
	f.scanUntil(k, "PLAN", 1)
	equal(f.world, "branches before the approval", f.branches(), "")
	k.say(approval)
	if f.widens {
		f.scanUntil(k, "PLAN", 2)
		k.say("approve")
	}
	f.scanUntil(k, "REVIEW", 1)
	k.remark(writer, 1, "Once more")
	f.scanUntil(k, "REVIEW", 2)

	pull := k.pull()
	equal(f.world, "branches", f.branches(), pull.Branch)
	equal(f.world, "commits", f.git("rev-list", "--count", trunk+".."+pull.Head), "2")
	equal(f.world, "changes", strings.Count(f.git("show", pull.Head+":"+k.file()), "hello"), 2)
	if said := allSaid(f.feedback(pull.ID)); !f.stalls {
		equal(f.world, "replies", strings.Count(said, "Done in"), 1)
		equal(f.world, "reviews", strings.Count(said+pull.Body, "**Merge**"), 2)
	}
	f.forge.Squash(pull.ID)
	f.scanUntil(k, "METTA", 1)

	reports, repeats := distinctReports(k)
	if !expectedReports.MatchString(reports) {
		f.Fatalf("the ticket has the reports %s", reports)
	}
	if !f.stalls {
		equal(f.world, "reports that were repeated", repeats, 0)
	}
	f.checkCosts(k)
	unapproved.shows("")
	equal(f.world, "kept work", f.keptWork(), "")
	equal(f.world, "forges with no approval", f.agent.runs("forge."+unapproved.id), 0)
	if f.tries {
		equal(f.world, "agents that planned or forged after the trial", f.agent.runs("plan")+f.agent.runs("forge"), 0)
	} else {
		f.has(f.agent.prompt("forge", k.id, f.agent.runs("forge")), "THE-NOTE")
	}
	again, err := os.ReadFile(wasted)
	must(f, err)
	equal(f.world, "work that an agent found on the host already", string(again), "")
	trackertest.Eventually(f, "the end of every process", func() bool { return !anyRunsUnder(filepath.Dir(f.dir)) })
}

// anyRunsUnder looks for a process that works in a folder, where there is a /proc to tell.
func anyRunsUnder(dir string) bool {
	all, _ := filepath.Glob("/proc/[0-9]*/cwd")
	return slices.ContainsFunc(all, func(link string) bool {
		cwd, _ := os.Readlink(link)
		return strings.HasPrefix(cwd, dir+"/")
	})
}

func TestFaults(t *testing.T) {
	t.Parallel()
	for seed := range *fakeSchedules {
		kind := []string{"github", "gitlab"}[(seed+seed/224)%2]
		t.Run(fmt.Sprint(kind, "-", seed), func(t *testing.T) { newFaultRun(t, kind, seed).planToMerge() })
	}
	for seed := range *giteaSchedules {
		t.Run(fmt.Sprint("gitea-", seed), func(t *testing.T) { newFaultRun(t, stockGitea, seed+1).planToMerge() })
	}
}
