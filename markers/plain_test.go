package markers

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"threadsmith/internal/lists"
)

const (
	plan2   = "bot: [PLAN] Do it.{v=2}"
	asked2  = "bot: [QUESTION] Which?{v=2}"
	forged2 = "bot: [FORGED] " + testPull + "{v=2 key=f}"
)

// outlineWithTalk adds the ids of the talk that is still to be read.
func outlineWithTalk(s State) string {
	talk := lists.Map(s.Talk, func(said Origin) string { return " talk=" + said.Comment })
	return outline(s) + strings.Join(talk, "")
}

func TestPlainWordsOnAWaitingPlan(t *testing.T) {
	for want, comments := range map[string][]string{
		"approved ok": {
			"Approved, thanks!", "👍 approve", "✅ Approved. Thank you 🙏", ":+1: approve please", "@bot approve, thx",
			"**Approved**,\nthanks",
			"/approve", "/approve v1", "/APPROVE keep the old endpoint", "> Shall I?\n\nApproved — cheers", "approve\n\nBut keep it short.",
		},
		"approved ok base=dev": {"[BASE: dev] approve", "[BASE: dev]\n\nApproved, thanks", "/base dev\n/approve", "/base `dev`\napprove"},
		"planned hint": {
			"LGTM", "yes, go ahead", "Looks good to me, thanks!", "👍", "ok", "Ship it 🚀", "/approve v7", "@bob approve please",
			"OK, let's do it", "Thanks, approved", "I approve this plan", "Looks good. Go ahead and build it.", "[START]",
			"/base is the wrong route",
		},
		"planned hint talk=2": {
			"Approved, but rename the flag first.", "approve?", "☐ Approve", "approved 🙄", "/approve not yet",
			"/approve is what I should type?", "Approved thanks to Bob", "👎 approve", "approve ✋",
			"LGTM apart from step 2",
			"/approve cancel\n\nI [APPROVE] nothing",
		},
		"planned talk=2": {
			"Can you update the plan?", "😡", "Not approved", "Yes, but use the old table", "Wait for Bob", "/cancel.sh is the script",
			"cancel it?",
			"> approve\n\nWhat is that?", "/etc/hosts is missing", "Cancel buttons are out of scope", "> Which table?\nThe old one.",
		},
		"planned":           {"Thanks!", "Nice work 🎉", "/urgent"},
		"cancelled":         {"cancel", "Cancel.", "cancel\n\nWe no longer need it.", "/cancel not needed"},
		"paused":            {"pause", "`pause`", "/pause"},
		"planning":          {"/reject use the old table", "/skeleton", "/playbook new endpoint"},
		"planned ask":       {"/ask why two tables?"},
		"planned after=3,4": {"/after #3 and 4"},
	} {
		for _, comment := range comments {
			if got := outlineWithTalk(fold(t, saved(plan2, "alice: "+comment))); got != want {
				t.Errorf("%q: got %q, want %q", comment, got, want)
			}
		}
	}
}

func TestPlainWordsOnApprovedWork(t *testing.T) {
	for want, comments := range map[string][]string{
		"paused ok stop talk=3": {
			"Stop! I approved the wrong ticket", "wait", "Hold on, let me check.", "ABORT", "/stop", "[STOP]", "Ok, wait",
			"Please pause", "Cancel this one please", "@bot please stop",
			"✋ Wait...", "could you [CANCEL] this", "I'd [pause] it", "> Done soon\n\n**Stop**",
			"[URGENT] Stop!", "URGENT: stop", "Hey @bot, please stop", "Nooo stop", "hold  on", "Hang on", "Thanks. Wait, no", `"Stop"`,
		},
		"approved ok talk=3": {"Waiting rooms need it too", "stop_words.go has a helper", "Don't stop at the header", "`wait()` is racy"},
		"approved ok":        {"LGTM", "Thank you", "retry"},
	} {
		for _, comment := range comments {
			if got := outlineWithTalk(fold(t, saved(plan2, approve, "alice: "+comment))); got != want {
				t.Errorf("%q: got %q, want %q", comment, got, want)
			}
		}
	}
}

func TestFoldInFormat2(t *testing.T) {
	type lines = []string
	const (
		metta      = "bot: [METTA]{v=2}"
		grounds    = "v=2 plan=2 approval=3"
		otherPull  = "https://git.example.test/acme/old/pulls/12"
		planOnMain = "bot: [PLAN] x{v=2 on=main}"
	)
	for _, c := range []struct {
		name, want string
		thread     lines
	}{
		{"old talk stays old", "planned", lines{plan, "alice: 👍 approve", "alice: /cancel", "bot: [NOTE] x{v=2}"}},
		{"until a new report", "approved ok", lines{plan, "bot: [NOTE] x{v=2}", "alice: 👍 approve"}},
		{
			"the first report dates what came before", "planned",
			lines{"alice: [PLAN] x", "alice: Approved, thanks", "bot: [NOTE] x{read=2}"},
		},
		{"a status comment lets people stop", "paused ok stop talk=4", lines{plan, approve, "bot: [STATUS] x{v=2}", "alice: Stop"}},
		{"but not approve", "planned hint talk=3", lines{plan, "bot: [STATUS] x{v=2}", "alice: Approved, thanks"}},
		{"a stranger cannot change the format", "planned", lines{plan, "eve: [NOTE] x{v=2}", "alice: 👍 approve"}},

		{"talk while the planner runs", "planned talk=2", lines{"alice: One.", "alice: Two.", "bot: [PLAN] x{v=2 read=1}"}},
		{"talk is read once", "planned talk=4", lines{plan2, "alice: One.", "bot: [ANSWER] x{v=2 heard=2}", "bob: Two."}},
		{"also in silence", "planned", lines{plan2, "bot: [STATUS] x{v=2 quiet=heard=3&cost=0.1}", "alice: One."}},
		{"talk outlasts an approval", "approved ok talk=2", lines{plan2, "alice: One.", approve}},
		{"and a failure", "approved ok talk=4", lines{plan2, approve, "bot: [BLOCKED] x{v=2}", "alice: [RESUME] Use the stub."}},
		{"the planner judges an answer", "asking talk=2", lines{asked2, "alice: yes"}},
		{"a stop on a pull request is talk", "forged ok pr talk=4", lines{plan2, approve, forged2, "alice: Wait, why?"}},
		{"a yes to a reply is read", "planned hint talk=3", lines{plan2, "bot: [ANSWER] French too?{v=2}", "alice: yes please"}},
		{"so is a yes to a block", "blocked ok talk=4", lines{plan2, approve, "bot: [BLOCKED] May I?{v=2}", "alice: Yes, go ahead"}},
		{"a start does not resume, and says so", "paused hint", lines{plan2, "alice: pause", "alice: [START]"}},
		{"who reads a stop reads its end", "approved ok talk=3 talk=4", lines{plan2, approve, "alice: Stop!", "bob: resume"}},
		{"also that of a pause", "approved ok talk=3 talk=4", lines{plan2, approve, "alice: [PAUSE] Not before May.", "bob: resume"}},
		{"but a bare pause is not talk", "approved ok talk=3", lines{plan2, approve, "alice: One.", "alice: pause", "bob: resume"}},
		{"second thoughts pause", "paused ok stop", lines{plan2, "alice: Approved.\n\nWait, no. Wrong ticket."}},
		{"talk after the end gets a hint", "done hint", lines{metta, "alice: Still broken."}},
		{"but only the first", "cancelled", lines{plan2, "alice: cancel", "alice: Why?", "bot: [NOTE] x{v=2 read=3}", "bob: So."}},
		{"or a try at a start", "cancelled hint", lines{plan2, "alice: cancel", "alice: Why?", "bot: [NOTE] x{v=2 read=3}", "bob: start"}},
		{"a cancelled ticket says so", "cancelled hint", lines{plan2, "alice: cancel", "alice: resume"}},

		{"a note carries a decision", "cancelled pr", lines{plan2, approve, forged2, "bot: [NOTE] x{v=2 carries=7 decided=[CANCEL]}"}},
		{"with its text", "planning pr", lines{plan2, approve, forged2, "bot: [NOTE] x{v=2 carries=7 decided=[REJECT]%20text}"}},
		{"or only words", "forged ok pr talk=4", lines{plan2, approve, forged2, "bot: [NOTE] x{v=2 carries=7 remark=1}"}},
		{"but not a bot's", "forged ok pr", lines{plan2, approve, forged2, "ci: [NOTE] x{v=2 carries=7 remark=1}"}},
		{"never an approval", "planned", lines{plan2, "bot: [NOTE] x{v=2 carries=7 decided=[APPROVE]}"}},
		{"a bot carries only stops", "paused", lines{plan2, "alice: pause", "ci: [NOTE] x{v=2 carries=7 decided=[RESUME]}"}},
		{"the label was taken off", "paused ok", lines{plan2, approve, "bot: [NOTE] x{v=2 unlabelled=1}"}},

		{"a new round", "planning", lines{plan2, approve, forged2, metta, "alice: [START]"}},
		{"needs a new approval", "planned v2", lines{plan2, approve, forged2, metta, "alice: /start", plan2}},
		{"an old start only earns a hint", "done ok pr hint", lines{plan, approve, forged, "bot: [METTA]{key=}", "alice: [START]"}},
		{"once", "done", lines{"bot: [METTA]{key=}", "alice: [START]", "bot: [NOTE] x{v=2 read=2}"}},

		{"a deleted cancel stands", "cancelled", lines{plan2, approve, "-", "bot: [NOTE] x{v=2 read=3 stop=3 as=CANCEL}"}},
		{"so does an edited one", "cancelled", lines{plan2, approve, "bob@9: Thanks", "bot: [NOTE] x{v=2 read=3 stop=3 as=CANCEL}"}},
		{"and a deleted reject", "planned", lines{plan2, approve, "-", "bot: [NOTE] x{v=2 read=3 stop=3 as=REJECT}"}},
		{
			"a deleted pause is still lifted", "approved ok",
			lines{plan2, approve, "-", "bot: [NOTE] x{v=2 read=3 stop=3 as=PAUSE}", "bob: resume"},
		},
		{"a lost stop of format 1 pauses", "paused ok", lines{plan, approve, "-", "bot: [NOTE] x{read=3 stop=3}"}},
		{"unless the work went on", "forged ok pr", lines{plan, approve, "-", "bot: [NOTE] x{read=3 stop=3}", approve, forged}},
		{"an approval keeps to its plan", "planned hint", lines{plan2, "-", approve, "bot: [FAILED] x{" + grounds + " read=0}"}},
		{"and to its base", "planned hint", lines{planOnMain, "-", approve, "bot: [FAILED] x{v=2 plan=1 approval=3 on=dev asked=1}"}},

		{
			"the bridge's pull request under a former name", "forged ok pr",
			lines{plan, approve, "bot: [FORGED] " + otherPull + "{key=f commit=a}"},
		},
		{"a bot's, once reviewed", "forged ok pr", lines{plan, approve, "ci: [FORGED] " + otherPull, "bot: [REVIEW] Merge{key=r}"}},
	} {
		if got := outlineWithTalk(fold(t, saved(c.thread...))); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestOnlyAnOrderStopsPublishedWork(t *testing.T) {
	for isOrder, comments := range map[bool][]string{
		true: {
			"Stop!", "stop", "Please stop now.", "Hold on, I must ask legal.", "Wait a minute", "STOP 🛑", "Stop! Why is it pushing?",
			"could you [CANCEL] this?", "/stop", "[STOP] wrong branch",
		},
		false: {"Wait, why a map?", "Wait... is this right?", "Stop using the old table.", "Cancel button is red", "wait.go is racy"},
	} {
		for _, comment := range comments {
			said := "alice: " + comment
			if got := fold(t, saved(plan2, approve, forged2, said)).ToldToStop.Comment == "4"; got != isOrder {
				t.Errorf("%q is an order: %t", comment, got)
			}
			if lifted := fold(t, saved(plan2, approve, forged2, said, "bob: resume")); lifted.ToldToStop.Comment != "" {
				t.Errorf("%q outlasts a resume", comment)
			}
		}
	}
}

func TestRemarksThatAreReadTogether(t *testing.T) {
	for want, thread := range map[string][]string{
		"[5 6]": {"alice: One.", "alice: Two.", "alice: Three."},
		"[]":    {"alice: One.", "bob: Two.", "-", "-", "bob: Later.", "bob: Stop!"},
		"[9]":   {"alice: One.", "alice: pause", "bob: Two.", "-", "-", "alice: [RESUME] Three.", "bob: Four."},
	} {
		state := fold(t, saved(append([]string{plan2, approve, forged2}, thread...)...))
		if got := fmt.Sprint(state.Continuing); got != want {
			t.Errorf("%q: got %s, want %s", thread, got, want)
		}
	}
}

func TestAnEditThatComesTooLateIsAnswered(t *testing.T) {
	type lines = []string
	sawEdit := fmt.Sprint(" edit=", minute(3).UnixMilli())
	for _, c := range []struct {
		name, want string
		thread     lines
	}{
		{"before any run", "planned talk=2", lines{plan2, "alice@3: One."}},
		{"before the run", "planned", lines{plan2, "alice@3: One.", "-", "bot: [ANSWER] x{v=2 heard=2 cost=1" + sawEdit + "}"}},
		{"during it", "planned hint", lines{plan2, "alice@3: One.", "-", "bot: [ANSWER] x{v=2 heard=2 cost=1}"}},
		{"after it", "planned hint", lines{plan2, "alice@9: One.", "-", "bot: [ANSWER] x{v=2 heard=2 cost=1" + sawEdit + "}"}},
		{"once", "planned", lines{plan2, "alice@4: One.", "bot: [ANSWER] x{v=2 heard=2 cost=1}", "-", "bot: [NOTE] x{v=2 read=3}"}},
		{"after a quiet run", "planned hint", lines{plan2, "alice@9: One.", "bot: [STATUS] x{v=2 quiet=heard=2&cost=1}"}},
		{"after an approval", "approved ok hint", lines{plan2, "alice@9: One.", "bot: [ANSWER] x{v=2 heard=2 cost=1}", approve}},
		{"of a rejection", "planned v2 hint", lines{plan2, "alice@9: [REJECT] One.", "bot: [PLAN] x{v=2 cost=1}"}},
		{"of a question", "planned hint", lines{plan2, "alice@9: [ASK] Why?", "bot: [ANSWER] x{v=2 cost=1}"}},
		{"during a batch", "forged ok pr hint", lines{plan2, approve, forged2, "alice@5: One.", "-", "bot: [NOTE] x{v=2 heard=4 cost=1}"}},
		{"which no agent read", "planned", lines{"alice@9: One.", "alice: [PLAN] x"}},
		{"of a stranger's", "planned", lines{"eve@9: One.", "bot: [PLAN] x{v=2 cost=1}"}},
		{"in format 1", "planned", lines{"alice@9: [REJECT] One.", "bot: [PLAN] x{cost=1}"}},
	} {
		if got := outlineWithTalk(fold(t, saved(c.thread...))); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestADeletionVoidsAnApprovalThatItMayHaveMoved(t *testing.T) {
	for name, c := range map[string]struct {
		thread  []string
		deleted int
		stands  bool
	}{
		"afterwards":            {thread: []string{plan2, approve}, deleted: 3},
		"before":                {thread: []string{plan2, "-", approve}, deleted: 2, stands: true},
		"it names its version":  {thread: []string{plan2, "alice: [APPROVE v1]"}, deleted: 3, stands: true},
		"a report confirmed it": {thread: []string{plan2, approve, "bot: [STATUS] x{v=2 plan=1 approval=2}"}, deleted: 4, stands: true},
		"approved again":        {thread: []string{plan2, approve, "-", approve}, deleted: 3, stands: true},
	} {
		s := saved(c.thread...)
		s.Deletions = []time.Time{minute(c.deleted)}
		if state := fold(t, s); (state.Approval != nil) != c.stands || (len(state.Hints) > 0) == c.stands {
			t.Errorf("%s: got %q", name, outline(state))
		}
	}
}

func TestAPlanIsHeldToTheBaseThatItShowed(t *testing.T) {
	const format1Plan = "bot: [PLAN v1] x\n\n#### Outlook\n\n- Size: 1 file, 1 step, on `dev`.{desc=d}"
	for want, thread := range map[string][]string{
		"main":    {"bot: [PLAN] x{v=2 on=main}", approve},
		"old":     {"-", "bot: [PLAN] x{v=2 on=old}", approve},
		"release": {"bot: [PLAN] x{v=2 on=main}", "alice: [BASE: release] approve"},
		"dev":     {format1Plan, approve},
		"trunk":   {"alice: [PLAN] x", approve, "bot: [FORGED] " + testPull + "{v=2 on=trunk}"},
	} {
		if state := fold(t, saved(thread...)); state.HeldBase != want || state.Approval == nil {
			t.Errorf("%q is held to %q, and is %s", thread, state.HeldBase, outline(state))
		}
	}
}

func TestQuietRunsCountTowardsTheLimits(t *testing.T) {
	status := "bot: [STATUS] x{v=2 quiet=heard=3&cost=1,heard=5&cost=2}"
	state := fold(t, saved(plan2, status, "alice: One.", "alice: resume", "alice: Two."))
	if got := fmt.Sprint(state.Spent.USD, len(state.Charges), len(state.Talk)); got != "2 2 0" {
		t.Errorf("spent, charges and talk are %s", got)
	}
}
