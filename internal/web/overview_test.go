package web

import (
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"threadsmith/markers"
	"threadsmith/stages/ticket"
	"threadsmith/tracker/local"
)

// listed returns the ids in the list of waiting tickets, or in that of rows.
func listed(page, list string) (ids []string) {
	for _, match := range regexp.MustCompile(`id="`+list+`/tickets/shop/(\d+)"`).FindAllStringSubmatch(page, -1) {
		ids = append(ids, match[1])
	}
	return ids
}

func TestPagesHoldEveryTicketOnce(t *testing.T) {
	f := newFixture(t)
	f.seed(130)
	for _, c := range []struct {
		start, list, section string
		want                 int
	}{
		{"/", "row", "tickets", 130},
		{"/?state=done", "row", "tickets", 33},
		{"/?q=WIDGET+1&project=shop", "row", "tickets", 50},
		{"/", "waiting", "waiting", 65},
	} {
		next := regexp.MustCompile(`(?s)<section id="` + c.section + `".*?rel="next"(?: href="([^"#]*))?`)
		var ids []string
		for match := []string{"", c.start}; match != nil && match[1] != ""; {
			page := f.get(html.UnescapeString(match[1]))
			ids = append(ids, listed(page, c.list)...)
			match = next.FindStringSubmatch(page)
		}
		if different := len(slices.Compact(slices.Sorted(slices.Values(ids)))); len(ids) != c.want || different != c.want {
			t.Errorf("%s lists %d in %s, %d of them different; want %d", c.start, len(ids), c.list, different, c.want)
		}
	}
	has(t, f.get("/?page=9223372036854775807&waiting=-4"), "101–130 of 130", "1–10 of 65")
	lacks(t, f.get("/?state=nonsense"), `class="row"`)
}

func TestWaitingComesInOrderOfNeed(t *testing.T) {
	f := newFixture(t)
	now := time.Now()
	plan := func(version int, url string, at time.Time) markers.PlanVersion {
		return markers.PlanVersion{Version: version, URL: url, Origin: markers.Origin{At: at}}
	}
	for id, state := range map[string]markers.State{
		"1": {Phase: markers.PhasePlanned, Paused: true},
		"2": {Phase: markers.PhasePlanned, Plan: plan(2, "https://tracker.example/2#plan", now)},
		"3": {Phase: markers.PhasePlanned, Plan: plan(1, "javascript:x", now.Add(-time.Hour))},
		"4": {
			Phase: markers.PhaseAsking, Urgent: true, Setback: markers.Setback{Origin: markers.Origin{At: now}},
			Charges: []markers.Charge{{At: now, Runs: 1, Unpriced: 1}},
		},
		"5": {Phase: markers.PhasePlanning},
		"6": {Phase: markers.PhaseDone},
	} {
		f.scanned.Record(ticket.Facts{ID: id, State: state, Labels: []string{"threadsmith"}, Routes: []string{"shop"}})
	}
	page := f.get("/")
	if got := strings.Join(listed(page, "waiting"), " "); got != "4 3 2 1" {
		t.Errorf("waiting: %s", got)
	}
	has(t, page, "<title>(4) threadsmith", "plan v2 needs <code>[APPROVE]</code>", `href="https://tracker.example/2#plan"`)
	has(t, page, "1 queued", "unknown</span>", "Spend <b>unknown</b>", "1 run of unknown cost")
	lacks(t, page, "javascript:", "ZgotmplZ")
}

func TestSumsEqualTheThreads(t *testing.T) {
	f := newFixture(t)
	f.open("Greet")
	f.post(local.Bridge, report("[PLAN v1] Greet.", "key=a cost=unknown"))
	f.post("writer", "[RESUME]")
	has(t, f.get("/"), "cost </span>unknown", "cost <b>unknown</b>", "Spend <b>unknown</b>")

	f.post(local.Bridge, report("[STATUS] Nothing is running.", "v=2 cost=0.25 quiet=heard=2&cost=0.25"))
	f.post(local.Bridge, report("[METTA] Merged.", "key=b"))
	f.post(local.Bridge, report("[REVIEW] Merge", "key=c cost=0.5"))
	page := f.get(ticketPath)
	has(t, page, "<dd>$0.75 &#43; unknown</dd>", "runs</dt><dd>3", "1 of them, at $0.25")
	lacks(t, page, "Nothing is running")

	// A ticket that is not enrolled costs money too, when it is asked a question.
	answered := markers.State{Phase: markers.PhaseIdle, Charges: []markers.Charge{{At: time.Now(), USD: 2, Runs: 1}}}
	f.scanned.Record(ticket.Facts{ID: "2", State: answered, Routes: []string{"shop"}})
	has(t, f.get("/"), "cost </span>$2.00", "These 2 tickets have cost <b>$2.75 &#43; unknown", "Spend <b>$2.75 &#43; unknown")
	has(t, f.get("/?q=greet"), "This ticket has cost <b>$0.75", "Spend <b>$0.75")
}

func TestATicketThatTheFilterNamesComesFirst(t *testing.T) {
	f := newFixture(t)
	f.seed(130)
	for filter, want := range map[string]string{"shop#1": "1", "SHOP#2": "2", "#10": "10", "widget 3": "3"} {
		if rows := listed(f.get("/?q="+url.QueryEscape(filter)), "row"); rows[0] != want || slices.Contains(rows[1:], want) {
			t.Errorf("%s lists %v", filter, rows)
		}
	}
}

func TestAnUnreadProjectIsNotAnEmptyOne(t *testing.T) {
	page := newFixture(t).get("/")
	has(t, page, "Reading the tracker", "not read yet")
	lacks(t, page, "Nothing is waiting")
}

func TestAFilterCannotSpellOutASecret(t *testing.T) {
	f := newFixture(t)
	f.open("Rotate " + secret)
	has(t, f.get("/?q=rotate"), "Rotate [redacted]")
	lacks(t, f.get("/?q="+url.QueryEscape(secret[:9])), "Rotate")
}

func TestRequests(t *testing.T) {
	f := newFixture(t)
	f.open("Greet")
	for request, want := range map[string]int{
		"GET /assets/board.js": 200, "HEAD /": 200, "POST /": 405, "DELETE /tickets/shop/1": 405, "GET /nothing": 404,
		"GET /assets/..%2Fpages%2Fparts.html": 404,
		"GET /tickets/shop/2":                 503, "GET /tickets/other/1": 404, "GET /tickets/shop/..%2F1": 503,
		"GET /?project=other": 404,
	} {
		method, target, _ := strings.Cut(request, " ")
		reply := f.do(httptest.NewRequest(method, target, nil))
		if reply.Code != want || reply.Header().Get("Content-Security-Policy") != policy {
			t.Errorf("%s: %d, with %v", request, reply.Code, reply.Header())
		}
	}
	if reads := f.tracker.reads.Load(); reads != 0 {
		t.Errorf("they cost %d reads", reads)
	}

	again := httptest.NewRequest(http.MethodGet, "/", nil)
	again.Header.Set("If-None-Match", f.do(again).Header().Get("ETag"))
	unchanged := f.do(again).Code
	f.post("writer", "[PAUSE]")
	if unchanged != http.StatusNotModified || f.do(again).Code != http.StatusOK {
		t.Errorf("got %d before a change, and %d after", unchanged, f.do(again).Code)
	}
}

func TestHistoryFollowsTheCalendar(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	must(t, err)
	// The clocks go forward on the 29th.
	at := func(day, hour int) time.Time { return time.Date(2026, 3, day, hour, 30, 0, 0, berlin).UTC() }
	h := newHistory(at(31, 12).In(berlin))
	charges := []markers.Charge{{At: at(17, 23), USD: 8}, {At: at(18, 0), USD: 1}, {At: at(29, 23), USD: 2}, {At: at(33, 0), USD: 4}}
	h.add(&markers.State{Finished: at(30, 0), Charges: charges})
	var got []string
	for _, c := range h.Charts() {
		for _, b := range c.Bars {
			if b.Height > 0 {
				got = append(got, b.Label)
			}
		}
		got = append(got, c.Total)
	}
	want := []string{"Wed 18 Mar: $1.00", "Sun 29 Mar: $2.00", "Tue 31 Mar: $4.00", "$7.00", "Mon 30 Mar: 1", "1"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestLookingLeavesNothingBehind(t *testing.T) {
	f := newFixture(t)
	f.get("/")
	f.seed(10_000)
	before := heapInUse()
	size := len(f.get("/"))
	// A copy of even a pointer and a name for each ticket would be more.
	if kept := heapInUse() - before; kept > 200<<10 || size > 64<<10 {
		t.Errorf("a page of %d bytes left %d behind", size, kept)
	}
	runtime.KeepAlive(f)
}

func BenchmarkTenThousandTickets(b *testing.B) {
	f := newFixture(b)
	f.seed(10_000)
	f.open("Greet")
	pages := map[string]string{"first": "/", "last": "/?page=200", "filter": "/?q=widget+77", "ticket": "/tickets/shop/1"}
	for name, path := range pages {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(float64(len(f.get(path))), "B/page")
			}
		})
	}
}
