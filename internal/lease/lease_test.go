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
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"threadsmith/internal/expect"
	"threadsmith/internal/workspace"
	"threadsmith/internal/workspace/gittest"
)

// lapse puts a lease past its time on the host, while its holder believes in it.
func lapse(t testing.TB, l *Lease) {
	t.Helper()
	expired := expect.Value(writeRecord(t.Context(), l.mirror, l.record))(t)
	expect.OK(t, l.mirror.PushRefs(t.Context(), l.moveTo(expired)))
	l.written[expired] = time.Now().Add(l.ttl)
	l.adopt(expired)
}

// race claims a ticket from several machines at once, and expects one winner.
func race(t *testing.T, opts workspace.Options, ticket string, racers int) {
	var running sync.WaitGroup
	var winners atomic.Int32
	for range racers {
		running.Go(func() {
			l, err := new(Relay).Claim(t.Context(), peer(t, opts), ticket, time.Hour)
			if err == nil {
				winners.Add(1)
				t.Cleanup(func() { expect.OK(t, l.Release(t.Context())) })
				return
			}
			if _, held := errors.AsType[*HeldError](err); !held {
				t.Error(err)
			}
		})
	}
	running.Wait()
	expect.Equal(t, winners.Load(), 1)
}

func TestAJobTakesFewRequestsAndStoresNoToken(t *testing.T) {
	t.Parallel()
	h, r, opts := hosted(t, files{"a.txt": "one\n", "d/b.txt": "two\n"})
	m := workspace.Open(opts)
	requests := func(want int) {
		t.Helper()
		expect.Equal(t, len(h.Drain()), want)
	}
	base := tip(t, m)
	requests(3)
	tip(t, m)
	requests(2)
	l := claim(t, m, "7")
	requests(2)
	commit := forge(t, m, base, files{"a.txt": "uno\n", "d": "", "n/new.txt": "new\n"})
	expect.OK(t, l.Confirm(t.Context()))
	requests(0)
	expect.OK(t, l.Push(t.Context(), commit, "threadsmith/7-x", ""))
	requests(2)
	expect.OK(t, l.Release(t.Context()))
	requests(2)

	expect.Equal(t, r.Git("diff", "--name-status", "main", "threadsmith/7-x"), "M\ta.txt\nD\td/b.txt\nA\tn/new.txt")
	expect.Equal(t, r.Git("for-each-ref", "refs/threadsmith"), "")
	expect.Equal(t, opts.Secrets.Leaks(gittest.Token), true)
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
	_, err := new(Relay).Claim(t.Context(), other, ticket, time.Hour)
	holder := wantAs[*HeldError](t, err).Holder
	expect.Equal(t, holder.Name, processName())
	expect.Equal(t, holder.Expires.Sub(holder.Heartbeat), time.Hour)
	expect.Equal(t, expect.Value(Holders(t.Context(), other))(t), []Holder{holder})

	lapse(t, first)
	second := claim(t, other, ticket)
	expect.Equal(t, second.Abandoned(), 1)
	expect.Is(t, first.Push(t.Context(), base, "late", ""), ErrLost)
	expect.Equal(t, r.Git("branch", "--list", "late"), "")
	<-ctx.Done()
	expect.Is(t, context.Cause(ctx), ErrLost)
	expect.Is(t, first.Confirm(t.Context()), ErrLost)
	expect.OK(t, first.Release(t.Context()))
	expect.OK(t, second.Push(t.Context(), expect.Value(other.Fetch(t.Context(), mainRef))(t)[mainRef], "work", ""))
	expect.OK(t, second.Release(t.Context()))
	expect.Equal(t, claim(t, m, ticket).Abandoned(), 0)
}

func TestDeathsAreCountedAndAMissingLockIsNoDeath(t *testing.T) {
	t.Parallel()
	opts := options(t, gittest.NewRepo(t, nil).Dir)
	m := workspace.Open(opts)
	for deaths := range 3 {
		l := claim(t, workspace.Open(opts), "7")
		expect.Equal(t, l.Abandoned(), deaths)
		_, err := new(Relay).Claim(t.Context(), m, "7", time.Hour)
		_ = wantAs[*HeldError](t, err)
		l.liveness.Abandon()
	}
	expect.OK(t, os.RemoveAll(opts.Dir))
	_, err := new(Relay).Claim(t.Context(), m, "7", time.Hour)
	_ = wantAs[*HeldError](t, err)
}

// TestMain lets the test binary stand in for a bridge that is killed in the middle of a job.
func TestMain(tests *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "doomed" {
		ctx := context.Background()
		m := workspace.Open(workspace.Options{Dir: os.Args[2], CloneURL: func(context.Context) (string, error) { return os.Args[3], nil }})
		refs, _ := m.Fetch(ctx, mainRef)
		c, checkoutErr := m.Checkout(ctx, refs[mainRef])
		_, claimErr := new(Relay).Claim(ctx, m, "7", time.Hour)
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
	doomed := exec.CommandContext(t.Context(), expect.Value(os.Executable())(t), "doomed", opts.Dir, r.Dir)
	lifeline := expect.Value(doomed.StdinPipe())(t)
	output := expect.Value(doomed.StdoutPipe())(t)
	defer lifeline.Close()
	expect.OK(t, doomed.Start())
	expect.Equal(t, expect.Value(bufio.NewReader(output).ReadString('\n'))(t), "<nil>\n")
	checkouts := func() int {
		expect.OK(t, m.Sweep(t.Context()))
		return len(expect.Value(os.ReadDir(filepath.Join(opts.Dir, "checkouts")))(t))
	}
	_, err := new(Relay).Claim(t.Context(), m, "7", time.Hour)
	_ = wantAs[*HeldError](t, err)
	expect.Equal(t, checkouts(), 1)

	expect.OK(t, doomed.Process.Kill())
	expect.Error(t, doomed.Wait(), "killed")
	expect.Equal(t, claim(t, m, "7").Abandoned(), 1)
	expect.Equal(t, checkouts(), 0)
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
		expect.OK(t, l.Push(t.Context(), first, "work", ""))
	}
	expect.Error(t, l.Push(t.Context(), base, "work", first), "never rewritten")
	expect.Is(t, l.Push(t.Context(), second, "work", ""), workspace.ErrMoved)
	r.Git("branch", "--force", "work", base)
	expect.Is(t, l.Push(t.Context(), second, "work", first), workspace.ErrMoved)
	expect.Equal(t, r.Git("rev-parse", "work"), base)
	r.Git("branch", "--delete", "work")
	expect.Is(t, l.Push(t.Context(), second, "work", first), workspace.ErrMoved)
	expect.Equal(t, r.Git("branch", "--list", "work"), "")

	expect.OK(t, os.RemoveAll(opts.Dir))
	expect.OK(t, l.Push(t.Context(), base, "-other", ""))
}

func TestAPersonsHooksJudgeBranchesButNotLeases(t *testing.T) {
	t.Parallel()
	r := gittest.NewRepo(t, nil)
	opts := options(t, r.Dir)
	m := workspace.Open(opts)
	base := tip(t, m)
	deadLock := ".git/" + refName("7") + ".lock"
	gittest.Write(t, r.Dir, files{".git/hooks/pre-receive": "#!/bin/sh\necho commits must be signed; exit 1\n", deadLock: "killed"})
	expect.OK(t, os.Chtimes(filepath.Join(r.Dir, deadLock), time.Time{}, time.Now().Add(-time.Minute)))
	l := claim(t, m, "7")
	refused := wantAs[*workspace.RefusedError](t, l.Push(t.Context(), base, "work", ""))
	expect.Equal(t, refused.Reason, "commits must be signed; pre-receive hook declined")
	expect.OK(t, l.Confirm(t.Context()))
}

func TestALeaseIsReleasedWhereNoRefMayBeDeleted(t *testing.T) {
	t.Parallel()
	_, r, opts := hosted(t, nil)
	gittest.Write(t, r.Dir, files{".git/hooks/pre-receive": "#!/bin/sh\n! grep -q ' 00000000'\n"})
	for range 2 {
		m := peer(t, opts)
		l := claim(t, m, "7")
		expect.Equal(t, l.record.Abandoned, 0)
		expect.OK(t, l.Release(t.Context()))
		expect.Equal(t, r.Git("for-each-ref", "--format=%(refname)", "refs/threadsmith"), refName("7"))
		expect.Equal(t, len(expect.Value(Holders(t.Context(), m))(t)), 0)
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
		expect.Error(t, l.Push(t.Context(), base, "work", ""), "the host failed to take the push: "+reason)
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
	_, err := new(Relay).Claim(t.Context(), m, "7", time.Hour)
	expect.Error(t, err, "502")
	landing.Store(true)
	l := claim(t, m, "7")
	expect.Equal(t, l.Abandoned(), 0)
	landing.Store(false)
	expect.Error(t, l.Push(t.Context(), base, "work", ""), "502")
	landing.Store(true)
	expect.OK(t, l.Push(t.Context(), base, "work", ""))
	expect.Equal(t, r.Git("rev-parse", "work"), base)
	expect.OK(t, l.Release(t.Context()))
	expect.Equal(t, r.Git("for-each-ref", "refs/threadsmith"), "")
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
	expect.Error(t, l.Push(t.Context(), base, "work", ""), "502")
	h.Inject(nil)
	expect.OK(t, l.Push(t.Context(), base, "work", ""))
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
	l := expect.Value(new(Relay).Claim(t.Context(), m, "7", 2*time.Second))(t)
	ctx, cancel := l.Context(t.Context())
	defer cancel()
	<-ctx.Done()
	expect.Is(t, context.Cause(ctx), ErrLost)
	expect.Equal(t, pushes.Load(), 2)
	h.Inject(nil)
	expect.OK(t, l.Release(ctx))
	expect.Equal(t, len(expect.Value(Holders(t.Context(), m))(t)), 0)
}

// Bridges of different versions share a host, so they must agree on a lease's ref and message.
func TestWhatIsStoredOnTheHost(t *testing.T) {
	t.Parallel()
	r := gittest.NewRepo(t, nil)
	l := claim(t, workspace.Open(options(t, r.Dir)), "SHOP-7/é")
	var message map[string]any
	expect.OK(t, json.Unmarshal([]byte(r.Git("log", "--format=%B", "refs/threadsmith/lease/SHOP-7%2fc3a9%")), &message))
	expect.Equal(t, slices.Sorted(maps.Keys(message)), []string{"abandoned", "expires", "heartbeat", "name", "nonce", "process", "ticket"})
	expect.Equal(t, message["ticket"], any("SHOP-7/é"))
	expect.Equal(t, message["nonce"], any(l.record.Nonce))
}

func TestOthersSeeWhatALiveLeaseSpendsAndItsSuccessorInheritsThat(t *testing.T) {
	t.Parallel()
	opts := options(t, gittest.NewRepo(t, nil).Dir)
	other := peer(t, opts)
	elsewhere := func() []Spending { return expect.Value(SpendingElsewhere(t.Context(), other))(t) }
	spending := Spending{Project: "shop", Account: "7", Spent: 3, Reserved: 5}
	l := expect.Value(new(Relay).Claim(t.Context(), workspace.Open(opts), "7", time.Hour))(t)
	l.SetSpending(spending)
	expect.OK(t, l.Renew(t.Context()))
	expect.Equal(t, len(elsewhere()), 0)

	l.record.Process = "another"
	expect.OK(t, l.Renew(t.Context()))
	expect.Equal(t, elsewhere(), []Spending{spending})

	l.record.Spending = spending
	lapse(t, l)
	expect.Equal(t, len(elsewhere()), 0)
	id, inherited := claim(t, other, "7").Inherited()
	expect.Equal(t, id, l.ID())
	expect.Equal(t, inherited, spending)
	_ = l.Release(t.Context()) // It is lost.
}

// BenchmarkClaimAndRelease measures a lease behind git's HTTP backend.
func BenchmarkClaimAndRelease(b *testing.B) {
	_, _, opts := hosted(b, nil)
	m := workspace.Open(opts)
	for b.Loop() {
		expect.OK(b, claim(b, m, "1").Release(b.Context()))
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
			commit := expect.Value(writeRecord(t.Context(), m, content))(t)
			current := expect.Value(m.HostRefs(t.Context(), ref))(t)[ref]
			expect.OK(t, m.PushRefs(t.Context(), workspace.RefUpdate{Ref: ref, From: current, To: commit}))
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
			_, err := new(Relay).Claim(t.Context(), peer(t, opts), "7", time.Hour)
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
		expect.Equal(t, claim(t, m, "7").Abandoned(), 1)
		expect.Equal(t, r.Git("for-each-ref", doubtPrefix), "")
	}
}
