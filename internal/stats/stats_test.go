package stats_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"threadsmith/internal/stats"
	"threadsmith/markers"
	"threadsmith/tracker"
)

const (
	repo   = "https://git.example.com/acme/shop"
	forged = "[FORGED] " + repo + "/pulls/1"
)

// ticket takes comments a minute apart. Those with a | are the bridge's, with their record after it.
func ticket(t *testing.T, comments ...string) stats.Ticket {
	t.Helper()
	thread := markers.Thread{Repo: repo, Labelled: true}
	for i, body := range comments {
		role := markers.Role{Approver: !strings.HasSuffix(body, "stranger")}
		if text, record, isReport := strings.Cut(body, "|"); isReport {
			role, body = markers.Role{Self: true}, text+"\n\n`threadsmith "+record+"`"
		}
		thread.Comments = append(thread.Comments, markers.Comment{
			Role: role, Comment: tracker.Comment{ID: fmt.Sprint(i + 1), Body: body, Created: time.Unix(int64(60*i), 0)},
		})
	}
	history, err := markers.Fold(thread)
	if err != nil {
		t.Fatal(err)
	}
	return stats.Of(history, false)
}

func TestTimeAndApprovals(t *testing.T) {
	const plan = "[PLAN] Do it.|secs=10"
	for want, comments := range map[string][]string{
		"first time, waiting 3m0s, working 2m10s": {plan, "chat", "approve", forged + "|secs=20", "[REVIEW] Merge|", "[METTA]|", "[PAUSE]"},
		"sent back, waiting 2m0s, working 1m10s":  {plan, "[REJECT] No.", plan, "approve"},
		"unjudged, waiting 0s, working 10s":       {plan, "[APPROVE] stranger", "[APPROVE v7]", "[REJECT] [CANCEL] x"},
		"unjudged, waiting 1m0s, working 1m0s":    {"[QUESTION] Why?|", "Because.", plan},
		"first time, waiting 4m0s, working 2m10s": {plan, "approve", "[PAUSE]", "chat", "[RESUME]", "[BLOCKED] x|", "[RESUME]"},
		"unjudged, waiting 30s, working 1m30s":    {"[REVIEW] Merge|", "[NOTE] Read.|commit=abc secs=30", "[REVIEW] Merge|"},
	} {
		k := ticket(t, comments...)
		verdict := map[[2]bool]string{
			{true, true}: "first time", {true, false}: "sent back", {false, false}: "unjudged",
		}[[2]bool{k.Judged, k.FirstTime}]
		if got := fmt.Sprintf("%s, waiting %s, working %s", verdict, k.Waiting, k.Working); got != want {
			t.Errorf("%q: got %s, want %s", comments, got, want)
		}
	}
}

func TestSum(t *testing.T) {
	summary := stats.Sum([]stats.Ticket{
		ticket(t, "[PLAN] x|cost=1 files=1 est_cents=100", "approve", forged+"|cost=2 key=f", forged+"|cost=1 key=f", "[RESUME]",
			"[METTA]|"),
		ticket(t, "[PLAN] x|cost=1", "approve", forged+"|cost=unknown", "[REVIEW] Merge|repair=1", "[METTA]|"),
		ticket(t, forged, "[METTA]"),
		ticket(t, "[FAILED] The gate `e2e` was still red after 1 repair. See.|",
			"[FAILED] The gate `e2e` was still red after 3 repairs.|", "[BLOCKED] Closed: <"+repo+"/pulls/2>|"),
	})
	if want := []stats.Failure{
		{"The gate `e2e` was still red after N repair(s)", 2}, {"Closed: …", 1},
	}; !reflect.DeepEqual(summary.Failures, want) {
		t.Errorf("the failures are %+v", summary.Failures)
	}
	text, _ := json.Marshal(summary)
	for _, want := range []string{
		`"states":{"blocked":1,"done":3}`, `"merged_without_repair":{"count":2,"of":3}`,
		`"known_usd":5,"unpriced_runs":2,"per_merged_pr_usd":4,"priced_merged_prs":{"count":1,"of":3}`,
		`"cost_estimates":{"forges":1,"estimated":1,"actual":2,"ratio":2}`,
		`"time_estimates":{"forges":0,"estimated":0,"actual":0,"ratio":null}`,
	} {
		if !strings.Contains(string(text), want) {
			t.Errorf("%s is missing from %s", want, text)
		}
	}
}

func TestUnknownCostIsNotZero(t *testing.T) {
	if cost := stats.Sum([]stats.Ticket{ticket(t, forged+"|cost=unknown", "[METTA]|")}).Cost; cost.USD != nil || cost.PerMerged != nil {
		t.Errorf("the cost is %+v", cost)
	}
}
