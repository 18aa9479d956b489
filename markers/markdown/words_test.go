package markdown

import "testing"

func TestWordsReadAsTheLineIsShown(t *testing.T) {
	for line, want := range map[string]string{
		"**Goal:** Refuse it.":                            "Goal: Refuse it.",
		"Opened #2 ([view](<https://a.example/pulls/2>))": "Opened #2 (view: https://a.example/pulls/2)",
		"Commit `a\\*b` is at <https://a.example/a_b>.":   "Commit `a\\*b` is at https://a.example/a_b.",
		"": "",
	} {
		if got := Words(line); got != want {
			t.Errorf("%q reads %q, want %q", line, got, want)
		}
	}
}

func TestWordsGiveBackWhatLineWasGiven(t *testing.T) {
	for _, said := range []string{"1. a *star* and a_name", "# <b>@you</b> &amp; [x](y) costs $5", `- C:\dir | ~old~`, "[a]: b"} {
		if got := Words(string(Line(said))); got != said {
			t.Errorf("%q reads %q", said, got)
		}
	}
}
