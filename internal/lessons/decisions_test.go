package lessons_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"threadsmith/internal/expect"
	"threadsmith/internal/lessons"
	"threadsmith/internal/lists"
	"threadsmith/internal/testseed"
)

func TestMain(m *testing.M) { testseed.Main(m, 300) }

func TestParseDecisions(t *testing.T) {
	const (
		entry = "- Use cents.\n  - Why: Floats drift.\n  - By: writer\n  - Ticket: #12\n  - Paths: `api/**`\n  - Id: abc\n"
		whole = "Use cents.|Floats drift.|writer|12|[api/**]"
	)
	for name, c := range map[string]struct{ text, want string }{
		"as written":          {"# Decisions\n\nProse.\n\n" + entry, whole},
		"from Windows":        {"\ufeff" + strings.ReplaceAll(entry, "\n", "\r\n"), whole},
		"with tabs and stars": {strings.ReplaceAll(entry, "  - ", "\t* "), whole},
		"not indented":        {strings.ReplaceAll(entry, "  - ", "- "), whole},
		"reordered":           {"1. Use\ncents.\n  - **Ticket:** 12\n  - by: writer\n  - Path: ./api/**\n  - Why: Floats\ndrift.", whole},
		"with a remark below": {entry + "Ask the owner.\n", whole},
		"half deleted":        {entry + strings.ReplaceAll(entry[len("- Use cents.\n"):], "writer", "owner"), whole},
		"half deleted, first": {entry[len("- Use cents.\n"):] + "\n" + entry, whole},
		"a person's own":      {"- No ORM.\n  - Not even a small one.\n- Two.\n", "No ORM. Not even a small one.||||[];Two.||||[]"},
		"struck through":      {strings.Replace(entry, "Use cents.", "~~Use cents.~~", 1), ""},
		"under Retired":       {"## Retired decisions\n\n" + entry + "\n## Live\n\n- One.\n", "One.||||[]"},
		"commented out":       {"<!--\n" + entry + "-->\n```\n- Code.\n```\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			file := expect.Value(lessons.ParseDecisions("decisions.md", c.text))(t)
			got := lists.Map(file.InForce(), func(d lessons.Decision) string {
				return fmt.Sprintf("%s|%s|%s|%s|%v", d.Text, d.Why, d.By, d.Ticket, d.Paths)
			})
			expect.Equal(t, strings.Join(got, ";"), c.want)
		})
	}
}

func awkward(pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 8), func(all []string) string { return strings.Join(all, "") })
}

var (
	awkwardWords = awkward(
		"word", " ", "Why: ", "Id: 1", "Retired: ", "~~", "<!--", "-->", "`", "```", "# ", "- ", "(tickets: #1)", "@a/b", "*")
	awkwardFile = awkward("- Old.\n", "  - By: owner\r\n", "## Retired\n", "## Stack\n", "```\n", "<!--\n", "Prose.", "\n", "\r\n")
)

func TestADecisionStaysOneDecision(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		saved := awkwardFile.Draw(t, "file")
		added := lessons.Decision{
			ID: "abc", Text: lessons.PlainText(awkwardWords.Draw(t, "text") + "x"), Why: lessons.PlainText(awkwardWords.Draw(t, "why")),
			By: "writer", Ticket: "SHOP-3",
		}
		before, _ := lessons.ParseDecisions("", saved)
		text := before.With([]lessons.Decision{added})
		after, err := lessons.ParseDecisions("", text)
		if err != nil || !strings.HasPrefix(text, saved) || len(after.All) != len(before.All)+1 {
			t.Fatalf("%v in %q", err, text)
		}
		got := after.All[len(after.All)-1]
		got.Text = strings.Trim(got.Text, `"`)
		if fmt.Sprint(got) != fmt.Sprint(added) {
			t.Fatalf("%q was read as %#v", text, got)
		}
	})
}

func TestBearing(t *testing.T) {
	all := []lessons.Decision{
		{Text: "Prices are in cents.", Paths: []string{"api/**"}},
		{Text: "Greetings are French.", Paths: []string{"i18n/**"}},
		{Text: "No new dependencies."},
		{Text: "价格用分表示", Paths: []string{"db/**"}},
	}
	for name, c := range map[string]struct {
		subject lessons.Subject
		room    int
		want    []int
	}{
		"by a word":            {lessons.Subject{Words: "Greet the user"}, 1000, []int{1, 2}},
		"by a path":            {lessons.Subject{Paths: []string{"api/a.go"}}, 1000, []int{0, 2}},
		"without spaces":       {lessons.Subject{Words: "显示价格", Narrow: true}, 1000, []int{3}},
		"by no empty word":     {lessons.Subject{Words: "What are the plans?", Narrow: true}, 1000, nil},
		"the closest that fit": {lessons.Subject{Words: "Show the price"}, 50, []int{0}},
	} {
		t.Run(name, func(t *testing.T) { expect.Equal(t, lessons.Bearing(all, c.subject, c.room), c.want) })
	}
}

func TestAGuideIsOnlyAddedTo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		saved := awkwardFile.Draw(t, "file")
		facts := []lessons.Fact{
			lessons.NewFact(lessons.Stack, "x"+awkwardWords.Draw(t, "words")), {Topic: lessons.Commands, Text: "cd a\nmake `b`"},
		}
		before, _ := lessons.ParseGuide("", saved)
		text := before.With(facts)
		rest := text
		for line := range strings.Lines(saved) {
			_, after, kept := strings.Cut(rest, line)
			rest = after
			if !kept {
				t.Fatalf("%q is lost from %q", line, text)
			}
		}
		if after, err := lessons.ParseGuide("", text); err != nil || !after.Has(facts[1]) || strings.Contains(text, "- x @") {
			t.Fatalf("%v in %q", err, text)
		}
	})
}

func TestAGuideKnowsWhatItSays(t *testing.T) {
	guide := expect.Value(lessons.ParseGuide("", "We use *Go 1.26*, and run `make lint`.\n\n```sh\n$ go test ./...  # all\n```\n"))(t)
	for fact, want := range map[lessons.Fact]bool{
		{Topic: lessons.Stack, Text: "go 1.26."}: true, {Topic: lessons.Stack, Text: "Go 1.2"}: false,
		{Topic: lessons.Commands, Text: "make lint"}: true, {Topic: lessons.Commands, Text: "make"}: false,
		{Topic: lessons.Commands, Text: "go test ./..."}: true,
	} {
		if guide.Has(fact) != want {
			t.Errorf("Has(%q) is not %t", fact.Text, want)
		}
	}
}

func TestOffers(t *testing.T) {
	const (
		reliable = "- Keep prices in cents. (tactical; paths: `api/**`; tickets: #1, #2; id: abc)\n"
		reworded = "- PRIVATE wording. (strategic; tickets: #5, #6, #7; id: abc)\n"
	)
	for name, c := range map[string]struct{ open, private, other, shared, want string }{
		"in two":        {open: reliable, private: reliable, want: "Keep prices in cents.|tactical|reliable|api/**|b-1,b-2,a-1,a-2"},
		"reworded":      {open: reliable, private: reworded, want: "Keep prices in cents.||reliable||b-6,b-7,a-1,a-2"},
		"twice in one":  {open: reliable + reliable},
		"tentative":     {open: reliable, private: "- Keep prices in cents.\n"},
		"shared":        {open: reliable, private: reliable, shared: "- keep prices in cents\n"},
		"retired":       {open: reliable, private: reliable, other: "- ~~Keep prices in cents.~~\n"},
		"only private":  {private: reliable, other: reliable},
		"barely public": {open: "- Keep prices in cents.\n", private: reliable, other: reliable},
	} {
		t.Run(name, func(t *testing.T) {
			offers := lessons.Offers([]lessons.Library{
				{Project: "b", Lessons: parse(t, c.private).Lessons},
				{Project: "a", Lessons: parse(t, c.open).Lessons, Quotable: true},
				{Project: "c", Lessons: parse(t, c.other).Lessons},
			}, parse(t, c.shared).Lessons)
			changes := lists.Map(offers, func(offer lessons.Offer) lessons.Change { return lessons.Change{Lesson: offer.Lesson} })
			expect.Equal(t, gist(parse(t, parse(t, "").With(changes)).Lessons), c.want)
		})
	}
}
