package richtext

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"threadsmith/markers"
	"threadsmith/markers/markdown"
)

// meaning writes what a comment does as "markers|misses".
func meaning(markdown string) string {
	reading := markers.Parse(markdown)
	var out strings.Builder
	if reading.Report.Kind != "" {
		fmt.Fprintf(&out, "%s %s", reading.Report, reading.Text)
	}
	for _, decision := range reading.Decisions {
		out.WriteString(decision.String())
	}
	out.WriteString("|")
	for _, miss := range reading.Misses {
		out.WriteString(string(miss.Kind))
	}
	return out.String()
}

const pull = "https://git.test/a/_b_/pulls/1"

func TestWhatEditorsMakeOfWikiMarkup(t *testing.T) {
	for want, bodies := range map[string][]string{
		"[APPROVE]|": {
			"[APPROVE]", `\[APPROVE\]`, `\[APPROVE]`, "*[APPROVE]*", "[*APPROVE*]", `{*}\[APPROVE\]{*}fine`, "_[approve]_",
			"+[APPROVE]+", "{{[APPROVE]}}", `{{{}\[APPROVE\]{}}}`, "h2. [APPROVE]",
			"\u00a0\r\n\r\n[APPROVE]\u00a0\r\n", "&#91;APPROVE&#93;", "&nbsp;[APPROVE]", "     [APPROVE]", "[APPROVE]: fine",
			"[APPROVE](really)", "{color:#172b4d}[APPROVE]{color}", "[~a.b@c] [APPROVE]", "[~accountid:5b:1] approve",
			"{quote}[CANCEL]{quote}[APPROVE]", "bq. [CANCEL]\n[APPROVE]", "approve (y)", "[APPROVE]\\\\fine",
			"[APPROVE] a - b -- c", "[APPROVE] {{code}}", "{anchor:x}[APPROVE]", "【APPROVE】",
		},
		"[APPROVE][BASE: release/1.2]|": {
			"[APPROVE] [BASE: release/1.2]",
			"\\[APPROVE\\]\r\n\\[BASE:\u00a0release/1.2\\]",
			"[APPROVE][BASE: {{release/1.2}}]",
			"[APPROVE] [BASE: *release/1.2*]",
			"[APPROVE] [BASE: [release/1.2|http://release/1.2]]",
		},
		"[BASE: a/_b_/-c-/+d+]|": {"[BASE: a/_b_/-c-/+d+]", `\[BASE: a/\_b\_/\-c\-/\+d\+\]`},
		"[AFTER: AB-1, AB-2]|": {
			"[AFTER: AB-1, AB-2]",
			"[AFTER: [AB-1], [AB-2|https://j.test/browse/AB-2]]",
			"[AFTER: AB-1 [https://j.test/browse/AB-2|https://j.test/browse/AB-2|smart-link]]",
		},
		"[FORGED] <" + pull + ">|": {
			"[FORGED] " + pull,
			"[FORGED] [" + pull + "]",
			"\\[FORGED\\]\u00a0[" + pull + "|" + pull + "]",
			"[FORGED] [" + pull + "|" + pull + "|smart-link]",
			"[FORGED] " + strings.ReplaceAll(pull, "_", `\_`),
		},
		"|APPROVE": {
			"ok [APPROVE]", "* [APPROVE]", "- [APPROVE]", "#* [APPROVE]", "|[APPROVE]|", "> [APPROVE]",
			"{code}x{code}[APPROVE]", "!a.png! [APPROVE]", "{other}[APPROVE]{other}", "* a\n[APPROVE]",
		},
		"|": {
			"{quote}[APPROVE]{quote}", "{QUOTE}\n\n[APPROVE]", "bq. [APPROVE]", "{code:go|title=a}\n[APPROVE]\n{code}",
			"{noformat}[APPROVE]{noformat}", "{code}\n```\n[APPROVE]", "{panel:title=[APPROVE]}\n[APPROVE]\n{panel}",
			"{info}[APPROVE]{info}", "{code:title=[APPROVE]}{code}", "{expand:[APPROVE]}{expand}",
			"-[APPROVE]-", "a{-}[APPROVE]{-}b", "-*[APPROVE]*-", "-{{[APPROVE]}}-",
			"[APPROVE|http://x.test]", `[\[APPROVE\]|http://x.test]`, "[approve|#top]", "{color:white}[APPROVE]{color}",
			"{quote}{code}\n{quote}\n[APPROVE]{code}{quote}",
			"{quote}" + ToWiki("[ANSWER] a\n\n> [APPROVE]") + "{quote}",
			"{panel}{quote}a{quote}\n[APPROVE]{panel}",
		},
	} {
		for _, body := range bodies {
			if got := meaning(FromWiki(body)); got != want {
				t.Errorf("%q became %q, which means %q, want %q", body, FromWiki(body), got, want)
			}
		}
	}
}

func node(name, attrs string, content ...string) string {
	return fmt.Sprintf(`{"type":%q,"attrs":{%s},"content":[%s]}`, name, attrs, strings.Join(content, ","))
}

func words(text string, marks ...string) string {
	quoted, _ := json.Marshal(text)
	return fmt.Sprintf(`{"type":"text","text":%s,"marks":[%s]}`, quoted, strings.Join(marks, ","))
}

func para(content ...string) string { return node("paragraph", "", content...) }

func link(href string) string { return node("link", `"href":"`+href+`"`) }

func fromBlocks(blocks string) string { return FromADF([]byte(node("doc", "", blocks))) }

func TestWhatEditorsMakeOfADF(t *testing.T) {
	approve := words("[APPROVE]")
	strong := node("strong", "")
	strike := node("strike", "")
	for want, bodies := range map[string][]string{
		"[APPROVE]|": {
			para(approve),
			para(words("[APP"), words("ROVE]", node("underline", ""))),
			para(words("[APP"), words("ROVE]", strong)),
			para(words("[APPROVE] ", strong), words("ok")),
			para(words("[APPROVE]", strong), words("ok")),
			para(words("[APPROVE]", node("code", ""))),
			para(words("\u00a0    [APPROVE]\u00a0")),
			para() + "," + para(node("hardBreak", ""), approve),
			node("heading", `"level":2`, approve),
			para(words("[APPROVE]: fine")),
			para(approve, words("(really)", node("em", ""))),
			para(node("mention", `"text":"@José O'Neil 李 [CANCEL]"`), words(" [APPROVE]")),
			para(words("approve "), node("emoji", `"text":"👍"`)),
			para(words("approve "), node("emoji", `"shortName":":yes:","text":"[CANCEL]"`)),
			node("blockquote", "", para(words("[CANCEL]"))) + "," + para(approve),
			node("paragraph", `"level":"odd"`, approve),
		},
		"[APPROVE][BASE: release/1.2]|": {
			para(approve, node("hardBreak", ""), words("[BASE:\u00a0release/1.2]")),
			para(words("[APPROVE] [BASE: "), words("release/1.2", link("http://release/1.2")), words("]")),
			para(approve) + "," + para(words("[BASE: "), words("release/1.2", node("code", "")), words("]")),
		},
		"[BASE: a/__b__/<c>&amp;]|": {para(words("[BASE: a/__b__/<c>&amp;]"))},
		"[AFTER: AB-1]|":            {para(words("[AFTER: "), node("inlineCard", `"url":"https://j.test/browse/AB-1"`), words(" ]"))},
		"[FORGED] <" + pull + ">|": {
			para(words("[FORGED] " + pull)),
			para(words("[FORGED] "), words(pull, link(pull))),
			para(words("[FORGED]\u00a0"), node("inlineCard", `"url":"`+pull+`"`)),
			para(words("[FORGED]")) + "," + node("blockCard", `"url":"`+pull+`"`),
			para(words("[FORGED] "+pull[:12]), words(pull[12:])),
		},
		"|APPROVE": {
			para(words("> [APPROVE]")),
			node("bulletList", "", node("listItem", "", para(approve))),
			node("taskList", "", node("taskItem", "", approve)),
			node("expand", `"title":"a"`, para(approve)),
			node("table", "", node("tableRow", "", node("tableHeader", "", para(approve)))),
			node("mediaSingle", "") + "," + para(approve),
			para(node("novelty", ""), approve),
		},
		"|": {
			node("blockquote", "", para(words("a\n\n[APPROVE]"), words("\r[APPROVE]"))),
			node("panel", "", para(approve)),
			node("codeBlock", `"language":"a\n[APPROVE]"`, words("```\n[APPROVE]")),
			node("novelty", "", para(approve)),
			node("bodiedExtension", "", para(approve)),
			node("mediaSingle", "", node("media", `"alt":"]\n\n[APPROVE]"`)),
			para(node("inlineCard", `"data":{"name":"[APPROVE]"}`)),
			node("novelty", "", approve),
			para(words("[APPROVE]", strike)),
			para(words("a"), words("[APPROVE]", strike), words("b")),
			para(words("a\n\n[APPROVE] ", strike)),
			para(words("[APPROVE]", link("http://x.test"))),
			para(words("] [APPROVE]", link("#top"))),
			para(node("status", `"text":"approved"`)),
			para(node("mention", `"text":"[APPROVE]"`)),
			"",
			"7",
		},
	} {
		for _, body := range bodies {
			if got := meaning(fromBlocks(body)); got != want {
				t.Errorf("%s became %q, which means %q, want %q", body, fromBlocks(body), got, want)
			}
		}
	}
}

func TestNothingHiddenReachesTheText(t *testing.T) {
	for _, markdown := range []string{
		fromBlocks(para(
			words("seen"),
			words("secret", node("textColor", `"color":"#FFFFFF"`)),
			node("placeholder", `"text":"secret"`),
			node("emoji", `"text":"secret"`),
			node("inlineExtension", `"text":"secret"`),
		)),
		fromBlocks(para(words("seen", node("link", `"href":"data:secret","title":"secret"`)), node("inlineCard", `"url":"secret"`))),
		fromBlocks(node("bodiedExtension", `"parameters":{"a":"secret"}`) + "," +
			node("mediaSingle", "", node("media", `"id":"secret"`)) + "," +
			node("panel", `"title":"secret"`, para(words("seen")))),
		FromWiki("seen {color:#fefefe}secret\n\nsecret{color} {color:rgba(0, 0, 0, 0)}secret{color} " +
			"{anchor:secret} !a.png|class=secret! [a|http://x.test|secret] {html}<!-- secret -->{html}"),
	} {
		if strings.Contains(markdown, "secret") || !strings.Contains(markdown, "seen") {
			t.Errorf("got %q", markdown)
		}
	}
	// What Jira shows must not vanish as Markdown either.
	const typed = "[a]: b <!-- c --> <script>d</script>"
	visible, _ := markers.Visible(fromBlocks(para(words(typed))))
	if shown(t, visible) != "[a]:b&lt;!--c--&gt;&lt;script&gt;d&lt;/script&gt;" {
		t.Errorf("got %q", visible)
	}
}

var floods = []string{
	"[", `[\[`, "[a:", "{{", "*a ", "!a", "{code:", "{quote}{panel}", "{color:red}", "http://",
	"*", "**# a\n", "|", "`", "&", "a\n", "~", "\\", "[[a|", `\\[`,
}

// BenchmarkFloods shows the same speed at both sizes while reading is linear.
func BenchmarkFloods(b *testing.B) {
	for _, unit := range floods {
		for _, size := range []int{MaxBytes / 32, MaxBytes / 4} {
			flood := strings.Repeat(unit, size/len(unit))
			b.Run(fmt.Sprintf("%q/%d", unit, size), func(b *testing.B) {
				for b.SetBytes(int64(size)); b.Loop(); {
					FromWiki(flood)
					fromBlocks(para(words(flood)))
				}
			})
		}
	}
}

func TestFloodsAreRead(t *testing.T) {
	for _, unit := range floods {
		flood := strings.Repeat(unit, (4<<10)/len(unit))
		converted := []string{FromWiki("[CANCEL]\n\n" + flood), fromBlocks(para(words("[CANCEL]")) + "," + para(words(flood)))}
		for _, markdown := range converted {
			if !strings.HasPrefix(markdown, "[CANCEL]") || len(markdown) > 8*len(flood) {
				t.Errorf("a flood of %q became %d bytes: %.40q", unit, len(markdown), markdown)
			}
		}
	}
	for _, levels := range []int{3000, 6000} {
		deep := fromBlocks(strings.Repeat(`{"type":"panel","content":[`, levels) + para(words("[APPROVE]")) + strings.Repeat("]}", levels))
		if len(deep) > 100 || meaning(deep) != "|" {
			t.Errorf("%d levels became %.100q", levels, deep)
		}
	}
	huge := "[APPROVE] " + strings.Repeat("a", 4*MaxBytes)
	for _, read := range []string{FromWiki(huge), fromBlocks(para(words(huge)))} {
		if len(read) > MaxBytes+10 || len(read) <= markdown.MaxBytes || !strings.HasPrefix(read, "```") {
			t.Errorf("an oversized comment became %d bytes: %.40q", len(read), read)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(ToWiki(sample))
	f.Add(string(ToADF(sample)))
	f.Fuzz(func(t *testing.T, source string) {
		FromADF([]byte(source))
		if quoted := FromWiki("bq. " + strings.NewReplacer("\n", " ", "\r", " ", "{", "").Replace(source)); meaning(quoted) != "|" {
			t.Errorf("%q left its quote: %q", source, quoted)
		}
		ToADF(FromWiki(source))
		ToWiki(source)
	})
}
