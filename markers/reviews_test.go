package markers

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"threadsmith/internal/lists"
	"threadsmith/tracker"
)

const heldForTwo = "[REVIEW] Hold\n\n1. high, style, unlocated: One.\n2. low, style, unlocated: Two.\n\n" +
	"`threadsmith v=2 key=r commit=abc held=1 findings=aa,bb`"

// afterAReview folds a thread that ends with an approver's comments. One that starts with "~" was edited at the end.
func afterAReview(t *testing.T, review string, comments ...string) State {
	t.Helper()
	thread := Thread{Repo: "https://git.example.test/shop", Labelled: true}
	for i, body := range append([]string{"[PLAN] Do it.", "[APPROVE]", "[FORGED] " + thread.Repo + "/pulls/2", review}, comments...) {
		comment := tracker.Comment{ID: strconv.Itoa(i + 1), Body: strings.TrimPrefix(body, "~"), Created: minute(i)}
		if comment.Body != body {
			comment.Edited = minute(59)
		}
		thread.Comments = append(thread.Comments, Comment{Comment: comment, Role: Role{Approver: true}})
	}
	history, err := Fold(thread)
	if err != nil {
		t.Fatal(err)
	}
	return history.State
}

func TestWhatADismissalEnds(t *testing.T) {
	const followed = "[REVIEW] Merge\n\n`threadsmith v=2 key=s commit=abc follows=1 dismissed=aa`"
	for _, c := range []struct {
		comments, want []string
		hint           bool
	}{
		{comments: []string{"[DISMISS: 2]"}, want: []string{"bb"}},
		{comments: []string{"[dismiss: #1 and 2] We like it so."}, want: []string{"aa", "bb"}},
		{comments: []string{"/dismiss 1"}, want: []string{"aa"}},
		{comments: []string{"[DISMISS: 1]", followed, "[DISMISS: 2]"}, want: []string{"aa", "bb"}},
		{comments: []string{"~[DISMISS: 1]", followed}, want: []string{"aa"}},
		{comments: []string{"> [DISMISS: 1]"}},
		{comments: []string{"~[DISMISS: 1]"}, hint: true},
		{comments: []string{"[DISMISS]"}, hint: true},
		{comments: []string{"[DISMISS: all]"}, hint: true},
		{comments: []string{"[DISMISS: 0]"}, hint: true},
		{comments: []string{"[DISMISS: 1, 99999999999999999999]"}, hint: true},
	} {
		state := afterAReview(t, heldForTwo, c.comments...)
		got := lists.Map(state.Pull.Dismissed, func(d Dismissal) string { return d.Finding })
		if !slices.Equal(got, c.want) || c.hint != (len(state.Hints) > 0) {
			t.Errorf("%q dismisses %q, with the hints %v", c.comments, got, state.Hints)
		}
	}
}

func TestAFindingOfTheFirstReleaseIsTiedToItsThread(t *testing.T) {
	const review = "[REVIEW] Hold (commit `abc`): 1 finding to fix.\n\n1. high, style, `a.go:3`: Too \\*long\\*.\n\n" +
		"`threadsmith key=r commit=abc`"
	opening := tracker.Comment{Body: "**high, style**\n\nToo\n*long*.\n\n`threadsmith commit=abc`"}
	thread := tracker.Discussion{Path: "a.go", Line: 9, OriginalLine: 3, Comments: []tracker.Comment{opening}}
	if afterAReview(t, review).Pull.Newest().Number(FindingOf(thread)) != 1 {
		t.Error("the thread is not that of the finding")
	}
}
