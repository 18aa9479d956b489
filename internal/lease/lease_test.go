package lease

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"threadsmith/internal/lists"
	"threadsmith/internal/workspace"
	"threadsmith/internal/workspace/gittest"
)

// lapse puts a lease past its time on the host, while its holder believes in it.
func lapse(t testing.TB, l *Lease) {
	t.Helper()
	expired := must(writeRecord(t.Context(), l.mirror, l.record))(t)
	ok(t, l.mirror.PushRefs(t.Context(), l.moveTo(expired)))
	l.written[expired] = time.Now().Add(l.ttl)
	l.adopt(expired)
}

// race claims a ticket from several machines at once, and expects one winner.
func race(t *testing.T, opts workspace.Options, ticket string, racers int) {
	var running sync.WaitGroup
	var winners atomic.Int32
	for range racers {
		running.Go(func() {
			l, err := Claim(t.Context(), peer(t, opts), ticket, time.Hour)
			if err == nil {
				winners.Add(1)
				t.Cleanup(func() { ok(t, l.Release(t.Context())) })
				return
			}
			if _, held := errors.AsType[*HeldError](err); !held {
				t.Error(err)
			}
		})
	}
	running.Wait()
	equal(t, winners.Load(), 1)
}

func TestAJobTakesFewRequestsAndStoresNoToken(t *testing.T) {
	t.Parallel()
	h, r, opts := hosted(t, files{"a.txt": "one\n", "d/b.txt": "two\n"})
	m := workspace.Open(opts)
	requests := func(want int) {
		t.Helper()
		equal(t, len(h.Drain()), want)
	}
	base := tip(t, m)
	requests(3)
	tip(t, m)
	requests(2)
	l := claim(t, m, "7")
	requests(2)
	commit := forge(t, m, base, files{"a.txt": "uno\n", "d": "", "n/new.txt": "new\n"})
	ok(t, l.Confirm(t.Context()))
	requests(0)
	ok(t, l.Push(t.Context(), commit, "threadsmith/7-x", ""))
	requests(2)
	ok(t, l.Release(t.Context()))
	requests(2)

	equal(t, r.Git("diff", "--name-status", "main", "threadsmith/7-x"), "M\ta.txt\nD\td/b.txt\nA\tn/new.txt")
	equal(t, r.Git("for-each-ref", "refs/threadsmith"), "")
	equal(t, opts.Secrets.Leaks(gittest.Token), true)
	for name, content := range gittest.Listing(t, opts.Dir) {
		if opts.Secrets.Leaks(content) {
			t.Errorf("%s holds the token", name)
		}
	}
}

func TestOneOfManyClaimsWins(t *testing.T) {
	t.Parallel()
	opts := options(t, gittest.NewRepo(t, nil).Dir)
	m := workspace.Open(opts)
	race(t, opts, "free", 8)
	lapse(t, claim(t, m, "lapsed"))
	race(t, opts, "lapsed", 8)
}

func TestALapsedHolderCannotPublish(t *testing.T) {
	t.Parallel()
	const ticket = "SHOP-7/é.lock"
	_, r, opts := hosted(t, nil)
	m := workspace.Open(opts)
	base := tip(t, m)
	other := peer(t, opts)
	first := claim(t, m, ticket)
	ctx, cancel := first.Context(t.Context())
	defer cancel()
	_, err := Claim(t.Context(), other, ticket, time.Hour)
	holder := wantAs[*HeldError](t, err).Holder
	equal(t, holder.Name, processName())
	equal(t, holder.Expires.Sub(holder.Heartbeat), time.Hour)
	equal(t, must(Holders(t.Context(), other))(t), []Holder{holder})

	lapse(t, first)
	second := claim(t, other, ticket)
	equal(t, second.Abandoned(), 1)
	is(t, first.Push(t.Context(), base, "late", ""), ErrLost)
	equal(t, r.Git("branch", "--list", "late"), "")
	<-ctx.Done()
	is(t, context.Cause(ctx), ErrLost)
	is(t, first.Confirm(t.Context()), ErrLost)
	ok(t, first.Release(t.Context()))
	ok(t, second.Push(t.Context(), must(other.Fetch(t.Context(), mainRef))(t)[mainRef], "work", ""))
	ok(t, second.Release(t.Context()))
	equal(t, claim(t, m, ticket).Abandoned(), 0)
}

func TestDeathsAreCountedAndAMissingLockIsNoDeath(t *testing.T) {
	t.Parallel()
	opts := options(t, gittest.NewRepo(t, nil).Dir)
	m := workspace.Open(opts)
	for deaths := range 3 {
		l := claim(t, workspace.Open(opts), "7")
		equal(t, l.Abandoned(), deaths)
		_, err := Claim(t.Context(), m, "7", time.Hour)
		_ = wantAs[*HeldError](t, err)
		l.liveness.Abandon()
	}
	ok(t, os.RemoveAll(opts.Dir))
	_, err := Claim(t.Context(), m, "7", time.Hour)
	_ = wantAs[*HeldError](t, err)
}

// TestMain lets the test binary stand in for a bridge that is killed in the middle of a job.
func TestMain(tests *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "doomed" {
		ctx := context.Background()
		m := workspace.Open(workspace.Options{Dir: os.Args[2], CloneURL: func(context.Context) (string, error) { return os.Args[3], nil }})
		refs, _ := m.Fetch(ctx, mainRef)
		c, checkoutErr := m.Checkout(ctx, refs[mainRef])
		_, claimErr := Claim(ctx, m, "7", time.Hour)
		fmt.Println(errors.Join(checkoutErr, claimErr))
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = c.Close()
		return
	}
	tests.Run()
}

func TestAKilledProcessFreesItsLeaseAndItsCheckout(t *testing.T) {
	t.Parallel()
	r := gittest.NewRepo(t, files{"a": "1"})
	opts := options(t, r.Dir)
	m := workspace.Open(opts)
	doomed := exec.CommandContext(t.Context(), must(os.Executable())(t), "doomed", opts.Dir, r.Dir)
	lifeline := must(doomed.StdinPipe())(t)
	output := must(doomed.StdoutPipe())(t)
	defer lifeline.Close()
	ok(t, doomed.Start())
	equal(t, must(bufio.NewReader(output).ReadString('\n'))(t), "<nil>\n")
	checkouts := func() int {
		ok(t, m.Sweep(t.Context()))
		return len(must(os.ReadDir(filepath.Join(opts.Dir, "checkouts")))(t))
	}
	_, err := Claim(t.Context(), m, "7", time.Hour)
	_ = wantAs[*HeldError](t, err)
	equal(t, checkouts(), 1)

	ok(t, doomed.Process.Kill())
	wantError(t, doomed.Wait(), "killed")
	equal(t, claim(t, m, "7").Abandoned(), 1)
	equal(t, checkouts(), 0)
}

func TestPushNeverOverridesAPerson(t *testing.T) {
	t.Parallel()
	_, r, opts := hosted(t, nil)
	m := workspace.Open(opts)
	base := tip(t, m)
	l := claim(t, m, "7")
	first := forge(t, m, base, files{"a": "1"})
	second := forge(t, m, first, files{"a": "2"})
	for range 2 {
		ok(t, l.Push(t.Context(), first, "work", ""))
	}
	wantError(t, l.Push(t.Context(), base, "work", first), "never rewritten")
	is(t, l.Push(t.Context(), second, "work", ""), workspace.ErrMoved)
	r.Git("branch", "--force", "work", base)
	is(t, l.Push(t.Context(), second, "work", first), workspace.ErrMoved)
	equal(t, r.Git("rev-parse", "work"), base)
	r.Git("branch", "--delete", "work")
	is(t, l.Push(t.Context(), second, "work", first), workspace.ErrMoved)
	equal(t, r.Git("branch", "--list", "work"), "")

	ok(t, os.RemoveAll(opts.Dir))
	ok(t, l.Push(t.Context(), base, "-other", ""))
}

func TestAPersonsHooksJudgeBranchesButNotLeases(t *testing.T) {
	t.Parallel()
	r := gittest.NewRepo(t, nil)
	opts := options(t, r.Dir)
	m := workspace.Open(opts)
	base := tip(t, m)
	deadLock := ".git/" + refName("7") + ".lock"
	gittest.Write(t, r.Dir, files{".git/hooks/pre-receive": "#!/bin/sh\necho commits must be signed; exit 1\n", deadLock: "killed"})
	ok(t, os.Chtimes(filepath.Join(r.Dir, deadLock), time.Time{}, time.Now().Add(-time.Minute)))
	l := claim(t, m, "7")
	refused := wantAs[*workspace.RefusedError](t, l.Push(t.Context(), base, "work", ""))
	equal(t, refused.Reason, "commits must be signed; pre-receive hook declined")
	ok(t, l.Confirm(t.Context()))
}

func TestALeaseIsReleasedWhereNoRefMayBeDeleted(t *testing.T) {
	t.Parallel()
	_, r, opts := hosted(t, nil)
	gittest.Write(t, r.Dir, files{".git/hooks/pre-receive": "#!/bin/sh\n! grep -q ' 00000000'\n"})
	for range 2 {
		m := peer(t, opts)
		l := claim(t, m, "7")
		equal(t, l.record.Abandoned, 0)
		ok(t, l.Release(t.Context()))
		equal(t, r.Git("for-each-ref", "--format=%(refname)", "refs/threadsmith"), refName("7"))
		equal(t, len(must(Holders(t.Context(), m))(t)), 0)
	}
}

func TestAHostThatFailsHasNotRefused(t *testing.T) {
	t.Parallel()
	r := gittest.NewRepo(t, nil)
	m := workspace.Open(options(t, r.Dir))
	base := tip(t, m)
	l := claim(t, m, "7")
	for _, reason := range []string{
		"fatal error in commit_refs",
		"Unable to determine if workflow can be created or updated due to timeout",
		"GitLab: Internal API unreachable",
	} {
		gittest.Write(t, r.Dir, files{".git/hooks/pre-receive": "#!/bin/sh\necho " + reason + "; exit 1\n"})
		wantError(t, l.Push(t.Context(), base, "work", ""), "the host failed to take the push: "+reason)
	}
}

func TestALostReplyIsResolvedByLooking(t *testing.T) {
	t.Parallel()
	h, r, opts := hosted(t, nil)
	m := workspace.Open(opts)
	base := tip(t, m)
	var landing atomic.Bool
	h.Inject(func(w http.ResponseWriter, request *http.Request) bool {
		if !isPush(request) {
			return false
		}
		if landing.Load() {
			h.Backend.ServeHTTP(httptest.NewRecorder(), request)
		}
		w.WriteHeader(http.StatusBadGateway)
		return true
	})
	_, err := Claim(t.Context(), m, "7", time.Hour)
	wantError(t, err, "502")
	landing.Store(true)
	l := claim(t, m, "7")
	equal(t, l.Abandoned(), 0)
	landing.Store(false)
	wantError(t, l.Push(t.Context(), base, "work", ""), "502")
	landing.Store(true)
	ok(t, l.Push(t.Context(), base, "work", ""))
	equal(t, r.Git("rev-parse", "work"), base)
	ok(t, l.Release(t.Context()))
	equal(t, r.Git("for-each-ref", "refs/threadsmith"), "")
}

func TestAPushThatLandedUnseenDoesNotLoseTheLease(t *testing.T) {
	t.Parallel()
	h, _, opts := hosted(t, nil)
	m := workspace.Open(opts)
	base := tip(t, m)
	l := claim(t, m, "7")
	var down atomic.Bool
	h.Inject(func(w http.ResponseWriter, request *http.Request) bool {
		if isPush(request) {
			h.Backend.ServeHTTP(httptest.NewRecorder(), request)
			down.Store(true)
		}
		if down.Load() {
			w.WriteHeader(http.StatusBadGateway)
		}
		return down.Load()
	})
	wantError(t, l.Push(t.Context(), base, "work", ""), "502")
	h.Inject(nil)
	ok(t, l.Push(t.Context(), base, "work", ""))
}

func TestALeaseRenewsItselfUntilTheHostStalls(t *testing.T) {
	h, _, opts := hosted(t, nil)
	m := workspace.Open(opts)
	var pushes atomic.Int32
	h.Inject(func(_ http.ResponseWriter, request *http.Request) bool {
		stalled := pushes.Load() == 2
		if stalled {
			<-request.Context().Done()
		} else if isPush(request) {
			pushes.Add(1)
		}
		return stalled
	})
	l := must(Claim(t.Context(), m, "7", 2*time.Second))(t)
	ctx, cancel := l.Context(t.Context())
	defer cancel()
	<-ctx.Done()
	is(t, context.Cause(ctx), ErrLost)
	equal(t, pushes.Load(), 2)
	h.Inject(nil)
	ok(t, l.Release(ctx))
	equal(t, len(must(Holders(t.Context(), m))(t)), 0)
}

// Bridges of different versions share a host, so they must agree on a lease's ref and message.
func TestWhatIsStoredOnTheHost(t *testing.T) {
	t.Parallel()
	r := gittest.NewRepo(t, nil)
	l := claim(t, workspace.Open(options(t, r.Dir)), "SHOP-7/é")
	var message map[string]any
	ok(t, json.Unmarshal([]byte(r.Git("log", "--format=%B", "refs/threadsmith/lease/SHOP-7%2fc3a9%")), &message))
	equal(t, slices.Sorted(maps.Keys(message)), []string{"abandoned", "expires", "heartbeat", "name", "nonce", "process", "ticket"})
	equal(t, message["ticket"], any("SHOP-7/é"))
	equal(t, message["nonce"], any(l.record.Nonce))
}

func TestOthersSeeWhatALiveLeaseSpendsAndItsSuccessorInheritsThat(t *testing.T) {
	t.Parallel()
	opts := options(t, gittest.NewRepo(t, nil).Dir)
	other := peer(t, opts)
	elsewhere := func() []Spending { return must(SpendingElsewhere(t.Context(), other))(t) }
	spending := Spending{Project: "shop", Account: "7", Spent: 3, Reserved: 5}
	l := must(Claim(t.Context(), workspace.Open(opts), "7", time.Hour))(t)
	l.SetSpending(spending)
	ok(t, l.Renew(t.Context()))
	equal(t, len(elsewhere()), 0)

	l.record.Process = "another"
	ok(t, l.Renew(t.Context()))
	equal(t, elsewhere(), []Spending{spending})

	l.record.Spending = spending
	lapse(t, l)
	equal(t, len(elsewhere()), 0)
	id, inherited := claim(t, other, "7").Inherited()
	equal(t, id, l.ID())
	equal(t, inherited, spending)
	_ = l.Release(t.Context()) // It is lost.
}

// BenchmarkClaimAndRelease measures a lease behind git's HTTP backend.
func BenchmarkClaimAndRelease(b *testing.B) {
	_, _, opts := hosted(b, nil)
	m := workspace.Open(opts)
	for b.Loop() {
		ok(b, claim(b, m, "1").Release(b.Context()))
	}
}

func TestALeaseWithImpossibleDatesLastsOneTerm(t *testing.T) {
	t.Parallel()
	const year = 365 * 24 * time.Hour
	for name, heartbeatAhead := range map[string]time.Duration{"a clock ahead": year, "an endless term": 0} {
		r := gittest.NewRepo(t, nil)
		opts := options(t, r.Dir)
		m := workspace.Open(opts)
		put := func(ref string, content record) string {
			commit := must(writeRecord(t.Context(), m, content))(t)
			ok(t, m.PushRefs(t.Context(), workspace.RefUpdate{Ref: ref, From: must(m.HostRefs(t.Context(), ref))(t)[ref], To: commit}))
			return commit
		}
		renew := func() string {
			now := time.Now()
			return put(refName("7"), record{
				Holder: Holder{Ticket: "7", Heartbeat: now.Add(heartbeatAhead), Expires: now.Add(year + time.Minute)},
			})
		}
		// Each claim comes from another machine, as in CI.
		heldUntil := func() time.Time {
			_, err := Claim(t.Context(), peer(t, opts), "7", time.Hour)
			return wantAs[*HeldError](t, err).Holder.Expires
		}
		letTermPass := func(commit string) { put(doubtPrefix+"7", record{Holder: Holder{Expires: time.Now()}, Nonce: commit}) }

		first := renew()
		until := heldUntil()
		if left := time.Until(until); left < 50*time.Minute || left > time.Hour || !heldUntil().Equal(until) {
			t.Errorf("%s: it is held for %s, and then until %s", name, left, heldUntil())
		}
		letTermPass(first)
		second := renew()
		heldUntil()
		letTermPass(second)
		equal(t, claim(t, m, "7").Abandoned(), 1)
		equal(t, r.Git("for-each-ref", doubtPrefix), "")
	}
}

func TestAReleaseTravelsWithTheNextClaim(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		prepare func(*gittest.Repo, *workspace.Mirror, *Lease)
		shared  bool
		held    bool
		left    string
	}{
		"as usual": {prepare: func(*gittest.Repo, *workspace.Mirror, *Lease) {}, shared: true, left: "2"},
		"the next is held": {
			prepare: func(_ *gittest.Repo, other *workspace.Mirror, _ *Lease) { claim(t, other, "2") }, held: true, left: "2",
		},
		"the first was lost": {
			prepare: func(_ *gittest.Repo, other *workspace.Mirror, first *Lease) { lapse(t, first); claim(t, other, "1") }, left: "1 2",
		},
		"deleting is forbidden": {
			prepare: func(r *gittest.Repo, _ *workspace.Mirror, _ *Lease) {
				hook := "#!/bin/sh\n! grep -q ' 00000000'\n"
				gittest.Write(t, r.Dir, files{".git/hooks/pre-receive": hook})
			},
			left: "2",
		},
	} {
		h, r, opts := hosted(t, nil)
		m := workspace.Open(opts)
		relay := new(Relay)
		first := must(relay.Claim(t.Context(), m, "1", time.Hour))(t)
		c.prepare(r, peer(t, opts), first)
		h.Drain()
		// The release is put in line by hand, since a busy machine could outlast its wait.
		waiting := &passenger{release: first.moveTo(""), arrived: make(chan bool, 1)}
		relay.waiting = []*passenger{waiting}
		_, err := relay.Claim(t.Context(), m, "2", time.Hour)
		pushes := len(lists.Keep(h.Drain(), isPush))
		_, held := errors.AsType[*HeldError](err)
		if <-waiting.arrived != c.shared || c.shared && pushes != 1 || held != c.held || err != nil && !held {
			t.Errorf("%s: %d pushes, and %v", name, pushes, err)
		}
		ok(t, first.ReleaseWithNextClaim(t.Context()))
		holders := lists.Map(must(Holders(t.Context(), m))(t), func(holder Holder) string { return holder.Ticket })
		equal(t, name+": "+strings.Join(holders, " "), name+": "+c.left)
	}
}
