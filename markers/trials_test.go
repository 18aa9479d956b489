package markers

import (
	"reflect"
	"testing"

	"threadsmith/tracker"
)

func TestFoldOfExperiments(t *testing.T) {
	type lines = []string
	const (
		plan    = "bot: [PLAN] Do it.{v=2}"
		forged  = "bot: [FORGED] " + testPull + "{v=2}"
		try     = "alice: [EXPERIMENT]"
		tried   = "bot: [PLAN] It works.{v=2 trial=1 kept=abc}"
		blocked = "bot: [BLOCKED] No money.{v=2 kept=abc}"
	)
	for _, tc := range []struct {
		name, want string
		thread     lines
	}{
		{"it gives leave", "planning trying", lines{try}},
		{"its text is no talk", "planning trying", lines{"alice: /experiment Use a map."}},
		{"a stranger gives none", "planned", lines{plan, "eve: [EXPERIMENT]"}},
		{"nor does a bot", "planned", lines{plan, "ci: [EXPERIMENT]"}},
		{"nor a note", "planned", lines{plan, "bot: [NOTE] Said.{v=2 carries=7 decided=[EXPERIMENT]}"}},
		{"nor mid-sentence", "planned hint talk", lines{plan, "alice: Maybe [EXPERIMENT]"}},
		{"nor beside an approval", "planned hint", lines{plan, "alice: [EXPERIMENT] [APPROVE]"}},
		{"an edited one only withdraws", "planned hint stop", lines{plan, approve, "alice@9: [EXPERIMENT]"}},
		{"an edit after the trial changes nothing", "planned work", lines{"alice@9: [EXPERIMENT]", tried}},
		{"a former approver's only withdraws", "planned", lines{
			plan, approve, "eve: [EXPERIMENT]", "bot: [NOTE] Stopped.{v=2 stop=3 as=EXPERIMENT}",
		}},
		{"it withdraws an approval", "planning stop trying", lines{plan, approve, try}},
		{"deleting it brings none back", "planned", lines{plan, approve, "-", "bot: [NOTE] Stopped.{v=2 stop=3 as=EXPERIMENT}"}},
		{"also under a pull request", "planning pr stop trying", lines{plan, approve, forged, try}},
		{"the old plan cannot be approved meanwhile", "planning hint stop trying", lines{plan, try, approve}},
		{"it answers a question", "planning trying", lines{"bot: [QUESTION] Which?{v=2}", try}},
		{"it is prose in format 1", "approved ok hint", lines{"bot: [PLAN] Do it.{key=}", approve, "alice: [Experiment] went well"}},
		{"a cancelled ticket says how to start", "cancelled hint", lines{plan, "alice: [CANCEL]", try}},
		{"a done one too", "done hint", lines{plan, "bot: [METTA] Merged.{v=2}", try}},
		{"it may begin a new round", "planning trying", lines{plan, "bot: [METTA] Merged.{v=2}", "alice: [START] [EXPERIMENT]"}},

		{"plain words pause it", "paused stop trying talk", lines{try, "bob: Stop!"}},
		{"a cancel ends it", "planning stop", lines{try, "bob: [CANCEL]", "bob: [START]"}},
		{"a deleted rejection stays in force", "planning", lines{try, "-", "bot: [NOTE] Stopped.{v=2 stop=2 as=REJECT}"}},
		{"a person's plan ends it", "planned", lines{try, "bob: [PLAN] Mine."}},
		{"a run that breaks down does not", "planning trying", lines{try, "bot: [FAILED] Crashed.{v=2}"}},
		{"a failed trial leaves the planner to go on", "planning", lines{try, "bot: [FAILED] Red.{v=2 trial=1}"}},
		{"and never blocks", "planning", lines{try, "bot: [FAILED] a{v=2}", "bot: [FAILED] b{v=2}", "bot: [FAILED] Red.{v=2 trial=1}"}},
		{"a second one outlasts the first's plan", "planning stop trying work", lines{
			try, try, "bot: [PLAN] a{v=2 read=1 trial=1 kept=abc}",
		}},

		{"its plan offers the work", "approved ok work", lines{try, tried, approve}},
		{"a rejection drops that", "approved ok rejected", lines{try, tried, "bob: [REJECT]", approve}},
		{"and unfinished work", "blocked stop rejected", lines{try, blocked, "bob: [REJECT]"}},
		{"until a note says so", "rejected", lines{try, tried, "bob: [REJECT]", "bot: [NOTE] Dropped.{v=2 discarded=1}"}},
		{"another plan does not offer it", "planned v2", lines{try, tried, plan}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			state := fold(t, saved(tc.thread...))
			got := outline(state)
			flag := func(set bool, word string) {
				if set {
					got += " " + word
				}
			}
			flag(state.IsTrying(), "trying")
			flag(state.Trial.Work != "", "work")
			flag(state.Trial.Rejected, "rejected")
			flag(len(state.Talk) > 0, "talk")
			if got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestAnExperimentEnrolsItsTicket(t *testing.T) {
	thread := saved("alice: [EXPERIMENT]")
	thread.Labelled = false
	if state := fold(t, thread); !state.Enrolled() || !state.IsTrying() {
		t.Errorf("got %+v", state)
	}
}

func TestFailedTrialsAreReadBack(t *testing.T) {
	for _, folds := range []bool{false, true} {
		ruledOut := []string{"A map loses the order.", "`sort` is too slow."}
		body, err := Report{
			Marker: Marker{Kind: Failed}, Gist: "Any words.", Record: Record{Trial: "1", Gate: "test"},
			Passages: []Passage{RuledOutPassage(ruledOut), {Title: "Log", Text: "**Ruled out**\n\n- All.", Log: true}},
		}.Render(tracker.Traits{Fits: tracker.UpTo(65535), Folds: folds})
		if err != nil {
			t.Fatal(err)
		}
		got := history(t, saved("alice: [EXPERIMENT] Use a map.", "bot: [FAILED] Crashed.{v=2}", "eve: "+body, "bot: "+body)).FailedTrials()
		want := []FailedTrial{{
			Report: Origin{"4", "bot", minute(4)}, Leave: Origin{"1", "alice", minute(1)},
			Asked: "Use a map.", Gate: "test", RuledOut: ruledOut,
		}}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
