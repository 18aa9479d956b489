package markers

import (
	"fmt"
	"strings"
	"testing"

	"threadsmith/markers/markdown"
)

// brief writes a reading as "markers | misses | text".
func brief(r Reading) string {
	var found, missed []string
	if r.Report.Kind != "" {
		found = append(found, "report"+r.Report.String())
	}
	for _, m := range r.Decisions {
		found = append(found, m.String())
	}
	for _, m := range r.Misses {
		missed = append(missed, string(m.Kind))
	}
	if r.SoundsApproving {
		missed = append(missed, "sounds")
	}
	text := r.Text
	if len(found) == 0 && text != "" {
		text = "prose"
	}
	return fmt.Sprintf("%s|%s|%s", strings.Join(found, ""), strings.Join(missed, ","), text)
}

func TestParse(t *testing.T) {
	for want, bodies := range map[string][]string{
		"[APPROVE]||": {
			"[APPROVE]", "[ approve ]", "**[APPROVE]**", "[**APPROVE**]", "_[Approved]_", "<b>[FORTH]</b>", `\[APPROVE\]`, `\[APPROVE]`,
			"［APPROVE］", "【approve】", "&#91;APPROVE&#93;", "[APPROVE]:", "[APPROVE].", "# [APPROVE]", "[APPROVE]\n---", "`[APPROVE]`",
			"`` [APPROVE] ``",
			"<code>[APPROVE]</code>", "\ufeff[APPROVE]", "\u200b\u00a0[APP\u200dROVE]\u00a0", "&nbsp;\n\n[APPROVE]",
			"\r\n\r\n[APPROVE]\r\n", "   [APPROVE]",
			"@bot [APPROVE]", "@bot, @acme/team: [APPROVE]", "@ci[bot]\n> [REJECT]\n\n[APPROVE]", "<!-- x -->[APPROVE]",
			"<!-- [CANCEL]\n\n-->\n[APPROVE]<!-- y -->",
			"[//]: # (hidden [CANCEL])\n\n[APPROVE]", "<blockquote>\n[CANCEL]\n</blockquote>\n\n[APPROVE]",
			"approve", "Approved!", "/approve", "approve 👍🏽", "APPROVE :+1:", "**approve**", "@bot approve.",
			"> plan\n\napproved ✅\ufe0f", "approve。", "`approve`",
		},
		"[APPROVE v2]||": {"[APPROVE v2]", "[approve V2]", "[APPROVEv2]", "[ APPROVE v 2 ]", "[APPROVE: v2]"},
		"[APPROVE]||fine": {
			"[APPROVE]: fine", "**[APPROVE]**fine", "**[APPROVE]** fine", "**[APPROVE]:** fine", "**[APPROVE]**: fine", "【APPROVE】：fine",
			"approve\n\nfine", "[APPROVE]\r\nfine", "[APPROVE] fine <!-- [CANCEL] -->",
		},
		"[APPROVE]||the [PLAN] and [ask Bob]": {"[APPROVE] the [PLAN] and [ask Bob]"},
		"[APPROVE][BASE: dev]||": {
			"[APPROVE][BASE:dev]", "[APPROVE]\n\n## [base : dev ]", "approve\n\n[BASE: dev]", "【APPROVE】【BASE：dev】",
			"`[APPROVE] [BASE: dev]`",
			"`[APPROVE]`\n`[BASE: dev]`", "[APPROVE] [BASE: `dev`]", "[APPROVE] [BASE: **dev**]", `\[APPROVE\] \[BASE: dev\]`,
			"[APPROVE]:\n\n[BASE: dev]:", "[APPROVE] [BASE:\u00a0dev\u00a0]",
		},
		"[BASE: a/__init__]||":             {"[BASE: a/__init__]", `[BASE: a/\_\_init\_\_]`},
		"[BASE: a]b][URGENT]||":            {"[BASE: a]b] [URGENT]", "[BASE: a]b][URGENT]"},
		"[BASE: 版【一】：Ａ]||":                 {"[BASE: 版【一】：Ａ]"},
		"[BASE: v2]||":                     {"[BASE: v2]"},
		"[BASE: a<b>&amp;$(c)]||":          {"[BASE: a<b>&amp;$(c)]"},
		"[AFTER: 3, 4]||":                  {"[AFTER: 3, 4]", "[after: #3 and #4]", "[AFTER: 3#4]", "[AFTER: 3 and#4]", "【AFTER：3，4】"},
		"[AFTER: 3, api#12]||":             {"[AFTER: #3 and api#12]", "[AFTER: 3, `api#12`]"},
		"[AFTER: my_app.v2#PAY-7]||":       {"[AFTER: my_app.v2#pay-7]"},
		"[AFTER]||":                        {"[AFTER]", "[AFTER: ]"},
		"[PLAYBOOK: db change]||":          {"[playbook: db change]"},
		"[REJECT]||":                       {"[REJECT]", "> too big\n\n[revise]", "[REJECT] <!-- why -->", "*[REJECT]*\u200b"},
		"[REJECT]||- a\n- b":               {"[REJECT]\n- a\n- b"},
		"[REJECT]|BASE|use [BASE: dev]":    {"[REJECT] use [BASE: dev]"},
		"[START]||":                        {"[PLAN]", "[mellon]"},
		"[START][BASE: dev]||":             {"[PLAN] [BASE: dev]"},
		"[SKELETON]||please":               {"[SKELETON] please"},
		"report[SKELETON]||x":              {"[SKELETON] x\n\n`threadsmith read=1`"},
		"report[PLAN]||## Goal\nx":         {"[PLAN]\n## Goal\nx", "[PLAN]\n## Goal\nx\n\n`threadsmith key=a`\n<!-- mirror -->"},
		"report[FORGED]||https://x.test/1": {"[FORGED]: https://x.test/1", "[shipped] https://x.test/1"},
		"[APPROVE]|BASE|": {
			"[APPROVE] [BASE]", "[APPROVE] [BASE: ]", "[APPROVE] [BASE dev]", "[APPROVE] [BASE: two words]",
		},
		"|REJECT|": {"[REJECT: too big]", "[REJECT v2]"},
		"|AFTER|":  {"[AFTER: lunch]", "[AFTER: api#]", "[AFTER: api#and]", "[AFTER: acme/api#1]", "[AFTER 3]"},
		"|APPROVE|prose": {
			"ok [APPROVE]", "- [APPROVE]", "1. [APPROVE]", "type `[APPROVE]`", "| a |\n|-|\n| [APPROVE] |", "```\nx\n```\n[APPROVE]",
			"---\n[APPROVE]", "<p>[APPROVE]</p>", "![x](y) [APPROVE]",
		},
		"|APPROVE,sounds|prose": {"`[APPROVE]` is what I type"},
		"|sounds|prose": {
			"Approve once it is out", "approve?", "approve\nbut not yet", "LGTM", "lgtm 🚀", "/approve cancel", "# approve",
			"[APPROVE please]",
		},
		"||prose": {
			"    [APPROVE]", "```\n[APPROVE]\n```", "[APPROVE](https://x.test)", "[[APPROVE]](https://x.test)",
			"[APPROVE][1]\n\n[1]: https://x.test", "~~[APPROVE]~~", "~~approve~~",
			"<del>[APPROVE]</del>", `<a href="x">[APPROVE]</a>`, "<pre>\n[APPROVE]\n</pre>", "approvers should look", "[APPROVES]",
			"see [PLAN]", "- approve",
		},
		"||": {"", "> [APPROVE]", "> x\n[APPROVE]", "<!-- [APPROVE]", "@bob", "<blockquote>\n\n[APPROVE]\n\n</blockquote>"},
	} {
		for _, body := range bodies {
			if got := brief(Parse(body)); got != want {
				t.Errorf("Parse(%q)\n got %q\nwant %q", body, got, want)
			}
		}
	}
}

func TestEverySpellingIsRead(t *testing.T) {
	for _, spec := range Table() {
		for _, name := range append([]string{string(spec.Kind)}, spec.Aliases...) {
			body := strings.Replace(spec.Example(), string(spec.Kind), strings.ToLower(name), 1) + " text"
			reading := Parse(body)
			if got := append(reading.Decisions, reading.Report)[0]; got.Kind != spec.Kind || got.Argument != spec.Argument {
				t.Errorf("%q was read as %v", body, got)
			}
		}
	}
}

func TestOnlyAVisibleLastLineIsARecord(t *testing.T) {
	for body, want := range map[string]bool{
		"[NOTE] x\n\n`threadsmith read=1 future=key`": true,
		"[NOTE] x\r\n\r\n`threadsmith read=1`\r\n":    true,
		"[NOTE] x\n\n`threadsmith read=1`\n\nmore":    false,
		"[NOTE] x\n\n> `threadsmith read=1`":          false,
		"[NOTE] x\n\n```\n`threadsmith read=1`":       false,
		"[NOTE] x\n\n<!-- `threadsmith read=1` -->":   false,
		"[NOTE] run\n`threadsmith scan`":              false,
	} {
		if got := Parse(body).Record != nil; got != want {
			t.Errorf("%q has a record: %v, want %v", body, got, want)
		}
	}
}

func TestVisible(t *testing.T) {
	for body, want := range map[string]string{
		"a <!-- b --> c":                       "a  c",
		"a\n\n<!--\nb\n\nc\n-->\n\nd":          "a\n\n\n\nd",
		"<div><!--\n\nb":                       "<div>",
		"<script>\nb\n</script>\na":            "a",
		`a <img alt="b" src="c.png">`:          `a <img src="c.png">`,
		"[//]: # (b)\n\na":                     "a",
		"a\U000E0062\u202e":                    "a",
		"`<!-- a -->`\n\n```\n<!-- b -->\n```": "`<!-- a -->`\n\n```\n<!-- b -->\n```",
	} {
		if got, err := Visible(body); got != want || err != nil {
			t.Errorf("Visible(%q) = %q, %v; want %q", body, got, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"[APPROVE] [BASE: a]b] x", "> q\n\napprove 👍", "[PLAN v2]\n## Files\n- `a`\n\n`threadsmith read=1`",
		"<!-- x -->`[ASK]`\n[x]: # (y)", "<code>threadsmith</code>",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		if markdown.CheckSize(body) != nil {
			return
		}
		reading := Parse(body)
		if reading.Report.Kind != "" && len(reading.Decisions) > 0 {
			t.Errorf("%q is both a report and a decision", body)
		}
		ParsePlan(reading.Text)
		checkStaysText(t, body)
	})
}

func TestWhatWasSurelyNotMeantEarnsAHint(t *testing.T) {
	for _, body := range []string{"[CANCEL please]", "[PAUSE for now] thanks", "approve 👎", "Approved :x:"} {
		if r := Parse(body); len(r.Decisions) > 0 || len(r.Misses) == 0 && !r.SoundsApproving {
			t.Errorf("%q: %+v", body, r)
		}
	}
}

func TestACommitMovesNoTicket(t *testing.T) {
	if got := markdown.Plain("SHOP-7 #done, #SHOP-8 Fixed, in C#"); strings.Contains(got, "#d") || strings.Contains(got, "#S") ||
		!strings.HasSuffix(got, "C#") {
		t.Errorf("got %q", got)
	}
}
