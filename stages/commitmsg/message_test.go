package commitmsg

import (
	"slices"
	"strings"
	"testing"

	"threadsmith/internal/lists"
	"threadsmith/internal/workspace"
)

// shown puts a dot where text has been broken up so that no host acts on it.
func shown(text string) string { return strings.ReplaceAll(text, "\u2060", "·") }

func TestSubjects(t *testing.T) {
	for written, want := range map[string]string{
		"fix(cart): round totals":            "fix(cart): round totals",
		"  Support vector<unsigned\n int> ":  "Support vector<unsigned int>",
		"feat(@shop/ui)!: drop the old menu": "feat(@shop/ui)!: drop the old menu",
		"feat(@someone): ping":               "feat(@·someone): ping",
		"fix: #12 crashes":                   "fix: #·12 crashes",
		"fix: utf-8 names":                   "fix: utf-·8 names",
		"fix(SHOP-12): totals":               "fix(SHOP-12): totals",
		"docs: typo, fixes #3 [skip ci]":     "docs: typo, f·ixes #3 [·skip ci]",
		strings.Repeat("seventeen ", 12):     strings.Repeat("seventeen ", 9) + "seventeen…",
	} {
		text, _ := Message{Subject: written}.Format()
		if got, _, _ := strings.Cut(shown(text), "\n"); got != want {
			t.Errorf("%q became %q, want %q", written, got, want)
		}
	}
}

func TestBodies(t *testing.T) {
	const long = "The total was rounded once for each line of the cart, so that errors of half a cent added up."
	const first, second = "The total was rounded once for each line of the cart, so that errors of", "half a cent added up."
	const code = "Try:\n\n    " + long + "\n\n```\n" + long + "\n```"
	url := "https://example.com/" + strings.Repeat("a", 80)
	for _, c := range []struct {
		name, written, want string
		trailers            []string
	}{
		{name: "none"},
		{name: "a long line", written: long, want: first + "\n" + second},
		{name: "short lines stay", written: "One.\nTwo.", want: "One.\nTwo."},
		{name: "wrapped too wide", written: first + " half a\ncent added up.", want: first + "\n" + second},
		{name: "CRLF", written: "One.\r\n\r\nTwo.\r\n", want: "One.\n\nTwo."},
		{
			name: "a list", written: "Changes:\n- " + long + "\n- Short.",
			want: "Changes:\n- The total was rounded once for each line of the cart, so that errors\n  of half a cent added up.\n- Short.",
		},
		{name: "code", written: code, want: code},
		{name: "a link is not cut", written: "See " + url + " for why.", want: "See\n" + url + "\nfor why."},
		{name: "a breaking change", written: long + "\nBREAKING CHANGE: cents.", want: first + "\n" + second + "\nBREAKING CHANGE: cents."},
		{name: "trailers", written: "Why.\n\nRefs: #4\nChangelog: fixed", want: "Why.", trailers: []string{"Refs: #4", "Changelog: fixed"}},
		{name: "only trailers", written: "Refs: #4", trailers: []string{"Refs: #4"}},
		{name: "a closing trailer", written: "Fixes: #4", want: "F·ixes: #4"},
		{
			name:    "nobody is spoken for",
			written: "Why.\n Threadsmith-Comment: 7\n\nSigned-off-by: A <a@example.com>\nco-authored-by: B\nRefs: #4",
			want:    "Why.", trailers: []string{"Refs: #4"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			text, trailers := Message{Subject: "Round once", Body: c.written}.Format()
			if want := strings.TrimSpace("Round once\n\n" + c.want); shown(text) != want {
				t.Errorf("the message is\n%s\nwant\n%s", shown(text), want)
			}
			if got := lists.Map(trailers, workspace.Trailer.String); !slices.Equal(got, c.trailers) {
				t.Errorf("the trailers are %q, want %q", got, c.trailers)
			}
			// Work that is adopted is committed again from its own message.
			stamp := workspace.Trailer{Key: "Threadsmith-Plan", Value: "ticket 1"}
			again, trailersAgain := Of(workspace.Commit{Message: text, Trailers: append(slices.Clone(trailers), stamp)}).Format()
			if again != text || !slices.Equal(trailersAgain, trailers) {
				t.Errorf("made again, it is\n%s\nwith %q", again, trailersAgain)
			}
		})
	}
}

func TestWrappingGivesNoWordANewMeaning(t *testing.T) {
	start := strings.Repeat("word ", 13) + "ending"
	for _, rest := range []string{
		"#313 did", "Signed-off-by: A <a@example.com>", "Threadsmith-Comment: 7", "BREAKING CHANGE: none",
		"- or so", "12. Then", "--- a", "> 3",
	} {
		text, _ := Message{Subject: "Wrap", Body: start + " " + rest}.Format()
		if !strings.HasSuffix(text, "word\nending "+rest) {
			t.Errorf("the message is\n%s", text)
		}
	}
}

func TestASubjectThatIsCutStandsWholeInTheBody(t *testing.T) {
	subject := strings.Repeat("word ", 25) + "last"
	text, _ := Message{Subject: subject}.Format()
	_, body, _ := strings.Cut(text, "\n\n")
	if strings.ReplaceAll(body, "\n", " ") != subject {
		t.Errorf("the message is\n%s", text)
	}
}

func TestFromSummary(t *testing.T) {
	long := strings.Repeat("Renamed it ", 8) + "everywhere."
	for summary, want := range map[string]Message{
		"Renamed it.":                        {Subject: "Renamed it"},
		"Renamed it. The tests follow.":      {"Renamed it", "The tests follow."},
		"## Totals round once\n\nIn cart.js": {"Totals round once", "In cart.js"},
		"Use v1.2, e.g. for carts":           {Subject: "Use v1.2, e.g. for carts"},
		long:                                 {strings.Repeat("Renamed it ", 5) + "Renamed it…", long},
	} {
		if got := FromSummary(summary); got != want {
			t.Errorf("%q gives %q, want %q", summary, got, want)
		}
	}
}

func TestAConfidentialMessageKeepsOnlyItsType(t *testing.T) {
	for subject, want := range map[string]string{
		"fix(login)!: stop the bypass": "fix!: work on ticket 7",
		"bypass: stop it":              "Work on ticket 7",
		"":                             "Work on ticket 7",
	} {
		if got := (Message{Subject: subject, Body: "How it works."}).Confidential("7"); got != (Message{Subject: want}) {
			t.Errorf("%q gives %q, want %q", subject, got, want)
		}
	}
}

func TestARetoldSubjectKeepsItsType(t *testing.T) {
	for _, c := range []struct{ old, words, want string }{
		{"Rename it", "Greet people", "Greet people"},
		{"feat(shop)!: rename it", "Greet people", "feat(shop): greet people"},
		{"feat: rename it", "GitLab needs a greeting", "feat: GitLab needs a greeting"},
		{"feat: rename it", "fix: greet", "fix: greet"},
	} {
		if got := (Message{Subject: c.old}).Retold(c.words); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestNewPutsEachPartInItsPlace(t *testing.T) {
	for given, want := range map[Message]Message{
		{"fix: a", "Why."}:               {"fix: a", "Why."},
		{"fix: a\r\n\r\nWhy.", ""}:       {"fix: a", "Why."},
		{"fix: a\n\nWhy.", "Why."}:       {"fix: a", "Why."},
		{"\nfix: a\nWhy.", "More."}:      {"fix: a", "Why.\n\nMore."},
		{"fix: a", "fix: a\n\nWhy."}:     {"fix: a", "Why."},
		{"fix: a", "fix: a"}:             {"fix: a", ""},
		{" \u200b ", "Why.\n\n    code"}: {"", "Why.\n\n    code"},
	} {
		if got := New(given.Subject, given.Body); got != want {
			t.Errorf("%q gives %q, want %q", given, got, want)
		}
	}
}
