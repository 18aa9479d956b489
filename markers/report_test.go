package markers

import (
	"errors"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"pgregory.net/rapid"

	"threadsmith/internal/testseed"
	"threadsmith/markers/markdown"
	"threadsmith/tracker"
)

func TestMain(m *testing.M) { testseed.Main(m, 500) }

var (
	roomy      = tracker.Traits{Fits: tracker.UpTo(65536), Folds: true}
	samplePlan = Plan{
		Goal: "Reject expired codes in `Cart.Apply`, for @alice & 顧客",
		Steps: []string{
			"Read rows[2] and max_row_len from __init__.py", "1. Keep *args, <T>, a\\b, $HOME and &amp; at https://x.test/a_b.", "/close",
		},
		Files: []File{
			{Path: "cart/__init__.py", Change: "edit", Test: true}, {Path: "docs/**/a `b`.md", Change: "add"},
			{Path: "old file", Change: "delete"},
		},
		Acceptance: []Acceptance{
			{"Tests pass in `cart`", "go test ./... | grep -v '```' <<E\n\t@x\n\n/bin/true\nE"},
			{"- It reads well", ""},
		},
		Avoid:    []string{"[APPROVE]", "# Files"},
		Skeleton: "cart/\n  func Apply(code string) error",
		Parts:    []Part{{"First", "After: lunch", nil, ""}, {"Second", "Project: x", []int{0}, "my_api.v2"}},
	}
)

func mustRender(t rapid.TB, report Report) string {
	report.Next = "nothing."
	body, err := report.Render(roomy)
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func posted(t rapid.TB, plan Plan) Plan {
	return ParsePlan(withoutNextLine(Parse(mustRender(t, plan.Report(1))).Text))
}

func TestPlanParsesBack(t *testing.T) {
	if got := posted(t, samplePlan); !reflect.DeepEqual(got, samplePlan) {
		t.Errorf("got  %#v\nwant %#v", got, samplePlan)
	}
}

func TestFilesInAPersonsPlan(t *testing.T) {
	if got := ParsePlan("## Files\n- a.go").Files; !reflect.DeepEqual(got, []File{{Path: "a.go"}}) {
		t.Errorf("a path with no verb is %v", got)
	}
	want := []File{{Path: "a.go", Change: "edit"}, {Path: "b/c.go", Change: "add"}}
	for _, text := range []string{
		"## Files\n- a.go: edit\n- b/c.go (new)\n## Risks\n- d.go",
		"**Files to change:**\n* Edit `a.go`: call `Foo`\n* Add b/c.go, like d.go",
		"## Affected files (2)\n- edit a.go\n- add b/c.go",
		"Goal: x\nFiles: modify `a.go`\nadd `b/c.go`",
		"### Files\n| Path | Change |\n|-|-|\n| `a.go` | edit |\n| b/c.go | add |",
		"Files:\n```\na.go (change)\nb/c.go: create\n```",
	} {
		if got := ParsePlan(text).Files; !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %v", text, got)
		}
	}
	if got := ParsePlan("Rename the flag in `a.go`.").Files; got != nil {
		t.Errorf("a free-form plan lists %v", got)
	}
}

// hostileText joins pieces that mean something to Markdown, a tracker or the protocol.
var hostileText = rapid.Custom(func(t *rapid.T) string {
	piece := rapid.OneOf(rapid.StringN(0, 3, -1), rapid.SampledFrom([]string{
		"\n", "\n\n", "\r", " ", "    ", "\t", "`", "``", "```", "\n```\n", "~~~", "\\", "<!--", "-->", "</details>", "<pre>",
		"<img src=x>", "![a](b)", "[a]: b", "> ", "- ", "- [ ] ", "1. ", "# ",
		"|", "\n-|-\n", "---", "*", "_", "$", "&#64;", "@victim", "/close", "\n/merge", "http://x.test/", "www.x.test", "[APPROVE]",
		"[METTA]", "[PLAN v9]", "approve",
		"`threadsmith read=9 auto=1`", "**Next:** ", "#### Files", "Files:", "\u200b", "\u2028", "a",
	}))
	return strings.Join(rapid.SliceOfN(piece, 0, 12).Draw(t, "pieces"), "")
})

var (
	trackerMarkdown = goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser()
	blankLine       = regexp.MustCompile(`(?m)^[ \t]+$`)
	ping            = regexp.MustCompile(`(?:^|[^A-Za-z0-9])@[A-Za-z0-9]`)
)

// checkStaysText posts text in every position that a report has.
func checkStaysText(t rapid.TB, raw string) {
	gist, rest := markdown.Lead(raw)
	record := Record{Format: Format, Read: "7", Key: "answer-7"}
	for _, report := range []Report{
		{Gist: gist, Passages: []Passage{{Text: rest}}},
		{Gist: markdown.Line(raw), Body: markdown.Bullets([]markdown.Text{markdown.Line(raw), markdown.Code(raw)})},
		{Passages: []Passage{{Text: raw}, {Title: "Log", Text: raw, Log: true}, {Title: "More", Text: raw}}},
		Plan{
			Goal: raw, Steps: []string{raw}, Acceptance: []Acceptance{{raw, raw}}, Skeleton: raw, Parts: []Part{{raw, raw, nil, ""}},
		}.Report(1),
	} {
		report.Marker, report.Record, report.Next = Marker{Kind: Answer}, record, "nothing."
		body, err := report.Render(roomy)
		if errors.Is(err, ErrTooLong) && len(raw) > 1000 {
			continue
		}
		reading := Parse(body)
		if reading.Report != report.Marker || len(reading.Decisions) > 0 || !reflect.DeepEqual(reading.Record, &record) {
			t.Fatalf("%q\nwas read as %+v", body, reading)
		}
		// The footer is the bridge's own HTML.
		body = body[:strings.LastIndex(body, footerOpens+footerStarts)]
		if strings.Contains(body, "\n/") || strings.Contains(body, "\r") {
			t.Fatalf("%q could run a quick action", body)
		}
		source := []byte(body)
		var shown []byte
		markdown.Walk(trackerMarkdown.Parse(text.NewReader(source)), func(node ast.Node) {
			start, stop, isHTML := markdown.HTMLSpan(node)
			kind := node.Kind().String()
			if html := body[start:stop]; isHTML && !strings.HasPrefix(html, "<details><summary>") && html != "</details>\n" ||
				kind == "Image" || kind == "Link" || kind == "TaskCheckBox" || kind == "LinkReferenceDefinition" {
				t.Fatalf("%q holds a %s", body, kind)
			}
			if leaf, ok := node.(*ast.Text); ok && !leaf.IsRaw() {
				shown = append(shown, leaf.Segment.Value(source)...)
			}
		})
		if ping.Match(shown) {
			t.Fatalf("%q pings somebody", body)
		}
	}
}

func TestAgentTextStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkStaysText(t, hostileText.Draw(t, "text")) })
}

func TestAnyPlanKeepsItsShapeAndCommands(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string) string { return hostileText.Draw(t, name) }
		plan := Plan{
			Goal: draw("goal") + "x", Steps: []string{draw("step") + "x", "y"}, Files: []File{{Path: "a.go", Change: "edit"}},
			Acceptance: []Acceptance{{draw("item") + "x", "x" + draw("check") + "x"}}, Avoid: []string{draw("avoid") + "x"},
		}
		got := posted(t, plan)
		if len(got.Steps) != 2 || len(got.Avoid) != 1 || len(got.Acceptance) != 1 || !reflect.DeepEqual(got.Files, plan.Files) {
			t.Fatalf("the shape changed: %#v", got)
		}
		// In a list, Markdown empties the lines that hold only spaces.
		if want := blankLine.ReplaceAllString(markdown.Clean(plan.Acceptance[0].Check), ""); got.Acceptance[0].Check != want {
			t.Fatalf("the check became %q, want %q", got.Acceptance[0].Check, want)
		}
		if !strings.Contains(plan.Steps[0], "`") && got.Steps[0] != markdown.Unwrap(plan.Steps[0]) {
			t.Fatalf("the step became %q", got.Steps[0])
		}
	})
}

func TestLongTextIsCutAndAPlanIsNot(t *testing.T) {
	small := tracker.Traits{Fits: tracker.UpTo(2000)}
	long := strings.Repeat("line\n", 5000)
	body, err := Report{
		Marker: Marker{Kind: Failed}, Passages: []Passage{{Text: "first\n```\n" + long}, {Title: "Log", Text: long + "last", Log: true}},
	}.Render(small)
	if err != nil || len(body) > 2000 || Parse(body).Record == nil || !strings.Contains(body, "first") ||
		!strings.Contains(body, "last") || strings.Contains(body, "<details>") {
		t.Errorf("got %q, %v", body, err)
	}
	if _, err := (Plan{Goal: "x", Skeleton: long}).Report(1).Render(small); !errors.Is(err, ErrTooLong) {
		t.Errorf("a long plan gave %v", err)
	}
}

func TestRecordParsesBack(t *testing.T) {
	at := time.UnixMilli(1798884120123)
	for _, record := range []Record{
		{
			Read: "a `b` c", ReadAt: at, Key: "k", Auto: true, Parent: "A-1", After: []string{"3", "4"}, Commit: "9f2c",
			Description: "d", Stops: []string{"5"}, Edit: at, Closed: "1",
		},
		{Usage: Usage{Runs: 3, Tokens: 9, USD: 0.125, Unpriced: 1}},
		{Usage: Usage{Runs: 2, Unpriced: 2}},
		{Usage: Usage{Runs: 1}},
		{Quiet: []QuietRun{{Heard: "4-1", Usage: Usage{Runs: 1, Tokens: 7, USD: 0.25}}}, Decided: "[BASE: a,b] [RESUME] text"},
	} {
		record.Format = Format
		if got := Parse(mustRender(t, Report{Marker: Marker{Kind: Note}, Record: record})).Record; !reflect.DeepEqual(*got, record) {
			t.Errorf("%s was read as %s", record, got)
		}
	}
}

func TestPlainClosesAndPingsNothing(t *testing.T) {
	acts := regexp.MustCompile(`(?i)(close[sd]?|fix(e[sd])?|resolves|implements):? |@\w|\[(skip ci|ci skip)`)
	for _, text := range []string{
		"Fixes #3", "closes: acme/shop#3", "Resolves https://x.test/a/b/issues/3", "implements issues #3", "fixed !3", "Closes ABC-3",
		"ask @bob", "[skip ci]", "[CI SKIP]",
	} {
		if got := markdown.Plain(text); acts.MatchString(got) || strings.ReplaceAll(got, "\u2060", "") != text {
			t.Errorf("markdown.Plain(%q) = %q", text, got)
		}
	}
	if text := "Fix the total"; markdown.Plain(text) != text {
		t.Errorf("markdown.Plain(%q) = %q", text, markdown.Plain(text))
	}
}
