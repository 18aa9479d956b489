package gitlab

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"threadsmith/internal/testseed"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
)

func TestMain(m *testing.M) { testseed.Main(m, 100) }

func TestQuotesOfManyLines(t *testing.T) {
	for _, c := range []struct {
		stored, want string
		counts       bool
	}{
		{">>>\n[APPROVE]\n>>>", ">\n> [APPROVE]\n", false},
		{">>>\r\n\r\n[APPROVE]", ">\n> \n> [APPROVE]", false},
		{"  >>>> \n>>>\n[APPROVE]\n>>>>", ">\n> >>>\n> [APPROVE]\n", false},
		{">>> [!note] Said\n\n[APPROVE]\n>>>", "> [!note] Said\n> \n> [APPROVE]\n", false},
		{">>>\n```\n>>>\n[APPROVE]", ">\n> ```\n\n[APPROVE]", true},
		{">>>\n[CANCEL]\n>>>\n[APPROVE]", ">\n> [CANCEL]\n\n[APPROVE]", true},
		{"[APPROVE]\n```\n>>>\n```\nNote", "[APPROVE]\n```\n>>>\n```\nNote", true},
		{">>> deep\n\n[APPROVE]", ">>> deep\n\n[APPROVE]", true},
	} {
		got := fromGitLab(c.stored)
		if reading := markers.Parse(got); got != c.want || (len(reading.Decisions) == 1) != c.counts || len(reading.Misses) > 0 {
			t.Errorf("%q became %q, which says %+v", c.stored, got, reading)
		}
	}
}

func TestCodeAndPathsKeepTheirLook(t *testing.T) {
	for text, want := range map[string]string{
		"/usr/bin is missing\n/close": "/usr/bin is missing\n\\/close",
		"```\n/close\n```\n/close":    " ```\n /close\n ```\n\\/close",
		"   ```\n/close\n   ```":      "   ```\n /close\n   ```",
	} {
		if got := toGitLab(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestAnyTextIsDisarmedAndReportsComeBackUnchanged(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"\n", "\n", "\r", " ", "/close", "\n/close\n", "\n>>>\n", ">>>", "```", "\n```\n", "~~~", "`", "- ", "<p>", "word",
	})
	command := regexp.MustCompile(`(?m)^/close(\s|$)`)
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			text := strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), "")
			if sent := toGitLab(text); command.MatchString(strings.ReplaceAll(sent, "\r", "")) {
				t.Fatalf("%q is sent as %q", text, sent)
			}
			body := markdown.Line(text) + "\n\n" + markdown.Prose(text) + "\n\n" + markdown.Block("", text)
			report := string("[NOTE] " + body + "\n\n`threadsmith read=0`")
			if back := fromGitLab(toGitLab(report)); back != report {
				t.Fatalf("%q comes back as %q", report, back)
			}
		}
	})
}
