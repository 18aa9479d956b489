package markers

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"threadsmith/markers/markdown"
	"threadsmith/tracker"
)

const (
	testRepo = "https://git.example.test/acme/shop"
	testPull = testRepo + "/pulls/12"
)

func minute(n int) time.Time { return time.Date(2027, 1, 2, 10, n, 0, 0, time.UTC) }

// saved builds a labelled thread from lines such as "alice: [APPROVE]". Line N is
// comment N, made at minute N. "alice@7" was edited at minute 7, "-" was deleted,
// and "{read=1}" is a record.
func saved(lines ...string) Saved {
	s := Saved{Repo: testRepo, Self: "bot", Approvers: []string{"alice", "bob"}, Bots: []string{"ci"}, Labelled: true}
	records := strings.NewReplacer("{", "\n\n`threadsmith ", "}", "`")
	for i, line := range lines {
		who, body, _ := strings.Cut(line, ": ")
		author, edit, edited := strings.Cut(who, "@")
		c := SavedComment{ID: strconv.Itoa(i + 1), Author: author, Body: records.Replace(body), Created: minute(i + 1)}
		if edited {
			n, _ := strconv.Atoi(edit)
			c.Edited = new(minute(n))
		}
		if line != "-" {
			s.Comments = append(s.Comments, c)
		}
	}
	return s
}

func fold(t testing.TB, s Saved) State { return history(t, s).State }

func history(t testing.TB, s Saved) History {
	thread, err := s.Thread()
	if err != nil {
		t.Fatal(err)
	}
	folded, err := Fold(thread)
	if err != nil {
		t.Fatal(err)
	}
	return folded
}

// outline names a state and each flag that is set.
func outline(s State) string {
	words := []string{string(s.Name())}
	flag := func(set bool, word string) {
		if set {
			words = append(words, word)
		}
	}
	flag(s.Plan.Version > 1, fmt.Sprint("v", s.Plan.Version))
	flag(s.Approval != nil, "ok")
	flag(s.Base != "", "base="+s.Base)
	flag(s.Pull.URL == testPull, "pr")
	flag(len(s.After) > 0, "after="+strings.Join(s.After, ","))
	flag(len(s.Asks) > 0, "ask")
	flag(len(s.Hints) > 0, "hint")
	flag(len(s.Stops) > 0, "stop")
	return strings.Join(words, " ")
}

const (
	plan    = "bot: [PLAN] Do it.{key=}"
	approve = "alice: [APPROVE]"
	forged  = "bot: [FORGED] " + testPull + "{key=}"
	failed  = "bot: [FAILED] Red.{key=}"
	asked   = "bot: [QUESTION] Which?{key=}"
)

func TestFold(t *testing.T) {
	type lines = []string
	for _, tc := range []struct {
		name, want string
		thread     lines
	}{
		{"versions only go up", "planned v8", lines{"bot: [PLAN v7] a", "bot: [PLAN v2] b"}},
		{"approval of the newest version", "approved v2 ok", lines{plan, plan, "alice: [APPROVE v2]"}},
		{"a later approval settles hints", "approved ok", lines{plan, "alice: lgtm", "bob: so [APPROVE]", approve}},
		{"LGTM is prose once approved", "approved ok", lines{plan, approve, "bob: LGTM"}},
		{"a repeated approval earns no hint", "approved ok", lines{plan, approve, "bob: [APPROVE]"}},
		{"approval undoes a bare reject", "approved ok", lines{plan, "alice: [REJECT]", approve}},
		{"but not across a request", "rejected hint stop", lines{plan, "alice: [REJECT] a", "alice: [REJECT]", approve}},
		{"start restarts a rejected ticket", "planning", lines{plan, "alice: [REJECT]", "alice: [START]"}},
		{"start changes nothing under way", "paused", lines{plan, "alice: [PAUSE]", "alice: [START]"}},
		{
			"start lifts cancel, pause and block", "planning",
			lines{failed, failed, failed, "alice: [PAUSE]", "alice: [CANCEL]", "alice: [START]"},
		},
		{"start applies first", "cancelled", lines{plan, "alice: [CANCEL] [START]"}},
		{"resume does not lift cancel", "cancelled hint", lines{"alice: [CANCEL]", "alice: [RESUME] [BASE: x]", "alice: no [ASK]"}},
		{"pause conflicts with resume", "planned hint", lines{plan, "alice: [PAUSE] [RESUME]"}},
		{"a near miss spares other decisions", "planning hint", lines{plan, "alice: [REJECT] or [CANCEL]"}},
		{"skeleton redrafts", "planning stop", lines{plan, approve, "alice: [SKELETON]"}},
		{"skeleton report is a plan", "planned v2", lines{plan, "alice: [SKELETON]", "bot: [SKELETON v2] a{read=2}"}},

		{"a deleted comment keeps its place", "planning v2", lines{plan, "-", "alice: [REJECT] b", "bot: [PLAN] x{read=2}"}},
		{"and covers what came before", "planned v2", lines{plan, "alice: [REJECT] b", "-", "bot: [PLAN] x{read=3}"}},
		{"a report cannot read ahead", "planning v2", lines{plan, "bot: [PLAN] x{read=9}", "alice: [REJECT] b"}},
		{"an unread answer is not lost", "planning", lines{asked, "alice: Euro.", "bob: No, yen.", "bot: [PLAN] x{read=2}"}},
		{"prose after the plan is free", "planned", lines{asked, "alice: Euro.", plan, "bob: Nice."}},
		{"an answer may carry a base", "planning base=x", lines{asked, "alice: [BASE: x] Euro."}},
		{"a base alone is no answer", "asking base=x", lines{asked, "alice: [BASE: x]"}},
		{"an ask is no answer", "asking ask", lines{asked, "alice: [ASK] Why?"}},
		{"a question withdraws approval", "asking hint", lines{plan, approve, asked, approve}},
		{"an ask is owed until read", "planned ask", lines{plan, "alice: [ASK] a", "bob: [ASK] b", "bot: [ANSWER] a{read=2}"}},
		{"a report without its record is prose", "planning", lines{asked, "alice: [BLOCKED] by euros"}},
		{"self needs a record too", "planned", lines{plan, "bot: [BLOCKED] x"}},
		{"a bot needs none", "blocked", lines{plan, "ci: [BLOCKED] x"}},
		{"a stranger cannot spend a key", "planned", lines{"eve: [NOTE] x{key=a}", "bot: [PLAN] x{key=a}"}},

		{"edit in the approval's minute", "planned hint", lines{"bot@2: [PLAN] x", approve}},
		{"base edited after approval", "planned base=x hint", lines{plan, "bob@4: [BASE: x]", approve}},
		{"a note before the edit settles nothing", "planned hint", lines{"bot@4: [PLAN] x", approve, "bot: [NOTE] x{read=2}"}},
		{"a note after it does", "planned", lines{"bot@2: [PLAN] x", approve, "bot: [NOTE] x{read=2}"}},
		{
			"and so does one that names it", "planned",
			lines{"bot@3: [PLAN] x", approve, fmt.Sprintf("bot: [NOTE] x{read=2 edit=%d}", minute(3).UnixMilli())},
		},
		{"a note must have read the comment", "planned hint", lines{plan, "alice: lgtm", "bot: [NOTE] x{read=1}"}},
		{"approve again after an edit", "approved ok", lines{"bot@2: [PLAN] x", approve, approve}},
		{"a void approval leaves the PR", "forged pr hint", lines{"bot@4: [PLAN] x", approve, forged}},

		{"the same base again", "approved ok base=x", lines{plan, "alice: [BASE: x]", approve, "bob: [BASE: x]"}},
		{"a new base with a new approval", "approved ok base=y", lines{plan, approve, "alice: [APPROVE] [BASE: y]"}},
		{"no base once forged", "forged ok pr hint", lines{plan, approve, forged, "alice: [BASE: x]"}},
		{
			"unless blocked", "forged ok base=x pr",
			lines{plan, approve, forged, "bot: [BLOCKED] x{key=}", "alice: [BASE: x] [APPROVE] [RESUME]"},
		},

		{"forged with no plan", "forged pr", lines{"ci: [FORGED] [the PR](" + testPull + "/files#diff)."}},
		{"forged from an older plan", "planned v2 pr", lines{plan, approve, plan, "ci: [FORGED] " + testPull + "{read=2}"}},
		{"forged does not lose a request", "planning pr stop", lines{plan, approve, "bob: [REJECT] no", forged}},
		{"approving a forged plan returns there", "forged ok pr", lines{plan, approve, forged, "alice: [REJECT]", approve}},
		{"a new plan is forged anew", "approved v2 ok pr", lines{plan, approve, forged, "alice: [REJECT] more", plan, approve}},
		{"a look-alike repository", "approved ok hint", lines{plan, approve, "ci: [FORGED] " + testRepo + "-evil/pulls/12 " + testPull}},
		{"a URL that climbs out", "approved ok hint", lines{plan, approve, "ci: [FORGED] " + testPull + "/../../../x/pulls/1"}},
		{"our own bad URL is a failure", "blocked ok", lines{plan, approve, failed, failed, "bot: [FORGED] soon"}},
		{"split", "split ok", lines{plan, approve, "bot: [SPLIT] x{key=}"}},
		{"a child waits", "planning after=3,4", lines{"bot: [NOTE] x{parent=1 after=3,4}"}},
		{"after alone clears", "planning", lines{"alice: [AFTER: 3]", "alice: [AFTER]"}},
		{"nothing counts after metta", "done", lines{"alice: [CANCEL]", "ci: [METTA]", "alice: [RESUME]", plan}},

		{"a review resets the count", "forged pr", lines{forged, failed, failed, "bot: [REVIEW] Hold{key=}", failed}},
		{"and lifts no block", "blocked pr", lines{forged, failed, failed, failed, "bot: [REVIEW] Hold{key=}"}},
		{"approval lifts no block", "blocked ok", lines{plan, failed, failed, failed, approve}},
		{"a repeated failure counts once", "planning", lines{"bot: [FAILED] x{key=a}", "bot: [FAILED] x{key=a}", failed}},

		{"pausing approved work is acknowledged", "paused ok stop", lines{plan, "bob: [PAUSE]", approve}},
		{"once", "paused ok", lines{plan, approve, "bob: [PAUSE]", "bot: [NOTE] x{stop=3}"}},
		{"pausing other work is not", "paused", lines{plan, "bob: [PAUSE]"}},
		{"a leaver's stop holds", "cancelled", lines{plan, approve, "eve: [CANCEL]", "bot: [NOTE] x{stop=3}"}},
		{"and nothing else they said", "paused ok", lines{plan, approve, "eve: [PAUSE] [ASK]", "bot: [NOTE] x{stop=3}", "eve: [RESUME]"}},
		{"a leaver cannot edit it away", "paused ok", lines{plan, approve, "eve@9: [BASE: evil]", "bot: [NOTE] x{stop=3}"}},
		{"a stranger cannot acknowledge", "approved ok", lines{plan, approve, "eve: [CANCEL]", "eve: [NOTE] x{stop=3}"}},
	} {
		if got := outline(fold(t, saved(tc.thread...))); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}

func TestFoldWithoutTheLabel(t *testing.T) {
	for line, want := range map[string]string{
		"alice: [ASK] Why?":        "idle ask",
		"alice: [REJECT] no":       "idle",
		"alice: so [START]":        "idle",
		"alice: [PLAYBOOK: x]":     "planning",
		"ci: [PLAN]":               "idle",
		"ci: [FORGED] " + testPull: "forged pr",
	} {
		s := saved(line)
		s.Labelled = false
		if got := outline(fold(t, s)); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestAutoApprovalNeedsYolo(t *testing.T) {
	for _, tc := range []struct{ autonomy, line, want string }{
		{"yolo", "bot: [PLAN] x [CANCEL]{auto=1}", "approved ok"},
		{"on", "bot: [PLAN] x{auto=1}", "planned"},
		{"yolo", "bot@2: [PLAN] x{auto=1}", "planned hint"},
	} {
		s := saved(tc.line)
		s.Autonomy = tc.autonomy
		if got := outline(fold(t, s)); got != tc.want {
			t.Errorf("%v: got %q", tc, got)
		}
	}
}

func TestSpendAndNotesAreCounted(t *testing.T) {
	folded := history(t, saved(
		"bot: [PLAN] a{cost=9}", "alice: [RESUME]", "bot: [PLAN] b{runs=2 tokens=70 cost=0.5}", "bot: [FAILED] c{cost=unknown}",
		"bot: [FAILED] d{cost=-4}", "alice: [APPROVE] one", "bob: [APPROVE] two",
	))
	state := folded.State
	if want := (Usage{Runs: 4, Tokens: 70, USD: 0.5, Unpriced: 2}); state.Spent != want || state.Plans != 1 {
		t.Errorf("spent %+v on %d plans, want %+v on 1", state.Spent, state.Plans, want)
	}
	var notes []string
	for _, note := range state.Approval.Notes {
		notes = append(notes, folded.Text(note.Comment))
	}
	if got := strings.Join(notes, " "); got != "one two" {
		t.Errorf("notes = %q", got)
	}
}

func TestLimits(t *testing.T) {
	huge := strings.Repeat("x", markdown.MaxBytes+1)
	for name, tc := range map[string]struct {
		thread  Saved
		refused bool
	}{
		"long comment":            {saved("alice: " + huge), true},
		"stranger's long comment": {saved("eve: " + huge), false},
		"deep nesting":            {saved("alice: " + strings.Repeat("> - ", markdown.MaxNesting)), true},
		"dense markup":            {saved("alice: " + strings.Repeat("*a_ ", markdown.MaxMarkup)), true},
		"long log":                {saved("alice: " + strings.Repeat("max_row_len=3\n", 2*markdown.MaxMarkup)), false},
		"long thread":             {saved(slices.Repeat([]string{"ci: x"}, MaxComments+1)...), true},
		"strangers' long thread":  {saved(slices.Repeat([]string{"eve: x"}, MaxComments+1)...), false},
	} {
		thread, _ := tc.thread.Thread()
		if _, err := Fold(thread); errors.Is(err, ErrTooLarge) != tc.refused {
			t.Errorf("%s: error %v", name, err)
		}
	}
}

func TestSavingKeepsTheState(t *testing.T) {
	data, err := os.ReadFile("testdata/threads.json")
	if err != nil {
		t.Fatal(err)
	}
	var examples []struct {
		Name   string
		Thread Saved
	}
	if err := json.Unmarshal(data, &examples); err != nil {
		t.Fatal(err)
	}
	for _, example := range examples {
		thread, _ := example.Thread.Thread()
		again := thread.Save(tracker.Account{ID: example.Thread.Self, Login: example.Thread.Self}, "on")
		if got, want := outline(fold(t, again)), outline(fold(t, example.Thread)); got != want {
			t.Errorf("%s: %q became %q", example.Name, want, got)
		}
	}
}

func BenchmarkFold(b *testing.B) {
	round := []string{
		"bot: " + mustRender(b, samplePlan.Report(1)), "eve: Any news? [APPROVE]",
		"alice: I'd rather not [APPROVE] this yet, see `cart.go`.",
		"bot: [NOTE] Put it first.{read=0}", "bob: [REJECT] Use the **existing** table.",
	}
	for _, size := range []int{500, 5000} {
		var lines []string
		for len(lines) < size {
			lines = append(lines, round...)
		}
		thread, _ := saved(lines...).Thread()
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Fold(thread); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/comment")
		})
	}
}
