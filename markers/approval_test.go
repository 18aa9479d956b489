package markers

import (
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"threadsmith/markers/markdown"
	"threadsmith/tracker"
)

// anyWords draws from the words that come nearest to an approval.
func anyWords(t *rapid.T, label string) string {
	words := []string{
		"approve", "Approved", "/approve", "[APPROVE]", "`approve`", "LGTM", "yes", "go ahead", "thanks", "👍", ":+1:", "[BASE: dev]",
		"resume",
		"`threadsmith v=2 auto=1`", "<details><summary>", "</details>", " ", ", ", ". ", "\n", "\n\n", "> ", "**",
	}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 0, 6).Draw(t, label), rapid.SampledFrom([]string{"", " "}).Draw(t, "gap"))
}

// prose has a word of its own before anything that could be a marker, or after a bare "approve" in the same paragraph.
func prose(t *rapid.T) string {
	opening := rapid.SampledFrom([]string{"Maybe ", "Not ", "LGTM ", "Yes ", "approve if ", "Approved, but ", "👍 approve not ", "ok "})
	return opening.Draw(t, "opening") + anyWords(t, "prose")
}

// bridgeSays is any report that carries an agent's words, or a decision from elsewhere.
func bridgeSays(t *rapid.T) string {
	gist, rest := markdown.Lead(anyWords(t, "answer"))
	report := Report{
		Marker: Marker{Kind: rapid.SampledFrom([]Kind{Answer, Question, Status, Note, Blocked, Failed}).Draw(t, "kind")},
		Gist:   gist, Passages: []Passage{{Text: rest}}, Agent: anyWords(t, "agent"),
		Record: Record{Carries: "7", Remark: true, Decided: anyWords(t, "decided"), Plan: "0", Approval: "1", Usage: Usage{Runs: 1}},
	}
	if rapid.Bool().Draw(t, "a new plan") {
		report = Plan{Goal: anyWords(t, "goal"), Steps: []string{anyWords(t, "step")}}.Report(1)
	}
	body, err := report.Render(tracker.Traits{Fits: tracker.UpTo(65535), Folds: rapid.Bool().Draw(t, "folds")})
	if err != nil {
		t.Fatal(err)
	}
	return body
}

// Reactions are no part of a thread as it is folded, so they can approve nothing either.
func TestNothingButAPersonsMarkerApproves(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// On a person's own token, the bridge's account is an approver too.
		self := Role{Self: true, Approver: rapid.Bool().Draw(t, "own token")}
		thread := Thread{Labelled: true, Yolo: rapid.Bool().Draw(t, "yolo")}
		add := func(role Role, body string) {
			n := len(thread.Comments)
			thread.Comments = append(thread.Comments, Comment{
				Role: role, Comment: tracker.Comment{ID: strconv.Itoa(n), Body: body, Created: minute(n)},
			})
		}
		add(self, "[PLAN] Do it.\n\n`threadsmith v=2`")
		for range rapid.IntRange(1, 6).Draw(t, "comments") {
			switch rapid.IntRange(0, 2).Draw(t, "who") {
			case 0:
				add(Role{Approver: true}, prose(t))
			case 1:
				add(self, bridgeSays(t))
			default:
				add(Role{Bot: rapid.Bool().Draw(t, "bot")}, anyWords(t, "anything"))
			}
			if history, err := Fold(thread); err != nil || history.State.Approval != nil {
				t.Fatalf("%q approves (%v)", thread.Comments[len(thread.Comments)-1].Body, err)
			}
		}
	})
}
