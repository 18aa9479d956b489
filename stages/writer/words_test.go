package writer

import (
	"reflect"
	"testing"

	"threadsmith/internal/agent"
	"threadsmith/internal/workspace"
	"threadsmith/stages/commitmsg"
)

func TestWordsDescribeTheFinalChange(t *testing.T) {
	answer := func(summary, subject, body string) agent.ForgeAnswer {
		return agent.ForgeAnswer{Summary: summary, CommitWords: agent.CommitWords{Subject: subject, Body: body}}
	}
	sections := []agent.Section{{Heading: "Why", Text: "First."}}
	first := answer("First summary.", "feat: first", "First body.")
	first.Sections = sections
	for _, c := range []struct {
		name                   string
		job                    agent.Job
		second                 agent.ForgeAnswer
		changedFiles           bool
		summary, subject, body string
		sections               []agent.Section
	}{
		{"all anew", agent.Forge, answer("Second.", "fix: second", "Body."), true, "Second.", "fix: second", "Body.", nil},
		{"no body", agent.Forge, answer("Second.", "fix: second", ""), true, "Second.", "fix: second", "", nil},
		{"a forge keeps only its type", agent.Forge, answer("Second.", "", ""), true, "Second.", "feat: Stand-in", "Second.", nil},
		{"a reply does not", agent.Address, answer("Second. More.", "", ""), true, "Second. More.", "Second", "More.", nil},
		{"no words at all", agent.Address, answer("", "", ""), true, "", "Stand-in", "", nil},
		{"no file", agent.Forge, answer("Claim.", "fix: x", "Claim."), false, "First summary.", "feat: first", "First body.", sections},
	} {
		t.Run(c.name, func(t *testing.T) {
			var got Words
			got.Take(Task{Job: c.job, Subject: "Stand-in"}, first, true)
			got.Take(Task{Job: c.job, Subject: "Stand-in"}, c.second, c.changedFiles)
			want := Words{c.summary, commitmsg.Message{Subject: c.subject, Body: c.body}, c.sections}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestAnAgentThatChangesNothingDoesNotSpeakForASilentOne(t *testing.T) {
	asked := Task{Job: agent.Address, Subject: "Stand-in"}
	var got Words
	got.Take(asked, agent.ForgeAnswer{}, true)
	got.Take(asked, agent.ForgeAnswer{Summary: "Claim.", CommitWords: agent.CommitWords{Subject: "fix: claim"}}, false)
	want := Words{Message: commitmsg.Message{Subject: "Stand-in"}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAnAgentThatFindsTheWorkDoneSpeaksForIt(t *testing.T) {
	unfinished := &Earlier{words: Words{Summary: "Half.", Message: commitmsg.Message{Subject: "feat: half"}}}
	var got Words
	got.Take(Task{Job: agent.Forge, Subject: "Stand-in", Earlier: unfinished}, agent.ForgeAnswer{Summary: "Done."}, false)
	want := Words{Summary: "Done.", Message: commitmsg.Message{Subject: "feat: Stand-in", Body: "Done."}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestKeptWorkKeepsAllItsWords(t *testing.T) {
	said := Words{
		Summary:  "It fixes #3, @team.\n\n    code  with <spaces>",
		Message:  commitmsg.Message{Subject: "fix: #3", Body: "Why.\n\nRefs: #4"},
		Sections: []agent.Section{{Heading: "Why", Text: "\"So.\""}},
	}
	if got := WordsIn(workspace.Commit{Message: said.AsUnpublished()}); !reflect.DeepEqual(got, said) {
		t.Errorf("got %+v, want %+v", got, said)
	}
}
