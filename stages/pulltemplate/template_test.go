package pulltemplate

import (
	"strings"
	"testing"
)

func TestFill(t *testing.T) {
	visible := strings.NewReplacer("\u2060", "·", answerOpens+"\n\n", "", "\n\n"+answerCloses, "")
	for _, c := range []struct {
		name, template string
		answers        []Answer
		want           string
	}{
		{
			"under their headings", "## 📚 Description\n<!-- Say why. -->\n\n## How was it tested?\n\nBe exact.\n",
			[]Answer{{"how was it tested", "With `go test`."}, {"### Description", "Totals round once."}},
			"## 📚 Description\n\nTotals round once.\n\n## How was it tested?\n\nBe exact.\n\nWith `go test`.",
		},
		{
			"bold lines and underlined headings, saved on Windows", "\ufeff**Why**:\r\n\r\nRisk\r\n----\r\n",
			[]Answer{{"Risk", "Low."}, {"Why", "Cents."}}, "**Why**:\n\nCents.\n\nRisk\n----\n\nLow.",
		},
		{
			"no box is ticked", "## Checklist\n- [x] I ran the tests\n  * [X] All of them\n- [ ] Docs",
			[]Answer{{"Checklist", "- [ ] I ran the tests\n- [x] Docs"}, {"Checklist", "* [ ] All of them"}},
			"## Checklist\n- [ ] I ran the tests\n  * [ ] All of them\n- [ ] Docs\n\n- Docs",
		},
		{
			"with no heading of its own", "## Type of change\n\n## What this does\n\n## Notes",
			[]Answer{{Text: "Cents."}}, "## Type of change\n\n## What this does\n\nCents.\n\n## Notes",
		},
		{"only a list", "- [ ] Signed", []Answer{{Text: "Cents."}}, "Cents.\n\n- [ ] Signed"},
		{
			"a heading in code is none", "```\n# Summary\n```", []Answer{{"Summary", "Cents."}},
			"**Summary**\n\nCents.\n\n```\n# Summary\n```",
		},
		{
			"questions that are no headings", "1. Why?\n2. Risk?", []Answer{{"## Why?", "Cents."}, {"Notes", " "}, {"Risk?", "Low."}},
			"**Why?**\n\nCents.\n\n**Risk?**\n\nLow.\n\n1. Why?\n2. Risk?",
		},
		{"only advice for the writer", "<!-- Use conventional commits. -->\n\n<!-- Thanks! -->\n", []Answer{{Text: "Cents."}}, ""},
		{
			"nothing closes a ticket, pings or hides the evidence", "Fixes #123\n\n# Summary\n<!-- never closed",
			[]Answer{{"Summary", "Closes #4, @team <!--"}}, "F·ixes #123\n\n# Summary\n\nC·loses #4, @·team \\<!--",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			filled, err := Fill(c.template, c.answers)
			if got := visible.Replace(string(filled)); err != nil || got != c.want {
				t.Errorf("got %v and\n%s\nwant\n%s", err, got, c.want)
			}
		})
	}
}

func TestLongAnswersLeaveRoomForTheEvidence(t *testing.T) {
	long := Answer{Text: strings.Repeat("word ", 2000)}
	filled, err := Fill("# Summary", []Answer{long, long, long, long})
	if err != nil || len(filled) > longestAnswers+300 {
		t.Errorf("got %v and %d bytes", err, len(filled))
	}
}

func TestATemplateThatWouldTakeInTheEvidenceIsRefused(t *testing.T) {
	if filled, err := Fill("# Logs\n\n```text\npaste here", []Answer{{Text: "Cents."}}); err == nil {
		t.Errorf("got %q", filled)
	}
}
