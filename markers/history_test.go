package markers

import (
	"slices"
	"testing"

	"threadsmith/tracker"
)

func eventOf(t *testing.T, body string) Event {
	t.Helper()
	history, err := Fold(Thread{Comments: []Comment{{Comment: tracker.Comment{ID: "1", Body: body}, Role: Role{Self: true}}}})
	if err != nil {
		t.Fatal(err)
	}
	return history.Event("1")
}

func TestLessonsAreReadBack(t *testing.T) {
	lessons := []string{"Run `make gen` first.", "Keep it short."}
	for _, folds := range []bool{true, false} {
		passages := []Passage{{Title: "Log", Text: "**Lessons**\n\n- Not this.", Log: true}, LessonsPassage(lessons)}
		body, err := Report{
			Marker: Marker{Kind: Failed}, Passages: passages,
		}.Render(tracker.Traits{Fits: tracker.UpTo(65535), Folds: folds})
		if got := eventOf(t, body).Lessons(); err != nil || !slices.Equal(got, lessons) {
			t.Errorf("got %q (%v) from:\n%s", got, err, body)
		}
	}
}

func TestFactsOfFormat1ComeFromItsWording(t *testing.T) {
	for body, want := range map[string]Record{
		"[FAILED] The gate `unit tests` was still red after 3 repairs.\n\n`threadsmith key=a`": {Gate: "unit tests"},
		"[FAILED] Other words.\n\n`threadsmith key=a gate=lint`":                               {Gate: "lint"},
		"[NOTE] Repaired in commit `abc`.\n\n`threadsmith key=a`":                              {PushedRepair: true},
		"[NOTE] Other words.\n\n`threadsmith key=a repaired=1`":                                {PushedRepair: true},
		"[NOTE] The gate `lint` was still red.\n\n`threadsmith key=a`":                         {},
	} {
		if got := eventOf(t, body).Record; got.Gate != want.Gate || got.PushedRepair != want.PushedRepair {
			t.Errorf("%q gives %+v", body, got)
		}
	}
}
