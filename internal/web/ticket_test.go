package web

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"threadsmith/stages/ticket"
	"threadsmith/tracker"
	"threadsmith/tracker/local"
)

const ticketPath = "/tickets/shop/1"

func report(text, record string) string {
	return text + "\n\n**Next:** advice on " + strings.Fields(record)[0] + ".\n\n`threadsmith " + record + "`"
}

func (f *fixture) log(text string) {
	path := f.scanned.Project.TranscriptFile("1")
	must(f, os.MkdirAll(filepath.Dir(path), 0o700))
	must(f, os.WriteFile(path, []byte(text), 0o600))
}

func TestTicketPage(t *testing.T) {
	f := newFixture(t)
	f.open("Greet")
	f.post(local.Bridge, report("[PLAN v1] The first goal.", "key=a cost=unknown"))
	has(t, f.get(ticketPath), "<dd>unknown</dd>", "Waiting on you", "advice on key=a")

	f.post("writer", "[REJECT] Be brief.")
	f.post(local.Bridge, report("[PLAN v2] The second goal.", "key=b cost=0.5 tokens=1200"))
	f.post("writer", "[APPROVE v1]")
	f.post("writer", "approve")
	f.post("writer", "[RESUME]")
	f.post(local.Bridge, report("[BLOCKED] The `disk` is full.\n\nMore.", "key=c cost=0.25"))
	page := f.get(ticketPath)
	has(t, page, "Replaced by a later plan</summary><p>The first goal.", "approved by writer", "$0.75 &#43; unknown", "1,200 tokens",
		"<code>[APPROVE v1]</code> was ignored", "</strong> The <code>disk</code> is full.", "advice on key=c")
	lacks(t, page, "advice on key=a", "threadsmith key=")
	has(t, f.get("/"), "The <code>disk</code> is full. <code>[RESUME]</code> goes on.", `href="/tickets/shop/1#commands"`)
	has(t, page, "<code>threadsmith post --project shop 1 resume</code>")
}

func TestSecretsAreMasked(t *testing.T) {
	f := newFixture(t)
	split := secret[:5] + "\u202e" + secret[5:]
	f.open("Rotate " + split)
	f.post("writer", "[BASE: "+secret+"] `"+secret+"` [link](https://a.example/"+secret+")")
	f.post("writer", strings.Repeat("a", maxComment-8)+secret)
	f.log("it printed " + split + "\n")
	for _, path := range []string{"/", ticketPath} {
		has(t, f.get(path), "Rotate [redacted]")
		lacks(t, f.get(path), secret[:7])
	}
}

func TestWhatTheTrackerRestrictsIsNotShown(t *testing.T) {
	for name, c := range map[string]struct {
		alter  func(*tracker.Ticket)
		hidden []string
	}{
		"restricted":   {func(t *tracker.Ticket) { t.Comments[0].Audience = "Staff" }, []string{"salaries"}},
		"confidential": {func(t *tracker.Ticket) { t.Confidential = true }, []string{"salaries", "Say hello", "a logged line"}},
	} {
		f := newFixture(t)
		f.open("Greet")
		f.post(local.Bridge, report("[BLOCKED] About the salaries.", "key=a"))
		f.log("a logged line\n")
		f.tracker.alter = func(ticket *tracker.Ticket) error { c.alter(ticket); return nil }
		f.notice()
		has(t, f.get(ticketPath), "is "+name)
		lacks(t, f.get(ticketPath)+f.get("/"), c.hidden...)
	}
}

func TestLongThreadsAndLogsShowTheirEnds(t *testing.T) {
	f := newFixture(t)
	f.open("Greet")
	f.tracker.alter = func(ticket *tracker.Ticket) error {
		for i := range maxEntries + 7 {
			comment := tracker.Comment{ID: fmt.Sprint(i + 1), Author: local.Account("writer"), Body: fmt.Sprintf("remark %d.", i+1)}
			ticket.Comments = append(ticket.Comments, comment)
		}
		return nil
	}
	f.log("the first line\n" + strings.Repeat("é", maxTail) + "\nthe last line\nhalf a li")
	page := f.get(ticketPath)
	has(t, page, "7 earlier comments", "remark 8.", "remark 207.", "the first line", "éé…", "the last line", "threadsmith logs")
	lacks(t, page, "remark 7.", "half a li", strings.Repeat("é", maxLogLine))

	for _, end := range []string{"", "\n"} {
		f.log("the first line\n" + strings.Repeat("x", 2*logWindow) + end)
		has(t, f.get(ticketPath), "Agent log", "…")
	}
}

func TestWatchingATicketCostsNoReads(t *testing.T) {
	// The cache of threads starts a goroutine that never ends, so it must be made outside the bubble.
	f := newFixture(t)
	synctest.Test(t, func(t *testing.T) {
		f.TB = t
		watch := func(d time.Duration, reads int64, after string) (page string) {
			t.Helper()
			for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(2 * time.Second) {
				page = f.get(ticketPath)
			}
			if got := f.tracker.reads.Swap(0); got != reads {
				t.Fatalf("%d reads after %s, not %d", got, after, reads)
			}
			return page
		}
		f.open("Greet")
		watch(3*time.Minute, 1, "opening the page")

		f.post("writer", "Only prose.")
		has(t, watch(time.Second, 1, "prose"), "Only prose.")
		f.post("writer", "[PAUSE] Not now.")
		has(t, watch(time.Second, 1, "a decision"), "Not now.")
		f.notice()
		watch(time.Second, 0, "a scan that found nothing new")

		f.tracker.alter = func(*tracker.Ticket) error { return errors.New("it refused " + secret) }
		has(t, watch(25*time.Second, 2, "a failure"), "could not be read again", "it refused [redacted]", "Not now.")
		f.tracker.alter = nil
		lacks(t, watch(time.Minute, 1, "recovering"), "could not be read")

		f.post("writer", "[RESUME] Go on.")
		answer := make(chan error)
		f.tracker.alter = func(*tracker.Ticket) error { return <-answer }
		has(t, watch(20*time.Second, 1, "a read that hangs"), "Not now.")
		close(answer)
		synctest.Wait()
		has(t, watch(time.Second, 0, "its end"), "Go on.")
	})
}

func TestThreadsAreSharedBoundedAndForgotten(t *testing.T) {
	// The cache starts a goroutine that never ends, so it must be made outside the bubble.
	cache := newThreadCache()
	synctest.Test(t, func(t *testing.T) {
		facts := &ticket.Facts{}
		reads := 0
		get := func(key string) {
			_, _ = cache.get(t.Context(), key, facts, func(context.Context) (*timeline, error) {
				reads++
				return &timeline{}, nil
			})
		}
		var viewers sync.WaitGroup
		for range 10 {
			viewers.Go(func() { get("shared") })
		}
		viewers.Wait()
		if reads != 1 {
			t.Errorf("ten viewers made %d reads", reads)
		}
		time.Sleep(forgetAfter + time.Second)
		get("shared")
		if reads != 2 {
			t.Errorf("a look after a long pause brought the reads to %d", reads)
		}
		for i := range 3 * maxThreads {
			get(fmt.Sprint(i))
		}
		if kept := cache.kept.Len(); kept != maxThreads {
			t.Errorf("%d were kept", kept)
		}
	})
}
