package ticket

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"threadsmith/markers"
	"threadsmith/tracker"
)

// folded builds an enrolled ticket from lines such as "ann: [REJECT]". Ann is its approver, and "{v=2}" is a record.
func folded(t *testing.T, lines ...string) *Whole {
	t.Helper()
	records := strings.NewReplacer("{", "\n\n`threadsmith ", "}", "`")
	thread := markers.Thread{Self: "bot", Labelled: true}
	for i, line := range lines {
		author, body, _ := strings.Cut(line, ": ")
		comment := tracker.Comment{
			ID: strconv.Itoa(i + 1), Author: tracker.Account{Login: author}, Body: records.Replace(body), Created: time.Unix(int64(i), 0),
		}
		role := markers.Role{Self: author == "bot", Approver: author == "ann"}
		thread.Comments = append(thread.Comments, markers.Comment{Comment: comment, Role: role})
	}
	history, err := markers.Fold(thread)
	if err != nil {
		t.Fatal(err)
	}
	return &Whole{Facts: Facts{State: history.State}, Thread: thread, History: history}
}

func TestARejectionCountsWhereverItWasTyped(t *testing.T) {
	const reason = "Use the old table."
	const note = "[NOTE] On the pull request, ann wrote `[REJECT]`.\n\n" + reason + "{v=2 carries=7 by=ann decided=[REJECT]%20text}"
	for line, want := range map[string]bool{
		"ann: [REJECT] " + reason: true,
		"eve: [REJECT] " + reason: false,
		"bot: " + note:            true,
		"eve: " + note:            false,
	} {
		whole := folded(t, "bot: [PLAN v1] Add a table.{v=2}", line)
		_, found := whole.LastRejection()
		isHandedOn := slices.ContainsFunc(whole.Handoff().Known, func(item string) bool { return strings.HasSuffix(item, reason) })
		if found != want || isHandedOn != want {
			t.Errorf("%q: the rejection is found: %t, and its reason is handed on: %t", line, found, isHandedOn)
		}
	}
}
