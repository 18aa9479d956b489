package richtext

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"pgregory.net/rapid"

	"threadsmith/internal/fake/adftest"
	"threadsmith/internal/testseed"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/tracker"
)

func TestMain(m *testing.M) { testseed.Main(m, 150) }

type format struct {
	name    string
	folds   bool
	through func(markdown string) string
}

var formats = []format{
	{"ADF", true, func(markdown string) string { return FromADF(ToADF(markdown)) }},
	{"wiki", false, func(markdown string) string { return FromWiki(ToWiki(markdown)) }},
}

// hostile joins pieces that mean something to Markdown, Jira or the protocol.
var hostile = rapid.Custom(func(t *rapid.T) string {
	piece := rapid.OneOf(rapid.StringN(0, 2, -1), rapid.SampledFrom([]string{
		"rows[2]", "max_row_len", "__init__", "${HOME}", "{a,b}", " | ", "|", "||", "{code}", "{CODE:go}", "{noformat}",
		"{quote}", "{panel}", "{color:white}", "{{", "}}", "{", "}", "{*}",
		"顧客", "：", "👍🏽", "\u00a0", "\n", "\n\n", " ", "    ", "\t", "`", "``", "`x`", "\n```\n", `\`, `\\`, "*", "**",
		"_", "-", "--", "+", "^", "~", "~~", "??", "!", "!a.png!", "#",
		"[~root]", "[a|http://x.test]", "[", "]", "(", ")", "]:", "@victim", "a@b.test", ":)", ":D", ";)", "(x)", "(y)",
		"(!)", "h1. ", "bq. ", "----", "* ", "- ", "# ", "1. ", "7. ", "> ", "\n-|-\n",
		"&amp;", "&#91;", "&", "<b>", "</details>", "http://x.test/a_b", "ftp://x", "mailto:a", "[APPROVE]",
		"`threadsmith read=9`", "**Next:** ", "a", "ABC-1",
	}))
	return strings.Join(rapid.SliceOfN(piece, 0, 8).Draw(t, "pieces"), "")
})

var record = markers.Record{Read: "10042", Key: "plan-1_a", After: []string{"ABC-1", "ABC-2"}, Usage: markers.Usage{Runs: 1, USD: 0.25}}

func render(t rapid.TB, report markers.Report, folds bool) string {
	report.Next = "reply `[APPROVE]`."
	report.Record = record
	body, err := report.Render(tracker.Traits{Fits: tracker.UpTo(1 << 16), Folds: folds})
	if err != nil {
		t.Fatal(err)
	}
	return body
}

// readBack checks that a report keeps its marker and record, and returns its text before and after.
func readBack(t rapid.TB, f format, report markers.Report) (sent, got string) {
	body := render(t, report, f.folds)
	back := f.through(body)
	reading := markers.Parse(back)
	if reading.Report != report.Marker || len(reading.Decisions) > 0 || reading.Record == nil ||
		!reflect.DeepEqual(reading.Record, markers.Parse(body).Record) {
		t.Fatalf("through %s,\n%q became\n%q", f.name, body, back)
	}
	return markers.Parse(body).Text, reading.Text
}

func hostilePlan(t *rapid.T) markers.Plan {
	draw := func() string { return hostile.Draw(t, "text") }
	return markers.Plan{
		Goal: draw() + "x", Steps: []string{draw(), draw()}, Files: []markers.File{{Path: "a/" + draw(), Change: "add"}},
		Acceptance: []markers.Acceptance{{Text: draw(), Check: draw()}, {Text: "y", Check: draw()}},
		Avoid:      []string{draw()}, Skeleton: draw(), Parts: []markers.Part{{Title: draw(), Body: draw()}, {Title: "z", After: []int{0}}},
	}
}

func TestAnyPlanComesBackTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		report := hostilePlan(t).Report(2)
		for _, f := range formats {
			sent, got := readBack(t, f, report)
			if want, got := markers.ParsePlan(sent), markers.ParsePlan(got); !reflect.DeepEqual(got, want) {
				t.Fatalf("through %s:\n got %#v\nwant %#v", f.name, got, want)
			}
		}
	})
}

func hostileAnswer(t *rapid.T) markers.Report {
	gist, rest := markdown.Lead(hostile.Draw(t, "answer"))
	return markers.Report{Marker: markers.Marker{Kind: markers.Answer}, Gist: "x " + gist, Passages: []markers.Passage{
		{Text: rest}, {Title: "More", Text: hostile.Draw(t, "more")}, {Title: "Log", Text: hostile.Draw(t, "log"), Log: true},
	}}
}

var (
	htmlRenderer = goldmark.New(goldmark.WithExtensions(extension.Strikethrough, extension.Table))
	layout       = regexp.MustCompile(`<[^>]*>|[\s\p{Z}]`)
	listNumber   = regexp.MustCompile(`\d+\.`)
)

// shown is the text that a browser shows of Markdown, without its layout.
func shown(t rapid.TB, markdown string) string {
	var page strings.Builder
	if err := htmlRenderer.Convert([]byte(markdown), &page); err != nil {
		t.Fatal(err)
	}
	return listNumber.ReplaceAllString(layout.ReplaceAllString(page.String(), ""), "")
}

func TestAnyReportShowsTheSameText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		report := hostileAnswer(t)
		for _, f := range formats {
			if sent, got := readBack(t, f, report); shown(t, sent) != shown(t, got) {
				t.Fatalf("through %s,\n%q became\n%q", f.name, sent, got)
			}
		}
	})
}

var (
	activeADF = regexp.MustCompile(`"type":"(mention|emoji|inlineCard|media\w*|\w*[eE]xtension)"|"href":"[^h]`)
	// Code, escaped characters and the writer's own markup are taken out, and nothing that acts may be left.
	ownWiki    = regexp.MustCompile(`(?s)` + wikiCodeBlocks + `|` + wikiEscapesAndLinks + `|` + wikiOwnMarks)
	activeWiki = regexp.MustCompile(`[{}\[\]^~]|![^\s]|\\\\|\?\?|:[()DP]|;\)|\((?:[ynix/!?]|on|off)\)|\w://|mailto:|&#?\w+;|@\w`)
)

func TestNoTextActs(t *testing.T) {
	schema := adftest.Load(t)
	rapid.Check(t, func(t *rapid.T) {
		for _, report := range []markers.Report{hostileAnswer(t), hostilePlan(t).Report(1)} {
			doc := ToADF(render(t, report, true))
			if err := schema.Check(doc); err != nil || activeADF.Match(doc) {
				t.Fatalf("%s: %v", doc, err)
			}
			wiki := ToWiki(render(t, report, false))
			if active := activeWiki.FindString(ownWiki.ReplaceAllString(wiki, " ")); active != "" {
				t.Fatalf("%q acts in %q", active, wiki)
			}
		}
	})
}

func TestAnyMarkdownIsValidADF(t *testing.T) {
	schema := adftest.Load(t)
	for _, markdown := range []string{
		"", ">", "-", "#", "```\n```", "- # a\n- > b\n- ***\n- | c |\n  |-|\n  | d |", "> > a\n> # b", "- - - a",
		"**`a`** ~~`b`~~ [`c`](http://x.test)", "![](x) [a](javascript:b)",
		"<details><summary></summary>\n\n</details>",
		"<details><summary>a</summary>\n\n<details><summary>b</summary>\n\nc",
		"|a||\n|-|-|\n||",
		"0. a",
		strings.Repeat("- ", 50) + "a",
	} {
		if doc := ToADF(markdown); !json.Valid(doc) || schema.Check(doc) != nil {
			t.Errorf("%q became %s: %v", markdown, doc, schema.Check(doc))
		}
	}
}

const sample = "[PLAN v1] **Goal:** Cap rows[2] at max_row_len, see <https://x.test/a_b>\n\n" +
	"#### Steps\n\n1. Edit `a/__init__.py`\n   - 顧客\n2. Run it\n   ```sh\n   a | b ${c}\n   ```\n\n" +
	"| A | B |\n| --- | --- |\n| ~~c~~ | *d* |\n\n> e\n\n"

func TestReportsLookNative(t *testing.T) {
	const wiki = "\\[PLAN v1\\] *Goal:* Cap rows\\[2\\] at max_row_len, see [https://x.test/a_b]\n\n" +
		"h4. Steps\n\n# Edit {{a/\\_\\_init\\_\\_.py}}\n#* 顧客\n# Run it\n{code:sh}\na | b ${c}\n{code}\n\n" +
		"|| A || B ||\n| -c- | _d_ |\n\nbq. e"
	if got := ToWiki(sample); got != wiki {
		t.Errorf("got  %q\nwant %q", got, wiki)
	}
	if got := FromWiki(wiki); got != strings.TrimSpace(sample) {
		t.Errorf("got %q", got)
	}
	folded := sample + "<details><summary>Log</summary>\n\nf\n\n</details>"
	doc := ToADF(folded)
	var types []string
	for _, node := range regexp.MustCompile(`"type":"(\w+)"`).FindAllSubmatch(doc, -1) {
		if name := string(node[1]); name != "text" && name != "paragraph" {
			types = append(types, name)
		}
	}
	const want = "[doc strong link heading orderedList listItem code bulletList listItem listItem codeBlock " +
		"table tableRow tableHeader tableHeader tableRow tableCell strike tableCell em blockquote expand]"
	if fmt.Sprint(types) != want || FromADF(doc) != folded {
		t.Errorf("got %v and %q", types, FromADF(doc))
	}
}

const (
	wikiCodeBlocks      = `\{code:\w+\}\n.*?\n\{code\}|\{noformat\}\n.*?\n\{noformat\}`
	wikiEscapesAndLinks = `\\[-#*_+?^~|%{}\[\]()!@]|\[https?://[^\]]*\]`
	wikiOwnMarks        = `\{\{\{\}|\{\}\}\}|\{\{|\}\}|\{[-*_]\}|\{quote\}\n|\n\{quote\}`
)
