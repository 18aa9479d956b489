package writer

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/commitmsg"
	"threadsmith/stages/prompt"
	"threadsmith/stages/pulltext"
)

// Words are what agents have said of a change, for its report, its commit and its pull request.
type Words struct {
	Summary  string
	Message  commitmsg.Message
	Sections []agent.Section
}

// Take notes an agent's answer. One that has changed files replaces all that was said before, which may tell of something that
// it has undone. One that has not may tell of a change that it did not make, so it counts only as the first.
func (w *Words) Take(t Task, said agent.ForgeAnswer, changedFiles bool) {
	// Even an agent that said nothing has left a message, which is the one that stands in.
	if !changedFiles && w.Message.Subject != "" {
		return
	}
	subject := commitmsg.New(said.Subject, said.Body).Subject
	w.Summary = cmp.Or(strings.TrimSpace(said.Summary), subject)
	w.Sections = said.Sections
	if subject == "" {
		w.Message = w.standIn(t)
	} else {
		w.Message = commitmsg.Message{}
	}
	w.reword(said)
}

// reword takes the parts of a message that an answer gives.
func (w *Words) reword(said agent.ForgeAnswer) {
	written := commitmsg.New(said.Subject, said.Body)
	w.Message.Subject = cmp.Or(written.Subject, w.Message.Subject)
	w.Message.Body = cmp.Or(written.Body, w.Message.Body)
}

// standIn is the message for an agent that has written none.
func (w *Words) standIn(t Task) commitmsg.Message {
	switch {
	case t.isWholeWork():
		// Whatever a repair has done, the work as a whole is still for the same goal.
		before := w.Message
		if t.Earlier != nil {
			before = cmp.Or(before, t.Earlier.words.Message)
		}
		return commitmsg.Message{Subject: before.Retold(t.Subject), Body: w.Summary}
	case t.Merging || commitmsg.FromSummary(w.Summary).Subject == "":
		return commitmsg.Message{Subject: t.Subject, Body: w.Summary}
	}
	return commitmsg.FromSummary(w.Summary)
}

// takeWords notes the newest answer. A task with no subject of its own falls back on the names of the files.
func (w *Writer) takeWords(ctx context.Context, t Task, made *Change, changedFiles bool) error {
	if t.Subject == "" && commitmsg.FromSummary(made.Said.Summary).Subject == "" {
		changes, err := w.Mirror.Changes(ctx, made.From, w.Gates.Work())
		if err != nil {
			return err
		}
		t.Subject = commitmsg.SubjectFor(workspace.Paths(changes))
	}
	made.Words.Take(t, made.Said, changedFiles)
	return nil
}

// Public returns what may stand in the repository, where more people may read than on the ticket.
func (w *Writer) Public(said Words) Words {
	if w.Ticket.Confidential() {
		return Words{Message: said.Message.Confidential(w.Ticket.ID)}
	}
	// Secrets are masked first, since a line break or an escape in the middle of one would hide it.
	safe := func(text string) string {
		return plaintext.Clip(w.Job.Project.Secrets.Redact(markdown.Clean(text)), 16<<10)
	}
	const mostSections = 30
	return Words{
		Summary: safe(said.Summary),
		Message: commitmsg.Message{Subject: safe(said.Message.Subject), Body: safe(said.Message.Body)},
		Sections: lists.Map(lists.First(said.Sections, mostSections), func(section agent.Section) agent.Section {
			return agent.Section{Heading: safe(section.Heading), Text: safe(section.Text)}
		}),
	}
}

// unpublished starts the message of a commit that is only ever kept. Its words follow as JSON, so that the next try has them all.
const unpublished = "Unpublished work\n\n"

// AsUnpublished is the message of a commit that is only ever kept.
func (w Words) AsUnpublished() string {
	data, _ := json.Marshal(w) // Strings always have a JSON form.
	return unpublished + markdown.Plain(string(data))
}

// WordsIn recovers what was said of a commit. A published one has only its message, which must then do for the summary too.
func WordsIn(commit workspace.Commit) (said Words) {
	data, isUnpublished := strings.CutPrefix(commit.Message, unpublished)
	if isUnpublished && json.Unmarshal([]byte(markdown.Clean(data)), &said) == nil {
		return said
	}
	return Words{Summary: commit.Message, Message: commitmsg.Of(commit)}
}

// remember notes all the words for a commit, in case the job ends before its pull request is open.
func (w *Writer) remember(commit string, said Words) {
	memo := w.Tools.Memo
	memo.Commit = commit
	memo.Words, _ = json.Marshal(said) // Strings always have a JSON form.
	memo.Save()
}

// WordsOf is WordsIn, unless this machine remembers more.
func (w *Writer) WordsOf(commit workspace.Commit) (said Words) {
	if memo := w.Tools.Memo; memo.Commit == commit.ID && json.Unmarshal(memo.Words, &said) == nil {
		return said
	}
	return WordsIn(commit)
}

// houseRules tell an agent how the repository wants its commits written, and the forge also its pull requests.
func (w *Writer) houseRules(ctx context.Context, t Task) ([]prompt.Section, error) {
	rules, err := w.Base.CommitRules(ctx)
	if err != nil {
		return nil, err
	}
	if w.Ticket.Confidential() {
		const text = "The ticket is confidential. Of your message only a conventional type is kept, as in \"fix: work on ticket 1\". " +
			"More people can read the repository than the ticket, so put none of its private details in the files."
		return append(rules, prompt.Section{Title: "what is published", Text: text, Rank: prompt.Essential}), nil
	}
	const title = "how to refer to the ticket, where the rules, the history or a template call for that"
	rules = append(rules, prompt.Section{Title: title, Text: pulltext.TicketReference(w.Job.Project, w.Ticket), Rank: prompt.Useful})
	if !t.isWholeWork() || w.Ticket.Pull.IsOpen() {
		return rules, nil
	}
	template, err := w.Base.PullTemplate(ctx)
	return append(rules, prompt.Section{Title: "the template for the pull request", Text: template, Rank: prompt.Useful}), err
}

// AsBody makes an agent's words the body of a comment, and cuts them short if they are long.
func AsBody(summary string) markdown.Text {
	return markers.Passage{Text: summary}.Render(false, 8<<10)
}
