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
	fakeSchedules  = flag.Int("schedules", 6, "how many fault schedules to run on the GitHub and GitLab fakes")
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
)

// writesInALife is a little more than a ticket takes from its plan to its merge.
const writesInALife = 32

// saboteur stands between the bridge and a service, and applies one schedule.
type saboteur struct {
	mu     sync.Mutex
	faults map[int]fault
	status int
	writes int
	// refusals counts the requests that are still to be refused.
	refusals int
	// scans are those running. With none, requests are the test's own.
	scans []*process
	// stalled hears when a scan has been frozen, and thaw lets its write through.
	stalled, thaw chan struct{}
}

func (s *saboteur) wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		isWrite := r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "/graphql") && !strings.HasSuffix(r.URL.Path, "upload-pack")
		s.mu.Lock()
		var now fault
		scans := s.scans
		if isWrite && scans != nil {
			now, s.writes = s.faults[s.writes], s.writes+1
			if now == refuse {
				s.refusals = 4
			}
		}
		if s.refusals > 0 && scans != nil && now != stall {
			s.refusals, now = s.refusals-1, refuse
		}
		s.mu.Unlock()

		if now == killAfter || now == loseReply {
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

func (s *saboteur) aim(scans []*process) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scans, s.refusals = scans, 0
}

// ordeal is one seeded schedule. The first 160 seeds put each fault at each write.
type ordeal struct {
	*world
	*saboteur
	dice     *rand.Rand
	machines []*world
	stalls   bool
}

func newOrdeal(t *testing.T, kind string, seed int) *ordeal {
	t.Parallel()
	dice, kinds := rand.New(rand.NewPCG(uint64(seed), 1)), []fault{killAfter, loseReply, stall, killBefore, refuse}
	s := &saboteur{faults: map[int]fault{}, status: []int{429, 500, 502, 503}[dice.IntN(4)], stalled: make(chan struct{}), thaw: make(chan struct{})}
	s.faults[dice.IntN(2*writesInALife)] = []fault{killAfter, loseReply, killBefore, refuse}[dice.IntN(4)]
	first := kinds[seed%len(kinds)]
	s.faults[seed*7%writesInALife] = first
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
	o := &ordeal{world: newWorld(t, server, server).limit("lease: 5s"), saboteur: s, dice: dice, stalls: first == stall}
	o.machines = []*world{o.world}
	if !o.stalls && dice.IntN(4) == 0 {
		o.machines = append(o.machines, o.twin(), o.twin())
	}
	return o
}

// scanUntil scans under the schedule until a ticket has as many reviews, or a report.
func (o *ordeal) scanUntil(k ticket, kind string, count int) {
	o.Helper()
	reached := func() bool { return strings.Count(counted(k), kind) >= count }
	trackertest.Eventually(o, fmt.Sprintf("%s number %d", kind, count), func() bool {
		var scans []*process
		o.mu.Lock() // No request is served until the scans are known.
		for _, machine := range o.machines {
			machine.forgetful = o.dice.IntN(4) == 0
			scans = append(scans, machine.start("scan"))
		}
		o.scans = scans
		o.mu.Unlock()
		for _, scan := range scans {
			select {
			case <-scan.ended:
			case <-o.stalled:
				other := o.twin()
				trackertest.Eventually(o, "a takeover", func() bool { <-other.start("scan").ended; return reached() })
				o.thaw <- struct{}{}
				must(o, scan.cmd.Process.Signal(syscall.SIGCONT))
				<-scan.ended
			}
		}
		o.aim(nil)
		return reached()
	})
}

// counted lists a ticket's reports without those that repeat a key.
func counted(k ticket) string {
	kinds, bodies := k.reports()
	var keys, kept []string
	for i, body := range bodies {
		if key := markers.Parse(body).Record.Key; !slices.Contains(keys, key) {
			keys, kept = append(keys, key), append(kept, kinds[i])
		}
	}
	return strings.Join(kept, " ")
}

// The note that follows the replies is lost in a crash between the two, and comes late from a stalled holder.
var aWholeLife = regexp.MustCompile(`^PLAN FORGED REVIEW (REVIEW|NOTE REVIEW|REVIEW NOTE) METTA$`)

func (o *ordeal) live() {
	wasted := filepath.Join(o.agent.dir, "wasted")
	o.agent.does("forge", fmt.Sprintf(`git ls-remote %q 'refs/heads/threadsmith/*' | grep . >>%s; `, o.forge.Remote(), wasted)+forges)
	unapproved := o.open("Never approved")
	unapproved.say(handPlan(unapproved.id))
	o.desk.Comment(stranger, unapproved.id, "approve")
	k := o.open("Greet")
	o.scanUntil(k, "PLAN", 1)
	k.say("[APPROVE] THE-NOTE")
	o.scanUntil(k, "REVIEW", 1)
	k.remark(writer, 1, "Once more")
	o.scanUntil(k, "REVIEW", 2)

	pull := k.pull()
	equal(o.world, "branches", o.branches(), pull.Branch)
	equal(o.world, "commits", o.git("rev-list", "--count", trunk+".."+pull.Head), "2")
	if said := allSaid(o.feedback(pull.ID)); !o.stalls {
		equal(o.world, "replies", strings.Count(said, "Done in"), 1)
		equal(o.world, "reviews", strings.Count(said, "**Merge**"), 2)
	}
	o.forge.Squash(pull.ID)
	o.scanUntil(k, "METTA", 1)

	if life := counted(k); !aWholeLife.MatchString(life) {
		o.Fatalf("the ticket's life was %s", life)
	} else if !o.stalls {
		k.shows(life)
	}
	unapproved.shows("")
	equal(o.world, "forges with no approval", o.agent.runs("forge."+unapproved.id), 0)
	o.has(o.agent.prompt("forge", k.id, o.agent.runs("forge")), "THE-NOTE")
	again, err := os.ReadFile(wasted)
	must(o, err)
	equal(o.world, "branches that a forge found pushed already", string(again), "")
	trackertest.Eventually(o, "the end of every process", func() bool { return !anyRunsUnder(filepath.Dir(o.dir)) })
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
		kind := []string{"github", "gitlab"}[(seed+seed/160)%2]
		t.Run(fmt.Sprint(kind, "-", seed), func(t *testing.T) { newOrdeal(t, kind, seed).live() })
	}
	for seed := range *giteaSchedules {
		t.Run(fmt.Sprint("gitea-", seed), func(t *testing.T) { newOrdeal(t, stockGitea, seed+1).live() })
	}
}
