package learn

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"threadsmith/config"
	"threadsmith/internal/expect"
	"threadsmith/internal/lessons"
	"threadsmith/internal/lists"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/decide"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// threadOf takes comments written as "who: body", numbered from 1. The bridge's have their record's pairs after a bar.
func threadOf(t *testing.T, comments []string) *ticket.Whole {
	thread := markers.Thread{Repo: "https://example.com/shop", Self: "bridge", Labelled: true}
	for i, written := range comments {
		who, body, _ := strings.Cut(written, ": ")
		who, audience, _ := strings.Cut(who, "/")
		if who == "bridge" && !strings.Contains(body, "`threadsmith v=") {
			text, pairs, _ := strings.Cut(body, " | ")
			body = fmt.Sprintf("%s\n\n`threadsmith v=2 read=%d %s`", text, i, pairs)
		}
		thread.Comments = append(thread.Comments, markers.Comment{
			Comment: tracker.Comment{
				ID: strconv.Itoa(i + 1), Author: tracker.Account{ID: who, Login: who}, Body: body, Audience: audience,
				Created: time.Unix(int64(i)*3600, 0),
			},
			Role: markers.Role{Self: who == "bridge", Approver: who == "writer" || who == "owner"},
		})
	}
	history, err := markers.Fold(thread)
	if err != nil {
		t.Fatal(err)
	}
	return &ticket.Whole{Facts: ticket.Facts{ID: "7", State: history.State}, History: history}
}

// carried is the note, as decide builds it, that brings a comment on the pull request to the ticket.
func carried(t *testing.T, author, comment string) string {
	read := markers.Parse(comment)
	said := ticket.PullDecision{Comment: "90", Author: author, Markers: read.Decisions, Text: read.Text}
	facts := &ticket.Facts{Routes: []string{"shop"}, Pull: &ticket.Pull{State: tracker.PullOpen, Decisions: []ticket.PullDecision{said}}}
	note := decide.Next(facts, decide.Policy{Config: &config.Project{Name: "shop"}}, decide.Outlook{}).Report
	note.Record.Format = markers.Format
	return "bridge: " + expect.Value(note.Render(tracker.Traits{Fits: func(string) bool { return true }}))(t)
}

func TestARejectionOnThePullRequestTeachesItsReason(t *testing.T) {
	observed := observeThread(threadOf(t, []string{
		"bridge: [PLAN] **Goal:** Greet.", "writer: approve", "bridge: [FORGED] https://example.com/shop/pulls/1",
		carried(t, "owner", "[REJECT] Use the old table."),
	}))
	expect.Equal(t, lists.Map(observed, func(o lessons.Observation) string { return o.Text }), []string{"Use the old table."})
}

func TestWhichWordsBecomeDecisions(t *testing.T) {
	const (
		plan     = "bridge: [PLAN] **Goal:** Greet."
		question = "bridge: [QUESTION] Which?\n\n1. Tea\n2. Coffee"
		asked    = "The planner asked: Which? 1. Tea 2. Coffee"
		sentBack = "It was the reason for sending back the plan: Greet."
		approve  = "writer: approve"
		forged   = "bridge: [FORGED] https://example.com/shop/pulls/1"
		review   = "bridge: [REVIEW] Hold\n\n1. high, style, `a.go:1`: Too long.\n2. low, style, unlocated: Odd." +
			" | commit=abc findings=f1,f2"
		finding = "This finding of a review was dismissed: "
	)
	for name, c := range map[string]struct{ thread, want []string }{
		"an answer":         {[]string{question, "writer: 2", plan, approve}, []string{"writer: 2 / " + asked}},
		"a bare yes":        {[]string{question, "writer: yes", plan, approve}, []string{"writer: yes / " + asked}},
		"not yet approved":  {[]string{question, "writer: 2", plan}, nil},
		"never read":        {[]string{question, "writer: 2", "writer: [CANCEL]"}, nil},
		"a stranger's":      {[]string{question, "stranger: 1", "stranger: [REJECT] Mine.", plan, approve}, nil},
		"a restricted one":  {[]string{question, "writer/staff: 1", plan, "writer/staff: [REJECT] Ours.", plan, approve}, nil},
		"an ask is no word": {[]string{question, "writer: [ASK] Why?", plan, approve}, nil},
		"two people": {
			[]string{question, "writer: Tea.", "owner: Hot.", "writer: Green.", plan, approve},
			[]string{"writer: Tea. Green. / " + asked, "owner: Hot. / " + asked},
		},
		"talk that answered nothing": {
			[]string{question, "writer: ask finance", "bridge: [STATUS] Waiting. | quiet=heard=2", "owner: Tea.", plan, approve},
			[]string{"owner: Tea. / " + asked},
		},
		"an answer to a reply": {
			[]string{question, "writer: Your pick?", "bridge: [ANSWER] Tea. | heard=2", "writer: Do that.", plan, approve},
			[]string{"writer: Do that. / " + asked + " It then said: Tea."},
		},
		"a rejection": {
			[]string{plan, "owner: hm", "writer: [REJECT] Use a table.\n\n> quoted\n\n```\nlog\n```", "owner: lunch?", plan, approve},
			[]string{"writer: Use a table. / " + sentBack},
		},
		"no reason":   {[]string{plan, "writer: [REJECT] No, try again.", plan, "writer: [REJECT]", "writer: [CANCEL]"}, nil},
		"plain words": {[]string{plan, "writer: Use a table.", plan, approve}, []string{"writer: Use a table. / " + sentBack}},
		"talk that let the plan stand": {
			[]string{plan, "writer: Looks big.", approve, "writer: Mind the tests.", plan + " | widens=1", approve}, nil,
		},
		"a rejection on the pull request": {
			[]string{plan, approve, forged, carried(t, "owner", "[REJECT] Smaller, *please*."), plan, approve},
			[]string{"owner: Smaller, *please*. / " + sentBack},
		},
		"no reason on the pull request": {[]string{plan, approve, forged, carried(t, "owner", "[REJECT]"), plan, approve}, nil},
		"a dismissal on the pull request": {
			[]string{plan, approve, forged, review, carried(t, "owner", "[DISMISS: 2] It is meant.")},
			[]string{"owner: " + finding + "Odd. / It is meant."},
		},
		"dismissals": {
			[]string{plan, approve, forged, review, "stranger: [DISMISS: 1]", "writer: [DISMISS: 2] It is meant.",
				"bridge: [REVIEW] Merge | commit=abc follows=1 dismissed=f2,f1 dismissers=f1:owner"},
			[]string{"writer: " + finding + "Odd. / It is meant.",
				"owner: " + finding + "Too long. / Its thread on the pull request was resolved."},
		},
		"a failed trial": {
			[]string{"writer: [EXPERIMENT] Try a cache.",
				"bridge: [FAILED] No.\n\n**Ruled out**\n\n- A cache in \\*memory\\*. | trial=1 gate=test"},
			[]string{"writer: Ruled out: A cache in *memory*. / A trial failed at the gate test. It was asked for with: Try a cache."},
		},
		"a trial that showed nothing": {[]string{"writer: [EXPERIMENT] Try.", "bridge: [FAILED] It crashed. | trial=1"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			got := lists.Map(observeDecisions(threadOf(t, c.thread)), func(d decided) string {
				return markdown.Clean(fmt.Sprintf("%s: %s / %s", d.Decision.By, d.Decision.Text, d.Decision.Why))
			})
			if !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestEveryFileHasOneArea(t *testing.T) {
	files := []string{"README.md", ".github/ci.yml", "docs/a/b.md", "src/main.go", "src/big/testdata/x", "vendor/a/b.go"}
	for i := range largeArea {
		files = append(files, fmt.Sprintf("src/big/deep/%d.go", i))
	}
	got := lists.Map(areasOf(files), func(a area) string { return fmt.Sprint(a.folder, " ", len(a.files), " ", a.foreign) })
	want := []string{"./ 2 false", "src/big/ 300 false", "docs/ 1 false", "src/ 1 false", "src/big/testdata/ 1 true", "vendor/ 1 true"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
