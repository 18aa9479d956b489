package lessons_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"threadsmith/internal/lessons"
	"threadsmith/markers/markdown"
)

func TestKey(t *testing.T) {
	for _, same := range []string{"don't  run `Make`", "Don’t run *make*!", "ＤＯＮ'T\u00a0run make."} {
		if lessons.Key(same) != lessons.Key("Don't run make.") {
			t.Errorf("%q has another key", same)
		}
	}
	if lessons.Key("keep n < 3") == lessons.Key("keep n > 3") {
		t.Error("opposite lessons share a key")
	}
}

func TestPlainTextUndoesEscaping(t *testing.T) {
	for _, want := range []string{"Use [a] <b> & $c, @me.", "Match *.go in `x\\_y` at https://x.example/a"} {
		for _, escaped := range []markdown.Text{markdown.Line(want), markdown.Prose(want)} {
			if got := lessons.PlainText(string(escaped)); got != want {
				t.Errorf("%q gave %q", escaped, got)
			}
		}
	}
}

func TestPlainTextIsOneShortLine(t *testing.T) {
	got := lessons.PlainText("One\n  two " + strings.Repeat("x", 600))
	if want := "One two " + strings.Repeat("x", 492) + "…"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestSaid(t *testing.T) {
	for comment, want := range map[string]string{
		"> Their words\nand more\n\nUse cents.":       "Use cents.",
		"Use\n```go\nfloat64\n```\ncents.":            "Use cents.",
		"## Why\n- Use cents.\n\n---\n2. Round down.": "Why Use cents. Round down.",
		"Keep `<!-- this -->` <!-- not\nthis -->":     "Keep `<!-- this -->`",

		"Use <BLOCKQUOTE cite=x>theirs</blockquote> cents.":                             "Use cents.",
		"<blockquote>\n\n<blockquote>a</blockquote>\n\n1. b\n</blockquote>\nUse cents.": "Use cents.",
		"Use cents.\n<blockquote>\n\nnever closed":                                      "Use cents.",
		"Use `<blockquote>` here.\n```\n<blockquote>\n```\nAlways.":                     "Use `<blockquote>` here. Always.",
		"Use cents.\n\nOn Mon, 4 Jan 2027, Someone <a@example.com> wrote:\n> Theirs":    "Use cents.",
		"Use cents.\n\n-----Original Message-----\nTheirs":                              "Use cents.",
		"Use cents.\r\n________\r\n**From:** Someone\r\n**Sent:** Monday\r\n\r\nTheirs": "Use cents.",
		"From: the config.\nNever from flags.":                                          "From: the config. Never from flags.",
	} {
		if got := lessons.Said(comment); got != want {
			t.Errorf("%q gave %q, want %q", comment, got, want)
		}
	}
}

func seen(text string, tickets ...string) (all []lessons.Observation) {
	for _, ticket := range tickets {
		all = append(all, lessons.Observation{Ticket: ticket, Text: text, Files: []string{"api/v" + ticket + "/x.go", "api/*/y.go"}})
	}
	return all
}

func TestChanges(t *testing.T) {
	correction := lessons.Observation{Ticket: "1", Text: "B", Correction: true}
	for name, c := range map[string]struct {
		observed    []lessons.Observation
		own, others string
		proposed    []string
		want        string
	}{
		"one ticket, twice": {observed: seen("A", "1", "1")},
		"the best attested go first": {
			observed: slices.Concat([]lessons.Observation{correction}, seen("A", "1", "2"), seen("C", "1", "2", "3")),
			want:     "C||reliable|api/**|1,2,3\nA||reliable|api/**|1,2",
		},
		"a correction":                  {observed: []lessons.Observation{correction}, want: "B||tentative||1"},
		"retired":                       {observed: seen("A", "1", "2"), own: "- a. (retired)"},
		"retired on the base meanwhile": {observed: seen("A", "1", "2"), own: "- A", others: "- A (retired)"},
		"shared":                        {observed: seen("A", "1", "2"), others: "- A"},
		"deleted":                       {observed: seen("A", "1", "2", "3"), proposed: []string{"1", "2"}},
		"a ticket that was struck out":  {observed: seen("A", "1", "2"), own: "- A (tickets: 1)", proposed: []string{"1", "2"}},
		"a third ticket":                {observed: seen("A", "1", "2", "3"), own: "- A (tickets: 1, 2)", want: "A||tentative||3"},
		"a fourth ticket":               {observed: seen("A", "4"), own: "- A (tickets: 1, 2, 3)"},
	} {
		shelf := lessons.Shelf{Memory: lessons.NewMemory(), Own: parse(t, c.own).Lessons, Others: parse(t, c.others).Lessons}
		if c.proposed != nil {
			shelf.Note(lessons.Change{Lesson: lessons.Lesson{ID: lessons.Key("A"), Tickets: c.proposed}})
		}
		var changed []lessons.Lesson
		for _, change := range shelf.Changes(lessons.Gather(c.observed), 2) {
			changed = append(changed, change.Lesson)
		}
		if got := gist(changed); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestChooseKeepsToItsRoom(t *testing.T) {
	all := parse(t, `- Far. (paths: web/; rule; tickets: 1 2 3)
- Unsure.
- General. (tickets: 1 2)
- Near. (paths: api/**; tickets: 1 2)
- Design. (strategic)`).Lessons
	for _, c := range []struct {
		need lessons.Need
		want string
	}{
		{lessons.Need{Room: 1000, Roaming: true}, "[Near. General. Unsure. Design. Far.]"},
		{lessons.Need{Room: 1000, Kind: lessons.Tactical}, "[Near. General. Unsure.]"},
		{lessons.Need{Room: 50, Roaming: true}, "[Near. General.]"},
	} {
		c.need.Paths = []string{"api/a.go"}
		var texts []string
		for _, lesson := range lessons.Choose(all, c.need) {
			texts = append(texts, lesson.Text)
		}
		if got := fmt.Sprint(texts); got != c.want {
			t.Errorf("%+v: got %s, want %s", c.need, got, c.want)
		}
	}
}
