package lessons_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"threadsmith/internal/lessons"
	"threadsmith/internal/mdfile"
)

func parse(t rapid.TB, text string) *lessons.File {
	t.Helper()
	file, err := lessons.Parse("lessons.md", text)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func gist(all []lessons.Lesson) string {
	var lines []string
	for _, l := range all {
		paths := strings.Join(l.Paths, ",")
		tickets := strings.Join(l.Tickets, ",")
		lines = append(lines, fmt.Sprintf("%s|%s|%s|%s|%s", l.Text, l.Kind, l.Confidence(), paths, tickets))
	}
	return strings.Join(lines, "\n")
}

func TestParse(t *testing.T) {
	const usual = "Run gen.|tactical|reliable|api/**|1,2"
	const retired = "A.||retired||\n"
	for _, c := range []struct{ text, want, doubt string }{
		{"- Run gen. (tactical; reliable; paths: `api/**`; tickets: #1, #2; id: ab)", usual, ""},
		{"\ufeffProse.\r\n\r\n* Run gen. (Tactical; Paths: ./api/**; Evidence: 1 2)\r\nMore prose.\r\n", usual, ""},
		{"1. Run\ngen. (tactical; paths:\n   `api/**`; tickets: #1,\n   #2)", usual, ""},
		{"  •\u00a0Run gen. （tactical； path： api\\\\**； tickets： #1，#2）", usual, ""},
		{"- Run gen.\n  - kind: tactical\n  - **Paths:** `api/**`\n  - tickets: #1, #2", usual, ""},
		{"Run gen. (tactical; paths: api/**; tickets: #1, #2)", usual, ""},
		{
			"- Keep (all) of `f(rule)` (see: docs). (paths: `app/(shop)/[id]; x.tsx`; tickets: SHOP-1)",
			"Keep (all) of `f(rule)` (see: docs).||tentative|app/(shop)/[id]; x.tsx|SHOP-1",
			"",
		},
		{"- Mail users (retired ones too).", "Mail users (retired ones too).||tentative||", ""},
		{"- A.\n  - because B\n- C.", "A. because B||tentative||\nC.||tentative||", ""},
		{"```\n- A.\n```\n<!--\n- B.\n-->\n- C. <!-- D -->\n\n---\n", "C.||tentative||", ""},
		{"- A. <!-- a remark\n  that wraps -->\n<!-- -->\n- `<!--` B. -->", "A.||tentative||\n`<!--` B. -->||tentative||", ""},
		{"Prose.\n7. A.\n\n\t- B. (tickets: 1)", "A.||tentative||\nB.||tentative||1", ""},
		{"- A\nwraps.\n---\n<details>\n- B.", "A wraps.||tentative||\nB.||tentative||", ""},
		{"## Retired ##\n- A.", "A.||retired||", ""},
		{"- A. (rule; tickets: 1, 2, 3)", "A.||rule||1,2,3", ""},
		{"- A. (tentative; tickets: 1, 2)", "A.||tentative||1,2", ""},
		{"\n- A. (rule; tickets: 1, 2)", "A.||reliable||1,2", `lessons.md:2: the lesson has too few tickets to be marked "rule"`},
		{"- A. (retierd; tickets: 1)", "A.||tentative||1", `"retierd" is not`},
		{
			"- A. (RETIRED, as it is untrue; reliable)\n- ~~A.~~\n- Retired: A.\n- A. [retired]\n- A. (tactical) — retired in May",
			strings.Repeat(retired, 4) + "A.|tactical|retired||",
			"",
		},
		{
			"- **~~A.~~**\n- ~A.~\n- <del>A.</del>\n## Old (retired)\n- A.\n" +
				"## Retired endpoints\n- ~/bin is on PATH.\n\n**Retired**\n\n- A.",
			strings.Repeat(retired, 4) + "~/bin is on PATH.||tentative||\nA.||retired||",
			"",
		},
		{
			"## Retired\n### Old\n- A.\n## Live\n- Retired code stays.\n\nRetired\n---\n- B.",
			"A.||retired||\nRetired code stays.||tentative||\nB.||retired||",
			"",
		},
	} {
		file := parse(t, c.text)
		got := gist(file.Lessons)
		doubts := strings.Join(file.Doubts, "\n")
		if got != c.want || !strings.Contains(doubts, c.doubt) || c.doubt == "" && doubts != "" {
			t.Errorf("%q gave\n%s\nwith the doubts %q; want\n%s", c.text, got, doubts, c.want)
		}
	}
}

func TestParseRefusesWhatIsNotALessonsFile(t *testing.T) {
	for text, want := range map[string]string{
		"-\x00 \x00A\x00":                     "save it as UTF-8",
		strings.Repeat("x", mdfile.MaxFile+1): "larger than the limit",
	} {
		if _, err := lessons.Parse("lessons.md", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTicketsAreAddedInPlace(t *testing.T) {
	for text, want := range map[string]string{
		"- A (tentative; tickets: #1; id: a)\r\nProse": "- A (reliable; tickets: #1, #9; id: a)\r\nProse",
		"- A (rule; tickets: 1,\n  2; id: a)\n":        "- A (rule; tickets: 1, #9,\n  2; id: a)\n",
		"- A (id: a)\r\n- B\n":                         "- A (id: a) (tickets: #9)\r\n- B\n",
		"- Close tickets: 5 a day (id: a; tickets: 1)": "- Close tickets: 5 a day (id: a; tickets: 1, #9)",
	} {
		if got := parse(t, text).With([]lessons.Change{{Lesson: lessons.Lesson{ID: "a", Tickets: []string{"9"}}}}); got != want {
			t.Errorf("%q became %q, not %q", text, got, want)
		}
	}
}

func TestAddingLosesNothing(t *testing.T) {
	line := rapid.SampledFrom([]string{
		"", "Prose.", "# Title", "## Retired", "- Old. (tactical; tickets: #1)", "  * Bare",
		"```", "<!--", "-->", "caf\xe9", "\tindented", "---",
	})
	word := rapid.SampledFrom([]string{
		"a", "`x (y`", "*.go", "<b>", "<!--", "(rule)", "[retired]", "(tickets: 5)", "retired:",
		"~~", "@me", "1.", "#", "-", "\\", "é", "https://x.example/a", "(", "`",
	})
	rapid.Check(t, func(t *rapid.T) {
		lineEnd := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "end")
		old := strings.Join(rapid.SliceOfN(line, 0, 8).Draw(t, "lines"), lineEnd)
		text := lessons.Said("Mind " + strings.Join(rapid.SliceOfN(word, 0, 4).Draw(t, "words"), " "))
		if rapid.Bool().Draw(t, "bare") {
			text = strings.TrimPrefix(text, "Mind ")
		}
		if text == "" {
			t.Skip()
		}
		added := lessons.Lesson{
			ID: "new", Text: text, Kind: lessons.Tactical,
			Paths: []string{"a b/(c)/**"}, Tickets: []string{"3", "K-4"}, Mark: lessons.Reliable,
		}
		before := parse(t, old)
		saved := before.With([]lessons.Change{{Lesson: added}})
		got := parse(t, saved).Lessons
		want := append(before.Lessons, added)
		if !strings.HasPrefix(saved, old) || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q holds\n%+v, not\n%+v", saved, got, want)
		}
	})
}
